//! `si-shrink-instructions`: chooses shorter encodings.
//!
//! Many of them need particular registers. Before allocation the rules leave hints for those, and a
//! second run after it collects.

mod image;
mod literals;
mod scalar;
mod swap;
mod vector;

use lanefold_mir::Inst;
use lanefold_target::{Kind, op};

pub(crate) use literals::{literal, with_literal_built_in};
pub(crate) use scalar::{accumulating_form, bits_form};
pub(crate) use swap::swap_past_reads;
pub(crate) use vector::{has_short_shape, mask_operands, short_form};

use crate::editor::Editor;

pub(crate) fn run(editor: &mut Editor) {
    for block in editor.blocks() {
        editor.walk(block, |editor, inst| _ = visit(editor, inst));
    }
}

#[inline]
fn visit(editor: &mut Editor, inst: Inst) -> Option<()> {
    let is_allocated = editor.environment.properties.no_vregs;
    match editor.opcode(inst) {
        op::COPY | op::V_MOV_B16_t16_e32 => swap::run(editor, inst),
        op::V_MOV_B32_e32 => is_allocated
            .then(|| literals::vector_move(editor, inst))
            .flatten()
            .or_else(|| swap::run(editor, inst)),
        op::S_MOV_B32 => literals::scalar_move(editor, inst),
        op::S_ADD_I32 | op::S_MUL_I32 => scalar::accumulate_constant(editor, inst),
        op::S_AND_B32 | op::S_OR_B32 | op::S_XOR_B32 => scalar::bits(editor, inst),
        opcode if opcode.is(Kind::SOPC) => scalar::compare_with_constant(editor, inst),
        opcode if opcode.is(Kind::MIMG) && is_allocated => image::join_address(editor, inst),
        opcode if opcode.is(Kind::VOP3) => is_allocated
            .then(|| literals::multiply_add(editor, inst))
            .flatten()
            .or_else(|| vector::run(editor, inst)),
        _ => None,
    }
}
