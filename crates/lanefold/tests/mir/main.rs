//! Runs each file under `tests/mir`. docs/testing.md describes their format.
//!
//! The tests named `llc::...` hold llc 22 to the same expectations, and run with
//! `--include-ignored`.

#[path = "../common/mod.rs"]
mod common;
mod rules;

use std::process::Command;

use common::{Outcome, mir_tests, opt, run};
use libtest_mimic::{Arguments, Failed, Trial};

const REPLACED_BY: &str = "; => ";
const REMOVED: &str = "; removed";

#[derive(Clone)]
struct TestFile(String);

/// One function of a test, as a file of its own.
struct Case {
    name: String,
    text: String,
}

impl TestFile {
    fn flags(&self) -> Vec<&str> {
        let line = self.0.lines().find_map(|line| line.strip_prefix("# RUN:")).expect("a RUN line");
        let check = self.runs_own_pass().then_some("--check");
        line.split_whitespace().chain(["-verify-machineinstrs"]).chain(check).collect()
    }

    fn runs_own_pass(&self) -> bool {
        self.0.lines().any(|line| line.starts_with("# RUN:") && line.contains("lanefold-"))
    }

    fn cases(&self) -> Vec<Case> {
        // The functions of an IR module cannot be taken apart.
        if self.0.contains("\n--- |") {
            return vec![Case { name: "the file".into(), text: self.0.clone() }];
        }
        let case = |function: &str| Case {
            name: function
                .lines()
                .find_map(|line| line.strip_prefix("name:"))
                .expect("a name")
                .trim()
                .into(),
            text: format!("---{function}\n"),
        };
        self.0.split("\n---").skip(1).map(case).collect()
    }
}

/// The lines of the bodies in `text`, without labels and lists.
fn body_lines(text: &str) -> impl Iterator<Item = &str> {
    let bodies = text.split("\nbody:").skip(1);
    let lines = bodies.flat_map(|body| body.lines().skip(1).take_while(|line| *line != "..."));
    let is_code = |line: &&str| {
        !line.is_empty()
            && !["bb.", "liveins:", "successors:"].iter().any(|start| line.starts_with(start))
    };
    lines.map(str::trim).filter(is_code)
}

impl Case {
    fn expected_code(&self) -> String {
        let mut lines = Vec::new();
        let mut is_original = false;
        for line in body_lines(&self.text) {
            let replacement = line.strip_prefix(REPLACED_BY);
            if (replacement.is_some() || line == REMOVED) && std::mem::take(&mut is_original) {
                lines.pop();
            }
            lines.extend(replacement);
            if !line.starts_with(';') {
                lines.push(line);
                is_original = true;
            }
        }
        lines.join("\n")
    }

    /// The place, as `:line:` or `:line:column`, and a part of the message.
    fn expected_error(&self) -> Option<(String, &str)> {
        self.text.lines().enumerate().find_map(|(line, text)| {
            let comment = text.trim_start().strip_prefix([';', '#'])?.trim_start();
            match comment.strip_prefix("^ ") {
                Some(message) => {
                    Some((format!(":{line}:{}\n", text.len() - comment.len() + 1), message))
                }
                None => Some((format!(":{line}:"), comment.strip_prefix("error: ")?)),
            }
        })
    }

    fn compare_code(&self, outcome: &Outcome) -> Result<(), String> {
        let (expected, actual) =
            (self.expected_code(), body_lines(&outcome.stdout).collect::<Vec<_>>().join("\n"));
        match outcome.code {
            Some(0) if expected == actual => Ok(()),
            Some(0) => Err(similar::TextDiff::from_lines(&expected, &actual)
                .unified_diff()
                .header("expected", "actual")
                .to_string()),
            _ => Err(outcome.stderr.clone()),
        }
    }

    fn check(&self, flags: &[&str]) -> Result<(), String> {
        let outcome = opt(flags, &self.text);
        let Some((place, message)) = self.expected_error() else {
            return self.compare_code(&outcome);
        };
        let is_refused = outcome.code == Some(1) && outcome.stdout.is_empty();
        if is_refused && outcome.stderr.contains(&place) && outcome.stderr.contains(message) {
            return Ok(());
        }
        Err(format!("expected `{message}` at {place}, but got:\n{}", outcome.stderr))
    }

    fn verify_with_llc(&self, flags: &[&str]) -> Result<(), String> {
        let target = flags.iter().filter(|flag| flag.starts_with("-m"));
        let outcome = run(
            Command::new("llc-22")
                .args(["-mtriple=amdgcn", "-x", "mir", "-run-pass=none", "-verify-machineinstrs"])
                .args(target),
            opt(flags, &self.text).stdout.as_bytes(),
        );
        if outcome.code == Some(0) { Ok(()) } else { Err(outcome.stderr) }
    }

    fn check_with_llc(&self, flags: &[&str]) -> Result<(), String> {
        let outcome = run(
            Command::new("llc-22").args(["-mtriple=amdgcn", "-x", "mir"]).args(flags),
            self.text.as_bytes(),
        );
        match (
            self.expected_error(),
            self.text.contains("# LLC DIFFERS:"),
            self.compare_code(&outcome),
        ) {
            (Some(_), ..) if outcome.code == Some(0) => Err("llc accepts it".into()),
            (Some(_), ..) | (None, true, Err(_)) => Ok(()),
            (None, true, Ok(())) => Err("llc gives the same code".into()),
            (None, false, comparison) => comparison,
        }
    }
}

fn each_case(
    file: &TestFile,
    check: fn(&Case, &[&str]) -> Result<(), String>,
) -> Result<(), Failed> {
    let cases = file.cases();
    assert!(!cases.is_empty(), "the file has no function");
    let failure =
        |case: &Case| check(case, &file.flags()).err().map(|why| format!("{}: {why}\n", case.name));
    let failures: String = cases.iter().filter_map(failure).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.into()) }
}

fn check_file(file: &TestFile) -> Result<(), Failed> {
    each_case(file, Case::check)?;
    let output = opt(&file.flags(), &file.0).stdout;
    let mut wanted = file.0.lines().filter_map(|line| line.strip_prefix("# CHECK: "));
    wanted
        .find(|text| !output.contains(text))
        .map_or(Ok(()), |text| Err(format!("the output lacks `{text}`").into()))
}

fn main() {
    let (names, files): (Vec<_>, Vec<_>) =
        mir_tests().into_iter().map(|(name, text)| (name, TestFile(text))).unzip();
    let mut trials = Vec::new();
    for (name, file) in names.iter().zip(files.clone()) {
        if file.flags().iter().any(|flag| flag.starts_with("-run-pass")) {
            let file = file.clone();
            let check =
                if file.runs_own_pass() { Case::verify_with_llc } else { Case::check_with_llc };
            let trial = Trial::test(format!("llc::{name}"), move || each_case(&file, check));
            trials.push(trial.with_ignored_flag(true));
        }
        trials.push(Trial::test(name, move || check_file(&file)));
    }
    trials.extend(rules::trials(files));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
