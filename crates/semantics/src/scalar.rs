//! The scalar unit: formulas with SCC, the opcodes that set exec, and access to MODE.

use lanefold_target::{Name, Opcode, op, reg};
use smallvec::SmallVec;

use crate::context::Context;
use crate::formula::Formula;
use crate::meaning::Handler;
use crate::{Word, mode};

/// What a scalar opcode does besides its formula.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    /// Its last source is the old value of its result.
    Conditional,
    /// It combines its source with exec into exec, and gives the old exec.
    SaveExec,
    /// The same, but it gives the new exec.
    WriteExec,
}

#[derive(Clone, Copy)]
pub(crate) struct Scalar {
    formula: Formula,
    form: Form,
}

impl Scalar {
    /// The opcode whose stem is `name` after `S_`.
    pub fn of(name: &str) -> Option<Scalar> {
        let (first, rest) = name.split_once('_')?;
        let (operation, rest, form) = match (first, rest.split_once('_')) {
            (_, Some(("SAVEEXEC", ty))) => (first, ty, Form::SaveExec),
            (_, Some(("WREXEC", ty))) => (first, ty, Form::WriteExec),
            ("CMOV" | "CMOVK", _) => ("CSELECT", rest, Form::Conditional),
            ("MOVK" | "ADDK" | "MULK" | "CMPK", _) => (&first[..3], rest, Form::Plain),
            ("BFE", _) => ("S_BFE", rest, Form::Plain),
            _ => (first, rest, Form::Plain),
        };
        Some(Scalar { formula: Formula::named(&format!("{operation}_{rest}"))?, form })
    }

    fn source<'m>(&self, cx: Context<'_, 'm>, number: usize, position: usize) -> Option<Word<'m>> {
        let opcode = cx.instruction.opcode;
        let width = self.formula.sources.get(number)?.bits;
        if opcode.operands()[position].name == Name::SIMM16 {
            return Some(cx.value_at(position, 16)?.resize(width, !opcode.takes_unsigned_16()));
        }
        cx.value_at(position, cx.declared_width(position).unwrap_or(width).min(width))
    }

    pub fn run(&self, cx: Context) -> Option<()> {
        let (opcode, formula) = (cx.instruction.opcode, &self.formula);
        let positions = (opcode.def_count()..opcode.operands().len()).enumerate();
        let mut sources: SmallVec<[Word; 3]> = positions
            .map(|(number, position)| self.source(cx, number, position))
            .collect::<Option<_>>()?;
        let exec = if formula.result.bits == 32 { reg::EXEC_LO } else { reg::EXEC };
        match self.form {
            Form::Plain => {}
            Form::Conditional => sources.push(cx.value_at(0, formula.result.bits)?),
            Form::SaveExec | Form::WriteExec => sources.push(cx.get(exec)),
        }
        let bit = if formula.reads_bit { cx.get(reg::SCC) } else { Word::truth(false) };
        let inputs = formula.inputs(&sources, bit, cx.mode());
        let value = formula.value(inputs);
        if opcode.def_count() > 0 {
            let given = if self.form == Form::SaveExec { inputs.b } else { value };
            let given = if formula.result.is_float() { cx.with_flags(given) } else { given };
            cx.write_at(0, given.unsigned(given.width().max(32)))?;
        }
        if matches!(self.form, Form::SaveExec | Form::WriteExec) {
            cx.set(exec, value);
        }
        if opcode.implicit_defs().contains(&reg::SCC) {
            cx.set(reg::SCC, formula.flag(inputs, value));
        }
        Some(())
    }
}

/// The first bit and the width of the part of MODE that a `hwreg` field names.
fn mode_field(cx: Context) -> Option<(u32, u32)> {
    const MODE: u32 = 1;
    let field = cx.instruction.field(Name::SIMM16) as u32;
    let (offset, width) = (field >> 6 & 31, (field >> 11 & 31) + 1);
    (field & 63 == MODE).then_some((offset, width.min(32 - offset)))
}

fn set_mode(cx: Context, (offset, width): (u32, u32)) -> Option<()> {
    cx.set(reg::MODE, cx.get(reg::MODE).with_bits(offset, cx.value_at(0, width)?));
    Some(())
}

pub(crate) fn handler(opcode: Opcode) -> Option<Handler> {
    Some(match opcode {
        op::S_ROUND_MODE => |cx| set_mode(cx, (mode::ROUNDING, 4)),
        op::S_DENORM_MODE => |cx| set_mode(cx, (mode::DENORMALS, 4)),
        op::S_SETREG_B32
        | op::S_SETREG_B32_mode
        | op::S_SETREG_IMM32_B32
        | op::S_SETREG_IMM32_B32_mode => |cx| set_mode(cx, mode_field(cx)?),
        op::S_GETREG_B32 => |cx| {
            let (offset, width) = mode_field(cx)?;
            cx.write_at(0, cx.get(reg::MODE).bits(offset, width).unsigned(32))
        },
        op::S_GETPC_B64 | op::S_GETPC_B64_pseudo => |cx| cx.write_at(0, cx.program_counter()),
        _ => return None,
    })
}
