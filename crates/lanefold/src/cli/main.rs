//! The `lanefold` command.

mod audit;
mod check;
mod compile;
mod files;
mod flags;
mod job;
mod llc_flags;
mod manual;
mod opt;
mod plugin;
mod progress;
mod run;
mod target;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use annotate_snippets::{Group, Level, Renderer};
use clap::Command;

/// A refusal, rendered with colours that are taken out again if standard error is no terminal.
struct Failure(String);

impl Failure {
    fn new(cause: impl Display) -> Failure {
        Failure(
            Renderer::styled()
                .render(&[Group::with_title(Level::ERROR.primary_title(cause.to_string()))]),
        )
    }
}

impl From<lanefold::Diagnostic> for Failure {
    fn from(diagnostic: lanefold::Diagnostic) -> Failure {
        Failure(diagnostic.render(true))
    }
}

fn command() -> Command {
    Command::new("lanefold")
        .version(env!("CARGO_PKG_VERSION"))
        .about("An optimizer for AMD GPU machine code")
        .after_help("Example:\n  lanefold opt -mcpu=gfx1100 kernel.mir -o smaller.mir")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(opt::command())
        .subcommand(run::command())
        .subcommand(check::command())
        .subcommand(compile::command())
        .subcommand(audit::command())
        .subcommands(plugin::commands())
        .subcommands(manual::commands())
}

fn run(arguments: Vec<OsString>) -> Result<ExitCode, Failure> {
    let command = command();
    let arguments = job::with_foreign_flags_last(&command, arguments.into_iter());
    let arguments = llc_flags::with_two_dashes(&command, arguments)?;
    let matches = match command.try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => {
            return Err(Failure(error.render().ansi().to_string().trim_end().to_owned()));
        }
        Err(help) => help.exit(),
    };
    let done = match matches.subcommand() {
        Some(("opt", matches)) => opt::run(matches),
        Some(("run", matches)) => run::run(matches),
        Some(("check", matches)) => return check::run(matches),
        Some(("audit", matches)) => return audit::run(matches),
        Some(("compile", matches)) => compile::run(matches),
        Some(("plugin-path", matches)) => plugin::print_path(matches),
        Some(("serve-plugin", _)) => plugin::serve(),
        Some(("completions", matches)) => manual::print_completions(matches),
        Some(("man-pages", matches)) => manual::write_pages(matches),
        _ => unreachable!("clap requires a known subcommand"),
    };
    done.map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    // Where 1 is a verdict, a refusal is 2.
    let gives_verdict = arguments.get(1).is_some_and(|name| name == "check" || name == "audit");
    run(arguments).unwrap_or_else(|Failure(message)| {
        _ = writeln!(anstream::stderr(), "{message}");
        ExitCode::from(if gives_verdict { 2 } else { 1 })
    })
}

// Loading libgcc_s only for its unwinder would add a tenth to the time of a small run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)] // The block declares nothing; it only names a library for the linker.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}
