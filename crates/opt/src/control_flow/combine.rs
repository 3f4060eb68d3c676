//! `a & (a & b)` is `a & b`, and likewise for OR. Lowering makes the first when a condition has
//! already been masked with exec.

use lanefold_mir::analysis::{between, changes_exec, is_unchanged_between};
use lanefold_mir::{Function, Inst, Operand, RegFlags, only_if};
use lanefold_target::op;

use super::{Lowering, WINDOW};
use crate::Rule;
use crate::editor::Step;
use crate::lanes::{is_exec, is_same_register};

/// Whether `operand`, which `reader` reads, holds the lanes that are active at `now`.
fn holds_exec(function: &Function, operand: Operand, reader: Inst, now: Inst) -> Option<()> {
    let copies_exec = |inst| {
        let instruction = function.inst(inst);
        instruction.opcode == op::COPY && is_exec(function, instruction.operands[1])
    };
    let taken = if is_exec(function, operand) {
        reader
    } else {
        let copy = function[operand.virt()?].only_def().filter(|&def| copies_exec(def))?;
        only_if(is_same_register(function.inst(copy).operands[0], operand))?;
        between(function, copy, reader, WINDOW).map(|_| copy)?
    };
    // The copy of an `SI_IF` only claims to write exec.
    let changes = |inst| changes_exec(function, inst) && !copies_exec(inst);
    only_if(taken == now || !between(function, taken, now, WINDOW)?.any(changes))
}

impl Lowering<'_, '_> {
    /// Simplifies `outer`, an AND or an OR that lowering has just made.
    pub(super) fn combine_masks(&mut self, outer: Inst) {
        while [2, 1].into_iter().any(|position| self.skip_inner(outer, position).is_some()) {}
    }

    /// Looks through the instruction that makes the source at `position`.
    fn skip_inner(&mut self, outer: Inst, position: usize) -> Option<()> {
        let editor = &mut *self.editor;
        let operands = editor.inst(outer).operands;
        let (through, repeated) = (operands[position], operands[3 - position]);
        let inner = editor[through.virt()?].only_def()?;
        only_if(editor.opcode(inner) == editor.opcode(outer))?;
        let &[result, a, b, _scc] = editor.inst(inner).operands else { return None };
        only_if(is_same_register(result, through))?;
        let stretch: Vec<_> = between(editor, inner, outer, WINDOW)?.chain([inner]).collect();

        let is_unchanged = |source: Operand| {
            source.reg().is_none_or(|source| {
                !editor.writes(inner, source)
                    && is_unchanged_between(editor, inner, outer, source, WINDOW)
            })
        };
        let is_repeat = |source| {
            is_same_register(source, repeated) && is_unchanged(source)
                || holds_exec(editor, source, inner, outer).is_some()
                    && holds_exec(editor, repeated, outer, outer).is_some()
        };
        let (_, kept) = [(a, b), (b, a)].into_iter().find(|&(source, _)| is_repeat(source))?;
        only_if((!kept.is_reg() || kept.virt().is_some()) && is_unchanged(kept))?;

        let mut steps = vec![Step::SetOperand(outer, position, kept.plain())];
        if editor[through.virt()?].use_count() == 1 && !self.scc.is_live_after(editor, inner) {
            steps.push(Step::Remove(inner));
        }
        editor.commit(Rule::CombineMasks, &steps)?;
        let kept = kept.reg().filter(|kept| !kept.is(RegFlags::UNDEF));
        for inst in stretch {
            if editor.block_of(inst).is_some() {
                editor.clear_kills(inst, |killed| kept.is_some_and(|kept| kept.reg == killed.reg));
            }
        }
        Some(())
    }
}
