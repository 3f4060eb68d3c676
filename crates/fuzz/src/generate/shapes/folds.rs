//! Shapes for `si-fold-operands`.

use lanefold_mir::{InstFlags, Operand, RegOperand, only_if};
use lanefold_target::{Bank, Format, Generation, Name, Opcode, op};

use crate::generate::Builder;

const ONE: Operand = Operand::Imm(1);

impl Builder<'_> {
    /// One of the long encodings in the catalog whose names start with one of `starts`.
    pub(super) fn named(&mut self, starts: &[&str]) -> Option<Opcode> {
        let start = self.pick(starts);
        let fits = |opcode: &Opcode| {
            let name = opcode.name();
            name.starts_with(start) && !["_sdwa", "_dpp", "_e32"].iter().any(|e| name.contains(e))
        };
        let found: Vec<_> = self.catalog.all.iter().copied().filter(fits).collect();
        self.rng.choice(found)
    }

    /// A new value for `consumer`, most often of the type that it reads.
    fn produced_for(&mut self, consumer: Opcode) -> Option<RegOperand> {
        let bits = |builder: &Self, opcode: Opcode| {
            opcode.operands().first()?.class(&builder.subtarget).map(|class| class.bits())
        };
        let (catalog, is_any) = (self.catalog, self.chance(15));
        let fits = |&opcode: &Opcode| match is_any {
            true => opcode.def_count() == 1 && bits(self, opcode) == bits(self, consumer),
            false => opcode.result_format() == consumer.result_format(),
        };
        let all = if is_any { &catalog.all } else { &catalog.floats };
        let producers: Vec<_> = all.iter().copied().filter(fits).collect();
        let opcode = self.rng.choice(producers)?;
        let producer = self.build(opcode, &[])?;
        let mut value = self.hide_result(producer)?;
        if self.chance(15) {
            value = self.copied(Bank::Vector, value);
        }
        self.gap_with(25);
        Some(value)
    }

    pub(super) fn clamp(&mut self) -> Option<()> {
        let max =
            self.named(&["V_MAX_F32", "V_MAX_F16", "V_MAX_F64", "V_MAX_NUM", "V_PK_MAX_F"])?;
        let value = self.produced_for(max)?.into();
        self.build(max, &[(Name::SRC0, value), (Name::SRC1, value), (Name::CLAMP, ONE)]).map(drop)
    }

    pub(super) fn scale(&mut self) -> Option<()> {
        let opcode = self.named(&["V_MUL_F", "V_MUL_F", "V_ADD_F"])?;
        let value = self.produced_for(opcode)?.into();
        let (factor, half) = self.pick(&[(2.0f64, 0x4000), (4.0, 0x4400), (0.5, 0x3800)]);
        let other = match opcode.result_format()? {
            _ if opcode.name().starts_with("V_ADD") => value,
            Format::F16 => Operand::Imm(half),
            Format::F32 => Operand::Imm((factor as f32).to_bits().into()),
            _ => Operand::Imm(factor.to_bits() as i64),
        };
        let [a, b] = if self.chance(50) { [value, other] } else { [other, value] };
        let inst = self.build(opcode, &[(Name::SRC0, a), (Name::SRC1, b)])?;
        if self.chance(85) {
            let mut draft = self.function.inst(inst).to_draft();
            draft.flags |= InstFlags::NSZ;
            self.function.replace(inst, draft.view());
        }
        Some(())
    }

    pub(super) fn select_same(&mut self) -> Option<()> {
        let sources = if self.chance(50) {
            [self.indirect_value(Bank::Vector, 32); 2]
        } else {
            let value = self.constant(Format::F32, 32);
            [(); 2].map(|()| self.holding(Bank::Vector, 32, value))
        };
        let opcode = self.pick(&[op::V_CNDMASK_B32_e64, op::V_CNDMASK_B32_e32]);
        let signs = Operand::Imm(self.pick(&[0, 0, 0, 1, 2]));
        let [a, b] = sources.map(Operand::from);
        let given = [(Name::SRC0, a), (Name::SRC1, b), (Name::SRC1_MODIFIERS, signs)];
        self.build(opcode, &given).map(drop)
    }

    pub(super) fn mask_low_half(&mut self) -> Option<()> {
        let is_half = |opcode: &Opcode| opcode.name().contains("16") && opcode.def_count() == 1;
        let halves: Vec<_> = self.catalog.all.iter().copied().filter(is_half).collect();
        let opcode = self.rng.choice(halves)?;
        let value = self.compute(opcode, &[]).filter(|&value| self.bits(value) == 32)?;
        let mask = self.holding(Bank::Scalar, 32, 0xffff);
        self.gap_with(20);
        let and = self.pick(&[op::V_AND_B32_e32, op::V_AND_B32_e64]);
        self.build(and, &[(Name::SRC0, mask.into()), (Name::SRC1, value.into())]).map(drop)
    }

    pub(super) fn bits_of_constants(&mut self) -> Option<()> {
        let scalar = ["S_AND_B32", "S_OR_B32", "S_XOR_B32", "S_N", "S_XNOR", "S_ORN2", "S_LSH"];
        let vector = ["V_AND_B32", "V_OR_B32", "V_XOR_B32", "V_NOT", "V_LSHLREV_B32", "V_ASHR"];
        let (bank, names) = self.pick(&[(Bank::Scalar, &scalar[..]), (Bank::Vector, &vector[..])]);
        let opcode = self.named(names)?;
        let mut given = Vec::new();
        for name in [Name::SRC0, Name::SRC1] {
            if self.chance(65) {
                let any = self.constant(Format::I32, 32);
                let value = self.pick(&[0, -1, any]);
                given.push((name, self.holding(bank, 32, value).into()));
            }
        }
        self.build(opcode, &given)?;
        self.gap_with(30);
        Some(())
    }

    pub(super) fn read_lane(&mut self) -> Option<()> {
        let value = self.constant(Format::I32, 32);
        let source = match self.rng.u8(..3) {
            0 => self.holding(Bank::Vector, 32, value),
            _ => {
                let scalar = self.value(Bank::Scalar, 32);
                self.copied(Bank::Vector, scalar)
            }
        };
        self.gap_with(25);
        let opcode = self.pick(&[op::V_READFIRSTLANE_B32, op::V_READLANE_B32]);
        self.build(opcode, &[(Name::SRC0, source.into())]).map(drop)
    }

    pub(super) fn write_m0(&mut self) -> Option<()> {
        let values = [Operand::Imm(-1), self.value(Bank::Scalar, 32).into()];
        for _ in 0..self.rng.u8(2..4) {
            let value = self.pick(&values);
            let opcode = if value.is_reg() { op::COPY } else { op::S_MOV_B32 };
            self.emit(opcode, &[self.m0().into(), value]);
            if self.chance(15) {
                self.build(op::S_NOT_B32, &[(Name::SDST, self.m0().into())]);
            }
            self.build(op::V_NOT_B32_e32, &[(Name::SRC0, self.m0().into())])?;
            self.gap();
        }
        Some(())
    }

    fn stack_object(&mut self) -> Option<Operand> {
        self.rng.choice(self.function.frame.keys()).map(Operand::Frame)
    }

    /// A register with the address of a stack object, of which the function must have one.
    pub(in crate::generate) fn stack_address(&mut self, bank: Bank) -> RegOperand {
        let object = self.stack_object().expect("a stack object");
        let is_scalar = bank == Bank::Scalar || self.chance(30);
        let first = self.fresh(if is_scalar { Bank::Scalar } else { Bank::Vector }, 32);
        self.emit(
            if is_scalar { op::S_MOV_B32 } else { op::V_MOV_B32_e32 },
            &[first.into(), object],
        );
        if self.bank(first) == bank { first } else { self.copied(bank, first) }
    }

    pub(super) fn stack_access(&mut self) -> Option<()> {
        self.stack_object()?;
        let opcodes = match self.subtarget.uses_flat_scratch() {
            true if self.chance(30) => {
                [op::SCRATCH_STORE_DWORD_SADDR, op::SCRATCH_LOAD_DWORD_SADDR]
            }
            true => [op::SCRATCH_STORE_DWORD, op::SCRATCH_LOAD_DWORD],
            false if self.is_at_least(Generation::Gfx12) => return None,
            false => [op::BUFFER_STORE_DWORD_OFFEN, op::BUFFER_LOAD_DWORD_OFFEN],
        };
        let descriptor = RegOperand::read(self.function.environment.scratch_descriptor);
        for opcode in opcodes {
            let (name, bank) = match opcode.position(Name::SADDR) {
                Some(_) => (Name::SADDR, Bank::Scalar),
                None => (Name::VADDR, Bank::Vector),
            };
            let address = self.stack_address(bank).into();
            self.gap();
            let offset = Operand::Imm(self.pick(&[0, 0, 0, 4]));
            let given =
                [(name, address), (Name::SRSRC, descriptor.into()), (Name::SOFFSET, offset)];
            self.build(opcode, &given)?;
        }
        Some(())
    }

    pub(super) fn stack_arithmetic(&mut self) -> Option<()> {
        let object = self.stack_object()?;
        let opcode = self.pick(&[op::S_ADD_I32, op::S_ADD_I32, op::S_OR_B32, op::S_AND_B32]);
        let other = match self.chance(30) {
            true => self.value(Bank::Scalar, 32).into(),
            false => Operand::Imm(self.pick(&[4, 64, 128, -4])),
        };
        let [a, b] = if self.chance(50) { [object, other] } else { [other, object] };
        let sum = self.fresh(Bank::Scalar, 32);
        self.emit(opcode, &[sum.into(), a, b]);
        self.gap_with(30);
        let copy = self.copied(Bank::Vector, sum);
        self.keep(copy);
        Some(())
    }

    pub(super) fn memory_access(&mut self) -> Option<()> {
        only_if(self.is_at_least(Generation::Gfx9))?;
        let opcode = self.pick(&[
            op::GLOBAL_LOAD_DWORD,
            op::GLOBAL_LOAD_DWORDX2,
            op::GLOBAL_LOAD_DWORD_SADDR,
            op::GLOBAL_STORE_DWORD_SADDR,
            op::GLOBAL_STORE_SHORT,
            op::GLOBAL_ATOMIC_ADD,
            op::DS_READ_B32_gfx9,
            op::DS_WRITE_B32_gfx9,
            op::S_LOAD_DWORD_IMM,
        ]);
        self.build(opcode, &[]).map(drop)
    }

    /// A 64-bit add or subtract, as two halves and the carry between them.
    pub(super) fn carry_chain(&mut self) -> Option<()> {
        let [low, high] = self.pick(&[
            [op::V_ADD_CO_U32_e64, op::V_ADDC_U32_e64],
            [op::V_SUB_CO_U32_e64, op::V_SUBB_U32_e64],
            [op::V_SUBREV_CO_U32_e64, op::V_SUBBREV_U32_e64],
        ]);
        if self.chance(30) {
            self.build(op::V_CMP_LT_I32_e32, &[]);
        }
        let first = self.build(low, &[])?;
        let carry = self.function.inst(first).reg(1)?;
        self.gap_with(30);
        let carry = RegOperand { sub: carry.sub, ..RegOperand::read(carry.reg) };
        self.build(high, &[(Name::SRC2, carry.into())]).map(drop)
    }
}
