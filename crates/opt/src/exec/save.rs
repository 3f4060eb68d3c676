//! Saving exec, combining it with a mask and writing it back, in fewer instructions.

use lanefold_mir::analysis::{Liveness, between, writes_exec};
use lanefold_mir::{Function, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::op;

use crate::Rule;
use crate::editor::{Editor, Step};
use crate::lanes::{depends_on_exec, for_wave, is_exec, is_mask_operation, saving_form};

/// How many instructions before the terminators the copy to exec may come.
const NEAR_END: usize = 5;
/// How many instructions before that the copy of exec may come.
const WINDOW: usize = 26;

/// The result and source of a plain copy between whole registers.
fn scalar_copy(function: &Function, inst: Inst) -> Option<[RegOperand; 2]> {
    let instruction = function.inst(inst);
    // The copy that saves exec claims to write it too, to keep vector code from being moved across.
    let writes_no_more = instruction.defs().skip(1).all(|other| is_exec(function, other.into()));
    only_if(
        matches!(instruction.opcode, op::COPY | op::S_MOV_B32 | op::S_MOV_B64) && writes_no_more,
    )?;
    Some([instruction.reg(0)?, instruction.reg(1)?])
        .filter(|sides| sides.iter().all(|side| side.sub.is_none()))
}

fn is_register(operand: Operand, register: RegOperand) -> bool {
    operand.reg().is_some_and(|operand| operand.same_place(register))
}

/// Looks at the copy to exec that comes at or shortly before `end`.
pub(super) fn run(editor: &mut Editor, liveness: &Liveness, end: Inst) -> Option<()> {
    let copy_with_exec = |inst, side: usize| {
        let sides =
            scalar_copy(editor, inst).filter(|sides| is_exec(editor, sides[side].into()))?;
        Some((inst, sides[1 - side]))
    };
    let tail = || [end].into_iter().chain(editor.code_before(end)).take(NEAR_END);
    let (write, mask) = tail().find_map(|inst| copy_with_exec(inst, 0))?;
    let save = editor.code_before(write).take(WINDOW).find_map(|inst| copy_with_exec(inst, 1));

    let combine = editor.code_before(write).take(WINDOW).find(|&inst| editor.writes(inst, mask))?;
    let is_needed_later = match mask.reg.virt() {
        Some(register) => {
            let readers = between(editor, combine, write, WINDOW)?.chain([write]);
            let reads = readers
                .flat_map(|inst| editor.inst(inst).regs())
                .filter(|used| used.reg == mask.reg);
            reads.count() != editor[register].use_count() as usize
        }
        None => liveness.is_live_after(editor, write, mask.reg.phys()?),
    };
    only_if(!is_needed_later && is_register(editor.inst(combine).operands[0], mask))?;
    match save {
        Some((save, saved)) => save_and_write(editor, [save, combine, write], saved, mask),
        None => write_directly(editor, [combine, write], mask),
    }
}

/// `mask = S_AND exec, x; exec = COPY mask` becomes `exec = S_AND exec, x`.
fn write_directly(
    editor: &mut Editor,
    [combine, write]: [Inst; 2],
    mask: RegOperand,
) -> Option<()> {
    let mut draft = editor.inst(combine).to_draft();
    only_if(editor.code_before(write).next() == Some(combine) && mask.is(RegFlags::KILLED))?;
    only_if(is_mask_operation(editor.subtarget(), draft.opcode))?;
    only_if(draft.operands[1..3].iter().any(|&source| is_exec(editor, source)))?;
    draft.operands[0] = RegOperand::write(editor.subtarget().exec()).into();
    editor.commit(Rule::WriteExec, &[Step::Replace(combine, draft), Step::Remove(write)])
}

/// `saved = COPY exec; mask = S_AND saved, x; exec = COPY mask` becomes `saved = S_AND_SAVEEXEC x`.
fn save_and_write(
    editor: &mut Editor,
    [save, combine, write]: [Inst; 3],
    saved: RegOperand,
    mask: RegOperand,
) -> Option<()> {
    let instruction = editor.inst(combine);
    let &[_, first, second, _scc] = instruction.operands else { return None };
    let exec_is_first = is_register(first, saved);
    let other =
        if exec_is_first { second } else { Some(first).filter(|_| is_register(second, saved))? };
    let opcode = saving_form(editor.subtarget(), instruction.opcode, exec_is_first)?;
    only_if(!other.reg().is_some_and(|other| other.overlaps(saved)))?;

    // The save moves down to the operation, and the write of exec moves up to it.
    let stops_save = |inst| writes_exec(editor, inst) || editor.touches(inst, saved);
    let stops_write = |inst| writes_exec(editor, inst) || depends_on_exec(editor, inst);
    only_if(!between(editor, save, combine, WINDOW)?.any(stops_save))?;
    only_if(!between(editor, combine, write, WINDOW)?.any(stops_write))?;

    let merged = editor.draft(opcode, [RegOperand::write(saved.reg).into(), other.plain()]);
    let mut steps = vec![Step::Remove(save), Step::Replace(combine, merged)];
    for reader in
        between(editor, combine, write, WINDOW)?.filter(|&inst| editor.inst(inst).reads_part(mask))
    {
        let mut draft = editor.inst(reader).to_draft();
        for used in draft.regs_mut().filter(|used| used.overlaps(mask)) {
            only_if(used.same_place(mask))?;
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

/// `saved = S_OR_SAVEEXEC x; exec = S_XOR exec, saved` becomes `saved = S_ANDN2_SAVEEXEC x`:
/// both leave `x & ~exec`.
pub(super) fn merge_else(editor: &mut Editor, flip: Inst) -> Option<()> {
    let subtarget = editor.subtarget();
    let save = editor.code_before(flip).next()?;
    let (or, xor) = (editor.inst(save), editor.inst(flip));
    only_if(or.opcode == for_wave(subtarget, [op::S_OR_SAVEEXEC_B32, op::S_OR_SAVEEXEC_B64]))?;
    only_if(xor.opcode == for_wave(subtarget, [op::S_XOR_B32, op::S_XOR_B64]))?;
    let saved = or.reg(0).filter(|&saved| !is_exec(editor, saved.into()) && saved.sub.is_none())?;
    let &[result, a, b, _scc] = xor.operands else { return None };
    let flips = |(exec, other)| is_exec(editor, exec) && is_register(other, saved);
    only_if(is_exec(editor, result) && [(a, b), (b, a)].into_iter().any(flips))?;

    let opcode = for_wave(subtarget, [op::S_ANDN2_SAVEEXEC_B32, op::S_ANDN2_SAVEEXEC_B64]);
    let merged =
        editor.draft(opcode, [RegOperand::write(saved.reg).into(), or.operands[1].plain()]);
    editor.commit(Rule::ElseMask, &[Step::Replace(save, merged), Step::Remove(flip)])
}
