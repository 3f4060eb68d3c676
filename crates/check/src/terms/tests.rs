//! Simplification and circuits, held to the values of the operations.

use std::time::{Duration, Instant};

use fastrand::Rng;
use lanefold_semantics::float::{Float, FloatOp};
use lanefold_semantics::{Op, Word, ones};

use super::{Kind, Term, Terms};
use crate::solver::{Answer, Effort, Question};

/// A term, and its value in each lane as the operations that it was asked for give it.
#[derive(Clone)]
struct Expected(Term, Vec<u64>);

struct Scene {
    terms: Terms,
    rng: Rng,
    leaves: Vec<Expected>,
    made: Vec<Expected>,
}

fn corner(rng: &mut Rng) -> u64 {
    let plain = [0, 1, 2, 16, 31, 32, u64::MAX, 0x8000_0000, 0x7fc0_0000, 0x7f80_0001, 0x3f80_0000];
    if rng.bool() { plain[rng.usize(..plain.len())] } else { rng.u64(..) }
}

fn ballot(bits: &[u64]) -> u64 {
    bits.iter().rev().fold(0, |high, bit| high << 1 | bit)
}

impl Scene {
    fn new(seed: u64) -> Scene {
        let mut rng = Rng::with_seed(seed);
        let lanes = if rng.bool() { 32 } else { 64 };
        let mut terms = Terms::new(lanes as u32, 0);
        let mut leaves = vec![Expected(Term::LANE_ID, (0..lanes as u64).collect())];
        for (number, width) in [1, 1, 1, 1, 16, 16, 32, 32, 32, 32, 64, 64].into_iter().enumerate()
        {
            let (is_uniform, name) = (number % 2 == 0, terms.named(&number.to_string()));
            let mut values: Vec<_> = (0..lanes).map(|_| corner(&mut rng) & ones(width)).collect();
            if is_uniform {
                values = vec![values[0]; lanes];
            }
            leaves.push(Expected(terms.node(Kind::Opaque { is_uniform }, width, &[name]), values));
        }
        Scene { terms, rng, made: leaves.clone(), leaves }
    }

    fn pick(&mut self, width: u32) -> Expected {
        let fitting: Vec<_> =
            self.made.iter().filter(|made| self.terms.width(made.0) == width).collect();
        if fitting.is_empty() || self.rng.u8(..5) == 0 {
            let value = corner(&mut self.rng) & ones(width);
            return Expected(self.terms.constant(value, width), vec![value; self.made[0].1.len()]);
        }
        let recent = if self.rng.bool() { fitting.len().saturating_sub(3) } else { 0 };
        fitting[self.rng.usize(recent..fitting.len())].clone()
    }

    fn operation(&mut self) -> (Op, u32, Vec<u32>) {
        let (w, signed) = ([1, 16, 32, 32, 32, 64][self.rng.usize(..6)], self.rng.bool());
        let float = |op| Op::Float(op, Float::Single);
        let choices = [
            (Op::Add, w, vec![w, w]),
            (Op::Sub, w, vec![w, w]),
            (Op::Mul, w, vec![w, w]),
            (Op::And, w, vec![w, w]),
            (Op::Or, w, vec![w, w]),
            (Op::Xor, w, vec![w, w]),
            (Op::Not, w, vec![w]),
            (Op::ShiftLeft, w, vec![w, w]),
            (Op::ShiftRight, w, vec![w, w]),
            (Op::ShiftRightSigned, w, vec![w, w]),
            (Op::Equal, 1, vec![w, w]),
            (Op::Less { signed }, 1, vec![w, w]),
            (Op::Min { signed }, w, vec![w, w]),
            (Op::Max { signed }, w, vec![w, w]),
            (Op::Select, w, vec![1, w, w]),
            (Op::Extract(self.rng.u8(0..=2) * 16), 32, vec![64]),
            (Op::Extract(self.rng.u8(0..=2) * 8), 16, vec![32]),
            (Op::Extract(self.rng.u8(..32)), 1, vec![32]),
            (Op::Concat, 32, vec![16, 16]),
            (Op::Concat, 64, vec![32, 32]),
            (Op::SignExtend, 32, vec![if signed { 1 } else { 16 }]),
            (Op::CountOnes, w, vec![w]),
            (Op::LeadingZeros, w, vec![w]),
            (Op::ReverseBits, w, vec![w]),
            (float(FloatOp::Flush), 32, vec![32]),
            (float(FloatOp::Quiet), 32, vec![32]),
            (float(FloatOp::PositiveZero), 32, vec![32]),
            (float(FloatOp::Clamp), 32, vec![32, 1]),
            (float(FloatOp::Max), 32, vec![32, 32, 1]),
            (float(FloatOp::Less), 1, vec![32, 32]),
        ];
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn grow(&mut self) -> Expected {
        let (wave_size, lanes) = (self.terms.wave_size(), self.made[0].1.len());
        let made = match self.rng.u8(..10) {
            0 | 1 => {
                let Expected(condition, bits) = self.pick(1);
                Expected(self.terms.mask(condition), vec![ballot(&bits); lanes])
            }
            3 => {
                let (Expected(context, holds), Expected(condition, bits)) =
                    (self.pick(1), self.pick(1));
                let simpler = self.terms.within(context, condition);
                Expected(
                    self.terms.and(context, simpler),
                    holds.iter().zip(bits).map(|(a, b)| a & b).collect(),
                )
            }
            2 => match self.pick(wave_size) {
                Expected(mask, bits) if self.terms.is_uniform(mask) => Expected(
                    self.terms.lane_bit(mask),
                    (0..lanes).map(|lane| bits[0] >> lane & 1).collect(),
                ),
                other => other,
            },
            _ => {
                let (op, width, widths) = self.operation();
                let sources: Vec<_> = widths.iter().map(|&width| self.pick(width)).collect();
                let in_lane = |lane: usize| {
                    let words = sources
                        .iter()
                        .zip(&widths)
                        .map(|(source, &width)| Word::constant(source.1[lane], width));
                    op.evaluate(width, &words.collect::<Vec<_>>())
                };
                let terms: Vec<_> = sources.iter().map(|source| source.0).collect();
                Expected(self.terms.apply(op, width, &terms), (0..lanes).map(in_lane).collect())
            }
        };
        self.made.push(made.clone());
        made
    }

    /// The values of all terms, as they were built.
    fn values(&self) -> Vec<Vec<u64>> {
        let (mut values, lanes): (Vec<Vec<u64>>, _) = (Vec::new(), self.made[0].1.len());
        for term in self.terms.all() {
            let node = &self.terms[term];
            let first = node
                .sources()
                .first()
                .map(|source| &values[source.index()][..])
                .unwrap_or_default();
            let in_lane = |lane: usize| {
                let word = |&source: &Term| {
                    Word::constant(values[source.index()][lane], self.terms.width(source))
                };
                let words: Vec<_> = node.sources().iter().map(word).collect();
                match node.kind {
                    Kind::Constant(value) => value,
                    Kind::Apply(op) => op.evaluate(node.width(), &words),
                    Kind::Decide => Op::Select.evaluate(1, &words),
                    Kind::Ballot { upper } => ballot(&first[32 * usize::from(upper)..][..32]),
                    Kind::LaneBit => first[0] >> (lane % 32) & 1,
                    Kind::Any => first.contains(&1).into(),
                    _ => self
                        .leaves
                        .iter()
                        .find(|leaf| leaf.0 == term)
                        .map_or(0, |leaf| leaf.1[lane]),
                }
            };
            values.push((0..lanes).map(in_lane).collect());
        }
        values
    }
}

#[test]
fn simplification_keeps_values() {
    for seed in 0..300 {
        let mut scene = Scene::new(seed);
        (0..150).for_each(|_| _ = scene.grow());
        let values = scene.values();
        for Expected(term, expected) in &scene.made {
            assert_eq!(&values[term.index()], expected, "seed {seed}: {:?}", scene.terms[*term]);
            assert!(
                !scene.terms.is_uniform(*term)
                    || expected.iter().all(|&value| value == expected[0])
            );
        }
    }
}

/// With the leaves fixed to their values in one lane, a circuit must allow the term's value there.
/// Unless it looks at other lanes, it must allow no other.
#[test]
fn circuits_give_the_values_of_terms() {
    let deadline = Instant::now() + Duration::from_secs(3600);
    let mut exact = 0;
    for seed in 0..400 {
        let mut scene = Scene::new(seed);
        let Expected(term, values) = (0..6).map(|_| scene.grow()).last().unwrap();
        let (lane, terms) = (scene.rng.usize(..values.len()), &mut scene.terms);
        let mut context = Term::TRUE;
        for Expected(leaf, values) in &scene.leaves {
            let value = terms.constant(values[lane], terms.width(*leaf));
            let is_fixed = terms.apply(Op::Equal, 1, &[*leaf, value]);
            context = terms.and(context, is_fixed);
        }
        let value = terms.constant(values[lane], terms.width(term));
        let is_right = terms.node(Kind::Apply(Op::Equal), 1, &[term, value]);
        let never = |truth| {
            Question { context, values: [is_right, truth] }.ask(terms, Effort::NEED, deadline)
                == Answer::Equal
        };
        assert!(!never(Term::FALSE), "seed {seed}: the circuit rules out the right value");
        let is_in_lane =
            terms.all().all(|term| !matches!(terms[term].kind, Kind::Ballot { .. } | Kind::Any));
        assert!(!is_in_lane || never(Term::TRUE), "seed {seed}: the circuit allows a wrong value");
        exact += usize::from(is_in_lane);
    }
    assert!(exact > 150, "{exact}");
}
