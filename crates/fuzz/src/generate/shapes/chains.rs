//! Shapes for `lanefold-combine`: instructions of which each reads the one before.

use lanefold_mir::{Operand, RegOperand, only_if};
use lanefold_target::{Bank, Generation, Name, op};

use crate::generate::Builder;

/// The starts of the names of operations that combine with each other.
const THEMES: [&str; 7] = [
    "V_ADD_U32 V_ADD_U32 V_LSHLREV_B32 V_XOR_B32 V_MUL_U32_U24 V_MUL_I32_I24 V_BCNT V_MBCNT_LO",
    "V_AND_B32 V_AND_B32 V_OR_B32 V_NOT_B32 V_LSHLREV_B32 V_LSHRREV_B32 V_BFE_U32 V_MUL_LO_U32",
    "V_AND_B32 V_LSHRREV_B32 V_ASHRREV_I32 V_MUL_LO_U32 V_MUL_HI_U32 V_BFE_I32 V_CNDMASK_B32",
    "V_MIN_I32 V_MAX_I32 V_MIN_U32 V_MAX_U32",
    "V_MIN_F32 V_MAX_F32",
    "S_ADD_I32 S_LSHL_B32 S_LSHR_B32 S_OR_B32 S_AND_B32 S_ANDN2_B32 S_NOT_B32 S_XOR_B32",
    "S_AND_B64 S_OR_B64 S_NOT_B64 S_XOR_B64 S_LSHL_B64",
];
const CONSTANTS: [i64; 12] = [0, 1, 2, 3, 8, 16, 24, 31, -1, 63, 0xff, 0xff_ffff];

impl Builder<'_> {
    pub(super) fn chain(&mut self) -> Option<()> {
        let names: Vec<_> = self.pick(&THEMES).split(' ').collect();
        let mut last: Option<RegOperand> = None;
        for _ in 0..self.rng.u8(2..5) {
            let opcode = self.named(&names)?;
            let mut roles = [Name::SRC0, Name::SRC1];
            if opcode.source(1).is_some() {
                self.rng.shuffle(&mut roles);
            }
            let constant = self.chance(50).then(|| Operand::Imm(self.pick(&CONSTANTS)));
            let given = roles.into_iter().zip([last.map(Operand::from), constant]);
            let given: Vec<_> = given.filter_map(|(name, value)| Some((name, value?))).collect();
            let inst = self.build(opcode, &given)?;
            last = self.hide_result(inst);
            self.gap_with(15);
        }
        self.keep(last?);
        Some(())
    }

    /// A 64-bit shift or multiply-add, of which often only the low half is read.
    pub(super) fn wide_operation(&mut self) -> Option<()> {
        let opcode = self.named(&[
            "V_LSHLREV_B64",
            "V_MAD_U64_U32",
            "V_LSHL_ADD_U64",
            "V_LSHL_ADD_U64",
            "S_LSHL_B64",
        ])?;
        let role = if opcode.name().contains("REV") { Name::SRC0 } else { Name::SRC1 };
        let amount = Operand::Imm(self.pick(&[0, 1, 2, 4, 31, 32]));
        let inst = self.build(opcode, &[(role, amount)])?;
        let wide = self.hide_result(inst)?;
        let offset = self.pick(&[0, 0, 0, 32]);
        let half = self.part(wide, offset, 32)?;
        self.build(op::V_XOR_B32_e64, &[(Name::SRC0, half.into())]).map(drop)
    }

    /// A base plus an extended and shifted index, as the address of an access.
    pub(super) fn indexed_access(&mut self) -> Option<()> {
        only_if(self.is_at_least(Generation::Gfx9))?;
        let mut index = self.value(Bank::Vector, 32);
        if self.chance(50) {
            let mask = Operand::Imm(self.pick(&[63, 0x3ff, 0x3fff_ffff, 0x7fff_ffff]));
            let given = [(Name::SRC0, mask), (Name::SRC1, index.into())];
            index = self.private(op::V_AND_B32_e32, &given)?;
        }
        let high = match self.chance(50) {
            true => self.holding(Bank::Vector, 32, 0),
            false => {
                let given = [(Name::SRC0, Operand::Imm(31)), (Name::SRC1, index.into())];
                self.private(op::V_ASHRREV_I32_e64, &given)?
            }
        };
        let (extended, shift) =
            (self.tuple(Bank::Vector, &[index, high]), self.named(&["V_LSHLREV_B64"])?);
        let amount = Operand::Imm(self.pick(&[1, 2, 2, 3, 4, 30]));
        let offset = self.private(shift, &[(Name::SRC0, amount), (Name::SRC1, extended.into())])?;
        self.gap();
        let from = self.pick(&[Bank::Scalar, Bank::Scalar, Bank::Vector]);
        let base = self.value(from, 64);
        let halves = |builder: &Self, at| {
            let [base, offset] = [base, offset].map(|whole| builder.part(whole, at, 32));
            Some([(Name::SRC0, base?.into()), (Name::SRC1, offset?.into())])
        };
        let (low, mut high) = (halves(self, 0)?, halves(self, 32)?.to_vec());
        let carry = self.fresh_mask();
        let low =
            self.private(op::V_ADD_CO_U32_e64, &[low[0], low[1], (Name::SDST, carry.into())])?;
        self.pool.retain(|held| held.register != carry);
        high[0].1 = self.copied(Bank::Vector, high[0].1.reg()?).into();
        let unread = self.fresh_mask();
        high.extend([(Name::SRC2, carry.into()), (Name::SDST, unread.into())]);
        let high = self.private(op::V_ADDC_U32_e64, &high)?;
        self.pool.retain(|held| held.register != unread);
        let address = self.tuple(Bank::Vector, &[low, high]);
        self.gap();
        let opcode = self.pick(&[op::GLOBAL_LOAD_DWORD, op::GLOBAL_STORE_DWORD]);
        self.build(opcode, &[(Name::VADDR, address.into())]).map(drop)
    }

    /// A condition that is turned into a number, and tested again.
    pub(super) fn retested_condition(&mut self) -> Option<()> {
        let mask = if self.chance(40) {
            let choices = [(Name::SRC0, Operand::Imm(-1)), (Name::SRC1, Operand::Imm(0))];
            self.private(self.for_wave("S_CSELECT_B#"), &choices)?
        } else {
            self.condition()
        };
        self.gap_with(15);
        let [a, b] = self.pick(&[[0, 1], [0, 1], [0, -1], [1, 0], [2, 5]]).map(Operand::Imm);
        let given = [(Name::SRC0, a), (Name::SRC1, b), (Name::SRC2, mask.into())];
        let number = self.private(op::V_CNDMASK_B32_e64, &given)?;
        self.gap_with(15);
        let tests = [op::V_CMP_NE_U32_e64, op::V_CMP_EQ_U32_e64, op::V_READFIRSTLANE_B32];
        let (opcode, other) = (self.pick(&tests), self.pick(&[a, b]));
        self.build(opcode, &[(Name::SRC0, number.into()), (Name::SRC1, other)]).map(drop)
    }
}
