//! Running other programs, and keeping what they print.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// Runs `command` and returns its standard output; a failure carries its standard error.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{errors}");
    Ok(String::from_utf8(output.stdout)?)
}

/// The same, with `input` as its standard input.
pub fn filter(command: &mut Command, input: &str) -> Result<String> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    output_of(command.stdin(file))
}

/// Writes a file whole or not at all, so that an interrupted run can be resumed.
pub fn save(path: &Path, text: &str) -> Result<()> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, text)?;
    Ok(fs::rename(partial, path)?)
}

/// What one run of a program took.
pub struct Usage {
    pub seconds: f64,
    pub megabytes: f64,
    /// Its standard output and standard error.
    pub printed: [String; 2],
}

impl Usage {
    /// Runs `command`, which must succeed or be undecided.
    pub fn of(command: &Command) -> Result<Usage> {
        let mut timed = Command::new("time");
        timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args());
        let start = Instant::now();
        let output = timed.output().context("install `time`")?;
        let seconds = start.elapsed().as_secs_f64();
        let printed = [String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?];
        ensure!(matches!(output.status.code(), Some(0 | 3)), "{command:?} failed:\n{}", printed[1]);
        let kilobytes: f64 = printed[1].lines().last().unwrap_or_default().parse()?;
        Ok(Usage { seconds, megabytes: kilobytes * 1024.0 / 1e6, printed })
    }
}
