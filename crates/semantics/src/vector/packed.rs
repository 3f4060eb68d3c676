//! The sources of packed operations, and of those that mix f16 with f32.

use lanefold_mir::modifier::{NEG, NEG_HI, OP_SEL, OP_SEL_HI};
use lanefold_target::inline::is_inline_integer;
use lanefold_target::{Format, Generation, Name};
use smallvec::SmallVec;

use super::with_sign;
use crate::Word;
use crate::context::Context;
use crate::float::{FloatOp, rounding};
use crate::formula::{Formula, Inputs};
use crate::mode::Denormals;

/// One half of the source at `position`, which has two of `width` bits.
pub(super) fn half<'m>(
    cx: Context<'_, 'm>,
    position: usize,
    width: u32,
    is_high: bool,
) -> Option<Word<'m>> {
    let operand = cx.operand(position)?;
    let whole = match operand.imm().map(|value| value as i32).filter(|_| width == 32) {
        // The operand holds one dword. From gfx12 on both halves get it; before, it is extended.
        Some(dword) => {
            let low = Word::constant(dword as u64, 32);
            match cx.subtarget().generation() {
                Generation::Gfx12 => low.above(low),
                _ => low.resize(64, is_inline_integer(dword.into())),
            }
        }
        None => cx.value(operand, 2 * width)?,
    };
    Some(whole.bits(width * u32::from(is_high), width))
}

/// The inputs for half `number` of a packed result.
pub(super) fn inputs<'m>(
    cx: Context<'_, 'm>,
    formula: &Formula,
    number: usize,
) -> Option<Inputs<'m>> {
    let (select, negates) = [(OP_SEL, NEG), (OP_SEL_HI, NEG_HI)][number];
    let sources = cx.instruction.opcode.sources().map(|position| {
        let modifiers = cx.instruction.modifiers(position);
        let value = half(cx, position, formula.result.bits, modifiers & select != 0)?;
        match modifiers & negates {
            0 => Some(value),
            _ => formula.result.is_float().then(|| with_sign(value, NEG)),
        }
    });
    let sources: SmallVec<[_; 3]> = sources.collect::<Option<_>>()?;
    Some(formula.inputs(&sources, Word::truth(false), cx.mode()))
}

fn widened(half: Word) -> Word {
    FloatOp::Convert.converting(32, half, rounding::fixed(rounding::NEAREST))
}

fn mixed_source<'m>(cx: Context<'_, 'm>, position: usize) -> Option<Word<'m>> {
    const ONE_OVER_TWO_PI: (i64, u64) = (0x3118, 0x3e22_f983);
    let (modifiers, dword) = (cx.instruction.modifiers(position), cx.source_dword(position)?);
    // MIR writes an inline float as an f16, but an f32 source gets the same number as an f32.
    let inline_float = cx
        .operand(position)?
        .imm()
        .filter(|&value| !is_inline_integer(value) && cx.subtarget().is_inline(value, Format::F16));
    let value = match inline_float {
        _ if modifiers & OP_SEL_HI != 0 => {
            let half = super::parts::select(cx, position, dword, 16)?;
            widened(cx.mode().source(half, Denormals::ByMode))
        }
        Some(value) if value == ONE_OVER_TWO_PI.0 => Word::constant(ONE_OVER_TWO_PI.1, 32),
        Some(_) => widened(dword.low(16)),
        None => Some(dword).filter(|dword| dword.width() == 32)?,
    };
    Some(with_sign(value, modifiers))
}

/// The result, of `width` bits, of a multiply and add in f32 on sources of either size.
pub(super) fn mixed<'m>(cx: Context<'_, 'm>, formula: &Formula, width: u32) -> Option<Word<'m>> {
    let sources = cx.instruction.opcode.sources().map(|position| mixed_source(cx, position));
    let (sources, mode) = (sources.collect::<Option<SmallVec<[_; 3]>>>()?, cx.mode());
    let mut value = formula.value(formula.inputs(&sources, Word::truth(false), mode));
    if width == 16 {
        let half = FloatOp::Convert.converting(16, value, mode.rounding(16));
        value = mode.result(half, Denormals::ByMode);
    }
    Some(if cx.instruction.field(Name::CLAMP) == 0 { value } else { mode.clamped(value) })
}
