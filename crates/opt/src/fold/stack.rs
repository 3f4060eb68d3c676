//! Addresses of stack objects.

use lanefold_mir::{
    Draft, Inst, Instruction, Operand, RegFlags, RegOperand, legality, modifier, only_if,
};
use lanefold_target::{Bank, Kind, Name, OpcodeMap, feature, op};

use super::{Facts, has_same_exec};
use crate::editor::{Editor, Step};
use crate::lanes::Masks;
use crate::{Rule, moves};

/// Whether `position` is the address of a buffer or scratch access.
pub(super) fn is_access(instruction: Instruction, position: usize) -> bool {
    let opcode = instruction.opcode;
    opcode.is(Kind::MUBUF | Kind::SCRATCH)
        && [Name::VADDR, Name::SADDR].iter().any(|&name| opcode.position(name) == Some(position))
}

/// Makes the stack object `address` the address of an access.
pub(super) fn fold_into_access(
    editor: &mut Editor,
    user: Inst,
    position: usize,
    address: Operand,
) -> Option<()> {
    let instruction = editor.inst(user);
    let mut draft = instruction.to_draft();
    if instruction.opcode.is(Kind::MUBUF) {
        let is_on_stack =
            instruction.named(Name::SRSRC)?.phys() == Some(editor.environment.scratch_descriptor);
        only_if(is_on_stack && instruction.named(Name::SOFFSET)?.imm() == Some(0))?;
    } else if instruction.opcode.position(Name::SADDR) != Some(position) {
        // The object is at the same address in each lane.
        draft.opcode = instruction.opcode.mapped(OpcodeMap::ScratchVectorToScalar)?;
        only_if(instruction.field(Name::CPOL) & modifier::SCALED_OFFSET == 0)?;
    }
    draft.operands[position] = address;
    editor.replace(Rule::FoldAddress, user, draft)
}

/// Whether a stack address at `position` costs no more than the register that is there.
pub(super) fn is_worth_folding(
    editor: &Editor,
    instruction: Instruction,
    position: usize,
    address: Operand,
) -> bool {
    // The frame's offset can be merged into the constant of an add.
    let adds_constant = legality::adds_constant(instruction);
    let is_only_use = instruction.operands[position]
        .virt()
        .is_some_and(|register| editor[register].use_count() == 1);
    const ANY_LITERAL: i64 = 0x1234_5679;
    let mut draft = instruction.to_draft();
    draft.operands[position] = address;
    draft
        .operands
        .iter_mut()
        .filter(|operand| **operand == address)
        .for_each(|operand| *operand = Operand::Imm(ANY_LITERAL));
    adds_constant && is_only_use || legality::check(editor, draft.view(), [position]).is_some()
}

/// `%s = S_ADD_I32 %stack.0, 8` and `%v = COPY %s` become `%v = V_ADD_U32 8, %stack.0`.
///
/// The frame's offset has to be added in a VGPR anyway, and one add can then do both.
pub(super) fn compute_in_vector(editor: &mut Editor, facts: &mut Facts, copy: Inst) -> Option<()> {
    let result = editor
        .inst(copy)
        .reg(0)
        .filter(|result| editor.bank_of(result.reg) == Some(Bank::Vector))?;
    let scalar = moves::source_of(editor.inst(copy))?.reg()?;
    let def = moves::definition(editor, scalar)
        .filter(|_| scalar.reg.virt().is_some_and(|register| editor[register].use_count() == 1))?;
    let arithmetic = editor.inst(def);
    let &[_, first, second, Operand::Reg(scc)] = arithmetic.operands else { return None };
    let (other, address) = match (first, second) {
        (address @ Operand::Frame(_), other) | (other, address @ Operand::Frame(_)) => {
            (other, address)
        }
        _ => return None,
    };
    let long = match arithmetic.opcode {
        _ if !scc.is(RegFlags::DEAD) || !scalar.sub.is_none() => return None,
        op::S_ADD_I32 if editor.subtarget().has(feature::ADD_NO_CARRY_INSTS) => op::V_ADD_U32_e64,
        op::S_ADD_I32 => op::V_ADD_CO_U32_e64,
        op::S_OR_B32 => op::V_OR_B32_e64,
        op::S_AND_B32 => op::V_AND_B32_e64,
        op::S_MUL_I32 => op::V_MUL_LO_U32_e64,
        _ => return None,
    };
    // It must run for the lanes that the copy runs for.
    let moves_up = has_same_exec(editor, def, copy);
    let place = if moves_up { def } else { copy };
    only_if(
        moves_up
            || other.reg().is_none_or(|register| moves::definition(editor, register).is_some()),
    )?;

    let flags = arithmetic.flags;
    let needs_literal = other.imm().is_some_and(|value| !editor.subtarget().is_inline_32(value));
    let mut draft: Draft;
    if needs_literal {
        draft = editor.draft(long.mapped(OpcodeMap::ToE32)?, [result.into(), other, address]);
        if long == op::V_ADD_CO_U32_e64 {
            only_if(facts.is_vcc_free_after(editor, place))?;
            draft.operands[3].reg_mut()?.flags |= RegFlags::DEAD;
        }
    } else {
        let carry = (long == op::V_ADD_CO_U32_e64)
            .then(|| editor.new_vreg(Masks::of(editor.subtarget()).class));
        let clamp = long.position(Name::CLAMP).map(|_| Operand::Imm(0));
        let results = [result]
            .into_iter()
            .chain(carry.map(|carry| RegOperand::write(carry).with(RegFlags::DEAD)));
        draft = editor.draft(long, results.map(Operand::from).chain([other, address]).chain(clamp));
        carry
            .into_iter()
            .for_each(|carry| editor.hint(def, carry, editor.subtarget().vcc().into()));
    }
    let steps =
        [Step::InsertBefore(place, draft.with_flags(flags)), Step::Remove(def), Step::Remove(copy)];
    editor.commit(Rule::VectorStackAddress, &steps)?;
    other
        .reg()
        .filter(|_| !moves_up)
        .into_iter()
        .for_each(|register| editor.extend_life(register.reg));
    Some(())
}
