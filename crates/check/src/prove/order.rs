//! The order in which the blocks of a function are run symbolically: each after all that lead to
//! it, and those of a loop together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use lanefold_mir::Block;
use lanefold_mir::analysis::{Cycles, DepthFirst};
use lanefold_semantics::{Cell, Program};
use lanefold_target::reg;
use rustc_hash::FxHashSet;

use crate::{Cause, Obstacle};

/// The deepest nest of loops that is taken on.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Visit {
    Block(Block),
    /// The start of the loop with this number.
    Enter(usize),
    Leave,
}

pub(super) struct Loop {
    pub header: Block,
    /// The cells that its blocks may write.
    pub written: Vec<Cell>,
    /// Whether it goes round until no lane is left.
    pub is_divergent: bool,
}

pub(super) struct Order {
    pub visits: Vec<Visit>,
    pub loops: Vec<Loop>,
    pub cycles: Cycles,
    /// The place of each block in the layout.
    pub positions: SecondaryMap<Block, usize>,
}

impl Order {
    pub fn of(program: &Program) -> Result<Order, Obstacle> {
        let function = program.function;
        let mut order = Order {
            visits: Vec::new(),
            loops: Vec::new(),
            cycles: Cycles::of(function),
            positions: SecondaryMap::new(),
        };
        function
            .blocks()
            .enumerate()
            .for_each(|(position, block)| order.positions[block] = position);
        let (cycles, positions) = (&order.cycles, &order.positions);
        let obstacle =
            |cause, block| Obstacle { cause, places: [function.first_inst(block), None] };
        let forward = |from: Block| {
            function[from]
                .successor_blocks()
                .filter(move |&to| cycles.innermost(to) != Some(to) || !cycles.holds(to, from))
        };
        let mut waiting = SecondaryMap::<Block, u32>::new();
        DepthFirst::of(function)
            .preorder
            .into_iter()
            .flat_map(forward)
            .for_each(|to| waiting[to] += 1);

        // For the function and each loop that is open, the blocks whose turn may come.
        let first = function.blocks().next().map(|entry| Reverse((0, entry)));
        let mut ready = vec![(None, BinaryHeap::from_iter(first))];
        while let Some((_, blocks)) = ready.last_mut() {
            let Some(Reverse((_, block))) = blocks.pop() else {
                order
                    .visits
                    .extend(ready.pop().and_then(|(header, _)| header).map(|_| Visit::Leave));
                continue;
            };
            if cycles.innermost(block) == Some(block) {
                if ready.len() > MAX_DEPTH {
                    return Err(obstacle(Cause::TooDeep, block));
                }
                order.visits.push(Visit::Enter(order.loops.len()));
                order.loops.push(Loop { header: block, written: Vec::new(), is_divergent: false });
                ready.push((Some(block), BinaryHeap::new()));
            }
            order.visits.push(Visit::Block(block));
            for to in forward(block) {
                let Some((_, blocks)) =
                    ready.iter_mut().rfind(|(header, _)| *header == cycles.enclosing(to))
                else {
                    return Err(obstacle(Cause::Irreducible, to));
                };
                waiting[to] -= 1;
                blocks.extend((waiting[to] == 0).then_some(Reverse((positions[to], to))));
            }
        }
        if let Some((block, _)) = waiting.iter().find(|(_, count)| **count > 0) {
            return Err(obstacle(Cause::Irreducible, block));
        }
        order.survey_loops(program);
        Ok(order)
    }

    fn survey_loops(&mut self, program: &Program) {
        let mut open: Vec<(usize, FxHashSet<Cell>)> = Vec::new();
        for &visit in &self.visits {
            match (visit, open.last_mut()) {
                (Visit::Enter(number), _) => open.push((number, FxHashSet::default())),
                (Visit::Block(block), Some((number, written))) => {
                    let this = &mut self.loops[*number];
                    for &step in program.steps(block) {
                        written.extend(program.written(step));
                        // A latch may also leave when no lane is active, and else go back.
                        let leaves = |to| !self.cycles.holds(this.header, to);
                        this.is_divergent |= program.target(step).is_some_and(|to| {
                            program.repeats(step) && to == this.header
                                || program.skips(step) && leaves(to)
                        });
                    }
                }
                (Visit::Block(_), None) => {}
                (Visit::Leave, _) => {
                    let Some((number, written)) = open.pop() else { continue };
                    open.last_mut().into_iter().for_each(|(_, outer)| outer.extend(&written));
                    self.loops[number].is_divergent &= written.contains(&Cell::of(reg::EXEC));
                    self.loops[number].written = written.into_iter().collect();
                }
            }
        }
    }
}
