//! Facts about a function that rules ask for, so that no rule scans for them itself.

mod cycles;
mod dominators;
mod liveness;
mod order;
mod users;

pub use cycles::Cycles;
pub use dominators::Dominators;
pub use liveness::{LiveRange, Liveness};
pub use order::DepthFirst;
pub use users::Users;

use crate::{Function, Inst, RegOperand, only_if};

/// The instructions strictly between `from` and `to`, if `to` follows in the same block with at
/// most `limit` others between them. Debug instructions do not count.
pub fn between(
    function: &Function,
    from: Inst,
    to: Inst,
    limit: usize,
) -> Option<impl Iterator<Item = Inst> + Clone> {
    only_if(function.block_of(from) == function.block_of(to))?;
    let count =
        function.code_after(from).take(limit.saturating_add(1)).position(|inst| inst == to)?;
    Some(function.code_after(from).take(count))
}

/// Whether `to` is within `limit` of `from`, as for [`between`], and nothing between them writes
/// `place`.
pub fn is_unchanged_between(
    function: &Function,
    from: Inst,
    to: Inst,
    place: RegOperand,
    limit: usize,
) -> bool {
    between(function, from, to, limit)
        .is_some_and(|mut insts| !insts.any(|inst| function.writes(inst, place)))
}
