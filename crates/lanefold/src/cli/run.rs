//! `lanefold run`: executes a function on a simulated wave.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{ArgMatches, Command, value_parser};
use lanefold::Diagnostic;
use lanefold::checker::{Settings, StandIns};
use lanefold::mir::normalize;
use lanefold::run::{Launch, RunError, RunOptions, Setup, Stop, TracedStep};
use lanefold::target::UnknownName;

use crate::files::{self, Source};
use crate::flags::{self, list, plain, valued};
use crate::{Failure, target};

const MORE_HELP: &str = "\
Places and values:
  --set=vgpr0=7               every lane            --set=global:0x100=1,2   dwords of memory
  --set=vgpr0=0..64           lanes 0, 1, ...       --set=sgpr4=2.5          a float
  --set=vgpr0=5:0x1,40:0x2    lanes 5 and 40        --set=sgpr0_sgpr1=x      the address of buffer x

Arguments and buffers, of the types i8 to i64, u8 to u64, b8 to b64, f16, f32 and f64:
  --arg=i32:5                 a scalar              --arg=x=f32:1,2,3        a buffer
  --arg=local:256             a pointer to LDS      --arg=y=f32x64           a buffer of 64 zeros

Example:
  lanefold run kernel.mir --function=saxpy --arg=f32:2 --arg=x=f32:0..64 --arg=y=f32x64:1";

/// The flags that make up the state on entry, in the order in which they are applied: a buffer has
/// its address before a register is set to it.
const STATE: [(&str, &str, &str); 8] = [
    ("buffer", "NAME=ARRAY", "Put a named array in global memory"),
    ("arg", "ARGUMENT", "Launch the kernel, with this as its next argument"),
    ("group", "X,Y,Z", "Launch the group with this id [default: 0,0,0]"),
    ("groups", "X,Y,Z", "Launch a grid of this many groups [default: just enough]"),
    ("group-size", "X,Y,Z", "Launch groups of this size [default: as required, or one wave]"),
    ("wave", "N", "Launch this wave of the group [default: 0]"),
    ("exec", "MASK", "The lanes that are active [default: all]"),
    ("set", "PLACE=VALUES", "Set a register, memory, or the address of a symbol"),
];

pub fn describe(command: Command) -> Command {
    command
        .about("Execute a function on a simulated wave")
        .after_help(MORE_HELP)
        .args_override_self(true)
        .arg(flags::file("input", "FILE", "The MIR file [default: standard input]"))
        .args(target::arguments())
        .arg(valued("function", "NAME", "The function to run [default: the only one]"))
        .args(STATE.map(|(name, value, help)| list(name, value, help)))
        .args([
            plain("launch", "Launch the kernel even though --set or --exec is given"),
            flags::file(
                "inputs",
                "FILE",
                "A file of the flags from --buffer to --launch, one a line",
            )
            .long("inputs"),
            plain("trace", "Show each instruction with its exec mask and what it wrote"),
            plain("json", "Print one object a line: those of the trace, then the outcome"),
            valued("step-limit", "N", "Stop after this many steps [default: 10000000]")
                .value_parser(value_parser!(u64)),
            plain("stand-ins", "Go past instructions without semantics, with made-up results"),
        ])
}

/// Up to three numbers; those that are left out are `missing`.
fn dimensions(text: &str, missing: u32) -> Result<[u32; 3], String> {
    let mut parts = text.split(',').map(|part| part.trim().parse().ok());
    let numbers = [(); 3].map(|()| parts.next().unwrap_or(Some(missing)));
    match (numbers, parts.next()) {
        ([Some(x), Some(y), Some(z)], None) => Ok([x, y, z]),
        _ => Err("expected one to three whole numbers, such as `8,4`".into()),
    }
}

fn launch(setup: &mut Setup) -> &mut Launch {
    setup.launch.get_or_insert_default()
}

fn apply(setup: &mut Setup, flag: &str, value: &str) -> Result<(), String> {
    match flag {
        "buffer" => _ = setup.add_buffer(value)?,
        "arg" => setup.add_argument(value)?,
        "group" => launch(setup).group = dimensions(value, 0)?,
        "groups" => launch(setup).groups = Some(dimensions(value, 1)?),
        "group-size" => launch(setup).group_size = Some(dimensions(value, 1)?),
        "wave" => launch(setup).wave = value.parse().map_err(|_| "expected a whole number")?,
        "launch" if value.is_empty() => _ = launch(setup),
        "exec" => setup.set(&format!("exec={value}"))?,
        "set" => setup.set(value)?,
        _ => return Err(UnknownName::new("flag", flag, STATE.map(|(name, ..)| name)).to_string()),
    }
    Ok(())
}

/// Applies each line, such as `--set=vgpr0=1` or `set vgpr0 = 1`. A `#` starts a comment.
fn apply_file(setup: &mut Setup, path: &Path) -> Result<(), Failure> {
    let source = Source::read(Some(path))?;
    let (text, mut offset) = (normalize(source.text()?), 0);
    for line in text.split_inclusive('\n') {
        let entry = line.split('#').next().unwrap_or_default().trim().trim_start_matches('-');
        let (flag, value) = entry.split_once(['=', ' ', '\t']).unwrap_or((entry, ""));
        if !entry.is_empty() {
            let start = offset + line.len() - line.trim_start().len();
            apply(setup, flag, value.trim_start_matches(['=', ' ', '\t']))
                .map_err(|cause| Diagnostic::new(&source.name, &text, start, cause))?;
        }
        offset += line.len();
    }
    Ok(())
}

fn options(matches: &ArgMatches) -> Result<RunOptions, Failure> {
    let mut setup = Setup::default();
    if let Some(path) = flags::path(matches, "inputs") {
        apply_file(&mut setup, path)?;
    }
    for (flag, ..) in STATE {
        for value in matches.get_many::<String>(flag).into_iter().flatten() {
            apply(&mut setup, flag, value)
                .map_err(|cause| Failure::new(format_args!("in `--{flag}={value}`: {cause}")))?;
        }
    }
    if matches.get_flag("launch") {
        launch(&mut setup);
    }
    let defaults = Settings::default();
    let settings = Settings {
        step_limit: matches.get_one("step-limit").copied().unwrap_or(defaults.step_limit),
        stand_ins: if matches.get_flag("stand-ins") { StandIns::All } else { StandIns::None },
        ..defaults
    };
    let function = matches.get_one::<String>("function").cloned();
    Ok(RunOptions { target: target::flags(matches)?, function, setup, settings })
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let options = options(matches)?;
    let source = Source::read(flags::path(matches, "input"))?;
    let (text, is_json) = (source.text()?, matches.get_flag("json"));
    let mut stop = Ok(None);
    files::write(None, |out| {
        let (mut out, mut written) = (BufWriter::new(out), Ok(()));
        let mut trace = |step: TracedStep| {
            if written.is_ok() {
                written = if is_json {
                    writeln!(out, "{}", step.to_json())
                } else {
                    write!(out, "{step}")
                };
            }
        };
        let tracer = matches.get_flag("trace").then_some(&mut trace as &mut dyn FnMut(TracedStep));
        let execution = lanefold::run(&source.name, text, &options, tracer);
        stop = execution.as_ref().map(|execution| execution.stop.clone()).map_err(Clone::clone);
        written?;
        match execution {
            Ok(execution) if is_json => writeln!(out, "{}", execution.to_json())?,
            Ok(execution) => write!(out, "{execution}")?,
            Err(_) => {}
        }
        out.flush()
    })?;
    let (mut diagnostic, advice) = match stop {
        Ok(None) => return Ok(ExitCode::SUCCESS),
        Ok(Some(Stop::StepLimit(at))) => (at, "; `--step-limit` allows more"),
        Ok(Some(Stop::NoSemantics(at))) if options.settings.stand_ins == StandIns::None => {
            (at, "; `--stand-ins` makes up its results")
        }
        Ok(Some(Stop::NoSemantics(at) | Stop::Unspecified(at))) | Err(RunError::Source(at)) => {
            (at, "")
        }
        Err(RunError::Options(cause)) => return Err(Failure::new(cause)),
    };
    diagnostic.cause += advice;
    Err(diagnostic.into())
}
