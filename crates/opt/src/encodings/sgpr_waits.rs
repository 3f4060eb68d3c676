//! Moves scalar values to registers where gfx12 needs no `s_wait_alu` for them.
//!
//! Once a vector instruction has read either SGPR of an aligned pair, each later write of that pair
//! by an ALU must be waited for before it is read. The allocator reuses a few low SGPRs for
//! everything, although the others cost no occupancy.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use lanefold_mir::analysis::{Point, Site, Web};
use lanefold_mir::{Block, Function};
use lanefold_target::{Generation, Kind, Subtarget, dword, feature, op};

use super::rename::Renamer;
use crate::Rule;
use crate::editor::Editor;
use crate::size::growth;

pub(super) fn has_sgpr_waits(subtarget: &Subtarget) -> bool {
    subtarget.generation() == Generation::Gfx12 && !subtarget.has(feature::GFX1250_INSTS)
}

/// When a value, or all those of a pair, are first read by the vector unit and last written.
#[derive(Clone, Copy)]
struct Uses {
    first_read: Point,
    last_write: Point,
}

impl Uses {
    const NONE: Uses = Uses { first_read: Point::MAX, last_write: 0 };

    fn with(self, other: Uses) -> Uses {
        Uses {
            first_read: self.first_read.min(other.first_read),
            last_write: self.last_write.max(other.last_write),
        }
    }

    fn suits(self, other: Uses) -> bool {
        self.last_write < other.first_read && other.last_write < self.first_read
    }
}

/// For each block that a backward branch spans, the first point from which its code may have run.
fn loop_starts(function: &Function, renamer: &Renamer) -> SecondaryMap<Block, Option<Point>> {
    let (mut starts, mut reach) = (SecondaryMap::new(), Point::MAX);
    let mut open = Vec::new();
    for block in function.blocks().rev() {
        let targets = function[block].successor_blocks().map(|next| renamer.points(next).start);
        reach = targets.fold(reach, Point::min);
        let start = renamer.points(block).start;
        open.extend((reach <= start).then_some(block));
        if reach >= start {
            open.drain(..).for_each(|block| starts[block] = Some(start));
            reach = Point::MAX;
        }
    }
    starts
}

fn pairs(dwords: Range<usize>) -> Range<usize> {
    dwords.start / 2..dwords.end.div_ceil(2)
}

fn suits(taken: &[Uses], dwords: Range<usize>, uses: Uses) -> bool {
    taken[pairs(dwords)].iter().all(|pair| pair.suits(uses))
}

fn find_place(renamer: &Renamer, taken: &[Uses], web: Web, uses: Uses) -> Option<usize> {
    let width = renamer.dwords(web).len();
    (0..=dword::SGPRS.end - width)
        .find(|&dword| suits(taken, dword..dword + width, uses) && renamer.has_room(web, dword))
}

/// Whether the long encodings that `web` needs outside VCC take no more bytes than the wait does.
fn is_cheap_to_leave(function: &Function, renamer: &Renamer, web: Web, dword: usize) -> bool {
    let Some(drafts) = renamer.drafts(function, &[(web, renamer.distance(web, dword))]) else {
        return false;
    };
    let added = drafts.iter().map(|(inst, draft)| growth(function, *inst, draft));
    // A short select may also become half of a pair.
    added.sum::<i32>() <= 4
        && drafts.iter().all(|&(inst, _)| function.opcode(inst) != op::V_CNDMASK_B32_e32)
}

/// For each pair of SGPRs, and VCC, the point from which its writes must be waited for.
pub(super) type Watched = [Point; dword::VCC.end / 2];

/// Says from when each pair is watched in the end. The dwords in `literals` have no webs.
pub(super) fn avoid(editor: &mut Editor, renamer: &mut Renamer, literals: &[usize]) -> Watched {
    // A caller may have read any of them.
    if !editor.environment.owns_registers {
        return [0; _];
    }
    let starts = loop_starts(editor, renamer);
    let uses_of = |web: Web| {
        renamer.mentions(web).fold(Uses::NONE, |uses, mention| match mention.site {
            Site::Read(inst) if editor.opcode(inst).is(Kind::VALU) => {
                let start = editor.block_of(inst).and_then(|block| starts[block]);
                uses.with(Uses { first_read: start.unwrap_or(renamer.point(inst) + 1), ..uses })
            }
            Site::Write(inst) if editor.opcode(inst).is(Kind::VALU | Kind::SALU) => {
                uses.with(Uses { last_write: renamer.point(inst) + 1, ..uses })
            }
            _ => uses,
        })
    };
    let is_scalar = |&web: &Web| renamer.dwords(web).end <= dword::VCC.end;
    let webs: Vec<_> = renamer.all().filter(is_scalar).map(|web| (web, uses_of(web))).collect();
    let can_move = |web: Web, uses: Uses| {
        !renamer.is_pinned(web)
            && renamer.dwords(web).end <= dword::SGPRS.end
            && (1..uses.first_read).contains(&uses.last_write)
    };
    let (mut movable, fixed): (Vec<_>, Vec<_>) =
        webs.iter().copied().partition(|&(web, uses)| can_move(web, uses));
    let mut taken = [Uses::NONE; dword::VCC.end / 2];
    let note = |taken: &mut [Uses], dwords: Range<usize>, uses: Uses| {
        taken[pairs(dwords)].iter_mut().for_each(|pair| *pair = pair.with(uses));
    };
    literals.iter().for_each(|&dword| taken[dword / 2].first_read = 0);
    fixed.into_iter().for_each(|(web, uses)| note(&mut taken, renamer.dwords(web), uses));
    // What the vector unit never reads can share a few pairs. Each of the others uses one up.
    movable.sort_by_key(|&(_, uses)| uses.first_read != Point::MAX);
    for (web, uses) in movable {
        if !suits(&taken, renamer.dwords(web), uses)
            && let Some(dword) = find_place(renamer, &taken, web, uses)
        {
            renamer.rename(editor, Rule::UnwatchedSgpr, web, dword);
        }
        note(&mut taken, renamer.dwords(web), uses);
    }
    // Of all pairs, VCC is used the most. Any that are still fresh can take over its carries.
    for (web, uses) in webs {
        if renamer.dwords(web).start == dword::VCC.start
            && (1..uses.first_read).contains(&uses.last_write)
            && (taken[dword::VCC.start / 2].first_read..uses.first_read).contains(&uses.last_write)
            && uses.first_read != Point::MAX
            && let Some(dword) = find_place(renamer, &taken, web, uses)
            && is_cheap_to_leave(editor, renamer, web, dword)
            && renamer.rename(editor, Rule::UnwatchedSgpr, web, dword).is_some()
        {
            note(&mut taken, renamer.dwords(web), uses);
        }
    }
    taken.map(|pair| pair.first_read)
}
