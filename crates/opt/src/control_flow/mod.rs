//! `si-lower-control-flow`: turns the pseudos of divergent control flow into code on exec.
//!
//! docs/control-flow.md gives the meaning of each. The writes of exec that end a block are `_term`
//! pseudos, so that the register allocator puts its spills and copies before them.

mod branches;
mod combine;
mod joins;
mod redundant;

use lanefold_mir::analysis::{LiveRange, Regions, changes_exec};
use lanefold_mir::{Block, Inst, VReg};
use lanefold_target::{Opcode, Property, op, reg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Settings;
use crate::editor::Editor;
use crate::lanes::Masks;

/// How many instructions apart a mask may be made and used, for the rules that look at both.
const WINDOW: usize = 512;

struct Lowering<'e, 'f> {
    editor: &'e mut Editor<'f>,
    masks: Masks,
    regions: Regions,
    scc: LiveRange,
    /// The last instruction so far in this block that a write of exec cannot be moved above.
    ceiling: Option<Inst>,
    /// Whether a store or a call stands between the ceiling and the instruction in hand.
    follows_store: bool,
    /// The `SI_END_CF`s whose mask is all that exec held at their `SI_IF`.
    full_restores: FxHashSet<Inst>,
    /// The write of exec that each `SI_END_CF` became, if it could go without harm to SCC.
    restores: FxHashMap<Inst, Inst>,
    /// The instructions after which their blocks are to be split.
    splits: Vec<Inst>,
}

pub(crate) fn is_pseudo(opcode: Opcode) -> bool {
    matches!(
        opcode,
        op::SI_IF
            | op::SI_ELSE
            | op::SI_IF_BREAK
            | op::SI_LOOP
            | op::SI_WATERFALL_LOOP
            | op::SI_END_CF
    )
}

pub(crate) fn run(editor: &mut Editor, settings: Settings) {
    let has_pseudo =
        |&block: &Block| editor.insts(block).any(|inst| is_pseudo(editor.opcode(inst)));
    let blocks: Vec<_> = editor.blocks().filter(has_pseudo).collect();
    if blocks.is_empty() {
        return;
    }
    let mut lowering = Lowering {
        masks: Masks::of(editor.subtarget()),
        regions: Regions::of(editor),
        scc: LiveRange::of(editor, reg::SCC),
        ceiling: None,
        follows_store: false,
        full_restores: FxHashSet::default(),
        restores: FxHashMap::default(),
        splits: Vec::new(),
        editor,
    };
    blocks.into_iter().for_each(|block| lowering.lower_block(block));
    if settings.remove_redundant_endcf {
        lowering.remove_redundant_restores();
    }
}

impl Lowering<'_, '_> {
    fn lower_block(&mut self, block: Block) {
        (self.ceiling, self.follows_store) = (None, false);
        let mut next = self.editor.first_inst(block);
        while let Some(inst) = next {
            next = self.editor.next_inst(inst);
            match self.editor.opcode(inst) {
                op::SI_IF => _ = self.lower_if(inst),
                op::SI_ELSE => _ = self.lower_else(inst),
                op::SI_IF_BREAK => _ = self.lower_break(inst),
                op::SI_LOOP => _ = self.lower_loop(inst),
                op::SI_WATERFALL_LOOP => _ = self.lower_waterfall(inst),
                op::SI_END_CF => _ = self.lower_end(inst),
                _ if changes_exec(self.editor, inst) => self.ceiling = Some(inst),
                opcode => self.follows_store |= opcode.has(Property::MAY_STORE | Property::CALL),
            }
        }
        // From the last, so that each instruction moves once.
        while let Some(last) = self.splits.pop() {
            self.editor.split_after(last);
        }
    }

    /// A new virtual register for a lane mask; none once registers are allocated.
    fn new_mask(&mut self) -> Option<VReg> {
        let is_allocated = self.editor.environment.properties.no_vregs;
        (!is_allocated).then(|| self.editor.new_vreg(self.masks.class))
    }
}
