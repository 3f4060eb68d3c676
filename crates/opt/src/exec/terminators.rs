//! Lowering the `_term` pseudos, which are plain instructions that count as terminators.

use lanefold_mir::{Block, Draft, Inst, Instruction};
use lanefold_target::{Opcode, Property, op};

use crate::Rule;
use crate::editor::Editor;

fn plain_opcode(instruction: Instruction) -> Option<Opcode> {
    Some(match instruction.opcode {
        op::S_MOV_B32_term | op::S_MOV_B64_term if instruction.operands[1].is_reg() => op::COPY,
        op::S_MOV_B32_term => op::S_MOV_B32,
        op::S_MOV_B64_term => op::S_MOV_B64,
        op::S_AND_B32_term => op::S_AND_B32,
        op::S_AND_B64_term => op::S_AND_B64,
        op::S_OR_B32_term => op::S_OR_B32,
        op::S_OR_B64_term => op::S_OR_B64,
        op::S_XOR_B32_term => op::S_XOR_B32,
        op::S_XOR_B64_term => op::S_XOR_B64,
        op::S_ANDN2_B32_term => op::S_ANDN2_B32,
        op::S_ANDN2_B64_term => op::S_ANDN2_B64,
        _ => return None,
    })
}

/// Lowers those of `block`, and gives the last instruction before the terminators that remain.
pub(super) fn lower(editor: &mut Editor, block: Block) -> Option<Inst> {
    let mut next = editor.terminators(block).last();
    // One that follows a true terminator has to stay one.
    while let Some((inst, opcode)) =
        next.and_then(|inst| Some((inst, plain_opcode(editor.inst(inst))?)))
    {
        let lowered = editor.replace(
            Rule::LowerTerminator,
            inst,
            Draft { opcode, ..editor.inst(inst).to_draft() },
        );
        next = lowered.and(editor.next_inst(inst));
    }
    editor.insts_backward(block).find(|&inst| !editor.opcode(inst).has(Property::TERMINATOR))
}
