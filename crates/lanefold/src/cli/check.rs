//! `lanefold check`: proves two MIR files equivalent, or shows an input on which they differ.

use std::process::ExitCode;

use clap::{ArgMatches, Command};
use lanefold::{CheckOptions, Input, Summary};

use crate::files::{self, Source};
use crate::flags::{self, list, plain};
use crate::progress::Progress;
use crate::{Failure, target};

const MORE_HELP: &str = "\
Exit status:
  0  every function is proved
  1  one differs
  2  bad input or usage
  3  none differs, but one is undecided or missing

Example:
  llc -mcpu=gfx1100 -run-pass=si-fold-operands before.mir -o after.mir
  lanefold check -mcpu=gfx1100 before.mir after.mir";

pub fn describe(command: Command) -> Command {
    command
        .about("Prove two MIR files equivalent, or show an input on which they differ")
        .after_help(MORE_HELP)
        .args_override_self(true)
        .args([
            flags::file("before", "BEFORE", "The MIR before the rewrite, or - for standard input")
                .required(true),
            flags::file("after", "AFTER", "The MIR after it, or - for standard input")
                .required(true),
        ])
        .args(target::arguments())
        .args([
            list("function", "NAME", "Check only this function; may be repeated"),
            plain("json", "Print one JSON object a line"),
            plain("times", "Print how long each function took"),
            flags::timeout(),
            flags::threads(),
        ])
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let options = CheckOptions {
        target: target::flags(matches)?,
        limits: flags::limits(matches),
        functions: matches.get_many("function").into_iter().flatten().cloned().collect(),
        measure_times: matches.get_flag("times"),
        threads: matches.get_one("threads").copied(),
    };
    let paths = ["before", "after"].map(|flag| flags::path(matches, flag));
    if paths == [None, None] {
        return Err(Failure::new("only one of the two files can be standard input"));
    }
    let (before, after) = (Source::read(paths[0])?, Source::read(paths[1])?);
    let before = Input { file: &before.name, text: before.text()? };
    let after = Input { file: &after.name, text: after.text()? };
    let progress = Progress::new("checking");
    let checked =
        lanefold::check(before, after, &options, &|done, total| progress.advance(done, total));
    drop(progress);

    let checked = checked?;
    let summary: Summary = checked.iter().map(|checked| &checked.finding).collect();
    let lines = match matches.get_flag("json") {
        true => checked.iter().map(|checked| format!("{}\n", checked.to_json())).collect(),
        false => {
            checked.iter().map(|checked| format!("{checked}\n")).collect::<String>()
                + &format!("{summary}\n")
        }
    };
    files::write(None, |out| out.write_all(lines.as_bytes()))?;
    Ok(summary.exit_status().into())
}
