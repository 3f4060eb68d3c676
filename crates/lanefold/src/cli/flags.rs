//! The kinds of flag that the commands share.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, value_parser};
use lanefold::DisabledRules;
use lanefold::checker::Limits;

use crate::Failure;

/// A flag that takes a value.
pub fn valued(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

/// A flag that takes a value, and may be repeated.
pub fn list(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    valued(name, value, help).action(ArgAction::Append).allow_hyphen_values(true)
}

/// A flag that takes no value.
pub fn plain(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
}

/// An argument that names a file.
pub fn file(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).value_name(value).value_parser(value_parser!(PathBuf)).help(help)
}

pub fn threads() -> Arg {
    valued("threads", "N", "The most threads to use [default: one for each core]")
        .value_parser(value_parser!(NonZero<usize>))
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a positive number of seconds")
}

/// The flag that sets the [`limits`].
pub fn timeout() -> Arg {
    valued("timeout", "SECONDS", "The most time for checking one function [default: 30]")
        .value_parser(seconds)
}

pub fn limits(matches: &ArgMatches) -> Limits {
    matches.get_one("timeout").map_or_else(Limits::default, |&time| Limits { time })
}

pub fn disable_rule() -> Arg {
    list("disable-rule", "RULES", "Switch off these rules, by the names that reports give them")
}

pub fn disabled_rules(matches: &ArgMatches) -> Result<DisabledRules, Failure> {
    joined(matches, "disable-rule").unwrap_or_default().parse().map_err(Failure::new)
}

/// The values of a [`list`], separated by commas.
pub fn joined(matches: &ArgMatches, flag: &str) -> Option<String> {
    Some(matches.get_many::<String>(flag)?.map(String::as_str).collect::<Vec<_>>().join(","))
}

/// The path of a [`file`]; none for a standard stream.
pub fn path<'m>(matches: &'m ArgMatches, flag: &str) -> Option<&'m Path> {
    matches.get_one::<PathBuf>(flag).map(PathBuf::as_path).filter(|path| *path != Path::new("-"))
}
