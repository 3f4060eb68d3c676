//! The float operations that need no rounding, in terms of integer operations.

use super::{Float, FloatOp, magnitude};
use crate::Word;

impl Float {
    fn is_nan(self, value: Word) -> Word {
        !magnitude(value).below(self.infinity() + 1)
    }

    fn is_signalling(self, value: Word) -> Word {
        self.is_nan(value) & !value.bit(self.fraction_bits() - 1)
    }

    fn is_tiny(self, value: Word) -> Word {
        (value & self.infinity()).equals(0)
    }

    fn quiet(self, value: Word) -> Word {
        (!self.is_nan(value)).select(value, self.nan())
    }

    /// An integer that sorts as the float does, with -0 before +0.
    fn rank(self, value: Word) -> Word {
        value.sign().select(!value, value | self.sign())
    }

    /// The number of the bit that stands for the class of `value` in a mask of `V_CMP_CLASS`.
    fn class(self, value: Word) -> Word {
        let number = |number| Word::constant(number, 10);
        let size = magnitude(value);
        let tiny = size.equals(0).select(number(6), 7);
        let large = size.equals(self.infinity()).select(number(9), 8);
        let positive = self.is_tiny(value).select(tiny, large);
        let ordinary = value.sign().select(number(11) - positive, positive);
        self.is_nan(value).select(self.is_signalling(value).select(number(0), 1), ordinary)
    }

    fn extreme<'d>(self, is_max: bool, [a, b, ieee]: [Word<'d>; 3]) -> Word<'d> {
        let (low, high) = if is_max { (b, a) } else { (a, b) };
        let ordered = self.rank(low).below(self.rank(high)).select(a, b);
        let winner = self.is_nan(a).select(b, self.is_nan(b).select(a, ordered));
        let signals = ieee & (self.is_signalling(a) | self.is_signalling(b));
        (!signals).select(self.quiet(winner), self.nan())
    }
}

impl FloatOp {
    /// Its result in terms of integer operations, unless it rounds.
    pub fn definition<'d>(self, format: Float, sources: &[Word<'d>]) -> Option<Word<'d>> {
        let (a, b) = (sources[0], sources[sources.len().min(2) - 1]);
        let are_ordered = || !(format.is_nan(a) | format.is_nan(b));
        let are_zeros = || magnitude(a | b).equals(0);
        let is_before = |a, b| format.rank(a).below(format.rank(b));
        Some(match self {
            FloatOp::Flush => format.is_tiny(a).select(a & format.sign(), a),
            FloatOp::Quiet => format.quiet(a),
            FloatOp::PositiveZero => (!a.equals(format.sign())).select(a, 0),
            FloatOp::Clamp => {
                let number = (!a.sign()).select(a.min(format.power_of_two(0), false), 0);
                let nan = (!b).select(Word::constant(format.nan(), a.width()), 0);
                format.is_nan(a).select(nan, number)
            }
            FloatOp::IsNan => format.is_nan(a),
            FloatOp::Less => are_ordered() & !are_zeros() & is_before(a, b),
            FloatOp::LessOrEqual => are_ordered() & (are_zeros() | !is_before(b, a)),
            FloatOp::Equal => are_ordered() & (are_zeros() | a.equals(b)),
            FloatOp::Class => (b.low(10) >> format.class(a)).bit(0),
            FloatOp::Min => format.extreme(false, [a, b, sources[2]]),
            FloatOp::Max => format.extreme(true, [a, b, sources[2]]),
            _ => return None,
        })
    }
}
