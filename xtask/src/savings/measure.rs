//! The size and the estimated time of assembly text, by LLVM's own tools.

use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{filter, output_of};

pub struct Code {
    /// The bytes of its functions, its instructions, and its cycles.
    pub figures: [f64; 3],
    pub occupancies: Vec<u64>,
    pub scratch: u64,
}

fn tool(name: &str, cpu: &str) -> Command {
    let mut command = Command::new(name);
    let triple = if name == "llvm-mc-22" { "-triple" } else { "-mtriple" };
    command.args([format!("{triple}=amdgcn-amd-amdhsa"), format!("-mcpu={cpu}")]);
    command
}

fn bytes(assembly: &str, cpu: &str) -> Result<u64> {
    let object = tempfile::NamedTempFile::new()?;
    filter(tool("llvm-mc-22", cpu).args(["-filetype=obj", "-o"]).arg(object.path()), assembly)?;
    let symbols =
        output_of(Command::new("llvm-nm-22").args(["-S", "--radix=d"]).arg(object.path()))?;
    let size = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, size, "T" | "t", _] => size.parse::<u64>().ok(),
        _ => None,
    };
    Ok(symbols.lines().filter_map(size).sum())
}

/// The cycles for one wave to run each instruction once, in the order of the text.
fn cycles(instructions: &[&str], cpu: &str) -> Result<u64> {
    let mut mca = tool("llvm-mca-22", cpu);
    mca.args([
        "-iterations=1",
        "-all-views=0",
        "-summary-view",
        "-skip-unsupported-instructions=any",
    ]);
    let summary = filter(&mut mca, &instructions.join("\n"))?;
    let total = summary.lines().find_map(|line| line.strip_prefix("Total Cycles:"));
    Ok(total.context("llvm-mca printed no total")?.trim().parse()?)
}

impl Code {
    pub fn of(assembly: &str, cpu: &str) -> Result<Code> {
        let is_instruction =
            |line: &&str| line.starts_with(char::is_lowercase) && !line.starts_with("s_code_end");
        let lines = assembly.lines().filter_map(|line| line.strip_prefix('\t'));
        let instructions: Vec<_> = lines.filter(is_instruction).collect();
        let stated = |key| {
            assembly.lines().filter_map(move |line| line.strip_prefix(key)?.parse::<u64>().ok())
        };
        Ok(Code {
            figures: [
                bytes(assembly, cpu)?,
                instructions.len() as u64,
                cycles(&instructions, cpu)?,
            ]
            .map(|count| count as f64),
            occupancies: stated("; Occupancy: ").collect(),
            scratch: stated("; ScratchSize: ").sum(),
        })
    }
}
