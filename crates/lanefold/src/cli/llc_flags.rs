//! Rewrites a command line in the style of llc and clang into one that clap reads.

use std::ffi::OsString;

use clap::{Arg, Command};
use lanefold::target::UnknownName;

use crate::Failure;
use crate::job::{PASSED_ON, language_of};

/// The compilers' flags whose values could be taken for the input or for a flag of lanefold's.
const TAKES_ANY_VALUE: [&str; 5] = ["-Xclang", "-mllvm", "-Xarch_device", "-include", "-imacros"];

/// The flag whose long or short name is `name`.
fn flag_named<'c>(command: &'c Command, name: &str) -> Option<&'c Arg> {
    command.get_arguments().find(|known| {
        known.get_long() == Some(name)
            || known.get_short().is_some_and(|short| name.chars().eq([short]))
    })
}

/// For a subcommand that takes them, moves the flags that it does not know behind a `--`.
pub fn with_foreign_flags_last(
    command: &Command,
    mut arguments: impl Iterator<Item = OsString>,
) -> impl Iterator<Item = OsString> {
    let mut own: Vec<_> = arguments.by_ref().take(2).collect();
    let subcommand = own.get(1).and_then(|name| command.find_subcommand(name));
    let Some(subcommand) =
        subcommand.filter(|known| known.get_arguments().any(|flag| flag.get_id() == PASSED_ON))
    else {
        return own.into_iter().chain(arguments.collect::<Vec<_>>());
    };
    let mut foreign = vec![OsString::from("--")];
    let mut may_be_value = false;
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy().into_owned();
        let name = text.trim_start_matches('-').split('=').next().unwrap_or_default();
        let follows_flag = std::mem::take(&mut may_be_value);
        if text == "--" {
            foreign.extend(arguments.by_ref());
        } else if !text.starts_with('-') || text == "-" {
            let is_input = !follows_flag || text == "-" || language_of(argument.as_ref()).is_some();
            if is_input { &mut own } else { &mut foreign }.push(argument);
        } else if let Some(known) = flag_named(subcommand, name) {
            let takes_next = known.get_action().takes_values() && !text.contains('=');
            own.push(argument);
            own.extend(arguments.by_ref().take(takes_next.into()));
        } else if matches!(name, "h" | "help") {
            own.push(argument);
        } else {
            let takes_next = TAKES_ANY_VALUE.contains(&&*text);
            may_be_value = !takes_next && !text.contains('=');
            foreign.push(argument);
            foreign.extend(arguments.by_ref().take(takes_next.into()));
        }
    }
    own.into_iter().chain(foreign)
}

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
        let takes_next = match flag_named(subcommand, name) {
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
