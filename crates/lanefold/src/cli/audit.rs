//! `lanefold audit`: did LLVM miscompile this kernel, and where?

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, Command};
use lanefold::AuditOptions;

use crate::flags::{self, plain, valued};
use crate::progress::Progress;
use crate::{Failure, files, job};

const MORE_HELP: &str = "\
Exit status:
  0  every run of a pass is proved
  1  one differs
  2  bad input or usage
  3  none differs, but one is undecided

Example:
  lanefold audit -mcpu=gfx900 kernel.ll";

pub fn describe(command: Command) -> Command {
    command
        .about(
            "Compile with stock LLVM, check its peephole passes, and name one that breaks the code",
        )
        .after_help(MORE_HELP)
        .args_override_self(true)
        .args(job::arguments())
        .args([
            plain("json", "Print one JSON object a line, for each run of a pass on a function"),
            flags::file("reproducers", "FOLDER", "Where reproducers are saved")
                .long("reproducers")
                .default_value("lanefold-audit"),
            valued("reduce-time", "SECONDS", "The most time for cutting one reproducer down")
                .value_parser(flags::seconds)
                .default_value("60"),
            flags::timeout(),
            flags::threads(),
        ])
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let options = AuditOptions {
        review: job::review_options(matches),
        reproducers: matches.get_one::<PathBuf>("reproducers").expect("it has a default").clone(),
        reduce_time: *matches.get_one("reduce-time").expect("it has a default"),
    };
    let prepared = job::prepare(matches)?;
    let progress = Progress::counting("checked");
    let review = lanefold::audit(&prepared.job, &prepared.plugin, &options, &|| progress.count());
    drop(progress);

    let review = review?;
    let text = match matches.get_flag("json") {
        true => review.0.iter().map(|reviewed| format!("{}\n", reviewed.to_json())).collect(),
        false => review.to_string(),
    };
    files::write(None, |out| out.write_all(text.as_bytes()))?;
    Ok(review.summary().exit_status().into())
}
