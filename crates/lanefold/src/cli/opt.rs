//! `lanefold opt`: runs passes over MIR, in place of `llc -run-pass`.

use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use lanefold::target::{Os, Subtarget};
use lanefold::{Diagnostic, Options, Pass, Style, TargetFlags};

use crate::{Failure, files};

const MORE_HELP: &str = "\
Flags may be written as llc takes them: -mcpu=gfx900, -mcpu gfx900 or --mcpu=gfx900.

Passes:
  si-fold-operands, si-shrink-instructions, si-optimize-exec-masking, dead-mi-elimination, none

Example:
  lanefold opt -mcpu=gfx1100 -run-pass=si-fold-operands --stats kernel.mir -o folded.mir";

pub fn command() -> Command {
    let valued = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let list = |name, value, help| {
        valued(name, value, help).action(ArgAction::Append).allow_hyphen_values(true)
    };
    // llc's switches also take `=0` and `=1`.
    let switch = |name, help| {
        valued(name, "BOOL", help)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("1")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
    };
    let report = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
    };
    Command::new("opt")
        .about("Run passes over MIR, in place of `llc -run-pass`")
        .after_help(MORE_HELP)
        .args_override_self(true)
        .args([
            Arg::new("input")
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help("The MIR file [default: standard input]"),
            Arg::new("output")
                .short('o')
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help("Where to write the MIR [default: standard output]"),
            valued("mtriple", "TRIPLE", "The target triple [default: the IR module's, or amdgcn]"),
            valued("march", "ARCH", "The architecture").value_parser(["amdgcn"]),
            valued("mcpu", "CPU", "The GPU, for functions without a target-cpu attribute"),
            list("mattr", "+A,-B", "Features to turn on or off"),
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
            switch("simplify-mir", "Leave out what a reader can work out"),
            valued("filetype", "TYPE", "With null, print no MIR").value_parser(["asm", "null"]),
            Arg::new("language")
                .short('x')
                .value_name("LANGUAGE")
                .value_parser(["mir"])
                .help("The language of the input"),
            report("stats", "Report how often each rule fired, and the size before and after"),
            report("diff", "Report each change, with the name of its rule"),
            valued("threads", "N", "The most threads to use [default: one for each core]")
                .value_parser(value_parser!(NonZero<usize>)),
        ])
}

fn joined(matches: &ArgMatches, flag: &str) -> Option<String> {
    Some(matches.get_many::<String>(flag)?.map(String::as_str).collect::<Vec<_>>().join(","))
}

fn target_flags(matches: &ArgMatches) -> Result<TargetFlags, Failure> {
    let text = |flag| matches.get_one::<String>(flag).cloned();
    let flags = TargetFlags {
        triple: text("mtriple"),
        cpu: text("mcpu").unwrap_or_default(),
        features: joined(matches, "mattr").unwrap_or_default(),
    };
    if let Some(triple) = flags.triple.as_ref().filter(|triple| Os::of_triple(triple).is_none()) {
        return Err(Failure::new(format_args!(
            "`{triple}` is not an amdgcn triple, such as `amdgcn-amd-amdhsa`"
        )));
    }
    Subtarget::new(Os::None, &flags.cpu, &flags.features).map_err(Failure::new)?;
    Ok(flags)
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
        target: target_flags(matches)?,
        passes,
        verify_each: is_on("verify-machineinstrs") || verifies == Some(true),
        style: if is_on("simplify-mir") { Style::Simplified } else { Style::Full },
        discard_output: matches.get_one::<String>("filetype").is_some_and(|kind| kind == "null"),
        measure_sizes: is_on("stats"),
        keep_changes: is_on("diff"),
        threads: matches.get_one("threads").copied(),
    })
}

pub fn run(matches: &ArgMatches) -> Result<(), Failure> {
    let options = options(matches)?;
    let path = |flag| {
        matches
            .get_one::<PathBuf>(flag)
            .map(PathBuf::as_path)
            .filter(|path| *path != Path::new("-"))
    };
    let name = path("input").map_or("<stdin>".into(), Path::to_string_lossy);
    let bytes = files::read(path("input"))
        .map_err(|error| Failure::new(format_args!("cannot read `{name}`: {error}")))?;
    let source = simdutf8::compat::from_utf8(&bytes).map_err(|error| {
        Diagnostic::new(
            &name,
            &String::from_utf8_lossy(&bytes),
            error.valid_up_to(),
            "this is not UTF-8 text, which MIR must be",
        )
    })?;

    let optimized = lanefold::optimize(&name, source, &options)?;
    if !options.discard_output {
        files::write(path("output"), |out| optimized.write_to(out)).map_err(|error| {
            Failure::new(format_args!(
                "cannot write `{}`: {error}",
                path("output").map_or("<stdout>".into(), Path::to_string_lossy)
            ))
        })?;
    }
    let reports = [
        options.keep_changes.then(|| optimized.diff()),
        options.measure_sizes.then(|| optimized.stats()),
    ];
    reports
        .into_iter()
        .flatten()
        .for_each(|report| _ = std::io::stderr().write_all(report.as_bytes()));
    Ok(())
}
