//! llc writes long flags with one dash.

use std::ffi::OsString;

use clap::{Arg, Command};
use lanefold::target::UnknownName;

use crate::Failure;

/// Turns each `-flag` of a subcommand into the `--flag` that clap reads, and refuses unknown ones.
pub fn with_two_dashes(
    command: &Command,
    arguments: impl Iterator<Item = OsString>,
) -> Result<Vec<OsString>, Failure> {
    let mut arguments: Vec<_> = arguments.collect();
    let Some(subcommand) = arguments.get(1).and_then(|name| command.find_subcommand(name)) else {
        return Ok(arguments);
    };
    let mut rest = arguments[2..].iter_mut().take_while(|argument| *argument != "--");
    while let Some(argument) = rest.next() {
        let text = argument.to_string_lossy();
        let Some(flag) = text.strip_prefix('-').filter(|flag| !flag.is_empty()) else { continue };
        let (name, value) =
            flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let name = name.strip_prefix('-').unwrap_or(name);
        let is_named = |known: &&Arg| {
            known.get_long() == Some(name)
                || known.get_short().is_some_and(|short| name.chars().eq([short]))
        };
        let takes_next = match subcommand.get_arguments().find(is_named) {
            Some(known) => {
                value.is_none()
                    && known.get_action().takes_values()
                    && !known.is_require_equals_set()
            }
            None if matches!(name, "h" | "help") => false,
            None => {
                let spell = |known: &Arg| {
                    known
                        .get_long()
                        .map(str::to_owned)
                        .or(known.get_short().map(String::from))
                        .map(|name| format!("-{name}"))
                };
                let known: Vec<_> = subcommand.get_arguments().filter_map(spell).collect();
                return Err(Failure::new(UnknownName::new(
                    "flag",
                    &format!("-{name}"),
                    known.iter().map(String::as_str),
                )));
            }
        };
        match (name.len(), flag.starts_with('-')) {
            (1, true) => *argument = flag.into(),
            (2.., false) => {
                *argument = [OsString::from("-"), argument.clone()].into_iter().collect()
            }
            _ => {}
        }
        if takes_next {
            rest.next();
        }
    }
    Ok(arguments)
}
