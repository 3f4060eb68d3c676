//! `lanefold-encodings`: chooses shorter encodings after register allocation, and renames registers
//! where that allows one.

mod dual;
mod forms;
mod held_literals;
mod in_place;
mod invert;
mod order;
mod rename;
mod scalar_literals;
mod sgpr_waits;
mod shared_literals;
mod spare;
mod vcc;

use lanefold_mir::Inst;
use lanefold_mir::analysis::LiveRange;
use lanefold_target::{Kind, op, reg};

use crate::editor::Editor;
use rename::Renamer;
use spare::Spare;

pub(crate) fn run(editor: &mut Editor) {
    let properties = editor.environment.properties;
    if !properties.no_vregs || !properties.tracks_liveness {
        return;
    }
    let spare = Spare::of(editor);
    let mut scc = LiveRange::of(editor, reg::SCC);
    for block in editor.blocks() {
        editor.walk(block, |editor, inst| _ = shrink_as_it_stands(editor, inst));
        held_literals::run(editor, block);
    }

    let mut renamer = Renamer::new(editor, &spare);
    renamer.all().for_each(|web| _ = invert::run(editor, &renamer, web));
    vcc::assign(editor, &mut renamer);
    for block in editor.blocks() {
        editor.walk(block, |editor, inst| {
            _ = shrink_by_renaming(editor, &mut renamer, &mut scc, inst)
        });
    }
    let literals = shared_literals::run(editor, &mut renamer);
    if !order::matters(editor.subtarget()) {
        return;
    }

    let watched = sgpr_waits::has_sgpr_waits(editor.subtarget())
        .then(|| sgpr_waits::avoid(editor, &mut renamer, &literals));
    let pairs = order::run(editor, renamer, watched);
    if !pairs.is_empty() {
        dual::run(editor, &mut Renamer::new(editor, &spare), &pairs);
    }
}

fn shrink_as_it_stands(editor: &mut Editor, inst: Inst) -> Option<()> {
    match editor.opcode(inst) {
        opcode if opcode.is(Kind::SOP2) => scalar_literals::other_opcode(editor, inst),
        opcode if opcode.is(Kind::VOP3) => {
            forms::shrink(editor, inst).or_else(|| forms::move_negation(editor, inst))
        }
        _ => None,
    }
}

fn shrink_by_renaming(
    editor: &mut Editor,
    renamer: &mut Renamer,
    scc: &mut LiveRange,
    inst: Inst,
) -> Option<()> {
    match editor.opcode(inst) {
        op::S_MOV_B32 => scalar_literals::compute_constant(editor, scc, inst),
        op::S_CSELECT_B32 => in_place::select(editor, renamer, scc, inst),
        opcode if opcode.is(Kind::SOP2 | Kind::VOP3) => vcc::discard_carry(editor, renamer, inst)
            .or_else(|| in_place::run(editor, renamer, inst)),
        _ => None,
    }
}
