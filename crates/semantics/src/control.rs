//! Branches, the end of a function, and the pseudos for divergent control flow.

use lanefold_mir::{Block, Instruction, Operand, RegFlags};
use lanefold_target::{Opcode, Property, op, reg};

use crate::cell::{general_registers, stack_pointer};
use crate::context::Context;
use crate::meaning::Handler;
use crate::{Cell, Flow, Lanes, Word, opaque};

/// Whether it changes exec and then, after the other terminators, branches on it.
pub(crate) fn masks_and_branches(opcode: Opcode) -> bool {
    matches!(opcode, op::SI_IF | op::SI_ELSE | op::SI_LOOP)
}

/// Whether it is taken when no lane is active.
pub(crate) fn skips(opcode: Opcode) -> bool {
    matches!(opcode, op::S_CBRANCH_EXECZ | op::SI_IF | op::SI_ELSE)
}

/// Whether it is taken while a lane is active.
pub(crate) fn repeats(opcode: Opcode) -> bool {
    matches!(opcode, op::S_CBRANCH_EXECNZ | op::SI_LOOP | op::SI_WATERFALL_LOOP)
}

/// Whether it leaves the function for other code, and does not end the wave.
pub(crate) fn returns(opcode: Opcode) -> bool {
    opcode.has(Property::RETURN) && !opcode.name().contains("ENDPGM")
}

pub(crate) fn target(instruction: Instruction) -> Option<Block> {
    instruction.operands.iter().find_map(Operand::block)
}

pub(crate) fn branch<'m>(cx: Context<'_, 'm>) -> Option<Flow<'m>> {
    let opcode = cx.instruction.opcode;
    let condition = match opcode {
        op::S_BRANCH => Word::truth(true),
        op::S_CBRANCH_SCC0 => !cx.get(reg::SCC),
        op::S_CBRANCH_SCC1 => cx.get(reg::SCC),
        op::S_CBRANCH_VCCZ => cx.get(cx.subtarget().vcc()).equals(0),
        op::S_CBRANCH_VCCNZ => cx.get(cx.subtarget().vcc()).is_nonzero(),
        op::SI_BR_UNDEF => cx.undefined(1),
        _ if skips(opcode) => cx.exec().equals(0),
        _ if repeats(opcode) => cx.exec().is_nonzero(),
        _ => return None,
    };
    Some(Flow::Branch { condition, target: target(cx.instruction)? })
}

/// Ends the function. Its results are the registers that the instruction reads; a caller also sees
/// those that a function has to preserve.
pub(crate) fn finish(cx: Context) -> Option<()> {
    let opcode = cx.instruction.opcode;
    if opcode.has(Property::CALL) {
        opaque::run(cx)?;
    }
    let mut results = Vec::new();
    for operand in
        cx.instruction.regs().filter(|operand| !operand.is_def() && !opcode.has(Property::CALL))
    {
        // The return address is marked `undef` only to keep it out of liveness.
        let is_implicit = operand.is(RegFlags::IMPLICIT);
        let operand = if is_implicit { operand } else { operand.without(RegFlags::UNDEF) }.into();
        results.extend(cx.place(operand)?.cells().zip(cx.dwords(operand, Lanes::Observed)?));
    }
    let returns = returns(opcode);
    if returns {
        let environment = &cx.program.function.environment;
        let saved = general_registers().filter(|&register| {
            environment.pristine.overlaps(register) || environment.restored.overlaps(register)
        });
        let preserved =
            [cx.subtarget().exec(), reg::MODE, stack_pointer()].into_iter().chain(saved);
        let read = |cell| (cell, cx.machine.read(cell, Lanes::Observed));
        results.extend(preserved.flat_map(Cell::all_of).map(read));
    }
    cx.machine.finish(returns, &results);
    Some(())
}

fn mask<'m>(cx: Context<'_, 'm>, position: usize) -> Option<Word<'m>> {
    cx.value_at(position, cx.wave_size())
}

/// Each of these pseudos becomes scalar code that leaves nothing of use in SCC.
fn set_exec<'m>(cx: Context<'_, 'm>, exec: Word<'m>) -> Option<()> {
    cx.set(cx.subtarget().exec(), exec);
    cx.set(reg::SCC, cx.undefined(1));
    Some(())
}

/// The first half of `SI_ELSE`, at the top of its block: the lanes of both sides are active until
/// the second half.
pub(crate) fn enter_else(cx: Context) -> Option<()> {
    let (then_lanes, else_lanes) = (cx.exec(), mask(cx, 1)?);
    cx.write_at(0, then_lanes)?;
    set_exec(cx, then_lanes | else_lanes)
}

pub(crate) fn rejoin(cx: Context) -> Option<()> {
    cx.set(cx.subtarget().exec(), cx.exec() | mask(cx, 0)?);
    Some(())
}

pub(crate) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        op::SI_IF => |cx| {
            let (exec, condition) = (cx.exec(), mask(cx, 1)?);
            cx.write_at(0, exec & !condition)?;
            set_exec(cx, exec & condition)
        },
        op::SI_ELSE => |cx| {
            let (exec, then_lanes) = (cx.exec(), mask(cx, 0)?);
            cx.write_at(0, exec & then_lanes)?;
            set_exec(cx, exec & !then_lanes)
        },
        op::SI_IF_BREAK => |cx| {
            cx.write_at(0, mask(cx, 1)? & cx.exec() | mask(cx, 2)?)?;
            cx.set(reg::SCC, cx.undefined(1));
            Some(())
        },
        op::SI_LOOP => |cx| set_exec(cx, cx.exec() & !mask(cx, 0)?),
        op::SI_END_CF => |cx| set_exec(cx, cx.exec() | mask(cx, 0)?),
        _ => return None,
    })
}
