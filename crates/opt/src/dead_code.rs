//! `dead-mi-elimination`: removes instructions that have no effect and no result that is read.

use lanefold_mir::analysis::{DepthFirst, Liveness};
use lanefold_mir::{Access, Block, Function, Inst, InstFlags, RegFlags, RegOperand};
use lanefold_target::{Property, UnitSet, op};

use crate::Rule;
use crate::editor::{Editor, Step};

pub(crate) fn run(editor: &mut Editor) {
    let liveness = Liveness::of(editor);
    let mut pending: Vec<_> =
        DepthFirst::of(editor).postorder.into_iter().rev().map(|(block, _)| block).collect();
    let mut is_pending = cranelift_entity::EntitySet::new();
    is_pending.extend(pending.iter().copied());
    while let Some(block) = pending.pop() {
        is_pending.remove(block);
        // A value that comes round a loop is written in a block that has already had its turn.
        sweep(editor, &liveness, block, |freed| {
            pending.extend(is_pending.insert(freed).then_some(freed))
        });
    }
}

/// Walks `block` backward. `revisit` is told of each block that holds a result that has lost its last reader.
fn sweep(editor: &mut Editor, liveness: &Liveness, block: Block, mut revisit: impl FnMut(Block)) {
    let mut live = liveness.live_out(editor, block);
    let mut next = editor.last_inst(block);
    while let Some(inst) = next {
        next = editor.previous_inst(inst);
        if !is_dead(editor, inst, &live)
            || editor.commit(Rule::DeadCode, &[Step::Remove(inst)]).is_none()
        {
            Liveness::step_back(editor, inst, &mut live);
            continue;
        }
        let instruction = editor.inst(inst);
        for data in
            instruction.regs().filter_map(|used| used.reg.virt()).map(|register| &editor[register])
        {
            let home = data
                .only_def()
                .filter(|_| data.use_count() == 0)
                .and_then(|def| editor.block_of(def));
            home.filter(|&home| home != block || instruction.is_phi()).map(&mut revisit);
        }
    }
}

#[inline]
fn is_dead(function: &Function, inst: Inst, live: &UnitSet) -> bool {
    let instruction = function.inst(inst);
    let is_unread = |result: RegOperand| match (result.reg.virt(), result.reg.phys()) {
        (Some(register), _) => {
            let own_reads = || {
                instruction.regs().filter(|used| used.reg == result.reg && !used.is_def()).count()
            };
            let uses = function[register].use_count() as usize;
            uses == 0
                || result.is(RegFlags::DEAD)
                || uses < instruction.operands.len() && uses == own_reads()
        }
        (_, Some(register)) => {
            !live.overlaps(register) && !function.environment.reserved.overlaps(register)
        }
        _ => true,
    };
    instruction.defs().all(is_unread) && !has_effect(function, inst)
}

fn has_effect(function: &Function, inst: Inst) -> bool {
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
            || opcode.has(Property::MAY_RAISE_FP_EXCEPTION)
                && !instruction.flags.contains(InstFlags::NO_FP_EXCEPT)
            || is_marker
            || instruction.is_debug()
            || instruction.is_inline_asm())
}
