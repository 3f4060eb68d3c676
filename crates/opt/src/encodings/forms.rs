//! The 32-bit and the 64-bit form of a vector instruction.

use lanefold_mir::legality::is_legal;
use lanefold_mir::{
    Draft, Function, Inst, InstFlags, Instruction, Operand, RegFlags, RegOperand, modifier, only_if,
};
use lanefold_target::{Format, Kind, Name, OpcodeMap, Trait, op};

use crate::Rule;
use crate::commute::commuted;
use crate::editor::Editor;
use crate::shrink::{has_short_shape, mask_operands, short_form, with_literal_built_in};
use crate::size::growth;

/// `instruction` in the short encoding, with its sources in either order, if its masks are in VCC.
pub(super) fn shortened(function: &Function, instruction: Instruction) -> Option<Draft> {
    only_if(instruction.opcode.is(Kind::VOP3))?;
    instruction.opcode.mapped(OpcodeMap::ToE32)?;
    let vcc = function.subtarget().vcc();
    only_if(mask_operands(instruction).iter().flatten().all(|mask| mask.reg == vcc.into()))?;
    let short = |instruction: Instruction| {
        only_if(has_short_shape(function, instruction))?;
        short_form(function, instruction).filter(|short| is_legal(function, short))
    };
    short(instruction).or_else(|| short(commuted(function.subtarget(), instruction)?.view()))
}

/// The short form of `draft` if it has one, and else `draft`.
pub(super) fn shortest(function: &Function, draft: Draft) -> Draft {
    shortened(function, draft.view()).unwrap_or(draft)
}

/// `instruction` in the long encoding, which names its masks.
pub(super) fn long_form(function: &Function, instruction: Instruction) -> Option<Draft> {
    if instruction.opcode.is(Kind::VOP3) {
        return Some(instruction.to_draft());
    }
    let subtarget = function.subtarget();
    // A long true16 encoding chooses halves by other bits than the short one.
    let long = instruction.opcode.mapped(OpcodeMap::ToE64);
    let long = long.filter(|&long| subtarget.can_encode(long) && !long.has_trait(Trait::TRUE16))?;
    let mask = |is_def: bool| {
        let is_it = |used: &RegOperand| {
            used.is(RegFlags::IMPLICIT)
                && used.is_def() == is_def
                && used.overlaps(RegOperand::read(subtarget.vcc()))
        };
        let found = instruction.regs().find(is_it)?.without(RegFlags::IMPLICIT);
        Some(Operand::Reg(RegOperand { reg: subtarget.vcc().into(), ..found }))
    };
    let operands = long.operands().iter().map(|declared| {
        instruction.named(declared.name).or_else(|| match declared.name {
            Name::SDST => mask(true),
            Name::SRC2 => mask(false),
            _ => Some(Operand::Imm(0)),
        })
    });
    let operands: smallvec::SmallVec<[_; 10]> = operands.collect::<Option<_>>()?;
    let mut draft = Draft::new(subtarget, long, operands).with_flags(instruction.flags);
    draft.operands.extend_from_slice(instruction.extra_implicit());
    Some(draft)
}

/// Shrinks what needs no other register, such as `v_cmpx`.
pub(super) fn shrink(editor: &mut Editor, inst: Inst) -> Option<()> {
    editor.replace(Rule::LateShortEncoding, inst, shortened(editor, editor.inst(inst))?)
}

/// `instruction` without its `neg` modifiers, if a subtraction or a constant can take them over.
///
/// The modifier also flips the sign of a NaN that the result passes on, so that needs `nnan`.
pub(super) fn without_negation(instruction: Instruction) -> Option<Draft> {
    let opcode = instruction.opcode;
    let [a, b] = [opcode.source(0)?, opcode.source(1)?];
    let negated = [a, b].map(|source| instruction.modifiers(source) == modifier::NEG);
    only_if(negated != [false; 2] && instruction.flags.contains(InstFlags::NNAN))?;
    let mut draft = instruction.to_draft();
    match (opcode, negated) {
        (op::V_ADD_F32_e64, [false, true]) => draft.opcode = op::V_SUB_F32_e64,
        (op::V_ADD_F32_e64, [true, false]) => draft.opcode = op::V_SUBREV_F32_e64,
        (op::V_SUB_F32_e64, [false, true]) => draft.opcode = op::V_ADD_F32_e64,
        (op::V_SUB_F32_e64, [true, true]) => draft.opcode = op::V_SUBREV_F32_e64,
        (op::V_MUL_F32_e64 | op::V_FMA_F32_e64 | op::V_FMAC_F32_e64, [true, true]) => {}
        (op::V_MUL_F32_e64 | op::V_FMA_F32_e64 | op::V_FMAC_F32_e64, [first, _]) => {
            let other = if first { b } else { a };
            only_if(opcode.operands()[other].ty.format() == Some(Format::F32))?;
            only_if(instruction.modifiers(other) == 0)?;
            let factor = instruction.operands[other].imm()? as i32;
            draft.operands[other] = Operand::Imm((factor ^ i32::MIN).into());
        }
        _ => return None,
    }
    for (source, _) in [a, b].into_iter().zip(negated).filter(|&(_, is_negated)| is_negated) {
        draft.operands[opcode.modifiers_of(source)?] = Operand::Imm(0);
    }
    Some(draft)
}

/// `V_ADD_F32 a, -b` becomes `V_SUB_F32 a, b`, and `V_MUL_F32 2.0, -b` becomes `V_MUL_F32 -2.0, b`.
pub(super) fn move_negation(editor: &mut Editor, inst: Inst) -> Option<()> {
    let plain = without_negation(editor.inst(inst))?;
    let short =
        shortened(editor, plain.view()).or_else(|| with_literal_built_in(editor, plain.view()))?;
    only_if(growth(editor, inst, &short) < 0)?;
    editor.replace(Rule::MoveNegation, inst, short)
}
