//! The pseudos that turn lanes on again: `SI_ELSE` and `SI_END_CF`.
//!
//! Both act from the top of their block. The copies that stand for its PHIs come before them, and
//! are meant for all the lanes that meet there.

use std::iter::successors;

use lanefold_mir::{Draft, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Property, classes, op};

use super::Lowering;
use crate::Rule;
use crate::editor::Step;

impl Lowering<'_, '_> {
    /// What stands between the ceiling and `pseudo`, nearest first.
    fn above(&self, pseudo: Inst) -> impl Iterator<Item = Inst> {
        let previous = |&inst: &Inst| self.editor.previous_inst(inst);
        successors(previous(&pseudo), previous).take_while(|&inst| Some(inst) != self.ceiling)
    }

    /// The last instruction between the ceiling and `pseudo` that writes `mask`.
    fn writer_above(&self, pseudo: Inst, mask: RegOperand) -> Option<Inst> {
        let editor = &*self.editor;
        let only_def = mask.reg.virt().and_then(|register| editor[register].only_def());
        only_if(only_def.is_none_or(|def| editor.block_of(def) == editor.block_of(pseudo)))?;
        self.above(pseudo).find(|&inst| editor.writes(inst, mask))
    }

    /// The first place for new code after `limit`, or else in the block of `pseudo`.
    fn top(&self, pseudo: Inst, limit: Option<Inst>) -> Option<Inst> {
        let editor = &*self.editor;
        let first = match limit {
            Some(limit) => editor.next_inst(limit),
            None => editor.first_inst(editor.block_of(pseudo)?),
        };
        successors(first, |&inst| editor.next_inst(inst))
            .find(|&inst| !editor.inst(inst).is_phi() && !editor.is_bundled(inst))
    }

    /// `mask` as an operand of an instruction that stands above the code before `pseudo`.
    fn hoisted(&self, pseudo: Inst, mask: RegOperand) -> Operand {
        let editor = &*self.editor;
        let has_other_readers = mask.reg.virt().is_none_or(|mask| editor[mask].use_count() > 1);
        let is_read =
            |inst| editor.inst(inst).regs().any(|used| used.reg == mask.reg || used.overlaps(mask));
        let lives_on =
            mask.is(RegFlags::KILLED) && has_other_readers && self.above(pseudo).any(is_read);
        if lives_on { mask.without(RegFlags::KILLED) } else { mask }.into()
    }

    /// The steps that put `draft`, which overwrites SCC, before `place`. If SCC is needed there, a
    /// register keeps it meanwhile.
    fn insert_sparing_scc(&mut self, place: Inst, draft: Draft) -> Option<Vec<Step>> {
        let editor = &mut *self.editor;
        if !self.scc.is_live_before(editor, place) {
            return Some(vec![Step::InsertBefore(place, draft)]);
        }
        only_if(!editor.environment.properties.no_vregs)?;
        let kept = editor.new_vreg(classes::SReg_32);
        let [zero, one] = [0, 1].map(Operand::Imm);
        let save = editor.draft(op::S_CSELECT_B32, [RegOperand::write(kept).into(), one, zero]);
        let restore = editor.draft(op::S_CMP_LG_U32, [RegOperand::read(kept).into(), zero]);
        Some([save, draft, restore].map(|draft| Step::InsertBefore(place, draft)).into())
    }

    /// ```text
    /// first = S_OR_SAVEEXEC waiting    ; at the top of the block
    /// result = S_AND exec, first
    /// exec = S_XOR_term exec, result
    /// S_CBRANCH_EXECZ target
    /// ```
    pub(super) fn lower_else(&mut self, pseudo: Inst) -> Option<()> {
        let &[result, waiting, target, ..] = self.editor.inst(pseudo).operands else { return None };
        let (masks, waiting, result) = (self.masks, waiting.reg()?, result.reg()?);
        let top = self.top(pseudo, self.writer_above(pseudo, waiting).or(self.ceiling))?;
        // A terminator that writes the mask gets split off, and the pseudo then heads its block.
        let is_terminator = |inst| self.editor.opcode(inst).has(Property::TERMINATOR);
        let in_block = |last: &Inst| self.splits.last() != Some(last);
        let is_too_late =
            self.editor.previous_inst(top).filter(in_block).is_some_and(is_terminator);
        let top = if is_too_late { pseudo } else { top };
        let first = self.new_mask()?;
        let operands = [RegOperand::write(first).into(), self.hoisted(pseudo, waiting)];
        let steps =
            self.insert_sparing_scc(top, self.editor.draft(masks.or_save_exec, operands))?;

        let written = result.without(RegFlags::DEAD).into();
        let read = RegOperand { flags: RegFlags::empty(), ..result }.into();
        let code = [
            self.editor
                .draft(masks.and, [written, masks.read_exec(), RegOperand::read(first).into()]),
            self.editor.draft(masks.xor_term, [masks.write_exec(), masks.read_exec(), read]),
        ];
        self.replace_terminator(Rule::LowerElse, pseudo, steps, code, (op::S_CBRANCH_EXECZ, target))
    }

    /// `exec = S_OR exec, mask`, at the top of the block.
    ///
    /// If the block first stores, or writes the mask or exec, it stays where it is and ends the
    /// block. The allocator, which reloads the mask before it, then puts no vector code there.
    pub(super) fn lower_end(&mut self, pseudo: Inst) -> Option<()> {
        let (masks, mask) = (self.masks, self.editor.inst(pseudo).reg(0)?);
        let restore =
            |opcode, mask| self.editor.draft(opcode, [masks.write_exec(), masks.read_exec(), mask]);
        let follows_restore =
            |ceiling| [masks.or, masks.or_term].contains(&self.editor.opcode(ceiling));
        let can_rise = !self.follows_store
            && self.writer_above(pseudo, mask).is_none()
            && self.ceiling.is_none_or(follows_restore);
        let [hoisted, plain, terminator] = [
            restore(masks.or, self.hoisted(pseudo, mask)),
            restore(masks.or, mask.into()),
            restore(masks.or_term, mask.into()),
        ];
        let sets_scc = self.scc.is_live_after(self.editor, pseudo);

        let lowered = if can_rise && !sets_scc {
            let top = self.top(pseudo, self.ceiling)?;
            let mut steps = self.insert_sparing_scc(top, hoisted)?;
            let is_alone = steps.len() == 1;
            steps.push(Step::Remove(pseudo));
            self.editor.commit(Rule::LowerEnd, &steps)?;
            let last = self.editor.previous_inst(top)?;
            let lowered = if is_alone { last } else { self.editor.previous_inst(last)? };
            self.restores.extend(is_alone.then_some((pseudo, lowered)));
            lowered
        } else {
            let ends_block = !sets_scc && self.editor.can_split(self.editor.block_of(pseudo)?);
            self.editor.replace(
                Rule::LowerEnd,
                pseudo,
                if ends_block { terminator } else { plain },
            )?;
            self.splits
                .extend(self.editor.next_inst(pseudo).filter(|_| ends_block).and(Some(pseudo)));
            self.restores.extend((!sets_scc).then_some((pseudo, pseudo)));
            pseudo
        };
        (self.ceiling, self.follows_store) = (Some(lowered), false);
        Some(())
    }
}
