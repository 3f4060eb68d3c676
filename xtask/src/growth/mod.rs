//! How time and memory grow with the input: the table of docs/limits.md.

mod shapes;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::bench::{build_lanefold, lanefold};
use crate::process::{Usage, output_of};
use crate::project_root;
use shapes::{SHAPES, Stage};

const TARGET: [&str; 2] = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100"];

/// A stage, with all of lanefold's passes for it and the part of llc's pipeline that has them.
struct Part {
    name: &'static str,
    stage: Stage,
    passes: &'static str,
    pipeline: &'static str,
}

const PARTS: [Part; 2] = [
    Part {
        name: "SSA",
        stage: Stage::Ssa,
        passes: "si-fold-operands,dead-mi-elimination,lanefold-combine,si-shrink-instructions,\
                 si-lower-control-flow,si-optimize-exec-masking-pre-ra",
        pipeline: "-start-before=si-fold-operands -stop-after=si-lower-control-flow",
    },
    Part {
        name: "allocated",
        stage: Stage::Allocated,
        passes: "si-optimize-exec-masking,si-shrink-instructions,lanefold-masks,lanefold-encodings",
        // LLVM's scheduler takes minutes for one huge block.
        pipeline: "-start-before=si-optimize-exec-masking -stop-before=si-memory-legalizer \
                   -enable-post-misched=0",
    },
];

/// The seconds that `-time-passes` gives to lanefold's passes, trips and edits included.
fn plugin_seconds(report: &str) -> f64 {
    let wall_time = |line: &str| {
        let (times, _) = line.split_once("  lanefold ")?;
        times.rsplit_once('(')?.0.split_whitespace().next_back()?.parse::<f64>().ok()
    };
    report.lines().filter_map(wall_time).sum()
}

/// The cells for `opt`, `check`, the plugin and `run`.
fn measure(before: &Path, part: &Part, plugin: &str) -> Result<[String; 4]> {
    let after = before.with_extension("after.mir");
    let [mut opt, mut check, mut run] = ["opt", "check", "run"].map(|name| {
        let mut command = Command::new(lanefold());
        command.arg(name).args(TARGET).args((name != "run").then_some("--threads=1")).arg(before);
        command
    });
    let cell = |usage: &Usage| format!("{:.2} s, {:.0} MB", usage.seconds, usage.megabytes);
    let optimized = Usage::of(opt.args(["-run-pass", part.passes, "-o"]).arg(&after))?;
    let checked = Usage::of(check.arg(&after))?;
    let verdict = if checked.printed[0].contains(" 0 undecided") { "" } else { ", undecided" };
    let mut llc = Command::new("llc-22");
    llc.args(TARGET).args(part.pipeline.split(' ')).args([
        "-time-passes",
        "-o=/dev/null",
        "-load",
        plugin,
    ]);
    let seconds = plugin_seconds(&Usage::of(llc.arg(before))?.printed[1]);
    let ran =
        Usage::of(run.args(["--function=f1", "--set=vgpr0=1000000", "--step-limit=100000000"]))?;
    Ok([cell(&optimized), cell(&checked) + verdict, format!("{seconds:.2} s"), cell(&ran)])
}

pub fn run(only: Option<&str>) -> Result<()> {
    build_lanefold()?;
    let plugin = output_of(Command::new(lanefold()).arg("plugin-path"))?;
    let folder = project_root().join("target/growth");
    fs::create_dir_all(&folder)?;
    println!(
        "| Shape | Stage | Size | `opt` | `check` | Plugin | `run` |\n|---|---|--:|--:|--:|--:|--:|"
    );
    for shape in SHAPES.iter().filter(|shape| only.is_none_or(|only| only == shape.name)) {
        let (name, (unit, large)) = (shape.name, shape.unit);
        for part in &PARTS {
            for count in [large / 10, large] {
                let path = folder.join(format!("{name}-{}-{count}.mir", part.name));
                fs::write(&path, (shape.write)(part.stage, count))?;
                let cells = measure(&path, part, plugin.trim_end())?.join(" | ");
                println!("| {name} | {} | {count} {unit} | {cells} |", part.name);
            }
        }
    }
    Ok(())
}
