//! Removing the restore of exec at the end of an inner region, when that of an outer one follows.
//!
//! The outer restore must bring back all that exec held at its `SI_IF`, which includes the lanes
//! of every region inside. Nothing between the two may depend on exec.

use std::iter::successors;

use cranelift_entity::SecondaryMap;
use lanefold_mir::analysis::changes_exec;
use lanefold_mir::{Block, Function, Inst};
use lanefold_target::{Kind, Property, op};
use rustc_hash::FxHashSet;

use super::Lowering;
use crate::Rule;
use crate::editor::Step;
use crate::lanes::depends_on_exec;

fn ignores_exec(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    let is_scalar = opcode == op::COPY || opcode.is(Kind::SALU) || opcode.has(Property::META);
    function.inst(inst).is_debug()
        || is_scalar
            && !opcode.has(Property::RETURN)
            && !depends_on_exec(function, inst)
            && !changes_exec(function, inst)
}

/// Finds the next instruction to which exec matters, along a path without a choice.
#[derive(Default)]
struct NextUse {
    /// The answer from the top of each block that has been passed.
    known: SecondaryMap<Block, Option<Option<Inst>>>,
}

impl NextUse {
    fn after(&mut self, function: &Function, inst: Inst) -> Option<Inst> {
        let (mut block, mut first) = (function.block_of(inst)?, function.next_inst(inst));
        let mut passed = Vec::new();
        let found = loop {
            let mut code = successors(first, |&inst| function.next_inst(inst));
            if let Some(found) = code.find(|&inst| !ignores_exec(function, inst)) {
                break Some(found);
            }
            let [edge] = function[block].successors[..] else { break None };
            (block, first) = (edge.block, function.first_inst(edge.block));
            if let Some(known) = self.known[block] {
                break known;
            }
            // This is the answer if the path comes round to here again.
            self.known[block] = Some(None);
            passed.push(block);
        };
        passed.into_iter().for_each(|block| self.known[block] = Some(found));
        found
    }
}

impl Lowering<'_, '_> {
    pub(super) fn remove_redundant_restores(&mut self) {
        let editor = &mut *self.editor;
        let mut next_use = NextUse::default();
        // The restores by which exec has all the lanes of their region and of the one around it,
        // or will have before it is used.
        let mut covering = FxHashSet::default();
        let mut redundant = Vec::new();
        for end in self.regions.balanced_ends().iter().rev() {
            let Some(&restore) = self.restores.get(end) else { continue };
            let is_redundant =
                next_use.after(editor, restore).is_some_and(|next| covering.contains(&next));
            redundant.extend(is_redundant.then_some(restore));
            covering.extend((is_redundant || self.full_restores.contains(end)).then_some(restore));
        }
        // Outer ones go first, so that each branch is redirected once.
        for restore in redundant {
            if let Some(block) = editor.block_of(restore)
                && editor.commit(Rule::RedundantEnd, &[Step::Remove(restore)]).is_some()
            {
                editor.remove_if_empty(block, restore);
            }
        }
    }
}
