//! Terms as circuits, for one arbitrary lane.
//!
//! What cannot be told exactly is left free, so a circuit can do all that the terms can: a rounded
//! float or a load is any value, the same for the same sources, and the bits that other lanes add
//! to a ballot are any bits.

use std::cell::RefCell;

use batsat::Lit;
use lanefold_semantics::float::FloatOp;
use lanefold_semantics::{Domain, Op, Word};
use rustc_hash::FxHashMap;

use super::cone::Cone;
use super::gates::Gates;
use crate::terms::{Kind, Term, Terms};

/// The most terms of one kind that are compared with each other.
const CONGRUENT: usize = 32;

/// Words as bits of a circuit.
struct Wires<'g>(RefCell<(&'g mut Gates, Vec<Vec<Lit>>)>);

impl Wires<'_> {
    fn word(&self, bits: Vec<Lit>) -> Word<'_> {
        let (width, all) = (bits.len() as u32, &mut self.0.borrow_mut().1);
        all.push(bits);
        Word::new(self, all.len() as u64 - 1, width)
    }

    fn bits(&self, word: Word) -> Vec<Lit> {
        let (gates, all) = &*self.0.borrow();
        word.known().map_or_else(
            || all[word.raw() as usize].clone(),
            |value| gates.constant(value, word.width()),
        )
    }
}

impl Domain for Wires<'_> {
    fn apply<'d>(&'d self, op: Op, width: u32, sources: &[Word<'d>]) -> Word<'d> {
        let bits: Vec<_> = sources.iter().map(|&source| self.bits(source)).collect();
        let result = build(
            self.0.borrow_mut().0,
            op,
            width,
            &bits.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        );
        self.word(result)
    }
}

fn build(gates: &mut Gates, op: Op, width: u32, sources: &[&[Lit]]) -> Vec<Lit> {
    let (a, b, no) = (sources[0], sources[sources.len() - 1], !gates.yes);
    let inverted = |bits: &[Lit]| bits.iter().map(|&bit| !bit).collect::<Vec<_>>();
    let reversed = |bits: &[Lit]| bits.iter().rev().copied().collect::<Vec<_>>();
    let sign = a[a.len() - 1];
    match op {
        Op::Add => gates.add(a, b, no),
        Op::Sub => gates.add(a, &inverted(b), !no),
        Op::Mul => gates.multiply(a, b),
        Op::And => gates.each(a, b, Gates::and),
        Op::Or => gates.each(a, b, Gates::or),
        Op::Xor => gates.each(a, b, Gates::xor),
        Op::Not => inverted(a),
        Op::ShiftLeft => reversed(&gates.shift_down(&reversed(a), b, no)),
        Op::ShiftRight => gates.shift_down(a, b, no),
        Op::ShiftRightSigned => gates.shift_down(a, b, sign),
        Op::Equal => vec![gates.equal(a, b)],
        Op::Less { signed } => vec![gates.less(a, b, signed)],
        Op::Min { signed } | Op::Max { signed } => {
            let takes_first = gates.less(a, b, signed) ^ matches!(op, Op::Max { .. });
            gates.select(takes_first, a, b)
        }
        Op::Select => gates.select(a[0], sources[1], b),
        Op::Extract(offset) => a[offset.into()..][..width as usize].to_vec(),
        Op::Concat => [b, a].concat(),
        Op::SignExtend => {
            (0..width as usize).map(|bit| a.get(bit).copied().unwrap_or(sign)).collect()
        }
        Op::CountOnes => gates.count(a),
        Op::LeadingZeros => gates.leading_zeros(a),
        Op::ReverseBits => reversed(a),
        Op::Float(op, format) => {
            let wires = Wires(RefCell::new((gates, Vec::new())));
            let words: Vec<_> = sources.iter().map(|bits| wires.word(bits.to_vec())).collect();
            let value = op.definition(format, &words).unwrap_or_else(|| {
                let free = wires.0.borrow_mut().0.variables(width);
                if op.is_quiet() {
                    FloatOp::Quiet.of(&[wires.word(free)])
                } else {
                    wires.word(free)
                }
            });
            wires.bits(value)
        }
    }
}

/// The circuit of a cone of terms.
pub(super) struct Circuit<'a> {
    terms: &'a Terms,
    cone: &'a Cone,
    pub gates: Gates,
    bits: FxHashMap<Term, Vec<Lit>>,
    ballots: FxHashMap<(Term, bool), Vec<Lit>>,
    /// Only the one lane is active on entry, and loops are in their first iteration.
    is_for_example: bool,
}

impl<'a> Circuit<'a> {
    /// Builds it, unless that takes more than `limit` gates.
    pub fn new(
        terms: &'a Terms,
        cone: &'a Cone,
        mut gates: Gates,
        limit: usize,
        is_for_example: bool,
    ) -> Option<Self> {
        let mut lane = gates.variables(terms.wave_size().ilog2());
        lane.resize(32, !gates.yes);
        let bits = [(Term::LANE_ID, lane)].into_iter().collect();
        let mut circuit =
            Circuit { terms, cone, gates, bits, ballots: FxHashMap::default(), is_for_example };
        let mut functions: FxHashMap<_, Vec<Term>> = FxHashMap::default();
        for &term in cone.terms.iter().filter(|&&term| term != Term::LANE_ID) {
            let bits = circuit.build(term);
            circuit.bits.insert(term, bits);
            let node = &terms[term];
            let is_function = match node.kind {
                Kind::Apply(Op::Float(op, _)) => op.rounds(),
                kind => matches!(kind, Kind::Load(_) | Kind::Tuple | Kind::Apply(Op::Mul)),
            };
            if is_function && cone.is_open(term) {
                let widths: Vec<_> =
                    node.sources().iter().map(|&source| terms.width(source)).collect();
                let alike = functions.entry((node.kind, node.width(), widths)).or_default();
                alike.iter().rev().take(CONGRUENT).for_each(|&other| circuit.relate(term, other));
                alike.push(term);
            }
            if circuit.gates.size() > limit {
                return None;
            }
        }
        Some(circuit)
    }

    pub fn bits(&self, term: Term) -> &[Lit] {
        &self.bits[&term]
    }

    pub fn equal(&mut self, a: Term, b: Term) -> Lit {
        self.gates.equal(&self.bits[&a], &self.bits[&b])
    }

    /// Requires that two uses of one function give the same for the same sources.
    fn relate(&mut self, a: Term, b: Term) {
        let (node, mut others) = (self.terms[a], self.terms[b].sources().to_vec());
        for _ in 0..if node.kind.commutes() { 2 } else { 1 } {
            let mut clause: Vec<_> =
                node.sources().iter().zip(&others).map(|(&x, &y)| !self.equal(x, y)).collect();
            if !clause.contains(&self.gates.yes) {
                clause.push(self.equal(a, b));
                self.gates.require(&clause);
            }
            others[..node.sources().len().min(2)].reverse();
        }
    }

    /// The lane's own bit of a dword.
    fn own_bit(&mut self, dword: &[Lit]) -> Lit {
        self.gates.shift_down(dword, &self.bits[&Term::LANE_ID][..5], !self.gates.yes)[0]
    }

    fn build(&mut self, term: Term) -> Vec<Lit> {
        let node = self.terms[term];
        if !self.cone.is_open(term) {
            return self.gates.variables(node.width());
        }
        let sources: Vec<&[Lit]> =
            node.sources().iter().map(|source| &self.bits[source][..]).collect();
        match node.kind {
            Kind::Constant(value) => self.gates.constant(value, node.width()),
            Kind::Active if self.is_for_example => vec![self.gates.yes],
            Kind::Carried { .. } | Kind::ReadLane => sources[0].to_vec(),
            Kind::Apply(op) => build(&mut self.gates, op, node.width(), &sources),
            Kind::Decide => build(&mut self.gates, Op::Select, 1, &sources),
            Kind::Ballot { upper } => self.ballot(node.sources()[0], upper),
            Kind::LaneBit => {
                let dword = sources[0].to_vec();
                vec![self.own_bit(&dword)]
            }
            Kind::Any if self.is_for_example => sources[0].to_vec(),
            Kind::Any => {
                let halves = (0..self.terms.wave_size() / 32)
                    .map(|half| self.ballot(node.sources()[0], half == 1));
                let bits: Vec<_> = halves.flatten().collect();
                vec![self.gates.any(&bits)]
            }
            _ => self.gates.variables(node.width()),
        }
    }

    /// What `condition` is in each lane of one half.
    fn ballot(&mut self, condition: Term, upper: bool) -> Vec<Lit> {
        if let Some(bits) = self.ballots.get(&(condition, upper)) {
            return bits.clone();
        }
        let (node, own) = (self.terms[condition], self.bits[&condition][0]);
        let is_here = self.bits[&Term::LANE_ID][5] ^ !upper;
        let bits = match node.kind {
            _ if self.terms.is_uniform(condition) => vec![own; 32],
            _ if condition == Term::UPPER => vec![self.gates.yes ^ !upper; 32],
            Kind::LaneBit if self.cone.is_open(condition) => self.bits[&node.sources()[0]].clone(),
            Kind::Decide | Kind::Apply(Op::Select) if self.cone.is_open(condition) => {
                let [atom, yes, no] =
                    [0, 1, 2].map(|number| self.ballot(node.sources()[number], upper));
                (0..32).map(|lane| self.gates.choose(atom[lane], yes[lane], no[lane])).collect()
            }
            _ => {
                let bits = self.gates.variables(32);
                let picked = self.own_bit(&bits);
                let differs = self.gates.xor(picked, own);
                self.gates.require(&[!is_here, !differs]);
                bits
            }
        };
        if self.is_for_example && condition == Term::ACTIVE {
            for (lane, &bit) in (32 * u64::from(upper)..).zip(&bits) {
                let is_own =
                    self.gates.equal(&self.bits[&Term::LANE_ID], &self.gates.constant(lane, 32));
                self.gates.require(&[!bit, is_own]);
            }
        }
        self.ballots.insert((condition, upper), bits.clone());
        bits
    }
}
