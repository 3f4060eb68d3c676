//! Gives short-lived values registers of their own, so that only true dependences order the code.

use lanefold_mir::analysis::{Point, Web};
use lanefold_mir::{RegOperand, only_if};
use lanefold_target::{PhysReg, dword};

use crate::Rule;
use crate::editor::Editor;
use crate::encodings::rename::Renamer;

/// For how many instructions before a value's life its register should be idle.
const MARGIN: Point = 8;

fn spread(editor: &mut Editor, renamer: &mut Renamer, web: Web) -> Option<()> {
    let (dwords, extent) = (renamer.dwords(web), renamer.extent(web));
    only_if(
        dwords.start >= dword::VGPRS.start && renamer.is_local(web) && !renamer.is_pinned(web),
    )?;
    let def = renamer.mentions(web).next()?.inst()?;
    // To overwrite a value as its only reader orders nothing.
    let is_overwritten = |source: &RegOperand| {
        !source.is_def() && source.reg.phys().and_then(PhysReg::dwords).as_ref() == Some(&dwords)
    };
    let source =
        editor.inst(def).regs().find(is_overwritten).and_then(|source| renamer.at(def, source));
    only_if(source.is_none_or(|source| renamer.mentions(source).nth(2).is_some()))?;
    let block = editor.block_of(def)?;
    let before =
        extent.start.saturating_sub(2 * MARGIN).max(renamer.points(block).start)..extent.start;
    let is_idle = |start: usize| {
        (start..start + dwords.len()).all(|dword| renamer.is_free(dword, before.clone()))
    };
    only_if(!is_idle(dwords.start))?;
    let mut spare = dword::VGPRS.start..renamer.spare.vgprs_end;
    let room = spare.find(|&dword| is_idle(dword) && renamer.has_room(web, dword))?;
    renamer.rename(editor, Rule::OwnRegister, web, room)
}

pub(super) fn run(editor: &mut Editor, renamer: &mut Renamer) {
    renamer.all().for_each(|web| _ = spread(editor, renamer, web));
}
