//! Operations on integers and bits.

use super::{Formula, Inputs, Type, outcome};
use crate::{Word, ones};

/// `value`, a signed number, limited to what `width` bits can hold.
pub(super) fn saturate(value: Word, width: u32, signed: bool) -> Word {
    let greatest = ones(width - u32::from(signed));
    value.max(if signed { !greatest } else { 0 }, true).min(greatest, true).low(width)
}

/// The number of zeros above the highest set bit, or -1 if there is none.
fn find_from_top(value: Word) -> Word {
    value.is_nonzero().select(value.leading_zeros().low(32), u64::MAX)
}

fn find_from_bottom(value: Word) -> Word {
    find_from_top(value.reverse_bits())
}

fn absolute(value: Word) -> Word {
    value.sign().select(-value, value)
}

fn distance<'d>(a: Word<'d>, b: Word<'d>) -> Word<'d> {
    a.max(b, false) - a.min(b, false)
}

/// `count` ones, in as many bits as `count` has.
fn low_ones(count: Word) -> Word {
    (Word::constant(1, count.width()) << count) - 1
}

/// For each group of four bits of `mask`, `width` copies of whether any is set.
fn quads(mask: Word, width: u32) -> Word {
    Word::join(mask.width() / 4, |quad| mask.bits(4 * quad, 4).is_nonzero().resize(width, true))
}

impl<'d> Inputs<'d> {
    /// A source, extended to the width of the result.
    fn wide(self, source: Word<'d>) -> Word<'d> {
        source.resize(self.width, self.signed)
    }

    /// The bits of `source` that count as a shift or a bit number for the result.
    fn amount(self, source: Word<'d>) -> Word<'d> {
        source.low(self.width.ilog2()).unsigned(self.width)
    }

    /// The bit above the result of `operation` on the first two sources.
    fn carry(self, operation: impl Fn(Inputs<'d>) -> Word<'d>) -> Word<'d> {
        if self.width == 64 {
            return Word::truth(false);
        }
        let value = operation(Inputs { width: self.width + 1, ..self });
        let top = value.sign();
        if self.signed { top ^ value.bit(self.width - 1) } else { top }
    }

    fn sum(self) -> Word<'d> {
        self.wide(self.a) + self.wide(self.b) + self.bit.unsigned(self.width)
    }

    fn difference(self) -> Word<'d> {
        self.wide(self.a) - self.wide(self.b) - self.bit.unsigned(self.width)
    }

    fn product(self) -> Word<'d> {
        self.wide(self.a) * self.wide(self.b)
    }

    fn lesser(self, a: Word<'d>, b: Word<'d>) -> Word<'d> {
        a.min(b, self.signed)
    }

    fn greater(self, a: Word<'d>, b: Word<'d>) -> Word<'d> {
        a.max(b, self.signed)
    }

    /// `count` bits of the first source from bit `offset`, extended. Both are as wide as it is.
    fn bit_field(self, offset: Word<'d>, count: Word<'d>) -> Word<'d> {
        let field = self.a.shift_right(offset, self.signed) & low_ones(count);
        let unused =
            Word::constant(self.width.into(), self.width) - count.min(u64::from(self.width), false);
        if self.signed { (field << unused).shift_right(unused, true) } else { field }
    }

    /// The third source plus `term` of each pair of `width`-bit parts of the first two.
    fn accumulate(self, width: u32, term: impl Fn(Word<'d>, Word<'d>) -> Word<'d>) -> Word<'d> {
        let part = |source: Word<'d>, number| self.wide(source.bits(width * number, width));
        (0..32 / width)
            .fold(self.wide(self.c), |sum, n| sum + term(part(self.a, n), part(self.b, n)))
    }

    fn permuted_byte(self, number: u32) -> Word<'d> {
        let (bytes, selector) = (self.a.above(self.b), self.c.bits(8 * number, 8));
        let byte = (bytes >> (selector.low(3).unsigned(64) << 3)).low(8);
        let sign = (bytes >> (selector.low(2).unsigned(64) << 4)).bit(15).resize(8, true);
        let fixed = (!selector.equals(12)).resize(8, true);
        selector.below(8).select(byte, selector.below(12).select(sign, fixed))
    }

    fn truth_table(self) -> Word<'d> {
        let rows = (0..8).filter(|row| self.detail >> row & 1 != 0);
        rows.fold(Word::constant(0, self.width), |result, row| {
            let literal =
                |source: Word<'d>, bit: u32| if row & bit != 0 { source } else { !source };
            result | literal(self.a, 4) & literal(self.b, 2) & literal(self.c, 1)
        })
    }

    fn compare(self) -> Word<'d> {
        let (outcomes, a, b) = (self.detail & !outcome::UNORDERED, self.a, self.b);
        let is_negated = outcomes.count_ones() > 1;
        let test = match if is_negated { outcomes ^ 7 } else { outcomes } {
            outcome::LESS => a.less(b, self.signed),
            outcome::EQUAL => a.equals(b),
            outcome::GREATER => b.less(a, self.signed),
            _ => Word::truth(false),
        };
        if is_negated { !test } else { test }
    }
}

pub(super) fn formula(operation: &str, plain: Formula) -> Option<Formula> {
    [logic, arithmetic, bits, parts].into_iter().find_map(|family| family(operation, plain))
}

fn logic(operation: &str, f: Formula) -> Option<Formula> {
    Some(match operation {
        "MOV" | "MOV_IMM" | "ACCVGPR_MOV" | "ACCVGPR_READ" | "ACCVGPR_WRITE" => f,
        "NOT" => f.is(|i| !i.a),
        "AND" => f.is(|i| i.a & i.b),
        "OR" => f.is(|i| i.a | i.b),
        "XOR" => f.is(|i| i.a ^ i.b),
        "NAND" => f.is(|i| !(i.a & i.b)),
        "NOR" => f.is(|i| !(i.a | i.b)),
        "XNOR" => f.is(|i| !(i.a ^ i.b)),
        "ANDN1" => f.is(|i| !i.a & i.b),
        "ANDN2" => f.is(|i| i.a & !i.b),
        "ORN1" => f.is(|i| !i.a | i.b),
        "ORN2" => f.is(|i| i.a | !i.b),
        "AND_OR" => f.is(|i| i.a & i.b | i.c),
        "OR3" => f.is(|i| i.a | i.b | i.c),
        "XOR3" => f.is(|i| i.a ^ i.b ^ i.c),
        "BFI" => f.is(|i| i.a & i.b | !i.a & i.c),
        "BITOP3" => f.is(|i| i.truth_table()),
        "CSELECT" => f.is(|i| i.bit.select(i.a, i.b)).reading_bit(),
        "CNDMASK" => f.is(|i| i.bit.select(i.b, i.a)).reading_bit(),
        _ => f.testing(outcome::of(operation.strip_prefix("CMP_")?)?, |i| i.compare()),
    })
}

fn arithmetic(operation: &str, f: Formula) -> Option<Formula> {
    let add = f.is(|i| i.sum()).with_flag(|i| i.carry(Inputs::sum)).saturating();
    let subtract = f.is(|i| i.difference()).with_flag(|i| i.carry(Inputs::difference)).saturating();
    Some(match operation {
        "ADD" => add,
        "ADDC" => add.reading_bit(),
        "SUB" => subtract,
        "SUBB" => subtract.reading_bit(),
        // These pseudos promise that their sources are extended dwords, and have two types.
        "MUL" if f.result.bits == 64 => Formula { sources: [f.result; 3], ..f.is(|i| i.product()) },
        "MUL" if f.sources[0].bits == 24 => f.is(|i| i.product()).saturating(),
        "MUL" | "MUL_LO" => f.is(|i| i.product()),
        "MUL_HI" => f.is(|i| Inputs { width: 64, ..i }.product().bits(32, 32)),
        "MAD" => Formula { saturates: f.sources[0].bits < 32, ..f.with_source(2, f.result) }
            .is(|i| i.product() + i.wide(i.c))
            .with_flag(|i| {
                // Bit 64 of the exact sum.
                let carry = (i.product() + i.c).below(i.c);
                if i.signed { carry ^ i.product().sign() ^ i.c.sign() } else { carry }
            }),
        "ADD3" => f.is(|i| i.a + i.b + i.c),
        "XAD" => f.is(|i| (i.a ^ i.b) + i.c),
        "ADD_LSHL" => f.is(|i| (i.a + i.b) << i.amount(i.c)),
        "LSHL_ADD" if f.result.bits == 64 => f.is(|i| (i.a << i.b.low(3).unsigned(64)) + i.c),
        "LSHL_ADD" => f.is(|i| (i.a << i.amount(i.b)) + i.c),
        "LSHL1_ADD" | "LSHL2_ADD" | "LSHL3_ADD" | "LSHL4_ADD" => {
            Formula { detail: operation[4..5].parse().ok()?, ..f }
                .is(|i| (i.a << u64::from(i.detail)) + i.b)
                .with_flag(|i| {
                    let sum = (i.a.unsigned(64) << u64::from(i.detail)) + i.b.unsigned(64);
                    sum.bits(32, 32).is_nonzero()
                })
        }
        "ABS" => f.is(|i| absolute(i.a)),
        "ABSDIFF" => f.is(|i| absolute(i.a - i.b)),
        "MIN" => f.is(|i| i.lesser(i.a, i.b)).with_flag(|i| i.a.less(i.b, i.signed)),
        "MAX" => f.is(|i| i.greater(i.a, i.b)).with_flag(|i| !i.a.less(i.b, i.signed)),
        "MIN3" => f.is(|i| i.lesser(i.lesser(i.a, i.b), i.c)),
        "MAX3" => f.is(|i| i.greater(i.greater(i.a, i.b), i.c)),
        "MINMAX" => f.is(|i| i.greater(i.lesser(i.a, i.b), i.c)),
        "MAXMIN" => f.is(|i| i.lesser(i.greater(i.a, i.b), i.c)),
        "MED3" => f.is(|i| i.greater(i.lesser(i.a, i.b), i.lesser(i.greater(i.a, i.b), i.c))),
        _ => return None,
    })
}

fn bits(operation: &str, f: Formula) -> Option<Formula> {
    Some(match operation {
        "LSHL" => f.is(|i| i.a << i.amount(i.b)),
        "LSHR" | "ASHR" => f.is(|i| i.a.shift_right(i.amount(i.b), i.signed)),
        "LSHL_OR" => f.is(|i| i.a << i.amount(i.b) | i.c),
        "ALIGNBIT" => f.is(|i| (i.a.above(i.b) >> i.c.low(5).unsigned(64)).low(32)),
        "ALIGNBYTE" => f.is(|i| (i.a.above(i.b) >> (i.c.low(2).unsigned(64) << 3)).low(32)),
        "BFE" => f.is(|i| i.bit_field(i.amount(i.b), i.amount(i.c))),
        // The scalar form has the count in the high half of its second source.
        "S_BFE" => f.is(|i| i.bit_field(i.amount(i.b), i.b.bits(16, 7).unsigned(i.width))),
        "BFM" => f.is(|i| low_ones(i.amount(i.a)) << i.amount(i.b)),
        "BREV" | "BFREV" => f.is(|i| i.a.reverse_bits()),
        "BCNT" | "BCNT1" => f.is(|i| i.a.count_ones().low(32) + i.b.low(32)),
        "BCNT0" => f.is(|i| (!i.a).count_ones().low(32)),
        "FF1" | "FFBL" => f.is(|i| find_from_bottom(i.a)),
        "FF0" => f.is(|i| find_from_bottom(!i.a)),
        "FLBIT" | "FFBH" if f.sources[0].is_signed() => {
            f.is(|i| find_from_top(i.a.sign().select(!i.a, i.a)))
        }
        "FLBIT" | "FFBH" => f.is(|i| find_from_top(i.a)),
        "BITSET0" => f.is(|i| i.b & !(Word::constant(1, i.width) << i.amount(i.a))),
        "BITSET1" => f.is(|i| i.b | Word::constant(1, i.width) << i.amount(i.a)),
        "BITCMP0" | "BITCMP1" => f.testing(operation[6..].parse().ok()?, |i| {
            let number = Inputs { width: i.a.width(), ..i }.amount(i.b);
            (i.a >> number).bit(0).equals(u64::from(i.detail))
        }),
        "BITREPLICATE" => f.is(|i| Word::join(32, |number| i.a.bit(number).resize(2, true))),
        "WQM" => f.is(|i| quads(i.a, 4)),
        "QUADMASK" => f.is(|i| quads(i.a, 1).unsigned(i.width)),
        _ => return None,
    })
}

/// Operations on the halves and bytes of dwords.
fn parts(operation: &str, f: Formula) -> Option<Formula> {
    let narrow = f.sources[0];
    let dwords = Formula { sources: [Type { bits: 32, ..narrow }; 3], detail: narrow.bits, ..f };
    let giving_dword = Formula { result: Type { bits: 32, ..f.result }, ..dwords };
    Some(match operation {
        "SEXT" | "CVT" => f.is(|i| i.wide(i.a)),
        "PACK_LL" => dwords.is(|i| i.b.low(16).above(i.a.low(16))),
        "PACK_LH" => dwords.is(|i| i.b.bits(16, 16).above(i.a.low(16))),
        "PACK_HL" => dwords.is(|i| i.b.low(16).above(i.a.bits(16, 16))),
        "PACK_HH" => dwords.is(|i| i.b.bits(16, 16).above(i.a.bits(16, 16))),
        "CVT_PK" => giving_dword.is(|i| {
            Word::join(2, |n| saturate([i.a, i.b][n as usize].resize(64, i.signed), 16, i.signed))
        }),
        "PERM" => f.is(|i| Word::join(4, |number| i.permuted_byte(number))),
        "LERP" => giving_dword.is(|i| {
            Word::join(4, |number| {
                let [a, b, c] =
                    [i.a, i.b, i.c].map(|source| source.bits(8 * number, 8).unsigned(9));
                (a + b + (c & 1)).bits(1, 8)
            })
        }),
        "SAD" => giving_dword.is(|i| i.accumulate(i.detail, distance)).saturating(),
        "SAD_HI" => giving_dword.is(|i| ((i.accumulate(8, distance) - i.c) << 16) + i.c),
        "MSAD" => giving_dword
            .is(|i| i.accumulate(8, |a, b| b.is_nonzero().select(distance(a, b), 0)))
            .saturating(),
        "DOT2" | "DOT4" | "DOT8" | "DOT2C" | "DOT4C" | "DOT8C" => {
            dwords.is(|i| i.accumulate(i.detail, |a, b| a * b)).saturating()
        }
        _ => return None,
    })
}
