//! The sequences that rules look for, each with the near misses that must stop its rule.

mod accumulators;
mod allocated;
mod chains;
mod encodings;
mod folds;
mod leftovers;
mod masks;

use lanefold_mir::{Inst, Operand, RegOperand};
use lanefold_target::{Name, Opcode};

use super::{Builder, Stage};

/// Adds a sequence, or gives `None` if it does not suit the GPU; it may have added a part by then.
type Shape<'c> = fn(&mut Builder<'c>) -> Option<()>;

impl<'c> Builder<'c> {
    pub(super) fn shape(&mut self) {
        let shapes: &[Shape<'c>] = match self.stage {
            Stage::Ssa => &[
                Self::clamp,
                Self::clamp,
                Self::scale,
                Self::scale,
                Self::select_same,
                Self::mask_low_half,
                Self::bits_of_constants,
                Self::read_lane,
                Self::write_m0,
                Self::stack_access,
                Self::stack_arithmetic,
                Self::memory_access,
                Self::carry_chain,
                Self::matrix_of_splat,
                Self::tuple_to_agprs,
                Self::tuple_from_agprs,
                Self::load_to_agprs,
                Self::phis_of_agpr,
                Self::chain,
                Self::chain,
                Self::chain,
                Self::chain,
                Self::wide_operation,
                Self::indexed_access,
                Self::retested_condition,
            ],
            Stage::Unlowered | Stage::Virtual => &[
                Self::swap,
                Self::copy_of_exec,
                Self::copy_of_exec,
                Self::memory_access,
                Self::carry_chain,
                Self::scalar_with_literal,
            ],
            Stage::Physical => &[
                Self::swap,
                Self::swap,
                Self::scalar_with_literal,
                Self::scalar_with_literal,
                Self::literal_move,
                Self::literal_multiply_add,
                Self::competing_masks,
                Self::competing_masks,
                Self::compare_into_exec,
                Self::discarded_carry,
                Self::negated_source,
                Self::scalar_special_literal,
                Self::scalar_special_literal,
                Self::repeated_literal,
                Self::alu_chains,
                Self::alu_chains,
                Self::alu_chains,
                Self::image_load,
                Self::memory_access,
                Self::carry_chain,
                Self::exec_at_block_end,
                Self::exec_at_block_end,
                Self::exec_at_block_end,
                Self::compare_and_save,
                Self::move_twice,
                Self::move_twice,
                Self::move_halves,
                Self::move_between,
                Self::move_between,
                Self::chain_of_masks,
                Self::test_of_result,
                Self::compare_and_save,
            ],
        };
        (0..4).find_map(|_| self.pick(shapes)(self));
    }

    /// Adds an instruction whose result is meant for the rest of the shape alone.
    fn private(&mut self, opcode: Opcode, given: &[(Name, Operand)]) -> Option<RegOperand> {
        let inst = self.build(opcode, given)?;
        self.hide_result(inst)
    }

    /// Keeps other code from reading the result of `inst`, most of the time.
    fn hide_result(&mut self, inst: Inst) -> Option<RegOperand> {
        let result = self.result_of(inst)?;
        if self.chance(85) {
            self.pool.retain(|held| held.register != result);
        }
        Some(result)
    }
}
