//! The walk against program order, which knows what is still needed. It removes dead code, lets the
//! local rules act, and brings live-in lists and flags up to date.

use lanefold_mir::analysis::{between, is_unchanged_between, writes_exec};
use lanefold_mir::{Block, Draft, Inst, LiveIn, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, PhysReg, Property, UnitSet, op, reg};
use smallvec::SmallVec;

use super::Facts;
use super::instructions::{Move, is_fixed, is_pure};
use super::needs::{self, Needs};
use crate::Rule;
use crate::editor::{Editor, Step};
use crate::lanes::Logic;

/// How many instructions apart a value may be made and used, for the rules that look at both.
pub(super) const WINDOW: usize = 32;

pub(super) struct Sweep<'s, 'e> {
    pub editor: &'s mut Editor<'e>,
    pub facts: &'s mut Facts,
    /// What is needed after the instruction in hand.
    needs: Needs,
    pub is_scc_live_out: bool,
    /// What the moves of this block write.
    pub moved: UnitSet,
}

pub(super) fn run(editor: &mut Editor, facts: &mut Facts) {
    let mut tops = needs::around_loops(editor, facts);
    for block in facts.order.clone().into_iter().rev() {
        let needs = Needs::after(editor, facts, block, &tops);
        let moves = editor.insts(block).filter_map(|inst| Move::of(editor, inst));
        let moved = moves.map(|copy| copy.result).collect();
        let mut sweep = Sweep { editor, facts, is_scc_live_out: needs.has(reg::SCC), needs, moved };
        sweep.block(block);
        tops[block] = Some(Box::new(sweep.needs));
    }
    if editor.has_changed {
        for &block in &facts.order[1..] {
            let needed = &tops[block].as_ref().expect("each block has been swept").now;
            editor.set_live_ins(block, live_ins(editor, block, needed, &facts.extended));
        }
    }
}

fn live_ins(editor: &Editor, block: Block, needed: &UnitSet, extended: &UnitSet) -> Vec<LiveIn> {
    let reserved = &editor.environment.reserved;
    let mut listed = editor[block].live_ins.clone();
    listed.retain(|live_in| needed.overlaps(live_in.reg) || reserved.overlaps(live_in.reg));
    let (mut missing, mut covered) = (needed.clone(), reserved.clone());
    listed.iter().for_each(|live_in| live_in.add_to(&mut covered));
    covered.insert(reg::EXEC);
    missing.intersect_with(extended);
    missing.subtract(&covered);
    let dwords = missing.units().filter_map(|unit| PhysReg::from_units(unit..unit + 2));
    let dwords = dwords.filter(|dword| dword.bits() == 32);
    listed.extend(dwords.map(|reg| LiveIn { reg, lanes: u64::MAX }));
    listed
}

impl Sweep<'_, '_> {
    fn block(&mut self, block: Block) {
        let mut done = None;
        while let Some(inst) =
            done.map_or(self.editor.last_inst(block), |done| self.editor.previous_inst(done))
        {
            if !is_fixed(self.editor, inst) {
                self.rewrite(inst);
            }
            let is_there = self.editor.block_of(inst).is_some();
            if is_there {
                self.clear_flags(inst);
            }
            self.needs.change_lanes(self.facts, inst);
            if is_there {
                self.needs.step_back(self.editor, self.facts, inst);
                done = Some(inst);
            }
        }
    }

    fn rewrite(&mut self, inst: Inst) {
        if self.remove_if_dead(inst).is_some() {
            return;
        }
        if Logic::of(self.editor, inst).is_some() {
            self.drop_dead_save(inst);
            while self.merge_logic(inst).is_some() {}
            if self.split_lanes(inst).is_some() {
                return;
            }
            self.narrow_by_compares(inst);
            self.select_mask(inst);
        }
        self.reuse_scc(inst)
            .or_else(|| self.write_in_place(inst))
            .or_else(|| self.forward_moves(inst));
    }

    /// Takes `killed` and `dead` off the registers that now live longer.
    fn clear_flags(&mut self, inst: Inst) {
        for position in 0..self.editor.inst(inst).operands.len() {
            let instruction = self.editor.inst(inst);
            let ending = RegFlags::KILLED | RegFlags::DEAD;
            let Some(operand) = instruction.reg(position).filter(|used| used.is(ending)) else {
                continue;
            };
            let Some(register) = operand.reg.phys() else { continue };
            let is_replaced = || {
                let results = &instruction.operands[..instruction.opcode.def_count()];
                !operand.is_def()
                    && results.iter().any(|def| def.phys().is_some_and(|def| def.covers(register)))
            };
            if self.facts.extended.overlaps(register) && self.needs.has(register) && !is_replaced()
            {
                self.editor.clear_flags(inst, position, ending);
            }
        }
    }

    /// Whether the value that `register` has after the instruction in hand matters.
    pub fn is_needed(&self, register: PhysReg) -> bool {
        self.needs.has(register)
            || self.editor.environment.reserved.overlaps(register) && !reg::EXEC.covers(register)
    }

    fn remove_if_dead(&mut self, inst: Inst) -> Option<()> {
        let instruction = self.editor.inst(inst);
        let is_unneeded = |result: RegOperand| {
            result.reg.phys().is_some_and(|result| result.is_constant() || !self.is_needed(result))
        };
        only_if(instruction.defs().next().is_some() && instruction.defs().all(is_unneeded))?;
        only_if(!instruction.opcode.has(Property::META) && is_pure(self.editor, inst))?;
        let is_restore = instruction.defs().any(|def| def.overlaps(RegOperand::read(reg::EXEC)));
        let rule = match instruction.opcode {
            _ if is_restore => Rule::DeadRestore,
            op::COPY | op::S_MOV_B32 | op::S_MOV_B64 if instruction.reads(reg::EXEC) => {
                Rule::DeadSave
            }
            _ => Rule::DeadResult,
        };
        self.editor.commit(rule, &[Step::Remove(inst)])
    }

    /// Takes `steps`, whose instructions may read registers later than they were read before.
    pub fn commit(&mut self, rule: Rule, steps: &[Step]) -> Option<()> {
        self.editor.commit(rule, steps)?;
        for step in steps {
            if let Step::Replace(_, draft) | Step::InsertBefore(_, draft) = step {
                let read = draft.view().uses();
                read.filter_map(|used| used.reg.phys()).for_each(|r| self.facts.extended.insert(r));
            }
        }
        Some(())
    }

    pub fn replace(&mut self, rule: Rule, inst: Inst, draft: Draft) -> Option<()> {
        self.commit(rule, &[Step::Replace(inst, draft)])
    }

    /// The last instruction shortly before `inst` that writes any of `register`, if it may change.
    pub fn writer(&self, inst: Inst, register: PhysReg) -> Option<Inst> {
        let writes = |&other: &Inst| {
            self.editor.writes(other, RegOperand::read(register))
                || self.editor.inst(other).is_inline_asm()
        };
        let found = self.editor.code_before(inst).take(WINDOW).find(writes)?;
        (!is_fixed(self.editor, found) && !self.editor.inst(found).is_inline_asm()).then_some(found)
    }

    /// Whether nothing strictly between `from` and `to` writes `register`.
    pub fn is_kept(&self, from: Inst, to: Inst, register: PhysReg) -> bool {
        let place = RegOperand::read(register);
        is_unchanged_between(self.editor, from, to, place, WINDOW)
    }

    /// Whether nothing strictly between `from` and `to` reads or writes `register`.
    pub fn is_untouched(&self, from: Inst, to: Inst, register: PhysReg) -> bool {
        let reads = |inst| self.editor.inst(inst).reads(register);
        self.is_kept(from, to, register)
            && between(self.editor, from, to, WINDOW).is_some_and(|mut passed| !passed.any(reads))
    }

    /// All that read what `def` leaves in `register`, if its life ends by `current`, the
    /// instruction in hand. For a vector register, exec must not change on the way.
    pub fn readers(
        &self,
        def: Inst,
        register: PhysReg,
        current: Inst,
    ) -> Option<SmallVec<[Inst; 4]>> {
        let (editor, mut readers) = (&*self.editor, SmallVec::new());
        let is_vector = register.bank() != Bank::Scalar;
        only_if(!self.facts.read_across_lanes.overlaps(register))?;
        only_if(!editor.environment.reserved.overlaps(register) && !reg::EXEC.covers(register))?;
        for inst in between(editor, def, current, WINDOW)?.chain([current]) {
            let instruction = editor.inst(inst);
            readers.extend(instruction.reads(register).then_some(inst));
            only_if(!(is_vector && writes_exec(editor, inst)))?;
            if editor.writes(inst, RegOperand::read(register)) {
                let mut after = Needs::default();
                after.now.insert(register);
                after.forget_written(editor, self.facts, inst);
                if !after.has(register) {
                    return Some(readers);
                }
            }
        }
        (!self.is_needed(register)).then_some(readers)
    }

    /// Whether `reader` alone reads the `result` of `def`, and nothing reads an SCC that it sets.
    pub fn only_feeds(&self, def: Inst, result: PhysReg, reader: Inst, current: Inst) -> bool {
        let is_read_by = |register, wanted: &[Inst]| {
            self.readers(def, register, current).is_some_and(|readers| readers[..] == *wanted)
        };
        let sets_scc = self.editor.writes(def, RegOperand::read(reg::SCC));
        is_read_by(result, &[reader]) && (!sets_scc || is_read_by(reg::SCC, &[]))
    }
}
