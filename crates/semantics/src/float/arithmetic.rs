//! The values of the float operations that round.
//!
//! Each is worked out in quadruple precision and rounded to odd, after which a second rounding to
//! any narrower format gives the correctly rounded result. The GPU's reciprocals, roots, powers,
//! logarithms and sines are approximations; here they are rounded from the host's f64.

use std::f64::consts::TAU;

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status, StatusAnd};

use super::{Float, FloatOp, rounding};
use crate::Word;
use crate::op::signed;

fn widen(bits: u64, format: Float) -> Quad {
    let bits = bits.into();
    match format {
        Float::Half => Half::from_bits(bits).convert(&mut false).value,
        Float::Single => Single::from_bits(bits).convert(&mut false).value,
        Float::Double => Double::from_bits(bits).convert(&mut false).value,
    }
}

fn direction(rounding: u64) -> Round {
    match rounding & 3 {
        rounding::NEAREST => Round::NearestTiesToEven,
        rounding::UP => Round::TowardPositive,
        rounding::DOWN => Round::TowardNegative,
        _ => Round::TowardZero,
    }
}

fn narrow(value: Quad, format: Float, rounding: u64) -> u64 {
    fn to<F: rustc_apfloat::Float>(value: Quad, round: Round) -> u64
    where
        Quad: FloatConvert<F>,
    {
        value.convert_r(round, &mut false).value.to_bits() as u64
    }
    match format {
        _ if value.is_nan() => format.nan(),
        Float::Half => {
            let bits = to::<Half>(value, direction(rounding));
            let overflows = value.is_finite() && bits & !format.sign() == format.infinity();
            if overflows && rounding & 4 != 0 { bits - 1 } else { bits }
        }
        Float::Single => to::<Single>(value, direction(rounding)),
        Float::Double => to::<Double>(value, direction(rounding)),
    }
}

/// The result of `operation`, exact or with its last bit set. The direction gives a zero its sign.
fn rounded_to_odd(round: Round, operation: impl Fn(Round) -> StatusAnd<Quad>) -> Quad {
    let result = operation(round);
    if !result.status.contains(Status::INEXACT) {
        return result.value;
    }
    Quad::from_bits(operation(Round::TowardZero).value.to_bits() | 1)
}

fn on_host(value: Quad, function: impl Fn(f64) -> f64) -> Quad {
    let value = f64::from_bits(narrow(value, Float::Double, rounding::NEAREST));
    widen(function(value).to_bits(), Float::Double)
}

/// The sine of an angle in turns, exact at each half turn.
fn sine(turns: f64) -> f64 {
    let reduced = turns - turns.round();
    if turns == 0.0 {
        turns
    } else if reduced.abs() == 0.5 {
        0.0
    } else {
        libm::sin(reduced * TAU)
    }
}

impl Float {
    fn biased_exponent(self, bits: u64) -> i32 {
        ((bits & self.infinity()) >> self.fraction_bits()) as i32
    }

    /// The power of two by which a division's operands are scaled.
    fn division_step(self) -> i32 {
        if self == Float::Double { 128 } else { 64 }
    }

    /// The power of two by which `V_DIV_SCALE` scales `source`, and whether the quotient changes.
    fn division_scale(self, [source, denominator, numerator]: [u64; 3]) -> (i32, bool) {
        let step = self.division_step();
        let (widest_gap, least_exponent) = if self == Float::Double { (768, 53) } else { (96, 23) };
        let is_denormal = |value: Quad| {
            value.is_finite_non_zero() && value.abs() < widen(1 << self.fraction_bits(), self)
        };
        let over_denominator = |bits| (widen(bits, self) / widen(denominator, self)).value;
        let only = |which: u64, step: i32| (if source == which { step } else { 0 }, true);
        let is_tiny = is_denormal(over_denominator(numerator));
        let is_huge = is_denormal(over_denominator(self.power_of_two(0)));
        if self.biased_exponent(numerator) - self.biased_exponent(denominator) >= widest_gap {
            only(denominator, step)
        } else if is_denormal(widen(denominator, self)) {
            (step, false)
        } else if is_huge {
            // AMD's pseudocode scales this denominator up, which would make it infinite.
            if is_tiny { only(denominator, -step) } else { (-step, false) }
        } else if is_tiny {
            only(numerator, step)
        } else {
            (if self.biased_exponent(numerator) <= least_exponent { step } else { 0 }, false)
        }
    }

    fn division_fixup(self, [quotient, denominator, numerator]: [u64; 3]) -> u64 {
        let (d, n) = (widen(denominator, self), widen(numerator, self));
        let sign = (denominator ^ numerator) & self.sign();
        let gap = self.biased_exponent(numerator) - self.biased_exponent(denominator);
        if !d.is_finite_non_zero() || !n.is_finite_non_zero() {
            narrow((n / d).value, self, rounding::NEAREST)
        } else if gap < -(self.bias() + self.fraction_bits() as i32) {
            sign
        } else {
            sign | (quotient & !self.sign()).min(self.infinity())
        }
    }
}

pub(super) fn evaluate(op: FloatOp, format: Float, width: u32, sources: &[Word]) -> u64 {
    let raw: [u64; 3] = std::array::from_fn(|number| sources[number.min(sources.len() - 1)].raw());
    let source = |number: usize| widen(raw[number], format);
    let last = sources[sources.len() - 1].raw();
    let round = direction(last);
    let fused = || rounded_to_odd(round, |round| source(0).mul_add_r(source(1), source(2), round));
    let rounded = |value| narrow(value, format, last);
    let nearest = |value| narrow(value, format, rounding::NEAREST);
    let split = || {
        let mut exponent = 0;
        let mantissa = source(0).frexp(&mut exponent);
        (mantissa, if mantissa.is_finite() { exponent } else { 0 })
    };
    let divides_zero = || source(1).is_zero() || source(2).is_zero();
    match op {
        FloatOp::Add => rounded(rounded_to_odd(round, |round| source(0).add_r(source(1), round))),
        FloatOp::Mul => rounded((source(0) * source(1)).value),
        FloatOp::Fma => rounded(fused()),
        // Any larger exponent gives the same in the narrower format.
        FloatOp::Scale => rounded(source(0).scalbn((raw[1] as i32).clamp(-4000, 4000))),
        FloatOp::Integral => nearest(source(0).round_to_integral(round).value),
        FloatOp::Fraction => {
            let whole = source(0).round_to_integral(Round::TowardNegative).value;
            let bits = nearest((source(0) - whole).value);
            if bits == format.power_of_two(0) { bits - 1 } else { bits }
        }
        FloatOp::Mantissa => nearest(split().0),
        FloatOp::Exponent => split().1 as u64,
        FloatOp::Reciprocal => nearest(on_host(source(0), f64::recip)),
        FloatOp::SquareRoot => nearest(on_host(source(0), f64::sqrt)),
        FloatOp::ReciprocalRoot => nearest(on_host(source(0), |value| value.sqrt().recip())),
        FloatOp::Exp2 => nearest(on_host(source(0), libm::exp2)),
        FloatOp::Log2 => nearest(on_host(source(0), libm::log2)),
        FloatOp::Sine => nearest(on_host(source(0), sine)),
        FloatOp::Cosine => nearest(on_host(source(0), |turns| sine(turns.fract() + 0.25))),
        FloatOp::Convert => rounded(widen(raw[0], Float::of_width(sources[0].width()))),
        FloatOp::FromInteger => rounded(Quad::from_i128(signed(raw[0], 64).into()).value),
        FloatOp::ToInteger { signed: true } => source(0).to_i128(width as usize).value as u64,
        FloatOp::ToInteger { signed: false } => source(0).to_u128(width as usize).value as u64,
        FloatOp::DivideScale if divides_zero() => format.nan(),
        FloatOp::DivideScale => nearest(source(0).scalbn(format.division_scale(raw).0)),
        FloatOp::DivideScales => u64::from(!divides_zero() && format.division_scale(raw).1),
        FloatOp::DivideFma => {
            // AMD's pseudocode always scales up, which would not undo the scaling of a tiny
            // quotient.
            let is_large = format.biased_exponent(raw[2]) > format.bias();
            let step = if is_large { format.division_step() } else { -format.division_step() };
            rounded(fused().scalbn(if last & 8 == 0 { 0 } else { step }))
        }
        FloatOp::DivideFixup => format.division_fixup(raw),
        _ => unreachable!("{op:?} has a definition"),
    }
}
