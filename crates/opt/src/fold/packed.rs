//! Constants in sources that are read by halves.

use lanefold_mir::modifier::{OP_SEL, OP_SEL_HI};
use lanefold_mir::{Draft, Instruction, Operand, only_if};
use lanefold_target::inline::is_inline_integer;
use lanefold_target::{Bank, Format, Generation, Kind, Name, Opcode, Subtarget, feature, op};

/// Whether `value`, the contents of a whole register, is what the source at `position` makes of it.
///
/// Some sources are wider than their format: a matrix repeats its constant, and a lane mask extends
/// it.
pub(super) fn fills_operand(
    subtarget: &Subtarget,
    opcode: Opcode,
    position: usize,
    value: i64,
) -> bool {
    let declared = &opcode.operands()[position];
    let Some((class, format)) = declared.class(subtarget).zip(declared.ty.format()) else {
        return true;
    };
    class.bits() <= format.bits().max(32)
        || matches!(value, 0 | -1)
        || class.bank() == Bank::Scalar && is_inline_integer(value)
}

/// Whether the source at `position` reads from the operand `value` what it would read from a
/// register that holds it.
pub(crate) fn reads_constant_as_written(
    subtarget: &Subtarget,
    instruction: Instruction,
    position: usize,
    value: i64,
) -> bool {
    let opcode = instruction.opcode;
    let modifiers = || instruction.modifiers(position);
    match opcode.operands()[position].ty.format() {
        // The mix opcodes read an f32 here unless op_sel_hi is set, and an inline float has other
        // bits then.
        Some(Format::F16 | Format::Bf16)
            if opcode.is(Kind::VOP3P) && modifiers() & OP_SEL_HI == 0 =>
        {
            is_inline_integer(value)
        }
        // A 16-bit constant has no high half to select.
        Some(Format::I16 | Format::F16 | Format::Bf16) => modifiers() & OP_SEL == 0 || value == 0,
        // The operand holds one dword. From gfx12 on both lanes get it; before, it is extended to
        // 64 bits.
        Some(Format::PackedF32 | Format::PackedI32) => {
            let low = i64::from(value as i32);
            let high = if subtarget.generation() >= Generation::Gfx12 {
                low
            } else if is_inline_integer(low) {
                low >> 32
            } else {
                0
            };
            value >> 32 == high
                || modifiers() & (OP_SEL | OP_SEL_HI) == 0 && opcode != op::V_PK_MOV_B32
        }
        _ => true,
    }
}

/// `instruction` with an inline constant at `position` that gives each lane its half of `value`.
pub(super) fn as_inline(
    subtarget: &Subtarget,
    instruction: Instruction,
    position: usize,
    value: i64,
) -> Option<Draft> {
    let opcode = instruction.opcode;
    only_if(
        opcode.is(Kind::PACKED)
            && opcode.is(Kind::VOP3P)
            && !opcode.is(Kind::MAI | Kind::WMMA | Kind::SWMMAC),
    )?;
    let ignores_selects = opcode.is(Kind::DOT)
        && (subtarget.has(feature::GFX940_INSTS) || subtarget.has(feature::GFX11_INSTS));
    let format = opcode.operands()[position].ty.format()?;
    only_if(
        matches!(format, Format::PackedI16 | Format::PackedF16 | Format::PackedBf16)
            && !ignores_selects,
    )?;
    only_if(!subtarget.is_inline(value, format))?;

    let modifiers = instruction.modifiers(position);
    let half = |select: i64| (if modifiers & select == 0 { value } else { value >> 16 }) as u16;
    let lanes = [half(OP_SEL), half(OP_SEL_HI)];
    // `x + k` is `x - (-k)`, unless it saturates.
    let opposite = match opcode {
        _ if opcode.source(1) != Some(position) || instruction.field(Name::CLAMP) != 0 => None,
        op::V_PK_ADD_U16 => Some(op::V_PK_SUB_U16),
        op::V_PK_SUB_U16 => Some(op::V_PK_ADD_U16),
        _ => None,
    };
    let negated = opposite.map(|opposite| (opposite, lanes.map(u16::wrapping_neg)));
    let (opcode, (constant, selects)) =
        [(opcode, lanes)].into_iter().chain(negated).find_map(|(opcode, lanes)| {
            Some((
                opcode,
                spellings(lanes).find(|&(constant, _)| subtarget.is_inline(constant, format))?,
            ))
        })?;

    let mut draft = Draft { opcode, ..instruction.to_draft() };
    draft.operands[position] = Operand::Imm(constant);
    draft.operands[opcode.modifiers_of(position)?] =
        Operand::Imm(modifiers & !(OP_SEL | OP_SEL_HI) | selects);
    Some(draft)
}

/// The constants that give the two lanes these values, each with the selects that it needs.
fn spellings([low, high]: [u16; 2]) -> impl Iterator<Item = (i64, i64)> {
    let pair = |low: u16, high: u16| i64::from(high) << 16 | i64::from(low);
    let shared = [(low.into(), 0), ((low as i16).into(), 0), (pair(0, low), OP_SEL | OP_SEL_HI)];
    [(pair(low, high), OP_SEL_HI)]
        .into_iter()
        .chain(shared.into_iter().filter(move |_| low == high))
        .chain([(pair(high, low), OP_SEL)])
}
