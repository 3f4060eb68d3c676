//! The terms that a question depends on, cut where both functions have the same value.

use std::collections::VecDeque;

use lanefold_semantics::Op;
use rustc_hash::FxHashMap;

use crate::terms::{Kind, Term, Terms};

pub(super) struct Cone {
    /// Sources first.
    pub terms: Vec<Term>,
    /// For each, whether it is looked into. If not, it may be any value.
    open: FxHashMap<Term, bool>,
    /// Whether a greater depth would give more.
    pub can_grow: bool,
}

impl Cone {
    /// The sources of `roots`, through at most `depth` shared terms on any path, and no more than
    /// about `limit` in all. For an example, a loop is in its first iteration and lanes are alike.
    pub fn new(
        terms: &Terms,
        roots: &[Term],
        depth: u32,
        limit: usize,
        is_for_example: bool,
    ) -> Cone {
        let (mut open, mut can_grow) = (FxHashMap::default(), false);
        let mut pending: VecDeque<_> = roots.iter().map(|&root| (root, 0)).collect();
        let mut deeper = VecDeque::new();
        while let Some((term, spent)) = pending.pop_front() {
            if !open.contains_key(&term) {
                let node = &terms[term];
                let only_moves_bits = matches!(
                    node.kind,
                    Kind::Apply(Op::Extract(_) | Op::Concat | Op::Not | Op::SignExtend)
                        | Kind::Ballot { .. }
                );
                let is_dear = terms.is_shared(term) && !only_moves_bits;
                let is_open = match node.kind {
                    _ if node.sources().is_empty() => true,
                    Kind::Opaque { .. } => false,
                    Kind::Carried { .. } | Kind::ReadLane if !is_for_example => false,
                    _ if open.len() >= limit => false,
                    _ if is_dear && spent == depth => {
                        can_grow = true;
                        false
                    }
                    _ => true,
                };
                open.insert(term, is_open);
                let sources = node.sources().iter().filter(|_| is_open);
                let queue = if is_dear { &mut deeper } else { &mut pending };
                queue.extend(sources.map(|&source| (source, spent + u32::from(is_dear))));
            }
            if pending.is_empty() {
                std::mem::swap(&mut pending, &mut deeper);
            }
        }
        let mut sorted: Vec<_> = open.keys().copied().collect();
        sorted.sort_unstable();
        Cone { can_grow: can_grow && sorted.len() < limit, terms: sorted, open }
    }

    pub fn is_open(&self, term: Term) -> bool {
        self.open[&term]
    }
}
