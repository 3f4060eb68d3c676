//! `lanefold completions` and `lanefold man-pages`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use lanefold::llvm::Error;

use crate::{Failure, SUBCOMMANDS, files, flags};

pub fn describe_completions(command: Command) -> Command {
    let shell = Arg::new("shell").value_name("SHELL").value_parser(value_parser!(Shell));
    command
        .about("Print completions for a shell")
        .after_help("Example:\n  source <(lanefold completions bash)")
        .arg(shell.help("The shell").required(true))
}

pub fn describe_pages(command: Command) -> Command {
    command
        .about("Write a man page for each command")
        .after_help("Example:\n  lanefold man-pages ~/.local/share/man/man1")
        .arg(flags::file("folder", "FOLDER", "Where to write them").required(true))
}

pub fn print_completions(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let shell: Shell = *matches.get_one("shell").expect("clap requires it");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::command(&SUBCOMMANDS), "lanefold", &mut script);
    files::write(None, |out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}

pub fn write_pages(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let folder: &PathBuf = matches.get_one("folder").expect("clap requires it");
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(crate::command(&SUBCOMMANDS), folder))
        .map_err(Error::cannot(format_args!("write `{}`", folder.display())))?;
    Ok(ExitCode::SUCCESS)
}
