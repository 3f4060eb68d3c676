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
use clap::{ArgMatches, Command};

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

struct Subcommand {
    name: &'static str,
    describe: fn(Command) -> Command,
    run: fn(&ArgMatches) -> Result<ExitCode, Failure>,
    /// The exit status of a refusal. Where 1 is a verdict, it is 2.
    refusal: u8,
}

const fn subcommand(
    name: &'static str,
    describe: fn(Command) -> Command,
    run: fn(&ArgMatches) -> Result<ExitCode, Failure>,
) -> Subcommand {
    Subcommand { name, describe, run, refusal: 1 }
}

const SUBCOMMANDS: [Subcommand; 9] = [
    subcommand("opt", opt::describe, opt::run),
    subcommand("run", run::describe, run::run),
    Subcommand { refusal: 2, ..subcommand("check", check::describe, check::run) },
    subcommand("compile", compile::describe, compile::run),
    Subcommand { refusal: 2, ..subcommand("audit", audit::describe, audit::run) },
    subcommand("plugin-path", plugin::describe_path, plugin::print_path),
    subcommand("serve-plugin", plugin::describe_serve, plugin::serve),
    subcommand("completions", manual::describe_completions, manual::print_completions),
    subcommand("man-pages", manual::describe_pages, manual::write_pages),
];

fn command(subcommands: &[Subcommand]) -> Command {
    Command::new("lanefold")
        .version(env!("CARGO_PKG_VERSION"))
        .about("An optimizer for AMD GPU machine code that checks its own work")
        .after_help("Example:\n  lanefold opt -mcpu=gfx1100 kernel.mir -o smaller.mir")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(subcommands.iter().map(|each| (each.describe)(Command::new(each.name))))
}

fn run(subcommands: &[Subcommand], arguments: Vec<OsString>) -> Result<ExitCode, Failure> {
    let command = command(subcommands);
    let arguments = llc_flags::with_foreign_flags_last(&command, arguments.into_iter());
    let arguments = llc_flags::with_two_dashes(&command, arguments)?;
    let matches = match command.try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() => {
            return Err(Failure(error.render().ansi().to_string().trim_end().to_owned()));
        }
        Err(help) => help.exit(),
    };
    let mut named = subcommands.iter().filter_map(|each| {
        matches.subcommand_matches(each.name).map(|matches| (each.run)(matches))
    });
    named.next().expect("clap requires a subcommand")
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let named = SUBCOMMANDS.iter().find(|each| arguments.get(1).is_some_and(|it| it == each.name));
    // Describing the others too would slow a small run down.
    run(named.map_or(&SUBCOMMANDS, std::slice::from_ref), arguments).unwrap_or_else(|failure| {
        _ = writeln!(anstream::stderr(), "{}", failure.0);
        ExitCode::from(named.map_or(1, |named| named.refusal))
    })
}

// Loading libgcc_s only for its unwinder would add a tenth to the time of a small run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)] // The block declares nothing; it only names a library for the linker.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}

/// The progress bar calls it. Loading the C library's mathematics for that would cost as much.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)] // It has the signature and the meaning of C's `pow`.
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
