//! Inline constants: values that fit in a source field and need no literal dword.

use crate::{Format, Generation, Subtarget, feature};

// ±0.5, ±1, ±2 and ±4 are inline; these are their magnitudes, then 1/(2π), which is never negative.
const F16: [u64; 5] = [0x3800, 0x3c00, 0x4000, 0x4400, 0x3118];
const BF16: [u64; 5] = [0x3f00, 0x3f80, 0x4000, 0x4080, 0x3e22];
const F32: [u64; 5] = [0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4080_0000, 0x3e22_f983];
const F64: [u64; 5] =
    [0x3fe0 << 48, 0x3ff0 << 48, 0x4000 << 48, 0x4010 << 48, 0x3fc4_5f30_6dc9_c882];

/// Whether `value` is one of the integers that every source format can hold inline.
#[inline]
pub fn is_inline_integer(value: i64) -> bool {
    (-16..=64).contains(&value)
}

impl Subtarget {
    #[inline]
    fn is_inline_float(&self, value: u64, table: &[u64; 5], sign: u32) -> bool {
        table[..4].contains(&(value & !(1 << sign)))
            || value == table[4] && self.has(feature::INV_2PI_INLINE_IMM)
    }

    /// Whether the low 32 bits of `value` are an inline constant of a 32-bit source.
    #[inline]
    pub fn is_inline_32(&self, value: i64) -> bool {
        is_inline_integer((value as i32).into())
            || self.is_inline_float((value as u32).into(), &F32, 31)
    }

    /// Whether `value`, as MIR writes it, is an inline constant of a source with this format.
    #[inline]
    pub fn is_inline(&self, value: i64, format: Format) -> bool {
        let half = |table| {
            (-0x8000..=0xffff).contains(&value)
                && self.has(feature::WITH_16_BIT_INSTS)
                && (is_inline_integer((value as i16).into())
                    || self.is_inline_float((value as u16).into(), table, 15))
        };
        // A packed source gets an integer sign-extended to 32 bits, and a float in its low half.
        let packed = |value: u32, table| {
            is_inline_integer((value as i32).into())
                || self.is_inline_float(value.into(), table, 15)
        };
        match format {
            Format::I32
            | Format::F32
            | Format::PackedI16
            | Format::PackedI32
            | Format::PackedF32 => self.is_inline_32(value),
            Format::I64 | Format::F64 => {
                is_inline_integer(value) || self.is_inline_float(value as u64, &F64, 63)
            }
            Format::I16 => is_inline_integer(value),
            Format::F16 => half(&F16),
            Format::Bf16 => half(&BF16),
            Format::PackedF16Splat if self.generation() >= Generation::Gfx11 => {
                value as u16 == (value >> 16) as u16 && packed((value as u16).into(), &F16)
            }
            Format::PackedF16 | Format::PackedF16Splat => packed(value as u32, &F16),
            Format::PackedBf16 => packed(value as u32, &BF16),
            Format::PackedF16Literal => false,
            Format::TwoDwords => self.is_inline_32(value) && self.is_inline_32(value >> 32),
        }
    }
}
