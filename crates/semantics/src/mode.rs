//! The MODE register, which decides how floats are rounded, flushed and clamped.

use lanefold_mir::Environment;
use lanefold_target::Generation;

use crate::Word;
use crate::float::FloatOp;

/// The first bit of each field. Rounding and denormals have two bits for f32, then two for f64 and
/// f16; of the latter two, the first keeps denormal sources and the second denormal results.
pub(crate) const ROUNDING: u32 = 0;
pub(crate) const DENORMALS: u32 = 4;
const DX10_CLAMP: u32 = 8;
const IEEE: u32 = 9;
const F16_OVERFLOW: u32 = 23;
pub(crate) const INDEXING: u32 = 27;

/// The value of MODE when a function starts.
pub fn mode_on_entry(environment: &Environment) -> u32 {
    let mode = environment.mode;
    let bits = [
        mode.f32_input_denormals,
        mode.f32_output_denormals,
        mode.f64_f16_input_denormals,
        mode.f64_f16_output_denormals,
        mode.dx10_clamp,
        mode.ieee,
    ];
    bits.into_iter().rev().fold(0, |high, bit| high << 1 | u32::from(bit)) << DENORMALS
}

/// What an operation does with denormal floats.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Denormals {
    ByMode,
    Flushed,
    Kept,
    /// Kept before gfx9, and by MODE from then on.
    ByModeFromGfx9,
    /// Kept in sources, and by MODE in results.
    OnlyResultsByMode,
}

/// The value of MODE at one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Mode<'d> {
    pub bits: Word<'d>,
    pub generation: Generation,
}

impl<'d> Mode<'d> {
    fn field(self, first: u32, width: u32) -> Word<'d> {
        self.bits.bits(first + if width == 32 { 0 } else { 2 }, 2)
    }

    /// The rounding source of an operation whose result has `width` bits.
    pub fn rounding(self, width: u32) -> Word<'d> {
        let saturates = if width == 16 { self.bits.bit(F16_OVERFLOW) } else { Word::truth(false) };
        saturates.above(self.field(ROUNDING, width))
    }

    /// gfx12 has no IEEE bit, and acts as if it were clear.
    pub fn ieee(self) -> Word<'d> {
        self.bits.bit(IEEE) & Word::truth(self.generation < Generation::Gfx12)
    }

    fn flush(self, value: Word<'d>, denormals: Denormals, bit: u32) -> Word<'d> {
        let keeps = match denormals {
            Denormals::Kept => return value,
            Denormals::ByModeFromGfx9 if self.generation < Generation::Gfx9 => return value,
            Denormals::OnlyResultsByMode if bit == 0 => return value,
            Denormals::Flushed => Word::truth(false),
            _ => self.field(DENORMALS, value.width()).bit(bit),
        };
        match keeps.known() {
            Some(1) => value,
            _ => keeps.select(value, FloatOp::Flush.of(&[value])),
        }
    }

    /// `value` as an operation reads it.
    pub fn source(self, value: Word<'d>, denormals: Denormals) -> Word<'d> {
        self.flush(value, denormals, 0)
    }

    /// `value` as an operation gives it, before output modifiers.
    pub fn result(self, value: Word<'d>, denormals: Denormals) -> Word<'d> {
        self.flush(value, denormals, 1)
    }

    /// `value` after an omod field that is not 0. The hardware ignores that in IEEE mode and while
    /// it keeps denormal results; otherwise it also turns -0 into +0.
    pub fn scaled(self, value: Word<'d>, omod: i64) -> Word<'d> {
        let width = value.width();
        let exponent = [0, 1, 2, -1][omod as usize & 3];
        let factor = crate::float::Float::of_width(width).power_of_two(exponent);
        let product =
            FloatOp::Mul.of(&[value, Word::constant(factor, width), self.rounding(width)]);
        let scaled = FloatOp::PositiveZero.of(&[FloatOp::Flush.of(&[product])]);
        (self.ieee() | self.field(DENORMALS, width).bit(1)).select(value, scaled)
    }

    /// `value` after the clamp bit. gfx12 has no DX10_CLAMP bit, and acts as if it were set.
    pub fn clamped(self, value: Word<'d>) -> Word<'d> {
        let is_dx10 = self.bits.bit(DX10_CLAMP) | Word::truth(self.generation >= Generation::Gfx12);
        FloatOp::Clamp.of(&[value, is_dx10])
    }
}
