//! One instruction, with each operand chosen by what the tables declare for it.

use lanefold_mir::modifier::{ABS, NEG, OP_SEL, OP_SEL_HI, RESULT_HIGH, SIGN_EXTEND};
use lanefold_mir::{Draft, Inst, InstFlags, Operand, RegFlags, RegOperand, legality};
use lanefold_target::{Bank, Format, Kind, Name, Opcode, OperandInfo, OperandType, Trait, op, reg};

use super::{Builder, Stage};

fn is_float(format: Format) -> bool {
    use Format::*;
    !matches!(format, I16 | I32 | I64 | PackedI16 | PackedI32 | TwoDwords)
}

impl Builder<'_> {
    /// Narrows the classes of registers so that `draft` can be encoded, if that is enough.
    fn make_legal(&mut self, draft: &Draft) -> Option<()> {
        let narrowings = legality::check(&self.function, draft.view(), 0..draft.operands.len())?;
        narrowings
            .into_iter()
            .for_each(|(register, class)| self.function.set_class(register, class));
        Some(())
    }

    /// Adds the instruction, if it can be encoded.
    pub(super) fn try_emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Option<Inst> {
        let draft = self.draft(opcode, operands);
        self.make_legal(&draft)?;
        Some(self.push(draft))
    }

    /// The file and the size of a register for `declared`, if it takes one.
    fn slot(&mut self, declared: &OperandInfo) -> Option<(Bank, u32)> {
        let class = declared.class(&self.subtarget)?;
        let bank = match class.bank() {
            Bank::VectorOrScalar if self.chance(30) => Bank::Scalar,
            Bank::VectorOrScalar | Bank::VectorOrAccumulator => Bank::Vector,
            bank => bank,
        };
        Some((bank, class.bits().max(if bank == Bank::Scalar { 32 } else { 16 })))
    }

    fn source(&mut self, opcode: Opcode, declared: &OperandInfo, bank: Bank, bits: u32) -> Operand {
        let format = declared.ty.format();
        let is_mask = opcode.is(Kind::VALU) && declared.name == Name::SRC2 && format.is_none();
        if is_mask && bank == Bank::Scalar {
            return self.condition().into();
        }
        let in_register = if self.stage == Stage::Ssa { 33 } else { 10 };
        let value = self.constant(format.unwrap_or(Format::I32), bits);
        match format {
            Some(format) if self.chance(if self.stage == Stage::Ssa { 10 } else { 25 }) => {
                let unused = 64 - format.bits().min(bits).max(16);
                // Instruction selection writes the bits of a 16-bit float without a sign.
                let is_unsigned = matches!(format, Format::F16 | Format::Bf16);
                Operand::Imm(if is_unsigned { value & 0xffff } else { value << unused >> unused })
            }
            _ if self.chance(if format.is_some() { in_register } else { in_register / 2 }) => {
                let register = self.holding(bank, bits, value);
                if self.chance(15) {
                    self.keep(register);
                }
                self.gap();
                register.into()
            }
            _ if bits == 32 && !self.function.frame.is_empty() && self.chance(10) => {
                self.stack_address(bank).into()
            }
            Some(_) if bank == Bank::Scalar && self.chance(8) => {
                let special = match bits {
                    32 => self.pick(&[reg::VCC_LO, reg::EXEC_LO, reg::M0, reg::VCC_HI]),
                    _ if self.subtarget.is_wave32() => return self.value(bank, bits).into(),
                    _ => self.pick(&[reg::VCC, reg::EXEC]),
                };
                let is_reserved = special == reg::VCC_HI && self.subtarget.is_wave32();
                RegOperand::read(if is_reserved { reg::VCC_LO } else { special }).into()
            }
            _ => self.indirect_value(bank, bits).into(),
        }
    }

    /// The modifiers of the source at `position`.
    fn modifiers(&mut self, opcode: Opcode, position: usize, is_plain: bool) -> i64 {
        let Some(source) = opcode.operands().get(position) else { return 0 };
        let format = source.ty.format();
        let takes_sign = format.map_or(opcode.result_format().is_some(), is_float)
            || opcode.name().starts_with("V_CNDMASK") && !opcode.is(Kind::SDWA);
        let signs = if takes_sign { NEG | ABS } else { 0 };
        let (plain, possible) = if opcode.is(Kind::VOP3P) && !opcode.is(Kind::DOT) {
            let is_mixed = opcode.name().contains("_MIX");
            let plain = if is_mixed && self.chance(50) { 0 } else { OP_SEL_HI };
            (plain, signs | OP_SEL | OP_SEL_HI)
        } else if opcode.is(Kind::VOP3P) || opcode.is(Kind::PACKED) {
            (if opcode.is(Kind::PACKED) { OP_SEL_HI } else { 0 }, 0)
        } else if opcode.is(Kind::SDWA) && !takes_sign {
            (0, SIGN_EXTEND)
        } else {
            // A true16 operand says which half it means by its register.
            let selects = opcode.is(Kind::VOP3_OPSEL) && !opcode.has_trait(Trait::TRUE16);
            let reads_half = selects && format.is_some_and(|format| format.bits() == 16);
            let writes_half = reads_half
                && source.name == Name::SRC0
                && self.stage == Stage::Physical
                && opcode
                    .name()
                    .split('_')
                    .find(|word| word.len() == 3 && word.ends_with(['6', '2']))
                    .is_some_and(|ty| ty.ends_with("16"));
            (0, signs | (OP_SEL * i64::from(reads_half)) | (RESULT_HIGH * i64::from(writes_half)))
        };
        if is_plain || self.chance(40) { plain } else { plain ^ self.rng.i64(0..32) & possible }
    }

    /// An operand that is neither a register nor a source.
    fn field(&mut self, opcode: Opcode, position: usize, is_plain: bool) -> i64 {
        let declared = &opcode.operands()[position];
        let after_control = opcode.position(Name::DPP_CTRL).and_then(|at| position.checked_sub(at));
        let clamps = opcode.is(Kind::FP_CLAMP | Kind::INT_CLAMP | Kind::CLAMP_LO)
            && !opcode.name().contains("_CMP");
        match (declared.name, declared.ty) {
            (_, OperandType::Literal(16)) => self.constant(Format::F16, 32) & 0xffff,
            (_, OperandType::Literal(_)) => self.constant(Format::F32, 32),
            (name, _) if Name::MODIFIERS.contains(&name) => {
                self.modifiers(opcode, position + 1, is_plain)
            }
            (Name::CLAMP, _) => (clamps && !is_plain && self.chance(35)).into(),
            (Name::OMOD, _) if !is_plain && opcode.result_format().is_some() && self.chance(25) => {
                self.rng.i64(1..4)
            }
            (Name::DST_SEL | Name::SRC0_SEL | Name::SRC1_SEL, _) => self.rng.i64(0..9).min(6),
            (Name::DST_UNUSED, _) => self.rng.i64(0..2),
            (Name::SIMM16, _) if opcode.takes_unsigned_16() => self.rng.u16(..).into(),
            (Name::SIMM16, _) => self.constant(Format::I16, 16),
            (Name::BITOP3, _) => self.rng.i64(0..256),
            (Name::OFFSET, _) if !opcode.name().starts_with("FLAT") => self.pick(&[0, 0, 4, 16]),
            (Name::DPP_CTRL, _) => self.pick(&[0xb1, 0x1b, 0x00, 0x101, 0x111, 0x123, 0x140]),
            // The masks of rows and banks, and bound_ctrl.
            _ if matches!(after_control, Some(1 | 2)) => self.pick(&[15, 15, 15, 5]),
            _ if after_control == Some(3) => self.rng.i64(0..2),
            _ => 0,
        }
    }

    fn result_for(&mut self, opcode: Opcode, declared: &OperandInfo) -> Option<RegOperand> {
        let (bank, bits) = self.slot(declared)?;
        let is_mask = opcode.is(Kind::VALU) && declared.name == Name::SDST;
        let in_vcc = if self.stage == Stage::Physical { 60 } else { 12 };
        Some(if is_mask && bits == self.wave_size() && self.chance(in_vcc) {
            self.vcc()
        } else if declared.early_clobber {
            self.fresh(bank, bits).with(RegFlags::EARLY_CLOBBER)
        } else {
            self.result(bank, bits)
        })
    }

    /// Replaces a source with a plain register that holds its value or another, as instruction
    /// selection does when there are too many constants and scalars.
    fn simplify_source(&mut self, draft: &mut Draft, position: usize) -> Option<()> {
        let declared = &draft.opcode.operands()[position];
        let class = declared.class(&self.subtarget)?;
        let bank = match class.bank() {
            Bank::VectorOrScalar | Bank::VectorOrAccumulator => Bank::Vector,
            bank => bank,
        };
        draft.operands[position] = match draft.operands[position] {
            Operand::Imm(value) if self.stage != Stage::Physical => {
                let unused = 64u32.saturating_sub(class.bits());
                self.holding(bank, class.bits(), value << unused >> unused)
            }
            Operand::Reg(source) if self.bank(source) == bank && source.reg.virt().is_some() => {
                return None;
            }
            Operand::Reg(source) if self.bits(source) == class.bits() && bank == Bank::Vector => {
                self.copied(bank, source)
            }
            _ => self.value(bank, class.bits()),
        }
        .into();
        Some(())
    }

    /// Adds an instruction with the operands that are `given` by name, and random ones for the
    /// rest.
    pub(super) fn build(&mut self, opcode: Opcode, given: &[(Name, Operand)]) -> Option<Inst> {
        let is_plain = self.chance(if given.is_empty() { 60 } else { 85 });
        let given_for = |declared: &OperandInfo| {
            given.iter().find(|(name, _)| *name == declared.name).map(|&(_, operand)| operand)
        };
        let mut operands = vec![Operand::Imm(0); opcode.operands().len()];
        let mut free = Vec::new();
        // Results come last, so that no source is one of them before it is written.
        let (results, sources) = opcode.operands().split_at(opcode.def_count());
        for (position, declared) in (results.len()..).zip(sources) {
            operands[position] = match (given_for(declared), self.slot(declared)) {
                (Some(operand), _) => operand,
                (None, None) => Operand::Imm(self.field(opcode, position, is_plain)),
                (None, Some(_)) if declared.tied_to().is_some() && self.stage != Stage::Ssa => {
                    continue;
                }
                (None, Some((bank, bits))) => {
                    free.push(position);
                    self.source(opcode, declared, bank, bits)
                }
            };
        }
        for (position, declared) in results.iter().enumerate() {
            let tied = opcode.operands().iter().position(|info| info.tied_to() == Some(position));
            operands[position] = match (given_for(declared), tied) {
                (Some(operand), _) => operand,
                (None, Some(tied)) if self.stage != Stage::Ssa => {
                    let (bank, bits) = self.slot(declared)?;
                    operands[tied] = self.value(bank, bits).into();
                    operands[tied]
                }
                _ => self.result_for(opcode, declared)?.into(),
            };
        }

        let mut draft = self.draft(opcode, &operands);
        if self.chance(50) {
            self.rng.shuffle(&mut free);
        }
        while self.make_legal(&draft).is_none() {
            self.simplify_source(&mut draft, free.pop()?);
        }
        if opcode.implicit_uses().contains(&reg::SCC) && !self.has_scc {
            let sources = [self.value(Bank::Scalar, 32).into(), Operand::Imm(self.rng.i64(0..9))];
            self.emit(op::S_CMP_GT_I32, &sources);
        }
        if opcode.result_format().is_some() && self.chance(15) {
            draft.flags |= InstFlags::NSZ;
        }
        for result in draft.operands[..results.len()].iter().filter_map(Operand::reg) {
            self.keep(result);
        }
        Some(self.push(draft))
    }

    /// The first result of `inst`, as an operand that reads it.
    pub(super) fn result_of(&self, inst: Inst) -> Option<RegOperand> {
        let result = self.function.inst(inst).defs().next()?;
        Some(RegOperand { flags: RegFlags::empty(), ..result })
    }

    /// The same as [`build`](Self::build), but gives the first result.
    pub(super) fn compute(
        &mut self,
        opcode: Opcode,
        given: &[(Name, Operand)],
    ) -> Option<RegOperand> {
        let inst = self.build(opcode, given)?;
        self.result_of(inst)
    }

    pub(super) fn any_instruction(&mut self) {
        let families = &self.catalog.families;
        if !families.is_empty() {
            let family = &families[self.rng.usize(..families.len())];
            let opcode = self.pick(family);
            self.build(opcode, &[]);
        }
    }
}
