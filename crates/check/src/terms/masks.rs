//! Lane masks, and values of other lanes.
//!
//! A dword of a mask is kept as the ballot of a condition for as long as only logic is done on it,
//! so that reasoning about masks is reasoning about conditions in one lane.

use lanefold_semantics::{Op, ones};

use super::{Kind, Term, Terms};

impl Terms {
    /// The bits of `condition` in the lower or the upper 32 lanes.
    pub fn ballot(&mut self, upper: bool, condition: Term) -> Term {
        let tests_upper = self.facts[condition.index()].tests_upper;
        let condition =
            if tests_upper { self.given(condition, Term::UPPER, upper) } else { condition };
        match self[condition].kind {
            Kind::LaneBit => self[condition].sources[0],
            _ if self.is_uniform(condition) => self.apply(Op::SignExtend, 32, &[condition]),
            _ => self.node(Kind::Ballot { upper }, 32, &[condition]),
        }
    }

    /// The half that `dword` is the ballot of, and the condition.
    pub fn as_ballot(&self, dword: Term) -> Option<(bool, Term)> {
        let node = &self[dword];
        if let Kind::Ballot { upper } = node.kind { Some((upper, node.sources[0])) } else { None }
    }

    /// The condition that all 32 bits of `dword` are copies of.
    pub(super) fn as_repeated(&self, dword: Term) -> Option<Term> {
        match self.known(dword) {
            Some(0) => Some(Term::FALSE),
            Some(bits) => (bits == ones(32)).then_some(Term::TRUE),
            None => {
                Some(self.sources_of(dword, Op::SignExtend)?[0]).filter(|&bit| self.width(bit) == 1)
            }
        }
    }

    /// For the lanes of one half, each one's bit of the uniform `dword`.
    pub fn bit_in_half(&mut self, upper: bool, dword: Term) -> Term {
        self.bit_within(upper, dword, 4)
    }

    fn bit_within(&mut self, upper: bool, dword: Term, depth: u32) -> Term {
        let node = self[dword];
        match (node.kind, self.as_repeated(dword)) {
            (_, Some(condition)) => condition,
            (Kind::Ballot { upper: own }, _) if own == upper => node.sources[0],
            (Kind::Apply(op @ (Op::And | Op::Or | Op::Xor | Op::Not | Op::Select)), _)
                if depth > 0 =>
            {
                let mut bits = node.sources;
                for bit in &mut bits[usize::from(op == Op::Select)..node.count.into()] {
                    *bit = self.bit_within(upper, *bit, depth - 1);
                }
                self.apply(op, 1, &bits[..node.count.into()])
            }
            _ => self.node(Kind::LaneBit, 1, &[dword]),
        }
    }

    /// Each lane's bit of a uniform mask.
    pub fn lane_bit(&mut self, mask: Term) -> Term {
        if self.wave_size == 32 {
            return self.bit_of_halves(&[mask]);
        }
        let halves = self.halves(mask);
        self.bit_of_halves(&halves)
    }

    /// Each lane's bit of the mask that has these dwords.
    pub fn bit_of_halves(&mut self, halves: &[Term]) -> Term {
        let low = self.bit_in_half(false, halves[0]);
        let Some(&high) = halves.get(1) else { return low };
        let high = self.bit_in_half(true, high);
        self.choose(Term::UPPER, high, low)
    }

    /// The mask of the lanes in which `condition` holds.
    pub fn mask(&mut self, condition: Term) -> Term {
        let low = self.ballot(false, condition);
        if self.wave_size == 32 {
            return low;
        }
        let high = self.ballot(true, condition);
        self.apply(Op::Concat, 64, &[high, low])
    }

    /// Logic on dwords of which one is a ballot, or all repeat one bit.
    pub(super) fn mask_logic(&mut self, op: Op, sources: &[Term]) -> Option<Term> {
        let first = usize::from(op == Op::Select);
        let dwords = &sources[first..];
        let upper = match dwords.iter().find_map(|&dword| self.as_ballot(dword)) {
            Some((upper, _)) => upper,
            None => {
                dwords.iter().all(|&dword| self.as_repeated(dword).is_some()).then_some(false)?
            }
        };
        let fits = |source| {
            self.is_uniform(source) && self.as_ballot(source).is_none_or(|own| own.0 == upper)
        };
        if !sources.iter().all(|&source| fits(source)) {
            return None;
        }
        let mut bits = [sources[0]; 3];
        for (bit, &dword) in bits[first..].iter_mut().zip(dwords) {
            *bit = self.bit_in_half(upper, dword);
        }
        let condition = self.apply(op, 1, &bits[..sources.len()]);
        Some(self.ballot(upper, condition))
    }

    /// Whether `value` has any bit set, if it is a mask of the whole wave.
    pub(super) fn any_of_mask(&mut self, value: Term) -> Option<Term> {
        let dwords = match self.width(value) {
            width if width != self.wave_size || !self.is_uniform(value) => return None,
            32 => [value; 2],
            _ => self.sources_of(value, Op::Concat).map(|[high, low, ..]| [high, low])?,
        };
        let is_mask = dwords.iter().any(|&dword| self.as_ballot(dword).is_some())
            || dwords[0] == dwords[1] && self.as_repeated(dwords[0]).is_some();
        is_mask.then(|| {
            let condition = self.lane_bit(value);
            self.any(condition)
        })
    }

    /// Whether `condition` holds in any lane. A function starts with some lane active.
    pub fn any(&mut self, mut condition: Term) -> Term {
        let mut required = Term::TRUE;
        while !self.is_uniform(condition) && condition != Term::ACTIVE {
            let (holds, rest) = match self.root(condition) {
                [atom, rest, Term::FALSE] if self.is_uniform(atom) => (atom, rest),
                [atom, Term::FALSE, rest] if self.is_uniform(atom) => (self.not(atom), rest),
                _ => (self.node(Kind::Any, 1, &[condition]), Term::TRUE),
            };
            (required, condition) = (self.and(required, holds), rest);
        }
        if condition == Term::ACTIVE { required } else { self.and(required, condition) }
    }

    /// The condition for a lane to run an instruction that the wave reaches under `path`.
    ///
    /// A branch that skips code when no lane is active adds nothing for a lane that is.
    pub fn lane_guard(&mut self, path: Term, exec: Term) -> Term {
        const NEAREST: usize = 48;
        let mut guard = self.and(path, exec);
        for atom in self.atoms(path, NEAREST) {
            if self[atom].kind == Kind::Any && self.implies(guard, self[atom].sources[0]) {
                guard = self.given(guard, atom, true);
            }
        }
        self.see(guard)
    }

    /// `value` in the lane that `lane` names.
    pub fn read_lane(&mut self, mut value: Term, lane: Term) -> Term {
        // Spills write scalars to single lanes, one after another.
        for _ in 0..if self.known(lane).is_some() { 256 } else { 0 } {
            let Some([condition, written, old, _]) = self.sources_of(value, Op::Select) else {
                break;
            };
            match self.sources_of(condition, Op::Equal) {
                Some([Term::LANE_ID, number, ..]) if self.known(number).is_some() => {
                    value = if number == lane { written } else { old };
                }
                _ => break,
            }
        }
        match self.is_uniform(value) {
            true => value,
            false => self.node(Kind::ReadLane, self.width(value), &[value, lane]),
        }
    }
}
