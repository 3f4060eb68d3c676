//! The pseudos that turn lanes off: `SI_IF`, `SI_IF_BREAK` and the two that close a loop.

use lanefold_mir::analysis::{between, changes_exec};
use lanefold_mir::{Draft, Function, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Kind, Name, Opcode, Property, Trait, op, reg};

use super::{Lowering, WINDOW};
use crate::Rule;
use crate::editor::Step;

fn is_branch(function: &Function, inst: Inst) -> bool {
    let instruction = function.inst(inst);
    instruction.opcode.has(Property::BRANCH | Property::BARRIER)
        || instruction.operands.iter().any(|operand| operand.block().is_some())
}

/// Whether the successors of the block are where `pseudo` and the code after it lead. The verifier,
/// like llc's, asks that only of real branches.
fn has_right_edges(function: &Function, pseudo: Inst, target: Operand) -> Option<()> {
    let (block, target) = (function.block_of(pseudo)?, target.block()?);
    let successors = || function[block].successor_blocks();
    let next = match function.code_after(pseudo).find(|&inst| is_branch(function, inst)) {
        None => function.block_after(block)?,
        Some(last) if function.opcode(last) == op::S_BRANCH => {
            function.inst(last).operands[0].block()?
        }
        Some(_) => return only_if(successors().any(|successor| successor == target)),
    };
    let is_listed = |wanted| successors().any(|successor| successor == wanted);
    only_if(
        is_listed(target) && is_listed(next) && successors().all(|to| to == target || to == next),
    )
}

impl Lowering<'_, '_> {
    /// Puts `code`, and then a branch to `target`, in the place of the terminator `pseudo`. `steps`
    /// is the rest of the edit.
    pub(super) fn replace_terminator(
        &mut self,
        rule: Rule,
        pseudo: Inst,
        mut steps: Vec<Step>,
        code: impl IntoIterator<Item = Draft>,
        (opcode, target): (Opcode, Operand),
    ) -> Option<()> {
        let editor = &mut *self.editor;
        has_right_edges(editor, pseudo, target)?;
        let is_terminator = |inst: &Inst| editor.opcode(*inst).has(Property::TERMINATOR);
        let mut split = None;
        for draft in code {
            // Plain instructions cannot follow a terminator, so they get a block of their own.
            if !draft.opcode.has(Property::TERMINATOR) {
                split = editor.previous_inst(pseudo).filter(is_terminator);
            }
            steps.push(Step::InsertBefore(pseudo, draft));
        }
        let split = split.filter(|last| self.splits.last() != Some(last));
        if split.is_some() {
            let earlier = || editor.code_before(pseudo).take_while(is_terminator);
            only_if(!earlier().any(|inst| is_branch(editor, inst)))?;
            only_if(editor.can_split(editor.block_of(pseudo)?))?;
        }

        // The `_term` copies that follow belong to both edges, so the branch comes after them.
        let copies = editor.code_after(pseudo).take_while(|&inst| !is_branch(editor, inst));
        let branch = editor.draft(opcode, [target]);
        steps.push(Step::InsertAfter(copies.last().unwrap_or(pseudo), branch));
        steps.push(Step::Remove(pseudo));
        editor.commit(rule, &steps)?;
        self.splits.extend(split);
        Some(())
    }

    /// The `SI_END_CF` that alone reads the result of `SI_IF`, if it may as well be given all of
    /// the old exec. That is so if the lanes which went in are all still active there.
    ///
    /// As in llc, one that stands earlier in the layout, and so is already lowered, does not count.
    fn end_for_all_lanes(&self, pseudo: Inst) -> Option<Inst> {
        let editor = &*self.editor;
        let result = editor.inst(pseudo).reg(0).filter(|result| result.sub.is_none())?;
        let data = &editor[result.reg.virt()?];
        let end = data.only_user().filter(|&end| editor.opcode(end) == op::SI_END_CF)?;
        let never_runs = !self.regions.is_reached(editor.block_of(pseudo)?);
        (data.def_count() == 1 && (self.regions.is_balanced(end) || never_runs)).then_some(end)
    }

    /// ```text
    /// saved = COPY exec
    /// taken = S_AND saved, condition
    /// result = S_XOR taken, saved      ; or `saved` itself is the result
    /// exec = S_MOV_term taken
    /// S_CBRANCH_EXECZ target
    /// ```
    pub(super) fn lower_if(&mut self, pseudo: Inst) -> Option<()> {
        let &[result, condition, target, ..] = self.editor.inst(pseudo).operands else {
            return None;
        };
        let end = self.end_for_all_lanes(pseudo);
        let saved = if end.is_some() { result.virt()? } else { self.new_mask()? };
        let taken = self.new_mask()?;
        let sets_scc = self.scc.is_live_after(self.editor, pseudo);
        let (editor, masks) = (&*self.editor, self.masks);
        let is_marked_dead = |scc: RegOperand| scc.reg == reg::SCC.into() && scc.is(RegFlags::DEAD);
        let [read_saved, read_taken] = [saved, taken].map(RegOperand::read);

        // The copy claims to write exec, which keeps vector code from being moved across it.
        let mut save = editor.draft(op::COPY, [RegOperand::write(saved).into(), masks.read_exec()]);
        save.operands.push(RegOperand::write(masks.exec).with(RegFlags::IMPLICIT).into());
        let and = editor
            .draft(masks.and, [RegOperand::write(taken).into(), read_saved.into(), condition]);
        let and = if sets_scc && end.is_some() { and } else { and.with_dead_scc() };
        let xor = end.is_none().then(|| {
            let xor = editor.draft(masks.xor, [result, read_taken.into(), read_saved.into()]);
            if editor.inst(pseudo).defs().any(is_marked_dead) { xor.with_dead_scc() } else { xor }
        });
        let last_read = read_taken.with(RegFlags::KILLED).into();
        let write = editor.draft(masks.move_term, [masks.write_exec(), last_read]);

        let code = [save, and].into_iter().chain(xor).chain([write]);
        self.replace_terminator(
            Rule::LowerIf,
            pseudo,
            Vec::new(),
            code,
            (op::S_CBRANCH_EXECZ, target),
        )?;
        self.full_restores.extend(end);
        self.combine_masks(self.editor[taken].only_def()?);
        Some(())
    }

    /// Whether `mask` has no bit for a lane that is inactive at `reader`. Compares and carries
    /// write 0 for such lanes; other vector instructions with a scalar result do not.
    fn has_only_active_lanes(&self, mask: Operand, reader: Inst) -> Option<()> {
        let editor = &*self.editor;
        let def = editor[mask.virt()?].only_def()?;
        let instruction = editor.inst(def);
        let opcode = instruction.opcode;
        let position = if opcode.has_trait(Trait::CMP) { 0 } else { 1 };
        only_if(opcode.is(Kind::VALU) && opcode.position(Name::SDST) == Some(position))?;
        // DPP switches further lanes off, and says nothing of their bits.
        only_if(!opcode.is(Kind::DPP) && instruction.reg(position)?.same_place(mask.reg()?))?;
        only_if(!between(editor, def, reader, WINDOW)?.any(|inst| changes_exec(editor, inst)))
    }

    /// `leaving = S_AND exec, condition; result = S_OR leaving, left`
    pub(super) fn lower_break(&mut self, pseudo: Inst) -> Option<()> {
        let &[result, mut condition, left, ..] = self.editor.inst(pseudo).operands else {
            return None;
        };
        let (masks, mut steps) = (self.masks, Vec::new());
        if self.has_only_active_lanes(condition, pseudo).is_none() {
            let leaving = self.new_mask()?;
            if condition.reg().zip(left.reg()).is_some_and(|(a, b)| a.reg == b.reg) {
                condition = condition.plain();
            }
            let operands = [RegOperand::write(leaving).into(), masks.read_exec(), condition];
            steps.push(Step::InsertBefore(pseudo, self.editor.draft(masks.and, operands)));
            condition = RegOperand::read(leaving).into();
        }
        steps.push(Step::Replace(pseudo, self.editor.draft(masks.or, [result, condition, left])));
        self.editor.commit(Rule::LowerBreak, &steps)?;
        if steps.len() > 1 {
            self.combine_masks(self.editor.previous_inst(pseudo)?);
        }
        self.combine_masks(pseudo);
        Some(())
    }

    /// `exec = S_ANDN2_term exec, left; S_CBRANCH_EXECNZ header`
    pub(super) fn lower_loop(&mut self, pseudo: Inst) -> Option<()> {
        let &[left, header, ..] = self.editor.inst(pseudo).operands else { return None };
        let masks = self.masks;
        let code =
            [self.editor.draft(masks.and_not_term, [masks.write_exec(), masks.read_exec(), left])];
        self.replace_terminator(
            Rule::LowerLoop,
            pseudo,
            Vec::new(),
            code,
            (op::S_CBRANCH_EXECNZ, header),
        )
    }

    /// The code before this pseudo has already dropped the lanes that are done.
    pub(super) fn lower_waterfall(&mut self, pseudo: Inst) -> Option<()> {
        let branch = Draft { opcode: op::S_CBRANCH_EXECNZ, ..self.editor.inst(pseudo).to_draft() };
        has_right_edges(self.editor, pseudo, branch.operands[0])?;
        self.editor.replace(Rule::LowerLoop, pseudo, branch)
    }
}
