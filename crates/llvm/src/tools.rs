//! Running one of LLVM's programs for what it prints.

use std::collections::HashMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use crate::{Error, Llvm, Result};

/// The standard output of `command`. A failure carries its standard error.
pub(crate) fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(Error::cannot(format_args!("run `{program}`")))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(Error::new(format_args!("`{program}` failed:\n{}", errors.trim_end())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Llvm {
    /// The bytes of each symbol that an object defines.
    pub fn symbol_sizes(&self, object: &Path) -> Result<HashMap<String, u64>> {
        let mut nm = Command::new(self.program("llvm-nm")?);
        let listing =
            output_of(nm.args(["--portability", "--radix=d", "--defined-only"]).arg(object))?;
        let symbol = |line: &str| {
            let mut fields = line.rsplitn(4, ' ');
            let size = fields.next()?.parse().ok()?;
            Some((fields.nth(2)?.to_owned(), size))
        };
        Ok(listing.lines().filter_map(symbol).collect())
    }

    /// The MIR that llc's `pass` makes of `mir`.
    pub fn run_pass(&self, pass: &str, flags: &[String], mir: &str) -> Result<String> {
        let save = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(mir.as_bytes()).and_then(|()| file.rewind()).map(|()| file)
        };
        output_of(
            Command::new(self.program("llc")?)
                .args(flags)
                .args([&format!("-run-pass={pass}"), "-x=mir", "-simplify-mir", "-o=-"])
                // Should it crash, a stack trace with names would take seconds.
                .env("LLVM_DISABLE_SYMBOLIZATION", "1")
                .stdin(save().map_err(Error::cannot("write a temporary file"))?),
        )
    }
}
