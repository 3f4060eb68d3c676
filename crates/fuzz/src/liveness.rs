//! What follows from the code: the edges between blocks, live-in lists, `dead` and `killed`.

use std::sync::LazyLock;

use lanefold_mir::analysis::Liveness;
use lanefold_mir::{CERTAIN, Function, Inst, LiveIn, Operand, RegFlags, RegOperand, Successor};
use lanefold_target::{Bank, PhysReg, UnitSet, reg};

/// Works all of it out anew. A flag that is true is set if `sets_flag` says so.
pub(crate) fn complete(function: &mut Function, mut sets_flag: impl FnMut() -> bool) {
    connect(function);
    function.environment.properties.tracks_liveness = false;
    let liveness = Liveness::of(function);
    for block in function.blocks() {
        let mut live = liveness.live_out(function, block);
        for inst in function.insts_backward(block).collect::<Vec<_>>() {
            for position in 0..function.inst(inst).operands.len() {
                let Some(operand) = function.inst(inst).reg(position) else { continue };
                let flag = if operand.is_def() { RegFlags::DEAD } else { RegFlags::KILLED };
                let is_set = ends_here(function, inst, operand, &live) && sets_flag();
                let flagged = if is_set { operand.with(flag) } else { operand.without(flag) };
                function.set_operand(inst, position, flagged.into());
            }
            Liveness::step_back(function, inst, &mut live);
        }
        let listed = LISTED.iter().copied().filter(|&register| {
            live.overlaps(register) && !function.environment.reserved.overlaps(register)
        });
        function[block].live_ins = listed.map(|reg| LiveIn { reg, lanes: u64::MAX }).collect();
    }
    function.environment.properties.tracks_liveness = true;
}

/// The registers that a live-in list can have.
static LISTED: LazyLock<Vec<PhysReg>> = LazyLock::new(|| {
    let files = [(reg::SGPR0, 96), (reg::VGPR0, 256), (reg::AGPR0, 64)].into_iter();
    let general = files.flat_map(|(first, count)| (0..count).map(move |at| first.tuple_at(at, 1)));
    general.flatten().chain([reg::VCC_LO, reg::VCC_HI, reg::SCC]).collect()
});

/// Gives each block the edges that its branches imply, and no live-ins.
pub(crate) fn connect(function: &mut Function) {
    for block in function.blocks() {
        let data = &mut function[block];
        (data.successors, data.predecessors, data.live_ins) = Default::default();
    }
    for block in function.blocks() {
        let code = function.insts(block).map(|inst| function.inst(inst));
        let named = code.filter(|inst| !inst.is_phi()).flat_map(|inst| inst.operands);
        let mut targets: Vec<_> =
            named.filter_map(Operand::block).chain(function.fallthrough(block)).collect();
        targets.dedup();
        for &target in &targets {
            let probability = CERTAIN / targets.len() as u32;
            function[block].successors.push(Successor { block: target, probability });
            function[target].predecessors.push(block);
        }
    }
}

/// Whether nothing reads the value of `operand` after `inst`, where the units `live` are needed.
fn ends_here(function: &Function, inst: Inst, operand: RegOperand, live: &UnitSet) -> bool {
    let instruction = function.inst(inst);
    if let Some(register) = operand.reg.phys() {
        // A later write may leave some lanes or one half of a vector register as they are.
        let may_show = operand.is_def() && register.bank() != Bank::Scalar;
        return !may_show
            && !live.overlaps(register)
            && !function.environment.reserved.overlaps(register);
    }
    let Some(data) = operand.reg.virt().map(|register| &function[register]) else { return false };
    let home = data.only_def().and_then(|def| function.block_of(def));
    match operand.is_def() {
        true => data.use_count() == 0 && home.is_some(),
        false => data.use_count() == 1 && home == function.block_of(inst) && !instruction.is_phi(),
    }
}
