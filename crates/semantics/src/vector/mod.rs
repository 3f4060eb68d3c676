//! The vector unit: a formula in each active lane, under any of its encodings.

pub(crate) mod lanes;
mod packed;
mod parts;

use lanefold_mir::{Instruction, Operand, RegFlags, modifier};
use lanefold_target::{Kind, Name, Opcode, reg};
use smallvec::SmallVec;

use crate::context::Context;
use crate::float::{magnitude, negate};
use crate::formula::{Formula, Inputs, stem};
use crate::{Lanes, Word};

/// How the sources of a formula come from the operands.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    /// It runs twice, on halves.
    Packed,
    /// Each source is an f32 or an f16, and so is the result.
    Mixed {
        result_width: u32,
        is_high: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Vector {
    formula: Formula,
    form: Form,
    /// Whether it only moves bits, so that a sign modifier applies although it has no float type.
    moves_bits: bool,
}

/// What an instruction is about to write.
struct Results<'m> {
    /// All of the result's register, or 16 bits for one half of it.
    value: Option<Word<'m>>,
    is_high: bool,
    /// A carry or the outcome of a compare.
    bit: Option<Word<'m>>,
}

/// `value` after the neg and abs bits of `modifiers`.
fn with_sign(value: Word, modifiers: i64) -> Word {
    let value = if modifiers & modifier::ABS != 0 { magnitude(value) } else { value };
    if modifiers & modifier::NEG != 0 { negate(value) } else { value }
}

impl Vector {
    pub fn of(opcode: Opcode) -> Option<Vector> {
        let name = stem(opcode).split_once('_')?.1;
        let is_vop3p = opcode.is(Kind::VOP3P);
        let (name, form) = match (name.split_once('_')?, name.split_once("_MIX")) {
            (("PK", "MOV_B32"), _) => return None,
            (("PK", rest), _) if is_vop3p => (rest.to_owned(), Form::Packed),
            (("S", rest), _) => (rest.to_owned(), Form::Plain),
            (("CMPX", rest), _) => (format!("CMP_{rest}"), Form::Plain),
            (_, Some((operation, rest @ ("_F32" | "_F16" | "LO_F16" | "HI_F16")))) => {
                let result_width = if rest == "_F32" { 32 } else { 16 };
                (
                    format!("{operation}_F32"),
                    Form::Mixed { result_width, is_high: rest == "HI_F16" },
                )
            }
            _ => (name.to_owned(), Form::Plain),
        };
        let moves_bits = name.starts_with("CNDMASK") || name.starts_with("MOV");
        opcode.source(0)?;
        Some(Vector { formula: Formula::named(&name)?, form, moves_bits })
    }

    pub fn run(&self, cx: Context) -> Option<()> {
        write(cx, self.results(cx)?)
    }

    fn results<'m>(&self, cx: Context<'_, 'm>) -> Option<Results<'m>> {
        match self.form {
            Form::Plain => self.plain(cx),
            Form::Packed => {
                let half = |number| self.finished(cx, packed::inputs(cx, &self.formula, number)?);
                Some(Results { value: Some(half(1)?.above(half(0)?)), is_high: false, bit: None })
            }
            Form::Mixed { result_width, is_high } => {
                let value = packed::mixed(cx, &self.formula, result_width)?;
                let value = match cx.instruction.named(Name::VDST_IN) {
                    Some(old) => cx.value(old, 32)?.with_bits(16 * u32::from(is_high), value),
                    None => value,
                };
                Some(Results { value: Some(value), is_high: false, bit: None })
            }
        }
    }

    /// Source `number` of the formula, from the operand at `position`.
    fn source<'m>(
        &self,
        cx: Context<'_, 'm>,
        number: usize,
        position: usize,
        moved: Option<Word<'m>>,
    ) -> Option<Word<'m>> {
        let (opcode, ty) = (cx.instruction.opcode, self.formula.sources[number]);
        let width = cx.declared_width(position).unwrap_or(ty.bits).min(ty.bits);
        let modifiers = cx.instruction.modifiers(position);
        let value = match width {
            64 if moved.is_none() => cx.value_at(position, 64)?,
            _ => parts::select(cx, position, moved.or_else(|| cx.source_dword(position))?, width)?,
        };
        let takes_sign = ty.is_float() || self.moves_bits;
        let is_understood = (takes_sign || modifiers & (modifier::NEG | modifier::ABS) == 0)
            && (!opcode.is(Kind::PACKED) || modifiers == modifier::OP_SEL_HI || number == 2);
        is_understood.then(|| with_sign(value, modifiers))
    }

    fn plain<'m>(&self, cx: Context<'_, 'm>) -> Option<Results<'m>> {
        let (instruction, formula) = (cx.instruction, &self.formula);
        let opcode = instruction.opcode;
        let is_source = |name| matches!(name, Name::SRC0 | Name::SRC1 | Name::SRC2 | Name::IMM);
        let declared = opcode.operands().iter().enumerate();
        let mut positions: SmallVec<[usize; 4]> =
            declared.filter(|(_, info)| is_source(info.name)).map(|(at, _)| at).collect();
        let bit = match formula.reads_bit {
            false => Word::truth(false),
            true if opcode.implicit_uses().contains(&reg::VCC) => {
                cx.machine.lane_bit(cx.get(cx.subtarget().vcc()))
            }
            true => {
                // llc marks the saved exec `undef` where it selects the inactive lanes for WWM.
                let mask = cx.operand(positions.pop()?)?;
                let mask = mask.reg().map_or(mask, |mask| mask.without(RegFlags::UNDEF).into());
                cx.machine.lane_bit(cx.value(mask, cx.wave_size())?)
            }
        };
        let dpp = if opcode.is(Kind::DPP) { Some(lanes::dpp(cx, positions[0])?) } else { None };
        let sources = positions.iter().enumerate().map(|(number, &position)| {
            self.source(cx, number, position, dpp.filter(|_| number == 0).map(|dpp| dpp.source))
        });
        let mut inputs =
            formula.inputs(&sources.collect::<Option<SmallVec<[_; 3]>>>()?, bit, cx.mode());
        if opcode.position(Name::BITOP3).is_some() {
            inputs.detail = instruction.field(Name::BITOP3) as u32;
        }

        let value = self.finished(cx, inputs)?;
        let gives_mask = opcode.def_count() == 2 || !opcode.implicit_defs().is_empty();
        let mut results = match value.width() {
            1 => Results { value: None, is_high: false, bit: Some(value) },
            _ => Results {
                value: Some(parts::place(cx, value)?),
                is_high: instruction.field(Name::SRC0_MODIFIERS) & modifier::RESULT_HIGH != 0,
                bit: gives_mask.then(|| formula.flag(inputs, value)),
            },
        };
        if let Some(dpp) = dpp {
            if let Some(value) = results.value {
                let old = instruction.named(Name::OLD).or(instruction.named(Name::SRC2))?;
                results.value = Some(dpp.is_written.select(value, cx.value(old, value.width())?));
            }
            results.bit = results.bit.map(|bit| bit & dpp.is_written);
        }
        Some(results)
    }

    /// The formula's value, after omod and clamp.
    fn finished<'m>(&self, cx: Context<'_, 'm>, inputs: Inputs<'m>) -> Option<Word<'m>> {
        let formula = &self.formula;
        let (clamp, omod) = (cx.instruction.field(Name::CLAMP), cx.instruction.field(Name::OMOD));
        if formula.result.is_float() {
            let value = formula.value(inputs);
            let value =
                cx.with_flags(if omod == 0 { value } else { inputs.mode.scaled(value, omod) });
            return Some(if clamp == 0 { value } else { inputs.mode.clamped(value) });
        }
        // On a compare or a conversion to an integer, clamp only concerns exceptions.
        let ignores_both = || {
            formula.result.bits == 1
                || formula.sources[0].is_float() && cx.instruction.opcode.result_format().is_none()
        };
        match (clamp, omod) {
            (0, 0) => Some(formula.value(inputs)),
            (_, 0) if formula.saturates => Some(formula.saturated(inputs)),
            (_, 0)
                if cx.instruction.opcode.is(Kind::CLAMP_HI)
                    && formula.sources[0].bits == 32
                    && formula.sources[0].is_float() =>
            {
                let pair = formula.value(inputs);
                Some(Word::join(2, |half| inputs.mode.clamped(pair.bits(16 * half, 16))))
            }
            _ => ignores_both().then(|| formula.value(inputs)),
        }
    }
}

fn write<'m>(cx: Context<'_, 'm>, results: Results<'m>) -> Option<()> {
    let opcode = cx.instruction.opcode;
    let mask = results.bit.map(|bit| cx.machine.ballot(bit));
    if let Some(value) = results.value {
        let (result, place) = (cx.operand(0)?, cx.place(cx.operand(0)?)?);
        let is_half = value.width() == 16 && place.bits == 32;
        if is_half && results.is_high {
            let old = cx.value(result, 32).filter(|_| !place.first.is_virtual());
            cx.put(place, old.unwrap_or(cx.undefined(32)).with_bits(16, value), Lanes::Active);
        } else if is_half && (cx.subtarget().zeroes_high_half(opcode) || !place.first.is_vector()) {
            cx.write(result, value.unsigned(32))?;
        } else {
            cx.write(result, value)?;
        }
    }
    if let Some(mask) = mask {
        if let Some(result) = cx.instruction.named(Name::SDST) {
            cx.write(result, mask)?;
        }
        for (declared, actual) in
            [(reg::VCC, cx.subtarget().vcc()), (reg::EXEC, cx.subtarget().exec())]
        {
            if opcode.implicit_defs().contains(&declared) {
                cx.set(actual, mask);
            }
        }
    }
    Some(())
}

/// Two operations issued as one. Both read their sources before either writes.
#[derive(Clone, Copy)]
pub(crate) struct Dual([(Opcode, Vector); 2]);

impl Dual {
    /// An opcode such as `V_DUAL_FMAC_F32_e32_X_FMAAK_F32_gfx11`, which names its two halves.
    pub fn of(opcode: Opcode) -> Option<Dual> {
        let (x, y) =
            opcode.name().strip_prefix("V_DUAL_")?.rsplit_once('_')?.0.split_once("_X_")?;
        let half = |name| {
            let opcode = Opcode::from_name(format!("V_{name}"))?;
            Some((opcode, Vector::of(opcode)?))
        };
        let halves = [half(x)?, half(y)?];
        let count: usize = halves.iter().map(|(half, _)| half.operands().len()).sum();
        (count == opcode.operands().len()).then_some(Dual(halves))
    }

    pub fn run(&self, cx: Context) -> Option<()> {
        let all = cx.instruction.operands;
        let mut sources = all.iter().copied().skip(2);
        let operands: [SmallVec<[Operand; 4]>; 2] = std::array::from_fn(|number| {
            let own = sources.by_ref().take(self.0[number].0.operands().len() - 1);
            [all[number]].into_iter().chain(own).collect()
        });
        let [x, y] = [0, 1].map(|number| {
            let (opcode, operands) = (self.0[number].0, &operands[number][..]);
            Context { instruction: Instruction { opcode, operands, ..cx.instruction }, ..cx }
        });
        let results = [self.0[0].1.results(x)?, self.0[1].1.results(y)?];
        [x, y].into_iter().zip(results).try_for_each(|(half, results)| write(half, results))
    }
}
