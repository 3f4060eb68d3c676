//! The contents of registers along all paths at once.
//!
//! Blocks are run one after another on one state, and each write lays its value over the older ones
//! under a *guard*: the condition for the wave to be there and, for a vector, for the lane to be
//! active. A read looks down through the layers as far as its own guard needs, so a value that is
//! only read where it was written is that value and nothing else.

use lanefold_semantics::{Cell, mode_on_entry};
use lanefold_target::reg;
use smallvec::SmallVec;

use super::run::State;
use crate::Cause;
use crate::terms::{Kind, Term};

/// How many layers a read looks at, and how many it picks from, before it takes the rest as a
/// whole.
const MAX_LOOKS: usize = 96;
const MAX_PICKS: usize = 16;
/// How many loops a read may go back through at once.
const MAX_RECURSION: u32 = 200;

/// The number of a layer; 0 stands for the value on entry.
pub(super) type LayerId = u32;

#[derive(Clone, Copy)]
pub(super) enum Content {
    Value(Term),
    /// What the cell holds at the top of the loop with this number, which is named when it is read.
    Carried(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Layer {
    pub guard: Term,
    pub content: Content,
    pub below: LayerId,
    /// This layer and all below it, as one value.
    whole: Option<Term>,
}

impl Layer {
    pub fn new(guard: Term, content: Content, below: LayerId) -> Layer {
        Layer { guard, content, below, whole: None }
    }
}

impl State<'_> {
    fn initial(&mut self, cell: Cell) -> Term {
        let is = |register| cell == Cell::of(register);
        if cell.is_virtual() {
            Term::UNDEFINED
        } else if is(reg::MODE) {
            self.terms.constant(mode_on_entry(&self.program.function.environment).into(), 32)
        } else if is(reg::EXEC_LO) || is(reg::EXEC_HI) && self.terms.wave_size() == 64 {
            self.terms.ballot(is(reg::EXEC_HI), Term::ACTIVE)
        } else {
            self.terms.node(Kind::Input(cell), cell.width(), &[])
        }
    }

    fn content(&mut self, cell: Cell, id: LayerId) -> Term {
        let Layer { content, guard, below, .. } = self.layers[id as usize];
        match content {
            Content::Value(value) => value,
            Content::Carried(_) if self.recursion == MAX_RECURSION => {
                self.give_up(Cause::TooDeep);
                self.initial(cell)
            }
            Content::Carried(number) => {
                self.recursion += 1;
                let on_entry = self.look(cell, below, guard);
                self.recursion -= 1;
                let value = self.carry(number, cell, on_entry);
                self.layers[id as usize].content = Content::Value(value);
                value
            }
        }
    }

    fn whole(&mut self, cell: Cell, top: LayerId) -> Term {
        let (mut missing, mut id) = (Vec::new(), top);
        while id != 0 && self.layers[id as usize].whole.is_none() {
            missing.push(id);
            id = self.layers[id as usize].below;
        }
        let lowest = self.layers[id as usize].whole.unwrap_or_else(|| self.initial(cell));
        missing.into_iter().rfold(lowest, |below, id| {
            let content = self.content(cell, id);
            let whole = self.terms.select(self.layers[id as usize].guard, content, below);
            *self.layers[id as usize].whole.insert(whole)
        })
    }

    /// What `cell` holds wherever `context` does, when `top` is its top layer.
    #[inline]
    pub fn look(&mut self, cell: Cell, top: LayerId, mut context: Term) -> Term {
        let mut picked = SmallVec::<[(Term, Term); 4]>::new();
        let (mut id, mut looks) = (top, 0);
        let lowest = loop {
            let Layer { guard, below, .. } = self.layers[id as usize];
            if id == 0 || looks == MAX_LOOKS || picked.len() == MAX_PICKS {
                break self.whole(cell, id);
            }
            let is_covered = context == guard || guard == Term::TRUE;
            let rest = if is_covered { Term::FALSE } else { self.terms.without(context, guard) };
            if rest == Term::FALSE {
                break self.content(cell, id);
            } else if rest != context {
                picked.push((guard, self.content(cell, id)));
            }
            (id, context, looks) = (below, rest, looks + 1);
        };
        picked
            .into_iter()
            .rfold(lowest, |below, (guard, value)| self.terms.select(guard, value, below))
    }

    /// Lays `content` over `cell` wherever `guard` holds.
    #[inline]
    pub fn lay(&mut self, cell: Cell, guard: Term, content: Content) {
        let mut below = self.tops[cell.index()];
        while matches!(content, Content::Value(_))
            && below != 0
            && self.terms.implies(self.layers[below as usize].guard, guard)
        {
            below = self.layers[below as usize].below;
        }
        self.tops[cell.index()] = self.layers.len() as LayerId;
        self.layers.push(Layer::new(guard, content, below));
    }
}
