//! Exchanging the first two sources of an instruction.

use lanefold_mir::legality::is_literal;
use lanefold_mir::{Draft, Instruction, Operand, modifier, only_if};
use lanefold_target::{Kind, Name, OpcodeMap, Property, Subtarget, op};

/// The same operation with src0 and src1 exchanged. It may not be legal.
pub(crate) fn commuted(subtarget: &Subtarget, instruction: Instruction) -> Option<Draft> {
    let opcode = instruction.opcode;
    // DPP takes only src0 from another lane. LLVM marks V_PK_MOV_B32, which pairs its sources in
    // order, as commutable.
    only_if(
        opcode.has(Property::COMMUTABLE) && !opcode.is(Kind::DPP) && opcode != op::V_PK_MOV_B32,
    )?;
    let (first, second) = (opcode.source(0)?, opcode.source(1)?);
    // A literal is best off in src0, where the short vector encoding has room for it.
    only_if(
        !opcode.is(Kind::VALU)
            || !is_literal(subtarget, &opcode.operands()[first], instruction.operands[first]),
    )?;
    let sources = [instruction.operands[first], instruction.operands[second]];
    only_if(
        sources.iter().any(Operand::is_reg) || sources.iter().all(|source| source.imm().is_some()),
    )?;
    let mut draft = instruction.to_draft();
    draft.opcode = opcode
        .mapped(OpcodeMap::ToReversed)
        .or_else(|| opcode.mapped(OpcodeMap::FromReversed))
        .unwrap_or(opcode);
    draft.operands.swap(first, second);
    if let (Some(of_first), Some(of_second)) =
        (opcode.modifiers_of(first), opcode.modifiers_of(second))
    {
        // This bit of src0's modifiers is about the result, and stays.
        let result_bit = if opcode.is(Kind::VOP3P) {
            0
        } else {
            instruction.modifiers(first) & modifier::RESULT_HIGH
        };
        draft.operands[of_first] = Operand::Imm(instruction.modifiers(second) | result_bit);
        draft.operands[of_second] = Operand::Imm(instruction.modifiers(first) & !result_bit);
    }
    if opcode.is(Kind::SDWA) {
        draft.operands.swap(opcode.position(Name::SRC0_SEL)?, opcode.position(Name::SRC1_SEL)?);
    }
    Some(draft)
}
