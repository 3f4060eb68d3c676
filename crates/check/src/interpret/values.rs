//! Words as bits, lane by lane, with a record of which bits are unknown.

use std::cell::RefCell;

pub use lanefold_semantics::Bits;
use lanefold_semantics::float::FloatOp;
use lanefold_semantics::{Domain, Op, Word, ones};

/// The numbers of the lanes in `mask`.
pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> + Clone {
    let rest = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// The lanes for which a word has been worked out, and where their values start. A word that is
/// the same in all lanes has no lanes and one value.
#[derive(Clone, Copy)]
struct Slot {
    lanes: Option<u64>,
    start: usize,
}

#[derive(Default)]
struct Arena {
    slots: Vec<Slot>,
    bits: Vec<Bits>,
}

impl Arena {
    fn lanes(&self, word: Word) -> Option<u64> {
        word.known().map_or_else(|| self.slots[word.raw() as usize].lanes, |_| None)
    }

    #[inline]
    fn get(&self, word: Word, lane: usize) -> Bits {
        if let Some(value) = word.known() {
            return Bits::known(value);
        }
        let Slot { lanes, start } = self.slots[word.raw() as usize];
        match lanes {
            None => self.bits[start],
            Some(lanes) if lanes >> lane & 1 == 0 => Bits { value: 0, unknown: ones(word.width()) },
            Some(lanes) => self.bits[start + (lanes & ones(lane as u32)).count_ones() as usize],
        }
    }
}

/// The words of the current step.
#[derive(Default)]
pub(super) struct Values {
    arena: RefCell<Arena>,
    /// Whether the sign and payload of a NaN that an operation makes count as unknown.
    pub doubts_nans: bool,
}

impl Values {
    pub fn new(doubts_nans: bool) -> Values {
        Values { doubts_nans, ..Values::default() }
    }

    pub fn clear(&self) {
        let arena = &mut *self.arena.borrow_mut();
        arena.slots.clear();
        arena.bits.clear();
    }

    /// The lanes in which `word` has a value, unless it is the same in all.
    pub fn lanes(&self, word: Word) -> Option<u64> {
        self.arena.borrow().lanes(word)
    }

    pub fn get(&self, word: Word, lane: usize) -> Bits {
        self.arena.borrow().get(word, lane)
    }

    /// The word that has `value` of each of `lanes`, or without them `value` of 0 in all.
    pub fn make(
        &self,
        lanes: Option<u64>,
        width: u32,
        mut value: impl FnMut(usize) -> Bits,
    ) -> Word<'_> {
        let Some(mask) = lanes else {
            let bits = value(0);
            return if bits.unknown == 0 {
                Word::constant(bits.value, width)
            } else {
                self.keep(None, width, |all| all.push(bits))
            };
        };
        // `value` may make words of its own, so the room is taken first.
        let word = self.keep(lanes, width, |all| {
            all.resize(all.len() + mask.count_ones() as usize, Bits::default())
        });
        let start = self.arena.borrow().slots[word.raw() as usize].start;
        for (place, lane) in (start..).zip(lanes_of(mask)) {
            let bits = value(lane);
            self.arena.borrow_mut().bits[place] = bits;
        }
        word
    }

    fn keep(&self, lanes: Option<u64>, width: u32, fill: impl FnOnce(&mut Vec<Bits>)) -> Word<'_> {
        let arena = &mut *self.arena.borrow_mut();
        arena.slots.push(Slot { lanes, start: arena.bits.len() });
        fill(&mut arena.bits);
        Word::new(self, arena.slots.len() as u64 - 1, width)
    }

    #[inline]
    fn evaluate(&self, op: Op, width: u32, sources: &[Word], bits: &[Bits]) -> Bits {
        let result = op.evaluate_partly(width, sources, bits);
        let Op::Float(op, format) = op else { return result };
        // Only a class test looks at the bits that tell one quiet NaN from another.
        let is_settled = |bits: &Bits| {
            bits.unknown == 0
                || op != FloatOp::Class && bits.value & !bits.unknown & format.nan() == format.nan()
        };
        let is_made_nan = self.doubts_nans && op.is_quiet() && result.value == format.nan();
        let unknown = match op {
            _ if !bits.iter().all(is_settled) => u64::MAX,
            FloatOp::Flush | FloatOp::PositiveZero => bits[0].unknown,
            _ if is_made_nan => !format.nan(),
            _ => 0,
        };
        Bits { unknown: unknown & ones(width), ..result }
    }
}

impl Domain for Values {
    fn apply<'d>(&'d self, op: Op, width: u32, sources: &[Word<'d>]) -> Word<'d> {
        let lanes = sources.iter().filter_map(|&source| self.lanes(source)).reduce(|a, b| a & b);
        let mut bits = [Bits::default(); 4];
        self.make(lanes, width, |lane| {
            let arena = self.arena.borrow();
            bits.iter_mut()
                .zip(sources)
                .for_each(|(bits, &source)| *bits = arena.get(source, lane));
            self.evaluate(op, width, sources, &bits[..sources.len()])
        })
    }
}
