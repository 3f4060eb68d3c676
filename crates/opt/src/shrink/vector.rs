//! From the 64-bit vector encoding to the 32-bit one.
//!
//! The short one has no modifiers, takes only a VGPR as src1, and keeps masks and carries in VCC.

use lanefold_mir::{Draft, Function, Inst, Instruction, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, Name, Opcode, OpcodeMap, Property, SubReg, Trait, feature, op, reg};

use crate::commute::commuted;
use crate::editor::Editor;
use crate::{Rule, moves};

pub(super) fn run(editor: &mut Editor, inst: Inst) -> Option<()> {
    let has_short_form = short_opcode(editor, editor.opcode(inst)).is_some();
    let mut fits = has_short_form && has_short_shape(editor, editor.inst(inst));
    // Even if this order does not fit either, it is the one that llc leaves.
    if has_short_form
        && !fits
        && commuted(editor.subtarget(), editor.inst(inst))
            .and_then(|draft| editor.replace(Rule::Commute, inst, draft))
            .is_some()
    {
        fits = has_short_shape(editor, editor.inst(inst));
    }
    discard_unread_result(editor, inst);
    only_if(fits)?;
    let vcc = editor.subtarget().vcc();
    let masks = mask_operands(editor.inst(inst));
    for register in masks.iter().flatten().filter_map(|mask| mask.reg.virt()) {
        editor.hint(inst, register, vcc.into());
    }
    only_if(masks.iter().flatten().all(|mask| mask.reg == vcc.into()))?;

    // Before allocation, the gain is room for a literal. From gfx10 on, the long encoding has that
    // too.
    let subtarget = editor.subtarget();
    let gains_literal =
        !subtarget.has(feature::VOP3_LITERAL) || subtarget.has(feature::WITH_64_BIT_LITERALS);
    // A short true16 encoding reaches only 128 registers, which would bind the allocator.
    let is_free = !editor.opcode(inst).has_trait(Trait::TRUE16);
    only_if(editor.environment.properties.no_vregs || gains_literal && is_free)?;
    editor.replace(Rule::ShortEncoding, inst, short_form(editor, editor.inst(inst))?)?;
    fold_literal(editor, inst)
}

#[inline]
fn short_opcode(function: &Function, opcode: Opcode) -> Option<Opcode> {
    let subtarget = function.subtarget();
    // gfx90a gave this opcode's short encoding to V_FMAC_F64.
    let is_taken = opcode == op::V_MUL_LEGACY_F32_e64 && subtarget.has(feature::GFX90A_INSTS);
    opcode.mapped(OpcodeMap::ToE32).filter(|&short| subtarget.can_encode(short) && !is_taken)
}

/// The scalar result and the mask or carry that is read, which the short encoding does not name.
#[inline]
pub(crate) fn mask_operands(instruction: Instruction) -> [Option<RegOperand>; 2] {
    let is_accumulator = instruction
        .opcode
        .source(2)
        .is_some_and(|position| instruction.tied_result(position).is_some());
    [instruction.named(Name::SDST), instruction.named(Name::SRC2).filter(|_| !is_accumulator)]
        .map(|operand| operand?.reg())
}

/// Whether it fits the short encoding, once its masks are in VCC.
#[inline]
pub(crate) fn has_short_shape(function: &Function, instruction: Instruction) -> bool {
    let opcode = instruction.opcode;
    let is_vector = |operand: Operand| {
        operand.reg().is_some_and(|register| function.bank_of(register.reg) == Some(Bank::Vector))
    };
    let has_no_fields =
        opcode.operands().iter().zip(instruction.operands).all(|(declared, operand)| {
            matches!(declared.name, Name::SRC0 | Name::SRC1 | Name::SRC2)
                || operand.imm().is_none_or(|value| value == 0)
        });
    let third_fits = |operand: Operand| match opcode {
        op::V_ADDC_U32_e64 | op::V_SUBB_U32_e64 | op::V_SUBBREV_U32_e64 | op::V_CNDMASK_B32_e64 => {
            operand.is_reg()
        }
        _ => mask_operands(instruction)[1].is_none() && is_vector(operand),
    };
    has_no_fields
        && instruction.named(Name::SRC1).is_none_or(is_vector)
        && instruction.named(Name::SRC2).is_none_or(third_fits)
}

/// `instruction` in the short encoding, with VCC in place of its masks. It must have no modifiers
/// set.
pub(crate) fn short_form(function: &Function, instruction: Instruction) -> Option<Draft> {
    let short = short_opcode(function, instruction.opcode)?;
    let operands = short.operands().iter().map(|declared| instruction.named(declared.name));
    let operands: smallvec::SmallVec<[_; 4]> = operands.collect::<Option<_>>()?;
    let mut draft = Draft::new(function.subtarget(), short, operands).with_flags(instruction.flags);
    let [written, read] = mask_operands(instruction);
    let vcc = function.subtarget().vcc();
    for implicit in draft
        .regs_mut()
        .filter(|operand| operand.is(RegFlags::IMPLICIT) && operand.reg == vcc.into())
    {
        let named = if implicit.is_def() { written } else { read };
        implicit.flags |= named.map_or(RegFlags::empty(), |named| {
            named.flags & (RegFlags::DEAD | RegFlags::KILLED | RegFlags::UNDEF)
        });
    }
    // A short form that writes VCC, where the long one had no scalar result, would destroy it.
    let writes_vcc = |opcode: Opcode| opcode.implicit_defs().contains(&reg::VCC);
    only_if(written.is_some() || !writes_vcc(short) || writes_vcc(instruction.opcode))?;
    Some(draft.keeping_implicit_of(instruction))
}

/// Puts the constant or address that a move gives into src0, which now has room for it.
fn fold_literal(editor: &mut Editor, inst: Inst) -> Option<()> {
    let fold = |editor: &mut Editor, rule: Rule, mut draft: Draft| {
        let position = draft.opcode.source(0)?;
        let source = draft.view().reg(position)?;
        let (def, part) = moves::definition(editor, source)
            .map(|def| (def, source.sub))
            .or_else(|| Some((partial_definition(editor, inst, source)?, SubReg::NONE)))?;
        only_if(editor.opcode(def).has(Property::MOVE_IMMEDIATE))?;
        let value = match moves::source_of(editor.inst(def))? {
            Operand::Imm(value) => Operand::Imm(moves::part_of_constant(value, part)?),
            address @ (Operand::Frame(_) | Operand::Global(_)) if part.is_none() => address,
            _ => return None,
        };
        only_if(value.imm().is_none_or(|value| {
            crate::fold::reads_constant_as_written(
                editor.subtarget(),
                draft.view(),
                position,
                value,
            )
        }))?;
        draft.operands[position] = value;
        editor.replace(rule, inst, draft)?;
        moves::remove_if_unused(editor, def);
        Some(())
    };
    let has_virtual_source = editor.inst(inst).uses().any(|used| used.reg.virt().is_some());
    only_if(has_virtual_source)?;
    fold(editor, Rule::FoldConstant, editor.inst(inst).to_draft()).or_else(|| {
        fold(editor, Rule::FoldCommuted, commuted(editor.subtarget(), editor.inst(inst))?)
    })
}

/// The instruction shortly before `user` that writes just the part `source`, if nothing else writes
/// the register.
fn partial_definition(function: &Function, user: Inst, source: RegOperand) -> Option<Inst> {
    const WINDOW: usize = 20;
    let writes = function[source.reg.virt()?].def_count() as usize;
    let def =
        function.code_before(user).take(WINDOW).find(|&inst| function.writes(inst, source))?;
    let instruction = function.inst(def);
    (instruction.reg(0)?.same_place(source)
        && instruction.defs().filter(|def| def.reg == source.reg).count() == writes)
        .then_some(def)
}

/// From gfx10.3 on, a scalar result that nothing reads need not take up a register.
fn discard_unread_result(editor: &mut Editor, inst: Inst) -> Option<()> {
    only_if(editor.subtarget().has(feature::GFX10_3_INSTS))?;
    let instruction = editor.inst(inst);
    let position = instruction.opcode.position(Name::SDST)?;
    let result = instruction.reg(position).filter(|result| result.sub.is_none())?;
    only_if(editor[result.reg.virt()?].use_count() == 0)?;
    let mut draft = instruction.to_draft();
    let null = if editor.subtarget().is_wave32() { reg::SGPR_NULL } else { reg::SGPR_NULL64 };
    draft.operands[position] = RegOperand { reg: null.into(), ..result }.into();
    editor.replace(Rule::NullResult, inst, draft)
}
