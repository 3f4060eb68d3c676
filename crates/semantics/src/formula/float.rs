//! Operations that read or give floats.

use super::{Formula, Inputs, Kind, Type, outcome};
use crate::Word;
use crate::float::{Float, FloatOp, magnitude, negate, rounding};
use crate::mode::Denormals;

fn is_nan(value: Word) -> Word {
    FloatOp::IsNan.giving(1, &[value])
}

fn integral(value: Word, direction: u64) -> Word {
    FloatOp::Integral.of(&[value, rounding::fixed(direction)])
}

impl<'d> Inputs<'d> {
    fn rounding(self) -> Word<'d> {
        self.mode.rounding(self.width)
    }

    fn add(self, a: Word<'d>, b: Word<'d>) -> Word<'d> {
        FloatOp::Add.of(&[a, b, self.rounding()])
    }

    fn multiply(self) -> Word<'d> {
        FloatOp::Mul.of(&[self.a, self.b, self.rounding()])
    }

    fn fuse(self) -> Word<'d> {
        FloatOp::Fma.of(&[self.a, self.b, self.c, self.rounding()])
    }

    /// Whether a factor is zero, which in DirectX 9 makes the product +0 whatever the other is.
    fn has_zero_factor(self) -> Word<'d> {
        magnitude(self.a).equals(0) | magnitude(self.b).equals(0)
    }

    fn legacy_product(self) -> Word<'d> {
        (!self.has_zero_factor()).select(self.multiply(), 0)
    }

    fn min(self, a: Word<'d>, b: Word<'d>) -> Word<'d> {
        FloatOp::Min.of(&[a, b, self.mode.ieee()])
    }

    fn max(self, a: Word<'d>, b: Word<'d>) -> Word<'d> {
        FloatOp::Max.of(&[a, b, self.mode.ieee()])
    }

    /// `value`, or a NaN if any source is one.
    fn unless_nan(self, value: Word<'d>) -> Word<'d> {
        let has_nan = is_nan(self.a) | is_nan(self.b) | is_nan(self.c);
        (!has_nan).select(value, Float::of_width(self.width).nan())
    }

    fn median(self) -> Word<'d> {
        let Inputs { a, b, c, .. } = self;
        let (low, high) = (self.min(a, b), self.max(a, b));
        let has_nan = is_nan(a) | is_nan(b) | is_nan(c);
        has_nan.select(self.min(low, c), self.max(low, self.min(high, c)))
    }

    fn convert(self, source: Word<'d>) -> Word<'d> {
        let is_exact = source.width() < self.width;
        let rounding = if is_exact { rounding::fixed(rounding::NEAREST) } else { self.rounding() };
        FloatOp::Convert.converting(self.width, source, rounding)
    }

    /// The first two sources as a pair of f16, rounded in `direction` whatever MODE says.
    fn halves(self, direction: u64) -> Word<'d> {
        let [low, high] = [self.a, self.b].map(|source| {
            let half = FloatOp::Convert.converting(16, source, rounding::fixed(direction));
            self.mode.result(half, Denormals::ByMode)
        });
        high.above(low)
    }

    fn converted_integer(self, source: Word<'d>) -> Word<'d> {
        FloatOp::FromInteger.converting(self.width, source.resize(64, self.signed), self.rounding())
    }

    fn compare_floats(self) -> Word<'d> {
        let test = |op: FloatOp, a, b| op.giving(1, &[a, b]);
        let (a, b) = (self.a, self.b);
        let is_negated = self.detail & outcome::UNORDERED != 0;
        let outcomes = if is_negated { !self.detail & 7 } else { self.detail };
        let [less, equal, greater] =
            [outcome::LESS, outcome::EQUAL, outcome::GREATER].map(|bit| outcomes & bit != 0);
        let holds = match (less, equal, greater) {
            (false, false, false) => Word::truth(false),
            (true, false, false) => test(FloatOp::Less, a, b),
            (false, false, true) => test(FloatOp::Less, b, a),
            (true, true, false) => test(FloatOp::LessOrEqual, a, b),
            (false, true, true) => test(FloatOp::LessOrEqual, b, a),
            (false, true, false) => test(FloatOp::Equal, a, b),
            (true, false, true) => test(FloatOp::Less, a, b) | test(FloatOp::Less, b, a),
            (true, true, true) => !(is_nan(a) | is_nan(b)),
        };
        if is_negated { !holds } else { holds }
    }
}

impl Formula {
    fn with_denormals(self, denormals: Denormals) -> Formula {
        Formula { denormals, ..self }
    }
}

pub(super) fn formula(operation: &str, plain: Formula) -> Option<Formula> {
    let is_known = |ty: Type| !ty.is_float() || matches!(ty.bits, 16 | 32 | 64);
    if !is_known(plain.result) || !is_known(plain.sources[0]) {
        return None;
    }
    match plain.result == plain.sources[0] {
        true => [arithmetic, extremes, approximations, tests]
            .into_iter()
            .find_map(|family| family(operation, plain)),
        false => conversions(operation, plain),
    }
}

fn arithmetic(operation: &str, f: Formula) -> Option<Formula> {
    let flushing = f.with_denormals(Denormals::Flushed);
    Some(match operation {
        "ADD" => f.is(|i| i.add(i.a, i.b)),
        "SUB" => f.is(|i| i.add(i.a, negate(i.b))),
        "MUL" => f.is(|i| i.multiply()),
        "MUL_LEGACY" => f.is(|i| i.legacy_product()),
        "FMA" | "FMAC" | "FMAAK" | "FMAMK" => f.is(|i| i.fuse()),
        "FMA_LEGACY" | "FMAC_LEGACY" => f.is(|i| i.has_zero_factor().select(i.c, i.fuse())),
        // These round twice, and have no denormals.
        "MAD" | "MAC" | "MADAK" | "MADMK" => {
            flushing.is(|i| i.add(FloatOp::Flush.of(&[i.multiply()]), i.c))
        }
        "MAD_LEGACY" | "MAC_LEGACY" => {
            flushing.is(|i| i.add(FloatOp::Flush.of(&[i.legacy_product()]), i.c))
        }
        "LDEXP" => f
            .with_source(1, Type { kind: Kind::Signed, bits: f.result.bits.min(32) })
            .is(|i| FloatOp::Scale.of(&[i.a, i.b.resize(32, true), i.rounding()])),
        "FLOOR" => f.is(|i| integral(i.a, rounding::DOWN)),
        "CEIL" => f.is(|i| integral(i.a, rounding::UP)),
        "TRUNC" => f.is(|i| integral(i.a, rounding::TOWARD_ZERO)),
        "RNDNE" => f.is(|i| integral(i.a, rounding::NEAREST)),
        "FRACT" => f.is(|i| FloatOp::Fraction.of(&[i.a])),
        "FREXP_MANT" => f.is(|i| FloatOp::Mantissa.of(&[i.a])),
        "DIV_SCALE" => f
            .is(|i| FloatOp::DivideScale.of(&[i.a, i.b, i.c]))
            .with_flag(|i| FloatOp::DivideScales.giving(1, &[i.a, i.b, i.c])),
        "DIV_FMAS" => f
            .is(|i| FloatOp::DivideFma.of(&[i.a, i.b, i.c, i.bit.above(i.rounding())]))
            .with_denormals(Denormals::OnlyResultsByMode)
            .reading_bit(),
        "DIV_FIXUP" => f.is(|i| FloatOp::DivideFixup.of(&[i.a, i.b, i.c])),
        _ => return None,
    })
}

fn extremes(operation: &str, f: Formula) -> Option<Formula> {
    let f = f.with_denormals(Denormals::ByModeFromGfx9);
    Some(match operation {
        "MIN" => f.is(|i| i.min(i.a, i.b)),
        "MAX" => f.is(|i| i.max(i.a, i.b)),
        "MIN3" => f.is(|i| i.min(i.min(i.a, i.b), i.c)),
        "MAX3" => f.is(|i| i.max(i.max(i.a, i.b), i.c)),
        "MINMAX" => f.is(|i| i.max(i.min(i.a, i.b), i.c)),
        "MAXMIN" => f.is(|i| i.min(i.max(i.a, i.b), i.c)),
        "MED3" => f.is(|i| i.median()),
        "MINIMUM" => f.is(|i| i.unless_nan(i.min(i.a, i.b))),
        "MAXIMUM" => f.is(|i| i.unless_nan(i.max(i.a, i.b))),
        "MINIMUM3" => f.is(|i| i.unless_nan(i.min(i.min(i.a, i.b), i.c))),
        "MAXIMUM3" => f.is(|i| i.unless_nan(i.max(i.max(i.a, i.b), i.c))),
        "MINIMUMMAXIMUM" => f.is(|i| i.unless_nan(i.max(i.min(i.a, i.b), i.c))),
        "MAXIMUMMINIMUM" => f.is(|i| i.unless_nan(i.min(i.max(i.a, i.b), i.c))),
        "MIN_LEGACY" => f.is(|i| FloatOp::Less.giving(1, &[i.a, i.b]).select(i.a, i.b)),
        "MAX_LEGACY" => f.is(|i| FloatOp::LessOrEqual.giving(1, &[i.b, i.a]).select(i.a, i.b)),
        _ => return None,
    })
}

fn approximations(operation: &str, f: Formula) -> Option<Formula> {
    let fast = if f.result.bits == 32 { f.with_denormals(Denormals::Flushed) } else { f };
    Some(match operation {
        "RCP" | "RCP_IFLAG" => fast.is(|i| FloatOp::Reciprocal.of(&[i.a])),
        "SQRT" => fast.is(|i| FloatOp::SquareRoot.of(&[i.a])),
        "RSQ" => fast.is(|i| FloatOp::ReciprocalRoot.of(&[i.a])),
        "EXP" => fast.is(|i| FloatOp::Exp2.of(&[i.a])),
        "LOG" => fast.is(|i| FloatOp::Log2.of(&[i.a])),
        "SIN" => f.is(|i| FloatOp::Sine.of(&[i.a])),
        "COS" => f.is(|i| FloatOp::Cosine.of(&[i.a])),
        _ => return None,
    })
}

fn tests(operation: &str, f: Formula) -> Option<Formula> {
    Some(match operation {
        "CMP_CLASS" => f
            .with_source(1, Type::unsigned(16))
            .with_denormals(Denormals::Kept)
            .testing(0, |i| FloatOp::Class.giving(1, &[i.a, i.b])),
        "CVT_UBYTE0" | "CVT_UBYTE1" | "CVT_UBYTE2" | "CVT_UBYTE3" => {
            Formula { detail: operation[9..].parse().ok()?, ..f.with_source(0, Type::unsigned(32)) }
                .is(|i| i.converted_integer(i.a.bits(8 * i.detail, 8)))
        }
        _ => f.testing(outcome::of(operation.strip_prefix("CMP_")?)?, |i| i.compare_floats()),
    })
}

fn conversions(operation: &str, f: Formula) -> Option<Formula> {
    let giving_pair = Formula { result: Type::unsigned(32), ..f };
    Some(match (operation, f.result.kind) {
        ("CVT", Kind::Float) if f.sources[0].is_float() => f.is(|i| i.convert(i.a)),
        ("CVT", Kind::Float) => f.is(|i| i.converted_integer(i.a)),
        ("CVT", Kind::Signed) => {
            f.is(|i| FloatOp::ToInteger { signed: true }.giving(i.width, &[i.a]))
        }
        ("CVT", Kind::Unsigned) => {
            f.is(|i| FloatOp::ToInteger { signed: false }.giving(i.width, &[i.a]))
        }
        ("CVT_FLR", _) => f.is(|i| {
            FloatOp::ToInteger { signed: true }.giving(32, &[integral(i.a, rounding::DOWN)])
        }),
        ("CVT_HI", _) => f
            .with_source(0, Type::unsigned(32))
            .is(|i| i.convert(i.mode.source(i.a.bits(16, 16), Denormals::ByMode))),
        ("FREXP_EXP", _) => f.is(|i| FloatOp::Exponent.giving(i.width, &[i.a])),
        ("PACK", _) => f.is(|i| i.b.above(i.a)),
        ("CVT_PKRTZ" | "CVT_PK_RTZ", _) => giving_pair.is(|i| i.halves(rounding::TOWARD_ZERO)),
        ("CVT_PK", Kind::Float) if f.result.bits == 16 => {
            giving_pair.is(|i| i.halves(rounding::NEAREST))
        }
        _ => return None,
    })
}
