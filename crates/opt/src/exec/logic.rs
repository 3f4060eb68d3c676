//! The logical operations on lane masks, and their forms that save exec and then write it.

use lanefold_target::{Opcode, Subtarget, op};

/// One operation. Each opcode is given for wave32 and for wave64.
struct Row {
    plain: [Opcode; 2],
    /// Computes `op(exec, source)`.
    exec_first: [Opcode; 2],
    /// Whether that is `op(source, exec)` too.
    commutes: bool,
}

const fn row(plain: [Opcode; 2], exec_first: [Opcode; 2], commutes: bool) -> Row {
    Row { plain, exec_first, commutes }
}

// `S_ANDN2_SAVEEXEC` inverts exec and not its source; the N1 forms, from gfx9 on, invert the
// source.
const ROWS: [Row; 8] = [
    row([op::S_AND_B32, op::S_AND_B64], [op::S_AND_SAVEEXEC_B32, op::S_AND_SAVEEXEC_B64], true),
    row([op::S_OR_B32, op::S_OR_B64], [op::S_OR_SAVEEXEC_B32, op::S_OR_SAVEEXEC_B64], true),
    row([op::S_XOR_B32, op::S_XOR_B64], [op::S_XOR_SAVEEXEC_B32, op::S_XOR_SAVEEXEC_B64], true),
    row([op::S_NAND_B32, op::S_NAND_B64], [op::S_NAND_SAVEEXEC_B32, op::S_NAND_SAVEEXEC_B64], true),
    row([op::S_NOR_B32, op::S_NOR_B64], [op::S_NOR_SAVEEXEC_B32, op::S_NOR_SAVEEXEC_B64], true),
    row([op::S_XNOR_B32, op::S_XNOR_B64], [op::S_XNOR_SAVEEXEC_B32, op::S_XNOR_SAVEEXEC_B64], true),
    row(
        [op::S_ANDN2_B32, op::S_ANDN2_B64],
        [op::S_ANDN1_SAVEEXEC_B32, op::S_ANDN1_SAVEEXEC_B64],
        false,
    ),
    row(
        [op::S_ORN2_B32, op::S_ORN2_B64],
        [op::S_ORN1_SAVEEXEC_B32, op::S_ORN1_SAVEEXEC_B64],
        false,
    ),
];

/// The one of a wave32 and a wave64 opcode that suits `subtarget`.
pub(crate) fn for_wave(subtarget: &Subtarget, [wave32, wave64]: [Opcode; 2]) -> Opcode {
    if subtarget.is_wave32() { wave32 } else { wave64 }
}

fn row_of(subtarget: &Subtarget, opcode: Opcode) -> Option<&'static Row> {
    ROWS.iter().find(|row| for_wave(subtarget, row.plain) == opcode)
}

/// Whether `opcode` is a logical operation on whole lane masks.
pub(super) fn is_mask_operation(subtarget: &Subtarget, opcode: Opcode) -> bool {
    row_of(subtarget, opcode).is_some()
}

/// The saving form of `opcode`, where exec is its first source or else its second.
pub(super) fn saving_form(
    subtarget: &Subtarget,
    opcode: Opcode,
    exec_is_first: bool,
) -> Option<Opcode> {
    let row = row_of(subtarget, opcode).filter(|row| exec_is_first || row.commutes)?;
    let has_inverted_source = subtarget.has(lanefold_target::feature::GFX9_INSTS);
    (row.commutes || has_inverted_source).then(|| for_wave(subtarget, row.exec_first))
}
