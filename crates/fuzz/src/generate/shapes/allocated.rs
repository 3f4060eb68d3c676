//! Shapes for the rules of `si-shrink-instructions` that need particular registers.

use lanefold_mir::{Access, Operand, RegOperand, Trailer, only_if};
use lanefold_target::{Bank, Format, Generation, Name, Opcode, feature, op, reg};

use crate::generate::Builder;

impl Builder<'_> {
    /// Three moves that exchange two registers.
    pub(super) fn swap(&mut self) -> Option<()> {
        let has_halves = self.has(feature::REAL_TRUE16) && self.chance(30);
        let bits = if has_halves { 16 } else { self.pick(&[32, 32, 32, 64]) };
        let [x, y] = [(); 2].map(|()| self.input(Bank::Vector, bits));
        let t = self.result(Bank::Vector, bits);
        for (to, from) in [(t, x), (x, y), (y, t)] {
            let opcode = if bits == 16 { op::V_MOV_B16_t16_e32 } else { op::V_MOV_B32_e32 };
            if self.chance(30) || self.try_emit(opcode, &[to.into(), from.into()]).is_none() {
                self.copy_to(to, from);
            }
            self.keep(to);
            self.gap_with(20);
        }
        Some(())
    }

    pub(super) fn scalar_with_literal(&mut self) -> Option<()> {
        let names = ["S_ADD_I32", "S_MUL_I32", "S_AND_B32", "S_OR_B32", "S_XOR_B32", "S_CMP_"];
        let opcode = self.named(&names)?;
        let register = self.value(Bank::Scalar, 32).into();
        let literal = Operand::Imm(self.constant(Format::I32, 32));
        let [a, b] = if self.chance(80) { [register, literal] } else { [literal, register] };
        let given = [(Name::SRC0, a), (Name::SRC1, b), (Name::SDST, register)];
        let count = if self.chance(80) { 3 } else { 2 };
        self.build(opcode, &given[..count])?;
        if self.has_scc && self.chance(if opcode.def_count() == 0 { 90 } else { 30 }) {
            self.read_scc();
        }
        Some(())
    }

    pub(super) fn literal_move(&mut self) -> Option<()> {
        let bank = self.pick(&[Bank::Scalar, Bank::Vector]);
        let value = self.constant(Format::I32, 32);
        let register = self.holding(bank, 32, value);
        self.keep(register);
        Some(())
    }

    pub(super) fn literal_multiply_add(&mut self) -> Option<()> {
        only_if(self.has(feature::VOP3_LITERAL))?;
        let opcode = self.named(&["V_FMA_F32", "V_FMA_F16", "V_MAD_F", "V_FMA_F64"])?;
        let format = opcode.result_format()?;
        let value = self.constant(format, format.bits());
        let literal = Operand::Imm(if format == Format::F16 { value & 0xffff } else { value });
        let name = self.pick(&[Name::SRC0, Name::SRC1, Name::SRC2]);
        self.build(opcode, &[(name, literal)]).map(drop)
    }

    /// An image load that names each of its two address registers.
    pub(super) fn image_load(&mut self) -> Option<()> {
        let opcode = match self.subtarget.generation() {
            Generation::Gfx10 => Opcode::from_name("IMAGE_LOAD_V1_V2_nsa_gfx10")?,
            Generation::Gfx11 => Opcode::from_name("IMAGE_LOAD_V1_V2_nsa_gfx11")?,
            _ => return None,
        };
        let pair = self.input(Bank::Vector, 64);
        let mut address = [self.part(pair, 0, 32)?, self.part(pair, 32, 32)?];
        if self.chance(20) {
            address.reverse();
        }
        let result = self.result(Bank::Vector, 32);
        let resource = RegOperand::read(reg::SGPR0.tuple_at(8, 8)?);
        let registers = [result, address[0], address[1], resource].map(Operand::from);
        // One channel of a 2D image, with unnormalized coordinates.
        let fields = [1, 1, -1, 0, 0, 0, 0, 0, 0].map(Operand::Imm);
        let inst = self.emit(opcode, &[&registers[..], &fields].concat());
        let memory = self.function.texts.add("(load (s32))");
        self.function
            .set_trailer(inst, Trailer { memory, access: Access::LOAD, ..Trailer::default() });
        self.keep(result);
        Some(())
    }
}
