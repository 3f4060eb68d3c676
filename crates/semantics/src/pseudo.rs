//! Copies, the opcodes that build and take apart tuples, and those that change no value.

use lanefold_mir::{Operand, only_if};
use lanefold_target::{Opcode, SubReg, op, reg};
use smallvec::smallvec;

use crate::cell::Place;
use crate::context::{Context, Dwords};
use crate::meaning::Handler;
use crate::{Lanes, Word};

/// Copies `source` to `to`. A scalar takes a vector's value in the first active lane.
pub(crate) fn copy(cx: Context, to: Place, source: Operand, lanes: Lanes) -> Option<()> {
    let from = cx.place(source)?;
    let mut dwords = cx.dwords(source, lanes)?;
    if from.first.is_vector() && !to.first.is_vector() {
        dwords.iter_mut().for_each(|dword| *dword = cx.first_lane(*dword));
    }
    if to.bits == 1 {
        dwords = smallvec![dwords.into_iter().reduce(|low, high| high.above(low))?.is_nonzero()];
    } else if from.bits == 1 {
        dwords = smallvec![dwords[0].unsigned(32), Word::constant(0, 32)];
    }
    cx.fill(to, &dwords, lanes);
    Some(())
}

fn copy_first(cx: Context, lanes: Lanes) -> Option<()> {
    copy(cx, cx.place(cx.operand(0)?)?, cx.operand(1)?, lanes)
}

/// Sets the result to `base`, or to nothing, with `parts` put in: pairs of a register and an index.
fn assemble(cx: Context, base: Option<Operand>, parts: &[Operand]) -> Option<()> {
    let to = cx.place(cx.operand(0)?)?;
    let read = |operand| {
        only_if(to.first.is_vector() || !cx.place(operand)?.first.is_vector())?;
        cx.dwords(operand, Lanes::Active)
    };
    let mut dwords: Dwords = base.map_or(Some(Dwords::new()), read)?;
    dwords.resize(to.dwords() as usize, cx.undefined(32));
    for part in parts.chunks_exact(2) {
        let index = SubReg::from_number(part[1].imm()?)?;
        let slots = dwords.iter_mut().skip(index.offset() as usize / 32);
        for (slot, dword) in slots.zip(read(part[0])?).take(index.bits().div_ceil(32) as usize) {
            *slot = slot.with_bits(index.offset() % 32, dword.low(dword.width().min(index.bits())));
        }
    }
    cx.fill(to, &dwords, Lanes::Active);
    Some(())
}

fn explicit<'a>(cx: Context<'a, '_>, from: usize) -> Option<&'a [Operand]> {
    cx.instruction.operands.get(from..cx.instruction.explicit_count())
}

/// It is no code, so a register that it also reads, and so keeps alive, stays as it is.
fn forget_results(cx: Context) -> Option<()> {
    let forgotten = cx.instruction.defs().filter(|&result| !cx.instruction.reads_part(result));
    let results = forgotten.filter_map(|result| cx.place(result.into()));
    results.for_each(|place| cx.fill(place, &[], Lanes::Active));
    Some(())
}

fn forget_scc(cx: Context) -> Option<()> {
    cx.set(reg::SCC, cx.undefined(1));
    Some(())
}

/// The address that the offsets from the program counter lead to.
fn relative_address(cx: Context) -> Option<()> {
    let symbol = |position| match cx.operand(position)? {
        Operand::Global(text) | Operand::Other(_, text) => Some(&cx.program.function.texts[text]),
        _ => None,
    };
    let low = symbol(1)?;
    // An offset has two halves that name one symbol, or is whole and has 0 for a high half.
    let is_one_offset = match low.split_once("-lo) ") {
        Some(parts) => symbol(2)?.split_once("-hi) ") == Some(parts),
        None => cx.operand(2) == Some(Operand::Imm(0)),
    };
    is_one_offset.then(|| cx.write_at(0, cx.address_of(low)))??;
    forget_scc(cx)
}

/// Whether all that it does is wait, or advise the hardware or the compiler.
fn only_takes_time(opcode: Opcode) -> bool {
    const PREFIXES: [&str; 13] = [
        "S_WAITCNT",
        "S_WAIT_",
        "S_DELAY_ALU",
        "S_CLAUSE",
        "S_SETPRIO",
        "S_SLEEP",
        "S_INST_PREFETCH",
        "S_CODE_END",
        "V_NOP",
        "SCHED_",
        "IGLP_OPT",
        "DBG_",
        "LIFETIME_",
    ];
    PREFIXES.iter().any(|prefix| opcode.name().starts_with(prefix))
}

pub(crate) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        op::COPY | op::EXIT_STRICT_WWM | op::S_INVERSE_BALLOT_U32 | op::S_INVERSE_BALLOT_U64 => {
            |cx| copy_first(cx, Lanes::Active)
        }
        op::WWM_COPY => |cx| copy_first(cx, Lanes::All),
        op::REG_SEQUENCE => |cx| assemble(cx, None, explicit(cx, 1)?),
        op::INSERT_SUBREG => |cx| assemble(cx, cx.operand(1), explicit(cx, 2)?),
        op::SUBREG_TO_REG => |cx| assemble(cx, None, explicit(cx, 2)?),
        op::IMPLICIT_DEF | op::INIT_UNDEF => forget_results,
        // With physical registers it only tells liveness which part of one lives on.
        op::KILL => |cx| match cx.instruction.defs().next().and_then(|result| result.reg.virt()) {
            Some(_) => copy_first(cx, Lanes::Active),
            None => Some(()),
        },
        op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN => forget_scc,
        op::SI_PC_ADD_REL_OFFSET => relative_address,
        op::SI_INIT_M0 => |cx| cx.value_at(0, 32).map(|value| cx.set(reg::M0, value)),
        op::SI_INIT_EXEC => {
            |cx| cx.value_at(0, cx.wave_size()).map(|mask| cx.set(cx.subtarget().exec(), mask))
        }
        op::ENTER_STRICT_WWM => |cx| {
            cx.write_at(0, cx.exec())?;
            cx.set(cx.subtarget().exec(), Word::constant(u64::MAX, cx.wave_size()));
            forget_scc(cx)
        },
        // Tests give it implicit operands to use or to make values.
        op::S_NOP => |cx| only_if(cx.instruction.extra_implicit().is_empty()),
        op::BUNDLE | op::CFI_INSTRUCTION | op::FAKE_USE | op::SI_MASKED_UNREACHABLE => |_| Some(()),
        _ if only_takes_time(opcode) => |_| Some(()),
        _ => return None,
    })
}
