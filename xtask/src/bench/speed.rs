//! Wall time and peak memory, beside llc and beside a plain copy of the file.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Case, Tool, cargo};
use crate::process::{Usage, output_of};
use crate::project_root;

const RUNS: usize = 5;

/// The small inputs: test files of one short function.
fn small_cases() -> Result<Vec<Case>> {
    let case = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry?.path();
        let text = fs::read_to_string(&path)?;
        let flag = |name| {
            text.split_whitespace()
                .find_map(|word| word.strip_prefix(name))
                .map(str::to_owned)
                .context("a RUN line")
        };
        Ok(Case {
            bytes: text.len() as u64,
            cpu: flag("-mcpu=")?,
            passes: flag("-run-pass=")?,
            stage: "",
            path,
        })
    };
    fs::read_dir(project_root().join("tests/mir/miscompiles"))?.map(case).collect()
}

/// The command must succeed or be undecided.
pub fn best_seconds(command: &mut Command, runs: usize) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..runs {
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        best = best.min(start.elapsed().as_secs_f64());
        ensure!(matches!(status.code(), Some(0 | 3)), "{command:?} failed");
    }
    Ok(best)
}

/// The best time of `lanefold::optimize`, in a process that is already running.
fn library_seconds(cases: &[&Case]) -> Result<Vec<f64>> {
    let mut bench = cargo();
    bench.args(["bench", "--quiet", "--package", "lanefold", "--bench", "library", "--"]);
    cases.iter().for_each(|case| _ = bench.args([&case.cpu, &case.passes]).arg(&case.path));
    output_of(&mut bench)?.lines().map(|line| Ok(line.parse()?)).collect()
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

/// `cases` are in order of size.
pub fn report(cases: &[Case]) -> Result<()> {
    let small = small_cases()?;
    let groups: [(&str, Vec<&Case>); 3] = [
        ("small", small.iter().collect()),
        ("typical", cases.iter().step_by((cases.len() / 60).max(1)).collect()),
        ("largest", cases.iter().rev().take(5).collect()),
    ];
    println!("| Inputs | Files | Size | llc | `lanefold opt` | Speed-up | Library call | `cat` |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for (name, group) in &groups {
        let mut times = Vec::new();
        for (case, library) in group.iter().zip(library_seconds(group)?) {
            let (llc, ours) = (
                best_seconds(&mut Tool::Llc.on(case), RUNS)?,
                best_seconds(&mut Tool::Lanefold.on(case), RUNS)?,
            );
            times.push([
                llc,
                ours,
                library,
                best_seconds(Command::new("cat").arg(&case.path), RUNS)?,
            ]);
        }
        let [llc, ours, library, copy] =
            [0, 1, 2, 3].map(|tool| 1e3 * geometric_mean(times.iter().map(|row| row[tool])));
        let kilobytes = geometric_mean(group.iter().map(|case| case.bytes as f64)) / 1e3;
        let (files, ratio) = (group.len(), llc / ours);
        println!(
            "| {name} | {files} | {kilobytes:.1} kB | {llc:.1} ms | {ours:.2} ms | {ratio:.1}x | {library:.2} ms | {copy:.2} ms |"
        );
    }

    let largest = cases.last().context("the corpus is empty")?;
    let peak = |tool: Tool| Usage::of(&tool.on(largest)).map(|usage| usage.megabytes);
    let (llc, ours) = (peak(Tool::Llc)?, peak(Tool::Lanefold)?);
    println!("\nPeak memory on the largest file: {ours:.0} MB, against {llc:.0} MB for llc.\n");
    Ok(())
}
