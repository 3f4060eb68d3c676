//! The record of what the rules did.

use lanefold_mir::{Block, Function};

use crate::Rule;

/// One firing of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The rule.
    pub rule: Rule,
    /// The block of the first instruction that it touched.
    pub block: Block,
    /// The byte of the source text at which that instruction was read.
    pub source_offset: usize,
    /// The instructions as they were.
    pub removed: Vec<String>,
    /// The instructions as they are now.
    pub added: Vec<String>,
}

/// How often each rule fired and, if asked for, what each firing changed.
#[derive(Clone, Debug)]
pub struct Log {
    counts: [u64; Rule::ALL.len()],
    pub(crate) changes: Option<Vec<Change>>,
    /// The number of a change, and the function as it is just after that change.
    pub(crate) snapshot: Option<(usize, Option<Box<Function>>)>,
}

impl Log {
    /// An empty log. Keeping changes costs the time to print each one.
    pub fn new(keeps_changes: bool) -> Log {
        Log { counts: [0; Rule::ALL.len()], changes: keeps_changes.then(Vec::new), snapshot: None }
    }

    pub(crate) fn count(&mut self, rule: Rule) {
        self.counts[rule as usize] += 1;
    }

    /// How often `rule` fired.
    pub fn times_fired(&self, rule: Rule) -> u64 {
        self.counts[rule as usize]
    }

    /// The changes in the order in which they were made; empty unless they are kept.
    pub fn changes(&self) -> &[Change] {
        self.changes.as_deref().unwrap_or_default()
    }
}
