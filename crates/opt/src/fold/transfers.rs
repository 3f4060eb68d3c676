//! Folding into instructions that only pass a value on: copies, and reads of one lane.

use lanefold_mir::{Inst, InstFlags, Operand, RegOperand, only_if};
use lanefold_target::{Bank, Opcode, SubReg, op};

use super::accumulators;
use crate::editor::{Editor, Step};
use crate::{Rule, moves};

/// The moves that can stand in for a copy of a constant, best first.
const MOVES: [Opcode; 9] = [
    op::S_MOV_B32,
    op::V_MOV_B32_e32,
    op::S_MOV_B64,
    op::S_MOV_B64_IMM_PSEUDO,
    op::V_MOV_B64_PSEUDO,
    op::V_MOV_B16_t16_e64,
    op::V_ACCVGPR_WRITE_B32_e64,
    op::AV_MOV_B32_IMM_PSEUDO,
    op::AV_MOV_B64_IMM_PSEUDO,
];

/// `%b = COPY %a` becomes a move of the constant in `%a`.
pub(super) fn copy_to_move(editor: &mut Editor, copy: Inst, value: Operand) -> Option<()> {
    let instruction = editor.inst(copy);
    let (result, source) =
        (instruction.reg(0).filter(|result| result.sub.is_none())?, instruction.reg(1)?);
    only_if(instruction.defs().count() == 1)?;
    // The coalescer can put the constant straight into that register, and share it.
    let source_class = editor.class_of(source.reg)?;
    only_if(!result.reg.phys().is_some_and(|register| source_class.contains(register)))?;

    let class = editor.class_of(result.reg)?;
    only_if(editor.bits_of(source)? >= class.bits())?;
    let writes_class = |opcode: &Opcode| {
        opcode.operands()[0]
            .class(editor.subtarget())
            .is_some_and(|written| written.includes(class))
    };
    let opcode = MOVES.into_iter().find(writes_class)?;
    // As in llc, the copy of a pair stays on gfx908.
    only_if(
        opcode != op::AV_MOV_B64_IMM_PSEUDO || !editor.subtarget().copies_agprs_through_vgprs(),
    )?;
    let source_slot = opcode.operands()[opcode.source(0).unwrap_or(1)].class(editor.subtarget());
    only_if(source_slot.is_none_or(|slot| source_class.with_part_in(source.sub, slot).is_some()))?;
    let flags = instruction.flags;
    // A move of the register is still better than a copy; the pseudos take only constants.
    let fallback = Some(source.into())
        .filter(|_| !matches!(opcode, op::AV_MOV_B32_IMM_PSEUDO | op::AV_MOV_B64_IMM_PSEUDO));
    [value].into_iter().chain(fallback).find_map(|source| {
        let zero = Operand::Imm(0);
        let draft = match opcode {
            op::V_MOV_B16_t16_e64 => editor.draft(opcode, [result.into(), zero, source, zero]),
            _ => editor.draft(opcode, [result.into(), source]),
        };
        editor.replace(Rule::CopyToMove, copy, draft.with_flags(flags))
    })
}

/// `%b = COPY %a` followed by `%c = COPY %b` becomes `%c = COPY %a`.
pub(super) fn copy_from_source(
    editor: &mut Editor,
    first: Inst,
    second: Inst,
    source: RegOperand,
) -> Option<()> {
    let instruction = editor.inst(second);
    let result = instruction.reg(0).filter(|result| result.reg.virt().is_some())?;
    let used = instruction.reg(1).filter(|used| used.sub.is_none())?;
    // With an implicit exec, the first one copies only some lanes.
    only_if(editor.inst(first).operands.len() == 2)?;

    let mut source = source.plain();
    let banks = (editor.bank_of(result.reg)?, editor.bank_of(source.reg)?);
    // A 16-bit copy reads a scalar register by the dword.
    if banks == (Bank::Vector, Bank::Scalar)
        && editor.bits_of(used) == Some(16)
        && source.sub.bits() == 16
    {
        only_if(source.sub.offset().is_multiple_of(32))?;
        let is_one_dword = editor.class_of(source.reg)?.bits() == 32;
        source.sub =
            if is_one_dword { SubReg::NONE } else { SubReg::dword(source.sub.offset() / 32)? };
    }
    editor.commit(Rule::FoldCopy, &[Step::SetOperand(second, 1, source.into())])?;
    editor.extend_life(source.reg);
    accumulators::build_tuple_in_place(editor, second);
    Some(())
}

/// Whether all lanes have the same value.
pub(super) fn is_uniform(editor: &Editor, value: Operand) -> bool {
    value.reg().is_none_or(|register| editor.bank_of(register.reg) == Some(Bank::Scalar))
}

/// `V_READFIRSTLANE_B32` or `V_READLANE_B32` of a uniform value becomes a scalar move or copy.
pub(super) fn read_uniform_lane(editor: &mut Editor, user: Inst, value: Operand) -> Option<()> {
    let instruction = editor.inst(user);
    let draft = moves::copy_or_move(editor, instruction.reg(0)?, value.plain())?
        .with_flags(instruction.flags - InstFlags::NO_CONVERGENT);
    only_if(instruction.defs().count() == 1)?;
    editor.replace(Rule::ReadUniformLane, user, draft)?;
    value.reg().into_iter().for_each(|source| editor.extend_life(source.reg));
    Some(())
}
