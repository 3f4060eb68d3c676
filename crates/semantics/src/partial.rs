//! Values of which only some bits are known.

use std::cell::RefCell;

use lanefold_target::{Generation, Opcode};
use smallvec::SmallVec;

use crate::formula::{Formula, stem};
use crate::mode::Mode;
use crate::{Domain, Op, Word, ones};

/// The value of a word in one lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    /// The bits.
    pub value: u64,
    /// Those of them that might as well be different.
    pub unknown: u64,
}

impl Bits {
    /// All of `value`.
    pub fn known(value: u64) -> Bits {
        Bits { value, unknown: 0 }
    }

    /// The bits in which the two certainly differ.
    pub fn difference(self, other: Bits) -> u64 {
        (self.value ^ other.value) & !self.unknown & !other.unknown
    }

    /// With the same `change` to the bits and to the record of them.
    pub fn map(self, change: impl Fn(u64) -> u64) -> Bits {
        Bits { value: change(self.value), unknown: change(self.unknown) }
    }
}

impl Op {
    /// Its result of `width` bits, where `bits` are those of `sources`.
    #[inline]
    pub fn evaluate_partly(self, width: u32, sources: &[Word], bits: &[Bits]) -> Bits {
        let value = self.evaluate_bits(width, sources, |number| bits[number].value);
        let is_known = bits.iter().all(|bits| bits.unknown == 0);
        Bits { value, unknown: if is_known { 0 } else { self.unknown_bits(width, sources, bits) } }
    }

    /// Its result if each of `sources` had the bits that `pick` gives for its number.
    #[inline]
    fn evaluate_bits(self, width: u32, sources: &[Word], pick: impl Fn(usize) -> u64) -> u64 {
        let mut words = [Word::truth(false); 4];
        for (number, source) in sources.iter().enumerate() {
            words[number] = Word::constant(pick(number), source.width());
        }
        self.evaluate(width, &words[..sources.len()])
    }

    fn unknown_bits(self, width: u32, sources: &[Word], bits: &[Bits]) -> u64 {
        let with = |pick: &dyn Fn(usize) -> u64| self.evaluate_bits(width, sources, pick);
        let (a, b) = (bits[0], bits[bits.len() - 1]);
        let [most_a, most_b] = [a, b].map(|bits| bits.value | bits.unknown);
        let up_to =
            |most: Option<u64>| most.map_or(u64::MAX, |most| ones(64 - most.leading_zeros()));
        let unknown = match self {
            Op::And => (a.unknown | b.unknown) & most_a & most_b,
            Op::Or => (a.unknown | b.unknown) & (!a.value | a.unknown) & (!b.value | b.unknown),
            Op::Xor | Op::Not => a.unknown | b.unknown,
            Op::Equal => u64::from(a.difference(b) == 0),
            Op::Select if a.unknown == 0 => bits[2 - a.value as usize].unknown,
            Op::Select => bits[1].unknown | b.unknown | bits[1].value ^ b.value,
            Op::Extract(_) | Op::Concat | Op::SignExtend | Op::ReverseBits => {
                with(&|number| bits[number].unknown)
            }
            Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned if b.unknown == 0 => {
                with(&|number| [a.unknown, b.value][number])
            }
            Op::Add | Op::Sub | Op::Mul => {
                let most = match self {
                    Op::Add => most_a.checked_add(most_b),
                    Op::Mul => most_a.checked_mul(most_b),
                    _ => None,
                };
                // Carries only go up.
                u64::MAX << (a.unknown | b.unknown).trailing_zeros() & up_to(most)
            }
            // Nothing below the highest set bit counts.
            Op::LeadingZeros if a.value & !a.unknown > a.unknown => 0,
            Op::Min { signed: false } => up_to(Some(most_a.min(most_b))),
            _ => u64::MAX,
        };
        unknown & ones(width)
    }
}

#[derive(Default)]
struct Partly(RefCell<SmallVec<[Bits; 16]>>);

impl Partly {
    fn word(&self, bits: Bits, width: u32) -> Word<'_> {
        let all = &mut *self.0.borrow_mut();
        all.push(bits.map(|bits| bits & ones(width)));
        Word::new(self, all.len() as u64 - 1, width)
    }

    fn bits(&self, word: Word) -> Bits {
        word.known().map_or_else(|| self.0.borrow()[word.raw() as usize], Bits::known)
    }
}

impl Domain for Partly {
    fn apply<'d>(&'d self, op: Op, width: u32, sources: &[Word<'d>]) -> Word<'d> {
        let bits: SmallVec<[Bits; 4]> = sources.iter().map(|&source| self.bits(source)).collect();
        self.word(op.evaluate_partly(width, sources, &bits), width)
    }
}

/// What an opcode makes of sources of up to 32 bits, when it has no modifiers. This is how the
/// optimizer folds constants and follows known bits.
///
/// ```
/// use lanefold_semantics::{Arithmetic, Bits};
/// use lanefold_target::op;
///
/// let shift = Arithmetic::of(op::V_LSHLREV_B32_e32).unwrap();
/// assert_eq!(shift.partly(&[Bits::known(33), Bits::known(5)]), Bits::known(10));
/// assert_eq!(shift.partly(&[Bits::known(4), Bits { value: 0, unknown: 3 }]).unknown, 0x30);
/// ```
#[derive(Clone, Copy)]
pub struct Arithmetic(Formula);

impl Arithmetic {
    /// That of an opcode which gives a 32-bit integer from its sources alone, or by a condition.
    pub fn of(opcode: Opcode) -> Option<Arithmetic> {
        let name = match stem(opcode) {
            "S_BFE_U32" | "S_BFE_I32" => stem(opcode),
            name => name
                .get(2..)
                .filter(|name| !name.starts_with("BITOP") && !name.starts_with("BITSET"))?,
        };
        let is_narrow_integer = |formula: &Formula| {
            formula.result.bits == 32
                && [formula.result]
                    .iter()
                    .chain(&formula.sources)
                    .all(|ty| !ty.is_float() && ty.bits <= 32)
        };
        Formula::named(name).filter(is_narrow_integer).map(Arithmetic)
    }

    /// The result for `sources`, in the opcode's order. A condition counts as unknown.
    pub fn partly(&self, sources: &[Bits]) -> Bits {
        let (domain, formula) = (Partly::default(), &self.0);
        let typed = sources.iter().zip(formula.sources);
        let words: SmallVec<[Word; 3]> =
            typed.map(|(&bits, ty)| domain.word(bits, ty.bits)).collect();
        let condition = domain.word(Bits { value: 0, unknown: formula.reads_bit.into() }, 1);
        let mode = Mode { bits: Word::constant(0, 32), generation: Generation::Gfx9 };
        domain.bits(formula.value(formula.inputs(&words, condition, mode)))
    }
}
