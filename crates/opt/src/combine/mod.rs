//! `lanefold-combine`: replaces a few instructions in SSA form by fewer or cheaper ones.

mod address;
mod bits;
mod conditions;
mod fusions;
mod sources;
mod wide;

use std::ops::Deref;

use lanefold_mir::analysis::{Cycles, DepthFirst, LiveRange};
use lanefold_mir::{Function, Inst, Instruction, RegFlags, VReg};
use lanefold_target::reg;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::editor::{Editor, Step};
use crate::{Rule, dead_code};
use bits::KnownBits;

/// How far apart two instructions may be for a rule to look at all that lies between them.
const WINDOW: usize = 48;

struct Combiner<'e, 'a> {
    editor: &'e mut Editor<'a>,
    cycles: Cycles,
    known: KnownBits,
    /// No rule here makes SCC live across an instruction that was already there.
    scc: LiveRange,
}

impl Deref for Combiner<'_, '_> {
    type Target = Function;

    fn deref(&self) -> &Function {
        self.editor
    }
}

pub(crate) fn run(editor: &mut Editor) {
    let properties = editor.environment.properties;
    if !properties.is_ssa || properties.no_vregs || properties.has_generic_registers {
        return;
    }
    let blocks = DepthFirst::of(editor).preorder;
    let (cycles, scc) = (Cycles::of(editor), LiveRange::of(editor, reg::SCC));
    let mut combiner = Combiner { editor, cycles, known: KnownBits::default(), scc };
    let insts: Vec<_> = blocks.iter().flat_map(|&block| combiner.insts(block)).collect();
    // Users come first, so that what they no longer need is seen to be unused.
    for &inst in insts.iter().rev() {
        if combiner.is_editable(inst) {
            combiner.drop_high_half(inst);
        }
    }
    combiner.scale_addresses(&insts);
    for inst in insts {
        if combiner.is_editable(inst) {
            let rules = [
                Combiner::test_mask,
                Combiner::select_as_scalar,
                Combiner::drop_unread_mask,
                Combiner::use_known_bits,
                Combiner::fuse,
            ];
            rules.iter().find_map(|rule| rule(&mut combiner, inst));
        }
    }
}

impl Combiner<'_, '_> {
    fn is_editable(&self, inst: Inst) -> bool {
        self.block_of(inst).is_some() && !self.is_bundled(inst)
    }

    /// The instructions that nothing needs once `steps` are taken.
    fn orphans<'s>(&self, steps: impl IntoIterator<Item = &'s Step>) -> Vec<Inst> {
        let (mut changes, mut touched) = (FxHashMap::<VReg, i64>::default(), Vec::new());
        let count = |changes: &mut FxHashMap<_, _>, touched: &mut Vec<_>, code: Instruction, by| {
            for register in code.uses().filter_map(|used| used.reg.virt()) {
                *changes.entry(register).or_default() += by;
                touched.push(register);
            }
        };
        let mut edited = FxHashSet::default();
        for step in steps {
            if let Step::Replace(inst, _) | Step::Remove(inst) = step {
                edited.insert(*inst);
                count(&mut changes, &mut touched, self.inst(*inst), -1);
            }
            if let Step::Replace(_, draft)
            | Step::InsertBefore(_, draft)
            | Step::InsertAfter(_, draft) = step
            {
                count(&mut changes, &mut touched, draft.view(), 1);
            }
        }
        let mut orphans = Vec::new();
        while let Some(register) = touched.pop() {
            let Some(def) = self[register].only_def() else { continue };
            let is_unread = self.inst(def).defs().all(|result| match result.reg.virt() {
                Some(result) => {
                    i64::from(self[result].use_count()) + changes.get(&result).unwrap_or(&0) == 0
                }
                None => result.is(RegFlags::DEAD),
            });
            if is_unread
                && self.is_editable(def)
                && !dead_code::has_effect(self, def)
                && edited.insert(def)
            {
                orphans.push(def);
                count(&mut changes, &mut touched, self.inst(def), -1);
            }
        }
        orphans
    }

    /// Takes `steps`, and removes what only the old instructions needed.
    fn commit(&mut self, rule: Rule, mut steps: Vec<Step>) -> Option<()> {
        steps.extend(self.orphans(&steps).into_iter().map(Step::Remove));
        self.editor.commit(rule, &steps)?;
        for step in &steps {
            if let Step::Replace(_, draft)
            | Step::InsertBefore(_, draft)
            | Step::InsertAfter(_, draft) = step
            {
                draft.view().uses().for_each(|used| self.editor.extend_life(used.reg));
            }
        }
        Some(())
    }
}
