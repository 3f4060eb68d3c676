//! Gives VCC to the masks and carries that save the most bytes there.
//!
//! The short encodings of compares, selects and carry operations have no field for a mask. Masks
//! whose lives overlap compete for VCC, those that the allocator put there too, and the best set is
//! found as for any intervals with weights.

use std::ops::Range;

use lanefold_mir::analysis::{Point, Site, Web};
use lanefold_mir::legality::is_legal;
use lanefold_mir::{Draft, Function, Inst, Instruction, RegFlags, RegOperand, only_if};
use lanefold_target::{Kind, Name, OpcodeMap, dword, reg};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::forms::{shortened, shortest};
use super::rename::Renamer;
use crate::Rule;
use crate::editor::Editor;
use crate::shrink::mask_operands;
use crate::size::bytes;

const VCC: usize = dword::VCC.start;

/// One mask, or carries that each end where the next begins and so only shrink together.
struct Candidate {
    webs: SmallVec<[Web; 2]>,
    extent: Range<Point>,
    /// The bytes that it saves by being in VCC.
    gain: i32,
}

fn mask_width(function: &Function) -> usize {
    if function.subtarget().is_wave32() { 1 } else { 2 }
}

fn is_in_vcc(renamer: &Renamer, web: Web) -> bool {
    renamer.dwords(web).start == VCC
}

/// `instruction` with a carry-out that goes to the null register sent to VCC instead.
fn with_discard_in_vcc(function: &Function, instruction: Instruction) -> Option<Draft> {
    let result = instruction.named(Name::SDST)?.reg()?;
    only_if(matches!(result.reg.phys()?, reg::SGPR_NULL | reg::SGPR_NULL64))?;
    let mut draft = instruction.to_draft();
    draft
        .set(Name::SDST, RegOperand::write(function.subtarget().vcc()).with(RegFlags::DEAD).into());
    Some(draft)
}

/// The masks that a vector instruction with a short form writes or reads, in chains.
fn chains(function: &Function, renamer: &Renamer) -> Vec<Candidate> {
    let mut chains = Vec::<Candidate>::new();
    let mut ending_at = FxHashMap::<Point, usize>::default();
    let has_two_forms = |inst: Inst| {
        let opcode = function.opcode(inst);
        opcode.is(Kind::VOP2 | Kind::VOPC) || opcode.mapped(OpcodeMap::ToE32).is_some()
    };
    for web in renamer.all().filter(|&web| !renamer.is_pinned(web)) {
        let (dwords, extent) = (renamer.dwords(web), renamer.extent(web));
        let is_mask = dwords.len() == mask_width(function) && dwords.start <= VCC;
        let mut insts = renamer.mentions(web).filter_map(|mention| mention.inst());
        let names_it = |inst| {
            let mut masks = mask_operands(function.inst(inst)).into_iter().flatten();
            masks.any(|mask| renamer.at(inst, mask) == Some(web)) && has_two_forms(inst)
        };
        if !is_mask || dwords.start != VCC && !insts.any(names_it) {
            continue;
        }
        let first = renamer.mentions(web).next().map(|mention| mention.site);
        let is_carry = matches!(first, Some(Site::Write(inst)) if has_two_forms(inst));
        let number = match ending_at.remove(&extent.start).filter(|_| is_carry) {
            Some(number) => {
                chains[number].webs.push(web);
                chains[number].extent.end = extent.end;
                number
            }
            None => {
                chains.push(Candidate { webs: smallvec![web], extent: extent.clone(), gain: 0 });
                chains.len() - 1
            }
        };
        ending_at.insert(extent.end, number);
    }
    chains
}

/// The bytes that the instructions of `chain` take with it in VCC, and with it elsewhere.
fn sizes(function: &Function, renamer: &Renamer, chain: &Candidate) -> Option<[i32; 2]> {
    let drafts = |distance: &dyn Fn(Web) -> isize| {
        let moves: SmallVec<[_; 2]> = chain.webs.iter().map(|&web| (web, distance(web))).collect();
        renamer.drafts(function, &moves)
    };
    let mut sizes = [0, 0];
    for (inst, mut draft) in drafts(&|web| renamer.distance(web, VCC))? {
        only_if(is_legal(function, &draft))?;
        if renamer.point(inst) + 1 == chain.extent.end {
            draft = with_discard_in_vcc(function, draft.view()).unwrap_or(draft);
        }
        sizes[0] += bytes(function, shortest(function, draft).view());
    }
    let way_out = |web| match is_in_vcc(renamer, web) {
        true => Some(renamer.distance(web, renamer.find_room(web, dword::SGPRS)?)),
        false => Some(0),
    };
    only_if(chain.webs.iter().all(|&web| way_out(web).is_some()))?;
    for (_, draft) in drafts(&|web| way_out(web).unwrap_or(0))? {
        only_if(is_legal(function, &draft))?;
        sizes[1] += bytes(function, draft.view());
    }
    Some(sizes)
}

/// The chains that could be in VCC or out of it, and that meet one which is not there yet.
fn candidates(function: &Function, renamer: &mut Renamer) -> Vec<Candidate> {
    let chains = chains(function, renamer);
    let is_new = |chain: &Candidate| chain.webs.iter().any(|&web| !is_in_vcc(renamer, web));
    let weigh = |chain: &mut Candidate| {
        chain.gain =
            sizes(function, renamer, chain).map_or(-1, |[inside, outside]| outside - inside);
    };
    let (mut newcomers, mut holders): (Vec<_>, Vec<_>) = chains.into_iter().partition(is_new);
    newcomers.iter_mut().for_each(weigh);
    newcomers.retain(|chain| chain.gain > 0);
    // Both lists are in order of their starts.
    let (mut next, mut reach) = (0, 0);
    holders.retain_mut(|holder| {
        while let Some(newcomer) =
            newcomers.get(next).filter(|new| new.extent.start < holder.extent.end)
        {
            (next, reach) = (next + 1, reach.max(newcomer.extent.end));
        }
        reach > holder.extent.start && {
            weigh(holder);
            holder.gain >= 0
        }
    });

    let all = || holders.iter().chain(&newcomers).flat_map(|chain| &chain.webs).copied();
    let movable: Vec<_> = all().filter(|&web| is_in_vcc(renamer, web)).collect();
    movable.iter().for_each(|&web| renamer.set_present(web, false));
    newcomers.retain(|chain| chain.webs.iter().all(|&web| renamer.has_room(web, VCC)));
    movable.iter().for_each(|&web| renamer.set_present(web, true));
    // Of two that save the same, the one that has VCC keeps it.
    holders.iter_mut().for_each(|holder| holder.gain += 1);
    holders.append(&mut newcomers);
    holders
}

/// Which of `candidates`, in order of their ends, make up the best set that does not overlap.
fn choose(candidates: &[Candidate]) -> Vec<bool> {
    let earlier = |number: usize| {
        candidates.partition_point(|other| other.extent.end <= candidates[number].extent.start)
    };
    let mut best = vec![0];
    for (number, candidate) in candidates.iter().enumerate() {
        best.push(best[number].max(best[earlier(number)] + candidate.gain));
    }
    let (mut is_chosen, mut count) = (vec![false; candidates.len()], candidates.len());
    while let Some(last) = count.checked_sub(1) {
        is_chosen[last] = best[count] > best[last];
        count = if is_chosen[last] { earlier(last) } else { last };
    }
    is_chosen
}

pub(super) fn assign(editor: &mut Editor, renamer: &mut Renamer) {
    let mut candidates = candidates(editor, renamer);
    candidates.sort_by_key(|candidate| candidate.extent.end);
    let is_chosen = choose(&candidates);
    let (winners, losers): (Vec<_>, Vec<_>) =
        candidates.iter().zip(is_chosen).partition(|&(_, is_chosen)| is_chosen);
    for &web in losers.iter().flat_map(|(loser, _)| &loser.webs) {
        let extent = renamer.extent(web);
        let rival = winners.partition_point(|(winner, _)| winner.extent.end <= extent.start);
        if is_in_vcc(renamer, web)
            && winners.get(rival).is_some_and(|(winner, _)| winner.extent.start < extent.end)
            && let Some(room) = renamer.find_room(web, dword::SGPRS)
        {
            renamer.rename(editor, Rule::MaskInVcc, web, room);
        }
    }
    for &web in winners.iter().flat_map(|(winner, _)| &winner.webs) {
        renamer.rename_and(editor, Rule::MaskInVcc, web, VCC, |function, _, draft| {
            Some(shortest(function, draft))
        });
    }
}

/// A carry-out that goes to the null register goes to VCC, if that is free, and the rest shrinks.
pub(super) fn discard_carry(editor: &mut Editor, renamer: &mut Renamer, inst: Inst) -> Option<()> {
    let short = shortened(editor, with_discard_in_vcc(editor, editor.inst(inst))?.view())?;
    let (dwords, point) = (VCC..VCC + mask_width(editor), renamer.point(inst) + 1);
    only_if(
        dwords.clone().all(|at| renamer.spare.has(at) && renamer.is_free(at, point..point + 1)),
    )?;
    editor.replace(Rule::UnusedCarry, inst, short)?;
    dwords.for_each(|dword| renamer.take(dword, point..point + 1));
    Some(())
}
