//! Operations whose result is known, or is one of their sources.

use lanefold_mir::{Inst, Operand, RegFlags, only_if};
use lanefold_semantics::{Arithmetic, Bits};
use lanefold_target::{Name, Opcode, op};

use crate::Rule;
use crate::editor::{Editor, Step};
use crate::moves::{self, has_one_live_result};

/// What a source of 0 or of all ones does to a 32-bit operation on bits.
#[derive(Clone, Copy)]
enum Identities {
    And,
    Or,
    Xor,
    None,
}

impl Identities {
    /// Those of `opcode`, if it is one that is evaluated.
    fn of(opcode: Opcode) -> Option<Identities> {
        Some(match opcode {
            op::S_AND_B32 | op::V_AND_B32_e32 | op::V_AND_B32_e64 => Identities::And,
            op::S_OR_B32 | op::V_OR_B32_e32 | op::V_OR_B32_e64 => Identities::Or,
            op::S_XOR_B32 | op::V_XOR_B32_e32 | op::V_XOR_B32_e64 => Identities::Xor,
            op::S_NOT_B32
            | op::V_NOT_B32_e32
            | op::V_NOT_B32_e64
            | op::S_NAND_B32
            | op::S_NOR_B32
            | op::S_XNOR_B32
            | op::S_ANDN2_B32
            | op::S_ORN2_B32
            | op::S_LSHL_B32
            | op::V_LSHL_B32_e32
            | op::V_LSHL_B32_e64
            | op::S_LSHR_B32
            | op::V_LSHR_B32_e32
            | op::V_LSHR_B32_e64
            | op::S_ASHR_I32
            | op::V_ASHR_I32_e32
            | op::V_ASHR_I32_e64
            | op::V_LSHLREV_B32_e32
            | op::V_LSHLREV_B32_e64
            | op::V_LSHRREV_B32_e32
            | op::V_LSHRREV_B32_e64
            | op::V_ASHRREV_I32_e32
            | op::V_ASHRREV_I32_e64 => Identities::None,
            _ => return None,
        })
    }

    /// The result when one source is `constant` and the other is `other`, if that needs no
    /// operation.
    fn apply(self, constant: i64, other: Operand) -> Option<Operand> {
        match (self, constant as i32) {
            (Self::And, -1) | (Self::Or | Self::Xor, 0) => Some(other),
            (Self::And, all @ 0) | (Self::Or, all @ -1) => Some(Operand::Imm(all.into())),
            _ => None,
        }
    }
}

fn replace_by_value(editor: &mut Editor, rule: Rule, inst: Inst, value: Operand) -> Option<()> {
    let instruction =
        Some(editor.inst(inst)).filter(|&instruction| has_one_live_result(instruction))?;
    let draft =
        moves::copy_or_move(editor, instruction.reg(0)?, value)?.with_flags(instruction.flags);
    editor.replace(rule, inst, draft)
}

/// Evaluates a bit operation on constants, or drops one with 0 or all ones.
pub(super) fn simplify(editor: &mut Editor, inst: Inst) -> Option<()> {
    let instruction = editor.inst(inst);
    let opcode = instruction.opcode;
    let identities = Identities::of(opcode).filter(|_| editor.block_of(inst).is_some())?;
    let a = instruction.named(Name::SRC0)?;
    let b = instruction.named(Name::SRC1).unwrap_or(a);
    let (rule, value) = match [a, b].map(|source| moves::constant(editor, source)) {
        [Some(a), Some(b)] => {
            let sources = [a, b].map(|source| Bits::known(source as u64));
            (
                Rule::Evaluate,
                Operand::Imm((Arithmetic::of(opcode)?.partly(&sources).value as i32).into()),
            )
        }
        [Some(constant), None] => (Rule::BitIdentity, identities.apply(constant, b)?),
        [None, Some(constant)] => (Rule::BitIdentity, identities.apply(constant, a)?),
        [None, None] => return None,
    };
    replace_by_value(editor, rule, inst, value)
}

/// `V_CNDMASK x, x` is `x`.
#[inline]
pub(super) fn select_between_equals(editor: &mut Editor, inst: Inst) -> Option<()> {
    only_if(matches!(
        editor.opcode(inst),
        op::V_CNDMASK_B32_e32 | op::V_CNDMASK_B32_e64 | op::V_CNDMASK_B64_PSEUDO
    ))?;
    let instruction = editor.inst(inst);
    only_if(instruction.opcode.sources().all(|position| instruction.modifiers(position) == 0))?;
    let (a, b) = (instruction.named(Name::SRC0)?, instruction.named(Name::SRC1)?);
    let is_same = a.reg().zip(b.reg()).map_or(a == b, |(a, b)| a.same_place(b));
    only_if(is_same || moves::constant(editor, a)? == moves::constant(editor, b)?)?;
    // An `undef` source may be anything, so the other one is the value.
    replace_by_value(
        editor,
        Rule::SelectSame,
        inst,
        if a.reg().is_some_and(|a| a.is(RegFlags::UNDEF)) { b } else { a },
    )
}

/// `V_AND_B32 0xffff, x` is `x` when a 16-bit operation has left zeros in the high half of `x`.
#[inline]
pub(super) fn drop_mask_of_low_half(editor: &mut Editor, inst: Inst) -> Option<()> {
    let instruction = editor.inst(inst);
    let value = instruction
        .reg(2)
        .filter(|value| value.sub.is_none() && has_one_live_result(instruction))?;
    only_if(moves::constant(editor, instruction.operands[1])? == 0xffff)?;
    only_if(editor.subtarget().zeroes_high_half(editor.opcode(moves::definition(editor, value)?)))?;
    let steps =
        [Step::Remove(inst), Step::Rename(moves::sole_result(editor, inst)?, value.reg.virt()?)];
    editor.commit(Rule::HighHalfZero, &steps)?;
    if !value.is(RegFlags::KILLED) {
        editor.extend_life(value.reg);
    }
    Some(())
}
