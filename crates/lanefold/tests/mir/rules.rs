//! The tests of the rules as a whole, and the writer of docs/rules.md.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use lanefold::Rule;
use libtest_mimic::{Failed, Trial};
use similar::{ChangeTag, TextDiff};

use crate::common::{opt, project_root};
use crate::{Case, TestFile};

const INTRODUCTION: &str = "\
# Rules

<!-- Generated from crates/opt/src/rule.rs and tests/mir; see testing.md. -->

`--stats` and `--diff` name the rule behind each change, and `--disable-rule=NAME` switches one off
in `opt` and `compile`; the plugin reads the same list from `LANEFOLD_DISABLE_RULE`. Only those marked
*required* cannot be. A rule is listed under the pass that it mainly serves, and may fire in others
too.

The examples are the rules' tests, and may show other rules at work as well. They leave out implicit
operands such as exec and SCC; those of `S_ENDPGM` are the results.
";

/// One function of a test, with the report of `--stats` on it.
struct Run {
    flags: Vec<String>,
    case: Case,
    stats: String,
}

fn has_fired(stats: &str, rule: Rule) -> bool {
    stats.contains(&format!("\n{} ", rule.name()))
}

impl Run {
    fn all(files: &[TestFile]) -> Vec<Run> {
        let mut runs = Vec::new();
        for file in files {
            let flags = [&file.flags()[..], &["--stats", "-simplify-mir"]].concat();
            runs.extend(file.cases().into_iter().map(|case| Run {
                flags: flags.iter().map(|&flag| flag.into()).collect(),
                stats: opt(&flags, &case.text).stderr,
                case,
            }));
        }
        runs
    }

    fn flags(&self) -> Vec<&str> {
        self.flags.iter().map(String::as_str).collect()
    }

    /// The function's code before and after, as one listing.
    fn listing(&self) -> String {
        let before = readable_code(&self.case.text);
        let after = readable_code(&opt(&self.flags(), &self.case.text).stdout);
        let line = |change: similar::Change<&str>| match change.tag() {
            ChangeTag::Equal => format!("  {}", change.value()),
            sign => format!("{sign} {}", change.value()),
        };
        TextDiff::from_lines(&before, &after).iter_all_changes().map(line).collect()
    }
}

/// The instructions of a function without what only LLVM needs, and its labels if it has several.
fn readable_code(text: &str) -> String {
    let body = text.split_once("\nbody:").expect("a body").1.lines().skip(1).map(str::trim);
    let is_listed = |line: &&str| {
        let is_lone_label = line.starts_with("bb.") && !text.contains("bb.1");
        let is_note = [";", "liveins:", "successors:"].iter().any(|start| line.starts_with(start));
        !(line.is_empty() || is_lone_label || is_note)
    };
    let line = |line: &str| {
        let is_shown = |operand: &&str| {
            !operand.starts_with("implicit") || operand.contains("gpr") || line.contains("S_ENDPGM")
        };
        let code = line.split(", ").filter(is_shown).collect::<Vec<_>>().join(", ");
        let indent = if line.starts_with("bb.") { "" } else { "  " };
        format!("{indent}{}\n", code.replace("killed ", "").replace("renamable ", ""))
    };
    body.take_while(|line| *line != "...").filter(is_listed).map(line).collect()
}

fn each_rule_fires(runs: &[Run]) -> Result<(), Failed> {
    let is_silent = |rule: &&Rule| !runs.iter().any(|run| has_fired(&run.stats, **rule));
    let silent: Vec<_> = Rule::ALL.iter().filter(is_silent).collect();
    if silent.is_empty() { Ok(()) } else { Err(format!("no test fires {silent:?}").into()) }
}

fn each_rule_can_be_switched_off(runs: &[Run]) -> Result<(), Failed> {
    for &rule in Rule::ALL.iter().filter(|rule| !rule.is_required()) {
        for run in runs.iter().filter(|run| has_fired(&run.stats, rule)) {
            let flags = [&run.flags()[..], &["--disable-rule", rule.name()]].concat();
            let outcome = opt(&flags, &run.case.text);
            if outcome.code != Some(0) || has_fired(&outcome.stderr, rule) {
                let (case, report) = (&run.case.name, outcome.stderr);
                return Err(format!("{case} without {}:\n{report}", rule.name()).into());
            }
        }
    }
    Ok(())
}

fn page(runs: &[Run]) -> String {
    let mut page = String::from(INTRODUCTION);
    for rules in Rule::ALL.chunk_by(|a, b| a.pass() == b.pass()) {
        let pass = rules[0].pass().name();
        _ = writeln!(page, "\n## `{pass}`\n\n| Rule | What it does |\n|---|---|");
        for rule in rules {
            let mark = if rule.is_required() { " *Required.*" } else { "" };
            _ = writeln!(page, "| `{}` | {}{mark} |", rule.name(), rule.summary());
        }
        for &rule in rules.iter().filter(|_| pass.starts_with("lanefold-")) {
            let own_name = rule.name().replace('-', "_");
            let firing = runs.iter().filter(|run| has_fired(&run.stats, rule));
            let rank = |run: &&Run| (run.case.name != own_name, run.case.text.len());
            if let Some(run) = firing.min_by_key(rank) {
                let cpu = run.flags.iter().find_map(|flag| flag.strip_prefix("-mcpu="));
                let on = cpu.map(|cpu| format!(", on {cpu}")).unwrap_or_default();
                _ = writeln!(page, "\n`{}`{on}:\n\n```diff\n{}```", rule.name(), run.listing());
            }
        }
    }
    page
}

fn rules_page_is_current(runs: &[Run]) -> Result<(), Failed> {
    let (path, page) = (project_root().join("docs/rules.md"), page(runs));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page)?;
    }
    let is_current = std::fs::read_to_string(&path)? == page;
    let advice =
        "docs/rules.md is out of date: run `UPDATE_DOCS=1 cargo test --test mir rules_page`";
    if is_current { Ok(()) } else { Err(advice.into()) }
}

pub fn trials(files: Vec<TestFile>) -> [Trial; 3] {
    let runs = Arc::new(LazyLock::new(move || Run::all(&files)));
    let trial = |name, test: fn(&[Run]) -> Result<(), Failed>| {
        let runs = runs.clone();
        Trial::test(name, move || test(&runs))
    };
    [
        trial("each_rule_fires", each_rule_fires),
        trial("each_rule_can_be_switched_off", each_rule_can_be_switched_off),
        trial("rules_page_is_current", rules_page_is_current),
    ]
}
