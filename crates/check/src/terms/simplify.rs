//! The identities that are applied to each term as it is built.

use lanefold_semantics::float::{Float, FloatOp};
use lanefold_semantics::{Op, Word, ones};

use super::{Kind, Side, Term, Terms};

impl Terms {
    /// The result, of `width` bits, of `op`.
    pub fn apply(&mut self, op: Op, width: u32, sources: &[Term]) -> Term {
        if sources.iter().all(|&source| self.known(source).is_some()) {
            let word = |&source: &Term| {
                Word::constant(self.known(source).unwrap_or(0), self.width(source))
            };
            let words: smallvec::SmallVec<[Word; 4]> = sources.iter().map(word).collect();
            return self.constant(op.evaluate(width, &words), width);
        }
        let mut sorted = [Term::FALSE; 4];
        sorted[..sources.len()].copy_from_slice(sources);
        let rank = |term| (self.known(term).is_some(), term);
        if op.commutes() && rank(sorted[0]) > rank(sorted[1]) {
            sorted.swap(0, 1);
        }
        let ([a, b, c, _], sources) = (sorted, &sorted[..sources.len()]);
        let simpler = match op {
            Op::And | Op::Or | Op::Xor | Op::Not => self.logic(op, width, sources),
            Op::Select => Some(self.select(a, b, c)),
            Op::Extract(offset) => self.simplify_extract(a, offset.into(), width),
            Op::Concat => self.simplify_concat(a, b),
            Op::Equal => self.simplify_equal(a, b),
            Op::Float(op, format) => self.simplify_float(op, format, sorted),
            Op::SignExtend if width == 64 && self.width(a) == 32 => {
                let sign = self.with_constant(Op::ShiftRightSigned, a, 31);
                Some(self.concat(sign, a))
            }
            _ if sources.len() == 2 => self.arithmetic(op, width, a, b),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.node(Kind::Apply(op), width, sources))
    }

    pub fn bits(&mut self, term: Term, offset: u32, width: u32) -> Term {
        if width == self.width(term) {
            term
        } else {
            self.apply(Op::Extract(offset as u8), width, &[term])
        }
    }

    /// The low and the high dword of 64 bits.
    pub(super) fn halves(&mut self, term: Term) -> [Term; 2] {
        [0, 32].map(|offset| self.bits(term, offset, 32))
    }

    fn concat(&mut self, high: Term, low: Term) -> Term {
        self.apply(Op::Concat, self.width(high) + self.width(low), &[high, low])
    }

    fn with_constant(&mut self, op: Op, term: Term, constant: u64) -> Term {
        let constant = self.constant(constant, self.width(term));
        self.apply(op, self.width(term), &[term, constant])
    }

    /// Registers are dwords, so bitwise work on 64 bits is done on each.
    fn by_halves(&mut self, op: Op, sources: &[Term]) -> Term {
        let [low, high] = [0, 32].map(|offset| {
            let mut parts = [sources[0]; 3];
            for number in usize::from(op == Op::Select)..sources.len() {
                parts[number] = self.bits(sources[number], offset, 32);
            }
            self.apply(op, 32, &parts[..sources.len()])
        });
        self.concat(high, low)
    }

    fn logic(&mut self, op: Op, width: u32, sources: &[Term]) -> Option<Term> {
        let (a, b) = (sources[0], sources[sources.len() - 1]);
        let (is_zero, is_full) = (self.known(b) == Some(0), self.known(b) == Some(ones(width)));
        Some(match op {
            Op::And if width == 1 => self.and(a, b),
            Op::Or if width == 1 => self.or(a, b),
            Op::Xor if width == 1 => self.xor(a, b),
            Op::Not if width == 1 => self.not(a),
            _ if width == 64 => self.by_halves(op, sources),
            Op::And | Op::Or if a == b => a,
            Op::And if is_zero || is_full => [a, b][usize::from(is_zero)],
            Op::Or if is_zero || is_full => [a, b][usize::from(is_full)],
            Op::Xor if a == b => self.constant(0, width),
            Op::Xor if is_zero => a,
            Op::Xor if is_full => self.apply(Op::Not, width, &[a]),
            Op::Not if self[a].kind == Kind::Apply(Op::Not) => self[a].sources[0],
            _ => match (self.sources_of(a, op), self.known(b)) {
                (Some([inner, earlier, ..]), Some(_)) if self.known(earlier).is_some() => {
                    let combined = self.apply(op, width, &[earlier, b]);
                    self.apply(op, width, &[inner, combined])
                }
                _ if width == 32 => return self.mask_logic(op, sources),
                _ => return None,
            },
        })
    }

    /// `yes` where `condition` holds, and `no` elsewhere.
    pub fn select(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        let width = self.width(yes);
        match condition {
            _ if width == 1 => return self.choose(condition, yes, no),
            Term::FALSE => return no,
            _ if condition == Term::TRUE || yes == no => return yes,
            _ if width == 64 => return self.by_halves(Op::Select, &[condition, yes, no]),
            _ => {}
        }
        let is_negated = self.facts[condition.index()].is_true_by_default;
        let sources =
            if is_negated { [self.not(condition), no, yes] } else { [condition, yes, no] };
        // An undefined value may be the other one, which suits unless the rewrite has kept it.
        if let Some(open) = [yes, no].iter().position(|&value| self.is_undefined(value)) {
            if self.side == Some(Side::After) {
                self.left_open.insert(sources);
            } else if self.chooses && !self.left_open.contains(&sources) {
                return [no, yes][open];
            }
        }
        let mask = (width == 32).then(|| self.mask_logic(Op::Select, &sources)).flatten();
        mask.unwrap_or_else(|| self.node(Kind::Apply(Op::Select), width, &sources))
    }

    /// A sum as a term and a constant.
    fn addends(&self, term: Term) -> (Term, u64) {
        let split = self
            .sources_of(term, Op::Add)
            .and_then(|[rest, last, ..]| Some((rest, self.known(last)?)));
        split.unwrap_or((term, 0))
    }

    /// A 64-bit sum as the very terms that an add and an add with carry give.
    fn add_by_halves(&mut self, a: Term, b: Term) -> Term {
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        let [a_wide, b_wide] = [a_low, b_low].map(|dword| self.concat(Term::FALSE, dword));
        let (wide, zeros) = (self.apply(Op::Add, 33, &[a_wide, b_wide]), self.constant(0, 31));
        let carry = self.bits(wide, 32, 1);
        let (carry, high) = (self.concat(zeros, carry), self.apply(Op::Add, 32, &[a_high, b_high]));
        let [high, low] =
            [[high, carry], [a_low, b_low]].map(|addends| self.apply(Op::Add, 32, &addends));
        self.concat(high, low)
    }

    fn arithmetic(&mut self, op: Op, width: u32, a: Term, b: Term) -> Option<Term> {
        let is_shift = matches!(op, Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned);
        Some(match (op, self.known(b)) {
            (Op::Add | Op::Sub, Some(0)) | (Op::Mul, Some(1)) => a,
            (Op::Add, constant) => match (self.addends(a), self.addends(b), constant) {
                ((_, 0), (_, 0), None) if width == 64 => self.add_by_halves(a, b),
                ((_, 0), (_, 0), _) => return None,
                ((a, own), _, Some(constant)) => {
                    self.with_constant(op, a, own.wrapping_add(constant))
                }
                ((a, first), (b, second), None) => {
                    let sum = self.apply(op, width, &[a, b]);
                    self.with_constant(op, sum, first.wrapping_add(second))
                }
            },
            (Op::Sub, Some(constant)) => self.with_constant(Op::Add, a, constant.wrapping_neg()),
            (Op::Sub | Op::Less { .. }, _) if a == b => self.constant(0, width),
            (Op::Mul, Some(0)) => b,
            (Op::Mul, Some(factor)) if factor == ones(width) => {
                let zero = self.constant(0, width);
                self.apply(Op::Sub, width, &[zero, a])
            }
            (Op::Mul, Some(factor)) if factor.is_power_of_two() => {
                self.with_constant(Op::ShiftLeft, a, factor.ilog2().into())
            }
            (Op::Min { .. } | Op::Max { .. }, _) if a == b => a,
            (_, amount) if is_shift && (amount == Some(0) || self.known(a) == Some(0)) => a,
            _ => return None,
        })
    }

    fn simplify_extract(&mut self, term: Term, offset: u32, width: u32) -> Option<Term> {
        let [first, second, ..] = self[term].sources;
        Some(match self[term].kind {
            _ if width == self.width(term) => term,
            Kind::Apply(Op::Extract(inner)) => self.bits(first, offset + u32::from(inner), width),
            Kind::Apply(Op::Concat) => match self.width(second) {
                border if offset >= border => self.bits(first, offset - border, width),
                border if offset + width <= border => self.bits(second, offset, width),
                border => {
                    let high = self.bits(first, 0, offset + width - border);
                    let low = self.bits(second, offset, border - offset);
                    self.concat(high, low)
                }
            },
            Kind::Apply(Op::SignExtend) if offset + width <= self.width(first) => {
                self.bits(first, offset, width)
            }
            _ => return None,
        })
    }

    fn simplify_concat(&mut self, high: Term, low: Term) -> Option<Term> {
        let part = |term: Term| match self[term].kind {
            Kind::Apply(Op::Extract(offset)) => Some((self[term].sources[0], u32::from(offset))),
            _ => None,
        };
        let ((whole, offset), border) = (part(low)?, self.width(low));
        (part(high)? == (whole, offset + border))
            .then(|| self.bits(whole, offset, border + self.width(high)))
    }

    fn simplify_equal(&mut self, a: Term, b: Term) -> Option<Term> {
        if a == b {
            return Some(Term::TRUE);
        }
        let unequal = if self.width(a) == 1 {
            self.xor(a, b)
        } else if let Some(any) = (self.known(b)? == 0).then(|| self.any_of_mask(a)).flatten() {
            any
        } else {
            // A condition that was turned into a number, and is tested again.
            let (condition, yes, no) = match (self.sources_of(a, Op::Select), self.as_repeated(a)) {
                (Some([condition, yes, no, _]), _) => {
                    (condition, self.known(yes)?, self.known(no)?)
                }
                (_, condition) => (condition?, ones(self.width(a)), 0),
            };
            let [yes, no] =
                [yes, no].map(|value| self.constant((self.known(b) != Some(value)).into(), 1));
            self.choose(condition, yes, no)
        };
        Some(self.not(unequal))
    }

    fn is_quiet(&self, term: Term) -> bool {
        match self[term].kind {
            Kind::Apply(Op::Float(FloatOp::Flush | FloatOp::PositiveZero, _)) => {
                self.is_quiet(self[term].sources[0])
            }
            Kind::Apply(Op::Float(op, _)) => op.is_quiet(),
            _ => false,
        }
    }

    fn simplify_float(
        &mut self,
        op: FloatOp,
        format: Float,
        [a, b, c, _]: [Term; 4],
    ) -> Option<Term> {
        let (width, float) = (format.width(), |op| Op::Float(op, format));
        Some(match op {
            FloatOp::Add if a == b => {
                let two = self.constant(format.power_of_two(1), width);
                self.apply(float(FloatOp::Mul), width, &[a, two, c])
            }
            FloatOp::Min | FloatOp::Max if a == b => self.apply(float(FloatOp::Quiet), width, &[a]),
            FloatOp::Quiet if self.is_quiet(a) => a,
            FloatOp::Flush | FloatOp::PositiveZero if self[a].kind == Kind::Apply(float(op)) => a,
            _ => return None,
        })
    }
}
