//! Halves and bytes of registers, as op_sel and SDWA select them.

use lanefold_mir::{RegFlags, modifier};
use lanefold_target::{Kind, Name};

use crate::Word;
use crate::context::Context;

/// The first bit and the width that an SDWA select names.
fn sdwa_part(select: i64) -> Option<(u32, u32)> {
    match select as u32 {
        byte @ 0..4 => Some((8 * byte, 8)),
        word @ 4..6 => Some((16 * (word - 4), 16)),
        6 => Some((0, 32)),
        _ => None,
    }
}

/// The `width` bits that the source at `position` takes from its `dword`.
pub(super) fn select<'m>(
    cx: Context<'_, 'm>,
    position: usize,
    dword: Word<'m>,
    width: u32,
) -> Option<Word<'m>> {
    let (opcode, modifiers) = (cx.instruction.opcode, cx.instruction.modifiers(position));
    let field = match opcode.operands()[position].name {
        _ if !opcode.is(Kind::SDWA) => None,
        Name::SRC0 => Some(Name::SRC0_SEL),
        Name::SRC1 => Some(Name::SRC1_SEL),
        _ => None,
    };
    let part = match field {
        Some(field) => {
            let (offset, bits) = sdwa_part(cx.instruction.field(field))?;
            dword.bits(offset, bits).resize(32, modifiers & modifier::SIGN_EXTEND != 0)
        }
        // A 16-bit register is a half by itself.
        None if modifiers & modifier::OP_SEL != 0 && dword.width() == 32 => dword.bits(16, 16),
        None => dword,
    };
    (width <= part.width()).then(|| part.low(width))
}

/// `value` where an SDWA instruction puts it in its result; other encodings leave it as it is.
pub(super) fn place<'m>(cx: Context<'_, 'm>, value: Word<'m>) -> Option<Word<'m>> {
    const ZEROS: i64 = 0;
    const SIGN: i64 = 1;
    let instruction = cx.instruction;
    if !instruction.opcode.is(Kind::SDWA) || instruction.named(Name::DST_SEL).is_none() {
        return Some(value);
    }
    let (offset, bits) = sdwa_part(instruction.field(Name::DST_SEL))?;
    let part = value.unsigned(bits);
    Some(match instruction.field(Name::DST_UNUSED) {
        unused @ (ZEROS | SIGN) => part.resize(32, unused == SIGN) << u64::from(offset),
        _ => {
            let is_old = |&at: &usize| {
                instruction.reg(at).is_some_and(|old| old.is(RegFlags::IMPLICIT))
                    && instruction.tied_result(at) == Some(0)
            };
            let old = (0..instruction.operands.len()).find(is_old)?;
            cx.value_at(old, 32)?.with_bits(offset, part)
        }
    })
}
