//! Fitting a value into one operand: as the instruction stands, or in another form of it.

use lanefold_mir::{Draft, Inst, Instruction, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, Name, Opcode, OpcodeMap, Property, op};

use super::{Facts, packed, stack};
use crate::Rule;
use crate::commute::commuted;
use crate::editor::{Editor, Step};
use crate::shrink::short_form;

/// Puts `value` in place of the register at `position` of `user`, in the first way that is legal.
pub(super) fn fold(
    editor: &mut Editor,
    facts: &mut Facts,
    user: Inst,
    position: usize,
    value: Operand,
) -> Option<()> {
    let instruction = editor.inst(user);
    let opcode = instruction.opcode;
    let has_class = opcode.operands().get(position)?.class(editor.subtarget()).is_some();
    only_if(has_class && !opcode.has(Property::VARIADIC))?;
    let value = value.plain();
    only_if(
        value
            .imm()
            .is_none_or(|value| packed::fills_operand(editor.subtarget(), opcode, position, value)),
    )?;
    if matches!(value, Operand::Frame(_)) && stack::is_access(instruction, position) {
        return stack::fold_into_access(editor, user, position, value);
    }

    let rule = match value {
        Operand::Imm(_) => Rule::FoldConstant,
        Operand::Reg(_) => Rule::FoldCopy,
        _ => Rule::FoldAddress,
    };
    let folded = fit(editor, rule, user, None, position, value).or_else(|| {
        let original = editor.inst(user).to_draft();
        let original = original.view();
        with_literal_built_in(original, position, value)
            .and_then(|draft| editor.replace(Rule::FoldLiteralForm, user, draft))
            .or_else(|| {
                fit(
                    editor,
                    Rule::FoldUntied,
                    user,
                    Some(&untied(editor, original, position)?),
                    position,
                    value,
                )
            })
            .or_else(|| commute_and_fit(editor, facts, user, original, position, value))
    });
    if let (Some(()), Operand::Reg(source)) = (folded, value) {
        editor.extend_life(source.reg);
    }
    folded
}

/// Puts `value` at `position` of `user`, or of another `form` that then replaces `user`.
pub(super) fn fit(
    editor: &mut Editor,
    rule: Rule,
    user: Inst,
    form: Option<&Draft>,
    position: usize,
    value: Operand,
) -> Option<()> {
    let instruction = form.map_or_else(|| editor.inst(user), Draft::view);
    match value {
        Operand::Imm(constant) => {
            if let Some(repacked) =
                packed::as_inline(editor.subtarget(), instruction, position, constant)
            {
                return editor.replace(
                    if form.is_none() { Rule::FoldPacked } else { rule },
                    user,
                    repacked,
                );
            }
            only_if(packed::reads_constant_as_written(
                editor.subtarget(),
                instruction,
                position,
                constant,
            ))?;
        }
        Operand::Frame(_) => {
            only_if(stack::is_worth_folding(editor, instruction, position, value))?
        }
        // src0 of V_DIV_SCALE has to stay the same register as src1 or src2.
        Operand::Reg(new)
            if matches!(instruction.opcode, op::V_DIV_SCALE_F32_e64 | op::V_DIV_SCALE_F64_e64) =>
        {
            let (old, mut draft) = (instruction.reg(position)?, instruction.to_draft());
            draft.regs_mut().filter(|other| other.same_place(old)).for_each(|other| *other = new);
            return editor.replace(rule, user, draft);
        }
        _ => {}
    }
    let Some(mut draft) = form.cloned() else {
        return editor.commit(rule, &[Step::SetOperand(user, position, value)]);
    };
    draft.operands[position] = value;
    editor.replace(rule, user, draft)
}

/// The opcode that does the same with its addend in any register, for one that accumulates in
/// place.
fn three_source_opcode(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        op::V_MAC_F32_e64 => op::V_MAD_F32_e64,
        op::V_MAC_F16_e64 => op::V_MAD_F16_e64,
        op::V_MAC_LEGACY_F32_e64 => op::V_MAD_LEGACY_F32_e64,
        op::V_FMAC_F32_e64 => op::V_FMA_F32_e64,
        op::V_FMAC_F64_e64 => op::V_FMA_F64_e64,
        op::V_FMAC_LEGACY_F32_e64 => op::V_FMA_LEGACY_F32_e64,
        op::V_FMAC_F16_e64 => op::V_FMA_F16_gfx9_e64,
        op::V_FMAC_F16_t16_e64 => op::V_FMA_F16_gfx9_t16_e64,
        op::V_FMAC_F16_fake16_e64 => op::V_FMA_F16_gfx9_fake16_e64,
        _ => return opcode.mapped(OpcodeMap::ToUntiedMfma),
    })
}

/// The three-source form of `instruction`, if `position` is the addend that is tied to its result.
pub(super) fn untied(editor: &Editor, instruction: Instruction, position: usize) -> Option<Draft> {
    only_if(instruction.opcode.source(2) == Some(position))?;
    let opcode = three_source_opcode(instruction.opcode)
        .filter(|&opcode| editor.subtarget().can_encode(opcode))?;
    let mut draft = Draft { opcode, ..instruction.to_draft() };
    // Only op_sel, which comes last, can be new.
    let count = instruction.opcode.operands().len();
    draft.operands.insert_many(count, (count..opcode.operands().len()).map(|_| Operand::Imm(0)));
    if opcode.operands()[0].early_clobber {
        draft.operands[0].reg_mut()?.flags |= RegFlags::EARLY_CLOBBER;
    }
    Some(draft)
}

/// `S_SETREG`, and `S_FMAC` for its addend, have opcodes of their own for a constant.
fn with_literal_built_in(
    instruction: Instruction,
    position: usize,
    value: Operand,
) -> Option<Draft> {
    let opcode = match instruction.opcode {
        op::S_SETREG_B32 => op::S_SETREG_IMM32_B32,
        op::S_SETREG_B32_mode => op::S_SETREG_IMM32_B32_mode,
        op::S_FMAC_F32 if instruction.tied_result(position).is_some() => op::S_FMAAK_F32,
        _ => return None,
    };
    let mut draft = Draft { opcode, ..instruction.to_draft() };
    draft.operands[position] = Operand::Imm(value.imm()?);
    Some(draft)
}

fn commute_and_fit(
    editor: &mut Editor,
    facts: &mut Facts,
    user: Inst,
    instruction: Instruction,
    position: usize,
    value: Operand,
) -> Option<()> {
    let (first, second) = (instruction.opcode.source(0)?, instruction.opcode.source(1)?);
    let other =
        [(first, second), (second, first)].into_iter().find(|&(this, _)| this == position)?.1;
    instruction
        .reg(other)
        .filter(|other| instruction.reg(position).is_some_and(|this| !this.same_place(*other)))?;
    let swapped = commuted(editor.subtarget(), instruction)?;
    fit(editor, Rule::FoldCommuted, user, Some(&swapped), other, value).or_else(|| {
        only_if(
            !value.is_reg()
                && matches!(
                    instruction.opcode,
                    op::V_ADD_CO_U32_e64 | op::V_SUB_CO_U32_e64 | op::V_SUBREV_CO_U32_e64
                ),
        )?;
        if editor.bank_of(instruction.reg(other)?.reg) == Some(Bank::Vector) {
            return shrink_carry(editor, facts, user, [instruction, swapped.view()]);
        }
        // Nothing folds, but llc leaves this order and its tests expect it.
        editor.replace(Rule::Commute, user, swapped.clone()).and(None)
    })
}

/// `%sum, %carry = V_ADD_CO_U32_e64 %k, %v` becomes `%sum = V_ADD_CO_U32_e32 %k, %v` and `%carry =
/// COPY $vcc`.
///
/// Before gfx10 only that encoding can hold a literal. A later fold or shrink puts it in.
fn shrink_carry(
    editor: &mut Editor,
    facts: &mut Facts,
    user: Inst,
    orders: [Instruction; 2],
) -> Option<()> {
    let [original, _] = orders;
    // The 32-bit encoding has no clamp bit, and always writes VCC.
    only_if(original.field(Name::CLAMP) == 0)?;
    let (carry, vcc) = (original.reg(1)?, editor.subtarget().vcc());
    only_if(carry.reg == vcc.into() || facts.is_vcc_free_after(editor, user))?;
    let short = |order| short_form(editor, order).filter(|draft| editor.allows(user, draft));
    let mut short = orders.into_iter().find_map(short)?;
    let mut steps = Vec::new();
    // llc leaves this stub behind for `dead-mi-elimination`, and tests of its output expect it.
    let stub = RegOperand::write(editor.new_vreg(editor.class_of(original.reg(0)?.reg)?));
    steps.push(Step::InsertAfter(user, editor.draft(op::IMPLICIT_DEF, [stub.into()])));
    if carry.reg != vcc.into() {
        short
            .regs_mut()
            .filter(|implicit| implicit.reg == vcc.into())
            .for_each(|implicit| implicit.flags -= RegFlags::DEAD);
        if carry.reg.virt().is_none_or(|carry| editor[carry].use_count() > 0) {
            let vcc = RegOperand::read(vcc).with(RegFlags::KILLED);
            steps.push(Step::InsertAfter(user, editor.draft(op::COPY, [carry.into(), vcc.into()])));
        }
    }
    steps.push(Step::Replace(user, short));
    editor.commit(Rule::ShrinkCarry, &steps)
}
