//! Finds, for a value of the function before the rewrite, an equal one of the function after it.
//!
//! From there on both have the same term, so each question to the solver covers one rewrite and not
//! all that leads up to it.

use std::time::Instant;

use rustc_hash::FxHashMap;

use crate::interpret::hash;
use crate::solver::{Answer, Effort, Question};
use crate::terms::{Samples, Side, Term, Terms};

/// How many terms with the same samples are tried for one value.
const CANDIDATES: usize = 3;
/// How many guesses may fail in one proof.
const MISSES: u32 = 150;

pub(super) struct Matcher {
    samples: Samples,
    /// The terms of the function after the rewrite, by their width and samples.
    alike: FxHashMap<u64, Vec<Term>>,
    matches: FxHashMap<Term, Term>,
    /// The newest term that both have had: the two are run in the same order.
    latest: Term,
    misses: u32,
    deadline: Instant,
}

impl Matcher {
    pub fn new(deadline: Instant) -> Matcher {
        Matcher {
            samples: Samples::default(),
            alike: FxHashMap::default(),
            matches: FxHashMap::default(),
            latest: Term::FALSE,
            misses: 0,
            deadline,
        }
    }

    fn key(&mut self, terms: &Terms, term: Term) -> u64 {
        hash((terms.width(term), self.samples.of(terms, term)))
    }

    /// Takes in the terms of the function after the rewrite, which has just been run.
    pub fn start_round(&mut self, terms: &Terms) {
        self.alike.clear();
        self.latest = Term::FALSE;
        for term in
            terms.all().filter(|&term| term <= Term::TRUE || terms.is_seen_by(term, Side::After))
        {
            let key = self.key(terms, term);
            self.alike.entry(key).or_default().push(term);
        }
    }

    /// In how many samples the two values differ: with the context holding, and at all.
    fn differences(&mut self, terms: &Terms, question: Question) -> [usize; 2] {
        let [holds, a, b] = [question.context, question.values[0], question.values[1]]
            .map(|term| *self.samples.of(terms, term));
        let differing = || (0..Samples::COUNT).filter(|&number| a[number] != b[number]);
        [differing().filter(|&number| holds[number] == 1).count(), differing().count()]
    }

    /// Answers a question on which the proof depends. Values that never agree in the samples could
    /// only be equal if the context never held, which is not worth a long search.
    pub fn decide(&mut self, terms: &Terms, question: Question) -> Answer {
        if self.differences(terms, question)[1] < Samples::COUNT {
            return question.ask(terms, Effort::NEED, self.deadline);
        }
        match question.ask(terms, Effort::GUESS, self.deadline) {
            Answer::Equal => Answer::Equal,
            _ => Answer::MayDiffer,
        }
    }

    /// Whether the answer to a question that is only a guess is yes.
    pub fn confirms(&mut self, terms: &Terms, question: Question) -> bool {
        if self.misses == MISSES || self.differences(terms, question)[0] > 0 {
            return false;
        }
        let is_equal = question.ask(terms, Effort::GUESS, self.deadline) == Answer::Equal;
        self.misses += u32::from(!is_equal);
        is_equal
    }

    /// A term that is equal to `term` in all lanes and for all inputs; if possible, a shared one.
    pub fn matched(&mut self, terms: &mut Terms, term: Term) -> Term {
        if terms.is_seen_by(term, Side::After) {
            self.latest = self.latest.max(term);
            return term;
        } else if terms[term].sources().is_empty() {
            return term;
        } else if let Some(&known) = self.matches.get(&term) {
            return known;
        } else if let Some((upper, condition)) = terms.as_ballot(term) {
            let condition = self.matched(terms, condition);
            return terms.ballot(upper, condition);
        }
        let key = self.key(terms, term);
        let alike = self.alike.get(&key).map_or(&[][..], Vec::as_slice);
        let near = alike.partition_point(|&other| other < self.latest);
        let mut candidates =
            alike[near.saturating_sub(CANDIDATES)..alike.len().min(near + CANDIDATES)].to_vec();
        candidates.retain(|&other| terms.is_uniform(other) || !terms.is_uniform(term));
        candidates.sort_by_key(|&other| {
            (terms.is_shared(other), other.index().abs_diff(self.latest.index()))
        });
        candidates.truncate(CANDIDATES);
        if let [first, rest @ ..] = *self.samples.of(terms, term)
            && rest.iter().all(|&sample| sample == first)
        {
            candidates.push(terms.constant(first, terms.width(term)));
        }
        let is_equal = |&other: &Term| {
            self.confirms(terms, Question { context: Term::TRUE, values: [term, other] })
        };
        let found = candidates.into_iter().find(is_equal).unwrap_or(term);
        self.matches.insert(term, found);
        found
    }
}
