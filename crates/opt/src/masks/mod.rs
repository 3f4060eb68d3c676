//! `lanefold-masks`: removes needless code on exec and lane masks, and needless moves, after
//! register allocation.
//!
//! It is two walks over the whole function. The [forward] one knows what each register
//! holds; the [backward] one knows what is still needed. No rule assumes that a branch on
//! exec is taken or not, so LLVM may still remove such branches.

mod backward;
mod compares;
mod contents;
mod copies;
mod formula;
mod forward;
mod instructions;
mod logic;
mod loops;
mod needs;
mod scc;
mod tuples;

use lanefold_mir::analysis::DepthFirst;
use lanefold_mir::{Block, Function, Inst, Mask};
use lanefold_target::{UnitSet, reg};
use rustc_hash::FxHashMap;

use crate::editor::Editor;
use crate::shrink;
use formula::{Formula, Formulas};
pub(crate) use instructions::Move;
use loops::Loops;

/// What the two walks share.
struct Facts {
    /// The blocks that can be reached, in reverse postorder.
    order: Vec<Block>,
    formulas: Formulas,
    loops: Loops,
    /// Exec before and after each instruction that writes it.
    exec_writes: FxHashMap<Inst, [Formula; 2]>,
    /// The registers that may now be read later than their flags and the live-in lists say.
    extended: UnitSet,
    /// The lanes that are on at the start.
    entry_lanes: Formula,
    /// The vector registers that may be written in other lanes than those. A caller may have values
    /// there.
    written_beyond: UnitSet,
    read_across_lanes: UnitSet,
    /// The units of all VGPRs and AGPRs.
    vectors: UnitSet,
}

/// What a call with this mask may write. It returns with the lanes that it was given.
fn clobbered(function: &Function, mask: Mask) -> UnitSet {
    let mut clobbered = UnitSet::all();
    clobbered.subtract(&function.masks[mask].1);
    clobbered.remove(reg::EXEC);
    clobbered
}

pub(crate) fn run(editor: &mut Editor) {
    let properties = editor.environment.properties;
    if !properties.no_vregs || !properties.tracks_liveness || editor.blocks().len() == 0 {
        return;
    }
    let order: Vec<_> = DepthFirst::of(editor).reverse_postorder().collect();
    for &block in &order {
        tuples::separate(editor, block);
        editor.walk(block, |editor, inst| _ = shrink::swap_past_reads(editor, inst));
    }
    let mut vectors = UnitSet::default();
    for (first, count) in [(reg::VGPR0, 1024), (reg::AGPR0, 256)] {
        vectors.insert_units(first.units().start..first.units().start + 2 * count);
    }
    let mut facts = Facts {
        formulas: Formulas::new(),
        loops: Loops::of(editor, &order),
        exec_writes: FxHashMap::default(),
        extended: UnitSet::default(),
        entry_lanes: Formula::ALL,
        written_beyond: UnitSet::default(),
        read_across_lanes: needs::read_across_lanes(editor),
        vectors,
        order,
    };
    forward::run(editor, &mut facts);
    backward::run(editor, &mut facts);
    for block in facts.order {
        editor.walk(block, |editor, inst| _ = tuples::pair(editor, inst));
    }
}
