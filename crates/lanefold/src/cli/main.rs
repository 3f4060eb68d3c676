//! The `lanefold` command.

mod files;
mod flags;
mod llc_flags;
mod opt;
mod run;
mod target;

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
}

fn run() -> Result<(), Failure> {
    let command = command();
    let arguments = llc_flags::with_two_dashes(&command, std::env::args_os())?;
    let matches = match command.try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => {
            return Err(Failure(error.render().ansi().to_string().trim_end().to_owned()));
        }
        Err(help) => help.exit(),
    };
    match matches.subcommand() {
        Some(("opt", matches)) => opt::run(matches),
        Some(("run", matches)) => run::run(matches),
        _ => unreachable!("clap requires a known subcommand"),
    }
}

fn main() -> ExitCode {
    let Err(Failure(message)) = run() else { return ExitCode::SUCCESS };
    _ = writeln!(anstream::stderr(), "{message}");
    ExitCode::FAILURE
}

// Loading libgcc_s only for its unwinder would add a tenth to the time of a small run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)] // The block declares nothing; it only names a library for the linker.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}
