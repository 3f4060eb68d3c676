//! What `lanefold compile` saves over `llc -O3`: the tables of docs/savings.md, and its chart.

mod chart;
mod measure;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::corpus::Module;
use crate::kernels::{modules, on};
use crate::process::{output_of, save};
use crate::project_root;
use measure::Code;

/// One module, from llc and from lanefold.
struct Outcome {
    stock: Code,
    ours: Code,
    /// The functions that are proved, that differ, and that are undecided.
    verdicts: Vec<usize>,
}

/// The modules of one GPU or one source, and the percent that they save of bytes, instructions and
/// cycles.
struct Group {
    name: String,
    modules: usize,
    saved: [f64; 3],
}

fn numbers<T: std::str::FromStr>(text: &str) -> Vec<T> {
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

fn compile(module: &Module) -> Result<Outcome> {
    let mut llc = Command::new("llc-22");
    let stock = output_of(
        llc.args(["-O3", &format!("-mcpu={}", module.cpu), "-o", "-"]).arg(&module.path),
    )?;
    let ours = on(module, "compile").args(["--check", "-filetype=asm", "-o", "-"]).output()?;
    let report = String::from_utf8(ours.stderr)?;
    ensure!(ours.status.success(), "{}: {report}", module.path.display());
    let summary = report.lines().rev().find_map(|line| line.strip_prefix("functions: "));
    Ok(Outcome {
        stock: Code::of(&stock, module.cpu)?,
        ours: Code::of(str::from_utf8(&ours.stdout)?, module.cpu)?,
        verdicts: numbers(summary.context("no summary of the checks")?),
    })
}

fn groups<'m>(
    outcomes: &'m [(&Module, Outcome)],
    key: impl Fn(&'m Module) -> &'m str,
) -> Vec<Group> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for (module, outcome) in outcomes {
        // By length first, so that gfx900 comes before gfx1030.
        let name = key(module);
        members
            .entry((if name.starts_with("gfx") { name.len() } else { 0 }, name))
            .or_default()
            .push(outcome);
    }
    let group = |((_, name), members): ((_, &str), Vec<&Outcome>)| {
        let saved = std::array::from_fn(|figure| {
            let ratio =
                |outcome: &&Outcome| outcome.ours.figures[figure] / outcome.stock.figures[figure];
            let mean = members.iter().map(ratio).map(f64::ln).sum::<f64>() / members.len() as f64;
            100.0 * (1.0 - mean.exp())
        });
        Group { name: name.to_owned(), modules: members.len(), saved }
    };
    members.into_iter().map(group).collect()
}

pub fn run(corpus: &Path, every: usize) -> Result<()> {
    let modules = modules(corpus, every)?;
    let outcomes = modules.par_iter().map(|module| Ok((module, compile(module)?)));
    let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
    let sections = [
        groups(&outcomes, |_| "all"),
        groups(&outcomes, |module| module.cpu),
        groups(&outcomes, |module| module.name.split('-').next().unwrap_or_default()),
    ];
    println!("| Kernels | Modules | Bytes | Instructions | Cycles |\n|---|--:|--:|--:|--:|");
    for Group { name, modules, saved } in sections.iter().flatten() {
        println!(
            "| {name} | {modules} | {} |",
            saved.map(|percent| format!("{percent:.2}%")).join(" | ")
        );
    }
    println!();
    for (module, Outcome { stock, ours, .. }) in &outcomes {
        let is_lower =
            ours.occupancies.iter().zip(&stock.occupancies).any(|(ours, stock)| ours < stock);
        if is_lower || ours.scratch > stock.scratch {
            let what = if is_lower { "lower occupancy" } else { "more scratch" };
            println!("{}/{}: {what}", module.cpu, module.name);
        }
    }
    let [proved, differ, undecided] = [0, 1, 2].map(|verdict| {
        outcomes.iter().map(|(_, outcome)| outcome.verdicts[verdict]).sum::<usize>()
    });
    println!("functions: {proved} proved, {differ} differ, {undecided} undecided");
    match every {
        1 => save(&project_root().join("docs/savings.svg"), &chart::svg(&sections)),
        _ => Ok(()),
    }
}
