//! `si-fold-operands`: works constants, addresses and copies into the instructions that use them.
//!
//! Blocks are walked depth first, so a value is visited before its users and folds cascade in one
//! walk.

mod accumulators;
mod arithmetic;
mod forward;
mod m0;
mod mode;
mod output_modifiers;
mod packed;
mod place;
mod stack;
mod transfers;
mod tuples;

use lanefold_mir::analysis::{Cycles, DepthFirst, LiveRange, is_unchanged_between};
use lanefold_mir::{Function, Inst, RegOperand};
use lanefold_target::{Property, op, reg};

use mode::ModeWrites;
pub(crate) use packed::reads_constant_as_written;

use crate::editor::Editor;
use crate::moves;

/// How far apart two instructions may be for a rule to look at all that lies between them.
const WINDOW: usize = 20;

/// Analyses that few functions need, made when a rule first asks. No rule here changes the graph of
/// blocks, writes exec or MODE, or makes VCC live across an instruction that was already there.
#[derive(Default)]
struct Facts {
    cycles: Option<Cycles>,
    vcc: Option<LiveRange>,
    mode_writes: Option<ModeWrites>,
}

impl Facts {
    fn cycles(&mut self, function: &Function) -> &Cycles {
        self.cycles.get_or_insert_with(|| Cycles::of(function))
    }

    fn is_vcc_free_after(&mut self, function: &Function, inst: Inst) -> bool {
        !self
            .vcc
            .get_or_insert_with(|| LiveRange::of(function, function.subtarget().vcc()))
            .is_live_after(function, inst)
    }

    fn mode_writes(&mut self, function: &Function) -> ModeWrites {
        *self.mode_writes.get_or_insert_with(|| ModeWrites::of(function))
    }
}

/// Whether `to` is known to run for the same lanes as `from`.
fn has_same_exec(function: &Function, from: Inst, to: Inst) -> bool {
    is_unchanged_between(function, from, to, RegOperand::read(reg::EXEC), WINDOW)
}

pub(crate) fn run(editor: &mut Editor) {
    let mut facts = Facts::default();
    for block in DepthFirst::of(editor).preorder {
        let mut m0 = m0::Contents::default();
        editor.walk(block, |editor, inst| {
            if m0.drop_repeated_write(editor, inst).is_none() {
                visit(editor, &mut facts, inst);
            }
        });
        accumulators::share_reads_between_phis(editor, block);
    }
}

#[inline]
fn visit(editor: &mut Editor, facts: &mut Facts, inst: Inst) -> Option<()> {
    arithmetic::select_between_equals(editor, inst);
    match editor.opcode(inst) {
        op::REG_SEQUENCE => accumulators::keep_tuple(editor, inst),
        op::PHI => accumulators::keep_phi(editor, inst),
        op::V_AND_B32_e32 | op::V_AND_B32_e64 => arithmetic::drop_mask_of_low_half(editor, inst),
        opcode if opcode.has(Property::MAY_LOAD) => accumulators::load_directly(editor, inst),
        _ if moves::source_of(editor.inst(inst)).is_some() => forward::run(editor, facts, inst),
        _ => output_modifiers::scale(editor, facts, inst)
            .or_else(|| output_modifiers::clamp(editor, facts, inst)),
    }
}
