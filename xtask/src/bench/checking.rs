//! How much of the real rewrites the checker proves, and how long it takes.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use super::parity::{documents, instructions};
use super::{Case, STAGES, Tool};
use crate::corpus::Module;
use crate::process::output_of;

/// The GPU whose whole corpus is timed, and the stages of the three peephole passes.
const TIMED_CPU: &str = "gfx1100";
const TIMED_STAGES: [&str; 4] = [
    "si-fold-operands",
    "si-shrink-instructions",
    "si-optimize-exec-masking",
    "si-shrink-instructions,1",
];

/// The verdicts on the functions that a tool changes, and the seconds that checking the file took.
fn check(case: &Case, tool: Tool, flags: &[&str]) -> Result<(Vec<Value>, f64)> {
    let (before, after) = (fs::read_to_string(&case.path)?, output_of(&mut tool.on(case))?);
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, &after)?;
    let mut command = Command::new(super::lanefold());
    command.args(["check", "--json", "-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={}", case.cpu)]);
    let start = Instant::now();
    let output = command.args(flags).arg(&case.path).arg(file.path()).output()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));

    let by_name = |mir| -> BTreeMap<_, Vec<_>> {
        let name =
            |document: &'_ str| document.split_whitespace().nth(1).unwrap_or_default().to_owned();
        documents(mir).map(|document| (name(document), instructions(document).collect())).collect()
    };
    let (old, new) = (by_name(&before), by_name(&after));
    let mut verdicts = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<Vec<Value>, _>>()?;
    verdicts.retain(|verdict| {
        verdict["function"].as_str().is_some_and(|name| old.get(name) != new.get(name))
    });
    Ok((verdicts, seconds))
}

fn shares(cases: &[Case]) -> Result<()> {
    println!(
        "\n| Stopped before | llc changes | Proved | lanefold changes | Proved |\n|---|--:|--:|--:|--:|"
    );
    let mut reasons = BTreeMap::<String, usize>::new();
    for (stage, _) in STAGES {
        print!("| `{stage}` |");
        for tool in [Tool::Llc, Tool::Lanefold] {
            let of_stage = cases.par_iter().filter(|case| case.stage == stage);
            let verdicts = of_stage
                .map(|case| Ok(check(case, tool, &[])?.0))
                .collect::<Result<Vec<_>>>()?
                .concat();
            let (proved, rest): (Vec<_>, Vec<_>) =
                verdicts.iter().partition(|verdict| verdict["verdict"] == "proved");
            for verdict in rest {
                let reason = verdict["reason"].as_str().unwrap_or("they differ");
                eprintln!("{stage}: {}: {reason}", verdict["function"]);
                *reasons.entry(reason.to_owned()).or_default() += 1;
            }
            print!(" {} | {} |", verdicts.len(), proved.len());
        }
        println!();
    }
    println!("\n| Not proved, because | Functions |\n|---|--:|");
    reasons.iter().for_each(|(reason, count)| println!("| {reason} | {count} |"));
    Ok(())
}

fn times(modules: &[Module], cases: &[Case]) -> Result<()> {
    let (mut total, mut each) = (0.0, Vec::new());
    for case in
        cases.iter().filter(|case| case.cpu == TIMED_CPU && TIMED_STAGES.contains(&case.stage))
    {
        let (verdicts, seconds) = check(case, Tool::Lanefold, &["--threads=1", "--times"])?;
        total += seconds;
        each.extend(verdicts.iter().filter_map(|verdict| verdict["milliseconds"].as_f64()));
    }
    let start = Instant::now();
    for module in modules.iter().filter(|module| module.cpu == TIMED_CPU) {
        output_of(Tool::Llc.for_cpu(module.cpu).arg("-O3").arg(&module.path))?;
    }
    let compiling = start.elapsed().as_secs_f64();
    each.sort_by(f64::total_cmp);
    let at = |percent: usize| {
        each.get(each.len().saturating_sub(1) * percent / 100).context("no function was timed")
    };
    println!(
        "\n| Functions | Median | 99th percentile | Slowest | All files | `llc -O3`, once |\n|--:|--:|--:|--:|--:|--:|"
    );
    println!(
        "| {} | {:.1} ms | {:.0} ms | {:.0} ms | {total:.1} s | {compiling:.1} s |",
        each.len(),
        at(50)?,
        at(99)?,
        at(100)?
    );
    Ok(())
}

pub fn report(modules: &[Module], cases: &[Case]) -> Result<()> {
    times(modules, cases)?;
    shares(cases)
}
