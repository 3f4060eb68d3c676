//! Runs one function symbolically, along all its paths, and lists what can be seen of it.

use std::cell::RefCell;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use lanefold_mir::{Block, Inst};
use lanefold_semantics::{Cell, Flow, Program, Space, Unsupported};

use super::guesses::{Guesses, Member};
use super::layers::{Content, Layer, LayerId};
use super::loops::{Claim, Iteration};
use super::machine::Symbolic;
use super::matching::Matcher;
use super::order::{Order, Visit};
use crate::terms::{Side, Term, Terms};
use crate::{Cause, Obstacle};

/// What kind of event it is. Events of different kinds never match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    Store(Space),
    /// A volatile or atomic load of this many bits.
    Load(Space, u32),
    Atomic(Space),
    /// An effect without semantics, by its name.
    Effect(Term),
    End {
        returns: bool,
    },
    /// A loop is reached.
    Loop,
    /// A loop goes round again.
    Repeat,
}

/// Something that both functions must do in the same order, under the same guard and with the same
/// values.
pub(super) struct Event {
    pub inst: Option<Inst>,
    pub label: Label,
    pub guard: Term,
    /// Where its values matter, if they are not uniform.
    pub lanes: Term,
    pub values: Range<usize>,
}

/// The events of one function.
#[derive(Default)]
pub(super) struct Behaviour {
    pub events: Vec<Event>,
    pub values: Vec<Term>,
}

/// What the rounds of one attempt at a proof share.
pub(super) struct Shared {
    pub terms: Terms,
    pub guesses: Guesses,
    pub matcher: Option<Matcher>,
    /// Whether a forward branch over code that no lane would run is taken to change nothing.
    pub ignores_skips: bool,
}

pub(super) struct State<'a> {
    pub program: &'a Program<'a>,
    pub side: Side,
    pub terms: &'a mut Terms,
    pub guesses: &'a mut Guesses,
    matcher: Option<&'a mut Matcher>,
    pub layers: Vec<Layer>,
    pub tops: Vec<LayerId>,
    /// For each cell, one more than the number of the last loop that was entered and may write it.
    pub opened: Vec<u32>,
    pub iterations: Vec<Iteration>,
    pub open_loops: Vec<usize>,
    pub claims: Vec<(usize, Cell, Claim)>,
    pub recursion: u32,
    /// The condition for the wave to be at this step.
    pub path: Term,
    /// Exec here and the guard of a vector instruction, once they are known.
    pub lanes: Option<(Term, Term)>,
    pub behaviour: Behaviour,
    inst: Option<Inst>,
    obstacle: Option<Obstacle>,
}

impl State<'_> {
    pub fn give_up(&mut self, cause: Cause) {
        self.obstacle.get_or_insert(Obstacle { cause, places: [self.inst, None] });
    }

    pub fn go_to(&mut self, path: Term) {
        (self.path, self.lanes) = (self.terms.see(path), None);
    }

    #[inline]
    pub fn matched(&mut self, term: Term) -> Term {
        self.matcher.as_mut().map_or(term, |matcher| matcher.matched(self.terms, term))
    }

    /// What `cell` holds wherever `context` does.
    #[inline]
    pub fn read(&mut self, cell: Cell, context: Term) -> Term {
        let value = self.look(cell, self.tops[cell.index()], context);
        self.matched(value)
    }

    #[inline]
    fn lanes(&mut self) -> (Term, Term) {
        self.lanes.unwrap_or_else(|| {
            let cells = Cell::all_of(self.program.function.subtarget().exec());
            let halves: Vec<_> = cells.map(|cell| self.read(cell, self.path)).collect();
            let exec = self.terms.bit_of_halves(&halves);
            let guard = self.terms.lane_guard(self.path, exec);
            *self.lanes.insert((exec, guard))
        })
    }

    /// Whether the lane's bit of exec is set.
    pub fn exec(&mut self) -> Term {
        self.lanes().0
    }

    /// Whether the lane runs a vector instruction here.
    #[inline]
    pub fn guard(&mut self) -> Term {
        self.lanes().1
    }

    pub fn record(&mut self, label: Label, guard: Term, values: &[Term]) {
        self.record_for_lanes(label, [guard; 2], values);
    }

    pub fn record_for_lanes(&mut self, label: Label, [guard, lanes]: [Term; 2], values: &[Term]) {
        let Behaviour { events, values: all } = &mut self.behaviour;
        if guard != Term::FALSE {
            events.push(Event {
                inst: self.inst,
                label,
                guard,
                lanes,
                values: all.len()..all.len() + values.len(),
            });
            all.extend_from_slice(values);
        }
    }

    /// Names the state of memory. It is the same in both functions if all earlier events match.
    pub fn moment(&mut self) -> Term {
        self.terms.constant(self.behaviour.events.len() as u64, 32)
    }
}

struct Walk<'a> {
    order: &'a Order,
    machine: Symbolic<'a>,
    /// The condition for the wave to reach each block.
    paths: SecondaryMap<Block, Term>,
    ignores_skips: bool,
}

impl Walk<'_> {
    fn follow(&mut self, target: Block, condition: Term) {
        let State { terms, iterations, open_loops, .. } = self.machine.0.get_mut();
        let path = match open_loops.last().map(|&cycle| &mut iterations[cycle]) {
            _ if condition == Term::FALSE => return,
            Some(inner) if inner.header == target => &mut inner.repeats,
            Some(inner) if !self.order.cycles.holds(inner.header, target) => {
                return inner.exits.push((target, condition));
            }
            _ => &mut self.paths[target],
        };
        *path = terms.or(*path, condition);
    }

    /// Whether a branch only jumps over code that comes back to its target.
    fn jumps_ahead(&self, from: Block, target: Block) -> bool {
        let Order { cycles, positions, .. } = self.order;
        positions[target] > positions[from] && cycles.innermost(from) == cycles.enclosing(target)
    }

    fn run_block(&mut self, program: &Program, block: Block) {
        self.machine.0.get_mut().go_to(self.paths[block]);
        for &step in program.steps(block) {
            let state = self.machine.0.get_mut();
            if state.path == Term::FALSE {
                return;
            }
            state.inst = Some(step.inst);
            let (condition, target) = match program.take(step, &self.machine) {
                Ok(Flow::Next) => continue,
                Ok(Flow::End) => return,
                Ok(Flow::Branch { condition, target }) => (self.machine.term(condition), target),
                Err(Unsupported(_)) => return self.machine.0.get_mut().give_up(Cause::Unsupported),
            };
            if self.ignores_skips && program.skips(step) && self.jumps_ahead(block, target) {
                continue;
            }
            let state = self.machine.0.get_mut();
            let condition = state.matched(condition);
            let (taken, rest) = (
                state.terms.and(state.path, condition),
                state.terms.without(state.path, condition),
            );
            state.go_to(rest);
            self.follow(target, taken);
        }
        if let Some(next) = program.falls_to(block) {
            let path = self.machine.0.get_mut().path;
            self.follow(next, path);
        }
    }
}

/// Runs `program` under the current guesses. Gives its events, and what the guesses are tested on.
pub(super) fn run(
    program: &Program,
    order: &Order,
    side: Side,
    shared: &mut Shared,
) -> Result<(Behaviour, Vec<Member>), Obstacle> {
    let is_before = side == Side::Before;
    (shared.terms.side, shared.terms.chooses) = (Some(side), is_before);
    let state = State {
        program,
        side,
        terms: &mut shared.terms,
        guesses: &mut shared.guesses,
        matcher: shared.matcher.as_mut().filter(|_| is_before),
        layers: vec![Layer::new(Term::FALSE, Content::Value(Term::FALSE), 0)],
        tops: vec![0; program.cell_count()],
        opened: vec![0; if order.loops.is_empty() { 0 } else { program.cell_count() }],
        iterations: Vec::new(),
        open_loops: Vec::new(),
        claims: Vec::new(),
        recursion: 0,
        path: Term::TRUE,
        lanes: None,
        behaviour: Behaviour::default(),
        inst: None,
        obstacle: None,
    };
    let machine = Symbolic(RefCell::new(state));
    let mut walk =
        Walk { order, machine, paths: SecondaryMap::new(), ignores_skips: shared.ignores_skips };
    program.function.blocks().take(1).for_each(|entry| walk.paths[entry] = Term::TRUE);
    // For each loop that is open, whether the wave can reach it.
    let mut reached = Vec::new();
    for &visit in &order.visits {
        let state = walk.machine.0.get_mut();
        match visit {
            Visit::Block(block) => walk.run_block(program, block),
            Visit::Enter(number) => {
                let this = &order.loops[number];
                reached.push(walk.paths[this.header] != Term::FALSE);
                if walk.paths[this.header] != Term::FALSE {
                    state.inst = program.function.first_inst(this.header);
                    state.go_to(walk.paths[this.header]);
                    state.enter_loop(this);
                }
            }
            Visit::Leave if reached.pop() == Some(true) => {
                state
                    .leave_loop()
                    .into_iter()
                    .for_each(|(target, condition)| walk.follow(target, condition));
            }
            Visit::Leave => {}
        }
    }
    let mut state = walk.machine.0.into_inner();
    let members = state.settle_loops();
    (state.terms.side, state.terms.chooses) = (None, false);
    state.obstacle.map_or(Ok((state.behaviour, members)), Err)
}
