//! Shapes for the rules about AGPRs and tuples of constants.

use lanefold_mir::{Operand, RegOperand, only_if};
use lanefold_target::{Bank, Format, Name, feature, op};

use crate::generate::Builder;

impl Builder<'_> {
    pub(super) fn matrix_of_splat(&mut self) -> Option<()> {
        only_if(self.has(feature::MAI_INSTS))?;
        let (opcode, bank) = match self.has(feature::GFX90A_INSTS) && self.chance(50) {
            true => (op::V_MFMA_F32_4X4X1F32_vgprcd_e64, Bank::Vector),
            false => (op::V_MFMA_F32_4X4X1F32_e64, Bank::Accumulator),
        };
        let low = self.constant(Format::F32, 32);
        let high = if self.chance(85) { low } else { 0 };
        let splat = self.holding(bank, 128, high << 32 | i64::from(low as u32));
        self.build(opcode, &[(Name::SRC2, splat.into())]).map(drop)
    }

    pub(super) fn tuple_to_agprs(&mut self) -> Option<()> {
        only_if(self.has(feature::MAI_INSTS))?;
        let bank = self.pick(&[Bank::Vector, Bank::Vector, Bank::Scalar]);
        let pieces = [(); 2].map(|()| {
            let (from, value) = (self.pick(&[bank, Bank::Scalar]), self.constant(Format::F32, 32));
            if self.chance(50) { self.holding(from, 32, value) } else { self.value(from, 32) }
        });
        let tuple = self.tuple(bank, &pieces);
        self.gap_with(25);
        let result = self.copied(Bank::Accumulator, tuple);
        self.keep(result);
        Some(())
    }

    pub(super) fn tuple_from_agprs(&mut self) -> Option<()> {
        only_if(self.has(feature::MAI_INSTS))?;
        let pieces = [(); 2].map(|()| {
            let accumulator = self.value(Bank::Accumulator, 32);
            self.copied(Bank::Vector, accumulator)
        });
        self.gap_with(20);
        let tuple = self.tuple(Bank::Vector, &pieces);
        self.gap_with(20);
        self.store_value(tuple);
        Some(())
    }

    pub(super) fn load_to_agprs(&mut self) -> Option<()> {
        only_if(self.has(feature::MAI_INSTS))?;
        let opcode = self.pick(&[op::GLOBAL_LOAD_DWORD, op::GLOBAL_LOAD_DWORDX2]);
        let load = self.build(opcode, &[])?;
        let mut loaded = self.hide_result(load)?;
        if self.bits(loaded) == 32 && self.chance(30) {
            let from = self.pick(&[Bank::Vector, Bank::Scalar]);
            let other = self.value(from, 32);
            loaded = self.tuple(Bank::Vector, &[loaded, other]);
        }
        self.gap();
        let result = self.copied(Bank::Accumulator, loaded);
        self.keep(result);
        Some(())
    }

    pub(super) fn phis_of_agpr(&mut self) -> Option<()> {
        only_if(self.subtarget.copies_agprs_through_vgprs())?;
        let pair = self.value(Bank::Accumulator, 64);
        let half: RegOperand = self.part(pair, 32, 32)?;
        let from = std::mem::replace(&mut self.block, self.function.add_block());
        for _ in 0..2 {
            let result = self.fresh(Bank::Accumulator, 32);
            self.emit(op::PHI, &[result.into(), half.into(), Operand::Block(from)]);
            self.keep(result);
        }
        Some(())
    }
}
