//! The float operations against the host's, on seeded numbers that lean toward the edges.

use lanefold_semantics::float::{Float, FloatOp};
use lanefold_semantics::{Op, Word};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn apply(op: FloatOp, format: Float, width: u32, sources: &[u64], last: Word) -> u64 {
    let words = sources.iter().map(|&bits| Word::constant(bits, format.width())).chain([last]);
    Word::apply(Op::Float(op, format), width, &words.collect::<Vec<_>>()).raw()
}

macro_rules! agrees_with_host {
    ($name:ident, $host:ty, $format:expr) => {
        proptest! {
            #![proptest_config(ProptestConfig {
                rng_seed: RngSeed::Fixed(1),
                failure_persistence: None,
                ..ProptestConfig::with_cases(5000)
            })]
            #[test]
            fn $name(numbers in prop::array::uniform3(prop_oneof![
                any::<u64>().prop_map(|bits| <$host>::from_bits(bits as _)),
                any::<$host>(),
                (-4000..4000).prop_map(|eighths| eighths as $host / 8.0),
                Just(<$host>::INFINITY),
                Just(<$host>::NAN),
            ])) {
                let ([a, b, c], format) = (numbers, $format);
                let bits = numbers.map(|number| u64::from(number.to_bits()));
                let quiet = |x: $host| if x.is_nan() { format.nan() } else { x.to_bits().into() };
                for (op, count, rounding, expected) in [
                    (FloatOp::Add, 2, 0, a + b),
                    (FloatOp::Mul, 2, 0, a * b),
                    (FloatOp::Fma, 3, 0, a.mul_add(b, c)),
                    (FloatOp::SquareRoot, 1, 0, a.sqrt()),
                    (FloatOp::Reciprocal, 1, 0, a.recip()),
                    (FloatOp::Integral, 1, 0, a.round_ties_even()),
                    (FloatOp::Integral, 1, 1, a.ceil()),
                    (FloatOp::Integral, 1, 2, a.floor()),
                    (FloatOp::Integral, 1, 3, a.trunc()),
                ] {
                    let rounding = Word::constant(rounding, 3);
                    let ours = apply(op, format, format.width(), &bits[..count], rounding);
                    prop_assert_eq!(ours, quiet(expected), "{:?}", op);
                }
                let second = Word::constant(bits[1], format.width());
                for (op, width, expected) in [
                    (FloatOp::Less, 1, u64::from(a < b)),
                    (FloatOp::LessOrEqual, 1, u64::from(a <= b)),
                    (FloatOp::Equal, 1, u64::from(a == b)),
                    (FloatOp::ToInteger { signed: true }, 32, u64::from(a as i32 as u32)),
                    (FloatOp::ToInteger { signed: false }, 32, u64::from(a as u32)),
                ] {
                    prop_assert_eq!(apply(op, format, width, &bits[..1], second), expected, "{:?}", op);
                }
            }
        }
    };
}

agrees_with_host!(singles_agree_with_the_host, f32, Float::Single);
agrees_with_host!(doubles_agree_with_the_host, f64, Float::Double);
