//! Turning a difference into files for a bug report.

use std::collections::HashSet;
use std::fs;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lanefold_check::{Counterexample, Limits};
use lanefold_llvm::{Error, Job, Result, Stated};
use lanefold_mir::TargetFlags;

use super::AuditOptions;
use super::case::Case;
use super::reduce::reduce;
use crate::check::quoted;
use crate::{CheckOptions, Finding, Input, Options, Rewrite};

/// A candidate that takes longer to refute is not worth keeping.
const TIME_FOR_A_TEST: Duration = Duration::from_secs(3);
/// The characters of a function's name that go into a file's.
const LONGEST_NAME: usize = 80;

pub(super) struct Reproducers<'a> {
    job: &'a Job,
    options: &'a AuditOptions,
    used_names: Mutex<HashSet<String>>,
}

pub(super) fn target_of(case: &Case) -> TargetFlags {
    TargetFlags {
        triple: Some(case.triple.clone()),
        cpu: case.function.subtarget().cpu().into(),
        features: case.features.join(","),
    }
}

/// `flags` as part of a shell command. The triple is any text that the IR has; the CPU and the
/// features are names from the tables.
fn shell_flags(flags: Vec<String>) -> String {
    let word = |flag: String| match flag.strip_prefix("-mtriple=") {
        Some(triple) => format!("-mtriple={}", quoted(triple)),
        None => flag,
    };
    flags.into_iter().map(word).collect::<Vec<_>>().join(" ")
}

fn refute(case: &Case, [before, after]: [Input; 2], limits: Limits) -> Option<Finding> {
    let options = CheckOptions { target: target_of(case), limits, ..CheckOptions::default() };
    let finding = crate::check(before, after, &options, &|_, _| {}).ok()?.pop()?.finding;
    matches!(finding, Finding::Differs(_)).then_some(finding)
}

impl<'a> Reproducers<'a> {
    pub fn new(job: &'a Job, options: &'a AuditOptions) -> Self {
        Reproducers { job, options, used_names: Mutex::default() }
    }

    /// What llc's `pass` makes of `mir`, if that is valid.
    fn run_pass(&self, case: &Case, pass: &str, mir: &str) -> Option<String> {
        // Most candidates that are invalid need no run of llc to tell.
        let verify = Options {
            target: target_of(case),
            passes: Some(Vec::new()),
            discard_output: true,
            ..Options::default()
        };
        crate::optimize("", mir, &verify).ok()?;
        self.job.llvm.run_pass(pass, &case.target_flags(), mir).ok()
    }

    /// A path without its extension, that no other reproducer of this audit has.
    fn stem(&self, function: &str, pass: &str) -> String {
        let plain = |text: &str| -> String {
            let keep =
                |next: char| if next.is_ascii_alphanumeric() || next == '-' { next } else { '_' };
            text.chars().take(LONGEST_NAME).map(keep).collect()
        };
        let input = self.job.input.file_stem().unwrap_or_default().to_string_lossy();
        let name = format!("{}.{}.{pass}", plain(&input), plain(function));
        let mut used = self.used_names.lock().expect("an insertion does not panic");
        let mut names =
            [name.clone()].into_iter().chain((2..).map(|number| format!("{name}.{number}")));
        let name = names.find(|name| used.insert(name.clone())).unwrap_or_default();
        self.options.reproducers.join(name).display().to_string()
    }

    /// Saves the reproducer and llc's output for it. Gives the path of the first, and the
    /// difference between the two.
    pub fn make(
        &self,
        Rewrite { pass, before, .. }: Rewrite,
        stated: &Stated,
        example: &Counterexample,
    ) -> Result<(String, Finding)> {
        self.job.llvm.program("llc")?;
        let function = before.name.clone();
        let differs = |case: &Case| {
            let mir = case.to_mir();
            self.run_pass(case, &pass, &mir).is_some_and(|wrong| {
                let inputs = [&mir, &wrong].map(|text| Input { file: "", text });
                refute(case, inputs, Limits { time: TIME_FOR_A_TEST }).is_some()
            })
        };
        let origin = example.origin.as_ref().unwrap_or(&example.difference).sides[0].inst;
        let deadline = Instant::now() + self.options.reduce_time.min(Duration::from_secs(1 << 30));
        let lost = || Error::new("the difference does not show when llc runs the pass on its own");
        let case =
            reduce(Case::new(before, stated), origin, deadline, &differs).ok_or_else(lost)?;

        let mir = format!(
            "# RUN: llc {} -run-pass={pass} -verify-machineinstrs -o - %s\n\
             # {pass} changes what this function does. It was cut down from `{}`.\n\n{}",
            shell_flags(case.target_flags()),
            function.escape_debug(),
            case.to_mir()
        );
        let wrong = self.run_pass(&case, &pass, &mir).ok_or_else(lost)?;
        let stem = self.stem(&function, &pass);
        let paths = [format!("{stem}.mir"), format!("{stem}.wrong.mir")];
        let inputs =
            [Input { file: &paths[0], text: &mir }, Input { file: &paths[1], text: &wrong }];
        let finding = refute(&case, inputs, self.options.review.limits).ok_or_else(lost)?;

        let Finding::Differs(refutation) = &finding else { unreachable!("it was refuted") };
        let account = crate::Refutation { commands: None, ..(**refutation).clone() }.to_string();
        let account = account.replace(&format!("{}:", paths[0]), "line ");
        let account = account.replace(&format!("{}:", paths[1]), "output line ");
        let account: String = account
            .lines()
            .skip(1)
            .map(|line| format!("#{}\n", line.strip_prefix(' ').unwrap_or(line)))
            .collect();
        fs::create_dir_all(&self.options.reproducers)
            .and_then(|()| fs::write(&paths[1], &wrong))
            .and_then(|()| fs::write(&paths[0], format!("{mir}\n{account}")))
            .map_err(Error::cannot(format_args!("write `{}`", paths[0])))?;
        let [path, _] = paths;
        Ok((path, finding))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_triple_stays_one_word() {
        let line =
            |triple| super::shell_flags(vec![format!("-mtriple={triple}"), "-mattr=+a,-b".into()]);
        assert_eq!(line("amdgcn-amd-amdhsa"), "-mtriple=amdgcn-amd-amdhsa -mattr=+a,-b");
        assert_eq!(line("amdgcn-a b;c"), "-mtriple='amdgcn-a b;c' -mattr=+a,-b");
    }
}
