//! `si-optimize-exec-masking-pre-ra`: tightens the code on lane masks once copies are coalesced.
//!
//! Registers are virtual here, but may be written several times.

mod flags;
mod negated;
mod program_end;
mod saved_exec;

use lanefold_mir::analysis::LiveRange;
use lanefold_target::reg;

use crate::editor::Editor;
use crate::lanes::Masks;

pub(crate) fn run(editor: &mut Editor) {
    let masks = Masks::of(editor.subtarget());
    flags::clear_kills(editor);
    let paths = negated::Paths::default();
    let mut scc = LiveRange::of(editor, reg::SCC);
    for block in editor.blocks() {
        negated::run(editor, &masks, &paths, block);
        saved_exec::drop_else_and(editor, &masks, &mut scc, block);
    }
    program_end::run(editor);
    for block in editor.blocks() {
        saved_exec::read_directly(editor, &masks, block);
    }
    flags::mark_dead_results(editor);
}
