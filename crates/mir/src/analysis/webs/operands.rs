//! What an instruction needs of its registers, beyond what its operands say.

use lanefold_target::{Kind, OpcodeMap, Property, Subtarget, Trait, op, reg};

use crate::{Function, Inst, InstFlags, Instruction, RegFlags, RegOperand};

/// Whether `head` starts a bundle of independent memory accesses, and lists each of their results.
pub(super) fn is_clause(function: &Function, head: Inst) -> bool {
    let members = function.code_after(head).map(|inst| function.inst(inst));
    let mut members = members.take_while(|member| member.flags.contains(InstFlags::IN_BUNDLE));
    let results = members.clone().flat_map(|member| member.defs().map(|result| result.reg));
    function.opcode(head) == op::BUNDLE
        && results.eq(function.inst(head).defs().map(|result| result.reg))
        && members.all(|member| {
            member.opcode.has(Property::MAY_LOAD | Property::MAY_STORE)
                && !member.regs().any(|used| used.is(RegFlags::INTERNAL))
        })
}

/// Whether each register of an instruction is chosen by something other than the allocator.
pub(super) fn pins_all(function: &Function, instruction: Instruction) -> bool {
    let opcode = instruction.opcode;
    instruction.is_inline_asm()
        || opcode.has(Property::CALL | Property::RETURN | Property::INDIRECT_BRANCH)
        || opcode.has_trait(Trait::VOPD)
        // A pseudo may become several instructions, which write before they have read.
        || function.subtarget().base_size(opcode) == 0 && !opcode.has(Property::META)
        || opcode.is(Kind::SPILL | Kind::MAI | Kind::WMMA | Kind::SWMMAC)
        // Indexing reaches registers that no operand names.
        || opcode.is(Kind::VALU | Kind::SALU) && opcode.implicit_uses().contains(&reg::M0)
}

/// Whether it may see lanes of a VGPR that were off when the VGPR was last written.
pub(super) fn crosses_lanes(instruction: Instruction) -> bool {
    let opcode = instruction.opcode;
    opcode.is(Kind::DPP | Kind::VINTERP | Kind::VINTRP | Kind::LDSDIR)
        || opcode.has(Property::CONVERGENT)
            && !opcode.is(Kind::VOPC)
            && !opcode.has(Property::COMPARE)
            && opcode != op::V_READFIRSTLANE_B32
}

/// Whether an implicit operand can follow its web: it restates a tuple that an explicit operand is
/// part of, or it is a mask that the long encoding would name.
pub(super) fn can_follow(instruction: Instruction, position: usize, operand: RegOperand) -> bool {
    let opcode = instruction.opcode;
    if position < instruction.operands.len() - instruction.extra_implicit().len() {
        return opcode.is(Kind::VOP2 | Kind::VOPC) && opcode.mapped(OpcodeMap::ToE64).is_some();
    }
    let mut explicit = instruction.regs().filter(|other| !other.is(RegFlags::IMPLICIT));
    opcode.is(Kind::VALU | Kind::SALU)
        && !instruction.reads(reg::M0)
        && explicit.any(|other| other.overlaps(operand))
}

/// Whether it may write only half of the VGPR that it names as its result.
pub(super) fn keeps_a_half(subtarget: &Subtarget, instruction: Instruction) -> bool {
    let (opcode, name) = (instruction.opcode, instruction.opcode.name());
    // The first type in a name is that of the result.
    let is_type = |word: &&str| word.trim_start_matches(['B', 'F', 'I', 'U']).parse::<u8>().is_ok();
    opcode.is(Kind::VALU)
        && name.as_bytes().windows(2).any(|pair| pair == b"16")
        && !name.starts_with("V_PK_")
        && !subtarget.zeroes_high_half(opcode)
        && !name.split('_').find(is_type).is_some_and(|ty| ty.ends_with("32") || ty.ends_with("64"))
}

/// Whether all the bits that it reads may be seen, unlike those of a tuple that arithmetic reads.
pub(super) fn shows_sources(instruction: Instruction) -> bool {
    let opcode = instruction.opcode;
    !opcode.is(Kind::VALU | Kind::SALU) && !opcode.has(Property::META)
        || opcode.has(Property::MOVE_IMMEDIATE | Property::CALL | Property::RETURN)
}

/// Whether an instruction that writes exec may turn lanes off, and whether it may turn any on.
pub(super) fn exec_change(subtarget: &Subtarget, instruction: Instruction) -> [bool; 2] {
    let starts = |prefix| instruction.opcode.name().starts_with(prefix);
    let has_old_exec = instruction.reads(subtarget.exec());
    let is_masked =
        instruction.operands.get(1).and_then(|first| first.phys()) == Some(subtarget.exec());
    let only_adds = has_old_exec && starts("S_OR_");
    let only_removes = has_old_exec && starts("S_AND_")
        || is_masked && starts("S_ANDN2_B")
        || instruction.opcode.has_trait(Trait::CMPX);
    [!only_adds, !only_removes]
}

/// Whether an instruction that writes exec may turn on lanes that neither of its sources has.
pub(super) fn makes_up_lanes(instruction: Instruction) -> bool {
    let operations = ["S_NOT_", "S_NAND_", "S_NOR_", "S_XNOR_", "S_ORN", "S_WQM_"];
    operations.iter().any(|start| instruction.opcode.name().starts_with(start))
}
