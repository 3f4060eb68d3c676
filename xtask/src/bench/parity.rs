//! How lanefold's output on real kernels compares with llc's.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Case, STAGES, Tool, readable_by_llc};
use crate::process::{filter, output_of};

/// Counts for llc, then for lanefold.
#[derive(Clone, Copy, Default)]
struct Tally {
    functions: usize,
    identical: usize,
    instructions: [usize; 2],
    long_encodings: [usize; 2],
}

impl Tally {
    fn plus(self, other: Tally) -> Tally {
        let sum = |a: [usize; 2], b: [usize; 2]| [a[0] + b[0], a[1] + b[1]];
        Tally {
            functions: self.functions + other.functions,
            identical: self.identical + other.identical,
            instructions: sum(self.instructions, other.instructions),
            long_encodings: sum(self.long_encodings, other.long_encodings),
        }
    }
}

pub fn documents(mir: &str) -> impl Iterator<Item = &str> {
    mir.split("\n---\n").skip(1)
}

pub fn instructions(document: &str) -> impl Iterator<Item = &str> {
    let body = document.split_once("\nbody:").unwrap_or_default().1;
    let lines = body.lines().filter_map(|line| line.strip_prefix("    "));
    lines.filter(|line| !line.starts_with("successors:") && !line.starts_with("liveins:"))
}

fn compare(case: &Case) -> Result<Tally> {
    let outputs = [output_of(&mut Tool::Llc.on(case))?, output_of(&mut Tool::Lanefold.on(case))?];
    let mut reread = Tool::Llc.for_cpu(&case.cpu);
    filter(
        reread.args(["-x", "mir", "-run-pass=none", "-filetype=null"]),
        &readable_by_llc(&outputs[1]),
    )
    .with_context(|| format!("llc refuses lanefold's output for {}", case.path.display()))?;
    let [theirs, ours] = &outputs;
    Ok(Tally {
        functions: documents(theirs).count(),
        identical: documents(theirs).zip(documents(ours)).filter(|(a, b)| a == b).count(),
        instructions: outputs.each_ref().map(|mir| documents(mir).flat_map(instructions).count()),
        long_encodings: outputs.each_ref().map(|mir| {
            documents(mir).flat_map(instructions).filter(|line| line.contains("_e64")).count()
        }),
    })
}

pub fn report(cases: &[Case]) -> Result<()> {
    println!(
        "| Stopped before | Functions | Printed identically | Instructions | 64-bit encodings |"
    );
    println!("|---|--:|--:|--:|--:|");
    for (stage, _) in STAGES {
        let of_stage = cases.par_iter().filter(|case| case.stage == stage);
        let total = of_stage.map(compare).try_reduce(Tally::default, |a, b| Ok(a.plus(b)))?;
        let ratio = |[theirs, ours]: [usize; 2]| ours as f64 / theirs as f64;
        let (functions, identical) =
            (total.functions, 100.0 * ratio([total.functions, total.identical]));
        let (instructions, long) = (ratio(total.instructions), ratio(total.long_encodings));
        println!("| `{stage}` | {functions} | {identical:.1}% | {instructions:.4} | {long:.4} |");
    }
    Ok(())
}
