//! Shapes for `lanefold-masks`: the moves, mask logic and compares that allocation leaves behind.

use lanefold_mir::{Operand, RegFlags, RegOperand};
use lanefold_target::{Bank, Format, Name, op};

use super::masks::OPERATIONS;
use crate::generate::Builder;

impl Builder<'_> {
    fn move_to(&mut self, result: RegOperand, source: Operand) -> Option<lanefold_mir::Inst> {
        let is_scalar = self.bank(result) == Bank::Scalar;
        let opcode = if is_scalar { op::S_MOV_B32 } else { op::V_MOV_B32_e32 };
        self.try_emit(opcode, &[result.into(), source])
    }

    /// A move, and the same one again after other code.
    pub(super) fn move_twice(&mut self) -> Option<()> {
        let (bank, from) = (self.pick(&[Bank::Scalar, Bank::Vector]), self.rng.u8(..3));
        let source = match from {
            0 => Operand::Imm(self.constant(Format::I32, 32)),
            1 => self.input(Bank::Scalar, 32).into(),
            _ => self.input(bank, 32).into(),
        };
        let result = self.input(bank, 32);
        for _ in 0..2 {
            self.move_to(result, source)?;
            self.keep(result);
            if self.depth < 2 && self.chance(40) {
                self.control_flow();
            }
            self.gap_with(40);
        }
        Some(())
    }

    /// The two moves that fill a pair, as the expansion of a copy leaves them.
    pub(super) fn move_halves(&mut self) -> Option<()> {
        let bank = self.pick(&[Bank::Scalar, Bank::Vector]);
        let source = self.chance(50).then(|| self.value(bank, 64));
        let (result, names_tuples) = (self.input(bank, 64), self.chance(50));
        let order = self.pick(&[[0, 32], [32, 0]]);
        for offset in order {
            let half = match source {
                Some(source) => self.part(source, offset, 32)?.into(),
                None if self.chance(60) => Operand::Imm(self.pick(&[0, 0, -1, 0x7ff0_0000])),
                None => Operand::Imm(self.constant(Format::I32, 32)),
            };
            let inst = self.move_to(self.part(result, offset, 32)?, half)?;
            if names_tuples {
                let mut draft = self.function.inst(inst).to_draft();
                let written = (offset == order[0]).then_some(result.with(RegFlags::DEF));
                let tuples = written.into_iter().chain(source);
                draft.operands.extend(tuples.map(|all| Operand::Reg(all.with(RegFlags::IMPLICIT))));
                self.function.replace(inst, draft.view());
            } else {
                self.gap_with(25);
            }
        }
        self.keep(result);
        Some(())
    }

    /// A move between an instruction that makes a value and one that uses it.
    pub(super) fn move_between(&mut self) -> Option<()> {
        let bank = self.pick(&[Bank::Scalar, Bank::Vector]);
        let names: &[_] = if bank == Bank::Scalar { &["S_"] } else { &["V_"] };
        let (made, moved) = (self.fresh(bank, 32), self.result(bank, 32));
        let (maker, user) = (self.named(names)?, self.named(names)?);
        let name = if bank == Bank::Scalar { Name::SDST } else { Name::VDST };
        let inst = self.build(maker, &[(name, made.into())])?;
        self.hide_result(inst).filter(|result| result.same_place(made))?;
        self.gap_with(30);
        self.move_to(moved, made.into())?;
        self.gap_with(30);
        if self.chance(50) {
            self.keep(moved);
        }
        let name = self.pick(&[Name::SRC0, Name::SRC1]);
        self.build(user, &[(name, moved.into())]).map(drop)
    }

    /// Two operations on masks, of which one feeds the other.
    pub(super) fn chain_of_masks(&mut self) -> Option<()> {
        let [a, b] = [(); 2].map(|()| self.condition());
        let mut last = b;
        if self.has_scc && self.chance(50) {
            let values = self.pick(&[[-1, 0], [0, -1], [1, 0]]).map(Operand::Imm);
            last = self.fresh_mask();
            self.emit(self.for_wave("S_CSELECT_B#"), &[last.into(), values[0], values[1]]);
            self.gap_with(20);
        }
        for _ in 0..2 {
            let sources = [a.into(), b.into(), self.exec().into(), Operand::Imm(-1)];
            let (name, result, other) =
                (self.pick(&OPERATIONS), self.fresh_mask(), self.pick(&sources));
            let [x, y] = self.pick(&[[last.into(), other], [other, last.into()]]);
            self.try_emit(self.for_wave(name), &[result.into(), x, y])?;
            self.gap_with(20);
            last = result;
        }
        self.keep(last);
        Some(())
    }

    /// A scalar result that is compared with 0.
    pub(super) fn test_of_result(&mut self) -> Option<()> {
        let opcode = self.named(&["S_AND_B32", "S_LSH", "S_XOR_B32", "S_ADD_", "S_BFE_", "S_A"])?;
        let inst = self.build(opcode, &[])?;
        let result = self.result_of(inst)?;
        for _ in 0..self.rng.u8(1..3) {
            self.gap_with(20);
            let compare = self.pick(&[op::S_CMP_EQ_U32, op::S_CMP_LG_U32, op::S_CMP_LG_U64]);
            self.try_emit(compare, &[result.into(), Operand::Imm(0)])?;
            self.read_scc();
        }
        Some(())
    }
}
