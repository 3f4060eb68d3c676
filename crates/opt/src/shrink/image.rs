//! An image instruction that names each address register is a dword or more longer than one that
//! names a tuple.

use lanefold_mir::{Inst, RegFlags, RegOperand};
use lanefold_target::{ImageEncoding, ImageForm, Name};

use crate::Rule;
use crate::editor::Editor;

pub(super) fn join_address(editor: &mut Editor, inst: Inst) -> Option<()> {
    let instruction = editor.inst(inst);
    let opcode = instruction.opcode;
    let mut form = ImageForm::of(opcode)?;
    form.encoding = match form.encoding {
        ImageEncoding::Gfx10Nsa => ImageEncoding::Gfx10,
        ImageEncoding::Gfx11Nsa => ImageEncoding::Gfx11,
        _ => return None,
    };
    let addresses = opcode.position(Name::VADDR0)?..opcode.position(Name::SRSRC)?;
    let first = instruction.operands[addresses.start].phys()?;
    let mut end = first.units().start;
    let mut shared = RegFlags::KILLED | RegFlags::UNDEF;
    for operand in &instruction.operands[addresses.clone()] {
        end = Some(operand.phys()?.units()).filter(|units| units.start == end)?.end;
        shared &= operand.reg()?.flags;
    }
    // There are no tuples of 13 to 15 registers; the rest of a larger one is not read.
    if form.address_dwords > 12 {
        form.address_dwords = 16;
        shared -= RegFlags::KILLED;
    }
    let tuple = first.tuple_at(0, form.address_dwords.into())?;
    let mut draft = instruction.to_draft();
    draft.opcode = form.opcode(opcode)?;
    draft.operands.drain(addresses.start + 1..addresses.end);
    draft.operands[addresses.start] = RegOperand::read(tuple).with(shared).into();
    editor.replace(Rule::ImageAddress, inst, draft)
}
