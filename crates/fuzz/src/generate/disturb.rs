//! What comes between a definition and its use, to make a rewrite of the two wrong.

use lanefold_mir::{Operand, RegOperand};
use lanefold_target::{Bank, Format, Generation, Name, op, reg};

use super::registers::GUARDED_PAIRS;
use super::{Builder, Stage};

impl Builder<'_> {
    /// A place within a sequence, where now and then something else happens.
    pub(super) fn gap(&mut self) {
        self.gap_with(8);
    }

    pub(super) fn gap_with(&mut self, percent: u8) {
        const MOST_INSTRUCTIONS: usize = 80;
        let has_room = self.function.inst_capacity() < MOST_INSTRUCTIONS;
        if has_room && !self.catalog.all.is_empty() && self.chance(percent) {
            self.disturb();
        }
    }

    pub(super) fn disturb(&mut self) {
        match self.rng.u8(..16) {
            0..3 => self.change_exec(),
            3 => self.restore_execs(self.saved_execs.len().saturating_sub(1)),
            4 | 5 => self.write_mode(),
            6 => _ = self.build(op::S_CMP_LT_I32, &[]),
            7 | 8 => self.read_scc(),
            9 => _ = self.build(op::V_CMP_LT_I32_e32, &[]),
            10 => _ = self.build(op::V_CNDMASK_B32_e32, &[]),
            11 => self.store(),
            12 => {
                // SCC lives on into the next block.
                self.block = self.function.add_block();
            }
            _ => self.any_instruction(),
        }
    }

    pub(super) fn read_scc(&mut self) {
        let choices = [(Name::SRC0, Operand::Imm(11)), (Name::SRC1, Operand::Imm(22))];
        self.build(op::S_CSELECT_B32, &choices);
    }

    /// Turns lanes off, or more rarely on, until [`restore_execs`](Self::restore_execs).
    pub(super) fn change_exec(&mut self) {
        // Each level of control flow that may follow needs up to three.
        if self.guarded + 3 * (3 - self.depth.min(3)) + 3 >= GUARDED_PAIRS {
            return;
        }
        let (saved, exec) = (self.guarded(self.wave_size()), self.exec());
        let mask = self.value(Bank::Scalar, self.wave_size());
        if self.chance(40) {
            self.emit_on_masks("S_AND_SAVEEXEC_B#", &[saved, mask]);
        } else {
            self.emit(op::COPY, &[saved.into(), exec.into()]);
            // A virtual register holds nothing for a lane that was off when it was written.
            if self.chance(if self.stage == Stage::Physical { 40 } else { 15 }) && self.depth == 0 {
                self.emit(self.for_wave("S_MOV_B#"), &[exec.into(), Operand::Imm(-1)]);
            } else {
                self.emit_on_masks("S_AND_B#", &[exec, exec, mask]);
            }
        }
        self.saved_execs.push((saved, self.pool.len()));
    }

    /// Undoes the changes of exec in this region, but for the first `kept`.
    pub(super) fn restore_execs(&mut self, kept: usize) {
        if let Some(&(saved, pool_size)) = self.saved_execs.get(kept) {
            self.saved_execs.truncate(kept);
            if self.chance(50) {
                self.store();
            }
            self.emit_on_masks("S_MOV_B#", &[self.exec(), saved]);
            self.forget_since(pool_size, true);
        }
    }

    pub(super) fn write_mode(&mut self) {
        const MODE: i64 = 1;
        if self.is_at_least(Generation::Gfx10) && self.chance(50) {
            let opcode = self.pick(&[op::S_DENORM_MODE, op::S_DENORM_MODE, op::S_ROUND_MODE]);
            let bits = self.pick(&[0, 15, 12, 3, 5, 10]);
            self.emit(opcode, &[Operand::Imm(bits)]);
            return;
        }
        // Rounding, denormals, DX10_CLAMP, IEEE, and all of them.
        let (offset, width) = self.pick(&[(0, 4), (4, 4), (4, 2), (8, 1), (9, 1), (0, 10)]);
        let field = (Name::SIMM16, Operand::Imm(MODE | offset << 6 | (width - 1) << 11));
        let value = self.constant(Format::I32, 32);
        let bits: RegOperand = self.holding(Bank::Scalar, 32, value);
        let opcode = self.pick(&[op::S_SETREG_B32, op::S_SETREG_B32_mode]);
        self.build(opcode, &[(Name::SDST, bits.into()), field]);
    }

    /// Stores a value, which shows it for the lanes that are active here.
    pub(super) fn store(&mut self) {
        let bits = if self.chance(20) { 64 } else { 32 };
        let data = self.value(Bank::Vector, bits);
        self.store_value(data);
    }

    pub(super) fn store_value(&mut self, data: RegOperand) {
        let size = ["", "X2", "X3", "X4"][self.bits(data) as usize / 32 - 1];
        let unit = if self.is_at_least(Generation::Gfx9) { "GLOBAL" } else { "FLAT" };
        let address = self.input(Bank::Vector, 64);
        let opcode = self.for_wave(&format!("{unit}_STORE_DWORD{size}"));
        self.build(opcode, &[(Name::VADDR, address.into()), (Name::VDATA, data.into())]);
    }

    pub(super) fn m0(&self) -> RegOperand {
        RegOperand::read(reg::M0)
    }
}
