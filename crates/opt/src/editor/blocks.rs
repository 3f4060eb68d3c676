//! The edits that change the control-flow graph.

use lanefold_mir::analysis::Liveness;
use lanefold_mir::{Block, Inst, Operand, only_if, print_instruction};
use lanefold_target::{Property, op, reg};

use super::{Editor, Step};
use crate::Rule;

impl Editor<'_> {
    /// Whether a block that is split off `block` could list its live-ins. While a function has
    /// PHIs, only its first block may have allocatable ones.
    pub fn can_split(&self, block: Block) -> bool {
        let (properties, reserved) = (self.environment.properties, &self.environment.reserved);
        let mut named = self.insts(block).flat_map(|inst| self.inst(inst).regs());
        properties.no_phis
            || !properties.tracks_liveness
            || named.all(|named| {
                named.reg.phys().is_none_or(|reg| reg == reg::SCC || reserved.overlaps(reg))
            })
    }

    /// Moves what follows `last` to a block of its own.
    pub fn split_after(&mut self, last: Inst) {
        let mut change = self.begin_change(Rule::SplitBlock, last);
        let tail = self.function.split_block_after(last);
        if self.environment.properties.tracks_liveness {
            self.function[tail].live_ins = Liveness::of(self).live_ins(self, tail);
        }
        change.iter_mut().for_each(|change| change.added.push(format!("bb.{}:", tail.as_u32())));
        self.finish(Rule::SplitBlock, change);
    }

    /// Removes `block` if all that it does is to go on to another. `gone` was its last instruction
    /// with an effect.
    pub fn remove_if_empty(&mut self, block: Block, gone: Inst) -> Option<()> {
        only_if(!self.disabled.contains(Rule::EmptyBlock))?;
        let [edge] = self[block].successors[..] else { return None };
        let target = edge.block;
        let is_idle = |inst| self.opcode(inst) == op::S_BRANCH || self.inst(inst).is_debug();
        only_if(block.as_u32() != 0 && target != block && self.insts(block).all(is_idle))?;
        only_if(!self.first_inst(target).is_some_and(|first| self.inst(first).is_phi()))?;
        let label = &self.texts[self[block].label];
        let reached_otherwise = ["address-taken", "landing-pad", "indirect-target"];
        only_if(!reached_otherwise.iter().any(|attribute| label.contains(attribute)))?;

        let (mut steps, mut falls_in) = (Vec::new(), None);
        for &from in &self[block].predecessors {
            only_if(!self.last_inst(from).is_some_and(|last| self.is_bundled(last)))?;
            for branch in self.terminators(from) {
                only_if(!self.opcode(branch).has(Property::INDIRECT_BRANCH))?;
                let mut operands = self.inst(branch).operands.iter();
                let position = operands.position(|operand| operand.block() == Some(block));
                steps.extend(
                    position.map(|at| Step::SetOperand(branch, at, Operand::Block(target))),
                );
            }
            if self.fallthrough(from) == Some(block) && self.block_after(block) != Some(target) {
                falls_in = Some(from);
            }
        }

        let mut change = self.change_at(Rule::EmptyBlock, block, gone);
        if let Some(change) = &mut change {
            change.removed.push(format!("bb.{}:", block.as_u32()));
            change.removed.extend(self.insts(block).map(|inst| print_instruction(self, inst)));
        }
        steps.iter().for_each(|step| self.apply(Rule::EmptyBlock, step, change.as_mut()));
        if let Some(from) = falls_in {
            let branch = self.draft(op::S_BRANCH, [Operand::Block(target)]);
            let branch = self.function.insert(from, None, branch.view(), self.source_of(gone));
            self.log.credit(Rule::EmptyBlock, self.function, branch, -1);
            change.iter_mut().for_each(|change| change.added.push(print_instruction(self, branch)));
        }
        for inst in self.function.insts(block) {
            self.log.credit(Rule::EmptyBlock, self.function, inst, 1);
        }
        self.function.bypass_block(block);
        self.finish(Rule::EmptyBlock, change);
        Some(())
    }
}
