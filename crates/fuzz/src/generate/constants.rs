//! Constants at the edges of what an encoding can hold, and the ways to get them into a register.

use lanefold_mir::{Operand, RegOperand};
use lanefold_target::{Bank, Format, op};

use super::{Builder, Stage};

const HALVES: [u16; 14] = [
    0x3c00, 0xbc00, 0x4000, 0x4400, 0x3800, 0x3118, 0x4500, 0x8000, 0x7c00, 0x7e00, 0x3f80, 0x0001,
    0x0000, 0xffff,
];
const FLOATS: [f64; 11] = [1.0, -1.0, 2.0, 4.0, 0.5, -0.5, -4.0, 3.0, -0.0, 1.875, f64::INFINITY];
const EDGES: [i64; 16] = [
    0xffff,
    0x8000,
    0x7fff,
    -0x8000,
    -0x8001,
    0x1_0000,
    0xff,
    64,
    65,
    -16,
    -17,
    -65,
    1000,
    0x3e22_f983,
    0x7fff_ffff,
    -0x8000_0000,
];

impl Builder<'_> {
    fn integer(&mut self) -> i64 {
        match self.rng.u8(..12) {
            0 => 0,
            1 => -1,
            2..5 => self.rng.i64(-16..=64),
            5..8 => self.pick(&EDGES),
            8 => (1i32 << self.rng.u8(..32)).into(),
            9 => (!(1i32 << self.rng.u8(..32))).into(),
            10 => self.rng.i32(-16..=64).reverse_bits().into(),
            _ => self.rng.i32(..).into(),
        }
    }

    fn half(&mut self) -> u16 {
        if self.chance(60) { self.pick(&HALVES) } else { self.integer() as u16 }
    }

    /// The contents of a register of `bits` bits, sign-extended; most often of `format`.
    pub(super) fn constant(&mut self, format: Format, bits: u32) -> i64 {
        use Format::*;
        let format = if self.chance(12) { self.pick(&[I32, F32, F16, PackedF16]) } else { format };
        let value = match format {
            _ if self.chance(15) => self.integer(),
            I16 | I32 => self.integer(),
            F16 | Bf16 if self.chance(75) => self.half().into(),
            F32 => (self.pick(&FLOATS) as f32).to_bits().into(),
            F64 => self.pick(&FLOATS).to_bits() as i64,
            I64 if self.chance(50) => self.integer(),
            I64 | PackedI32 | PackedF32 | TwoDwords => {
                let dword = if format == PackedF32 { F32 } else { I32 };
                let (low, other) = (self.constant(dword, 32), self.constant(dword, 32));
                self.pick(&[0, -1, low, other]) << 32 | i64::from(low as u32)
            }
            _ => {
                let (low, other) = (self.half(), self.half());
                let halves = [low, self.pick(&[0, 0xffff, low, low, other])];
                let [low, high] = if self.chance(20) { [halves[1], halves[0]] } else { halves };
                i64::from(high) << 16 | i64::from(low)
            }
        };
        let unused = 64u32.saturating_sub(bits);
        value << unused >> unused
    }

    fn moved(&mut self, bank: Bank, bits: u32, value: i64) -> Option<RegOperand> {
        let (result, zero) = (self.fresh(bank, bits), Operand::Imm(0));
        let opcodes = match (bank, bits) {
            (Bank::Scalar, 32) => &[op::S_MOV_B32][..],
            (Bank::Scalar, 64) => &[op::S_MOV_B64, op::S_MOV_B64_IMM_PSEUDO],
            (Bank::Vector, 16) => {
                let operands = [result.into(), zero, Operand::Imm(value), zero];
                return self.try_emit(op::V_MOV_B16_t16_e64, &operands).and(Some(result));
            }
            (Bank::Vector, 32) => &[op::V_MOV_B32_e32],
            (Bank::Vector, 64) => &[op::V_MOV_B64_PSEUDO],
            (Bank::Accumulator, 32) => &[op::V_ACCVGPR_WRITE_B32_e64],
            _ => &[],
        };
        let operands = [result.into(), Operand::Imm(value)];
        opcodes.iter().find_map(|&opcode| match opcode {
            // These two are split later, and take any constant.
            op::S_MOV_B64_IMM_PSEUDO | op::V_MOV_B64_PSEUDO => Some(self.emit(opcode, &operands)),
            _ => self.try_emit(opcode, &operands),
        })?;
        Some(result)
    }

    /// A register that holds `value`, repeated if it has more than 64 bits.
    pub(super) fn holding(&mut self, bank: Bank, bits: u32, value: i64) -> RegOperand {
        let route = if self.stage == Stage::Physical { 19 } else { self.rng.u8(..20) };
        let made = match route {
            0..4 if (32..=64).contains(&bits) => {
                let from = if self.chance(70) { Bank::Scalar } else { bank };
                let source = self.holding(from, bits, value);
                self.gap();
                Some(self.copied(bank, source))
            }
            4..7 if bits <= 32 => {
                let (other, offset) = (self.integer(), self.pick(&[0, bits]));
                let [low, high] = if offset == 0 { [value, other] } else { [other, value] };
                let unused = 64 - 2 * bits;
                let both = (high << bits | low & ((1 << bits) - 1)) << unused >> unused;
                let whole = self.holding(bank, 2 * bits, both);
                self.part(whole, offset, bits)
            }
            4..9 if bits == 64 => None,
            _ => self.moved(bank, bits, value),
        };
        made.unwrap_or_else(|| {
            if bits <= 32 {
                let source = self.holding(Bank::Vector, bits, value);
                return self.copied(bank, source);
            }
            let from = if self.chance(30) { Bank::Scalar } else { bank };
            let low = self.holding(from, 32, (value as i32).into());
            let is_splat = value >> 32 == i64::from(value as i32);
            let high = if is_splat { low } else { self.holding(from, 32, value >> 32) };
            let pieces: Vec<_> = [low, high].into_iter().cycle().take(bits as usize / 32).collect();
            self.tuple(bank, &pieces)
        })
    }
}
