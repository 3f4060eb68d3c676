//! What a function does to the float modes. A callee puts them back.

use lanefold_mir::{Function, Instruction};
use lanefold_target::{Name, op, reg};

use crate::moves;

/// The first bit of the two denormal fields of MODE. In each, the low bit keeps denormal sources
/// and the high bit denormal results.
const DENORMAL_FIELDS: [i64; 2] = [4, 6];

/// The writes of MODE in a function, by the worst of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ModeWrites {
    None,
    /// After each, a denormal that one instruction gives is read as it is by the next.
    Consistent,
    Any,
}

impl ModeWrites {
    pub fn of(function: &Function) -> ModeWrites {
        let all = function.all_insts().map(|inst| function.inst(inst));
        let writes = all.filter(|inst| inst.defs().any(|written| written.reg == reg::MODE.into()));
        let kind = |write| match is_consistent(function, write) {
            Some(true) => ModeWrites::Consistent,
            _ => ModeWrites::Any,
        };
        writes.map(kind).max().unwrap_or(ModeWrites::None)
    }
}

fn is_consistent(function: &Function, write: Instruction) -> Option<bool> {
    let (offset, width) = match write.opcode {
        op::S_ROUND_MODE => return Some(true),
        op::S_DENORM_MODE => (4, 4),
        op::S_SETREG_B32
        | op::S_SETREG_B32_mode
        | op::S_SETREG_IMM32_B32
        | op::S_SETREG_IMM32_B32_mode => {
            let field = write.field(Name::SIMM16);
            (field >> 6 & 31, (field >> 11 & 31) + 1)
        }
        _ => return None,
    };
    let written = ((1i64 << width) - 1) << offset;
    let value = moves::constant(function, write.operands[0]);
    Some(DENORMAL_FIELDS.into_iter().all(|first| match written >> first & 3 {
        0 => true,
        3 => value.is_some_and(|value| value << offset >> first & 3 != 0b10),
        _ => false,
    }))
}
