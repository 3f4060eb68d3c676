//! The figures of docs/benchmarks.md, printed as its tables.

mod checking;
mod commands;
mod parity;
mod speed;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use rayon::prelude::*;
use regex::Regex;

use crate::corpus::{self, Module};
use crate::process::{output_of, save};
use crate::project_root;

/// Where llc's pipeline is stopped, and the passes that then run.
const STAGES: [(&str, &str); 6] = [
    ("si-fold-operands", "si-fold-operands,dead-mi-elimination"),
    ("si-shrink-instructions", "si-shrink-instructions"),
    ("si-lower-control-flow", "si-lower-control-flow"),
    ("si-optimize-exec-masking-pre-ra", "si-optimize-exec-masking-pre-ra"),
    ("si-optimize-exec-masking", "si-optimize-exec-masking"),
    ("si-shrink-instructions,1", "si-shrink-instructions"),
];

/// A MIR file, and what to run on it.
struct Case {
    path: PathBuf,
    bytes: u64,
    cpu: String,
    stage: &'static str,
    passes: String,
}

#[derive(Clone, Copy)]
enum Tool {
    Llc,
    Lanefold,
}

pub fn lanefold() -> PathBuf {
    project_root().join("target/release/lanefold")
}

impl Tool {
    fn for_cpu(self, cpu: &str) -> Command {
        let mut command = match self {
            Tool::Llc => Command::new("llc-22"),
            Tool::Lanefold => Command::new(lanefold()),
        };
        command.args(matches!(self, Tool::Lanefold).then_some("opt"));
        command.args(["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={cpu}"), "-o", "-"]);
        command
    }

    fn on(self, case: &Case) -> Command {
        let mut command = self.for_cpu(&case.cpu);
        command
            .args([&format!("-run-pass={}", case.passes), "-verify-machineinstrs"])
            .arg(&case.path);
        command
    }
}

/// Takes out the three things that llc prints and cannot read.
fn readable_by_llc(mir: &str) -> String {
    static UNREADABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m),? mmra !\d+|^  scavengeFI:.*\n|(implicit(?:-def)?(?: [a-z]+)* \$vcc)_lo\b",
        )
        .expect("a valid pattern")
    });
    UNREADABLE.replace_all(mir, "$1").into_owned()
}

fn stage(folder: &Path, module: &Module, (stage, passes): (&'static str, &str)) -> Result<Case> {
    let path = folder.join(format!("{}.{}.{stage}.mir", module.cpu, module.name));
    if !path.exists() {
        let mir = output_of(
            Tool::Llc
                .for_cpu(module.cpu)
                .args(["-O3", &format!("-stop-before={stage}")])
                .arg(&module.path),
        )?;
        save(&path, &readable_by_llc(&mir))?;
    }
    Ok(Case {
        bytes: path.metadata()?.len(),
        path,
        cpu: module.cpu.into(),
        stage,
        passes: passes.into(),
    })
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(project_root()).env_remove("CARGO_TARGET_DIR");
    cargo
}

/// One part of the page.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    Speed,
    Compiling,
    Output,
    Checking,
}

pub fn build_lanefold() -> Result<()> {
    eprintln!("building lanefold and its inputs; the first time, this takes some minutes");
    output_of(cargo().args(["build", "--release"])).map(drop)
}

pub fn run(corpus: &Path, every: usize, only: Option<Part>) -> Result<()> {
    build_lanefold()?;
    let modules: Vec<_> = corpus::build(corpus)?.into_iter().step_by(every).collect();
    let folder = std::path::absolute(corpus)?.join(".mir");
    fs::create_dir_all(&folder)?;
    let staged =
        modules.par_iter().flat_map_iter(|module| STAGES.map(|at| stage(&folder, module, at)));
    let mut cases = staged.collect::<Result<Vec<_>>>()?;
    cases.sort_by_key(|case| case.bytes);

    let parts: [(Part, &dyn Fn() -> Result<()>); 4] = [
        (Part::Speed, &|| speed::report(&cases)),
        (Part::Compiling, &|| commands::report(&modules)),
        (Part::Output, &|| parity::report(&cases)),
        (Part::Checking, &|| checking::report(&modules, &cases)),
    ];
    let mut wanted = parts.iter().filter(|(part, _)| only.is_none_or(|only| only == *part));
    wanted.try_for_each(|(_, report)| report())
}
