//! What an instruction computes, and where its sources come from.

use std::iter::successors;

use lanefold_mir::analysis::is_unchanged_between;
use lanefold_mir::{Draft, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, Kind, Name, Opcode, OpcodeMap, OperandType, SubReg, op, reg};
use smallvec::SmallVec;

use super::{Combiner, WINDOW};
use crate::lanes::Masks;
use crate::moves;

/// An instruction without modifiers, whose one live result is virtual.
pub(super) struct Operation {
    pub inst: Inst,
    /// The 64-bit encoding, if it has two.
    pub opcode: Opcode,
    pub result: RegOperand,
    pub sources: SmallVec<[Operand; 3]>,
}

impl Combiner<'_, '_> {
    /// `inst` as an operation, whatever becomes of its other results.
    pub(super) fn any_operation(&self, inst: Inst) -> Option<Operation> {
        let instruction = self.inst(inst);
        let opcode = instruction.opcode;
        only_if(
            opcode.is(Kind::VALU | Kind::SALU)
                && !opcode.is(Kind::SDWA | Kind::DPP | Kind::VOP3P | Kind::SOPK),
        )?;
        let result = RegOperand::write(moves::sole_result(self, inst)?);
        let mut sources = SmallVec::new();
        for (declared, operand) in
            opcode.operands().iter().zip(instruction.operands).skip(opcode.def_count())
        {
            match declared.name {
                Name::SRC0 | Name::SRC1 | Name::SRC2 => sources.push(operand.plain()),
                _ => only_if(
                    *operand == Operand::Imm(0) && !matches!(declared.ty, OperandType::Literal(_)),
                )?,
            }
        }
        let is_stable = |source: &Operand| match *source {
            Operand::Reg(used) => {
                !used.is(RegFlags::UNDEF)
                    && used.reg.virt().is_some_and(|used| self[used].def_count() == 1)
            }
            other => other.imm().is_some(),
        };
        only_if(
            sources.iter().all(is_stable)
                && instruction.extra_implicit().is_empty()
                && !instruction.may_trap(),
        )?;
        // The short encoding of a select or a carry reads VCC in place of a source.
        only_if(!opcode.implicit_uses().contains(&reg::VCC) && self.is_editable(inst))?;
        Some(Operation {
            inst,
            opcode: opcode.mapped(OpcodeMap::ToE64).unwrap_or(opcode),
            result,
            sources,
        })
    }

    pub(super) fn operation(&self, inst: Inst) -> Option<Operation> {
        let is_unread = |result| moves::is_unread(self, result);
        self.any_operation(inst).filter(|_| self.inst(inst).defs().skip(1).all(is_unread))
    }

    /// Whether the sources of `def` are still at `user` what they were at `def`. They are not after
    /// a loop, which the wave goes round again for other lanes.
    pub(super) fn sees_sources_of(&self, user: Inst, def: Inst) -> bool {
        let (Some(from), Some(to)) = (self.block_of(def), self.block_of(user)) else {
            return false;
        };
        self.cycles.innermost(from).is_none_or(|header| self.cycles.holds(header, to))
    }

    /// Whether `to` follows `from` closely, for the same lanes and in the same float mode.
    pub(super) fn is_near(&self, from: Inst, to: Inst) -> bool {
        [reg::EXEC, reg::MODE]
            .iter()
            .all(|&state| is_unchanged_between(self, from, to, RegOperand::read(state), WINDOW))
    }

    /// Where a copy, a move or a tuple took the bits of `operand` from.
    fn one_step_back(&self, user: Inst, operand: RegOperand) -> Option<Operand> {
        let def =
            moves::definition(self, operand).filter(|&def| self.sees_sources_of(user, def))?;
        let (instruction, bits) = (self.inst(def), self.bits_of(operand)?);
        let (source, offset) = match instruction.opcode {
            op::REG_SEQUENCE => instruction.operands[1..].chunks_exact(2).find_map(|part| {
                let index = SubReg::from_number(part[1].imm()?)?;
                let offset = operand.sub.offset().checked_sub(index.offset())?;
                (offset + bits <= index.bits()).then_some((part[0], offset))
            })?,
            op::WWM_COPY => return None,
            _ => (moves::source_of(instruction)?, operand.sub.offset()),
        };
        let Operand::Reg(source) = source else {
            return moves::part_of_constant(source.imm()?, operand.sub).map(Operand::Imm);
        };
        let is_usable = !source.is(RegFlags::UNDEF)
            && self[source.reg.virt()?].def_count() == 1
            && matches!(self.bank_of(source.reg)?, Bank::Vector | Bank::Scalar)
            && (self.bank_of(source.reg) == Some(Bank::Scalar)
                || self.bank_of(operand.reg) != Some(Bank::Scalar))
            && offset + bits <= self.bits_of(source)?;
        only_if(is_usable).and_then(|()| self.part(source.plain(), offset, bits)).map(Operand::Reg)
    }

    /// `bits` bits of a register operand, from `offset` on.
    pub(super) fn part(&self, whole: RegOperand, offset: u32, bits: u32) -> Option<RegOperand> {
        let (start, class) = (whole.sub.offset() + offset, self.class_of(whole.reg)?);
        let sub = if start == 0 && bits == class.bits() {
            SubReg::NONE
        } else {
            SubReg::from_range(start, bits)?
        };
        (sub.is_none() || class.has_part(sub)).then_some(RegOperand { sub, ..whole })
    }

    /// Dword `number` of a 64-bit source.
    pub(super) fn dword(&self, source: Operand, number: u32) -> Option<Operand> {
        match source {
            Operand::Reg(whole) => self.part(whole, 32 * number, 32).map(Operand::Reg),
            _ => moves::part_of_constant(source.imm()?, SubReg::dword(number)?).map(Operand::Imm),
        }
    }

    /// `operand`, and each earlier operand that has the same value at `user`.
    pub(super) fn aliases(
        &self,
        user: Inst,
        operand: Operand,
    ) -> impl Iterator<Item = Operand> + Clone {
        successors(Some(operand), move |later| self.one_step_back(user, later.reg()?))
            .take(moves::LONGEST_CHAIN)
    }

    /// The earliest of the [`aliases`](Self::aliases).
    pub(super) fn origin(&self, user: Inst, operand: Operand) -> Operand {
        self.aliases(user, operand).last().unwrap_or(operand)
    }

    /// The operation that makes the whole of `operand`, if `user` could read its sources.
    pub(super) fn producer(&self, user: Inst, operand: Operand) -> Option<Operation> {
        let origin = self.origin(user, operand).reg().filter(|origin| origin.sub.is_none())?;
        self.operation(
            moves::definition(self, origin).filter(|&def| self.sees_sources_of(user, def))?,
        )
    }

    /// An instruction without modifiers. A second result is a new mask that nothing reads.
    pub(super) fn plain_draft(
        &mut self,
        opcode: Opcode,
        result: RegOperand,
        sources: &[Operand],
    ) -> Option<Draft> {
        only_if(self.subtarget().can_encode(opcode))?;
        let (mut sources, mut operands) =
            (sources.iter().copied(), SmallVec::<[Operand; 8]>::new());
        for (position, declared) in opcode.operands().iter().enumerate() {
            let class = declared.class(self.subtarget());
            let early =
                if declared.early_clobber { RegFlags::EARLY_CLOBBER } else { RegFlags::empty() };
            operands.push(match class {
                _ if position == 0 => result.with(early).into(),
                Some(_) if position < opcode.def_count() => {
                    let unread = self.editor.new_vreg(Masks::of(self.subtarget()).class);
                    RegOperand::write(unread).with(RegFlags::DEAD).into()
                }
                Some(_) => sources.next()?,
                None => Operand::Imm(0),
            });
        }
        let mut draft = self.editor.draft(opcode, operands);
        let implicit_results =
            draft.regs_mut().filter(|written| written.is_def() && written.is(RegFlags::IMPLICIT));
        implicit_results.for_each(|written| *written = written.with(RegFlags::DEAD));
        Some(draft)
    }
}
