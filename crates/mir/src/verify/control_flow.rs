//! The order of instructions in a block, and whether its edges agree with its branches.

use lanefold_target::{Property, op, reg};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Checked, Fault, require};
use crate::{Block, Function, InstFlags, Instruction};

/// PHIs come first in a block, and terminators last.
#[derive(Default)]
pub(super) struct Order {
    past_phis: bool,
    in_terminators: bool,
}

impl Order {
    #[inline]
    pub fn check(
        &mut self,
        function: &Function,
        block: Block,
        instruction: Instruction,
    ) -> Checked {
        if instruction.is_phi() {
            require!(
                !self.past_phis,
                None,
                "a PHI must come before the other instructions of its block"
            );
            return phi(function, block, instruction);
        }
        self.past_phis = true;
        if instruction.opcode.has(Property::TERMINATOR) {
            self.in_terminators = true;
        } else if self.in_terminators {
            let is_bundled = instruction.flags.contains(InstFlags::IN_BUNDLE)
                || instruction.opcode == op::BUNDLE;
            require!(
                is_bundled,
                None,
                "only terminators can follow a terminator, and {} is not one",
                instruction.opcode
            );
        }
        Ok(())
    }
}

fn phi(function: &Function, block: Block, instruction: Instruction) -> Checked {
    require!(
        instruction.operands[0].virt().is_some(),
        0,
        "the result of a PHI must be a virtual register"
    );
    let mut predecessors: SmallVec<[(Block, bool); 8]> =
        function[block].predecessors.iter().map(|&from| (from, false)).collect();
    predecessors.sort_unstable();
    for position in (1..instruction.operands.len()).step_by(2) {
        require!(instruction.operands[position].is_reg(), position, "expected a register");
        let from = instruction.operands.get(position + 1).and_then(|operand| operand.block());
        require!(
            from.is_some(),
            position,
            "each value of a PHI is followed by the block that it comes from"
        );
        let found = predecessors.binary_search_by_key(&from, |&(predecessor, _)| Some(predecessor));
        require!(found.is_ok(), position + 1, "this block is not a predecessor");
        predecessors[found.unwrap_or(0)].1 = true;
    }
    let missing = predecessors.iter().find(|(_, has_value)| !has_value);
    require!(missing.is_none(), None, "this PHI has no value for one of its block's predecessors");
    Ok(())
}

/// Where a block's terminators lead, if they are plain branches.
struct Exits {
    conditional: Option<Block>,
    unconditional: Option<Block>,
}

fn exits(function: &Function, block: Block) -> Option<Exits> {
    let mut exits = Exits { conditional: None, unconditional: None };
    let instructions = function.insts_backward(block).map(|inst| function.inst(inst));
    for instruction in
        instructions.take_while(|instruction| instruction.opcode.has(Property::TERMINATOR))
    {
        let target = instruction.operands.first().and_then(|operand| operand.block());
        match instruction.opcode {
            op::S_BRANCH => exits = Exits { conditional: None, unconditional: Some(target?) },
            op::S_CBRANCH_SCC0
            | op::S_CBRANCH_SCC1
            | op::S_CBRANCH_VCCZ
            | op::S_CBRANCH_VCCNZ
            | op::S_CBRANCH_EXECZ
            | op::S_CBRANCH_EXECNZ
                if exits.conditional.is_none() =>
            {
                exits.conditional = Some(target?);
            }
            opcode if opcode.name().ends_with("_term") => {}
            _ => return None,
        }
    }
    Some(exits)
}

pub(super) fn check_block(function: &Function, block: Block) -> Result<(), Fault> {
    let fault = |cause: &str| Err(Fault::in_block(function, block, cause));
    let data = &function[block];
    let mut seen = FxHashSet::default();
    let has_repeats = match data.successors[..] {
        [] | [_] => false,
        [first, second] => first.block == second.block,
        _ => !data.successor_blocks().all(|successor| seen.insert(successor)),
    };
    if has_repeats {
        return fault("this block lists a successor twice");
    }
    let is_special = |block: Block| {
        ["landing-pad", "indirect-target"]
            .iter()
            .any(|word| function.texts[function[block].label].contains(word))
    };
    let properties = function.environment.properties;
    if !properties.no_phis && properties.tracks_liveness && block.as_bits() != 0 {
        let is_allocatable =
            |register| register != reg::SCC && !function.environment.reserved.overlaps(register);
        if data.live_ins.iter().any(|live_in| is_allocatable(live_in.reg)) && !is_special(block) {
            return fault(
                "while a function has PHIs, only its first block can have allocatable live-ins",
            );
        }
    }

    let Some(Exits { conditional, unconditional }) = exits(function, block) else { return Ok(()) };
    let next = unconditional.or(function.block_after(block));
    if conditional.is_some() && next.is_none() {
        return fault("this block's conditional branch falls off the end of the function");
    }
    let is_listed = |target| data.successor_blocks().any(|successor| successor == target);
    // A block that ends in nothing may be one that control never leaves.
    let required = [conditional, next.filter(|_| conditional.or(unconditional).is_some())];
    if !required.into_iter().flatten().all(is_listed) {
        return fault("this block goes on to a block that is missing from its successors");
    }
    if data
        .successor_blocks()
        .any(|successor| ![conditional, next].contains(&Some(successor)) && !is_special(successor))
    {
        return fault("this block lists a successor that it neither branches to nor falls into");
    }
    Ok(())
}
