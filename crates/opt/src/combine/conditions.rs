//! Conditions that go through a VGPR as 0 or 1, only to become a mask or a scalar again.

use lanefold_mir::{Draft, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Opcode, op};

use super::Combiner;
use super::sources::Operation;
use crate::editor::Step;
use crate::lanes::Masks;
use crate::{Rule, moves};

/// Whether `opcode` tests for equality, or for inequality.
fn tests_equality(opcode: Opcode) -> Option<bool> {
    match opcode {
        op::V_CMP_EQ_U32_e64 | op::V_CMP_EQ_I32_e64 => Some(true),
        op::V_CMP_NE_U32_e64 | op::V_CMP_NE_I32_e64 => Some(false),
        _ => None,
    }
}

impl Combiner<'_, '_> {
    /// The select that makes `operand`, if it is between two constants: the one without and the one
    /// with the lane's bit.
    fn choice(&self, user: Inst, operand: Operand) -> Option<(Operation, [i32; 2])> {
        let select =
            self.producer(user, operand).filter(|select| select.opcode == op::V_CNDMASK_B32_e64)?;
        let [clear, set] =
            [0, 1].map(|number| Some(self.origin(user, select.sources[number]).imm()? as i32));
        Some((select, [clear?, set?]))
    }

    /// Whether `user` only reads the bits of `mask` that belong to the lanes active at `def`.
    fn ignores_other_lanes(&self, def: Inst, mask: RegOperand, user: Inst) -> bool {
        let instruction = self.inst(user);
        let is_mask =
            |position| instruction.reg(position).is_some_and(|used| used.same_place(mask));
        let masks = Masks::of(self.subtarget());
        let is_exec = |position: usize| instruction.operands[position].phys() == Some(masks.exec);
        let reads_own_bit = match instruction.opcode {
            op::V_CNDMASK_B32_e64 => !is_mask(2) && !is_mask(4),
            op::SI_IF => true,
            opcode => opcode == masks.and && (is_exec(1) || is_exec(2)),
        };
        reads_own_bit && self.is_near(def, user)
    }

    /// `V_CMP_NE (V_CNDMASK 0, 1, mask), 0` is the mask in active lanes.
    pub(super) fn test_mask(&mut self, inst: Inst) -> Option<()> {
        let is_equality = tests_equality(self.opcode(inst))?;
        let compare = self.operation(inst)?;
        let ((select, values), constant) = (0..2).find_map(|number| {
            Some((
                self.choice(inst, compare.sources[number])?,
                self.origin(inst, compare.sources[1 - number]).imm()? as i32,
            ))
        })?;
        let [when_clear, when_set] = values.map(|value| (value == constant) == is_equality);
        only_if(when_clear != when_set)?;
        // The mask would stay live beside the number, unless that goes with its last test.
        let number = select.result.reg.virt().filter(|&number| self[number].use_count() <= 16)?;
        only_if(
            self.editor
                .users(number)
                .iter()
                .all(|&user| tests_equality(self.opcode(user)).is_some()),
        )?;

        let (mask, masks, result) =
            (select.sources[2], Masks::of(self.subtarget()), compare.result.reg.virt()?);
        let user = self[result]
            .only_user()
            .filter(|&user| self.ignores_other_lanes(inst, compare.result, user));
        let logic = if when_set { masks.and } else { masks.and_not };
        let step = match user {
            Some(_) if when_set => Step::Replace(inst, moves::copy(self, result, mask.reg()?)),
            Some(user) if self.opcode(user) == masks.and => {
                let mut draft = Draft { opcode: logic, ..self.inst(user).to_draft() };
                draft.operands[1..3].copy_from_slice(&[masks.read_exec(), mask]);
                Step::Replace(user, draft)
            }
            _ => {
                only_if(!self.scc.is_live_after(self.editor, inst))?;
                Step::Replace(
                    inst,
                    self.plain_draft(logic, compare.result, &[masks.read_exec(), mask])?,
                )
            }
        };
        self.commit(Rule::TestMask, vec![step])
    }

    /// `V_READFIRSTLANE (V_CNDMASK a, b, (S_CSELECT -1, 0))` is `S_CSELECT b, a`.
    pub(super) fn select_as_scalar(&mut self, inst: Inst) -> Option<()> {
        only_if(self.opcode(inst) == op::V_READFIRSTLANE_B32)?;
        let first = self.operation(inst)?;
        let (select, [clear, set]) = self.choice(inst, first.sources[0])?;
        let mask = self.producer(inst, select.sources[2])?;
        only_if(
            matches!(mask.opcode, op::S_CSELECT_B32 | op::S_CSELECT_B64)
                && mask.sources[..] == [Operand::Imm(-1), Operand::Imm(0)],
        )?;
        // SCC may be gone by the time of the read, so the scalar is made where the mask is.
        let scalar = self.editor.new_vreg(self.class_of(first.result.reg)?);
        let values = [set, clear].map(|value| Operand::Imm(value.into()));
        let mut made = self.plain_draft(op::S_CSELECT_B32, RegOperand::write(scalar), &values)?;
        made.regs_mut().for_each(|used| *used = used.without(RegFlags::KILLED));
        let copy = moves::copy(self, first.result.reg.virt()?, RegOperand::read(scalar));
        self.commit(
            Rule::ScalarSelect,
            vec![Step::InsertBefore(mask.inst, made), Step::Replace(inst, copy)],
        )
    }
}
