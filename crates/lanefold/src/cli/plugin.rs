//! `lanefold plugin-path`, and the hidden command that the plugin starts.

use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command};
use lanefold::Pipeline;
use lanefold::llvm::{Connection, Error, Llvm};

use crate::{Failure, files, flags};

const MORE_HELP: &str = "\
The first use builds the plugin, which takes some seconds.

Examples:
  clang -fpass-plugin=$(lanefold plugin-path) ...
  llc -load=$(lanefold plugin-path) ...
  ld.lld --load-pass-plugin=$(lanefold plugin-path) ...";

pub fn describe_path(command: Command) -> Command {
    command
        .about("Print the path of the plugin for clang, llc and lld")
        .after_help(MORE_HELP)
        .arg(llvm_argument())
}

pub fn describe_serve(command: Command) -> Command {
    command.about("Answer the plugin on standard input").hide(true)
}

pub fn llvm_argument() -> Arg {
    let help = "Where LLVM 22 is [default: LANEFOLD_LLVM, or the one on PATH]";
    flags::file("llvm", "FOLDER", help).long("llvm")
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::new(error)
    }
}

/// The LLVM to use, and the plugin for it.
pub fn find(matches: &ArgMatches) -> Result<(Llvm, PathBuf), Error> {
    let llvm = Llvm::find(matches.get_one::<PathBuf>("llvm").map(PathBuf::as_path))?;
    let program = std::env::current_exe().map_err(Error::cannot("find lanefold itself"))?;
    let plugin = llvm.plugin(&program)?;
    Ok((llvm, plugin))
}

pub fn print_path(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let (_, plugin) = find(matches)?;
    files::write(None, |out| out.write_all(&[plugin.as_os_str().as_bytes(), b"\n"].concat()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn serve(_: &ArgMatches) -> Result<ExitCode, Failure> {
    let socket = std::io::stdin().as_fd().try_clone_to_owned();
    let socket = socket.map_err(Error::cannot("use standard input"))?;
    // The compiler reports each refusal, along with the function.
    _ = Connection::open(UnixStream::from(socket)).and_then(|mut connection| {
        let pipeline = Pipeline::from_environment()
            .and_then(Pipeline::without_rules_of_environment)
            .map_err(|cause| connection.refuse(cause))?;
        pipeline.serve(connection, None)
    });
    Ok(ExitCode::SUCCESS)
}
