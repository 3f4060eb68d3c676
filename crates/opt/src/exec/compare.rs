//! `mask = V_CMP a, b; saved = S_AND_SAVEEXEC mask` becomes `saved = S_MOV exec; V_CMPX a, b`.
//!
//! From gfx10.3 on, that spares the scalar unit the wait for the vector result.

use lanefold_mir::analysis::{Liveness, between};
use lanefold_mir::{Inst, Operand, Reg, RegFlags, RegOperand, only_if};
use lanefold_target::{OpcodeMap, feature, op, reg};
use rustc_hash::FxHashSet;

use crate::Rule;
use crate::compare::recast;
use crate::editor::{Editor, Step};
use crate::lanes::for_wave;

/// How many instructions before the save the compare may come.
const WINDOW: usize = 20;

/// Adds the compare's sources, which are now read later than they were, to `delayed`.
pub(super) fn run(
    editor: &mut Editor,
    liveness: &Liveness,
    save: Inst,
    delayed: &mut FxHashSet<Reg>,
) -> Option<()> {
    let subtarget = editor.subtarget();
    let instruction = editor.inst(save);
    let is_save =
        instruction.opcode == for_wave(subtarget, [op::S_AND_SAVEEXEC_B32, op::S_AND_SAVEEXEC_B64]);
    only_if(is_save && subtarget.has(feature::GFX10_3_INSTS))?;
    let (saved, mask) = instruction.operands[0].phys().zip(instruction.operands[1].phys())?;
    let compare = editor
        .code_before(save)
        .take(WINDOW)
        .find(|&inst| editor.writes(inst, RegOperand::read(mask)))?;
    let comparison = editor.inst(compare);
    let opcode = comparison.opcode.mapped(OpcodeMap::ToCmpx)?;
    only_if(comparison.operands[0].phys() == Some(mask) && comparison.defs().count() == 1)?;

    // The compare moves down to just after the save, so all that it reads, MODE too, must last
    // until then.
    let inputs = || comparison.regs().skip(1);
    let disturbs =
        |inst| inputs().any(|input| editor.writes(inst, input)) || editor.inst(inst).reads(mask);
    only_if(!between(editor, compare, save, WINDOW)?.any(disturbs))?;
    only_if(!inputs().any(|input| input.overlaps(RegOperand::read(saved))))?;
    // V_CMPX writes neither the mask nor SCC.
    only_if(
        ![mask, reg::SCC]
            .into_iter()
            .any(|register| liveness.is_live_after(editor, save, register)),
    )?;

    let cmpx = recast(editor, comparison, opcode, None)?;
    let keep_exec =
        [RegOperand::write(saved), RegOperand::read(subtarget.exec())].map(Operand::from);
    let keep_exec = editor.draft(for_wave(subtarget, [op::S_MOV_B32, op::S_MOV_B64]), keep_exec);

    let passed: Vec<_> = between(editor, compare, save, WINDOW)?.collect();
    let inputs: Vec<_> = inputs().collect();
    editor.commit(
        Rule::CompareExec,
        &[Step::Remove(compare), Step::InsertBefore(save, keep_exec), Step::Replace(save, cmpx)],
    )?;
    passed.into_iter().for_each(|inst| {
        inputs.iter().for_each(|&input| editor.clear_kills(inst, |killed| killed.overlaps(input)))
    });
    delayed
        .extend(inputs.iter().filter(|input| !input.is(RegFlags::IMPLICIT)).map(|input| input.reg));
    Some(())
}
