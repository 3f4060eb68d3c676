//! Values of 1 to 64 bits, and the operators that formulas are written with.

use std::ops;

use crate::{Op, ones};

/// What gives meaning to words that are not constants.
pub trait Domain {
    /// The result, of `width` bits, of `op`. At least one source belongs to this domain.
    fn apply<'d>(&'d self, op: Op, width: u32, sources: &[Word<'d>]) -> Word<'d>;
}

/// One value in each lane: a constant, or something that a [`Domain`] knows by a handle.
#[derive(Clone, Copy)]
pub struct Word<'d> {
    domain: Option<&'d dyn Domain>,
    raw: u64,
    width: u32,
}

/// A word, or a number that takes the width of the word that it is combined with.
pub trait IntoWord<'d> {
    fn into_word(self, width: u32) -> Word<'d>;
}

impl<'d> IntoWord<'d> for Word<'d> {
    #[inline]
    fn into_word(self, width: u32) -> Word<'d> {
        debug_assert_eq!(self.width, width);
        self
    }
}

impl<'d> IntoWord<'d> for u64 {
    #[inline]
    fn into_word(self, width: u32) -> Word<'d> {
        Word::constant(self, width)
    }
}

impl<'d> Word<'d> {
    /// The low `width` bits of `bits`, in every lane.
    #[inline]
    pub fn constant(bits: u64, width: u32) -> Word<'d> {
        Word { domain: None, raw: bits & ones(width), width }
    }

    /// One constant bit.
    #[inline]
    pub fn truth(value: bool) -> Word<'d> {
        Word::constant(value.into(), 1)
    }

    /// What `domain` knows as `handle`.
    #[inline]
    pub fn new(domain: &'d dyn Domain, handle: u64, width: u32) -> Word<'d> {
        Word { domain: Some(domain), raw: handle, width }
    }

    /// How many bits it has.
    #[inline]
    pub fn width(self) -> u32 {
        self.width
    }

    /// Its bits, if it is a constant.
    #[inline]
    pub fn known(self) -> Option<u64> {
        self.domain.is_none().then_some(self.raw)
    }

    /// The bits of a constant, or else the handle.
    #[inline]
    pub fn raw(self) -> u64 {
        self.raw
    }

    /// The result, of `width` bits, of `op`.
    #[inline]
    pub fn apply(op: Op, width: u32, sources: &[Word<'d>]) -> Word<'d> {
        match sources.iter().find_map(|source| source.domain) {
            Some(domain) => domain.apply(op, width, sources),
            None => Word::constant(op.evaluate(width, sources), width),
        }
    }

    #[inline]
    fn binary(self, op: Op, width: u32, other: impl IntoWord<'d>) -> Word<'d> {
        Word::apply(op, width, &[self, other.into_word(self.width)])
    }

    /// One bit: whether the two are the same.
    pub fn equals(self, other: impl IntoWord<'d>) -> Word<'d> {
        self.binary(Op::Equal, 1, other)
    }

    /// One bit: whether any bit is set.
    pub fn is_nonzero(self) -> Word<'d> {
        !self.equals(0)
    }

    /// One bit: whether it is less than `other`.
    pub fn less(self, other: impl IntoWord<'d>, signed: bool) -> Word<'d> {
        self.binary(Op::Less { signed }, 1, other)
    }

    /// One bit: whether it is less than `other`, as unsigned numbers.
    pub fn below(self, other: impl IntoWord<'d>) -> Word<'d> {
        self.less(other, false)
    }

    /// The lesser of the two.
    pub fn min(self, other: impl IntoWord<'d>, signed: bool) -> Word<'d> {
        self.binary(Op::Min { signed }, self.width, other)
    }

    /// The greater of the two.
    pub fn max(self, other: impl IntoWord<'d>, signed: bool) -> Word<'d> {
        self.binary(Op::Max { signed }, self.width, other)
    }

    /// `yes` where this bit is set, and `no` elsewhere.
    #[inline]
    pub fn select(self, yes: Word<'d>, no: impl IntoWord<'d>) -> Word<'d> {
        let no = no.into_word(yes.width);
        match self.known() {
            Some(bit) => [no, yes][bit as usize],
            None => Word::apply(Op::Select, yes.width, &[self, yes, no]),
        }
    }

    /// `width` bits, from bit `offset` up.
    #[inline]
    pub fn bits(self, offset: u32, width: u32) -> Word<'d> {
        debug_assert!(offset + width <= self.width);
        if width == self.width {
            return self;
        }
        Word::apply(Op::Extract(offset as u8), width, &[self])
    }

    /// The low `width` bits.
    #[inline]
    pub fn low(self, width: u32) -> Word<'d> {
        self.bits(0, width)
    }

    /// Bit `number`.
    #[inline]
    pub fn bit(self, number: u32) -> Word<'d> {
        self.bits(number, 1)
    }

    /// The top bit.
    pub fn sign(self) -> Word<'d> {
        self.bit(self.width - 1)
    }

    /// These bits above those of `low`.
    #[inline]
    pub fn above(self, low: Word<'d>) -> Word<'d> {
        Word::apply(Op::Concat, self.width + low.width, &[self, low])
    }

    /// The same, with `part` in place of the bits from `offset` up.
    pub fn with_bits(self, offset: u32, part: Word<'d>) -> Word<'d> {
        let end = offset + part.width;
        let low = if offset == 0 { part } else { part.above(self.low(offset)) };
        if end == self.width { low } else { self.bits(end, self.width - end).above(low) }
    }

    /// Cut or extended to `width` bits.
    #[inline]
    pub fn resize(self, width: u32, signed: bool) -> Word<'d> {
        match signed {
            _ if width <= self.width => self.low(width),
            true => Word::apply(Op::SignExtend, width, &[self]),
            false => Word::constant(0, width - self.width).above(self),
        }
    }

    /// Cut, or extended with zeros, to `width` bits.
    #[inline]
    pub fn unsigned(self, width: u32) -> Word<'d> {
        self.resize(width, false)
    }

    /// Shifted right, with copies of the sign coming in if `signed`.
    pub fn shift_right(self, amount: impl IntoWord<'d>, signed: bool) -> Word<'d> {
        self.binary(if signed { Op::ShiftRightSigned } else { Op::ShiftRight }, self.width, amount)
    }

    /// How many bits are set.
    pub fn count_ones(self) -> Word<'d> {
        Word::apply(Op::CountOnes, self.width, &[self])
    }

    /// How many zeros stand above the highest set bit.
    pub fn leading_zeros(self) -> Word<'d> {
        Word::apply(Op::LeadingZeros, self.width, &[self])
    }

    /// Its bits in the opposite order.
    pub fn reverse_bits(self) -> Word<'d> {
        Word::apply(Op::ReverseBits, self.width, &[self])
    }

    /// `count` parts end to end, where `part` gives each by its number, from the lowest.
    pub fn join(count: u32, mut part: impl FnMut(u32) -> Word<'d>) -> Word<'d> {
        (1..count).fold(part(0), |low, number| part(number).above(low))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'d, T: IntoWord<'d>> ops::$trait<T> for Word<'d> {
            type Output = Word<'d>;

            #[inline]
            fn $method(self, other: T) -> Word<'d> {
                self.binary(Op::$op, self.width, other)
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl ShiftLeft, Shr shr ShiftRight
);

impl<'d> ops::Not for Word<'d> {
    type Output = Word<'d>;

    #[inline]
    fn not(self) -> Word<'d> {
        Word::apply(Op::Not, self.width, &[self])
    }
}

impl<'d> ops::Neg for Word<'d> {
    type Output = Word<'d>;

    fn neg(self) -> Word<'d> {
        Word::constant(0, self.width) - self
    }
}
