//! Which values are still needed, exec and single lanes included.
//!
//! `liveins` takes each write of a VGPR to end its old value, but the lanes that are off keep it.
//! So what is needed in the active lanes is kept apart from what lanes that are off will need.

use cranelift_entity::{EntitySet, SecondaryMap};
use lanefold_mir::{Block, Function, Inst, Operand, RegFlags};
use lanefold_target::{Bank, PhysReg, Property, UnitSet, op, reg};

use super::Facts;
use super::formula::Formula;
use super::instructions::{keeps_to_lanes, may_keep_result, uses_exec};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Needs {
    /// Scalars, and the vector registers that an active lane needs.
    pub now: UnitSet,
    /// The vector registers that a lane may need which is off here.
    later: UnitSet,
    /// At least those lanes.
    waiting: Formula,
}

/// The vector registers that some instruction reads across lanes. No write ends their lives.
pub(super) fn read_across_lanes(function: &Function) -> UnitSet {
    let mut read = UnitSet::default();
    for instruction in function.all_insts().map(|inst| function.inst(inst)) {
        let passes_on = instruction.opcode.has(Property::CALL | Property::RETURN)
            || matches!(instruction.opcode, op::BUNDLE | op::KILL);
        if !passes_on && !keeps_to_lanes(instruction) {
            let sources = instruction.regs().filter(|used| used.reads());
            let sources = sources.filter_map(|used| used.reg.phys());
            sources.filter(|used| used.bank() != Bank::Scalar).for_each(|used| read.insert(used));
        }
    }
    read
}

impl Needs {
    pub fn has(&self, register: PhysReg) -> bool {
        self.now.overlaps(register)
    }

    /// What is needed after `block`, given what is needed at the top of each block.
    pub fn after(function: &Function, facts: &mut Facts, block: Block, tops: &Tops) -> Needs {
        let mut needs = Needs { now: function.environment.pristine.clone(), ..Needs::default() };
        for to in function[block].successor_blocks() {
            let Some(top) = &tops[to] else { continue };
            needs.now.union_with(&top.now);
            needs.later.union_with(&top.later);
            // The unknowns of a loop stand for other masks in its next round.
            let age = facts.loops.age_before(to).unwrap_or(u32::MAX);
            let waiting = facts.formulas.as_of(top.waiting, age);
            needs.waiting = facts.formulas.union(needs.waiting, waiting);
        }
        match function.last_inst(block).map(|last| function.inst(last)) {
            Some(last) if last.opcode.has(Property::RETURN) => {
                if last.opcode != op::S_ENDPGM {
                    needs.now.union_with(&function.environment.restored);
                    needs.now.union_with(&facts.written_beyond);
                    needs.later.union_with(&needs.now);
                }
                // Its results are those of all the lanes that came in, whether they are on or not.
                last.regs()
                    .filter_map(|used| used.reg.phys())
                    .for_each(|used| needs.later.insert(used));
                needs.later.intersect_with(&facts.vectors);
                needs.waiting = facts.formulas.union(needs.waiting, facts.entry_lanes);
            }
            _ if function[block].successors.is_empty() => needs.now.insert(reg::EXEC),
            _ => {}
        }
        needs
    }

    /// Goes back over the change of exec that `inst` made when the function was last walked.
    #[inline]
    pub fn change_lanes(&mut self, facts: &mut Facts, inst: Inst) {
        let Some(&[before, after]) = facts.exec_writes.get(&inst) else { return };
        let (formulas, mut active) = (&mut facts.formulas, self.now.clone());
        if !formulas.lies_within(before, after) {
            self.now.union_with(&self.later);
        }
        if !formulas.lies_within(after, before) {
            active.intersect_with(&facts.vectors);
            self.later.union_with(&active);
            self.waiting = formulas.union(self.waiting, after);
        }
        if formulas.lies_within(self.waiting, before) {
            (self.later, self.waiting) = Default::default();
        }
    }

    /// Takes out the registers that `inst` gives a whole new value.
    #[inline]
    pub fn forget_written(&mut self, function: &Function, facts: &Facts, inst: Inst) {
        let instruction = function.inst(inst);
        let first = instruction.defs().next().and_then(|result| result.reg.phys());
        let keeps_first = may_keep_result(instruction);
        // The head of a bundle repeats its writes, and a `KILL` writes nothing.
        let writes = !matches!(instruction.opcode, op::BUNDLE | op::KILL);
        for operand in instruction.operands.iter().filter(|_| writes) {
            match (*operand, operand.phys()) {
                (Operand::Reg(written), Some(register)) if written.is_def() => {
                    // One move of a tuple may claim to write all of it.
                    let is_kept = first.is_some_and(|first| {
                        first.overlaps(register) && (keeps_first || first != register)
                    });
                    if !is_kept
                        && !facts.read_across_lanes.overlaps(register)
                        && !facts.written_beyond.overlaps(register)
                    {
                        self.now.remove(register);
                    }
                }
                (Operand::Mask(mask), _) => self.now.intersect_with(&function.masks[mask].1),
                _ => {}
            }
        }
    }

    /// Goes back over the reads and writes of `inst`.
    #[inline]
    pub fn step_back(&mut self, function: &Function, facts: &Facts, inst: Inst) {
        self.forget_written(function, facts, inst);
        let instruction = function.inst(inst);
        let unread = RegFlags::DEF | RegFlags::UNDEF | RegFlags::DEBUG;
        let read = instruction.regs().filter(|used| !used.is(unread));
        read.filter_map(|used| used.reg.phys()).for_each(|used| self.now.insert(used.observed()));
        if uses_exec(function, inst) {
            self.now.insert(function.subtarget().exec());
        }
    }
}

/// What is needed at the top of each block.
pub(super) type Tops = SecondaryMap<Block, Option<Box<Needs>>>;

/// Enough of [`Tops`] for a walk in postorder: all of it if there are loops, and else nothing.
pub(super) fn around_loops(function: &Function, facts: &mut Facts) -> Tops {
    let mut tops = Tops::new();
    if facts.loops.is_empty() {
        return tops;
    }
    let (mut pending, mut is_pending) = (facts.order.clone(), EntitySet::new());
    is_pending.extend(pending.iter().copied());
    while let Some(block) = pending.pop() {
        is_pending.remove(block);
        let mut needs = Needs::after(function, facts, block, &tops);
        for inst in function.insts_backward(block) {
            needs.change_lanes(facts, inst);
            needs.step_back(function, facts, inst);
        }
        // Needs only grow, so that this ends.
        if let Some(old) = &tops[block] {
            needs.now.union_with(&old.now);
            needs.later.union_with(&old.later);
            needs.waiting = facts.formulas.union(needs.waiting, old.waiting);
        }
        if tops[block].as_deref() != Some(&needs) {
            tops[block] = Some(Box::new(needs));
            let seen = function[block].predecessors.iter().filter(|&&from| tops[from].is_some());
            pending.extend(seen.filter(|&&from| is_pending.insert(from)));
        }
    }
    tops
}
