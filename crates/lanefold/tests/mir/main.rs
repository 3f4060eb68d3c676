//! Runs each file under `tests/mir`. docs/testing.md describes their format.
//!
//! Each rewrite is also given to the checker. The tests named `llc::...` hold llc 22 to the same
//! expectations, or see that its miscompiles are refuted; they run with `--include-ignored`.

#[path = "../common/mod.rs"]
mod common;
mod rules;

use std::collections::BTreeSet;
use std::process::Command;

use common::{Outcome, mir_tests, opt, project_root, run};
use lanefold::Pass;
use libtest_mimic::{Arguments, Failed, Trial};

const REPLACED_BY: &str = "; => ";
const REMOVED: &str = "; removed";

/// What llc does with a function, by the comment that says so.
#[derive(Clone, Copy, PartialEq)]
enum Llc {
    Same,
    /// It gives other code, which the checker does not refute.
    AlsoRight,
    /// It gives code that the checker refutes.
    Differs,
    /// It stops, or gives code that is not valid.
    Fails,
}

const LLC_COMMENTS: [(&str, Llc); 3] = [
    ("# LLC ALSO RIGHT:", Llc::AlsoRight),
    ("# LLC DIFFERS:", Llc::Differs),
    ("# LLC FAILS:", Llc::Fails),
];

/// The exit codes of `lanefold check`.
const PROVED: Option<i32> = Some(0);
const DIFFERS: Option<i32> = Some(1);
const UNDECIDED: Option<i32> = Some(3);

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
        line.split_whitespace().chain(["-verify-machineinstrs"]).collect()
    }

    fn runs_own_pass(&self) -> bool {
        self.0.lines().any(|line| line.starts_with("# RUN:") && line.contains("lanefold-"))
    }

    /// Whether lanefold has the passes that it names. If not, it is a test of llc alone.
    fn is_for_lanefold(&self) -> bool {
        let mut lists = self.flags().into_iter().filter_map(|flag| flag.strip_prefix("-run-pass="));
        lists.all(|list| list.split(',').all(|name| name.parse::<Pass>().is_ok()))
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

    /// What `lanefold check` says of `output` in its place.
    fn verdict(&self, flags: &[&str], output: &str) -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        let files = [("before.mir", &*self.text), ("after.mir", output)].map(|(name, text)| {
            std::fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name)
        });
        let target = flags.iter().filter(|flag| flag.starts_with("-m"));
        run(Command::new(env!("CARGO_BIN_EXE_lanefold")).arg("check").args(target).args(files), b"")
    }

    fn expect_verdict(
        &self,
        flags: &[&str],
        output: &str,
        wanted: &[Option<i32>],
    ) -> Result<(), String> {
        let Outcome { code, stdout, stderr } = self.verdict(flags, output);
        let message = || format!("the check ended with {code:?}, not {wanted:?}\n{stdout}{stderr}");
        if wanted.contains(&code) { Ok(()) } else { Err(message()) }
    }

    fn llc(&self) -> Llc {
        let comment = LLC_COMMENTS.into_iter().find(|(comment, _)| self.text.contains(comment));
        comment.map_or(Llc::Same, |(_, llc)| llc)
    }

    fn check(&self, flags: &[&str]) -> Result<(), String> {
        let outcome = opt(flags, &self.text);
        let Some((place, message)) = self.expected_error() else {
            self.compare_code(&outcome)?;
            if flags.contains(&"-run-pass=none") {
                return Ok(());
            }
            return self.expect_verdict(flags, &outcome.stdout, &[PROVED, UNDECIDED]);
        };
        let is_refused = outcome.code == Some(1) && outcome.stdout.is_empty();
        if is_refused && outcome.stderr.contains(&place) && outcome.stderr.contains(message) {
            return Ok(());
        }
        Err(format!("expected `{message}` at {place}, but got:\n{}", outcome.stderr))
    }

    fn verify_with_llc(&self, flags: &[&str]) -> Result<(), String> {
        let target = flags.iter().filter(|flag| flag.starts_with("-m"));
        // llc prints `$vcc_lo` as a wave32 instruction's implicit operand, but reads only `$vcc`.
        let widen = |operand: &str| match operand.starts_with(" implicit") {
            true => operand.replacen("$vcc_lo", "$vcc", 1),
            false => operand.to_owned(),
        };
        let line = |line: &str| line.split(',').map(widen).collect::<Vec<_>>().join(",") + "\n";
        let output: String = opt(flags, &self.text).stdout.lines().map(line).collect();
        let outcome = run(
            Command::new("llc-22")
                .args(["-mtriple=amdgcn", "-x", "mir", "-run-pass=none", "-verify-machineinstrs"])
                .args(target),
            output.as_bytes(),
        );
        if outcome.code == Some(0) { Ok(()) } else { Err(outcome.stderr) }
    }

    fn check_with_llc(&self, flags: &[&str]) -> Result<(), String> {
        let outcome = run(
            Command::new("llc-22").args(["-mtriple=amdgcn", "-x", "mir"]).args(flags),
            self.text.as_bytes(),
        );
        let has_failed = outcome.code != Some(0);
        let wanted: &[_] = match self.llc() {
            llc if llc == Llc::Fails || self.expected_error().is_some() => {
                return if has_failed { Ok(()) } else { Err("llc accepts it".into()) };
            }
            Llc::Same | Llc::Fails => return self.compare_code(&outcome),
            _ if has_failed => return Err(outcome.stderr),
            _ if self.compare_code(&outcome).is_ok() => {
                return Err("llc gives the same code".into());
            }
            Llc::AlsoRight => &[PROVED, UNDECIDED],
            Llc::Differs => &[DIFFERS],
        };
        self.expect_verdict(flags, &outcome.stdout, wanted)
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

/// docs/llvm-bugs.md must link to each function that llc gets wrong, and to no other.
fn check_list_of_bugs(names: &[String], files: &[TestFile]) -> Result<(), Failed> {
    let page = std::fs::read_to_string(project_root().join("docs/llvm-bugs.md"))?;
    let links = page.split("[`").skip(1).filter_map(|rest| rest.split_once(')'));
    let listed: BTreeSet<_> = links
        .filter_map(|(link, _)| link.split_once("`](../tests/mir/"))
        .map(|(function, file)| (file.to_owned(), function.to_owned()))
        .collect();
    let mut wrong = BTreeSet::new();
    for (name, file) in names.iter().zip(files).filter(|(name, _)| !name.starts_with("text/")) {
        let cases = file.cases().into_iter();
        let bugs = cases.filter(|case| !matches!(case.llc(), Llc::Same | Llc::AlsoRight));
        wrong.extend(bugs.map(|case| (name.clone(), case.name)));
    }
    let odd: Vec<_> = listed.symmetric_difference(&wrong).collect();
    if odd.is_empty() { Ok(()) } else { Err(format!("only listed or only marked: {odd:?}").into()) }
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
        if file.is_for_lanefold() {
            trials.push(Trial::test(name, move || check_file(&file)));
        }
    }
    let all = files.clone();
    trials.push(Trial::test("each_llvm_bug_is_listed", move || check_list_of_bugs(&names, &all)));
    trials.extend(rules::trials(files.into_iter().filter(TestFile::is_for_lanefold).collect()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
