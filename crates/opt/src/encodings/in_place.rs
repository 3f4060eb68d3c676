//! Short forms whose result overwrites one of their sources, and the renaming that allows it.

use lanefold_mir::analysis::LiveRange;
use lanefold_mir::{Draft, Function, Inst, Instruction, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Generation, Kind, Name, dword, feature, op, reg};

use super::forms::{shortened, without_negation};
use super::rename::Renamer;
use crate::Rule;
use crate::compare::opposite_compare;
use crate::editor::{Editor, Step};
use crate::moves::has_one_live_result;
use crate::shrink::{accumulating_form, bits_form};
use crate::size::growth;

/// How many instructions before a scalar select its compare may come.
const WINDOW: usize = 12;

/// `V_FMA_F32 a, b, c` as `V_FMAC_F32 a, b` on `c`.
fn multiply_accumulate(function: &Function, instruction: Instruction) -> Option<Draft> {
    let subtarget = function.subtarget();
    let has_fmac = subtarget.has(feature::DL_INSTS) || subtarget.generation() >= Generation::Gfx11;
    let opcode = match instruction.opcode {
        op::V_FMA_F32_e64 if has_fmac => op::V_FMAC_F32_e64,
        op::V_FMA_F64_e64 if subtarget.has(feature::FMACF64_INST) => op::V_FMAC_F64_e64,
        op::V_MAD_F32_e64 => op::V_MAC_F32_e64,
        _ => return None,
    };
    let plain = without_negation(instruction).unwrap_or_else(|| instruction.to_draft());
    shortened(function, Draft { opcode, ..plain }.view())
}

/// An add or subtract of a constant as `S_ADD_I32 x, K`, and a multiply as `S_MUL_I32 x, K`.
fn with_constant_second(instruction: Instruction) -> Option<Draft> {
    let mut draft = instruction.to_draft();
    let subtracts = matches!(draft.opcode, op::S_SUB_I32 | op::S_SUB_U32);
    // The signed forms all set SCC on overflow, and the unsigned ones on a carry.
    only_if(
        !matches!(draft.opcode, op::S_ADD_U32 | op::S_SUB_U32) || has_one_live_result(instruction),
    )?;
    if !subtracts && !draft.operands[1].is_reg() {
        draft.operands.swap(1, 2);
    }
    if subtracts {
        draft.operands[2] = Operand::Imm((draft.operands[2].imm()? as i32).checked_neg()?.into());
    }
    if subtracts || draft.opcode == op::S_ADD_U32 {
        draft.opcode = op::S_ADD_I32;
    }
    Some(draft)
}

/// The short form of `instruction`, whose tied source may not be its result yet.
fn tied_form(function: &Function, instruction: Instruction) -> Option<Draft> {
    let subtarget = function.subtarget();
    match instruction.opcode {
        op::S_ADD_I32 | op::S_ADD_U32 | op::S_SUB_I32 | op::S_SUB_U32 | op::S_MUL_I32 => {
            accumulating_form(subtarget, with_constant_second(instruction)?.view())
        }
        op::S_AND_B32 | op::S_OR_B32 | op::S_XOR_B32 => {
            bits_form(subtarget, with_constant_second(instruction)?.view())
        }
        _ => multiply_accumulate(function, instruction),
    }
}

/// Replaces `inst` by what `form` makes of it, once its result and `source` are one register.
fn commit_in_place(
    editor: &mut Editor,
    renamer: &mut Renamer,
    rule: Rule,
    inst: Inst,
    source: RegOperand,
    form: impl Fn(&Function, Instruction) -> Option<Draft>,
) -> Option<()> {
    let result = editor.inst(inst).reg(0)?;
    let webs = [renamer.at(inst, result)?, renamer.at(inst, source)?];
    let distance =
        source.reg.phys()?.dwords()?.start as isize - result.reg.phys()?.dwords()?.start as isize;
    if distance == 0 {
        editor.replace(rule, inst, form(editor, editor.inst(inst))?)?;
    } else {
        only_if(webs[0] != webs[1])?;
        [(webs[0], distance), (webs[1], -distance)].into_iter().find_map(|(web, distance)| {
            let dword = renamer.dwords(web).start.checked_add_signed(distance)?;
            // What is in VCC is there for a reason.
            only_if(!dword::VCC.contains(&renamer.dwords(web).start))?;
            renamer.rename_and(editor, rule, web, dword, |function, other, draft| {
                if other == inst { form(function, draft.view()) } else { Some(draft) }
            })
        })?;
    }
    webs.into_iter().for_each(|web| renamer.pin(web));
    Some(())
}

/// `V_FMA` becomes `V_FMAC`, and scalar arithmetic with a literal `S_ADDK`, `S_MULK` or `S_BITSET`.
pub(super) fn run(editor: &mut Editor, renamer: &mut Renamer, inst: Inst) -> Option<()> {
    let short = tied_form(editor, editor.inst(inst))?;
    only_if(growth(editor, inst, &short) < 0)?;
    let is_tied = |&position: &usize| short.view().tied_result(position).is_some();
    match (0..short.operands.len()).find(is_tied) {
        Some(tied) => commit_in_place(
            editor,
            renamer,
            Rule::InPlace,
            inst,
            short.view().reg(tied)?,
            tied_form,
        ),
        None => editor.replace(Rule::ScalarBits, inst, short),
    }
}

/// `S_CSELECT_B32 K, old` as `S_CMOVK_I32 K`, which does not declare that it keeps the old value.
fn conditional_move(function: &Function, instruction: Instruction) -> Option<Draft> {
    let value = instruction.named(Name::SRC0)?.imm()? as i32;
    only_if(!function.subtarget().is_inline_32(value.into()) && i16::try_from(value).is_ok())?;
    let old = instruction.reg(2)?.with(RegFlags::IMPLICIT);
    let mut draft = instruction.to_draft();
    (draft.opcode, draft.operands[1]) = (op::S_CMOVK_I32, Operand::Imm(value.into()));
    draft.operands.remove(2);
    draft.operands.push(old.into());
    Some(draft)
}

/// Inverts the compare of a scalar select that is its only reader, and exchanges the sources.
fn invert_select(editor: &mut Editor, scc: &mut LiveRange, inst: Inst) -> Option<()> {
    let flag = RegOperand::read(reg::SCC);
    let compare =
        editor.code_before(inst).take(WINDOW).find(|&other| editor.touches(other, flag))?;
    only_if(editor.opcode(compare).is(Kind::SOPC) && !scc.is_live_after(editor, inst))?;
    let opcode = opposite_compare(editor.opcode(compare))?;
    let mut exchanged = editor.inst(inst).to_draft();
    exchanged.operands.swap(1, 2);
    conditional_move(editor, exchanged.view())?;
    let opposite = Draft { opcode, ..editor.inst(compare).to_draft() };
    editor.commit(
        Rule::ConditionalMove,
        &[Step::Replace(compare, opposite), Step::Replace(inst, exchanged)],
    )
}

/// A scalar select between a register and a 16-bit constant becomes `S_CMOVK_I32`.
pub(super) fn select(
    editor: &mut Editor,
    renamer: &mut Renamer,
    scc: &mut LiveRange,
    inst: Inst,
) -> Option<()> {
    let instruction = editor.inst(inst);
    if let Some(old) = instruction.reg(1) {
        let (result, point) = (renamer.at(inst, instruction.reg(0)?)?, renamer.point(inst));
        let old = renamer.at(inst, old)?;
        let can_share = renamer.dwords(old) == renamer.dwords(result)
            || renamer.extent(old).end == point + 1
                && (renamer.has_room(result, renamer.dwords(old).start)
                    || renamer.has_room(old, renamer.dwords(result).start));
        only_if(can_share)?;
        invert_select(editor, scc, inst)?;
    }
    conditional_move(editor, editor.inst(inst))?;
    let old = editor.inst(inst).reg(2)?;
    commit_in_place(editor, renamer, Rule::ConditionalMove, inst, old, conditional_move)
}
