//! Facts about a function that rules ask for, so that no rule scans for them itself.

mod cycles;
mod dominators;
mod liveness;
mod order;
mod regions;
mod users;
mod webs;

pub use cycles::Cycles;
pub use dominators::Dominators;
pub use liveness::{LiveRange, Liveness};
pub use order::DepthFirst;
pub use regions::Regions;
pub use users::Users;
pub use webs::{Mention, Point, Site, Web, Webs};

use lanefold_target::reg;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Function, Inst, RegOperand, VReg, only_if};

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

/// Whether exec may hold other lanes after `inst`. A call returns with those that it was given.
#[inline]
pub fn changes_exec(function: &Function, inst: Inst) -> bool {
    let mut written = function.inst(inst).defs().filter_map(|def| def.reg.phys());
    written.any(|register| register.overlaps(reg::EXEC))
}

/// Whether `inst` writes exec at all. Unlike [`changes_exec`], this counts a call whose mask does
/// not preserve it.
#[inline]
pub fn writes_exec(function: &Function, inst: Inst) -> bool {
    function.writes(inst, RegOperand::read(reg::EXEC))
}

/// The writers of each virtual register that has several, as a lowered PHI does.
pub fn shared_defs(function: &Function) -> FxHashMap<VReg, SmallVec<[Inst; 2]>> {
    let mut defs = FxHashMap::<_, SmallVec<_>>::default();
    for inst in function.all_insts() {
        let written = function.inst(inst).defs().filter_map(|def| def.reg.virt());
        let shared = written.filter(|&register| function[register].def_count() > 1);
        shared.for_each(|register| defs.entry(register).or_default().push(inst));
    }
    defs
}
