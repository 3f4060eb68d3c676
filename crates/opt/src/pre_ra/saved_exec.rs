//! Copies of exec that are used while exec still holds the same lanes.

use lanefold_mir::analysis::{LiveRange, between, changes_exec};
use lanefold_mir::{Block, RegFlags, only_if};
use lanefold_target::op;

use crate::Rule;
use crate::editor::{Editor, Step};
use crate::lanes::{Masks, is_exec, is_same_register};

/// How many instructions from the end of a block a copy of exec is looked for.
const TAIL: usize = 10;

/// ```text
/// first = S_OR_SAVEEXEC waiting          result = S_OR_SAVEEXEC waiting
/// result = S_AND exec, first       =>
/// exec = S_XOR_term exec, result         exec = S_XOR_term exec, result
/// ```
///
/// The first instruction leaves in exec all the lanes of `first`.
pub(super) fn drop_else_and(
    editor: &mut Editor,
    masks: &Masks,
    scc: &mut LiveRange,
    block: Block,
) -> Option<()> {
    let flip =
        editor.terminators(block).last().filter(|&flip| editor.opcode(flip) == masks.xor_term)?;
    let mask = editor.inst(flip).reg(2).filter(|mask| mask.reg.virt().is_some())?;
    let and = editor.code_before(flip).find(|&inst| editor.writes(inst, mask))?;
    let &[result, exec, first, _scc] = editor.inst(and).operands else { return None };
    only_if(editor.opcode(and) == masks.and && is_exec(editor, exec))?;

    let save = editor.code_before(and).find(|&inst| changes_exec(editor, inst))?;
    only_if(editor.opcode(save) == masks.or_save_exec)?;
    only_if(is_same_register(editor.inst(save).operands[0], first))?;
    let (written, first) = (result.reg()?, first.reg()?);
    let is_in_place = written.same_place(first);
    let saved = &editor[first.reg.virt()?];
    only_if(is_in_place || saved.use_count() == 1 && saved.def_count() == 1)?;
    let is_in_the_way = |inst| {
        editor.writes(inst, first)
            || !is_in_place && editor.inst(inst).regs().any(|named| named.reg == written.reg)
    };
    only_if(!between(editor, save, and, usize::MAX)?.any(is_in_the_way))?;
    only_if(!scc.is_live_after(editor, and))?;
    editor.commit(Rule::ElseSavedMask, &[Step::SetOperand(save, 0, result), Step::Remove(and)])
}

/// `saved = COPY exec; taken = S_AND saved, x` becomes `taken = S_AND exec, x`.
///
/// An `SI_IF` leaves this behind when its `SI_END_CF` has gone.
pub(super) fn read_directly(editor: &mut Editor, masks: &Masks, block: Block) -> Option<()> {
    let copy = editor.code_backward(block).take(TAIL).find(|&inst| {
        editor.opcode(inst) == op::COPY && is_exec(editor, editor.inst(inst).operands[1])
    })?;
    let instruction = editor.inst(copy);
    only_if(instruction.defs().skip(1).all(|other| is_exec(editor, other.into())))?;
    let saved = instruction.reg(0).filter(|saved| saved.sub.is_none())?;
    let data = &editor[saved.reg.virt()?];
    only_if(data.def_count() == 1 && editor.bank_of(saved.reg) == Some(masks.exec.bank()))?;
    only_if(editor.bits_of(saved) == Some(masks.exec.bits()))?;

    let reader = data.only_user()?;
    only_if(!between(editor, copy, reader, TAIL)?.any(|inst| changes_exec(editor, inst)))?;
    let instruction = editor.inst(reader);
    let position =
        instruction.operands.iter().position(|&used| is_same_register(used, saved.into()))?;
    let declared = instruction.opcode.operands().get(position)?;
    only_if(declared.class(editor.subtarget()).is_some() || instruction.opcode == op::COPY)?;
    only_if(instruction.tied_result(position).is_none())?;
    only_if(!instruction.reg(position)?.is(RegFlags::IMPLICIT))?;
    let steps = [Step::Remove(copy), Step::SetOperand(reader, position, masks.read_exec())];
    editor.commit(Rule::ReadExec, &steps)
}
