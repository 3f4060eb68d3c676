//! Moves and copies, and the values that they are known to give.

use lanefold_mir::{
    Draft, Function, Inst, Instruction, Operand, RegFlags, RegOperand, VReg, only_if,
};
use lanefold_target::{Bank, Property, SubReg, op};

use crate::Rule;
use crate::editor::{Editor, Step};

/// How many copies are looked through; a function that is not in SSA form may have a cycle of them.
pub(crate) const LONGEST_CHAIN: usize = 16;

/// What `instruction` puts into its result unchanged, if it is a move or a copy.
#[inline]
pub(crate) fn source_of(instruction: Instruction) -> Option<Operand> {
    match instruction.opcode {
        op::COPY
        | op::WWM_COPY
        | op::S_MOV_B32
        | op::S_MOV_B64
        | op::S_MOV_B64_IMM_PSEUDO
        | op::V_ACCVGPR_WRITE_B32_e64
        | op::V_ACCVGPR_READ_B32_e64
        | op::V_ACCVGPR_MOV_B32
        | op::AV_MOV_B32_IMM_PSEUDO
        | op::AV_MOV_B64_IMM_PSEUDO => Some(instruction.operands[1]),
        // With more implicit sources, such a move is indexed through M0.
        op::V_MOV_B32_e32
        | op::V_MOV_B32_e64
        | op::V_MOV_B64_PSEUDO
        | op::V_MOV_B64_e32
        | op::V_MOV_B64_e64
        | op::V_MOV_B16_t16_e32 => {
            (!instruction.has_extra_source()).then_some(instruction.operands[1])
        }
        op::V_MOV_B16_t16_e64 => (instruction.operands.len() == 5 && instruction.modifiers(2) == 0)
            .then_some(instruction.operands[2]),
        _ => None,
    }
}

/// The virtual register that `inst` writes, if nothing else writes any of it.
#[inline]
pub(crate) fn sole_result(function: &Function, inst: Inst) -> Option<VReg> {
    let result = function
        .inst(inst)
        .reg(0)
        .filter(|result| result.is_def() && result.sub.is_none())?
        .reg
        .virt()?;
    (function[result].def_count() == 1).then_some(result)
}

/// The one instruction that gives `operand`'s register its value, as its first result.
#[inline]
pub(crate) fn definition(function: &Function, operand: RegOperand) -> Option<Inst> {
    let register = operand.reg.virt()?;
    function[register].only_def().filter(|&def| sole_result(function, def) == Some(register))
}

/// The bits of a constant that `part` selects, sign-extended.
#[inline]
pub(crate) fn part_of_constant(value: i64, part: SubReg) -> Option<i64> {
    match part.bits() {
        0 => Some(value),
        bits => Some(value.checked_shl(64u32.checked_sub(part.offset() + bits)?)? >> (64 - bits)),
    }
}

/// The value of `operand`, if it is a constant or the result of moving one.
#[inline]
pub(crate) fn constant(function: &Function, operand: Operand) -> Option<i64> {
    let Operand::Reg(register) = operand else { return operand.imm() };
    let def = Some(function.inst(definition(function, register)?))
        .filter(|def| def.opcode.has(Property::MOVE_IMMEDIATE))?;
    part_of_constant(source_of(def)?.imm()?, register.sub)
}

/// The value of a whole register that is a constant, through any number of moves and copies.
pub(crate) fn constant_through_copies(
    function: &Function,
    mut register: RegOperand,
) -> Option<i64> {
    for _ in 0..LONGEST_CHAIN {
        only_if(register.sub.is_none())?;
        match source_of(function.inst(definition(function, register)?))? {
            Operand::Reg(source) => register = source,
            source => return source.imm(),
        }
    }
    None
}

/// `result = COPY source`.
pub(crate) fn copy(function: &Function, result: VReg, source: RegOperand) -> Draft {
    Draft::new(function.subtarget(), op::COPY, [RegOperand::write(result).into(), source.into()])
}

/// An instruction that gives the 32- or 64-bit `result` the value of `source`.
pub(crate) fn copy_or_move(
    function: &Function,
    result: RegOperand,
    source: Operand,
) -> Option<Draft> {
    let opcode = match (source, function.bank_of(result.reg)?, function.bits_of(result)?) {
        (Operand::Reg(_), ..) => op::COPY,
        (_, Bank::Scalar, 32) => op::S_MOV_B32,
        (_, _, 32) => op::V_MOV_B32_e32,
        (_, Bank::Vector, 64) => op::V_MOV_B64_PSEUDO,
        _ => return None,
    };
    Some(Draft::new(function.subtarget(), opcode, [result.into(), source]))
}

/// Whether nothing reads `result`. For a physical register, only its `dead` flag can tell.
#[inline]
pub(crate) fn is_unread(function: &Function, result: RegOperand) -> bool {
    let has_no_uses = |register: VReg| function[register].use_count() == 0;
    result.reg.virt().map_or(result.is(RegFlags::DEAD), has_no_uses)
}

/// Removes a move whose result is not read, then the moves and the tuple that only fed it.
pub(crate) fn remove_if_unused(editor: &mut Editor, inst: Inst) -> Option<()> {
    let mut next = Some(inst);
    while let Some(inst) = next {
        let instruction = editor.inst(inst);
        let source = source_of(instruction);
        let is_unused = instruction.defs().all(|result| is_unread(editor, result));
        only_if(is_unused && (source.is_some() || instruction.opcode == op::REG_SEQUENCE))?;
        editor.commit(Rule::UnusedMove, &[Step::Remove(inst)])?;
        next = source.and_then(|source| definition(editor, source.reg()?));
    }
    Some(())
}

/// Whether all that `instruction` writes besides its first result, such as SCC, is dead.
pub(crate) fn has_one_live_result(instruction: Instruction) -> bool {
    instruction.defs().skip(1).all(|other| other.is(RegFlags::DEAD))
}
