//! What may be assumed at the top of a loop, before its body has been seen.
//!
//! What the loop writes is forgotten, but for two guesses that each way back must confirm: exec
//! stays as it is or only loses lanes, and a mask that enters as 0 collects the lanes that have
//! left.

use cranelift_entity::SecondaryMap;
use lanefold_mir::analysis::{Cycles, Dominators};
use lanefold_mir::{Block, Function, Operand};
use lanefold_target::{PhysReg, UnitSet, op, reg};
use rustc_hash::FxHashMap;

use super::contents::Contents;
use super::formula::{Formula, Formulas};
use crate::lanes::Table;

#[derive(Clone, Copy, PartialEq)]
enum ExecGuess {
    Same,
    Shrinks,
    None,
}

struct Loop {
    written: UnitSet,
    exec: ExecGuess,
    /// The masks that turned out not to collect the lanes that have left.
    refuted: UnitSet,
    // What the current walk has assumed.
    exec_on_entry: Formula,
    collectors: Vec<PhysReg>,
    /// The number of unknowns before its top.
    age: u32,
}

pub(super) struct Loops {
    by_header: FxHashMap<Block, Loop>,
    exec: PhysReg,
    /// Whether a walk has refuted a guess.
    pub has_changed: bool,
}

/// Adds to `written` all that `block` may write.
fn add_writes(function: &Function, block: Block, written: &mut UnitSet) {
    for instruction in function.insts(block).map(|inst| function.inst(inst)) {
        instruction.defs().filter_map(|def| def.reg.phys()).for_each(|def| written.insert(def));
        for operand in instruction.operands {
            if let Operand::Mask(mask) = operand {
                written.union_with(&super::clobbered(function, *mask));
            }
        }
        if instruction.is_inline_asm() {
            *written = UnitSet::all();
        }
    }
}

impl Loops {
    /// `order` has the blocks in reverse postorder.
    pub fn of(function: &Function, order: &[Block]) -> Loops {
        let exec = function.subtarget().exec();
        let mut loops = Loops { by_header: FxHashMap::default(), exec, has_changed: false };
        let mut rank = SecondaryMap::new();
        order.iter().zip(1..).for_each(|(&block, number)| rank[block] = number);
        let latches = |header: Block| {
            let rank = &rank;
            function[header].predecessors.iter().filter(move |&&from| rank[from] >= rank[header])
        };
        if order.iter().all(|&block| latches(block).next().is_none()) {
            return loops;
        }
        let (cycles, dominators) = (Cycles::of(function), Dominators::of(function));
        let mut writes = FxHashMap::<Block, UnitSet>::default();
        // A header comes after all the other blocks of its cycle.
        for &block in order.iter().rev() {
            let Some(header) = cycles.innermost(block) else { continue };
            add_writes(function, block, writes.entry(header).or_default());
            if header != block {
                continue;
            }
            let written = writes.remove(&header).unwrap_or_default();
            if let Some(outer) = cycles.enclosing(header) {
                writes.entry(outer).or_default().union_with(&written);
            }
            let tests_exec = |&latch: &Block| {
                let mut ends =
                    function.insts_backward(latch).take(2).map(|end| function.opcode(end));
                ends.any(|end| matches!(end, op::S_CBRANCH_EXECZ | op::S_CBRANCH_EXECNZ))
            };
            let has_one_entry = latches(header).all(|&latch| dominators.dominates(header, latch));
            let (written, exec) = match has_one_entry {
                false => (UnitSet::all(), ExecGuess::None),
                true if !written.overlaps(reg::EXEC) => (written, ExecGuess::None),
                true if latches(header).any(tests_exec) => (written, ExecGuess::Shrinks),
                true => (written, ExecGuess::Same),
            };
            let (refuted, exec_on_entry, collectors, age) = Default::default();
            let found = Loop { written, exec, refuted, exec_on_entry, collectors, age };
            loops.by_header.insert(header, found);
        }
        loops
    }

    pub fn is_empty(&self) -> bool {
        self.by_header.is_empty()
    }

    pub fn has_guesses(&self) -> bool {
        self.by_header.values().any(|found| found.exec != ExecGuess::None)
    }

    pub fn drop_guesses(&mut self) {
        self.by_header.values_mut().for_each(|found| found.exec = ExecGuess::None);
    }

    /// If `block` heads a loop, the number of unknowns that are the same in all its rounds.
    pub fn age_before(&self, block: Block) -> Option<u32> {
        self.by_header.get(&block).map(|found| found.age)
    }

    /// Turns what holds on entry to `block` into what holds in each round, if it heads a loop.
    pub fn enter(&mut self, formulas: &mut Formulas, block: Block, contents: &mut Contents) {
        let Some(found) = self.by_header.get_mut(&block) else { return };
        let entering = contents.mask(formulas, self.exec);
        (found.exec_on_entry, found.age) = (entering, formulas.age());
        let zeros = contents.holders(Formula::NONE, self.exec.bits() as usize / 32);
        let may_collect = |&mask: &PhysReg| {
            let is_changed = found.written.overlaps(mask) && found.exec == ExecGuess::Shrinks;
            is_changed && !found.refuted.overlaps(mask)
        };
        found.collectors = zeros.filter(may_collect).collect();
        contents.forget_all(&found.written);
        match found.exec {
            ExecGuess::Same => contents.set_mask(self.exec, entering),
            ExecGuess::Shrinks => {
                let staying = formulas.unknown();
                let left = formulas.apply(Table::AND_NOT, [entering, staying]);
                contents.set_mask(self.exec, formulas.apply(Table::AND, [entering, staying]));
                found.collectors.iter().for_each(|&mask| contents.set_mask(mask, left));
            }
            ExecGuess::None => {}
        }
    }

    /// Gives up the guesses about `header` that do not hold for `contents` on the way back to it.
    pub fn confirm(&mut self, formulas: &mut Formulas, header: Block, contents: &mut Contents) {
        let Some(found) = self.by_header.get_mut(&header) else { return };
        let (entering, exec) = (found.exec_on_entry, contents.mask(formulas, self.exec));
        let weaker = match found.exec {
            ExecGuess::Same if exec != entering => ExecGuess::Shrinks,
            ExecGuess::Shrinks if !formulas.lies_within(exec, entering) => ExecGuess::None,
            kept => kept,
        };
        self.has_changed |= std::mem::replace(&mut found.exec, weaker) != weaker;
        let left = formulas.apply(Table::AND_NOT, [entering, exec]);
        for &mask in
            found.collectors.iter().filter(|&&mask| contents.known_mask(mask) != Some(left))
        {
            found.refuted.insert(mask);
            self.has_changed = true;
        }
    }
}
