//! Code that only `S_ENDPGM` follows, such as the last restore of exec. No register outlives the
//! wave, so only what touches memory or has another effect is needed.

use lanefold_mir::{Block, Function, Inst, VReg, only_if};
use lanefold_target::{Kind, op, reg};

use crate::Rule;
use crate::dead_code::has_effect;
use crate::editor::{Editor, Step};

pub(super) fn run(editor: &mut Editor) {
    for block in editor.blocks() {
        // Operands beyond its code name registers that are results.
        let is_plain_end = |&last: &Inst| {
            editor.opcode(last) == op::S_ENDPGM && editor.inst(last).operands.len() == 1
        };
        let Some(end) = editor.last_inst(block).filter(is_plain_end) else { continue };
        if !editor[block].successors.is_empty() {
            continue;
        }
        let mut pending = vec![(block, editor.previous_inst(end))];
        while let Some((block, last)) = pending.pop() {
            if clear_from(editor, last).is_some() && !needs_scc(editor, block) {
                let from = editor[block].predecessors.iter().copied();
                let only_here = from.filter(|&from| editor[from].successors.len() == 1);
                pending.extend(only_here.map(|from| (from, editor.last_inst(from))));
            }
        }
    }
}

fn needs_scc(function: &Function, block: Block) -> bool {
    function[block].live_ins.iter().any(|live_in| live_in.reg == reg::SCC)
}

fn is_needed(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    // The block has one successor, so its conditional branches decide nothing.
    let is_idle_terminator = opcode.name().ends_with("_term")
        || opcode.name().starts_with("S_CBRANCH_") && opcode.is(Kind::SOPP);
    // A reader that is left can only be in a block that never runs, but it still needs a writer.
    let mut written = function.inst(inst).defs().filter_map(|def| def.reg.virt());
    let own_reads = |register: VReg| {
        function.inst(inst).uses().filter(|used| used.reg == register.into()).count()
    };
    has_effect(function, inst) && !is_idle_terminator
        || written.any(|register| {
            function[register].def_count() == 1
                && function[register].use_count() as usize > own_reads(register)
        })
}

/// Removes instructions from `last` upward. Gives `None` if it meets one that is needed.
fn clear_from(editor: &mut Editor, mut last: Option<Inst>) -> Option<()> {
    while let Some(inst) = last {
        last = editor.previous_inst(inst);
        if editor.opcode(inst) != op::S_BRANCH {
            only_if(editor.inst(inst).is_debug() || !is_needed(editor, inst))?;
            editor.commit(Rule::DeadBeforeEnd, &[Step::Remove(inst)])?;
        }
    }
    Some(())
}
