//! Proves that two functions do the same.
//!
//! Each is [run](run) symbolically, which gives a list of events. The two are equivalent if the
//! lists match, one by one, under guesses about [loops] that the same run confirms.

mod guesses;
mod layers;
mod loops;
mod machine;
mod matching;
mod order;
mod run;

use std::time::Instant;

use lanefold_semantics::{Op, Program};

use crate::solver::{Answer, Question};
use crate::terms::{Side, Term, Terms};
use crate::{Cause, Inputs, Obstacle, Proof};
use guesses::Guesses;
use matching::Matcher;
use order::Order;
use run::{Behaviour, Event, Label, Shared};

/// The most rounds in which guesses about loops are given up.
const MAX_ROUNDS: u32 = 200;

/// How to go about a proof.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    /// Simplification, and the solver only where an effect's own values differ.
    Quick,
    /// With the solver for each value that has no counterpart.
    Thorough,
    /// The same, taking it that a branch over code which no lane would run changes nothing.
    IgnoringSkips,
}

/// Why an attempt gave no proof.
pub(crate) struct Failure {
    pub obstacle: Obstacle,
    /// The question that was left open.
    open: Option<(Terms, Question)>,
}

impl Failure {
    /// Whether the solver has had its say.
    pub fn is_final(&self) -> bool {
        self.obstacle.cause == Cause::Value
            && self.open.as_ref().is_some_and(|(terms, question)| question.is_local(terms))
    }

    /// Inputs that might show a difference.
    pub fn example(&self, deadline: Instant) -> Option<Inputs> {
        self.open.as_ref().and_then(|(terms, question)| question.example(terms, deadline))
    }
}

impl From<Obstacle> for Box<Failure> {
    fn from(obstacle: Obstacle) -> Box<Failure> {
        Box::new(Failure { obstacle, open: None })
    }
}

/// The functions before and after a rewrite.
pub(crate) struct Prover<'a> {
    programs: [&'a Program<'a>; 2],
    orders: [Order; 2],
    deadline: Instant,
}

impl<'a> Prover<'a> {
    pub fn new(programs: [&'a Program<'a>; 2], deadline: Instant) -> Result<Self, Obstacle> {
        let orders = [Order::of(programs[0])?, Order::of(programs[1]).map_err(Obstacle::after)?];
        Ok(Prover { programs, orders, deadline })
    }

    /// Whether one of the two has more branches over code that no lane would run.
    pub fn skips_differ(&self) -> bool {
        let [old, new] = self.programs.map(|program| {
            let steps = program.function.blocks().flat_map(|block| program.steps(block));
            steps.filter(|&&step| program.target(step).is_some() && program.skips(step)).count()
        });
        old != new
    }

    pub fn attempt(&self, method: Method) -> Result<Proof, Box<Failure>> {
        let [before, after] = self.programs;
        let mut shared = Shared {
            terms: Terms::new(before.wave_size(), 2 * after.function.inst_capacity()),
            guesses: Guesses::default(),
            matcher: (method != Method::Quick).then(|| Matcher::new(self.deadline)),
            ignores_skips: method == Method::IgnoringSkips,
        };
        for _ in 0..MAX_ROUNDS {
            shared.terms.start_round();
            let (new, mut members) = run::run(after, &self.orders[1], Side::After, &mut shared)
                .map_err(Obstacle::after)?;
            shared.matcher.iter_mut().for_each(|matcher| matcher.start_round(&shared.terms));
            let (old, more) = run::run(before, &self.orders[0], Side::Before, &mut shared)?;
            members.extend(more);
            let Shared { terms, guesses, matcher, .. } = &mut shared;
            guesses.split(members, |question| {
                matcher.as_mut().is_some_and(|matcher| matcher.confirms(terms, question))
            });
            if !std::mem::take(&mut guesses.has_changed) {
                return Comparison {
                    programs: self.programs,
                    terms: shared.terms,
                    matcher: shared.matcher.unwrap_or_else(|| Matcher::new(self.deadline)),
                    method,
                    deadline: self.deadline,
                    open: None,
                }
                .run(&old, &new);
            }
            if Instant::now() >= self.deadline {
                return Err(Obstacle { cause: Cause::TimeLimit, places: [None; 2] }.into());
            }
        }
        Err(Obstacle { cause: Cause::TooDeep, places: [None; 2] }.into())
    }
}

/// Matches the events of the two functions.
struct Comparison<'a> {
    programs: [&'a Program<'a>; 2],
    terms: Terms,
    matcher: Matcher,
    method: Method,
    deadline: Instant,
    open: Option<(Question, Answer)>,
}

impl Comparison<'_> {
    fn run(mut self, old: &Behaviour, new: &Behaviour) -> Result<Proof, Box<Failure>> {
        for number in 0..old.events.len().max(new.events.len()) {
            let events = [old.events.get(number), new.events.get(number)];
            let cause = match events {
                [Some(a), Some(b)] => self.mismatch(
                    [a, b],
                    [&old.values[a.values.clone()], &new.values[b.values.clone()]],
                ),
                _ => Some(Cause::DifferentEffects),
            };
            let Some(mut cause) = cause else { continue };
            if Instant::now() >= self.deadline {
                cause = Cause::TimeLimit;
            } else if let Some((_, Answer::GaveUp)) = self.open {
                cause = Cause::SolverLimit;
            }
            // If nothing else, an example should get that far.
            let guard = events.into_iter().flatten().next().map_or(Term::TRUE, |event| event.guard);
            let question = self
                .open
                .map_or(Question { context: guard, values: [Term::TRUE, Term::FALSE] }, |open| {
                    open.0
                });
            let obstacle = Obstacle { cause, places: events.map(|event| event?.inst) };
            return Err(Box::new(Failure { obstacle, open: Some((self.terms, question)) }));
        }
        let is_seen = |event: &Event| !matches!(event.label, Label::Loop | Label::Repeat);
        Ok(Proof {
            is_vacuous: !old.events.iter().any(is_seen),
            ignores_skips: self.method == Method::IgnoringSkips,
        })
    }

    fn mismatch(&mut self, [a, b]: [&Event; 2], [old, new]: [&[Term]; 2]) -> Option<Cause> {
        let widths = |values: &[Term]| {
            values.iter().map(|&value| self.terms.width(value)).collect::<Vec<_>>()
        };
        if a.label != b.label
            || old != new && widths(old) != widths(new)
            || self.moves_passed([a, b])
        {
            return Some(Cause::DifferentEffects);
        }
        if !self.are_equal(Term::TRUE, a.guard, b.guard) {
            return Some(Cause::Condition);
        }
        let are_all_kept = old.iter().zip(new).all(|(&old, &new)| {
            let is_uniform = self.terms.is_uniform(old) && self.terms.is_uniform(new);
            self.refines(if is_uniform { a.guard } else { a.lanes }, old, new, 32)
        });
        (!are_all_kept).then_some(Cause::Value)
    }

    /// Whether two calls or returns pass a value in different physical registers.
    fn moves_passed(&self, [a, b]: [&Event; 2]) -> bool {
        let (Label::Effect(_) | Label::End { .. }, Some(old), Some(new)) =
            (a.label, a.inst, b.inst)
        else {
            return false;
        };
        let (old, new) = (self.programs[0].passed(old), self.programs[1].passed(new));
        let mut pairs = old.iter().zip(&new).flat_map(|(old, new)| old.iter().zip(new));
        pairs.any(|(old, new)| old != new && !old.is_virtual() && !new.is_virtual())
    }

    /// Whether `new` is `old` wherever that is defined and `context` holds.
    fn refines(&mut self, context: Term, old: Term, new: Term, depth: u32) -> bool {
        if old == new || context == Term::FALSE || self.terms.is_undefined(old) {
            return true;
        }
        let parts = |op| {
            self.terms.sources_of(old, op).filter(|_| depth > 0 && self.terms.has_undefined(old))
        };
        if let Some([condition, yes, no, _]) = parts(Op::Select) {
            let (holds, fails) =
                (self.terms.and(context, condition), self.terms.without(context, condition));
            self.refines(holds, yes, new, depth / 2) && self.refines(fails, no, new, depth - 1)
        } else if let Some([high, low, ..]) = parts(Op::Concat) {
            [(low, 0), (high, self.terms.width(low))].into_iter().all(|(part, offset)| {
                let other = self.terms.bits(new, offset, self.terms.width(part));
                self.refines(context, part, other, depth / 2)
            })
        } else {
            self.are_equal(context, old, new)
        }
    }

    fn are_equal(&mut self, context: Term, a: Term, mut b: Term) -> bool {
        while let Some([condition, yes, ..]) = self.terms.sources_of(b, Op::Select)
            && a != b
            && self.terms.implies(context, condition)
        {
            b = yes;
        }
        if a == b {
            return true;
        }
        let question = Question { context, values: [a, b] };
        let is_asked = self.method != Method::Quick || question.is_local(&self.terms);
        let answer =
            if is_asked { self.matcher.decide(&self.terms, question) } else { Answer::MayDiffer };
        self.open = Some((question, answer)).filter(|_| answer != Answer::Equal);
        self.open.is_none()
    }
}
