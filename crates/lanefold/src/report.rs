//! The reports of `--check`, `--stats` and `--diff`.

use std::fmt::Write;

use lanefold_mir::CodeSize;
use lanefold_opt::{Log, Rule, Tally};

use crate::diagnostic::Lines;
use crate::{Optimized, Summary};

/// A row for each rule that fired in `logs`: how often, and what it saved.
pub(crate) fn rule_table<'l>(logs: impl Iterator<Item = &'l Log> + Clone) -> String {
    let mut out =
        format!("{:<22}{:>10}{:>20}{:>13}\n", "rule", "fired", "instructions saved", "bytes saved");
    for &rule in Rule::ALL {
        let Tally { fired, instructions, bytes } = logs.clone().map(|log| log.tally(rule)).sum();
        if fired > 0 {
            _ = writeln!(out, "{:<22}{fired:>10}{instructions:>20}{bytes:>13}", rule.name());
        }
    }
    out
}

impl Optimized<'_> {
    /// The report of `--check`: each rewrite that is not simply proved, and how many are.
    pub fn verdicts(&self) -> String {
        let checks = || self.functions.iter().flat_map(|function| &function.checks);
        let summary: Summary = checks().map(|check| &check.checked.finding).collect();
        let remarkable = checks().filter(|check| check.checked.finding.reason().is_some());
        remarkable
            .map(|check| format!("{check}\n"))
            .chain([format!("rewrites: {summary}\n")])
            .collect()
    }

    /// A table of how often each rule fired and, if sizes were measured, of what it saved and of
    /// the totals before and after.
    pub fn stats(&self) -> String {
        let mut out = rule_table(self.functions.iter().map(|function| &function.log));
        let [mut before, mut after] = [CodeSize::default(); 2];
        for [first, last] in self.functions.iter().filter_map(|function| function.sizes) {
            before += first;
            after += last;
        }
        if before != CodeSize::default() {
            _ = writeln!(out, "\n{:<22}{:>10}{:>10}{:>10}", "", "before", "after", "change");
            for (name, before, after) in [
                ("instructions", before.instructions, after.instructions),
                ("bytes", before.bytes, after.bytes),
            ] {
                let change = 100.0 * (after as f64 - before as f64) / before.max(1) as f64;
                _ = writeln!(out, "{name:<22}{before:>10}{after:>10}{change:>+9.1}%");
            }
        }
        out
    }

    /// The changes that were kept, in order: a heading with the place and the rule, then `-` and
    /// `+` lines.
    pub fn diff(&self) -> String {
        let source_lines = Lines::of(&self.source);
        let mut out = String::new();
        for function in &self.functions {
            for change in function.log.changes() {
                let line = source_lines.number_at(change.source_offset);
                _ = writeln!(
                    out,
                    "@@ {}:{line} in {}, {} @@ {}",
                    self.file,
                    function.name,
                    change.block,
                    change.rule.name()
                );
                for (sign, lines) in [("-", &change.removed), ("+", &change.added)] {
                    lines.iter().for_each(|text| out.extend([sign, "    ", text, "\n"]));
                }
            }
        }
        out
    }
}
