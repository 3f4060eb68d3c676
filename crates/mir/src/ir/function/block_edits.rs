//! Splitting and removing blocks. As in llc, the other blocks keep their numbers.

use cranelift_entity::EntityRef;
use smallvec::smallvec;

use super::{Function, Inst};
use crate::{Block, BlockData, CERTAIN, Operand, Successor};

impl Function {
    /// One more than the highest block number, for sizing side tables.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// Whether `block` is still in the function.
    pub fn has_block(&self, block: Block) -> bool {
        self.layout.contains(block)
    }

    /// Whether any block has been split or removed since the function was read.
    pub fn has_block_edits(&self) -> bool {
        self.layout.is_rearranged()
    }

    /// Moves what follows `last` to a new block, which comes next in the layout and takes over the
    /// successors. It has the next free number and no live-ins.
    ///
    /// # Panics
    ///
    /// If `last` has been removed.
    pub fn split_block_after(&mut self, last: Inst) -> Block {
        let head = self.block_of(last).expect("a block is split at one of its instructions");
        let tail = self.blocks.push(BlockData {
            predecessors: smallvec![head],
            source: self.source_of(last),
            ..BlockData::default()
        });
        self.layout.insert_after(head, tail);

        if let Some(first) = self.next_inst(last) {
            self.blocks[tail].last = self.blocks[head].last;
            self.link(tail, None, Some(first));
            self.link(head, Some(last), None);
        }
        let mut moved = self.first_inst(tail);
        while let Some(inst) = moved {
            self.insts[inst].block = tail.into();
            moved = self.next_inst(inst);
        }

        let only = smallvec![Successor { block: tail, probability: CERTAIN }];
        let successors = std::mem::replace(&mut self.blocks[head].successors, only);
        for edge in &successors {
            let predecessors = self.blocks[edge.block].predecessors.iter_mut();
            predecessors.filter(|from| **from == head).for_each(|from| *from = tail);
            let phis = self.insts(edge.block).take_while(|&inst| self.inst(inst).is_phi());
            for phi in phis.collect::<Vec<_>>() {
                let operands = self.inst(phi).operands;
                if let Some(at) = operands.iter().position(|from| from.block() == Some(head)) {
                    self.set_operand(phi, at, Operand::Block(tail));
                }
            }
        }
        self.blocks[tail].successors = successors;
        tail
    }

    /// Removes `block` with its instructions, and leads the edges into it to its one successor.
    ///
    /// The branches of its predecessors, and any PHIs of the successor, are the caller's to change.
    ///
    /// # Panics
    ///
    /// If it is the first block, or has not exactly one successor other than itself.
    pub fn bypass_block(&mut self, block: Block) {
        let [Successor { block: target, .. }] = self.blocks[block].successors[..] else {
            panic!("{block} must have one successor");
        };
        assert!(block.index() != 0 && target != block, "{block} cannot be bypassed");
        while let Some(inst) = self.last_inst(block) {
            self.remove(inst);
        }
        self.layout.remove(block);
        self.blocks[block].successors.clear();
        let entries = &mut self.blocks[target].predecessors;
        if let Some(at) = entries.iter().rposition(|&from| from == block) {
            entries.remove(at);
        }

        for from in std::mem::take(&mut self.blocks[block].predecessors) {
            let edges = &mut self.blocks[from].successors;
            let edge_to = |to| edges.iter().position(|edge| edge.block == to);
            match (edge_to(block), edge_to(target)) {
                (Some(old), Some(kept)) => {
                    edges[kept].probability =
                        edges[kept].probability.saturating_add(edges[old].probability).min(CERTAIN);
                    edges.remove(old);
                }
                (Some(old), None) => {
                    edges[old].block = target;
                    self.blocks[target].predecessors.push(from);
                }
                (None, _) => {}
            }
        }
    }
}
