//! Choosing the registers to read and to write.
//!
//! Physical registers are divided up: a few of each file hold data, so that they collide often;
//! others serve as temporaries; and control flow keeps its masks and counters in SGPRs of its own.

use lanefold_mir::{Constraint, Operand, RegFlags, RegOperand, VRegData};
use lanefold_target::{Bank, PhysReg, RegClass, SubReg, classes, feature, op, reg};

use super::{Builder, Held, Stage};

const FIRST_DATA_SGPR: u32 = 8;
const DATA_REGISTERS: u32 = 8;
const FIRST_TEMPORARY: u32 = 36;
const TEMPORARIES: u32 = 24;
const FIRST_GUARDED: u32 = 64;
/// The most pairs of SGPRs that control flow can hold at once.
pub(super) const GUARDED_PAIRS: u32 = 16;

fn physical(bank: Bank, number: u32, bits: u32) -> PhysReg {
    let first = match bank {
        Bank::Scalar => reg::SGPR0,
        Bank::Accumulator => reg::AGPR0,
        _ => reg::VGPR0,
    };
    first.tuple_at(number, bits.div_ceil(32)).expect("an aligned tuple")
}

impl Builder<'_> {
    pub(super) fn bank(&self, register: RegOperand) -> Bank {
        self.function.bank_of(register.reg).unwrap_or(Bank::Scalar)
    }

    pub(super) fn bits(&self, register: RegOperand) -> u32 {
        self.function.bits_of(register).expect("a register with a class")
    }

    /// `bits` bits of `register`, from bit `offset`.
    pub(super) fn part(&self, register: RegOperand, offset: u32, bits: u32) -> Option<RegOperand> {
        if self.bits(register) == bits {
            return Some(register);
        }
        let index = SubReg::from_range(offset, bits)?;
        match register.reg.phys() {
            Some(whole) => Some(RegOperand::read(whole.part(index)?)),
            None => {
                let sub = register.sub.then(index)?;
                let class = self.function.class_of(register.reg)?;
                let is_aligned = bits <= 32 || offset.is_multiple_of(64);
                (class.has_part(sub) && is_aligned).then_some(RegOperand { sub, ..register })
            }
        }
    }

    fn any_part(&mut self, register: RegOperand, bits: u32) -> Option<RegOperand> {
        let count = Some(self.bits(register) / bits).filter(|&count| count > 0)?;
        let offset = bits * self.rng.u32(..count);
        self.part(register, offset, bits)
    }

    fn class(&self, bank: Bank, bits: u32) -> RegClass {
        match (bank, bits) {
            (Bank::Scalar, 32) => Some(classes::SReg_32),
            (Bank::Scalar, 64) => Some(classes::SReg_64),
            (Bank::Scalar, _) => RegClass::from_name(format!("sgpr_{bits}")),
            _ => self.subtarget.vector_class(bank, bits),
        }
        .expect("a class of that size")
    }

    fn new_virtual(&mut self, bank: Bank, bits: u32) -> RegOperand {
        let class = Constraint::Class(self.class(bank, bits));
        RegOperand::read(self.function.add_vreg(VRegData::new(class)))
    }

    /// The physical register at about `number` that has this size.
    fn physical_near(&mut self, bank: Bank, number: u32, bits: u32) -> RegOperand {
        let is_aligned = bank == Bank::Scalar || self.subtarget.aligns_vector_tuples();
        let step = if is_aligned { bits.div_ceil(32).next_power_of_two().min(4) } else { 1 };
        let whole = RegOperand::read(physical(bank, number / step * step, bits));
        self.any_part(whole, bits).expect("VGPRs have halves")
    }

    fn data_register(&mut self, bank: Bank, bits: u32) -> RegOperand {
        let first = if bank == Bank::Scalar { FIRST_DATA_SGPR } else { 0 };
        let number = first + self.rng.u32(..DATA_REGISTERS);
        self.physical_near(bank, number, bits)
    }

    /// A register that nothing nearby uses.
    pub(super) fn fresh(&mut self, bank: Bank, bits: u32) -> RegOperand {
        if self.stage != Stage::Physical {
            return self.new_virtual(bank, bits);
        }
        self.temporaries += 4;
        // The short true16 encodings do not reach the upper half of the file.
        let far = if bank == Bank::Vector && self.chance(10) { 128 } else { 0 };
        self.physical_near(bank, FIRST_TEMPORARY + self.temporaries % TEMPORARIES + far, bits)
    }

    /// A scalar register that no other code writes before the current region ends.
    pub(super) fn guarded(&mut self, bits: u32) -> RegOperand {
        if self.stage != Stage::Physical {
            return self.new_virtual(Bank::Scalar, bits);
        }
        assert!(self.guarded < GUARDED_PAIRS, "control flow is nested too deeply");
        self.guarded += 1;
        RegOperand::read(physical(Bank::Scalar, FIRST_GUARDED + 2 * (self.guarded - 1), bits))
    }

    /// Lets later code read `register`, and the end of the program show it.
    pub(super) fn keep(&mut self, register: RegOperand) -> RegOperand {
        let whole = RegOperand::read(register.reg);
        let is_known = self.pool.iter().any(|held| held.register == whole);
        if !is_known && (self.stage == Stage::Physical || whole.reg.virt().is_some()) {
            self.pool.push(Held { register: whole, is_input: false });
        }
        register
    }

    /// Takes out of the pool the registers from `start` on that hold no value after a region.
    pub(super) fn forget_since(&mut self, start: usize, keeps_scalars: bool) {
        if self.stage != Stage::Physical {
            let mut inner = self.pool.split_off(start.min(self.pool.len()));
            inner.retain(|held| {
                held.is_input || keeps_scalars && self.bank(held.register) == Bank::Scalar
            });
            self.pool.extend(inner);
        }
    }

    /// A register of the pool or a part of one; most often a recent one.
    pub(super) fn held(&mut self, bank: Bank, bits: u32) -> Option<RegOperand> {
        (0..self.pool.len()).rev().find_map(|number| {
            let register = self.pool[number].register;
            let percent = if self.bits(register) == bits { 60 } else { 35 };
            let is_taken = self.bank(register) == bank && self.chance(percent);
            is_taken.then(|| self.any_part(register, bits)).flatten()
        })
    }

    /// A value that the function is given.
    pub(super) fn input(&mut self, bank: Bank, bits: u32) -> RegOperand {
        if self.stage == Stage::Physical {
            return self.data_register(bank, bits);
        }
        let whole_bits = if bits <= 32 && self.chance(15) { 64 } else { bits.max(32) };
        let (given, register) =
            (self.data_register(bank, whole_bits), self.new_virtual(bank, whole_bits));
        let copy = self.draft(op::COPY, &[register.into(), given.into()]);
        let entry = self.function.blocks().next().expect("an entry block");
        self.function.insert(entry, self.function.first_inst(entry), copy.view(), 0);
        self.pool.push(Held { register, is_input: true });
        self.any_part(register, bits).expect("it is wide enough")
    }

    /// A register that holds a value.
    pub(super) fn value(&mut self, bank: Bank, bits: u32) -> RegOperand {
        self.held(bank, bits).unwrap_or_else(|| self.input(bank, bits))
    }

    /// A register to write, which out of SSA may be one that is in use.
    pub(super) fn result(&mut self, bank: Bank, bits: u32) -> RegOperand {
        let stage = self.stage;
        match stage {
            Stage::Physical => self.data_register(bank, bits),
            Stage::Unlowered | Stage::Virtual if self.chance(30) => {
                self.held(bank, bits).unwrap_or_else(|| self.new_virtual(bank, bits))
            }
            _ => self.new_virtual(bank, bits),
        }
    }

    pub(super) fn copy_to(&mut self, result: RegOperand, source: RegOperand) -> RegOperand {
        let mut copy = self.draft(op::COPY, &[result.into(), source.into()]);
        if self.bank(result) != Bank::Scalar && self.chance(25) {
            copy.operands.push(RegOperand::read(reg::EXEC).with(RegFlags::IMPLICIT).into());
        }
        self.push(copy);
        result
    }

    /// A copy of `source` in `bank`, made by one of the instructions that can.
    pub(super) fn copied(&mut self, bank: Bank, source: RegOperand) -> RegOperand {
        let result = self.fresh(bank, self.bits(source));
        let opcode = match (self.bank(source), bank, self.bits(source)) {
            _ if self.stage != Stage::Physical && self.chance(65) => op::COPY,
            (Bank::Scalar, Bank::Scalar, 32) => op::S_MOV_B32,
            (Bank::Scalar, Bank::Scalar, 64) => op::S_MOV_B64,
            (Bank::Scalar | Bank::Vector, Bank::Vector, 32) => op::V_MOV_B32_e32,
            (Bank::Scalar | Bank::Vector, Bank::Vector, 64) => op::V_MOV_B64_PSEUDO,
            (Bank::Accumulator, Bank::Vector, 32) => op::V_ACCVGPR_READ_B32_e64,
            (Bank::Vector, Bank::Accumulator, 32) => op::V_ACCVGPR_WRITE_B32_e64,
            _ => op::COPY,
        };
        if opcode == op::COPY || self.try_emit(opcode, &[result.into(), source.into()]).is_none() {
            self.copy_to(result, source);
        }
        result
    }

    /// A tuple in `bank` of `pieces`, which are of one size.
    pub(super) fn tuple(&mut self, bank: Bank, pieces: &[RegOperand]) -> RegOperand {
        let bits = self.bits(pieces[0]);
        let tuple = self.fresh(bank, bits * pieces.len() as u32);
        let mut parts: Vec<_> = pieces.iter().copied().zip((0..).step_by(bits as usize)).collect();
        if self.chance(15) {
            self.rng.shuffle(&mut parts);
        }
        if self.stage == Stage::Ssa {
            let index = |offset| SubReg::from_range(offset, bits).expect("an index").number();
            let pairs =
                parts.iter().flat_map(|&(piece, at)| [piece.into(), Operand::Imm(index(at))]);
            let operands: Vec<_> = [tuple.into()].into_iter().chain(pairs).collect();
            self.emit(op::REG_SEQUENCE, &operands);
            return tuple;
        }
        for (number, (piece, offset)) in parts.into_iter().enumerate() {
            let part = self.part(tuple, offset, bits).expect("a part of the tuple");
            let is_first = number == 0 && self.stage != Stage::Physical;
            self.copy_to(if is_first { part.with(RegFlags::UNDEF) } else { part }, piece);
        }
        tuple
    }

    /// A register that holds a value, perhaps by way of a copy or a tuple that is made for it.
    pub(super) fn indirect_value(&mut self, bank: Bank, bits: u32) -> RegOperand {
        let from = match self.rng.u8(..10) {
            _ if bits < 32 => bank,
            0..5 => Bank::Scalar,
            5 if bank != Bank::Scalar && self.has(feature::MAI_INSTS) => Bank::Accumulator,
            _ => bank,
        };
        let register = match self.rng.u8(..20) {
            0..4 => {
                let source = self.indirect_value(from, bits);
                self.copied(bank, source)
            }
            4 if bits == 64 || bits == 32 => {
                let pieces = [self.value(from, 32), self.value(bank, 32)];
                let tuple = self.tuple(bank, &pieces);
                self.any_part(tuple, bits).expect("a part of the tuple")
            }
            _ => return self.value(bank, bits),
        };
        self.gap();
        register
    }
}
