//! The `killed` and `dead` flags, as the register allocator takes them.
//!
//! From here on llc works with live intervals. These drop the `killed` flags of the registers that
//! they cover, and mark the results that nothing reads.

use lanefold_mir::analysis::changes_exec;
use lanefold_mir::{Function, Inst, RegFlags, RegOperand, VReg, only_if};
use lanefold_target::{UnitSet, op, reg};

use crate::Rule;
use crate::editor::{Editor, Step};

/// How many instructions after a result its overwriting is looked for.
const WINDOW: usize = 4;

/// Drops the `killed` flags of virtual registers, arguments and, if it decides a branch, VCC.
pub(super) fn clear_kills(editor: &mut Editor) {
    let mut covered = UnitSet::default();
    for entry in editor.blocks().take(1) {
        editor[entry].live_ins.iter().for_each(|argument| covered.insert(argument.reg));
    }
    if editor.blocks().any(|block| super::negated::vcc_branch(editor, block).is_some()) {
        covered.insert(reg::VCC);
    }
    let is_covered = |killed: RegOperand| killed.reg.phys().is_none_or(|reg| covered.overlaps(reg));
    for block in editor.blocks() {
        let mut next = editor.first_inst(block);
        while let Some(inst) = next {
            next = editor.next_inst(inst);
            if editor.inst(inst).regs().any(|used| used.is(RegFlags::KILLED)) {
                editor.clear_kills(inst, is_covered);
            }
        }
    }
}

/// Whether all of `register` is soon written again, for the same lanes, before it is read.
fn is_overwritten(function: &Function, inst: Inst, register: VReg) -> bool {
    let mentions = |inst| function.inst(inst).regs().filter(|named| named.reg == register.into());
    let mut following = function.code_after(inst).take(WINDOW);
    let next =
        following.find(|&next| changes_exec(function, next) || mentions(next).next().is_some());
    let is_plain_write = |named: RegOperand| named.is_def() && named.sub.is_none();
    let only_writes = |inst| mentions(inst).count() == 1 && mentions(inst).all(is_plain_write);
    only_writes(inst) && !changes_exec(function, inst) && next.is_some_and(only_writes)
}

pub(super) fn mark_dead_results(editor: &mut Editor) {
    for block in editor.blocks() {
        editor.walk(block, |editor, inst| {
            for position in 0..editor.opcode(inst).def_count() {
                mark_dead(editor, inst, position);
            }
        });
    }
}

#[inline]
fn mark_dead(editor: &mut Editor, inst: Inst, position: usize) -> Option<()> {
    let mut result = editor.inst(inst).reg(position).filter(|result| result.is_def())?;
    let register = result.reg.virt().filter(|_| !result.is(RegFlags::DEAD))?;
    let data = &editor[register];
    if data.use_count() > 0 {
        // A value of its own gets a register of its own, which frees the allocator's hand.
        only_if(data.def_count() > 1 && editor.opcode(inst) != op::PHI)?;
        only_if(!data.whole_wave && is_overwritten(editor, inst, register))?;
        let class = data.class()?;
        result.reg = editor.new_vreg(class).into();
    } else {
        // A later write of one part would read the others.
        only_if(data.def_count() == 1)?;
    }
    let dead = result.with(RegFlags::DEAD).into();
    editor.commit(Rule::MarkDead, &[Step::SetOperand(inst, position, dead)])
}
