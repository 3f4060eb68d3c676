//! Inverts a mask, so that its selects can take their sources in the other order.
//!
//! The short select takes a constant or an SGPR only for lanes whose bit is clear.

use lanefold_mir::analysis::{Site, Web, between, changes_exec};
use lanefold_mir::{Draft, Function, Inst, Instruction, only_if};
use lanefold_target::{Kind, Name, PhysReg, dword, op};
use smallvec::SmallVec;

use super::forms::{long_form, shortest};
use super::rename::Renamer;
use crate::Rule;
use crate::compare::opposite_compare;
use crate::editor::{Editor, Step};
use crate::moves::has_one_live_result;
use crate::shrink::has_short_shape;

/// How many instructions after a compare its last select may come.
const WINDOW: usize = 96;

/// The instruction that gives the opposite mask, in the lanes that are on.
fn opposite(instruction: Instruction) -> Option<Draft> {
    let mut draft = instruction.to_draft();
    only_if(has_one_live_result(instruction))?;
    let (opcode, swaps) = match instruction.opcode {
        op::S_AND_B32 => (op::S_NAND_B32, false),
        op::S_AND_B64 => (op::S_NAND_B64, false),
        op::S_OR_B32 => (op::S_NOR_B32, false),
        op::S_OR_B64 => (op::S_NOR_B64, false),
        op::S_XOR_B32 => (op::S_XNOR_B32, false),
        op::S_XOR_B64 => (op::S_XNOR_B64, false),
        op::S_ANDN2_B32 => (op::S_ORN2_B32, true),
        op::S_ANDN2_B64 => (op::S_ORN2_B64, true),
        op::S_CSELECT_B32 | op::S_CSELECT_B64 => {
            let values = [1, 2].map(|position| instruction.operands[position].imm());
            only_if(values[0]? == !values[1]?)?;
            (instruction.opcode, true)
        }
        opcode if opcode.is(Kind::DPP) => return None,
        opcode => (opposite_compare(opcode)?, false),
    };
    draft.opcode = opcode;
    if swaps {
        draft.operands.swap(1, 2);
    }
    Some(draft)
}

/// The select `inst` with its sources exchanged, and how many more short shapes that makes.
fn exchanged(function: &Function, inst: Inst, mask: PhysReg) -> Option<(Draft, i32)> {
    only_if(matches!(function.opcode(inst), op::V_CNDMASK_B32_e32 | op::V_CNDMASK_B32_e64))?;
    let mut draft = long_form(function, function.inst(inst))?;
    let fitted = has_short_shape(function, draft.view());
    for names in [[Name::SRC0, Name::SRC1], [Name::SRC0_MODIFIERS, Name::SRC1_MODIFIERS]] {
        let [first, second] = [draft.opcode.position(names[0])?, draft.opcode.position(names[1])?];
        only_if(
            [first, second]
                .iter()
                .all(|&at| draft.operands[at].phys().is_none_or(|data| !data.overlaps(mask))),
        )?;
        draft.operands.swap(first, second);
    }
    let gain = i32::from(has_short_shape(function, draft.view())) - i32::from(fitted);
    Some((shortest(function, draft), gain))
}

pub(super) fn run(editor: &mut Editor, renamer: &Renamer, web: Web) -> Option<()> {
    only_if(renamer.is_local(web) && renamer.dwords(web).start < dword::VCC.end)?;
    let mut mentions = renamer.mentions(web).filter(|mention| mention.inst().is_some());
    let first = mentions.next()?;
    let Site::Write(def) = first.site else { return None };
    let mut steps = SmallVec::<[Step; 4]>::new();
    let (mut gain, mut last) = (0, def);
    for mention in mentions {
        let Site::Read(select) = mention.site else { return None };
        only_if(mention.reg == first.reg)?;
        let (draft, own_gain) = exchanged(editor, select, mention.reg)?;
        steps.push(Step::Replace(select, draft));
        (gain, last) = (gain + own_gain, select);
    }
    only_if(gain > 0 && !renamer.is_pinned(web))?;
    // Either compare clears the bits of the lanes that are off.
    only_if(!between(editor, def, last, WINDOW)?.any(|inst| changes_exec(editor, inst)))?;
    steps.insert(0, Step::Replace(def, opposite(editor.inst(def))?));
    editor.commit(Rule::InvertMask, &steps)
}
