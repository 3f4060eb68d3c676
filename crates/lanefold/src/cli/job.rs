//! What `compile` and `audit` share: the file to compile, and the flags that go on to the compiler.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, value_parser};
use lanefold::ReviewOptions;
use lanefold::llvm::{Error, Job, Language};
use tempfile::NamedTempFile;

use crate::files::Source;
use crate::{Failure, flags, plugin, target};

pub const PASSED_ON: &str = "compiler-flags";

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

pub fn language_of(path: &Path) -> Option<Language> {
    Language::named(path.extension()?)
}

/// From [`flags::timeout`] and [`flags::threads`].
pub fn review_options(matches: &ArgMatches) -> ReviewOptions {
    ReviewOptions { limits: flags::limits(matches), threads: matches.get_one("threads").copied() }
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
