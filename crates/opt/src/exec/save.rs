//! Saving exec, combining it with a mask and writing it back, in fewer instructions.

use lanefold_mir::analysis::{Liveness, between};
use lanefold_mir::{Function, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{PhysReg, op, reg};

use super::logic::{for_wave, is_mask_operation, saving_form};
use super::{depends_on_exec, is_exec, writes};
use crate::Rule;
use crate::editor::{Editor, Step};

/// How many instructions before the terminators the copy to exec may come.
const NEAR_END: usize = 5;
/// How many instructions before that the copy of exec may come.
const WINDOW: usize = 26;

/// The result and source of a plain copy between physical registers.
fn scalar_copy(function: &Function, inst: Inst) -> Option<(PhysReg, PhysReg)> {
    let instruction = function.inst(inst);
    // The copy that saves exec claims to write it too, to keep vector code from being moved across.
    let writes_no_more = instruction.defs().skip(1).all(|other| is_exec(function, other.into()));
    only_if(
        matches!(instruction.opcode, op::COPY | op::S_MOV_B32 | op::S_MOV_B64) && writes_no_more,
    )?;
    instruction.operands[0].phys().zip(instruction.operands[1].phys())
}

/// Looks at the copy to exec that comes at or shortly before `end`.
pub(super) fn run(editor: &mut Editor, liveness: &Liveness, end: Inst) -> Option<()> {
    let exec = editor.subtarget().exec();
    let is_write = |inst| Some((inst, scalar_copy(editor, inst).filter(|&(to, _)| to == exec)?.1));
    let (write, mask) =
        [end].into_iter().chain(editor.code_before(end)).take(NEAR_END).find_map(is_write)?;
    only_if(!liveness.is_live_after(editor, write, mask))?;
    let is_save =
        |inst| Some((inst, scalar_copy(editor, inst).filter(|&(_, from)| from == exec)?.0));
    let save = editor.code_before(write).take(WINDOW).find_map(is_save);
    match save {
        Some((save, saved)) => save_and_write(editor, [save, write], saved, mask),
        None => write_directly(editor, write, mask),
    }
}

/// `mask = S_AND exec, x; exec = COPY mask` becomes `exec = S_AND exec, x`.
fn write_directly(editor: &mut Editor, write: Inst, mask: PhysReg) -> Option<()> {
    let combine = editor.code_before(write).next()?;
    let mut draft = editor.inst(combine).to_draft();
    only_if(
        is_mask_operation(editor.subtarget(), draft.opcode)
            && draft.operands[0].phys() == Some(mask),
    )?;
    only_if(
        draft.operands[1..3].iter().any(|&source| is_exec(editor, source))
            && editor.inst(write).reg(1)?.is(RegFlags::KILLED),
    )?;
    draft.operands[0] = RegOperand::write(editor.subtarget().exec()).into();
    editor.commit(Rule::WriteExec, &[Step::Replace(combine, draft), Step::Remove(write)])
}

/// `saved = COPY exec; mask = S_AND saved, x; exec = COPY mask` becomes `saved = S_AND_SAVEEXEC x`.
fn save_and_write(
    editor: &mut Editor,
    [save, write]: [Inst; 2],
    saved: PhysReg,
    mask: PhysReg,
) -> Option<()> {
    let combine = between(editor, save, write, WINDOW)?.find(|&inst| writes(editor, inst, mask))?;
    let instruction = editor.inst(combine);
    let &[result, first, second, _scc] = instruction.operands else { return None };
    let exec_is_first = first.phys() == Some(saved);
    let other = if exec_is_first {
        second
    } else {
        Some(first).filter(|_| second.phys() == Some(saved))?
    };
    let opcode = saving_form(editor.subtarget(), instruction.opcode, exec_is_first)?;
    only_if(
        result.phys() == Some(mask) && !other.phys().is_some_and(|other| other.overlaps(saved)),
    )?;

    // The save moves down to the operation, and the write of exec moves up to it.
    let stops_save = |inst| {
        writes(editor, inst, reg::EXEC)
            || writes(editor, inst, saved)
            || editor.inst(inst).reads(saved)
    };
    let stops_write = |inst| {
        writes(editor, inst, reg::EXEC)
            || writes(editor, inst, mask)
            || depends_on_exec(editor, inst)
    };
    only_if(
        !between(editor, save, combine, WINDOW)?.any(stops_save)
            && !between(editor, combine, write, WINDOW)?.any(stops_write),
    )?;

    let other = other
        .reg()
        .map_or(other, |other| RegOperand { flags: other.flags & RegFlags::UNDEF, ..other }.into());
    let mut steps = vec![
        Step::Remove(save),
        Step::Replace(combine, editor.draft(opcode, [RegOperand::write(saved).into(), other])),
    ];
    for reader in
        between(editor, combine, write, WINDOW)?.filter(|&inst| editor.inst(inst).reads(mask))
    {
        let mut draft = editor.inst(reader).to_draft();
        for used in draft.regs_mut().filter(|used| used.overlaps(RegOperand::read(mask))) {
            only_if(used.reg == mask.into())?;
            *used = RegOperand {
                reg: editor.subtarget().exec().into(),
                ..used.without(RegFlags::RENAMABLE)
            };
        }
        steps.push(Step::Replace(reader, draft));
    }
    steps.push(Step::Remove(write));
    editor.commit(Rule::SaveExec, &steps)
}

/// `saved = S_OR_SAVEEXEC x; exec = S_XOR exec, saved` becomes `saved = S_ANDN2_SAVEEXEC x`: both leave `x & ~exec`.
pub(super) fn merge_else(editor: &mut Editor, flip: Inst) -> Option<()> {
    let subtarget = editor.subtarget();
    let save = editor.code_before(flip).next()?;
    let (or, xor) = (editor.inst(save), editor.inst(flip));
    only_if(or.opcode == for_wave(subtarget, [op::S_OR_SAVEEXEC_B32, op::S_OR_SAVEEXEC_B64]))?;
    only_if(xor.opcode == for_wave(subtarget, [op::S_XOR_B32, op::S_XOR_B64]))?;
    let saved = or.operands[0].phys().filter(|saved| !saved.overlaps(reg::EXEC))?;
    let exec = Some(subtarget.exec());
    let registers = [0, 1, 2].map(|position| xor.operands[position].phys());
    only_if(registers == [exec, exec, Some(saved)] || registers == [exec, Some(saved), exec])?;

    let source: Operand = or.reg(1).map_or(or.operands[1], |source| {
        RegOperand { flags: source.flags & RegFlags::UNDEF, ..source }.into()
    });
    let opcode = for_wave(subtarget, [op::S_ANDN2_SAVEEXEC_B32, op::S_ANDN2_SAVEEXEC_B64]);
    let merged = editor.draft(opcode, [RegOperand::write(saved).into(), source]);
    editor.commit(Rule::ElseMask, &[Step::Replace(save, merged), Step::Remove(flip)])
}
