//! The shapes of the instructions that all of LLVM's targets share.

use lanefold_target::{Bank, SubReg, op};

use super::{Checked, require};
use crate::{Function, Instruction, Operand, OtherKind, RegOperand, inline_asm};

#[inline]
pub(super) fn check(function: &Function, instruction: Instruction) -> Checked {
    match instruction.opcode {
        op::COPY => copy(function, instruction),
        op::REG_SEQUENCE => sequence(instruction),
        op::INSERT_SUBREG | op::SUBREG_TO_REG => insertion(function, instruction),
        op::COPY_LANEMASK => masked_copy(function, instruction),
        op::INLINEASM | op::INLINEASM_BR => assembly(instruction),
        _ => Ok(()),
    }
}

#[inline]
fn copy(function: &Function, instruction: Instruction) -> Checked {
    // llc takes a constant here too.
    let (Some(to), Some(from)) = (instruction.reg(0), instruction.reg(1)) else { return Ok(()) };
    let type_of = |operand: RegOperand| function[operand.reg.virt()?].ty;
    match (type_of(to), type_of(from)) {
        (None, None) => {}
        (Some(to), Some(from)) => {
            require!(to == from, 1, "COPY cannot change a type, here from {from} to {to}")
        }
        (Some(ty), None) | (None, Some(ty)) => {
            let other = if type_of(to).is_some() { from } else { to };
            let bits = function.bits_of(other).filter(|_| to.sub.is_none() && from.sub.is_none());
            let is_flag = other.reg.phys().is_some_and(|register| register.class().is_none());
            require!(
                is_flag || bits.is_none_or(|bits| u64::from(bits) == ty.bits()),
                1,
                "the two sides of this COPY differ in size"
            );
        }
    }
    // In SSA form such a copy is still to be repaired.
    if !function.environment.properties.is_ssa && function.bank_of(to.reg) == Some(Bank::Scalar) {
        let is_vector =
            matches!(function.bank_of(from.reg), Some(Bank::Vector | Bank::Accumulator));
        require!(
            !is_vector,
            1,
            "a vector register cannot be copied to a scalar one; use V_READFIRSTLANE_B32"
        );
    }
    Ok(())
}

fn part_index(instruction: Instruction, position: usize) -> Result<SubReg, super::Breach> {
    let index =
        instruction.operands.get(position).and_then(Operand::imm).and_then(SubReg::from_number);
    require!(
        index.is_some_and(|index| !index.is_none()),
        position,
        "expected a sub-register index, such as `%subreg.sub0`"
    );
    Ok(index.unwrap_or_default())
}

#[inline]
fn sequence(instruction: Instruction) -> Checked {
    let is_whole_virtual = instruction
        .reg(0)
        .is_some_and(|result| result.reg.virt().is_some() && result.sub.is_none());
    require!(is_whole_virtual, 0, "the result of REG_SEQUENCE must be a whole virtual register");
    for position in (1..instruction.operands.len()).step_by(2) {
        require!(instruction.operands[position].is_reg(), position, "expected a register");
        part_index(instruction, position + 1)?;
    }
    Ok(())
}

fn insertion(function: &Function, instruction: Instruction) -> Checked {
    let index = part_index(instruction, 3)?;
    require!(instruction.operands[2].is_reg(), 2, "expected a register");
    let inserted = instruction
        .reg(2)
        .and_then(|value| function.bits_of(value))
        .filter(|_| instruction.opcode == op::INSERT_SUBREG);
    require!(
        inserted.is_none_or(|bits| bits <= index.bits()),
        2,
        "this value is wider than {}",
        index.name()
    );
    Ok(())
}

fn masked_copy(function: &Function, instruction: Instruction) -> Checked {
    let (Some(to), Some(from), Operand::LaneMask(lanes)) =
        (instruction.reg(0), instruction.reg(1), instruction.operands[2])
    else {
        require!(false, None, "COPY_LANEMASK takes a register and a `lanemask(...)`");
        return Ok(());
    };
    require!(to.sub.is_none() && from.sub.is_none(), 1, "COPY_LANEMASK takes whole registers");
    let all = function.class_of(from.reg).map_or(u64::MAX, |class| class.lanes());
    require!(lanes != 0, 2, "this mask is empty");
    require!(lanes != all, 2, "this mask covers the whole register; use COPY");
    require!(lanes & !all == 0, 2, "this mask has lanes that the source lacks");
    Ok(())
}

fn assembly(instruction: Instruction) -> Checked {
    let operands = instruction.operands;
    let starts_well =
        matches!(operands, [Operand::Other(OtherKind::Symbol, _), Operand::Imm(0..128), ..]);
    require!(
        starts_well,
        None,
        "inline assembly starts with its text, as `&\"...\"`, and a word of flags"
    );
    let end = inline_asm::groups(instruction)
        .last()
        .map_or(2, |(word, group)| word + 1 + group.operand_count());
    require!(end <= operands.len(), None, "the last group of this inline assembly lacks operands");
    for (position, operand) in operands.iter().enumerate().skip(end) {
        let may_follow =
            operand.is_implicit() || matches!(operand, Operand::Other(OtherKind::Metadata, _));
        require!(may_follow, position, "this operand is in no group, so it must be implicit");
    }
    Ok(())
}
