//! The types of the random programs, and constants that lean toward the edges.

use std::fmt;

use fastrand::Rng;
use half::f16;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub is_float: bool,
    pub bits: u32,
    pub count: u32,
}

pub const fn int(bits: u32) -> Type {
    Type { is_float: false, bits, count: 1 }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.count, self.is_float, self.bits) {
            (2.., ..) => write!(f, "<{} x {}>", self.count, self.element()),
            (_, false, bits) => write!(f, "i{bits}"),
            (.., 16) => f.write_str("half"),
            (.., 32) => f.write_str("float"),
            _ => f.write_str("double"),
        }
    }
}

impl Type {
    pub fn random(rng: &mut Rng, is_float: bool) -> Type {
        let widths: &[u32] =
            if is_float { &[16, 16, 32, 32, 64] } else { &[8, 16, 16, 32, 32, 32, 64] };
        let bits = widths[rng.usize(..widths.len())];
        let count = match (bits, rng.u8(..12)) {
            (16, 0..4) | (32, 0) => 2,
            (8, 0..3) => 4,
            _ => 1,
        };
        Type { is_float, bits, count }
    }

    pub fn element(self) -> Type {
        Type { count: 1, ..self }
    }

    /// Integers of `bits` bits, as many as it has elements.
    pub fn as_ints(self, bits: u32) -> Type {
        Type { count: self.count, ..int(bits) }
    }

    pub fn bytes(self) -> u32 {
        self.bits * self.count / 8
    }

    /// `text` in each element.
    pub fn splat(self, text: impl fmt::Display) -> String {
        if self.count == 1 {
            text.to_string()
        } else {
            format!("splat ({} {text})", self.element())
        }
    }

    /// The bits of one element.
    pub fn random_bits(self, rng: &mut Rng) -> u64 {
        let (all, top) = (u64::MAX >> (64 - self.bits), 1 << (self.bits - 1));
        if !self.is_float {
            let edges = [0, 1, all, top, top - 1, 0xff, 0xffff, 0xff_ffff, 0xff00, 0xffff_0000];
            return all
                & match rng.u8(..8) {
                    0 | 1 => edges[rng.usize(..edges.len())],
                    2 | 3 => rng.i64(-20..70) as u64,
                    4 => rng.u64(..) >> rng.u32(..64),
                    5 => 1 << rng.u32(..self.bits),
                    _ => rng.u64(..),
                };
        }
        let edges =
            [0.0, 0.5, 1.0, 2.0, 4.0, 1.5, 2.5, 65504.0, 2147483648.0, f64::INFINITY, f64::NAN];
        let value = match rng.u8(..8) {
            0..3 => edges[rng.usize(..edges.len())],
            3 => return rng.u64(..) & all,
            // Denormals, and the smallest normal numbers.
            4 => return (rng.u64(..) & all) >> rng.u32(4..self.bits) | rng.u64(..) & top,
            _ => f64::from(rng.u32(..)) * 2f64.powi(rng.i32(-36..-20)),
        };
        rng.u64(..) & top
            | match self.bits {
                16 => f16::from_f64(value).to_bits().into(),
                32 => (value as f32).to_bits().into(),
                _ => value.to_bits(),
            }
    }

    pub fn random_constant(self, rng: &mut Rng) -> String {
        let bits = self.random_bits(rng);
        match (self.count, self.is_float, self.bits) {
            (2.., ..) if rng.bool() => self.splat(self.element().random_constant(rng)),
            (2.., ..) => {
                let element = self.element();
                let item = |_| format!("{element} {}", element.random_constant(rng));
                format!("<{}>", (0..self.count).map(item).collect::<Vec<_>>().join(", "))
            }
            (_, false, _) => bits.to_string(),
            (.., 16) => format!("0xH{bits:04X}"),
            (.., 32) => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
            _ => format!("0x{bits:016X}"),
        }
    }
}
