//! `lanefold compile`: `llc -O3` or `clang -O3`, with lanefold's passes inside.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{ArgMatches, Command};
use lanefold::llvm::FileType;
use lanefold::{CompileOptions, Pipeline};

use crate::flags::{self, plain, valued};
use crate::{Failure, files, job};

const MORE_HELP: &str = "\
Examples:
  lanefold compile -mcpu=gfx1100 kernel.ll -o kernel.s
  lanefold compile -mcpu=gfx1100 --report -nogpulib -DWIDTH=4 kernel.cl -o kernel.o";

pub fn describe(command: Command) -> Command {
    let short = |name, letter, help| plain(name, help).long(None).short(letter);
    command
        .about("Compile IR, OpenCL or HIP at -O3, with lanefold's passes inside llc or clang")
        .after_help(MORE_HELP)
        .args_override_self(true)
        .args(job::arguments())
        .args([
            flags::file("output", "FILE", "Where to write [default: standard output]").short('o'),
            valued("filetype", "TYPE", "What to write [default: obj to a .o file, else asm]")
                .value_parser(["asm", "obj"]),
            short("assembly", 'S', "As -filetype=asm").conflicts_with("filetype"),
            short("object", 'c', "As -filetype=obj").conflicts_with_all(["filetype", "assembly"]),
            valued(
                "passes",
                "PASSES",
                "lanefold's passes [default: LANEFOLD_PASSES, or `default`]",
            )
            .value_parser(str::parse::<Pipeline>),
            flags::disable_rule(),
            plain("report", "Compare each kernel with stock LLVM's"),
            plain("check", "Check each rewrite, and write nothing if one is wrong"),
            flags::timeout().requires("check"),
            flags::threads().requires("check"),
        ])
}

fn file_type(matches: &ArgMatches, output: Option<&Path>) -> FileType {
    let is_object = match matches.get_one::<String>("filetype") {
        Some(name) => name == "obj",
        None if matches.get_flag("assembly") => false,
        None => {
            matches.get_flag("object") || output.and_then(Path::extension) == Some("o".as_ref())
        }
    };
    if is_object { FileType::Object } else { FileType::Assembly }
}

fn pipeline(matches: &ArgMatches) -> Result<Pipeline, Failure> {
    let passes = matches.get_one("passes").cloned().map_or_else(Pipeline::from_environment, Ok)?;
    Ok(match matches.contains_id("disable-rule") {
        true => passes.without(flags::disabled_rules(matches)?),
        false => passes.without_rules_of_environment()?,
    })
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let output = flags::path(matches, "output");
    let options = CompileOptions {
        file_type: file_type(matches, output),
        pipeline: pipeline(matches)?,
        report: matches.get_flag("report"),
        check: matches.get_flag("check").then(|| job::review_options(matches)),
    };
    let prepared = job::prepare(matches)?;
    let compiled = lanefold::compile(&prepared.job, &prepared.plugin, &options)?;
    if let Some(review) = compiled.review {
        _ = write!(std::io::stderr(), "{review}");
        if review.summary().differ > 0 {
            return Err(Failure::new(
                "a rewrite changed what a function does, which is a bug in lanefold; --passes can \
                 leave its pass out, and --disable-rule a single rule",
            ));
        }
    }
    files::write(output, |out| out.write_all(&compiled.output))?;
    _ = std::io::stderr().write_all(compiled.report.unwrap_or_default().as_bytes());
    Ok(ExitCode::SUCCESS)
}
