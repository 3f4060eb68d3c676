//! Moves that go because their readers can take the source, or their writer the result.

use lanefold_mir::{Draft, Inst, Instruction, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Format, Kind, PhysReg, Property, op, reg};

use super::backward::Sweep;
use super::instructions::{Move, is_fixed, keeps_to_lanes, may_keep_result};
use crate::Rule;
use crate::commute::commuted;
use crate::editor::Step;
use crate::size::{bytes, growth};

/// Whether other registers would do as well for the operands of `instruction`.
fn takes_any_register(instruction: Instruction) -> bool {
    let opcode = instruction.opcode;
    let is_scalar = opcode.is(Kind::SOP1 | Kind::SOP2 | Kind::SOPC | Kind::SOPK | Kind::SMEM)
        && !opcode.has(Property::CALL | Property::TERMINATOR)
        && !instruction.reads(reg::M0);
    let is_vector = keeps_to_lanes(instruction) && opcode != op::COPY && !opcode.is(Kind::IMAGE);
    (is_scalar || is_vector) && instruction.extra_implicit().is_empty()
}

/// Whether a result that is written early would destroy a source.
fn clobbers_source(instruction: Instruction) -> bool {
    let mut early = instruction.defs().filter(|result| result.is(RegFlags::EARLY_CLOBBER));
    early.any(|result| instruction.reads_part(result))
}

impl Sweep<'_, '_> {
    /// `reader` with `new` in place of each read of `old`.
    fn reading(&self, reader: Inst, old: PhysReg, new: Operand) -> Option<Draft> {
        let instruction = self.editor.inst(reader);
        only_if(takes_any_register(instruction) && !is_fixed(self.editor, reader))?;
        let substituted = |instruction: Instruction| {
            let mut draft = instruction.to_draft();
            for (position, operand) in draft.operands.iter_mut().enumerate() {
                let is_read =
                    |used: &RegOperand| !used.is_def() && used.overlaps(RegOperand::read(old));
                let Some(used) = operand.reg().filter(is_read) else { continue };
                let declared = instruction.opcode.operands().get(position)?;
                // Narrow and packed sources read a constant differently from a register.
                let reads_same_bits = new.is_reg()
                    || matches!(
                        declared.ty.format()?,
                        Format::I32 | Format::F32 | Format::I64 | Format::F64
                    );
                only_if(used.reg == old.into() && reads_same_bits)?;
                only_if(instruction.tied_result(position).is_none())?;
                *operand = new;
            }
            (!clobbers_source(draft.view()) && self.editor.allows(reader, &draft)).then_some(draft)
        };
        substituted(instruction)
            .or_else(|| substituted(commuted(self.editor.subtarget(), instruction)?.view()))
    }

    /// Removes each move whose last reader is `inst`, if all its readers can take its source.
    pub(super) fn forward_moves(&mut self, inst: Inst) -> Option<()> {
        let opcode = self.editor.opcode(inst);
        for position in opcode.def_count()..opcode.operands().len() {
            let source = self.editor.inst(inst).operands.get(position).and_then(Operand::phys);
            if let Some(source) = source.filter(|&source| self.moved.covers(source)) {
                self.forward(inst, source);
            }
        }
        Some(())
    }

    fn forward(&mut self, last: Inst, register: PhysReg) -> Option<()> {
        only_if(!self.is_needed(register) || self.editor.writes(last, RegOperand::read(register)))?;
        let def = self.writer(last, register)?;
        let Move { source, .. } =
            Move::of(self.editor, def).filter(|copy| copy.result == register)?;
        only_if(source.phys().is_none_or(|source| self.is_kept(def, last, source)))?;
        let (mut steps, mut added) =
            (vec![Step::Remove(def)], -bytes(self.editor, self.editor.inst(def)));
        for reader in self.readers(def, register, last)? {
            let draft = self.reading(reader, register, source)?;
            added += growth(self.editor, reader, &draft);
            steps.push(Step::Replace(reader, draft));
        }
        only_if(added <= 0)?;
        self.commit(Rule::ForwardMove, &steps)
    }

    /// `t = OP a, b; d = MOV t` becomes `d = OP a, b`.
    pub(super) fn write_in_place(&mut self, inst: Inst) -> Option<()> {
        let Move { result, source } = Move::of(self.editor, inst)?;
        let source = source.phys().filter(|source| source.bank() == result.bank())?;
        only_if(
            !self.is_needed(source) && !source.overlaps(result) && !result.overlaps(reg::EXEC),
        )?;
        only_if(!self.editor.environment.reserved.overlaps(result))?;
        let def = self.writer(inst, source)?;
        let instruction = self.editor.inst(def);
        only_if(takes_any_register(instruction) && !may_keep_result(instruction))?;
        let is_tied = |position| instruction.tied_result(position) == Some(0);
        only_if(
            instruction.opcode.def_count() > 0 && !(0..instruction.operands.len()).any(is_tied),
        )?;
        let place = RegOperand::read(result);
        let mut draft = instruction.to_draft();
        let written = draft.operands[0].reg_mut().filter(|written| written.reg == source.into())?;
        (written.reg, written.flags) = (result.into(), written.flags - RegFlags::RENAMABLE);
        only_if(
            !clobbers_source(draft.view()) && !instruction.defs().any(|def| def.overlaps(place)),
        )?;
        only_if(self.is_untouched(def, inst, result))?;

        let mut steps = vec![Step::Replace(def, draft), Step::Remove(inst)];
        for reader in self.readers(def, source, inst)?.into_iter().filter(|&other| other != inst) {
            steps.push(Step::Replace(reader, self.reading(reader, source, place.into())?));
        }
        self.commit(Rule::WriteInPlace, &steps)
    }
}
