//! 64-bit arithmetic of which only the low dword is used.

use lanefold_mir::{Inst, Operand, RegFlags, RegOperand, VReg, only_if};
use lanefold_target::{SubReg, classes, op};

use super::Combiner;
use crate::editor::Step;
use crate::{Rule, moves};

/// How many users of a register, and of users of those, are looked at.
const MAX_USERS: u32 = 8;
const MAX_DEPTH: u32 = 4;

impl Combiner<'_, '_> {
    /// Whether anything may depend on the high dword of a 64-bit register.
    fn needs_high_dword(&mut self, register: VReg, depth: u32) -> bool {
        if depth == 0 || self[register].use_count() > MAX_USERS {
            return true;
        }
        self.editor.users(register).into_iter().any(|user| {
            let instruction = self.inst(user);
            let reads_only = |parts: &[SubReg]| {
                instruction
                    .regs()
                    .all(|used| used.reg != register.into() || parts.contains(&used.sub))
            };
            if reads_only(&[SubReg::SUB0]) {
                return false;
            }
            // A carry only goes up, so the high dword of a source only reaches that of the result.
            let passes_it_on = match instruction.opcode {
                op::COPY => instruction.reg(0).and_then(|copy| self.bits_of(copy)) == Some(64),
                op::V_LSHL_ADD_U64_e64 | op::V_MAD_U64_U32_e64 | op::V_MAD_U64_U32_gfx11_e64 => {
                    self.operation(user).is_some()
                }
                _ => false,
            };
            let result = moves::sole_result(self, user)
                .filter(|_| passes_it_on && reads_only(&[SubReg::SUB0, SubReg::NONE]));
            result.is_none_or(|result| self.needs_high_dword(result, depth - 1))
        })
    }

    /// `V_LSHL_ADD_U64` becomes its 32-bit counterpart.
    pub(super) fn drop_high_half(&mut self, inst: Inst) -> Option<()> {
        only_if(self.opcode(inst) == op::V_LSHL_ADD_U64_e64)?;
        let wide = self.operation(inst)?;
        let shift = wide.sources[1].imm().filter(|shift| (0..=4).contains(shift))?;
        only_if(!self.needs_high_dword(wide.result.reg.virt()?, MAX_DEPTH))?;
        let [a, b] =
            [0, 2].map(|number| Some(self.origin(inst, self.dword(wide.sources[number], 0)?)));
        let [low, high] = [0; 2].map(|_| self.editor.new_vreg(classes::VGPR_32));
        let narrow = match shift {
            0 => self.plain_draft(op::V_ADD_U32_e64, RegOperand::write(low), &[a?, b?])?,
            _ => self.plain_draft(
                op::V_LSHL_ADD_U32_e64,
                RegOperand::write(low),
                &[a?, Operand::Imm(shift), b?],
            )?,
        };
        let parts = [RegOperand::read(low), RegOperand::read(high).with(RegFlags::UNDEF)];
        let indices =
            [SubReg::dword(0)?, SubReg::dword(1)?].map(|index| Operand::Imm(index.number()));
        let tuple = [wide.result.into(), parts[0].into(), indices[0], parts[1].into(), indices[1]];
        let tuple = self.editor.draft(op::REG_SEQUENCE, tuple);
        self.commit(
            Rule::LowDword,
            vec![Step::InsertBefore(inst, narrow), Step::Replace(inst, tuple)],
        )
    }
}
