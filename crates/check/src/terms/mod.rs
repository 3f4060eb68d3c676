//! Symbolic values. Each is built once and simplified as it is built, so code that computes the
//! same in the same way gives the very same [`Term`], and costs no solver call.
//!
//! A term has a value in each lane of a wave, and is *uniform* if that is the same in all. Terms of
//! one bit are [decision diagrams](logic); a lane mask is the [ballot](masks) of such a term.

mod logic;
mod masks;
mod samples;
mod simplify;
#[cfg(test)]
mod tests;

use hashbrown::HashTable;
use lanefold_semantics::{Cell, Op, Space, ones};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

pub(crate) use samples::Samples;

/// A symbolic value. Its sources have lower numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);
    /// The one value that all registers hold until they are written.
    pub const UNDEFINED: Term = Term(2);
    pub const LANE_ID: Term = Term(3);
    /// Whether the lane is one of 32 to 63.
    pub const UPPER: Term = Term(4);
    /// Whether the lane is active on entry.
    pub const ACTIVE: Term = Term(5);

    pub fn from_handle(handle: u64) -> Term {
        Term(handle as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Constant(u64),
    /// A physical register on entry.
    Input(Cell),
    /// A value about which nothing is known, such as an address, by the number of its name.
    Named(u32),
    Undefined,
    LaneId,
    Active,
    Apply(Op),
    /// A node of a decision diagram: a condition, and the diagrams for when it holds and fails.
    Decide,
    /// The bits of a condition in lanes 0 to 31, or in the upper ones.
    Ballot {
        upper: bool,
    },
    /// The bit of a uniform dword that has the lane's number, modulo 32.
    LaneBit,
    /// Whether a condition holds in any lane.
    Any,
    /// The first source, in the lane that the second names.
    ReadLane,
    /// From an address, a setting, and the number of events so far.
    Load(Space),
    /// Some function of its sources in the same lane.
    Tuple,
    /// Some function of its sources in all lanes.
    Opaque {
        is_uniform: bool,
    },
    /// What a class of registers holds at the top of a loop. Its source is their value on entry.
    Carried {
        cycle: u32,
        class: u32,
        is_uniform: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub kind: Kind,
    width: u8,
    count: u8,
    sources: [Term; 4],
}

impl Node {
    #[inline]
    fn new(kind: Kind, width: u32, sources: &[Term]) -> Node {
        let padded = std::array::from_fn(|number| sources.get(number).copied().unwrap_or_default());
        Node { kind, width: width as u8, count: sources.len() as u8, sources: padded }
    }

    #[inline]
    fn digest(&self) -> u64 {
        let [a, b, c, d] = self.sources.map(|source| u64::from(source.0));
        FxBuildHasher.hash_one((
            self.kind,
            a << 32 | b,
            (c << 32 | d) ^ u64::from(self.width) << 56,
        ))
    }

    pub fn width(&self) -> u32 {
        self.width.into()
    }

    pub fn sources(&self) -> &[Term] {
        &self.sources[..self.count.into()]
    }
}

/// One of the two functions that are compared. That after the rewrite is run first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    After,
    Before,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    is_uniform: bool,
    /// Some of its bits are undefined, at least under some condition.
    has_undefined: bool,
    /// A diagram that tests [`Term::UPPER`].
    tests_upper: bool,
    /// A diagram that is true when all its conditions fail.
    is_true_by_default: bool,
    /// A bit for each side that has come across it in this round.
    seen: u8,
}

/// All terms of one proof.
pub(crate) struct Terms {
    nodes: Vec<Node>,
    facts: Vec<Facts>,
    numbers: HashTable<Term>,
    names: FxHashMap<String, Term>,
    decisions: FxHashMap<[Term; 3], Term>,
    /// The selects with an undefined source that the function after the rewrite has.
    left_open: FxHashSet<[Term; 3]>,
    /// The steps left for the current operation on diagrams.
    fuel: u32,
    wave_size: u32,
    /// The side that is being run.
    pub side: Option<Side>,
    /// Whether values that the function before the rewrite leaves open are chosen to suit the
    /// other.
    pub chooses: bool,
}

impl std::ops::Index<Term> for Terms {
    type Output = Node;

    #[inline]
    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }
}

impl Terms {
    pub fn new(wave_size: u32, expected: usize) -> Terms {
        let mut terms = Terms {
            nodes: Vec::with_capacity(expected),
            facts: Vec::with_capacity(expected),
            numbers: HashTable::with_capacity(expected),
            names: FxHashMap::default(),
            decisions: FxHashMap::default(),
            left_open: FxHashSet::default(),
            fuel: 0,
            wave_size,
            side: None,
            chooses: false,
        };
        for (kind, width, sources) in [
            (Kind::Constant(0), 1, &[][..]),
            (Kind::Constant(1), 1, &[]),
            (Kind::Undefined, 32, &[]),
            (Kind::LaneId, 32, &[]),
            (Kind::Apply(Op::Extract(5)), 1, &[Term::LANE_ID]),
            (Kind::Active, 1, &[]),
        ] {
            terms.node(kind, width, sources);
        }
        terms
    }

    pub fn wave_size(&self) -> u32 {
        self.wave_size
    }

    pub fn all(&self) -> impl Iterator<Item = Term> + use<> {
        (0..self.nodes.len() as u32).map(Term)
    }

    /// The term with exactly these parts.
    #[inline]
    pub fn node(&mut self, kind: Kind, width: u32, sources: &[Term]) -> Term {
        let node = Node::new(kind, width, sources);
        let term = self.find(&node).unwrap_or_else(|| self.add(node));
        self.see(term)
    }

    #[inline]
    fn find(&self, node: &Node) -> Option<Term> {
        self.numbers.find(node.digest(), |&term| self[term] == *node).copied()
    }

    fn add(&mut self, node: Node) -> Term {
        let term = Term(self.nodes.len() as u32);
        self.facts.push(self.facts_of(&node, term));
        self.nodes.push(node);
        self.numbers.insert_unique(node.digest(), term, |term| self.nodes[term.index()].digest());
        term
    }

    fn facts_of(&self, node: &Node, term: Term) -> Facts {
        let sources = || node.sources().iter().map(|source| self.facts[source.index()]);
        let is_uniform = match node.kind {
            Kind::Input(cell) => !cell.is_vector(),
            Kind::LaneId | Kind::Active | Kind::LaneBit => false,
            Kind::Load(Space::Private | Space::Flat) => false,
            Kind::Ballot { .. } | Kind::Any => true,
            Kind::ReadLane => self.is_uniform(node.sources[1]),
            Kind::Opaque { is_uniform } | Kind::Carried { is_uniform, .. } => is_uniform,
            _ => sources().all(|source| source.is_uniform),
        };
        let passes_bits =
            matches!(node.kind, Kind::Apply(Op::Select | Op::Concat | Op::Extract(_)));
        let is_diagram = node.kind == Kind::Decide;
        Facts {
            is_uniform,
            has_undefined: term == Term::UNDEFINED
                || passes_bits && sources().any(|source| source.has_undefined),
            tests_upper: term == Term::UPPER
                || is_diagram && sources().any(|source| source.tests_upper),
            is_true_by_default: term == Term::TRUE
                || is_diagram && self.facts[node.sources[2].index()].is_true_by_default,
            seen: 0,
        }
    }

    #[inline]
    pub fn constant(&mut self, value: u64, width: u32) -> Term {
        match width {
            1 => Term(value as u32 & 1),
            _ => self.node(Kind::Constant(value & ones(width)), width, &[]),
        }
    }

    /// The unknown 64 bits that go by `name`.
    pub fn named(&mut self, name: &str) -> Term {
        if let Some(&term) = self.names.get(name) {
            return self.see(term);
        }
        let term = self.node(Kind::Named(self.names.len() as u32), 64, &[]);
        self.names.insert(name.to_owned(), term);
        term
    }

    /// One term that depends on all of `parts`.
    pub fn tuple(&mut self, parts: &[Term]) -> Term {
        parts.chunks(3).fold(Term::FALSE, |earlier, chunk| {
            self.node(Kind::Tuple, 64, &[&[earlier], chunk].concat())
        })
    }

    #[inline]
    pub fn known(&self, term: Term) -> Option<u64> {
        if let Kind::Constant(value) = self[term].kind { Some(value) } else { None }
    }

    #[inline]
    pub fn width(&self, term: Term) -> u32 {
        self[term].width()
    }

    /// The sources of `term`, if it is `op`.
    #[inline]
    pub fn sources_of(&self, term: Term, op: Op) -> Option<[Term; 4]> {
        (self[term].kind == Kind::Apply(op)).then(|| self[term].sources)
    }

    #[inline]
    pub fn is_uniform(&self, term: Term) -> bool {
        self.facts[term.index()].is_uniform
    }

    pub fn has_undefined(&self, term: Term) -> bool {
        self.facts[term.index()].has_undefined
    }

    /// Whether all its bits are undefined.
    pub fn is_undefined(&self, term: Term) -> bool {
        let is_part = matches!(self[term].kind, Kind::Apply(Op::Extract(_)));
        Term::UNDEFINED == if is_part { self[term].sources[0] } else { term }
    }

    /// Notes that the side that is being run has come across `term`.
    #[inline]
    pub fn see(&mut self, term: Term) -> Term {
        self.facts[term.index()].seen |= self.side.map_or(0, |side| 1 << side as u8);
        term
    }

    #[inline]
    pub fn is_seen_by(&self, term: Term, side: Side) -> bool {
        self.facts[term.index()].seen >> side as u8 & 1 != 0
    }

    pub fn is_shared(&self, term: Term) -> bool {
        self.is_seen_by(term, Side::After) && self.is_seen_by(term, Side::Before)
    }

    pub fn start_round(&mut self) {
        self.facts.iter_mut().for_each(|facts| facts.seen = 0);
        self.left_open.clear();
    }

    /// The term with these parts, if the function after the rewrite has it.
    pub fn found_after(&self, kind: Kind, width: u32, sources: &[Term]) -> Option<Term> {
        let term = self.find(&Node::new(kind, width, sources))?;
        self.is_seen_by(term, Side::After).then_some(term)
    }
}
