//! Joins two adjacent vector instructions into one `V_DUAL_*`, which issues both in one cycle.
//!
//! The two halves, X and Y, share the register file's ports. Their first sources must be in
//! different banks of four, and so must their second; of their addends and of their results, one
//! must be even and one odd. Sources change places, and values change registers, to make that so.

use cranelift_entity::SecondaryMap;
use lanefold_mir::analysis::Web;
use lanefold_mir::{Draft, Function, Inst, InstFlags, Instruction, Operand, only_if};
use lanefold_target::{Bank, Generation, Name, Opcode, Subtarget, dword, feature, op, reg};
use smallvec::SmallVec;

use super::rename::Renamer;
use crate::Rule;
use crate::commute::commuted;
use crate::editor::{Editor, Step};

/// A value with more mentions than this keeps its register.
const MOST_MENTIONS: usize = 24;

pub(super) fn has_dual_issue(subtarget: &Subtarget) -> bool {
    subtarget.has(feature::VOPD) && subtarget.is_wave32() && !subtarget.has(feature::GFX1250_INSTS)
}

/// What decides, whatever its VGPRs are, whether an instruction can be half of a pair.
#[derive(Clone, Copy)]
pub(super) struct Half {
    can_be_x: bool,
    literal: Option<i32>,
    scalar: Option<u16>,
}

impl Half {
    pub fn of(subtarget: &Subtarget, instruction: Instruction) -> Option<Half> {
        let can_be_x = match instruction.opcode {
            op::V_FMAC_F32_e32
            | op::V_FMAAK_F32
            | op::V_FMAMK_F32
            | op::V_MUL_F32_e32
            | op::V_ADD_F32_e32
            | op::V_SUB_F32_e32
            | op::V_SUBREV_F32_e32
            | op::V_MUL_LEGACY_F32_e32
            | op::V_MOV_B32_e32
            | op::V_CNDMASK_B32_e32
            | op::V_MAX_F32_e32
            | op::V_MIN_F32_e32 => true,
            op::V_ADD_U32_e32 | op::V_LSHLREV_B32_e32 | op::V_AND_B32_e32 => false,
            _ => return None,
        };
        only_if(!instruction.reads(reg::M0))?;
        let built_in =
            instruction.named(Name::IMM).map(|constant| constant.imm().map(|value| value as i32));
        let mut half = Half {
            can_be_x,
            literal: built_in.map_or(Some(None), |value| value.map(Some))?,
            scalar: None,
        };
        if instruction.opcode == op::V_CNDMASK_B32_e32 {
            half.scalar = Some(reg::VCC_LO.number());
        }
        match instruction.named(Name::SRC0)? {
            Operand::Imm(value) if subtarget.is_inline_32(value) => {}
            Operand::Imm(value) => half.literal = Some(value as i32),
            source if source.phys()?.bank() == Bank::Vector => {}
            // Each half reads at most one SGPR.
            source => only_if(half.scalar.replace(source.phys()?.number()).is_none())?,
        }
        Some(half)
    }

    /// Together they have room for one literal, and for two literals and SGPRs in all.
    pub fn goes_with(self, other: Half) -> bool {
        fn distinct<T: PartialEq>(a: Option<T>, b: Option<T>) -> u8 {
            u8::from(a.is_some()) + u8::from(b.is_some() && a != b)
        }
        let literals = distinct(self.literal, other.literal);
        (self.can_be_x || other.can_be_x)
            && literals <= 1
            && literals + distinct(self.scalar, other.scalar) <= 2
    }
}

/// `instruction` with its first source in the second place. A move becomes an add to 0 for that.
fn exchanged(subtarget: &Subtarget, instruction: Instruction) -> Option<Draft> {
    if instruction.opcode != op::V_MOV_B32_e32 {
        return commuted(subtarget, instruction);
    }
    let mut draft = Draft { opcode: op::V_ADD_U32_e32, ..instruction.to_draft() };
    draft.operands.insert(1, Operand::Imm(0));
    Some(draft)
}

/// A VGPR, as a dword of a web.
type Place = Option<(Web, usize)>;

/// The VGPRs of one half.
#[derive(Clone, Copy)]
struct Ports {
    inst: Inst,
    result: Place,
    sources: [Place; 3],
    can_be_x: bool,
    can_commute: bool,
    is_move: bool,
    /// On gfx12, the second of two moves reads through the port for addends.
    can_use_any_port: bool,
}

impl Ports {
    fn of(function: &Function, renamer: &Renamer, inst: Inst) -> Option<Ports> {
        let instruction = function.inst(inst);
        let place = |name| {
            let operand = instruction.named(name)?.reg()?;
            let dword =
                operand.reg.phys()?.dwords().filter(|own| own.start >= dword::VGPRS.start)?.start;
            let web = renamer.at(inst, operand)?;
            Some((web, dword - renamer.dwords(web).start))
        };
        let mut sources = [Name::SRC0, Name::SRC1, Name::SRC2].map(place);
        if instruction.opcode == op::V_FMAMK_F32 {
            sources.swap(1, 2);
        }
        let subtarget = function.subtarget();
        let is_move = instruction.opcode == op::V_MOV_B32_e32;
        let is_ordered =
            matches!(instruction.opcode, op::V_CNDMASK_B32_e32 | op::V_LSHLREV_B32_e32);
        let can_commute = sources[0].is_some() && (is_move || sources[1].is_some() && !is_ordered);
        Some(Ports {
            inst,
            result: Some(place(Name::VDST)?),
            sources,
            can_be_x: Half::of(subtarget, instruction)?.can_be_x,
            can_commute,
            is_move,
            can_use_any_port: is_move && subtarget.generation() >= Generation::Gfx12,
        })
    }
}

/// How two instructions are laid out as a pair.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Layout {
    conflicts: u32,
    /// Which of them has its sources exchanged.
    commuted: Option<usize>,
    /// Which of them is X.
    x: usize,
}

/// The layout with the fewest conflicts, if the web in `trial` were that many dwords higher.
fn best_layout(renamer: &Renamer, pair: &[Ports; 2], trial: Place) -> Option<Layout> {
    let (mut results, mut sources) = ([None; 2], [[None; 3]; 2]);
    let at = |place: Place| {
        let (web, offset) = place?;
        let moved = trial.filter(|&(other, _)| other == web).map_or(0, |(_, distance)| distance);
        Some(renamer.dwords(web).start.wrapping_add(moved) + offset)
    };
    for half in 0..2 {
        results[half] = at(pair[half].result);
        (0..3).for_each(|port| sources[half][port] = at(pair[half].sources[port]));
    }
    let clash = |a: Option<usize>, b: Option<usize>, banks: usize| {
        u32::from(a.zip(b).is_some_and(|(a, b)| (a ^ b) & (banks - 1) == 0))
    };
    let [a, b] = &sources;
    let fixed = clash(results[0], results[1], 2) + clash(a[2], b[2], 2);
    let has_own_ports = pair.iter().all(|half| half.can_use_any_port);
    let straight = if has_own_ports { 0 } else { clash(a[0], b[0], 4) + clash(a[1], b[1], 4) };
    let crossed = clash(a[0], b[1], 4) + clash(a[1], b[0], 4);
    let layout = |x: usize| {
        let can_commute =
            |&half: &usize| pair[half].can_commute && !(pair[half].is_move && half == x);
        let commuted = (0..2).find(can_commute).filter(|_| crossed < straight);
        // Y never reads what X writes, so that nothing rests on which half goes first.
        let overwrites = u32::from(sources[1 - x].contains(&results[x]));
        let conflicts = fixed + overwrites + if commuted.is_some() { crossed } else { straight };
        Layout { conflicts, commuted, x }
    };
    (0..2).filter(|&x| pair[x].can_be_x).map(layout).min()
}

struct Pairing<'a, 'b> {
    renamer: &'a mut Renamer<'b>,
    /// The pairs that have no conflicts, which later moves must keep so.
    pairs: Vec<[Ports; 2]>,
    pair_of: SecondaryMap<Inst, Option<u32>>,
}

impl Pairing<'_, '_> {
    /// Shifts one web of `pair`, in the analysis only, so that it has fewer than `conflicts`. Gives
    /// the web and where it was.
    fn improve(&mut self, pair: &[Ports; 2], conflicts: u32) -> Option<(Web, usize)> {
        let renamer = &*self.renamer;
        let results = pair.iter().rev().map(|half| half.result);
        let places = results.chain(pair.iter().flat_map(|half| half.sources));
        let webs = places.flatten().map(|(web, _)| web).filter(|&web| !renamer.is_pinned(web));
        let helps = |web: Web, distance: usize| {
            let is_below = |pair, limit| {
                best_layout(renamer, pair, Some((web, distance)))
                    .is_some_and(|best| best.conflicts < limit)
            };
            let mut others =
                renamer.mentions(web).filter_map(|mention| self.pair_of[mention.inst()?]);
            is_below(pair, conflicts)
                && renamer.mentions(web).nth(MOST_MENTIONS).is_none()
                && others.all(|other| is_below(&self.pairs[other as usize], 1))
        };
        // First a register that is no one's, to see which bank would do.
        let mut trials = webs.flat_map(|web| [1, 2, 3, 0].map(|step| (web, step)));
        let (web, own, room) = trials.find_map(|(web, step)| {
            only_if(helps(web, dword::COUNT + step))?;
            let own = renamer.dwords(web).start;
            let mut in_bank =
                (dword::VGPRS.start + (own + step) % 4..renamer.spare.vgprs_end).step_by(4);
            let room = in_bank
                .find(|&room| renamer.has_room(web, room) && helps(web, room.wrapping_sub(own)))?;
            Some((web, own, room))
        })?;
        self.renamer.shift(web, room as isize - own as isize);
        Some((web, own))
    }

    /// Renames what keeps the two from being a pair; nothing if that is not enough.
    fn prepare(&mut self, editor: &mut Editor, [first, second]: [Inst; 2]) -> Option<()> {
        only_if(editor.code_after(first).next() == Some(second))?;
        let pair =
            [Ports::of(editor, self.renamer, first)?, Ports::of(editor, self.renamer, second)?];
        let mut moves = SmallVec::<[_; 4]>::new();
        let is_solved = loop {
            match best_layout(self.renamer, &pair, None)?.conflicts {
                0 => break true,
                conflicts => match self.improve(&pair, conflicts) {
                    Some((web, from)) => moves.push((web, from, self.renamer.dwords(web).start)),
                    None => break false,
                },
            }
        };
        for &(web, from, _) in moves.iter().rev() {
            let distance = self.renamer.distance(web, from);
            self.renamer.shift(web, distance);
        }
        only_if(is_solved)?;
        for (web, _, to) in moves {
            self.renamer.rename(editor, Rule::DualBanks, web, to)?;
        }
        [first, second]
            .into_iter()
            .for_each(|inst| self.pair_of[inst] = Some(self.pairs.len() as u32));
        self.pairs.push(pair);
        Some(())
    }
}

fn dual_opcode(subtarget: &Subtarget, [x, y]: [Opcode; 2]) -> Option<Opcode> {
    let generation = if subtarget.generation() == Generation::Gfx11 { "gfx11" } else { "gfx12" };
    Opcode::from_name(["V_DUAL", &x.name()[1..], "_X", &y.name()[1..], "_", generation].concat())
}

fn join(editor: &mut Editor, renamer: &Renamer, pair: &[Ports; 2]) -> Option<()> {
    let layout = best_layout(renamer, pair, None).filter(|layout| layout.conflicts == 0)?;
    let half = |number: usize| match editor.inst(pair[number].inst) {
        instruction if layout.commuted == Some(number) => {
            exchanged(editor.subtarget(), instruction)
        }
        instruction => Some(instruction.to_draft()),
    };
    let halves: [Draft; 2] = [half(layout.x)?, half(1 - layout.x)?];
    let opcode = dual_opcode(editor.subtarget(), [halves[0].opcode, halves[1].opcode])?;
    let results = halves.iter().map(|half| half.operands[0]);
    let sources = halves.iter().flat_map(|half| &half.operands[1..half.opcode.operands().len()]);
    let mut dual = editor
        .draft(opcode, results.chain(sources.copied()))
        .with_flags(halves[0].flags & halves[1].flags);
    if halves.iter().all(|half| !half.view().may_trap()) {
        dual.flags |= (halves[0].flags | halves[1].flags) & InstFlags::NO_FP_EXCEPT;
    }
    halves.iter().for_each(|half| dual.operands.extend_from_slice(half.view().extra_implicit()));
    editor.commit(Rule::DualIssue, &[Step::Replace(pair[0].inst, dual), Step::Remove(pair[1].inst)])
}

/// Joins those of `pairs` that can be. The second of each must not read what the first writes.
pub(super) fn run(editor: &mut Editor, renamer: &mut Renamer, pairs: &[[Inst; 2]]) {
    let mut pairing = Pairing { renamer, pairs: Vec::new(), pair_of: SecondaryMap::new() };
    pairs.iter().for_each(|&pair| _ = pairing.prepare(editor, pair));
    pairing.pairs.iter().for_each(|pair| _ = join(editor, pairing.renamer, pair));
}
