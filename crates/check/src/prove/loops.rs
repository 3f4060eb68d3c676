//! Loops, for any number of iterations.
//!
//! A loop's body is run once, from unknown values at its top. Registers of the two functions that
//! enter it with the same value are guessed to stay equal, and share one unknown. If the body keeps
//! every such guess, it holds in all iterations; else [`Guesses`] splits the class for another
//! round.
//!
//! Three guesses say more. Exec stays as it is, or in a divergent loop only loses lanes. A scalar
//! that enters such a loop as 0 collects the lanes that have left. And MODE stays as it is.

use lanefold_mir::Block;
use lanefold_semantics::Cell;
use lanefold_target::reg;
use rustc_hash::FxHashMap;

use super::guesses::{Member, Subject};
use super::layers::{Content, LayerId};
use super::order::Loop;
use super::run::{Label, State};
use crate::terms::{Kind, Term};

#[derive(Clone, Copy, PartialEq)]
enum ExecGuess {
    Unchanged,
    Shrinks,
    None,
}

/// A loop as one round found it.
pub(super) struct Iteration {
    pub header: Block,
    /// The condition for a lane to reach it.
    pub lanes: Term,
    exec_on_entry: Term,
    exec_guess: ExecGuess,
    /// Exec at the top, and the unknown in it.
    exec: Term,
    exec_unknown: Option<Term>,
    /// The condition for another iteration, and the ways out.
    pub repeats: Term,
    pub exits: Vec<(Block, Term)>,
    /// For each cell that it writes, the top layer when it goes back.
    ends: FxHashMap<Cell, LayerId>,
    first_layer: LayerId,
}

/// What a cell was taken to hold at the top of a loop.
#[derive(Clone, Copy)]
pub(super) enum Claim {
    Unknown(Term),
    Constant(Term),
    LeftLanes,
}

impl State<'_> {
    fn subject(&self, cycle: usize, cell: Cell) -> Subject {
        Subject { side: self.side, cycle, cell }
    }

    fn exec_cells(&self) -> impl Iterator<Item = Cell> + use<> {
        Cell::all_of(self.program.function.subtarget().exec())
    }

    fn unknown(&mut self, cycle: usize, cell: Cell, on_entry: Term) -> Term {
        let class = self.guesses.class(self.subject(cycle, cell));
        let is_uniform = !cell.is_vector() && cell != Cell::of(reg::EXEC);
        let kind = Kind::Carried { cycle: cycle as u32, class, is_uniform };
        self.terms.node(kind, self.terms.width(on_entry), &[on_entry])
    }

    /// Starts an iteration of `this`, which the wave has reached.
    pub fn enter_loop(&mut self, this: &Loop) {
        let (cycle, path, exec_cell) = (self.iterations.len(), self.path, Cell::of(reg::EXEC));
        let (exec_on_entry, lanes) = (self.exec(), self.guard());
        self.record(Label::Loop, path, &[]);
        let exec_guess = match self.guesses.is_dropped(self.subject(cycle, exec_cell)) {
            true => ExecGuess::None,
            false if this.is_divergent => ExecGuess::Shrinks,
            false => ExecGuess::Unchanged,
        };
        let exec_unknown = (exec_guess != ExecGuess::Unchanged)
            .then(|| self.unknown(cycle, exec_cell, exec_on_entry));
        let exec = match exec_unknown {
            Some(unknown) if exec_guess == ExecGuess::Shrinks => {
                self.terms.and(exec_on_entry, unknown)
            }
            unknown => unknown.unwrap_or(exec_on_entry),
        };
        let lanes = if exec_guess == ExecGuess::None { path } else { lanes };
        let first_layer = self.layers.len() as LayerId;
        for &cell in &this.written {
            self.opened[cell.index()] = cycle as u32 + 1;
            if !self.exec_cells().any(|exec| exec == cell) {
                let is_masked =
                    cell.is_vector() && !self.guesses.is_dropped(self.subject(cycle, cell));
                self.lay(cell, if is_masked { lanes } else { path }, Content::Carried(cycle));
            }
        }
        for (cell, upper) in self.exec_cells().zip([false, true]).filter(|_| exec_unknown.is_some())
        {
            let half = self.terms.ballot(upper, exec);
            self.lay(cell, path, Content::Value(half));
        }
        self.open_loops.push(cycle);
        self.iterations.push(Iteration {
            header: this.header,
            lanes,
            exec_on_entry,
            exec_guess,
            exec,
            exec_unknown,
            repeats: Term::FALSE,
            exits: Vec::new(),
            ends: this.written.iter().map(|&cell| (cell, 0)).collect(),
            first_layer,
        });
        self.go_to(path);
    }

    /// What `cell` holds at the top of a loop that it enters with `on_entry`.
    pub fn carry(&mut self, cycle: usize, cell: Cell, on_entry: Term) -> Term {
        let on_entry = self.matched(on_entry);
        let Iteration { exec_guess, exec, exec_on_entry, .. } = self.iterations[cycle];
        let is_special = !cell.is_vector() && !self.guesses.is_dropped(self.subject(cycle, cell));
        let may_be_mask = cell.width() == 32 && self.terms.known(on_entry) == Some(0);
        let (claim, value) = if is_special && cell == Cell::of(reg::MODE) {
            (Claim::Constant(on_entry), on_entry)
        } else if is_special && may_be_mask && exec_guess == ExecGuess::Shrinks {
            let left = self.terms.without(exec_on_entry, exec);
            (Claim::LeftLanes, self.terms.ballot(self.is_upper(cell), left))
        } else {
            let unknown = self.unknown(cycle, cell, on_entry);
            (Claim::Unknown(unknown), unknown)
        };
        self.claims.push((cycle, cell, claim));
        value
    }

    fn is_upper(&self, cell: Cell) -> bool {
        cell.is_odd() && self.terms.wave_size() == 64
    }

    /// Checks that a write of a vector keeps to the lanes that entered each loop around it.
    pub fn note_lanes_written(&mut self, cell: Cell, guard: Term) {
        for number in 0..self.open_loops.len() {
            let cycle = self.open_loops[number];
            if !self.terms.implies(guard, self.iterations[cycle].lanes) {
                self.guesses.drop(self.subject(cycle, cell));
            }
        }
    }

    /// Ends the innermost loop, and gives the ways out of it.
    pub fn leave_loop(&mut self) -> Vec<(Block, Term)> {
        let Some(cycle) = self.open_loops.pop() else { return Vec::new() };
        let Iteration { repeats, first_layer, .. } = self.iterations[cycle];
        self.record(Label::Repeat, repeats, &[]);
        let mut ends = std::mem::take(&mut self.iterations[cycle].ends);
        ends.extend(self.exec_cells().map(|cell| (cell, 0)));
        for (cell, end) in &mut ends {
            let top = &mut self.tops[cell.index()];
            *end = *top;
            // The last iteration does not go back.
            while *top >= first_layer
                && self.terms.implies(self.layers[*top as usize].guard, repeats)
            {
                *top = self.layers[*top as usize].below;
            }
        }
        self.iterations[cycle].ends = ends;
        // That also lets one way out take the place of going back, so the ways add up to the way
        // in.
        let mut exits = std::mem::take(&mut self.iterations[cycle].exits);
        if let Some((_, condition)) = exits.last_mut() {
            *condition = self.terms.or(*condition, repeats);
        }
        exits
    }

    fn at_end(&mut self, cycle: usize, cell: Cell, context: Term) -> Term {
        let value = self.look(cell, self.iterations[cycle].ends[&cell], context);
        self.matched(value)
    }

    /// Exec when a loop goes back.
    fn next_exec(&mut self, cycle: usize) -> Term {
        let repeats = self.iterations[cycle].repeats;
        let halves: Vec<_> =
            self.exec_cells().map(|cell| self.at_end(cycle, cell, repeats)).collect();
        self.terms.bit_of_halves(&halves)
    }

    /// Drops the special guesses that an iteration does not keep, and gives the members of classes
    /// with their next values.
    pub fn settle_loops(&mut self) -> Vec<Member> {
        let mut members = Vec::new();
        for cycle in 0..self.iterations.len() {
            let Iteration { repeats, exec_guess, exec_on_entry, exec_unknown, .. } =
                self.iterations[cycle];
            let (subject, next) = (self.subject(cycle, Cell::of(reg::EXEC)), self.next_exec(cycle));
            let expected = match exec_guess {
                ExecGuess::Unchanged => exec_on_entry,
                ExecGuess::Shrinks => self.terms.and(next, exec_on_entry),
                ExecGuess::None => next,
            };
            if !self.terms.agree(repeats, next, expected) {
                self.guesses.drop(subject);
            }
            members.extend(exec_unknown.map(|unknown| Member {
                subject,
                unknown,
                next,
                context: repeats,
            }));
        }
        // Reading a next value may name more cells.
        while let Some((cycle, cell, claim)) = self.claims.pop() {
            let (Iteration { repeats, lanes, exec_on_entry, .. }, subject) =
                (&self.iterations[cycle], self.subject(cycle, cell));
            let (repeats, lanes, exec_on_entry) = (*repeats, *lanes, *exec_on_entry);
            if repeats == Term::FALSE {
                continue;
            }
            let is_masked = cell.is_vector() && !self.guesses.is_dropped(subject);
            let context = if is_masked { self.terms.lane_guard(repeats, lanes) } else { repeats };
            let next = self.at_end(cycle, cell, context);
            let is_kept = match claim {
                Claim::Unknown(unknown) => {
                    members.push(Member { subject, unknown, next, context });
                    true
                }
                Claim::Constant(value) => next == value,
                Claim::LeftLanes => {
                    let (upper, next_exec) = (self.is_upper(cell), self.next_exec(cycle));
                    let left = self.terms.without(exec_on_entry, next_exec);
                    let left = self.terms.ballot(upper, left);
                    let [next, left] = [next, left].map(|half| self.terms.bit_in_half(upper, half));
                    self.terms.agree(repeats, next, left)
                }
            };
            if !is_kept {
                self.guesses.drop(subject);
            }
        }
        members
    }
}
