//! Scalar instructions that get by with inline constants in place of a literal.

use lanefold_mir::analysis::LiveRange;
use lanefold_mir::{Inst, Operand, only_if};
use lanefold_target::{Generation, Opcode, Subtarget, op};

use crate::Rule;
use crate::editor::Editor;
use crate::moves::has_one_live_result;
use crate::shrink::literal;

/// The bits of 0.5, 1, 2 and 4, with either sign.
fn inline_floats() -> impl Iterator<Item = i32> {
    [0.5f32, 1.0, 2.0, 4.0]
        .into_iter()
        .flat_map(|value| [value, -value])
        .map(|value| value.to_bits() as i32)
}

/// Operations on two constants that give `value`; those that leave SCC alone come first.
fn recipes(subtarget: &Subtarget, value: i32) -> impl Iterator<Item = (Opcode, [i32; 2])> {
    let (low_zeros, high_zeros) = (value.trailing_zeros() as i32, value.leading_zeros() as i32);
    let ones = value.count_ones() as i32;
    let halves = [value as i16 as i32, value >> 16];
    let packs = subtarget.generation() >= Generation::Gfx9;
    let simple = [
        (low_zeros + ones + high_zeros == 32).then_some((op::S_BFM_B32, [ones, low_zeros])),
        packs.then_some((op::S_PACK_LL_B32_B16, halves)),
        packs.then_some((op::S_PACK_LH_B32_B16, [halves[0], value & !0xffff])),
        Some((op::S_LSHL_B32, [value >> low_zeros, low_zeros])),
        Some((op::S_LSHR_B32, [value << high_zeros | !(-1 << high_zeros), high_zeros])),
    ];
    let near_floats = inline_floats().flat_map(move |float| {
        let shift = high_zeros - float.leading_zeros() as i32;
        let is_shifted = shift > 0 && (float as u32) >> shift == value as u32;
        let shifted = is_shifted.then_some((op::S_LSHR_B32, [float, shift]));
        let sums = [
            (op::S_ADD_I32, [float, value.wrapping_sub(float)]),
            (op::S_SUB_I32, [float, float.wrapping_sub(value)]),
        ];
        sums.into_iter().chain([(op::S_XOR_B32, [float, float ^ value])]).chain(shifted)
    });
    simple.into_iter().flatten().chain(near_floats)
}

/// `S_MOV_B32 0x7f800000` becomes `S_BFM_B32 8, 23`, and so on.
pub(super) fn compute_constant(editor: &mut Editor, scc: &mut LiveRange, inst: Inst) -> Option<()> {
    let (instruction, subtarget) = (editor.inst(inst), editor.subtarget());
    let value = literal(subtarget, instruction, 1)?;
    let (opcode, sources) = recipes(subtarget, value)
        .find(|(_, sources)| sources.iter().all(|&source| subtarget.is_inline_32(source.into())))?;
    only_if(opcode.implicit_defs().is_empty() || !scc.is_live_after(editor, inst))?;
    let sources = sources.map(|source| Operand::Imm(source.into()));
    let mut draft =
        editor.draft(opcode, [instruction.operands[0], sources[0], sources[1]]).with_dead_scc();
    draft.operands.extend_from_slice(instruction.extra_implicit());
    editor.replace(Rule::ComputeConstant, inst, draft.with_flags(instruction.flags))
}

/// `S_AND_B32 x, 0xffff` becomes `S_PACK_LL_B32_B16 x, 0`, and so on, if SCC is not needed.
pub(super) fn other_opcode(editor: &mut Editor, inst: Inst) -> Option<()> {
    let (instruction, subtarget) = (editor.inst(inst), editor.subtarget());
    let commutes = matches!(instruction.opcode, op::S_AND_B32 | op::S_ADD_I32 | op::S_ADD_U32);
    let [at, other] = if commutes && instruction.operands[2].is_reg() { [1, 2] } else { [2, 1] };
    let (value, source) = (literal(subtarget, instruction, at)?, instruction.operands[other]);
    only_if(source.is_reg() && has_one_live_result(instruction))?;
    let packs = subtarget.generation() >= Generation::Gfx9;
    let constant = |value: i32| Operand::Imm(value.into());
    let (offset, width) = (value & 31, value >> 16 & 127);
    let is_negation_inline = subtarget.is_inline_32(value.wrapping_neg().into());
    let (opcode, sources): (_, &[Operand]) = match (instruction.opcode, value) {
        (op::S_AND_B32, 0xffff) if packs => (op::S_PACK_LL_B32_B16, &[source, constant(0)]),
        (op::S_AND_B32, -0x10000) if packs => (op::S_PACK_LH_B32_B16, &[constant(0), source]),
        (op::S_BFE_I32, 0x80000) => (op::S_SEXT_I32_I8, &[source]),
        (op::S_BFE_I32, 0x100000) => (op::S_SEXT_I32_I16, &[source]),
        (op::S_BFE_U32, 0x100000) if packs => (op::S_PACK_LL_B32_B16, &[source, constant(0)]),
        (op::S_BFE_U32, _) if offset == 0 && width <= 6 => {
            (op::S_AND_B32, &[source, constant(!(-1 << width))])
        }
        (op::S_BFE_U32, _) if offset + width == 32 => (op::S_LSHR_B32, &[source, constant(offset)]),
        (op::S_BFE_I32, _) if offset + width == 32 => (op::S_ASHR_I32, &[source, constant(offset)]),
        (op::S_ADD_I32 | op::S_ADD_U32, _) if is_negation_inline => {
            (op::S_SUB_I32, &[source, constant(value.wrapping_neg())])
        }
        (op::S_SUB_I32 | op::S_SUB_U32, _) if is_negation_inline => {
            (op::S_ADD_I32, &[source, constant(value.wrapping_neg())])
        }
        _ => return None,
    };
    let mut draft =
        editor.draft(opcode, [&instruction.operands[..1], sources].concat()).with_dead_scc();
    draft.operands.extend_from_slice(instruction.extra_implicit());
    editor.replace(Rule::ScalarWithoutLiteral, inst, draft)
}
