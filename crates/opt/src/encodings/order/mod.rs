//! Reorders nearby ALU instructions, so that more of them pair up and fewer need a wait.
//!
//! LLVM has scheduled the code, but around the allocator's reuse of registers. Here an ALU
//! instruction may go ahead of a few that it does not depend on. Memory instructions keep their
//! order, and nothing waits for a load earlier than it did. A block gets the new order only if the
//! [model](model::Wave) finds it shorter and no slower.

mod model;
mod node;
mod spread;

use lanefold_mir::{Inst, RegOperand};
use lanefold_target::{Generation, Subtarget, feature};

use super::rename::Renamer;
use super::sgpr_waits::Watched;
use crate::Rule;
use crate::editor::{Editor, Step};
use model::{Cost, Wave};
use node::{Node, Registers};

/// Whether the order of ALU instructions decides how many there are in the end.
pub(super) fn matters(subtarget: &Subtarget) -> bool {
    subtarget.generation() >= Generation::Gfx11 && !subtarget.has(feature::GFX1250_INSTS)
        || subtarget.has(feature::GFX940_INSTS)
}

/// One instruction or a pair, as positions in the block.
type Slot = (usize, Option<usize>);

fn can_pair(first: &Node, second: &Node) -> bool {
    first.half.zip(second.half).is_some_and(|(first, second)| first.goes_with(second))
        && !first.writes.meets(&second.reads)
        && first.results != second.results
}

fn run_slot(wave: &mut Wave, nodes: &[Node], (first, second): Slot) {
    match second {
        Some(second) => wave.run(&[&nodes[first], &nodes[second]]),
        None => wave.run(&[&nodes[first]]),
    }
}

/// The order that the block has, with its neighbours paired.
fn as_it_stands(wave: &mut Wave, nodes: &[Node]) -> Vec<Slot> {
    let (mut slots, mut next) = (Vec::with_capacity(nodes.len()), 0);
    while let Some(node) = nodes.get(next) {
        let partner = nodes.get(next + 1).filter(|second| can_pair(node, second)).map(|_| next + 1);
        slots.push((next, partner));
        run_slot(wave, nodes, (next, partner));
        next = partner.unwrap_or(next) + 1;
    }
    slots
}

/// Chooses an order, one slot at a time.
#[derive(Default)]
struct Chooser {
    /// The first nodes that have no slot yet, each with a bit for each of the 32 nodes before it
    /// that must still go first. The lowest bit is for the nearest.
    window: Vec<(usize, u32)>,
    /// Those that could come next, with what they would cost.
    ready: Vec<(usize, Cost)>,
}

/// How many places ahead an instruction may go.
const WINDOW: usize = 16;

/// For how many more cycles an instruction waits for its partner's sources.
const PATIENCE: u32 = 3;

/// What a choice costs. The weights are those that gave the least code on real kernels.
fn price(node: &Node, places_ahead: usize, cost: Cost) -> i32 {
    (100 * cost.halves() + 5 * cost.stall.min(10) + places_ahead as u32) as i32
        - node.height as i32 / 4
}
const PAIRED: i32 = -30;
const WITHOUT_PARTNER: i32 = 40;

impl Chooser {
    fn admit(&mut self, nodes: &[Node], number: usize) {
        let node = &nodes[number];
        let mut blockers = 0;
        for &(earlier, _) in &self.window {
            blockers |= u32::from(node.must_follow(&nodes[earlier])) << (number - earlier - 1);
        }
        self.window.push((number, blockers));
    }

    fn remove(&mut self, gone: usize) {
        self.window.retain_mut(|(number, blockers)| {
            *blockers &= !number.checked_sub(gone + 1).map_or(0, |distance| 1 << distance);
            *number != gone
        });
    }

    /// Finds what `is_wanted` among the nodes that are free to come next.
    fn find_ready(
        &mut self,
        wave: &Wave,
        nodes: &[Node],
        is_wanted: impl Fn(usize, &Node) -> bool,
    ) {
        let free = self
            .window
            .iter()
            .filter(|&&(number, blockers)| blockers == 0 && is_wanted(number, &nodes[number]));
        self.ready.clear();
        self.ready.extend(free.map(|&(number, _)| (number, wave.cost(&nodes[number]))));
    }

    fn choose_first(&mut self, wave: &Wave, nodes: &[Node], front: usize) -> Option<(usize, Cost)> {
        self.find_ready(wave, nodes, |number, node| number == front || !wave.awaits_load(node));
        let score = |&&(number, cost): &&(usize, Cost)| {
            let node = &nodes[number];
            let is_partner = |&(other, own): &(usize, Cost)| {
                other != number
                    && own.stall <= cost.stall + PATIENCE
                    && can_pair(node, &nodes[other])
            };
            let pairing =
                |_| if self.ready.iter().any(is_partner) { PAIRED } else { WITHOUT_PARTNER };
            price(node, number - front, cost) + node.half.map_or(0, pairing)
        };
        self.ready.iter().min_by_key(score).copied()
    }

    fn choose(&mut self, wave: &Wave, nodes: &[Node], front: usize) -> Slot {
        let chosen = nodes[front].is_alu().then(|| self.choose_first(wave, nodes, front)).flatten();
        let (first, cost) = chosen.unwrap_or((front, Cost::default()));
        self.remove(first);
        if nodes[first].half.is_none() {
            return (first, None);
        }
        // A partner may overwrite the sources of the first, and share in its wait for a load.
        let is_waiting = wave.awaits_load(&nodes[first]);
        self.find_ready(wave, nodes, |_, node| {
            can_pair(&nodes[first], node) && (is_waiting || !wave.awaits_load(node))
        });
        let partners = self.ready.iter().filter(|(_, own)| own.stall <= cost.stall + PATIENCE);
        let second = partners
            .min_by_key(|&&(second, own)| price(&nodes[second], second - front, cost.with(own)));
        let second = second.map(|&(second, _)| second);
        second.into_iter().for_each(|second| self.remove(second));
        (first, second)
    }

    fn reordered(&mut self, wave: &mut Wave, nodes: &[Node]) -> Vec<Slot> {
        let (mut slots, mut next) = (Vec::with_capacity(nodes.len()), 0);
        loop {
            let front = self.window.first().map_or(next, |&(number, _)| number);
            if front == nodes.len() {
                return slots;
            }
            let end = nodes.len().min(front + WINDOW);
            (std::mem::replace(&mut next, end)..end).for_each(|number| self.admit(nodes, number));
            let slot = self.choose(wave, nodes, front);
            run_slot(wave, nodes, slot);
            slots.push(slot);
        }
    }
}

/// Moves each instruction that is not the first of those left to just before that one.
fn commit(editor: &mut Editor, nodes: &[Node], slots: &[Slot]) -> Option<()> {
    let (mut is_placed, mut front) = (vec![false; nodes.len()], 0);
    for number in slots.iter().flat_map(|&(first, second)| [Some(first), second]).flatten() {
        if number != front {
            let inst = nodes[number].inst?;
            let passed = (front..number).filter(|&other| !is_placed[other]);
            let mut still_read = Registers::default();
            passed.for_each(|other| still_read |= &nodes[other].reads);
            editor.clear_kills(inst, |killed: RegOperand| {
                killed.reg.phys().is_some_and(|register| still_read.overlaps(register))
            });
            editor.commit(Rule::Reorder, &[Step::MoveBefore(inst, nodes[front].inst?)])?;
        }
        is_placed[number] = true;
        front += is_placed[front..].iter().take_while(|&&is_placed| is_placed).count();
    }
    Some(())
}

/// Gives the pairs of neighbours that could be issued together.
pub(super) fn run(
    editor: &mut Editor,
    mut renamer: Renamer,
    watched: Option<Watched>,
) -> Vec<[Inst; 2]> {
    spread::run(editor, &mut renamer);
    let mut chooser = Chooser::default();
    let (mut wave, mut nodes, mut pairs) = (Wave::new(editor.subtarget()), Vec::new(), Vec::new());
    for block in editor.blocks() {
        let start = renamer.points(block).start;
        let bits = |firsts: Watched| {
            firsts
                .iter()
                .rev()
                .fold(0, |bits, &first| bits << 2 | if first <= start { 3 } else { 0 })
        };
        wave.watched = watched.map(bits);
        Node::list(editor, block, &mut nodes);
        let mut other = wave.clone();
        let mut slots = as_it_stands(&mut wave, &nodes);
        let can_gain = wave.waits > other.waits
            || slots
                .iter()
                .filter(|&&(first, second)| nodes[first].half.is_some() && second.is_none())
                .count()
                > 1;
        if can_gain {
            let better = chooser.reordered(&mut other, &nodes);
            if other.is_ahead_of(&wave) && commit(editor, &nodes, &better).is_some() {
                (wave, slots) = (other, better);
            }
        }
        pairs.extend(
            slots
                .iter()
                .filter_map(|&(first, second)| Some([nodes[first].inst?, nodes[second?].inst?])),
        );
    }
    pairs
}
