//! The record of what the rules did.

use lanefold_mir::{Block, CodeSize, Function, Inst};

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

/// What all the firings of one rule add up to. A rule that grows the code saves less than 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How often it fired.
    pub fired: u64,
    /// The instructions that it saved, if the log [measures](Log::measuring).
    pub instructions: i64,
    /// The bytes that it saved, likewise.
    pub bytes: i64,
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        tallies.fold(Tally::default(), |sum, tally| Tally {
            fired: sum.fired + tally.fired,
            instructions: sum.instructions + tally.instructions,
            bytes: sum.bytes + tally.bytes,
        })
    }
}

/// How often each rule fired and, if asked for, what each firing changed.
#[derive(Clone, Debug)]
pub struct Log {
    tallies: [Tally; Rule::ALL.len()],
    measures: bool,
    pub(crate) changes: Option<Vec<Change>>,
    /// The number of a change, and the function as it is just after that change.
    pub(crate) snapshot: Option<(usize, Option<Box<Function>>)>,
}

impl Log {
    /// An empty log. Keeping changes costs the time to print each one.
    pub fn new(keeps_changes: bool) -> Log {
        let (tallies, changes) = ([Tally::default(); _], keeps_changes.then(Vec::new));
        Log { tallies, measures: false, changes, snapshot: None }
    }

    /// The same log, which also adds up what each rule saves if `measures` is set.
    pub fn measuring(self, measures: bool) -> Log {
        Log { measures, ..self }
    }

    pub(crate) fn count(&mut self, rule: Rule) {
        self.tallies[rule as usize].fired += 1;
    }

    /// Credits `rule` with `times` the size of `inst`: 1 before it goes, and -1 once it has come.
    #[inline]
    pub(crate) fn credit(&mut self, rule: Rule, function: &Function, inst: Inst, times: i64) {
        if self.measures {
            let size = CodeSize::of_instruction(function.subtarget(), function.inst(inst));
            let tally = &mut self.tallies[rule as usize];
            tally.instructions += times * size.instructions as i64;
            tally.bytes += times * size.bytes as i64;
        }
    }

    /// What `rule` did in all.
    pub fn tally(&self, rule: Rule) -> Tally {
        self.tallies[rule as usize]
    }

    /// How often `rule` fired.
    pub fn times_fired(&self, rule: Rule) -> u64 {
        self.tally(rule).fired
    }

    /// The changes in the order in which they were made; empty unless they are kept.
    pub fn changes(&self) -> &[Change] {
        self.changes.as_deref().unwrap_or_default()
    }
}
