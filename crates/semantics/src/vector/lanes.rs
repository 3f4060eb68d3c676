//! Operations that look at other lanes, or at the lane's own number.

use lanefold_mir::{Operand, modifier};
use lanefold_target::{Generation, Name, Opcode, op};

use super::packed;
use crate::context::Context;
use crate::meaning::Handler;
use crate::{Lanes, Word};

/// What DPP makes of an instruction's first source.
#[derive(Clone, Copy)]
pub(super) struct Dpp<'m> {
    pub source: Word<'m>,
    /// Lanes without this keep the old value.
    pub is_written: Word<'m>,
}

/// The lane that `dpp_ctrl` takes a source from, and whether there is one.
fn dpp_source(lane: Word, control: u64) -> Option<(Word, Word)> {
    let (row, column, by) = (lane & !15, lane & 15, control & 15);
    let always = |source| (source, Word::truth(true));
    Some(match control {
        0..=0xff => always(lane & !3 | Word::constant(control, 32) >> ((lane & 3) << 1) & 3),
        0x101..=0x10f => (lane + by, column.below(16 - by)),
        0x111..=0x11f => (lane - by, !column.below(by)),
        0x121..=0x12f => always(row | (lane - by) & 15),
        0x130 => (lane + 1, lane.below(63)),
        0x134 => always((lane + 1) & 63),
        0x138 => (lane - 1, lane.is_nonzero()),
        0x13c => always((lane - 1) & 63),
        0x140 => always(lane ^ 15),
        0x141 => always(lane ^ 7),
        0x142 => (row - 1, !lane.below(16)),
        0x143 => (Word::constant(31, 32), !lane.below(32)),
        0x150..=0x15f => always(row | by),
        0x160..=0x16f => always(lane ^ by),
        _ => return None,
    })
}

/// `operand` as each lane finds it in lane `from`, and whether that lane counts as active.
fn fetch<'m>(
    cx: Context<'_, 'm>,
    operand: Operand,
    from: Word<'m>,
    fetches_inactive: bool,
) -> Option<(Word<'m>, Word<'m>)> {
    let from = from & u64::from(cx.wave_size() - 1);
    let value = cx.dword(operand, 0, if fetches_inactive { Lanes::All } else { Lanes::Active })?;
    let is_active = (cx.exec() >> from.unsigned(cx.wave_size())).bit(0);
    Some((cx.machine.read_lane(value, from), is_active | Word::truth(fetches_inactive)))
}

/// The source at `position` of a DPP or DPP8 instruction.
pub(super) fn dpp<'m>(cx: Context<'_, 'm>, position: usize) -> Option<Dpp<'m>> {
    const DPP8_FETCH_INACTIVE: u64 = 0xea;
    let (opcode, lane, operand) =
        (cx.instruction.opcode, cx.machine.lane_id(), cx.operand(position)?);
    let field = |at: usize| Some(cx.operand(at)?.imm()? as u64);
    let Some(at) = opcode.position(Name::DPP_CTRL) else {
        let last = opcode.operands().len() - 1;
        let from = lane & !7 | Word::constant(field(last - 1)?, 32) >> ((lane & 7) * 3) & 7;
        let (value, is_active) = fetch(cx, operand, from, field(last)? == DPP8_FETCH_INACTIVE)?;
        return Some(Dpp { source: is_active.select(value, 0), is_written: Word::truth(true) });
    };
    let (from, exists) = dpp_source(lane, field(at)?)?;
    let (value, is_active) = fetch(cx, operand, from, field(at + 4) == Some(1))?;
    let enables = |mask: u64, number: Word<'m>| match mask & 15 {
        15 => Word::truth(true),
        _ => (Word::constant(mask, 32) >> (number & 3)).bit(0),
    };
    let (is_valid, reads_zero) = (exists & is_active, Word::truth(field(at + 3)? != 0));
    let is_enabled = enables(field(at + 1)?, lane >> 4) & enables(field(at + 2)?, lane >> 2);
    Some(Dpp {
        source: is_valid.select(value, 0),
        is_written: is_enabled & (is_valid | reads_zero),
    })
}

fn lane_number<'m>(cx: Context<'_, 'm>, position: usize) -> Option<Word<'m>> {
    Some(cx.value_at(position, 32)? & u64::from(cx.wave_size() - 1))
}

fn read_lane(cx: Context) -> Option<()> {
    let value = cx.dword(cx.operand(1)?, 0, Lanes::All)?;
    cx.write_at(0, cx.machine.read_lane(value, lane_number(cx, 2)?))
}

fn write_lane(cx: Context) -> Option<()> {
    let old = cx.dword(cx.operand(3)?, 0, Lanes::All)?;
    let value = cx.machine.lane_id().equals(lane_number(cx, 2)?).select(cx.value_at(1, 32)?, old);
    cx.put(cx.place(cx.operand(0)?)?, value, Lanes::All);
    Some(())
}

/// Adds how many bits of half `half` of a lane mask belong to lower lanes.
fn count_lower_lanes(cx: Context, half: u32) -> Option<()> {
    let lower = (Word::constant(1, 64) << cx.machine.lane_id().unsigned(64)) - 1;
    let counted = cx.named(Name::SRC0, 32)? & lower.bits(32 * half, 32);
    cx.write_at(0, counted.count_ones() + cx.named(Name::SRC1, 32)?)
}

/// Each lane picks one of the 16 in its row, or with `row_change` 16 in the row next to it.
fn permute_row(cx: Context, row_change: u64) -> Option<()> {
    let has_op_sel = |name| cx.instruction.field(name) & modifier::OP_SEL != 0;
    let (lane, selects) =
        (cx.machine.lane_id(), cx.named(Name::SRC2, 32)?.above(cx.named(Name::SRC1, 32)?));
    let column = (selects >> ((lane & 15) << 2).unsigned(64)).low(4).unsigned(32);
    let (from, source) = ((lane & !15 ^ row_change) | column, cx.instruction.named(Name::SRC0)?);
    // The op_sel bits stand for fetch-inactive and bound-control here.
    let (value, is_active) = fetch(cx, source, from, has_op_sel(Name::SRC0_MODIFIERS))?;
    let otherwise = match has_op_sel(Name::SRC1_MODIFIERS) {
        true => Word::constant(0, 32),
        false => cx.named(Name::VDST_IN, 32)?,
    };
    cx.write_at(0, is_active.select(value, otherwise))
}

/// Gives `operand` from lane `from`, or 0 if that is not active.
fn gather<'m>(cx: Context<'_, 'm>, operand: Name, from: Word<'m>) -> Option<()> {
    let (value, is_active) = fetch(cx, cx.instruction.named(operand)?, from, false)?;
    cx.write_at(0, is_active.select(value, 0))
}

fn backward_permute(cx: Context) -> Option<()> {
    let from = (cx.named(Name::ADDR, 32)? + cx.named(Name::OFFSET, 32)?) >> 2;
    // On gfx10 and gfx11 each half of a wave64 keeps to itself.
    let is_halved = matches!(cx.subtarget().generation(), Generation::Gfx10 | Generation::Gfx11);
    gather(cx, Name::DATA0, if is_halved { from & 31 | cx.machine.lane_id() & 32 } else { from })
}

fn swizzle(cx: Context) -> Option<()> {
    let (lane, pattern) = (cx.machine.lane_id(), cx.instruction.field(Name::OFFSET) as u64);
    let from = match pattern >> 8 & 0xff {
        0x80 => dpp_source(lane, pattern & 0xff)?.0,
        0..0x80 => (lane & (pattern & 31 | 32) | pattern >> 5 & 31) ^ (pattern >> 10 & 31),
        _ => return None,
    };
    gather(cx, Name::ADDR, from)
}

fn swap(cx: Context, width: u32) -> Option<()> {
    let values = [cx.value_at(2, width)?, cx.value_at(3, width)?];
    (0..2).try_for_each(|position| cx.write_at(position, values[position]))
}

fn move_pair(cx: Context) -> Option<()> {
    let half = |name| {
        let position = cx.instruction.opcode.position(name)?;
        packed::half(cx, position, 32, cx.instruction.modifiers(position) & modifier::OP_SEL != 0)
    };
    cx.write_at(0, half(Name::SRC1)?.above(half(Name::SRC0)?))
}

pub(crate) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        op::V_READFIRSTLANE_B32 => |cx| cx.write_at(0, cx.first_lane(cx.value_at(1, 32)?)),
        op::V_READLANE_B32 | op::SI_RESTORE_S32_FROM_VGPR => read_lane,
        op::V_WRITELANE_B32 | op::SI_SPILL_S32_TO_VGPR => write_lane,
        op::V_MBCNT_LO_U32_B32_e32 | op::V_MBCNT_LO_U32_B32_e64 => |cx| count_lower_lanes(cx, 0),
        op::V_MBCNT_HI_U32_B32_e32 | op::V_MBCNT_HI_U32_B32_e64 => |cx| count_lower_lanes(cx, 1),
        op::V_PERMLANE16_B32_e64 => |cx| permute_row(cx, 0),
        op::V_PERMLANEX16_B32_e64 => |cx| permute_row(cx, 16),
        op::V_PERMLANE64_B32 => |cx| {
            let (value, _) = fetch(cx, cx.operand(1)?, cx.machine.lane_id() ^ 32, true)?;
            // A wave32 has no other half, and does nothing.
            if cx.wave_size() == 64 { cx.write_at(0, value) } else { Some(()) }
        },
        op::DS_BPERMUTE_B32 => backward_permute,
        op::DS_SWIZZLE_B32 => swizzle,
        op::V_SWAP_B32 => |cx| swap(cx, 32),
        op::V_SWAP_B16 => |cx| swap(cx, 16),
        op::V_PK_MOV_B32 => move_pair,
        _ => return None,
    })
}
