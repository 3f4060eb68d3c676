//! `si-optimize-exec-masking`: tightens the code that changes exec at the end of a block.
//!
//! Until registers are allocated that code is kept as separate copies and `_term` pseudos, so that
//! spills land before exec changes.

mod compare;
mod save;
mod terminators;

use lanefold_mir::analysis::{Liveness, writes_exec};
use lanefold_mir::{Block, Function, Inst};
use rustc_hash::FxHashSet;

use crate::editor::Editor;

/// How many instructions from the end of a block the last write of exec is looked for.
const TAIL: usize = 10;

pub(crate) fn run(editor: &mut Editor) {
    let liveness = Liveness::of(editor);
    let mut delayed = FxHashSet::default();
    for block in editor.blocks() {
        if let Some(end) = terminators::lower(editor, block) {
            save::run(editor, &liveness, end);
        }
        if let Some(write) = last_write_of_exec(editor, block) {
            save::merge_else(editor, write)
                .or_else(|| compare::run(editor, &liveness, write, &mut delayed));
        }
    }
    // As in llc, no `killed` flag on the sources of a moved compare is trusted afterwards.
    for block in editor.blocks().filter(|_| !delayed.is_empty()) {
        editor.walk(block, |editor, inst| {
            editor.clear_kills(inst, |killed| delayed.contains(&killed.reg))
        });
    }
}

fn last_write_of_exec(function: &Function, block: Block) -> Option<Inst> {
    function.code_backward(block).take(TAIL).find(|&inst| writes_exec(function, inst))
}
