//! What is still believed about loops. Each round can only take beliefs away, so rounds end.

use lanefold_semantics::Cell;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::solver::Question;
use crate::terms::{Side, Term};

/// A cell of one function in one of its loops, which are numbered as they are entered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    pub side: Side,
    pub cycle: usize,
    pub cell: Cell,
}

/// A subject that was `unknown` at the top of its loop, and goes back with `next` under `context`.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub subject: Subject,
    pub unknown: Term,
    pub next: Term,
    pub context: Term,
}

#[derive(Default)]
pub(super) struct Guesses {
    classes: FxHashMap<Subject, u32>,
    class_count: u32,
    /// Those for which the special guess has failed; for a vector, that only lanes which entered
    /// the loop are written.
    dropped: FxHashSet<Subject>,
    /// Whether a guess has been given up in this round.
    pub has_changed: bool,
}

impl Guesses {
    /// Subjects share an unknown if they have one class and one value on entry.
    pub fn class(&self, subject: Subject) -> u32 {
        2 * self.classes.get(&subject).copied().unwrap_or(0) + u32::from(self.is_dropped(subject))
    }

    pub fn is_dropped(&self, subject: Subject) -> bool {
        self.dropped.contains(&subject)
    }

    pub fn drop(&mut self, subject: Subject) {
        self.has_changed |= self.dropped.insert(subject);
    }

    /// Splits each class whose members go back with different values. `are_equal` is asked where a
    /// value has no counterpart in the other function.
    pub fn split(&mut self, mut members: Vec<Member>, mut are_equal: impl FnMut(Question) -> bool) {
        members.sort_by_key(|member| (member.unknown, member.next));
        for class in members.chunk_by(|a, b| a.unknown == b.unknown) {
            let mut parts: Vec<Vec<Member>> =
                class.chunk_by(|a, b| a.next == b.next).map(<[_]>::to_vec).collect();
            let is_only =
                |part: &[Member], side| part.iter().all(|member| member.subject.side == side);
            for own in 0..parts.len() {
                if !is_only(&parts[own], Side::Before) {
                    continue;
                }
                let Member { next, context, .. } = parts[own][0];
                let matches = |&other: &usize| {
                    parts[other].first().is_some_and(|first| {
                        is_only(&parts[other], Side::After)
                            && are_equal(Question { context, values: [next, first.next] })
                    })
                };
                if let Some(other) = (0..parts.len()).find(matches) {
                    let moved = std::mem::take(&mut parts[own]);
                    parts[other].extend(moved);
                }
            }
            for part in parts.iter().filter(|part| !part.is_empty()).skip(1) {
                self.class_count += 1;
                self.classes.extend(part.iter().map(|member| (member.subject, self.class_count)));
                self.has_changed = true;
            }
        }
    }
}
