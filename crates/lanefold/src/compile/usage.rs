//! What each function takes of the GPU, for `--report`.

use std::collections::HashMap;
use std::fmt::Write;

use lanefold_opt::Log;

use crate::report::rule_table;

/// Each row's heading, and the start of the comment that gives it.
const ROWS: [(&str, &str); 7] = [
    ("bytes", "; codeLenInByte = "),
    ("instructions", ""),
    ("VGPRs", "; NumVgprs: "),
    ("AGPRs", "; NumAgprs: "),
    ("SGPRs", "; TotalNumSgprs: "),
    ("occupancy", "; Occupancy: "),
    ("scratch", "; ScratchSize: "),
];
const BYTES: usize = 0;
const INSTRUCTIONS: usize = 1;

/// One compiler's output.
pub(super) struct Built {
    pub assembly: String,
    /// From the object. The assembly has only an estimate, which must do for a private function.
    pub sizes: HashMap<String, u64>,
}

#[derive(Default)]
struct Usage<'a> {
    name: &'a str,
    is_kernel: bool,
    /// None where LLVM gives no number, as for the occupancy of a callable function.
    figures: [Option<u64>; ROWS.len()],
}

fn usages(Built { assembly, sizes }: &Built) -> Vec<Usage<'_>> {
    let mut usages = Vec::<Usage>::new();
    let mut in_code = false;
    for line in assembly.lines() {
        let declared =
            line.strip_prefix("\t.type\t").and_then(|rest| rest.strip_suffix(",@function"));
        if let Some(name) = declared {
            let name = name.trim_matches('"');
            let mut usage =
                Usage { name: name.strip_prefix(".L").unwrap_or(name), ..Usage::default() };
            usage.figures[BYTES] = sizes.get(name).copied();
            usages.push(usage);
            in_code = true;
        }
        let Some(usage) = usages.last_mut() else { continue };
        in_code &= !line.starts_with(".Lfunc_end");
        usage.is_kernel |= line == "; Kernel info:";
        if in_code {
            let first = line.split_whitespace().next().unwrap_or_default();
            let is_code = first.starts_with(char::is_alphabetic) && !first.ends_with(':');
            *usage.figures[INSTRUCTIONS].get_or_insert(0) += u64::from(is_code);
        } else if line.starts_with("; ") {
            for (figure, (_, start)) in usage.figures.iter_mut().zip(ROWS) {
                *figure = figure.or_else(|| line.strip_prefix(start)?.parse().ok());
            }
        }
    }
    usages
}

/// A table for each function of `ours` beside `stock`, with what each rule saved.
pub(super) fn compare(stock: &Built, ours: &Built, logs: &HashMap<String, Log>) -> String {
    let stock: HashMap<_, _> = usages(stock).into_iter().map(|usage| (usage.name, usage)).collect();
    let mut out = String::new();
    for ours in usages(ours) {
        let Some(stock) = stock.get(ours.name) else { continue };
        let kind = if ours.is_kernel { "kernel" } else { "function" };
        let gap = if out.is_empty() { "" } else { "\n" };
        _ = writeln!(out, "{gap}{kind} {}", ours.name);
        _ = writeln!(out, "  {:<22}{:>10}{:>10}{:>10}", "", "LLVM", "lanefold", "change");
        for (row, (heading, _)) in ROWS.into_iter().enumerate() {
            let Some((before, after)) = stock.figures[row].zip(ours.figures[row]) else { continue };
            let change = match after.wrapping_sub(before) as i64 {
                0 => String::new(),
                change => format!("{change:+}"),
            };
            let line = format!("  {heading:<22}{before:>10}{after:>10}{change:>10}");
            _ = writeln!(out, "{}", line.trim_end());
        }
        let rules = rule_table(logs.get(ours.name).into_iter());
        rules.lines().for_each(|line| out.extend(["  ", line, "\n"]));
    }
    out
}
