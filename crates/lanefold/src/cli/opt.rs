//! `lanefold opt`: runs passes over MIR, in place of `llc -run-pass`.

use std::io::Write;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgMatches, Command};
use lanefold::{Options, Pass, Settings, Style};

use crate::files::{self, Source};
use crate::flags::{self, joined, list, plain, valued};
use crate::{Failure, target};

const MORE_HELP: &str = "\
Flags may be written as llc takes them: -mcpu=gfx900, -mcpu gfx900 or --mcpu=gfx900.

Passes:
  si-fold-operands, si-shrink-instructions, si-lower-control-flow,
  si-optimize-exec-masking-pre-ra, si-optimize-exec-masking, dead-mi-elimination,
  lanefold-combine, lanefold-masks, lanefold-encodings, none

Example:
  lanefold opt -mcpu=gfx1100 -run-pass=si-fold-operands --stats kernel.mir -o folded.mir";

pub fn describe(command: Command) -> Command {
    // llc's switches also take `=0` and `=1`.
    let switch = |name, help| {
        valued(name, "BOOL", help)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("1")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
    };
    command
        .about("Run passes over MIR, in place of `llc -run-pass`")
        .after_help(MORE_HELP)
        .args_override_self(true)
        .args([
            flags::file("input", "FILE", "The MIR file [default: standard input]"),
            flags::file("output", "FILE", "Where to write the MIR [default: standard output]")
                .short('o'),
        ])
        .args(target::arguments())
        .args([
            list(
                "run-pass",
                "PASSES",
                "The passes to run [default: those that suit each function's stage]",
            ),
            list("passes", "PASSES", "The same, as llc's new pass manager spells it")
                .conflicts_with("run-pass"),
            switch(
                "verify-machineinstrs",
                "Verify after each pass too; the input is always verified",
            ),
            switch(
                "amdgpu-remove-redundant-endcf",
                "With =0, si-lower-control-flow keeps each SI_END_CF",
            ),
            flags::disable_rule(),
            switch("simplify-mir", "Leave out what a reader can work out"),
            valued("filetype", "TYPE", "With null, print no MIR").value_parser(["asm", "null"]),
            Arg::new("language")
                .short('x')
                .value_name("LANGUAGE")
                .value_parser(["mir"])
                .help("The language of the input"),
            plain(
                "check",
                "Check each pass as it runs, and fail if one changes what a function does",
            ),
            flags::timeout().requires("check"),
            plain("stats", "Report what each rule saved, and the size before and after"),
            plain("diff", "Report each change, with the name of its rule"),
            flags::threads(),
        ])
}

/// The passes of a list such as `a,b` or `function(machine-function(a,b))`, and whether it asks to
/// `verify`.
fn passes(list: &str) -> Result<(Vec<Pass>, bool), Failure> {
    let names = list
        .split([',', '(', ')'])
        .filter(|name| !matches!(*name, "" | "module" | "function" | "machine-function"));
    let is_verifier = |name: &&str| matches!(*name, "verify" | "machineverifier");
    let passes =
        names.clone().filter(|name| !is_verifier(name)).map(str::parse).collect::<Result<_, _>>();
    Ok((passes.map_err(Failure::new)?, names.clone().any(|name| is_verifier(&name))))
}

fn options(matches: &ArgMatches) -> Result<Options, Failure> {
    let is_on = |flag| matches.get_one::<bool>(flag) == Some(&true);
    let list = joined(matches, "run-pass").or_else(|| joined(matches, "passes"));
    let (passes, verifies) = list.as_deref().map(passes).transpose()?.unzip();
    Ok(Options {
        target: target::flags(matches)?,
        passes,
        settings: Settings {
            waits_come_later: false,
            remove_redundant_endcf: matches.get_one("amdgpu-remove-redundant-endcf")
                != Some(&false),
            disabled: flags::disabled_rules(matches)?,
        },
        verify_each: is_on("verify-machineinstrs") || verifies == Some(true),
        check: is_on("check").then(|| flags::limits(matches)),
        style: if is_on("simplify-mir") { Style::Simplified } else { Style::Full },
        discard_output: matches.get_one::<String>("filetype").is_some_and(|kind| kind == "null"),
        measure_sizes: is_on("stats"),
        keep_changes: is_on("diff"),
        threads: matches.get_one("threads").copied(),
    })
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let options = options(matches)?;
    let source = Source::read(flags::path(matches, "input"))?;
    let optimized = lanefold::optimize(&source.name, source.text()?, &options)?;
    if !options.discard_output {
        files::write(flags::path(matches, "output"), |out| optimized.write_to(out))?;
    }
    let reports = [
        options.keep_changes.then(|| optimized.diff()),
        options.measure_sizes.then(|| optimized.stats()),
        options.check.map(|_| optimized.verdicts()),
    ];
    reports
        .into_iter()
        .flatten()
        .for_each(|report| _ = std::io::stderr().write_all(report.as_bytes()));
    Ok(ExitCode::SUCCESS)
}
