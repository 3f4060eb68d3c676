//! `dead-mi-elimination`: removes instructions that have no effect and no result that is read.

use cranelift_entity::EntitySet;
use lanefold_mir::analysis::{DepthFirst, Liveness};
use lanefold_mir::{Access, Block, Function, Inst, RegFlags, RegOperand, VReg, only_if};
use lanefold_target::{Bank, Property, UnitSet, op};

use crate::Rule;
use crate::editor::{Editor, Step};

pub(crate) fn run(editor: &mut Editor) {
    let liveness = Liveness::of(editor);
    let read_vectors = read_vectors(editor);
    let order: Vec<_> = DepthFirst::of(editor).reverse_postorder().collect();
    let (mut pending, mut is_pending) = (Vec::new(), EntitySet::new());
    let mut freed = Vec::new();
    let mut sweep_all = true;
    while std::mem::take(&mut sweep_all) {
        pending.extend(order.iter().filter(|&&block| is_pending.insert(block)));
        while let Some(block) = pending.pop() {
            is_pending.remove(block);
            sweep(editor, &liveness, &read_vectors, block, &mut freed);
            // A value that comes round a loop is written in a block that has already had its turn.
            for data in freed.drain(..).map(|register| &editor[register]) {
                let home = data.only_def().and_then(|def| editor.block_of(def));
                pending.extend(home.filter(|&home| is_pending.insert(home)));
                sweep_all |= data.def_count() > 1;
            }
        }
    }
}

/// The physical vector registers that anything reads. A later write does not end the life of such a
/// register: it leaves the inactive lanes as they were, and with 16 bits often the other half.
fn read_vectors(function: &Function) -> UnitSet {
    let operands = function.all_insts().flat_map(|inst| function.inst(inst).regs());
    let read = operands.filter(|used| used.reads()).filter_map(|used| used.reg.phys());
    read.filter(|register| register.bank() != Bank::Scalar).collect()
}

/// Walks `block` backward, and adds to `freed` the registers that lose their last reader.
fn sweep(
    editor: &mut Editor,
    liveness: &Liveness,
    read_vectors: &UnitSet,
    block: Block,
    freed: &mut Vec<VReg>,
) {
    let mut live = liveness.live_out(editor, block);
    let mut next = editor.last_inst(block);
    while let Some(inst) = next {
        next = editor.previous_inst(inst);
        if is_dead(editor, inst, [&live, read_vectors, &editor.environment.reserved])
            && editor.commit(Rule::DeadCode, &[Step::Remove(inst)]).is_some()
        {
            let read = editor.inst(inst).uses().filter_map(|used| used.reg.virt());
            freed.extend(read.filter(|&register| editor[register].use_count() == 0));
        } else {
            forget_other_parts(editor, inst);
            Liveness::step_back(editor, inst, &mut live);
        }
    }
}

/// A write of one part of a register keeps the others. If nothing reads the register, their writers
/// go, and an instruction that stays has to say that there is nothing to keep.
#[inline]
fn forget_other_parts(editor: &mut Editor, inst: Inst) -> Option<()> {
    only_if(!editor.environment.properties.is_ssa)?;
    let keeps_unread = |part: RegOperand| {
        part.is_def() && part.reads() && part.reg.virt().is_some_and(|r| editor[r].use_count() == 0)
    };
    only_if(editor.inst(inst).regs().any(keeps_unread))?;
    let mut draft = editor.inst(inst).to_draft();
    draft.regs_mut().filter(|part| keeps_unread(**part)).for_each(|p| p.flags |= RegFlags::UNDEF);
    editor.replace(Rule::DeadCode, inst, draft)
}

#[inline]
fn is_dead(function: &Function, inst: Inst, needed: [&UnitSet; 3]) -> bool {
    let instruction = function.inst(inst);
    let is_unread = |result: RegOperand| match (result.reg.virt(), result.reg.phys()) {
        (Some(register), _) => {
            let own_reads = || instruction.uses().filter(|used| used.reg == result.reg).count();
            let uses = function[register].use_count() as usize;
            uses == 0
                || result.is(RegFlags::DEAD) && function[register].def_count() > 1
                || uses < instruction.operands.len() && uses == own_reads()
        }
        (_, Some(register)) => !needed.iter().any(|units| units.overlaps(register)),
        _ => true,
    };
    instruction.defs().all(is_unread) && !has_effect(function, inst)
}

pub(crate) fn has_effect(function: &Function, inst: Inst) -> bool {
    let instruction = function.inst(inst);
    let opcode = instruction.opcode;
    // Without a memory operand, nothing says that a load is not volatile.
    let is_plain_access = function.trailer(inst).is_some_and(|trailer| {
        !trailer.access.is_empty() && !trailer.access.contains(Access::ORDERED)
    });
    let is_marker = matches!(
        opcode,
        op::CFI_INSTRUCTION
            | op::EH_LABEL
            | op::GC_LABEL
            | op::ANNOTATION_LABEL
            | op::LOCAL_ESCAPE
            | op::FAKE_USE
            | op::JUMP_TABLE_DEBUG_INFO
    );
    let is_pure = matches!(opcode, op::PHI | op::LIFETIME_START | op::LIFETIME_END);
    !is_pure
        && (opcode.has(
            Property::MAY_STORE | Property::CALL | Property::TERMINATOR | Property::SIDE_EFFECTS,
        ) || opcode.has(Property::MAY_LOAD) && !is_plain_access
            || instruction.may_trap()
            || is_marker
            || instruction.is_debug()
            || instruction.is_inline_asm())
}
