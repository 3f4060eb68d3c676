//! The walk in program order, which follows what each register holds. Its rules leave every
//! register with the value that it had, apart from a dead SCC.

use cranelift_entity::{EntitySet, SecondaryMap};
use lanefold_mir::analysis::{LiveRange, changes_exec};
use lanefold_mir::{Block, Inst, Operand, RegOperand, only_if};
use lanefold_target::{Bank, Kind, PhysReg, Property, Trait, UnitSet, op, reg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::contents::{Contents, Value};
use super::formula::Formula;
use super::instructions::{
    Move, compare_result, feeds_vcc_branch, is_fixed, mask_select, uses_exec,
};
use super::{Facts, clobbered};
use crate::Rule;
use crate::editor::{Editor, Step};
use crate::lanes::{Logic, Table, is_exec};

/// How many walks may refute guesses about loops before all are given up.
const TRIALS: usize = 4;
/// How far after a read of exec its next write is looked for.
const LOOKAHEAD: usize = 8;

struct Walk<'w, 'e> {
    editor: &'w mut Editor<'e>,
    facts: &'w mut Facts,
    contents: Contents,
    /// For a register to which exec was saved, another that held the same mask at the time.
    earlier_saves: FxHashMap<PhysReg, PhysReg>,
    has_caller: bool,
    /// None while the walk only tests guesses.
    scc: Option<LiveRange>,
}

pub(super) fn run(editor: &mut Editor, facts: &mut Facts) {
    let returns =
        |end| editor.opcode(end).has(Property::RETURN) && editor.opcode(end) != op::S_ENDPGM;
    let has_caller = editor.blocks().filter_map(|block| editor.last_inst(block)).any(returns);
    let mut walk = Walk {
        has_caller,
        editor,
        facts,
        contents: Contents::unknown(),
        earlier_saves: FxHashMap::default(),
        scc: None,
    };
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
            if block == self.facts.order[0] {
                self.facts.entry_lanes = self.exec();
            }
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
        if self.scc.is_some() && self.has_caller {
            self.note_writes_beyond(inst, before);
        }
        // An instruction of a bundle need not see what an earlier one of it wrote.
        let is_alone = !self.editor.is_bundled(inst);
        if let Some(copy) = Move::of(self.editor, inst).filter(|_| is_alone) {
            self.copy(inst, copy, before);
        } else if let Some(logic) = Logic::of(self.editor, inst).filter(|_| is_alone) {
            self.logic(inst, logic, before);
        } else if let Some((result, sources)) = mask_select(self.editor, inst) {
            let (formulas, bits) = (&mut self.facts.formulas, result.bits());
            let [yes, no] = sources.map(|source| self.contents.source_mask(formulas, source, bits));
            let scc = formulas.unknown();
            self.contents.set_mask(
                result,
                formulas.select(scc, yes, no).unwrap_or_else(|| formulas.unknown()),
            );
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

    fn note_writes_beyond(&mut self, inst: Inst, exec: Formula) {
        let results = self.editor.inst(inst).defs().filter_map(|result| result.reg.phys());
        for result in results.filter(|result| result.bank() != Bank::Scalar) {
            if !self.facts.formulas.lies_within(exec, self.facts.entry_lanes) {
                self.facts.written_beyond.insert(result);
            }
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
            let narrows = instruction.opcode.has_trait(Trait::CMPX);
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
        if self.may_edit(inst) {
            if rule == Rule::RepeatedSave {
                self.note_save(result, exec);
            }
            self.move_from_origin(inst, Move { result, source }, &values, exec);
        }
        for (number, value) in values.into_iter().enumerate() {
            self.contents.set((result, number), value, exec);
        }
    }

    /// Makes a move of a copy read what that was copied from, so that the copy may go.
    fn move_from_origin(
        &mut self,
        inst: Inst,
        copy: Move,
        values: &[Value],
        exec: Formula,
    ) -> Option<()> {
        let (from, &[value]) = (copy.source.phys()?, values) else { return None };
        let is_move = matches!(self.editor.opcode(inst), op::S_MOV_B32 | op::V_MOV_B32_e32);
        only_if(is_move && !copy.result.overlaps(reg::EXEC) && !from.overlaps(reg::EXEC))?;
        let origin = match value {
            Value::Constant(value) if self.editor.subtarget().is_inline_32(value.into()) => {
                Operand::Imm(value.into())
            }
            Value::Vector(_, origin) if origin != from && self.is_reliable(origin) => {
                let held = self.contents.value(&mut self.facts.formulas, (origin, 0), exec);
                only_if(held == value).map(|()| RegOperand::read(origin).into())?
            }
            _ => return None,
        };
        self.editor.commit(Rule::MoveFromOrigin, &[Step::SetOperand(inst, 1, origin)])?;
        origin.phys().into_iter().for_each(|origin| self.facts.extended.insert(origin));
        Some(())
    }

    /// Another SGPR or pair than `but` that holds `mask`.
    fn holder(&self, mask: Formula, but: PhysReg) -> Option<PhysReg> {
        let mut holders = self.contents.holders(mask, but.bits() as usize / 32);
        holders.find(|&holder| holder != but && self.is_reliable(holder))
    }

    fn note_save(&mut self, saved: PhysReg, exec: Formula) {
        let is_whole = saved.bits() == self.editor.subtarget().exec().bits();
        let Some(holder) = self.holder(exec, saved).filter(|_| is_whole) else { return };
        let first = self.earlier_saves.get(&holder).copied();
        let first =
            first.filter(|&first| first != saved && self.contents.known_mask(first) == Some(exec));
        self.earlier_saves.insert(saved, first.unwrap_or(holder));
    }

    /// Makes `logic` read an earlier save of the same mask, so that the later one may go.
    fn share_save(&mut self, inst: Inst, logic: &mut Logic) -> Option<()> {
        let (at, earlier) = logic.sources.iter().enumerate().find_map(|(at, source)| {
            let (own, earlier) =
                source.phys().and_then(|own| Some((own, *self.earlier_saves.get(&own)?)))?;
            (self.contents.known_mask(own)? == self.contents.known_mask(earlier)?)
                .then_some((at, earlier))
        })?;
        let mut shared = *logic;
        shared.sources[at] = RegOperand::read(earlier).into();
        let needs_scc = self.scc.as_mut()?.is_live_after(self.editor, inst);
        let draft = shared.draft(self.editor, needs_scc)?;
        self.editor.replace(Rule::ShareSave, inst, draft)?;
        self.facts.extended.insert(earlier);
        *logic = shared;
        Some(())
    }

    /// Removes `inst`, as `result` holds its value already.
    fn remove(&mut self, rule: Rule, inst: Inst, result: PhysReg) -> Option<()> {
        only_if(self.is_reliable(result))?;
        self.editor.commit(rule, &[Step::Remove(inst)])?;
        self.facts.extended.insert(result);
        Some(())
    }

    fn logic(&mut self, inst: Inst, mut logic: Logic, exec: Formula) {
        let (formulas, bits) = (&mut self.facts.formulas, logic.result.bits());
        let sources = logic.sources.map(|source| self.contents.source_mask(formulas, source, bits));
        let mask = formulas.apply(logic.table, sources);
        if self.may_edit(inst) {
            self.share_save(inst, &mut logic);
            logic.saved.into_iter().for_each(|saved| self.note_save(saved, exec));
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
                true => only_if(self.contents.has_unused_exec && logic.table == Table::OR)
                    .map(|()| Rule::AdjacentRestore)?,
                false if is_uniform && feeds_vcc_branch(self.editor, inst, logic) => return None,
                false => Rule::KnownMask,
            };
            return replace(self.editor, rule, Logic::copy(logic.result, same));
        }

        let reads_exec = logic.sources.map(|source| is_exec(self.editor, source));
        only_if(self.contents.has_unused_exec && reads_exec.contains(&true))?;
        only_if(writes_exec || self.writes_exec_before_use(inst))?;
        let holder = self.holder(exec, self.editor.subtarget().exec())?;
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
