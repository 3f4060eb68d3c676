//! Writes of M0 that change nothing.

use lanefold_mir::{Inst, Operand, RegOperand, only_if};
use lanefold_target::reg;

use crate::editor::{Editor, Step};
use crate::{Rule, moves};

/// What M0 is known to hold, on a walk through one block.
#[derive(Default)]
pub(super) struct Contents(Option<Operand>);

impl Contents {
    /// Removes `inst` if it moves into M0 what is already there, and else takes note of what it
    /// does to M0.
    #[inline]
    pub fn drop_repeated_write(&mut self, editor: &mut Editor, inst: Inst) -> Option<()> {
        let instruction = editor.inst(inst);
        let is_move_to_m0 = instruction.operands.first().and_then(Operand::phys) == Some(reg::M0)
            && instruction.defs().count() == 1;
        // A bundle is not walked, so it may have written M0 unseen.
        let after_bundle =
            || editor.previous_inst(inst).is_some_and(|previous| editor.is_bundled(previous));
        if !is_move_to_m0 {
            self.0.take_if(|_| editor.writes(inst, RegOperand::read(reg::M0)) || after_bundle());
            return None;
        }
        let value = moves::source_of(instruction).and_then(|source| match source {
            Operand::Reg(register) => {
                let never_changes = editor[register.reg.virt()?].def_count() <= 1;
                never_changes.then(|| {
                    RegOperand { sub: register.sub, ..RegOperand::read(register.reg) }.into()
                })
            }
            constant => Some(constant),
        });

        only_if(
            std::mem::replace(&mut self.0, value) == value && value.is_some() && !after_bundle(),
        )?;
        editor.commit(Rule::RepeatedM0, &[Step::Remove(inst)])
    }
}
