//! Basic blocks and the edges between them.

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use lanefold_target::{PhysReg, UnitSet};
use smallvec::SmallVec;

use super::{Inst, Text};

/// A basic block. Blocks are numbered in order as they are read, and keep their numbers when others
/// are split or removed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "%bb.");

/// The probability of an edge that is always taken.
pub const CERTAIN: u32 = 1 << 31;

/// An edge of the control-flow graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    /// Where it leads.
    pub block: Block,
    /// Its share of [`CERTAIN`].
    pub probability: u32,
}

/// Scales probabilities so that they add up to [`CERTAIN`], rounding each to the nearest.
pub fn normalize_probabilities(successors: &mut [Successor]) {
    let sum: u64 = successors.iter().map(|edge| u64::from(edge.probability)).sum();
    let count = successors.len() as u64;
    for edge in successors {
        let (share, whole) = if sum == 0 { (1, count) } else { (edge.probability.into(), sum) };
        edge.probability = ((share * u64::from(CERTAIN) + whole / 2) / whole) as u32;
    }
}

/// A physical register that holds a value on entry to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveIn {
    /// The register.
    pub reg: PhysReg,
    /// Its live parts, as a lane mask; all ones for the whole.
    pub lanes: u64,
}

impl LiveIn {
    /// Adds its live units to `live`. A lane mask has two bits for each dword.
    pub fn add_to(self, live: &mut UnitSet) {
        let units = self.reg.units();
        if self.lanes == u64::MAX || units.len() <= 2 {
            return live.insert(self.reg);
        }
        for dword in (0..units.len()).step_by(2).filter(|dword| self.lanes >> dword & 3 != 0) {
            live.insert_units(units.start + dword..units.start + dword + 2);
        }
    }
}

/// What a block has besides its instructions.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// What follows the number in its label: the name of its IR block, and attributes.
    pub label: Text,
    /// Where control can go next.
    pub successors: SmallVec<[Successor; 2]>,
    /// Where control can come from.
    pub predecessors: SmallVec<[Block; 4]>,
    /// The physical registers that are live on entry.
    pub live_ins: Vec<LiveIn>,
    /// The byte of the source text at which its label stands.
    pub source: usize,
    pub(super) first: PackedOption<Inst>,
    pub(super) last: PackedOption<Inst>,
}

impl BlockData {
    /// The blocks of its successors.
    #[inline]
    pub fn successor_blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.successors.iter().map(|edge| edge.block)
    }
}
