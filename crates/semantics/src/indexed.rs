//! Moves from and to the part of a register tuple that an index picks.

use lanefold_mir::{Operand, RegOperand};
use lanefold_target::{Opcode, SubReg, op, reg};

use crate::context::{Context, Dwords};
use crate::meaning::Handler;
use crate::{Lanes, Word, mode};

/// Dword `index` of `tuple`; undefined beyond its end.
fn pick<'m>(cx: Context<'_, 'm>, tuple: Operand, index: Word<'m>) -> Option<()> {
    let dwords = (0..).zip(cx.dwords(tuple, Lanes::Active)?);
    let choose = |other, (number, dword): (u64, _)| index.equals(number).select(dword, other);
    cx.write_at(0, dwords.fold(cx.undefined(32), choose))
}

/// Sets `result` to `tuple` with `value` as dword `index`.
fn replace<'m>(
    cx: Context<'_, 'm>,
    [result, tuple, value]: [Operand; 3],
    index: Word<'m>,
) -> Option<()> {
    let value = cx.value(value, 32)?;
    let old = (0u64..).zip(cx.dwords(tuple, Lanes::Active)?);
    let new: Dwords = old.map(|(number, old)| index.equals(number).select(value, old)).collect();
    cx.fill(cx.place(result)?, &new, Lanes::Active);
    Some(())
}

/// The tuple that an implicit operand names around the operand at `position`, and that operand's
/// dword in it.
fn surrounding(cx: Context, position: usize, is_def: bool) -> Option<(Operand, u64)> {
    let base = cx.place(cx.operand(position)?)?.first;
    let extra = cx.instruction.extra_implicit().iter().filter_map(Operand::reg);
    extra.filter(|tuple: &RegOperand| tuple.is_def() == is_def).find_map(|tuple| {
        let number = cx.place(tuple.into())?.cells().position(|cell| cell == base)?;
        Some((tuple.into(), number as u64))
    })
}

fn read_relative<'m>(cx: Context<'_, 'm>, index: Word<'m>) -> Option<()> {
    let (tuple, base) = surrounding(cx, 1, false)?;
    pick(cx, tuple, index + base)
}

fn write_relative<'m>(cx: Context<'_, 'm>, index: Word<'m>) -> Option<()> {
    let ((result, base), (tuple, _)) = (surrounding(cx, 0, true)?, surrounding(cx, 0, false)?);
    replace(cx, [result, tuple, cx.operand(1)?], index + base)
}

/// The dword that the sub-register index at `position` names.
fn base_at(cx: Context, position: usize) -> Option<u64> {
    Some((SubReg::from_number(cx.operand(position)?.imm()?)?.offset() / 32).into())
}

fn first_three(cx: Context) -> Option<[Operand; 3]> {
    cx.instruction.operands.first_chunk().copied()
}

fn set_indexing(cx: Context, is_on: bool) -> Option<()> {
    if is_on {
        let m0 = cx.get(reg::M0).with_bits(0, cx.value_at(0, 8)?).with_bits(12, cx.value_at(1, 4)?);
        cx.set(reg::M0, m0);
    }
    cx.set(reg::MODE, cx.get(reg::MODE).with_bits(mode::INDEXING, Word::truth(is_on)));
    Some(())
}

pub(crate) fn handler(opcode: Opcode) -> Option<Handler> {
    let name = opcode.name();
    Some(match opcode {
        op::V_MOVRELS_B32_e32 | op::S_MOVRELS_B32 => |cx| read_relative(cx, cx.get(reg::M0)),
        op::V_MOVRELD_B32_e32 | op::S_MOVRELD_B32 => |cx| write_relative(cx, cx.get(reg::M0)),
        op::V_MOV_B32_indirect_read => |cx| read_relative(cx, cx.get(reg::M0) & 0xff),
        op::V_MOV_B32_indirect_write => |cx| write_relative(cx, cx.get(reg::M0) & 0xff),
        op::S_SET_GPR_IDX_ON => |cx| set_indexing(cx, true),
        op::S_SET_GPR_IDX_OFF => |cx| set_indexing(cx, false),
        _ if name.contains("_INDIRECT_REG_WRITE_MOVREL_B32") => {
            |cx| replace(cx, first_three(cx)?, cx.get(reg::M0) + base_at(cx, 3)?)
        }
        _ if name.starts_with("V_INDIRECT_REG_WRITE_GPR_IDX") => |cx| {
            replace(cx, first_three(cx)?, (cx.value_at(3, 32)? & 0xff) + base_at(cx, 4)?)?;
            cx.set(reg::M0, cx.undefined(32));
            Some(())
        },
        _ if name.starts_with("V_INDIRECT_REG_READ_GPR_IDX") => |cx| {
            pick(cx, cx.operand(1)?, (cx.value_at(2, 32)? & 0xff) + base_at(cx, 3)?)?;
            cx.set(reg::M0, cx.undefined(32));
            Some(())
        },
        _ => return None,
    })
}
