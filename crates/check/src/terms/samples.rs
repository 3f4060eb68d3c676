//! The values of terms on a few made-up inputs. Terms whose samples differ cannot be proved equal,
//! so samples say which pairs are worth a solver call; they never prove anything.

use lanefold_semantics::float::FloatOp;
use lanefold_semantics::{Op, Word, ones};
use smallvec::SmallVec;

use super::{Kind, Term, Terms};
use crate::interpret::hash;

#[derive(Default)]
pub(crate) struct Samples(Vec<[u64; Samples::COUNT]>);

/// An arbitrary value for sample `number`. In some samples values are small, so that some are
/// equal.
fn arbitrary(key: impl std::hash::Hash, number: usize) -> u64 {
    let noise = hash((key, number));
    match number % 4 {
        0 => noise & 1,
        1 => (noise & 7).wrapping_sub(2),
        _ => noise,
    }
}

impl Samples {
    pub const COUNT: usize = 12;

    /// The samples of `term`.
    pub fn of(&mut self, terms: &Terms, term: Term) -> &[u64; Samples::COUNT] {
        for next in terms.all().take(term.index() + 1).skip(self.0.len()) {
            let width = terms.width(next);
            self.0
                .push(std::array::from_fn(|number| self.value(terms, next, number) & ones(width)));
        }
        &self.0[term.index()]
    }

    fn value(&self, terms: &Terms, term: Term, number: usize) -> u64 {
        let node = &terms[term];
        let word =
            |&source: &Term| Word::constant(self.0[source.index()][number], terms.width(source));
        let words: SmallVec<[Word; 4]> = node.sources().iter().map(word).collect();
        let mut values: SmallVec<[u64; 4]> = words.iter().map(|word| word.raw()).collect();
        match node.kind {
            Kind::Constant(value) => value,
            Kind::LaneId => hash(number) % u64::from(terms.wave_size),
            Kind::Active => 1,
            Kind::Apply(Op::Float(op, _)) if op.rounds() => {
                values[..if node.kind.commutes() { 2 } else { 0 }].sort();
                let value = Word::constant(hash((node.kind, values)), node.width());
                if op.is_quiet() { FloatOp::Quiet.of(&[value]).raw() } else { value.raw() }
            }
            Kind::Apply(op) => op.evaluate(node.width(), &words),
            Kind::Decide => Op::Select.evaluate(1, &words),
            // As if all lanes were alike.
            Kind::Ballot { .. } => values[0].wrapping_neg(),
            Kind::Any | Kind::ReadLane => values[0],
            Kind::LaneBit => values[0] >> (self.0[Term::LANE_ID.index()][number] % 32),
            Kind::Load(_) | Kind::Tuple => arbitrary((node.kind, values), number),
            _ => arbitrary(term, number),
        }
    }
}

impl Kind {
    /// Whether its first two sources can change places.
    pub fn commutes(self) -> bool {
        matches!(self, Kind::Apply(op) if op.commutes())
    }
}
