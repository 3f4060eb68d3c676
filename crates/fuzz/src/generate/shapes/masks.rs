//! Shapes for the passes that work on exec and other lane masks.

use lanefold_mir::{Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, op};

use crate::generate::Builder;
use crate::generate::registers::GUARDED_PAIRS;

pub(super) const OPERATIONS: [&str; 10] = [
    "S_AND_B#",
    "S_AND_B#",
    "S_AND_B#",
    "S_OR_B#",
    "S_XOR_B#",
    "S_ANDN2_B#",
    "S_ORN2_B#",
    "S_NAND_B#",
    "S_NOR_B#",
    "S_XNOR_B#",
];

impl Builder<'_> {
    /// Copies exec. As after the lowering of `SI_IF`, the copy may claim to write exec too.
    pub(in crate::generate) fn save_exec(&mut self, saved: RegOperand) {
        let mut copy = self.draft(op::COPY, &[saved.into(), self.exec().into()]);
        if self.chance(60) {
            copy.operands.push(self.exec().with(RegFlags::DEF | RegFlags::IMPLICIT).into());
        }
        self.push(copy);
    }

    /// The active lanes that are not in `mask`, found by way of a VGPR.
    pub(in crate::generate) fn negated(&mut self, mask: RegOperand) -> RegOperand {
        let ([zero, one], flag) = ([0, 1].map(Operand::Imm), self.fresh(Bank::Vector, 32));
        let select = [flag.into(), zero, zero, zero, one, mask.into()];
        if self.try_emit(op::V_CNDMASK_B32_e64, &select).is_none() {
            return mask;
        }
        if self.chance(15) {
            self.keep(flag);
        }
        self.gap_with(30);
        let clear = if self.chance(30) { self.vcc() } else { self.fresh_mask() };
        self.try_emit(op::V_CMP_NE_U32_e64, &[clear.into(), one, flag.into()])
            .expect("it is legal");
        self.gap_with(20);
        clear
    }

    pub(super) fn copy_of_exec(&mut self) -> Option<()> {
        let (saved, other) = (self.fresh_mask(), self.value(Bank::Scalar, self.wave_size()));
        self.save_exec(saved);
        self.gap_with(40);
        let (name, result) = (self.pick(&OPERATIONS), self.fresh_mask());
        self.emit_on_masks(name, &[result, saved, other]);
        self.keep(result);
        self.block = self.function.add_block();
        Some(())
    }

    /// Keeps exec so that the end of the region restores it, whatever happens to it until then.
    fn protect_exec(&mut self) -> Option<()> {
        only_if(self.depth == 0 && self.guarded + 12 < GUARDED_PAIRS)?;
        let saved = self.guarded(self.wave_size());
        self.emit(op::COPY, &[saved.into(), self.exec().into()]);
        self.saved_execs.push((saved, self.pool.len()));
        self.block = self.function.add_block();
        Some(())
    }

    /// Starts the block after a write of exec, and shows what that has done.
    fn after_write_of_exec(&mut self, masks: [RegOperand; 2]) {
        self.block = self.function.add_block();
        for (mask, percent) in masks.into_iter().zip([80, 15]) {
            if self.chance(percent) {
                self.keep(mask);
            }
        }
        if self.has_scc && self.chance(20) {
            self.read_scc();
        }
        self.store();
    }

    /// A logical operation on exec or its copy, whose result goes to exec.
    pub(super) fn exec_at_block_end(&mut self) -> Option<()> {
        self.protect_exec()?;
        let (exec, bits) = (self.exec(), self.wave_size());
        let saved =
            if self.chance(50) { self.result(Bank::Scalar, bits) } else { self.fresh_mask() };
        let other = self.condition();
        let is_saved = self.chance(70);
        if is_saved {
            self.save_exec(saved);
            self.gap_with(25);
        }
        let first = if is_saved && self.chance(90) { saved } else { exec };
        let mask =
            if self.chance(40) { self.result(Bank::Scalar, bits) } else { self.fresh_mask() };
        let [a, b] = if self.chance(70) { [first, other] } else { [other, first] };
        let name = self.pick(&OPERATIONS);
        self.emit_on_masks(name, &[mask, a, b]);
        match self.rng.u8(..8) {
            0 => _ = self.emit_on_masks("S_XOR_B#", &[saved, mask, saved]),
            1 => {
                let (result, source) =
                    (self.result(Bank::Vector, 32), self.value(Bank::Vector, 32));
                self.emit(op::COPY, &[result.into(), source.into()]);
                self.keep(result);
            }
            _ => self.gap_with(20),
        }
        self.emit_on_masks("S_MOV_B#_term", &[exec, mask]);
        self.after_write_of_exec([saved, mask]);
        Some(())
    }

    pub(super) fn compare_and_save(&mut self) -> Option<()> {
        self.protect_exec()?;
        let mask = self.compare();
        self.gap_with(40);
        let bits = self.wave_size();
        let saved = match self.rng.u8(..4) {
            0 => mask,
            1 => self.result(Bank::Scalar, bits),
            _ => self.fresh_mask(),
        };
        self.emit_on_masks("S_AND_SAVEEXEC_B#", &[saved, mask]);
        self.after_write_of_exec([saved, mask]);
        Some(())
    }
}
