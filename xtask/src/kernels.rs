//! `lanefold compile` and `lanefold audit` on the corpus.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use crate::bench::{build_lanefold, lanefold};
use crate::corpus::{self, Module};
use crate::process::output_of;
use crate::project_root;

pub fn modules(corpus: &Path, every: usize) -> Result<Vec<Module>> {
    build_lanefold()?;
    Ok(corpus::build(corpus)?.into_iter().step_by(every).collect())
}

pub fn on(module: &Module, subcommand: &str) -> Command {
    let mut command = Command::new(lanefold());
    command.args([subcommand, &format!("-mcpu={}", module.cpu)]).arg(&module.path);
    command
}

/// Has LLVM's verifier check each function after each pass of a compile with the plugin.
pub fn verify(corpus: &Path, every: usize) -> Result<()> {
    let modules = modules(corpus, every)?;
    modules.par_iter().try_for_each(|module| {
        output_of(on(module, "compile").arg("-verify-machineinstrs")).map(drop)
    })?;
    println!("{} modules pass -verify-machineinstrs with the plugin", modules.len());
    Ok(())
}

/// The CPU time of the programs that have been waited for, in clock ticks.
fn ticks_of_children() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<_, _>>()?)
}

/// Prints the time of `lanefold compile` against that of llc, which take turns.
pub fn cost(corpus: &Path, every: usize) -> Result<()> {
    let modules = modules(corpus, every)?;
    output_of(Command::new(lanefold()).arg("plugin-path"))?;
    let (mut seconds, mut ticks) = ([0.0; 2], [0.0; 2]);
    for module in &modules {
        let mut llc = Command::new("llc-22");
        llc.args(["-O3", "-o=-", &format!("-mcpu={}", module.cpu)]).arg(&module.path);
        for (side, mut command) in [llc, on(module, "compile")].into_iter().enumerate() {
            let (start, earlier) = (Instant::now(), ticks_of_children()?);
            output_of(&mut command)?;
            seconds[side] += start.elapsed().as_secs_f64();
            ticks[side] += ticks_of_children()? - earlier;
        }
    }
    let (wall, cpu) = (seconds[1] / seconds[0], ticks[1] / ticks[0]);
    println!("{} modules: wall time x{wall:.3} of llc's, CPU time x{cpu:.3}", modules.len());
    Ok(())
}

/// Prints the tables of docs/audit.md, and each difference.
pub fn audit(corpus: &Path, every: usize) -> Result<()> {
    const COLUMNS: [&str; 4] = ["unchanged", "proved", "differs", "undecided"];
    let (modules, start) = (modules(corpus, every)?, Instant::now());
    let mut passes = Vec::<(String, [u32; 4])>::new();
    let mut reasons = BTreeMap::<String, u32>::new();
    for module in &modules {
        let folder = project_root().join("target/audit").join(module.cpu);
        let output = on(module, "audit").args(["--json", "--reproducers"]).arg(&folder).output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(matches!(output.status.code(), Some(0 | 1 | 3)), "{}: {errors}", module.name);
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(format!("{}.jsonl", module.name)), &output.stdout)?;
        for line in str::from_utf8(&output.stdout)?.lines() {
            let run: Value = serde_json::from_str(line)?;
            let text = |key: &str| run[key].as_str().unwrap_or_default();
            let verdict = if run["changed"] == true { text("verdict") } else { "unchanged" };
            let row =
                passes.iter().position(|(pass, _)| pass == text("pass")).unwrap_or_else(|| {
                    passes.push((text("pass").into(), [0; 4]));
                    passes.len() - 1
                });
            passes[row].1
                [COLUMNS.iter().position(|name| *name == verdict).context(line.to_owned())?] += 1;
            match verdict {
                "undecided" => *reasons.entry(text("reason").into()).or_default() += 1,
                "differs" => {
                    let (pass, function) = (text("pass"), text("function"));
                    println!("{}/{}: {pass} differs on {function}", module.cpu, module.name);
                }
                _ => {}
            }
        }
    }
    println!("{} modules in {:.0} s\n", modules.len(), start.elapsed().as_secs_f64());
    println!("| Pass | Unchanged | Proved | Differ | Undecided |\n|---|--:|--:|--:|--:|");
    for (pass, counts) in passes {
        println!("| `{pass}` | {} |", counts.map(|count| count.to_string()).join(" | "));
    }
    println!("\n| Why undecided | Runs |\n|---|--:|");
    reasons.iter().for_each(|(reason, count)| println!("| {reason} | {count} |"));
    Ok(())
}
