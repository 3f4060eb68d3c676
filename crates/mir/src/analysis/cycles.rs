//! The nest of cycles in the control-flow graph, and which of them change exec.
//!
//! A cycle is named by its header, the first of its blocks that a depth-first walk enters. It holds
//! the header's descendants in that walk that can get back to it, so irreducible cycles are found
//! too.

use std::iter::successors;
use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::order::nested_ranges;
use super::{DepthFirst, writes_exec};
use crate::{Block, Function};

/// The cycles of a function.
pub struct Cycles {
    /// For each block, the header of the smallest cycle around it, not counting one that it heads.
    enclosing: SecondaryMap<Block, Option<Block>>,
    headers: EntitySet<Block>,
    /// The blocks that write exec, and the headers of all cycles around them.
    changes_exec: EntitySet<Block>,
    /// Blocks are numbered so that each cycle is one range, which starts at its header.
    members: SecondaryMap<Block, Range<u32>>,
}

impl Cycles {
    /// Finds the cycles of `function`.
    pub fn of(function: &Function) -> Cycles {
        let order = DepthFirst::of(function);
        let mut cycles = Cycles {
            enclosing: SecondaryMap::new(),
            headers: EntitySet::new(),
            changes_exec: EntitySet::new(),
            members: SecondaryMap::new(),
        };
        cycles.find_nest(function, &order);

        for &block in order.preorder.iter().rev() {
            let in_cycle = cycles.innermost(block).is_some();
            if in_cycle
                && (cycles.changes_exec.contains(block)
                    || function.insts_backward(block).any(|inst| writes_exec(function, inst)))
            {
                cycles.changes_exec.extend([block].into_iter().chain(cycles.enclosing[block]));
            }
        }
        cycles.members = nested_ranges(&order.preorder, |block| cycles.enclosing[block]);
        cycles
    }

    /// Collapses cycles into their headers, inner ones first.
    fn find_nest(&mut self, function: &Function, order: &DepthFirst) {
        let mut descendants: SecondaryMap<Block, Range<usize>> =
            SecondaryMap::with_default(usize::MAX..usize::MAX);
        order
            .preorder
            .iter()
            .enumerate()
            .for_each(|(number, &block)| descendants[block].start = number);
        order.postorder.iter().for_each(|&(block, end)| descendants[block].end = end);
        let mut collapsed_into: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        // The edges that enter each collapsed cycle elsewhere than at its header.
        let mut side_entries: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
        for &header in order.preorder.iter().rev() {
            let is_inside =
                |block: &Block| descendants[header].contains(&descendants[*block].start);
            let mut pending: Vec<_> =
                function[header].predecessors.iter().copied().filter(is_inside).collect();
            if !pending.is_empty() {
                self.headers.insert(header);
            }
            while let Some(mut block) = pending.pop() {
                while let Some(outer) = collapsed_into[block] {
                    collapsed_into[block] = collapsed_into[outer].or(Some(outer));
                    block = outer;
                }
                if block == header {
                    continue;
                }
                (collapsed_into[block], self.enclosing[block]) = (Some(header), Some(header));
                for from in function[block]
                    .predecessors
                    .iter()
                    .copied()
                    .chain(std::mem::take(&mut side_entries[block]))
                {
                    if is_inside(&from) {
                        pending.push(from)
                    } else {
                        side_entries[header].push(from)
                    }
                }
            }
        }
    }

    /// The header of the smallest cycle around `block`, not counting one that it heads.
    pub fn enclosing(&self, block: Block) -> Option<Block> {
        self.enclosing[block]
    }

    /// The header of the smallest cycle that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        if self.headers.contains(block) { Some(block) } else { self.enclosing[block] }
    }

    /// Whether `block` is in the cycle of `header`.
    pub fn holds(&self, header: Block, block: Block) -> bool {
        self.members[header].contains(&self.members[block].start)
    }

    /// Whether control can come back to `block` without passing `dominator`, which dominates it.
    pub fn repeats_without(&self, block: Block, dominator: Block) -> bool {
        self.innermost(block).is_some_and(|header| !self.holds(header, dominator))
    }

    /// Whether a scalar that is written in `writer` and read per lane in `reader` may have been
    /// written again by the time that a lane reaches `later`.
    ///
    /// That happens when lanes leave a cycle one by one: the wave goes round again for the others.
    pub fn is_stale_for_some_lane(&self, writer: Block, reader: Block, later: Block) -> bool {
        let around_reader = successors(self.innermost(reader), |&header| self.enclosing[header]);
        let mut left = around_reader.take_while(|&header| !self.holds(header, later));
        left.any(|header| self.holds(header, writer) && self.changes_exec.contains(header))
    }
}
