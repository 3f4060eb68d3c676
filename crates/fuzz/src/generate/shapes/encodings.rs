//! Shapes for the rules of `lanefold-encodings`.

use lanefold_mir::modifier::NEG;
use lanefold_mir::{InstFlags, Operand, RegOperand, only_if};
use lanefold_target::{Bank, Format, Generation, Name, feature, op, reg};

use crate::generate::Builder;

impl Builder<'_> {
    /// A register that is written next, and that the end of the program seldom shows.
    fn temporary(&mut self, bank: Bank) -> RegOperand {
        if self.chance(50) { self.result(bank, 32) } else { self.fresh(bank, 32) }
    }

    /// Masks whose lives overlap, and selects on them.
    pub(super) fn competing_masks(&mut self) -> Option<()> {
        let masks: Vec<_> = (0..self.rng.u8(1..4)).map(|_| self.condition()).collect();
        for _ in 0..self.rng.u8(1..5) {
            let mut sources = [self.value(Bank::Vector, 32).into(); 2];
            sources[self.rng.usize(..2)] = match self.chance(50) {
                true => Operand::Imm(self.rng.i64(0..9)),
                false => self.value(Bank::Vector, 32).into(),
            };
            let mask = self.pick(&masks).into();
            let given = [(Name::SRC0, sources[0]), (Name::SRC1, sources[1]), (Name::SRC2, mask)];
            self.build(op::V_CNDMASK_B32_e64, &given)?;
            self.gap();
        }
        Some(())
    }

    pub(super) fn compare_into_exec(&mut self) -> Option<()> {
        only_if(self.is_at_least(Generation::Gfx10))?;
        let opcode = self.pick(&[op::V_CMPX_LT_I32_nosdst_e64, op::V_CMPX_GE_F32_nosdst_e64]);
        let saved = self.fresh_mask();
        self.emit(self.for_wave("S_MOV_B#"), &[saved.into(), self.exec().into()]);
        let bank = self.pick(&[Bank::Scalar, Bank::Vector]);
        let sources = [self.input(Bank::Vector, 32), self.input(bank, 32)];
        self.build(opcode, &[(Name::SRC0, sources[0].into()), (Name::SRC1, sources[1].into())])?;
        self.store();
        self.emit(self.for_wave("S_MOV_B#"), &[self.exec().into(), saved.into()]);
        Some(())
    }

    /// A 64-bit add whose last carry goes to the null register.
    pub(super) fn discarded_carry(&mut self) -> Option<()> {
        only_if(self.has(feature::GFX10_3_INSTS))?;
        let carry = if self.chance(60) { self.vcc() } else { self.fresh_mask() };
        self.build(op::V_ADD_CO_U32_e64, &[(Name::SDST, carry.into())])?;
        self.pool.retain(|held| held.register != carry);
        self.gap();
        let null = if self.subtarget.is_wave32() { reg::SGPR_NULL } else { reg::SGPR_NULL64 };
        let null = RegOperand::read(null);
        let high = self
            .build(op::V_ADDC_U32_e64, &[(Name::SDST, null.into()), (Name::SRC2, carry.into())]);
        self.pool.retain(|held| held.register != null);
        high.map(drop)
    }

    pub(super) fn negated_source(&mut self) -> Option<()> {
        let opcode = self.pick(&[
            op::V_ADD_F32_e64,
            op::V_SUB_F32_e64,
            op::V_MUL_F32_e64,
            op::V_FMA_F32_e64,
        ]);
        let signs = [Name::SRC0_MODIFIERS, Name::SRC1_MODIFIERS];
        let signs = signs.map(|name| (name, Operand::Imm(self.pick(&[0, NEG]))));
        let inst = self.build(opcode, &signs)?;
        let mut draft = self.function.inst(inst).to_draft();
        draft.flags.set(InstFlags::NNAN, self.chance(80));
        self.function.replace(inst, draft.view());
        Some(())
    }

    /// A scalar operation with a constant that some other opcode has no need of.
    pub(super) fn scalar_special_literal(&mut self) -> Option<()> {
        let (opcode, values): (_, &[i64]) = self.pick(&[
            (op::S_AND_B32, &[0xffff, -0x10000, 0x7fff_ffff, -66][..]),
            (op::S_BFE_U32, &[0x10_0000, 0x6_0000, 0x7_0000, 0x8_0018, 0x20_0000]),
            (op::S_BFE_I32, &[0x10_0000, 0x8_0000, 0x8_0018, 0x20_0000]),
            (op::S_SUB_I32, &[-40, 1000, 32768, -32768, i32::MIN as i64]),
            (op::S_SUB_U32, &[-40, 1000]),
            (op::S_ADD_U32, &[-40, 1000]),
            (op::S_CSELECT_B32, &[3000, -3000, 40000]),
        ]);
        if opcode == op::S_CSELECT_B32 {
            let compare = self.named(&["S_CMP_"])?;
            self.build(compare, &[])?;
            self.gap();
        }
        let register = self.value(Bank::Scalar, 32).into();
        let literal = Operand::Imm(self.pick(values));
        let [a, b] = if self.chance(70) { [register, literal] } else { [literal, register] };
        let given = [(Name::SRC0, a), (Name::SRC1, b), (Name::SDST, register)];
        let count = self.rng.usize(2..=3);
        self.build(opcode, &given[..count])?;
        if self.chance(20) {
            self.read_scc();
        }
        Some(())
    }

    /// Readers of one literal, perhaps after a move of it and perhaps in several blocks.
    pub(super) fn repeated_literal(&mut self) -> Option<()> {
        let value = self.constant(Format::I32, 32);
        if self.chance(50) {
            let bank = self.pick(&[Bank::Scalar, Bank::Vector]);
            self.holding(bank, 32, value);
        }
        for _ in 0..self.rng.u8(1..8) {
            self.gap();
            let opcode = self.pick(&[op::V_XOR_B32_e32, op::V_MUL_F32_e32, op::S_MUL_I32]);
            self.build(opcode, &[(Name::SRC0, Operand::Imm(value))])?;
        }
        Some(())
    }

    /// Short chains of ALU instructions that reuse their registers, and that can often be paired.
    pub(super) fn alu_chains(&mut self) -> Option<()> {
        only_if(self.is_at_least(Generation::Gfx11) || self.has(feature::GFX940_INSTS))?;
        let opcodes = [
            op::V_MUL_F32_e32,
            op::V_SUB_F32_e32,
            op::V_FMAC_F32_e32,
            op::V_FMAMK_F32,
            op::V_FMAAK_F32,
            op::V_MOV_B32_e32,
            op::V_AND_B32_e32,
            op::V_LSHLREV_B32_e32,
            op::V_CNDMASK_B32_e32,
            op::V_RCP_F32_e32,
        ];
        let (scalar, vector) = (self.temporary(Bank::Scalar), self.temporary(Bank::Vector));
        for _ in 0..self.rng.u8(2..5) {
            let mut source = self.value(Bank::Vector, 32);
            if self.chance(40) {
                self.build(op::S_MUL_I32, &[(Name::SDST, scalar.into())])?;
                self.pool.retain(|held| held.register != scalar);
                source = scalar;
            }
            let opcode = self.pick(&opcodes);
            let is_tied = opcode.source(2).is_some();
            let given = [(Name::SRC0, source.into()), (Name::VDST, vector.into())];
            let inst = self.build(opcode, &given[..if is_tied { 1 } else { 2 }])?;
            let between = self.hide_result(inst)?;
            self.gap();
            let opcode = self.pick(&opcodes);
            self.build(opcode, &[(Name::SRC0, between.into())])?;
        }
        Some(())
    }
}
