//! The few operations that all instructions are made of, and their values.

use crate::Word;
use crate::float::{Float, FloatOp};

/// An operation on words, lane by lane. Unless it says otherwise, its sources and its result have
/// one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Op {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Not,
    /// Shifting by the width or more gives 0.
    ShiftLeft,
    /// Shifting by the width or more gives 0.
    ShiftRight,
    /// Shifting by the width or more gives the sign in all bits.
    ShiftRightSigned,
    /// Gives one bit.
    Equal,
    /// Gives one bit.
    Less {
        signed: bool,
    },
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    /// The second source if the first, one bit, is set; else the third.
    Select,
    /// The bits from this one up.
    Extract(u8),
    /// The first source above the second.
    Concat,
    SignExtend,
    CountOnes,
    /// The width, for 0.
    LeadingZeros,
    ReverseBits,
    Float(FloatOp, Float),
}

/// The low `width` bits.
#[inline]
pub fn ones(width: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - width)
}

/// `bits`, which has `width` bits, as a signed number.
#[inline]
pub(crate) fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

impl Op {
    /// Whether its first two sources can change places.
    pub fn commutes(self) -> bool {
        match self {
            Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Equal => true,
            Op::Min { .. } | Op::Max { .. } => true,
            Op::Float(op, _) => op.commutes(),
            _ => false,
        }
    }

    /// Its result of `width` bits for sources that are all constants.
    #[inline]
    pub fn evaluate(self, width: u32, sources: &[Word]) -> u64 {
        let (first, last) = (sources[0], sources[sources.len() - 1]);
        let (a, b, bits) = (first.raw(), last.raw(), first.width());
        let is_less = |is_signed| if is_signed { signed(a, bits) < signed(b, bits) } else { a < b };
        let amount = b.min(64) as u32;
        let value = match self {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Not => !a,
            Op::ShiftLeft => a.unbounded_shl(amount),
            Op::ShiftRight => a.unbounded_shr(amount),
            Op::ShiftRightSigned => signed(a, bits).unbounded_shr(amount) as u64,
            Op::Equal => u64::from(a == b),
            Op::Less { signed } => u64::from(is_less(signed)),
            Op::Min { signed } => [b, a][usize::from(is_less(signed))],
            Op::Max { signed } => [a, b][usize::from(is_less(signed))],
            Op::Select => sources[2 - a as usize].raw(),
            Op::Extract(offset) => a >> offset,
            Op::Concat => a << last.width() | b,
            Op::SignExtend => signed(a, bits) as u64,
            Op::CountOnes => a.count_ones().into(),
            Op::LeadingZeros => (a.leading_zeros() - (64 - bits)).into(),
            Op::ReverseBits => a.reverse_bits() >> (64 - bits),
            Op::Float(op, format) => op.evaluate(format, width, sources),
        };
        value & ones(width)
    }
}
