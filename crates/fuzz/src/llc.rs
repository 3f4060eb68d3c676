//! Running `llc-22` on many functions at once, as it takes far longer to start than to work.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::Command;

use lanefold_mir::{Function, MirFile};

use crate::campaign::verified;
use crate::{Fault, Sample};

/// What llc prints, or else its messages.
fn llc(flags: &str, input: &str) -> Result<String, String> {
    let start = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        let mut command = Command::new("llc-22");
        command.args(flags.split(' ')).args(["-x", "mir", "-simplify-mir"]);
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(file).output()
    };
    let output = start().unwrap_or_else(|error| panic!("cannot run llc-22: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// Whether llc could not even read the function, or failed in the pass.
fn fault_in(messages: &str) -> Fault {
    let telling = |line: &&str| line.contains("Bad machine code") || line.contains("error");
    let first = messages.lines().find(telling).unwrap_or("llc was stopped by a signal").to_owned();
    if messages.contains("Running pass") { Fault::Crash(first) } else { Fault::InvalidInput(first) }
}

/// Runs `samples`, which have the same flags. A failure stops llc, so halves are tried until it is
/// alone.
fn run_together(samples: &[&Sample]) -> Vec<Result<Function, Fault>> {
    let renamed = |(number, sample): (usize, &&Sample)| {
        sample.text().replacen("name: ", &format!("name: f{number}_"), 1)
    };
    let input: String = samples.iter().enumerate().map(renamed).collect();
    let output = match llc(&samples[0].command_line(), &input) {
        Ok(output) => output,
        Err(messages) if samples.len() == 1 => return vec![Err(fault_in(&messages))],
        Err(_) => {
            return samples.chunks(samples.len().div_ceil(2)).flat_map(run_together).collect();
        }
    };
    let flags = samples[0].gpu.flags();
    let file = MirFile::open(&output, &flags).expect("llc prints MIR");
    let read = |number| {
        let document = file.read_function(number);
        verified(document.map_err(|error| Fault::InvalidOutput(error.to_string()))?.function)
    };
    (0..samples.len()).map(read).collect()
}

/// What llc makes of each of `samples` with its passes.
pub fn run_passes(samples: &[Sample]) -> Vec<Result<Function, Fault>> {
    let mut groups = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for (number, sample) in samples.iter().enumerate() {
        groups.entry(sample.command_line()).or_default().extend([(number, sample)]);
    }
    let numbered =
        |(numbers, group): (Vec<usize>, Vec<_>)| numbers.into_iter().zip(run_together(&group));
    let outputs: BTreeMap<_, _> = groups.into_values().flat_map(numbered).collect();
    outputs.into_values().collect()
}
