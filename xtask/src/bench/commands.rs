//! The time of each way to compile a module, beside `llc -O3`.

use std::process::Command;

use anyhow::Result;

use super::lanefold;
use super::speed::best_seconds;
use crate::corpus::Module;
use crate::kernels::on;
use crate::process::output_of;

const RUNS: usize = 3;
const WAYS: [&str; 5] =
    ["`llc -O3`", "llc with the plugin", "`compile`", "`compile --check`", "`audit`"];

fn ways(module: &Module, plugin: &str) -> [Command; WAYS.len()] {
    let llc = |flags: &[&str]| {
        let mut llc = Command::new("llc-22");
        llc.args(["-O3", "-o=-", &format!("-mcpu={}", module.cpu)]).args(flags).arg(&module.path);
        llc
    };
    let mut checked = on(module, "compile");
    checked.arg("--check");
    [llc(&[]), llc(&["-load", plugin]), on(module, "compile"), checked, on(module, "audit")]
}

pub fn report(modules: &[Module]) -> Result<()> {
    let plugin = output_of(Command::new(lanefold()).arg("plugin-path"))?;
    let mut by_size: Vec<_> = modules.iter().collect();
    by_size.sort_by_key(|module| module.path.metadata().map_or(0, |file| file.len()));
    let groups: [(&str, Vec<_>); 3] = [
        ("smallest", by_size.iter().take(10).collect()),
        ("typical", by_size.iter().step_by((by_size.len() / 40).max(1)).collect()),
        ("largest", by_size.iter().rev().take(5).collect()),
    ];
    println!(
        "\n| Inputs | Modules | {} |\n|---|--:|{}",
        WAYS.join(" | "),
        "--:|".repeat(WAYS.len())
    );
    for (name, group) in groups {
        let mut totals = [0.0; WAYS.len()];
        for module in &group {
            for (total, mut command) in totals.iter_mut().zip(ways(module, plugin.trim_end())) {
                *total += best_seconds(&mut command, RUNS)?;
            }
        }
        let ratios: Vec<_> =
            totals[1..].iter().map(|total| format!("{:.2}x", total / totals[0])).collect();
        let (count, mean) = (group.len(), 1e3 * totals[0] / group.len() as f64);
        println!("| {name} | {count} | {mean:.0} ms | {} |", ratios.join(" | "));
    }
    Ok(())
}
