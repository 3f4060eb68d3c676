//! Floats. Operations that only look at bits are [defined](FloatOp::definition) in terms of integer
//! ones, so a solver sees them exactly. Those that round can only be evaluated.
//!
//! An operation that makes a NaN gives the one [quiet NaN](Float::nan): payloads are not modelled.

mod arithmetic;
mod bits;

use crate::{Op, Word, ones};

/// An IEEE 754 binary format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Float {
    Half,
    Single,
    Double,
}

impl Float {
    /// The format that has `width` bits, which is 16, 32 or 64.
    pub fn of_width(width: u32) -> Float {
        match width {
            16 => Float::Half,
            32 => Float::Single,
            _ => Float::Double,
        }
    }

    /// How many bits it has.
    pub fn width(self) -> u32 {
        16 << self as u32
    }

    fn fraction_bits(self) -> u32 {
        [10, 23, 52][self as usize]
    }

    /// The sign bit.
    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// The bits of positive infinity.
    pub fn infinity(self) -> u64 {
        ones(self.width() - 1) & !ones(self.fraction_bits())
    }

    /// The bits of the positive quiet NaN without a payload.
    pub fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    fn bias(self) -> i32 {
        (self.infinity() >> self.fraction_bits()) as i32 / 2
    }

    /// The bits of 2 to the power `exponent`.
    pub fn power_of_two(self, exponent: i32) -> u64 {
        ((self.bias() + exponent) as u64) << self.fraction_bits()
    }
}

/// An operation on floats. A last source called *rounding* holds MODE's two rounding bits, and
/// above them its bit that keeps an f16 from overflowing to infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum FloatOp {
    /// A denormal becomes a zero of the same sign.
    Flush,
    /// Any NaN becomes the quiet one.
    Quiet,
    /// -0 becomes +0.
    PositiveZero,
    /// Into the range from +0 to 1. If the second source is set, a NaN becomes 0.
    Clamp,
    IsNan,
    Less,
    LessOrEqual,
    Equal,
    /// Whether the second source has the bit for the class of the first.
    Class,
    /// A NaN loses, except a signalling one while the third source, MODE's IEEE bit, is set.
    Min,
    /// Like [`Min`](Self::Min).
    Max,
    /// With rounding.
    Add,
    /// With rounding.
    Mul,
    /// With rounding.
    Fma,
    /// Times 2 to the power of a 32-bit integer, with rounding.
    Scale,
    /// To an integer value, with rounding.
    Integral,
    Fraction,
    Mantissa,
    /// Gives an integer.
    Exponent,
    Reciprocal,
    SquareRoot,
    ReciprocalRoot,
    Exp2,
    Log2,
    /// Of an angle in turns.
    Sine,
    /// Of an angle in turns.
    Cosine,
    /// From the format of the source's width, with rounding.
    Convert,
    /// From a signed 64-bit integer, with rounding.
    FromInteger,
    /// Toward zero, saturating; a NaN gives 0.
    ToInteger {
        signed: bool,
    },
    /// The first step of a division: scales the numerator or the denominator away from denormals.
    DivideScale,
    /// Whether [`DivideScale`](Self::DivideScale) changes the quotient.
    DivideScales,
    /// An FMA that undoes that scaling if the bit above the rounding is set.
    DivideFma,
    /// The last step of a division: special cases and the sign.
    DivideFixup,
}

impl FloatOp {
    pub(crate) fn commutes(self) -> bool {
        use FloatOp::*;
        matches!(self, Equal | Min | Max | Add | Mul | Fma | DivideFma)
    }

    /// Whether it can only be evaluated, and has no [definition](Self::definition).
    pub fn rounds(self) -> bool {
        use FloatOp::*;
        !matches!(
            self,
            Flush
                | Quiet
                | PositiveZero
                | Clamp
                | IsNan
                | Less
                | LessOrEqual
                | Equal
                | Class
                | Min
                | Max
        )
    }

    /// Whether its result is a float that is never a NaN but the quiet one.
    pub fn is_quiet(self) -> bool {
        use FloatOp::*;
        !matches!(
            self,
            Flush
                | PositiveZero
                | IsNan
                | Less
                | LessOrEqual
                | Equal
                | Class
                | Exponent
                | ToInteger { .. }
                | DivideScales
        )
    }

    pub(crate) fn evaluate(self, format: Float, width: u32, sources: &[Word]) -> u64 {
        match self.definition(format, sources) {
            Some(value) => value.raw(),
            None => arithmetic::evaluate(self, format, width, sources),
        }
    }

    /// Applies it to sources of which the first has the format, for a result of that format.
    pub fn of<'d>(self, sources: &[Word<'d>]) -> Word<'d> {
        self.giving(sources[0].width(), sources)
    }

    /// Applies it to sources of which the first has the format, for a result of `width` bits.
    pub(crate) fn giving<'d>(self, width: u32, sources: &[Word<'d>]) -> Word<'d> {
        Word::apply(Op::Float(self, Float::of_width(sources[0].width())), width, sources)
    }

    /// Converts `source` to the float of `width` bits.
    pub(crate) fn converting<'d>(
        self,
        width: u32,
        source: Word<'d>,
        rounding: Word<'d>,
    ) -> Word<'d> {
        Word::apply(Op::Float(self, Float::of_width(width)), width, &[source, rounding])
    }
}

/// The values of a rounding source.
pub(crate) mod rounding {
    use crate::Word;

    pub const NEAREST: u64 = 0;
    pub const UP: u64 = 1;
    pub const DOWN: u64 = 2;
    pub const TOWARD_ZERO: u64 = 3;

    /// A rounding that does not depend on MODE.
    pub fn fixed<'d>(direction: u64) -> Word<'d> {
        Word::constant(direction, 3)
    }
}

/// `value` with the opposite sign.
pub(crate) fn negate(value: Word) -> Word {
    value ^ Float::of_width(value.width()).sign()
}

/// `value` without its sign.
pub(crate) fn magnitude(value: Word) -> Word {
    value & ones(value.width() - 1)
}
