//! Gives short-lived values registers of their own, so that only true dependences order the code.

use lanefold_mir::analysis::{Point, Web};
use lanefold_mir::only_if;
use lanefold_target::dword;

use crate::Rule;
use crate::editor::Editor;
use crate::encodings::rename::Renamer;

/// For how many instructions before a value's life its register should be idle.
const MARGIN: Point = 12;

fn spread(editor: &mut Editor, renamer: &mut Renamer, web: Web) -> Option<()> {
    let (dwords, extent) = (renamer.dwords(web), renamer.extent(web));
    only_if(
        dwords.start >= dword::VGPRS.start && renamer.is_local(web) && !renamer.is_pinned(web),
    )?;
    let block = editor.block_of(renamer.mentions(web).next()?.inst()?)?;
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
