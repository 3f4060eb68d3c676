//! Scalar operations that can do without their literal.

use lanefold_mir::{Draft, Inst, Instruction, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Name, Opcode, OpcodeMap, Subtarget, op, reg};

use super::literals::literal;
use crate::Rule;
use crate::commute::commuted;
use crate::editor::Editor;
use crate::moves::has_one_live_result;

/// The forms with a built-in constant take it second.
fn put_constant_second(editor: &mut Editor, inst: Inst) -> Option<()> {
    let instruction = editor.inst(inst);
    only_if(!instruction.named(Name::SRC0)?.is_reg())?;
    editor.replace(Rule::Commute, inst, commuted(editor.subtarget(), instruction)?)
}

/// Whether result and src0 are one register. Before allocation, asks for that.
fn works_in_place(editor: &mut Editor, inst: Inst) -> Option<()> {
    let (result, source) = editor.inst(inst).reg(0).zip(editor.inst(inst).reg(1))?;
    let Some(register) = result.reg.virt() else { return (result.reg == source.reg).then_some(()) };
    editor.hint(inst, register, source.reg);
    editor.hint(inst, source.reg.virt()?, result.reg);
    None
}

/// `$s = S_ADD_I32 $s, K` becomes `S_ADDK_I32`, and `S_MUL_I32` becomes `S_MULK_I32`.
pub(super) fn accumulate_constant(editor: &mut Editor, inst: Inst) -> Option<()> {
    if editor.inst(inst).operands[2].is_reg() {
        put_constant_second(editor, inst);
    }
    works_in_place(editor, inst)?;
    editor.replace(Rule::Sopk, inst, accumulating_form(editor.subtarget(), editor.inst(inst))?)
}

/// The SOPK form of an `S_ADD_I32` or `S_MUL_I32`, which ties the result to the first source.
pub(crate) fn accumulating_form(subtarget: &Subtarget, instruction: Instruction) -> Option<Draft> {
    let value = i16::try_from(literal(subtarget, instruction, 2)?).ok()?;
    let mut draft = instruction.to_draft();
    draft.opcode = if draft.opcode == op::S_ADD_I32 { op::S_ADDK_I32 } else { op::S_MULK_I32 };
    draft.operands[2] = Operand::Imm(value.into());
    Some(draft)
}

/// `S_CMP_* $s, K` becomes `S_CMPK_*`.
pub(super) fn compare_with_constant(editor: &mut Editor, inst: Inst) -> Option<()> {
    only_if(editor.subtarget().can_encode(op::S_CMPK_EQ_I32))?;
    put_constant_second(editor, inst);
    let own = editor.opcode(inst).mapped(OpcodeMap::ToSopk)?;
    let value = literal(editor.subtarget(), editor.inst(inst), 1)
        .filter(|_| editor.inst(inst).operands[0].is_reg())?;
    // Equality is the same for signed and unsigned numbers.
    let candidates = match own {
        op::S_CMPK_EQ_I32 | op::S_CMPK_EQ_U32 => [op::S_CMPK_EQ_I32, op::S_CMPK_EQ_U32],
        op::S_CMPK_LG_I32 | op::S_CMPK_LG_U32 => [op::S_CMPK_LG_I32, op::S_CMPK_LG_U32],
        _ => [own, own],
    };
    let fits = |opcode: &Opcode| opcode.fits_16(value.into());
    let mut draft = editor.inst(inst).to_draft();
    (draft.opcode, draft.operands[1]) =
        (candidates.into_iter().find(fits)?, Operand::Imm(value.into()));
    editor.replace(Rule::Sopk, inst, draft)
}

/// `S_AND x, ~(1 << n)` becomes `S_BITSET0 n`, `S_AND x, ~k` becomes `S_ANDN2 x, k`, and so for OR
/// and XOR.
pub(super) fn bits(editor: &mut Editor, inst: Inst) -> Option<()> {
    let draft = bits_form(editor.subtarget(), editor.inst(inst))?;
    works_in_place(editor, inst)?;
    editor.replace(Rule::ScalarBits, inst, draft)
}

/// The form without a literal of an `S_AND_B32`, `S_OR_B32` or `S_XOR_B32`.
pub(crate) fn bits_form(subtarget: &Subtarget, instruction: Instruction) -> Option<Draft> {
    let value = literal(subtarget, instruction, 2)?;
    let (single_bit, inverted) = match instruction.opcode {
        op::S_AND_B32 => (Some((op::S_BITSET0_B32, !value)), op::S_ANDN2_B32),
        op::S_OR_B32 => (Some((op::S_BITSET1_B32, value)), op::S_ORN2_B32),
        _ => (None, op::S_XNOR_B32),
    };
    // S_BITSET does not write SCC.
    let is_scc_dead = has_one_live_result(instruction);
    let mut draft: Draft = instruction.to_draft();
    if let Some((opcode, bit)) = single_bit.filter(|(_, bit)| bit.count_ones() == 1 && is_scc_dead)
    {
        let source = instruction.reg(1)?;
        let source =
            RegOperand { flags: source.flags & (RegFlags::KILLED | RegFlags::UNDEF), ..source };
        draft.opcode = opcode;
        draft.operands[1..3]
            .copy_from_slice(&[Operand::Imm(bit.trailing_zeros().into()), source.into()]);
        draft.operands.retain(|operand| operand.phys() != Some(reg::SCC));
    } else {
        only_if(subtarget.is_inline_32((!value).into()))?;
        (draft.opcode, draft.operands[2]) = (inverted, Operand::Imm((!value as u32).into()));
    }
    Some(draft)
}
