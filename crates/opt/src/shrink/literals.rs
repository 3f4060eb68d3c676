//! Cheaper ways to carry a literal. They run after allocation, as they would hide constants from
//! earlier passes.

use lanefold_mir::legality::is_literal;
use lanefold_mir::{Draft, Function, Inst, Instruction, Operand, only_if};
use lanefold_target::{Bank, Name, Opcode, Subtarget, feature, op};

use crate::Rule;
use crate::editor::Editor;

/// The 32-bit literal at `position`.
pub(crate) fn literal(
    subtarget: &Subtarget,
    instruction: Instruction,
    position: usize,
) -> Option<i32> {
    let value = instruction.operands[position].imm()?;
    (!subtarget.is_inline_32(value)).then_some(value as i32)
}

fn move_as(editor: &mut Editor, rule: Rule, inst: Inst, opcode: Opcode, source: i32) -> Option<()> {
    let mut draft = editor.inst(inst).to_draft();
    (draft.opcode, draft.operands[1]) = (opcode, Operand::Imm(source.into()));
    editor.replace(rule, inst, draft)
}

/// `V_MOV_B32 0x80000000` becomes `V_BFREV_B32 1`, and `V_MOV_B32 -65` becomes `V_NOT_B32 64`.
#[inline]
pub(super) fn vector_move(editor: &mut Editor, inst: Inst) -> Option<()> {
    let value = literal(editor.subtarget(), editor.inst(inst), 1)?;
    let forms = [(op::V_NOT_B32_e32, !value), (op::V_BFREV_B32_e32, value.reverse_bits())];
    let (opcode, source) =
        forms.into_iter().find(|&(_, source)| editor.subtarget().is_inline_32(source.into()))?;
    move_as(editor, Rule::CheaperLiteral, inst, opcode, source)
}

/// `S_MOV_B32` of a literal becomes `S_MOVK_I32` or `S_BREV_B32`. `S_NOT_B32` would write SCC.
#[inline]
pub(super) fn scalar_move(editor: &mut Editor, inst: Inst) -> Option<()> {
    editor.inst(inst).operands[0].phys()?;
    let value = literal(editor.subtarget(), editor.inst(inst), 1)?;
    if i16::try_from(value).is_ok() {
        return move_as(editor, Rule::Sopk, inst, op::S_MOVK_I32, value);
    }
    only_if(editor.subtarget().is_inline_32(value.reverse_bits().into()))?;
    move_as(editor, Rule::CheaperLiteral, inst, op::S_BREV_B32, value.reverse_bits())
}

/// The forms of a multiply-add whose literal is the addend, and a factor.
fn literal_forms(opcode: Opcode) -> Option<[Opcode; 2]> {
    Some(match opcode {
        op::V_MAD_F32_e64 => [op::V_MADAK_F32, op::V_MADMK_F32],
        op::V_MAD_F16_e64 => [op::V_MADAK_F16, op::V_MADMK_F16],
        op::V_FMA_F32_e64 => [op::V_FMAAK_F32, op::V_FMAMK_F32],
        op::V_FMA_F64_e64 => [op::V_FMAAK_F64, op::V_FMAMK_F64],
        op::V_FMA_F16_e64 | op::V_FMA_F16_gfx9_e64 => [op::V_FMAAK_F16, op::V_FMAMK_F16],
        op::V_FMA_F16_gfx9_t16_e64 => [op::V_FMAAK_F16_t16, op::V_FMAMK_F16_t16],
        op::V_FMA_F16_gfx9_fake16_e64 => [op::V_FMAAK_F16_fake16, op::V_FMAMK_F16_fake16],
        _ => return None,
    })
}

/// `V_FMA a, v, K` becomes `V_FMAAK a, v, K`, and `V_FMA a, K, v` becomes `V_FMAMK a, K, v`: four
/// bytes less.
#[inline]
pub(super) fn multiply_add(editor: &mut Editor, inst: Inst) -> Option<()> {
    let draft = with_literal_built_in(editor, editor.inst(inst))?;
    editor.replace(Rule::LiteralMultiplyAdd, inst, draft)
}

#[inline]
pub(crate) fn with_literal_built_in(
    function: &Function,
    instruction: Instruction,
) -> Option<Draft> {
    let (opcode, subtarget) = (instruction.opcode, function.subtarget());
    let [with_addend, with_factor] =
        literal_forms(opcode).filter(|_| subtarget.has(feature::VOP3_LITERAL))?;
    let is_modified = opcode.sources().any(|position| instruction.modifiers(position) != 0)
        || [Name::CLAMP, Name::OMOD, Name::OP_SEL].iter().any(|&name| instruction.field(name) != 0);
    only_if(!is_modified)?;

    let [a, b, c] = [opcode.source(0)?, opcode.source(1)?, opcode.source(2)?];
    let operand = |position: usize| instruction.operands[position];
    let is_vector = |position| {
        operand(position)
            .reg()
            .is_some_and(|register| function.bank_of(register.reg) == Some(Bank::Vector))
    };
    let is_constant = |position: usize| {
        operand(position).imm().is_some()
            && is_literal(subtarget, &opcode.operands()[position], operand(position))
    };
    let (form, [first, second]) =
        [[a, b], [b, a]].into_iter().find_map(|[first, second]| match () {
            () if is_constant(c) && is_vector(second) => Some((with_addend, [first, second])),
            () if is_vector(c) && is_constant(second) => Some((with_factor, [first, second])),
            () => None,
        })?;
    let draft = Draft::new(subtarget, form, [0, first, second, c].map(operand));
    Some(draft.with_flags(instruction.flags).keeping_implicit_of(instruction))
}
