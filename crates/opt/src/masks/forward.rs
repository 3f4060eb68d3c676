//! The walk in program order, which follows what each register holds. Its rules leave every
//! register with the value that it had, apart from a dead SCC.

use cranelift_entity::{EntitySet, SecondaryMap};
use lanefold_mir::analysis::{LiveRange, changes_exec};
use lanefold_mir::{Block, Inst, Operand, RegOperand, only_if};
use lanefold_target::{Kind, PhysReg, UnitSet, reg};
use smallvec::SmallVec;

use super::contents::{Contents, Value};
use super::formula::Formula;
use super::instructions::{Move, compare_result, feeds_vcc_branch, is_fixed, uses_exec};
use super::{Facts, clobbered};
use crate::Rule;
use crate::editor::{Editor, Step};
use crate::exec::{Logic, Table, is_exec};

/// How many walks may refute guesses about loops before all are given up.
const TRIALS: usize = 4;
/// How far after a read of exec its next write is looked for.
const LOOKAHEAD: usize = 8;

struct Walk<'w, 'e> {
    editor: &'w mut Editor<'e>,
    facts: &'w mut Facts,
    contents: Contents,
    /// None while the walk only tests guesses.
    scc: Option<LiveRange>,
}

pub(super) fn run(editor: &mut Editor, facts: &mut Facts) {
    let mut walk = Walk { editor, facts, contents: Contents::unknown(), scc: None };
    let is_settled = (0..TRIALS).any(|_| {
        if walk.facts.loops.has_guesses() {
            walk.function();
        }
        !std::mem::take(&mut walk.facts.loops.has_changed)
    });
    if !is_settled {
        walk.facts.loops.drop_guesses();
    }
    walk.scc = Some(LiveRange::of(walk.editor, reg::SCC));
    walk.function();
}

impl Walk<'_, '_> {
    fn function(&mut self) {
        let mut entries = SecondaryMap::<Block, Option<Box<Contents>>>::new();
        let mut visited = EntitySet::new();
        let is_wide = !self.editor.subtarget().is_wave32();
        self.facts.exec_writes.clear();
        for block in self.facts.order.clone() {
            visited.insert(block);
            self.contents = entries[block].take().map_or_else(Contents::unknown, |entry| *entry);
            self.facts.loops.enter(&mut self.facts.formulas, block, &mut self.contents);
            self.exec();
            let mut next = self.editor.first_inst(block);
            while let Some(inst) = next {
                next = self.editor.next_inst(inst);
                self.visit(inst);
            }
            for to in self.editor[block].successor_blocks() {
                let Facts { formulas, loops, .. } = self.facts;
                match &mut entries[to] {
                    _ if visited.contains(to) => loops.confirm(formulas, to, &mut self.contents),
                    Some(entry) => {
                        let live: Vec<_> = self.editor[to].live_ins.iter().map(|l| l.reg).collect();
                        entry.join(formulas, &self.contents, &live, is_wide);
                    }
                    empty => *empty = Some(Box::new(self.contents.clone())),
                }
            }
        }
    }

    fn exec(&mut self) -> Formula {
        self.contents.mask(&mut self.facts.formulas, self.editor.subtarget().exec())
    }

    fn visit(&mut self, inst: Inst) {
        let instruction = self.editor.inst(inst);
        let writes_exec = changes_exec(self.editor, inst) || instruction.is_inline_asm();
        let before = self.exec();
        // An instruction of a bundle need not see what an earlier one of it wrote.
        let is_alone = !self.editor.is_bundled(inst);
        if let Some(copy) = Move::of(self.editor, inst).filter(|_| is_alone) {
            self.copy(inst, copy, before);
        } else if let Some(logic) = Logic::of(self.editor, inst).filter(|_| is_alone) {
            self.logic(inst, logic, before);
        } else {
            self.other(inst, before);
        }
        if self.editor.block_of(inst).is_none() {
            return;
        }
        if writes_exec {
            let after = self.exec();
            self.facts.exec_writes.insert(inst, [before, after]);
            self.contents.has_unused_exec = true;
        } else if self.contents.has_unused_exec && uses_exec(self.editor, inst) {
            self.contents.has_unused_exec = false;
        }
    }

    fn other(&mut self, inst: Inst, exec: Formula) {
        let instruction = self.editor.inst(inst);
        for operand in instruction.operands {
            match (*operand, operand.phys()) {
                (Operand::Reg(written), Some(register)) if written.is_def() => {
                    self.contents.forget(register)
                }
                (Operand::Mask(mask), _) => self.contents.forget_all(&clobbered(self.editor, mask)),
                _ => {}
            }
        }
        if instruction.is_inline_asm() {
            self.contents.forget_all(&UnitSet::all());
        }
        // A compare gives 0 for each lane that is off.
        if instruction.opcode.is(Kind::VALU) && !self.editor.is_bundled(inst) {
            let narrows = instruction.opcode.name().starts_with("V_CMPX_");
            let own = narrows.then(|| self.editor.subtarget().exec());
            if let Some(result) = own.or_else(|| compare_result(self.editor, inst)) {
                let holds = self.facts.formulas.unknown();
                let mask = self.facts.formulas.apply(Table::AND, [exec, holds]);
                self.contents.set_mask(result, mask);
            }
        }
    }

    fn may_edit(&self, inst: Inst) -> bool {
        self.scc.is_some() && !is_fixed(self.editor, inst)
    }

    /// Whether a later instruction can rely on what `register` holds. LLVM's later passes may write
    /// a reserved one.
    fn is_reliable(&self, register: PhysReg) -> bool {
        reg::EXEC.covers(register) || !self.editor.environment.reserved.overlaps(register)
    }

    fn copy(&mut self, inst: Inst, Move { result, source }: Move, exec: Formula) {
        let formulas = &mut self.facts.formulas;
        let mut values = SmallVec::<[Value; 2]>::new();
        for number in 0..result.bits() as usize / 32 {
            values.push(match (source.phys(), source.imm()) {
                (Some(from), _) => self.contents.named_value(formulas, (from, number), exec),
                (_, Some(value)) => Value::Constant((value >> (32 * number)) as i32),
                _ => Value::Unknown,
            });
        }
        let is_held = values.iter().enumerate().all(|(number, &value)| {
            value != Value::Unknown
                && self.contents.value(formulas, (result, number), exec) == value
        });
        let rule = match source {
            _ if is_exec(self.editor, source) => Rule::RepeatedSave,
            _ => Rule::RepeatedMove,
        };
        if is_held && self.may_edit(inst) && self.remove(rule, inst, result).is_some() {
            return;
        }
        for (number, value) in values.into_iter().enumerate() {
            self.contents.set((result, number), value, exec);
        }
    }

    /// Removes `inst`, as `result` holds its value already.
    fn remove(&mut self, rule: Rule, inst: Inst, result: PhysReg) -> Option<()> {
        only_if(self.is_reliable(result))?;
        self.editor.commit(rule, &[Step::Remove(inst)])?;
        self.facts.extended.insert(result);
        Some(())
    }

    fn logic(&mut self, inst: Inst, logic: Logic, exec: Formula) {
        let (formulas, bits) = (&mut self.facts.formulas, logic.result.bits());
        let sources = logic.sources.map(|source| self.contents.source_mask(formulas, source, bits));
        let mask = formulas.apply(logic.table, sources);
        if self.may_edit(inst) {
            self.simplify(inst, logic, sources, [exec, mask]);
        }
        logic.saved.into_iter().for_each(|saved| self.contents.set_mask(saved, exec));
        self.contents.set_mask(logic.result, mask);
    }

    fn simplify(
        &mut self,
        inst: Inst,
        mut logic: Logic,
        sources: [Formula; 2],
        [exec, mask]: [Formula; 2],
    ) -> Option<()> {
        let needs_scc = self.scc.as_mut()?.is_live_after(self.editor, inst);
        let replace = |editor: &mut Editor, rule, logic: Logic| {
            editor.replace(rule, inst, logic.draft(editor, needs_scc)?)
        };
        if let Some(saved) = logic.saved.take() {
            only_if(self.contents.known_mask(saved) == Some(exec) && self.is_reliable(saved))?;
            replace(self.editor, Rule::RepeatedSave, logic)?;
            self.facts.extended.insert(saved);
        }
        if !needs_scc && self.contents.known_mask(logic.result) == Some(mask) {
            return self.remove(Rule::UnchangedMask, inst, logic.result);
        }

        let writes_exec = logic.result == self.editor.subtarget().exec();
        let constants = [(Formula::NONE, Operand::Imm(0)), (Formula::ALL, Operand::Imm(-1))];
        let mut known = constants.into_iter().chain(sources.into_iter().zip(logic.sources));
        if let Some((_, same)) = known.find(|&(value, _)| value == mask) {
            let is_uniform = same.imm().is_some() || is_exec(self.editor, same);
            let rule = match writes_exec {
                true => only_if(self.contents.has_unused_exec).map(|()| Rule::AdjacentRestore)?,
                false if is_uniform && feeds_vcc_branch(self.editor, inst, logic) => return None,
                false => Rule::KnownMask,
            };
            return replace(self.editor, rule, Logic::copy(logic.result, same));
        }

        let reads_exec = logic.sources.map(|source| is_exec(self.editor, source));
        only_if(self.contents.has_unused_exec && reads_exec.contains(&true))?;
        only_if(writes_exec || self.writes_exec_before_use(inst))?;
        let mut holders = self.contents.holders(exec, logic.result.bits() as usize / 32);
        let holder = holders.find(|&holder| self.is_reliable(holder))?;
        drop(holders);
        for (source, _) in logic.sources.iter_mut().zip(reads_exec).filter(|(_, is_exec)| *is_exec)
        {
            *source = RegOperand::read(holder).into();
        }
        replace(self.editor, Rule::SkipRestore, logic)?;
        self.facts.extended.insert(holder);
        Some(())
    }

    /// Whether only mask logic uses exec between `inst` and the next write of exec.
    fn writes_exec_before_use(&self, inst: Inst) -> bool {
        let editor = &*self.editor;
        let is_decisive = |&later: &Inst| {
            changes_exec(editor, later)
                || uses_exec(editor, later) && Logic::of(editor, later).is_none()
        };
        let next = editor.code_after(inst).take(LOOKAHEAD).find(is_decisive);
        next.and_then(|next| Logic::of(editor, next)).is_some_and(|next| next.saved.is_none())
    }
}
