//! What `compile` and `audit` share: the file to compile, and the flags that go on to the compiler.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Command, value_parser};
use lanefold::ReviewOptions;
use lanefold::llvm::{Error, Job, Language};
use tempfile::NamedTempFile;

use crate::files::Source;
use crate::{Failure, check, flags, plugin, target};

const PASSED_ON: &str = "compiler-flags";

/// The compilers' flags whose values could be taken for the input or for a flag of lanefold's.
const TAKES_ANY_VALUE: [&str; 5] = ["-Xclang", "-mllvm", "-Xarch_device", "-include", "-imacros"];

pub fn arguments() -> impl Iterator<Item = Arg> {
    let input =
        flags::file("input", "FILE", "A .ll, .bc, .cl or .hip file, or - for standard input");
    let language = Arg::new("language")
        .short('x')
        .value_name("LANGUAGE")
        .value_parser(["ir", "cl", "hip"])
        .help("The language [default: by the file's extension; ir for a stream]");
    let passed_on = Arg::new(PASSED_ON)
        .value_name("FLAGS")
        .num_args(0..)
        .last(true)
        .value_parser(value_parser!(OsString))
        .help("Flags for llc or clang; those that lanefold does not know need no `--`");
    let target = target::arguments().map(|flag| match flag.get_id().as_str() {
        "mtriple" => flag.help("The target triple [default: the IR's, or amdgcn-amd-amdhsa]"),
        "mcpu" => flag.help("The GPU [default: the one that the IR names]"),
        _ => flag,
    });
    let rest = [language, plugin::llvm_argument(), passed_on];
    [input.required(true)].into_iter().chain(target).chain(rest)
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
        let is_named = |known: &&Arg| {
            known.get_long() == Some(name)
                || known.get_short().is_some_and(|short| name.chars().eq([short]))
        };
        let follows_flag = std::mem::take(&mut may_be_value);
        if text == "--" {
            foreign.extend(arguments.by_ref());
        } else if !text.starts_with('-') || text == "-" {
            let is_input = !follows_flag || text == "-" || language_of(argument.as_ref()).is_some();
            if is_input { &mut own } else { &mut foreign }.push(argument);
        } else if let Some(known) = subcommand.get_arguments().find(is_named) {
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

fn language_of(path: &Path) -> Option<Language> {
    Language::named(path.extension()?)
}

/// From [`check::timeout`] and [`flags::threads`].
pub fn review_options(matches: &ArgMatches) -> ReviewOptions {
    ReviewOptions { limits: check::limits(matches), threads: matches.get_one("threads").copied() }
}

/// A job that is ready to run.
pub struct Prepared {
    pub job: Job,
    pub plugin: PathBuf,
    /// A stream is saved, since it may be compiled more than once.
    _copy: Option<NamedTempFile>,
}

pub fn prepare(matches: &ArgMatches) -> Result<Prepared, Failure> {
    let target = target::flags(matches)?;
    let named = matches.get_one::<PathBuf>("input").expect("clap requires it");
    let path = flags::path(matches, "input");
    let source = Source::read(path)?;
    if source.bytes().trim_ascii().is_empty() {
        return Err(Failure::new(format_args!(
            "`{}` is empty: see whether the command that wrote it has failed",
            source.name
        )));
    }
    let is_file = path.is_some_and(Path::is_file);
    let copy = || {
        let copy = NamedTempFile::with_prefix("stdin-")?;
        std::fs::write(&copy, source.bytes()).map(|()| copy)
    };
    let copy = (!is_file).then(copy).transpose().map_err(Error::cannot("save the input"))?;

    let stated =
        matches.get_one::<String>("language").and_then(|name| Language::named(OsStr::new(name)));
    let language = stated.or(language_of(named)).or((!is_file).then_some(Language::Ir));
    let language = language.ok_or_else(|| {
        Failure::new(format_args!(
            "`{}` is not a .ll, .bc, .cl or .hip file: name its language with -x, or give MIR to \
             `lanefold opt`",
            named.display()
        ))
    })?;
    let (llvm, plugin) = plugin::find(matches)?;
    let job = Job {
        llvm,
        input: copy.as_ref().map_or(named.as_path(), NamedTempFile::path).to_owned(),
        language,
        target,
        flags: matches.get_many(PASSED_ON).into_iter().flatten().cloned().collect(),
        is_quiet: false,
    };
    Ok(Prepared { job, plugin, _copy: copy })
}
