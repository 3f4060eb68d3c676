//! `lanefold completions` and `lanefold man-pages`.

use std::fs;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::{Failure, files, flags};

pub fn commands() -> [Command; 2] {
    let shell = Arg::new("shell").value_name("SHELL").value_parser(value_parser!(Shell));
    [
        Command::new("completions")
            .about("Print completions for a shell")
            .after_help("Example:\n  source <(lanefold completions bash)")
            .arg(shell.help("The shell").required(true)),
        Command::new("man-pages")
            .about("Write a man page for each command")
            .after_help("Example:\n  lanefold man-pages ~/.local/share/man/man1")
            .arg(flags::file("folder", "FOLDER", "Where to write them").required(true)),
    ]
}

pub fn print_completions(matches: &ArgMatches) -> Result<(), Failure> {
    let shell: Shell = *matches.get_one("shell").expect("clap requires it");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::command(), "lanefold", &mut script);
    files::write(None, |out| out.write_all(&script))
}

pub fn write_pages(matches: &ArgMatches) -> Result<(), Failure> {
    let folder: &PathBuf = matches.get_one("folder").expect("clap requires it");
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(crate::command(), folder))
        .map_err(|error| Failure::new(format_args!("cannot write `{}`: {error}", folder.display())))
}
