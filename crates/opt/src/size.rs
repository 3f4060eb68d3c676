//! Sizes in bytes, signed so that rules can weigh one form against another.

use lanefold_mir::{Draft, Function, Inst, Instruction, encoded_bytes};

/// The [`encoded_bytes`] of `instruction`.
#[inline]
pub(crate) fn bytes(function: &Function, instruction: Instruction) -> i32 {
    encoded_bytes(function.subtarget(), instruction) as i32
}

/// How many more bytes `draft` takes than `inst`.
#[inline]
pub(crate) fn growth(function: &Function, inst: Inst, draft: &Draft) -> i32 {
    bytes(function, draft.view()) - bytes(function, function.inst(inst))
}
