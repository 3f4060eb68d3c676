//! An instruction without semantics, as a function of all that it reads.

use lanefold_mir::inline_asm::{self, Effects};
use lanefold_mir::{Operand, OtherKind};
use lanefold_target::{Kind, Name, Opcode, OpcodeMap, OperandType, Property, op, reg};

use crate::cell::stack_pointer;
use crate::context::{Context, Dwords};
use crate::formula::stem;
use crate::{Cell, Lanes, Opaque, Reach, Word};

/// The same for the encodings of one operation that take the same values.
fn name(opcode: Opcode) -> &'static str {
    let name = opcode.name();
    if opcode.is(Kind::IMAGE) {
        // The name goes on to count registers, which may be one tuple or several operands.
        name.split_once("_V").map_or(name, |(operation, _)| operation)
    } else {
        name.strip_suffix("_e32").or(name.strip_suffix("_e64")).unwrap_or(name)
    }
}

/// Whether it orders memory or waves, which one wave alone cannot notice.
fn is_signal(opcode: Opcode) -> bool {
    const PREFIXES: [&str; 9] = [
        "S_BARRIER",
        "WAVE_BARRIER",
        "ATOMIC_FENCE",
        "BUFFER_WB",
        "BUFFER_GL",
        "BUFFER_INV",
        "GLOBAL_INV",
        "GLOBAL_WB",
        "S_DCACHE_",
    ];
    opcode == op::S_NOP || PREFIXES.iter().any(|prefix| stem(opcode).starts_with(prefix))
}

/// Whether it tells gfx10 where scratch lies, which addresses within scratch do not depend on.
fn places_scratch(cx: Context) -> bool {
    const FLAT_SCRATCH: [i64; 2] = [20, 21];
    cx.instruction.opcode == op::S_SETREG_B32
        && FLAT_SCRATCH.contains(&(cx.instruction.field(Name::SIMM16) & 63))
}

fn reach(cx: Context) -> Reach {
    let opcode = cx.instruction.opcode;
    let stated = match cx.instruction.is_inline_asm() {
        true => inline_asm::effects(cx.instruction),
        false => Effects::empty(),
    };
    let acts = opcode.has(Property::MAY_STORE | Property::SIDE_EFFECTS | Property::CALL)
        || stated.intersects(Effects::SIDE_EFFECTS | Effects::MAY_STORE);
    if is_signal(opcode) && cx.instruction.defs().next().is_none() || places_scratch(cx) {
        Reach::Signal
    } else if acts || cx.is_ordered() {
        Reach::Effect
    } else if opcode.has(Property::MAY_LOAD) || stated.contains(Effects::MAY_LOAD) {
        Reach::Reads
    } else {
        Reach::Pure
    }
}

/// The dwords that the operand at `position` gives the instruction.
fn source<'m>(cx: Context<'_, 'm>, position: usize) -> Option<Dwords<'m>> {
    let operand = cx.operand(position)?;
    let width = cx.declared_width(position);
    let mut dwords = match operand {
        Operand::Reg(register)
            if register.reg.phys().is_none() && register.reg.virt().is_none() =>
        {
            Dwords::new()
        }
        Operand::Reg(register) => cx.dwords(cx.program.sized(register).into(), Lanes::Active)?,
        _ => {
            // A matrix repeats its constant.
            let class = || cx.instruction.opcode.operands().get(position)?.class(cx.subtarget());
            let own = width.unwrap_or(64).div_ceil(32);
            let count = class().map_or(own, |class| class.bits().div_ceil(32));
            (0..count)
                .map(|number| cx.dword(operand, number % own, Lanes::Active))
                .collect::<Option<_>>()?
        }
    };
    // Without op_sel, which only a register can use, a 16-bit source ignores the high half.
    if width == Some(16)
        && cx.instruction.modifiers(position) & !3 == 0
        && !cx.instruction.opcode.is(Kind::SDWA | Kind::VOP3P)
    {
        dwords.iter_mut().for_each(|dword| *dword = dword.low(16));
    }
    Some(dwords)
}

/// Puts the first two inputs in an order that does not depend on theirs, if the opcode lets them
/// change places.
fn sort_commuting(cx: Context, inputs: &mut [Word]) {
    let opcode = cx.instruction.opcode;
    let is_symmetric = opcode.has(Property::COMMUTABLE)
        && !opcode.is(Kind::SDWA | Kind::DPP | Kind::VOPC)
        && opcode.sources().all(|position| cx.declared_width(position) <= Some(32))
        && opcode
            .sources()
            .take(2)
            .all(|at| cx.instruction.modifiers(at) == cx.instruction.field(Name::SRC0_MODIFIERS))
        && [OpcodeMap::ToReversed, OpcodeMap::FromReversed]
            .iter()
            .all(|&map| opcode.mapped(map).is_none());
    if let ([a, b, ..], true) = (inputs, is_symmetric && opcode.source(1).is_some())
        && a.width() == b.width()
    {
        (*a, *b) = (a.min(*b, false), a.max(*b, false));
    }
}

/// The fields and the inputs of an instruction. Fields that are 0 are left out, since a shorter
/// encoding lacks them.
fn operands<'m>(cx: Context<'_, 'm>) -> Option<(Vec<i64>, Vec<Word<'m>>)> {
    let (mut fields, mut inputs) = (Vec::new(), Vec::new());
    let opcode = cx.instruction.opcode;
    let groups = || inline_asm::groups(cx.instruction).filter(|_| cx.instruction.is_inline_asm());
    for (position, operand) in cx.instruction.operands.iter().enumerate() {
        let declared = opcode.operands().get(position);
        let is_field = declared.is_some_and(|declared| {
            declared.class(cx.subtarget()).is_none()
                && !matches!(declared.ty, OperandType::Literal(_))
        });
        match *operand {
            // The word before a group of operands only matters to the register allocator.
            Operand::Imm(_) if groups().any(|(at, _)| at == position) => {}
            Operand::Imm(0) if is_field => {}
            Operand::Imm(value) if is_field => {
                let role = declared?.name.number().map_or(-(position as i64), i64::from);
                fields.extend([role, value]);
            }
            Operand::Reg(register) if register.is_def() => {}
            // What a callee preserves is a fact about it, which a rewrite cannot change.
            Operand::Mask(mask) => fields
                .extend(cx.program.function.masks[mask].1.words().iter().map(|&word| word as i64)),
            Operand::Other(OtherKind::Metadata, _) => {}
            _ => inputs.extend(source(cx, position)?),
        }
    }
    sort_commuting(cx, &mut inputs);
    if opcode.has(Property::CALL) || cx.instruction.is_inline_asm() {
        inputs.extend([cx.exec(), cx.get(reg::MODE)]);
    }
    if opcode.has(Property::CALL) {
        inputs.push(cx.get(stack_pointer()));
    }
    Some((fields, inputs))
}

pub(crate) fn run(cx: Context) -> Option<()> {
    let opcode = cx.instruction.opcode;
    let (fields, inputs) = operands(cx)?;
    // Every S_SETREG claims to write MODE.
    let results = cx.instruction.defs().filter(|_| !places_scratch(cx));
    let places = results.map(|result| cx.place(cx.program.sized(result).into()));
    let places: Vec<_> = places.collect::<Option<_>>()?;
    let results: Vec<_> =
        places.iter().flat_map(|place| place.cells().map(Cell::is_vector)).collect();
    let vector_units = Kind::VALU | Kind::MUBUF | Kind::MTBUF | Kind::IMAGE | Kind::FLAT | Kind::DS;
    let reach = reach(cx);
    let values = cx.machine.opaque(Opaque {
        name: name(opcode),
        reach,
        fields: &fields,
        inputs: &inputs,
        results: &results,
        is_per_lane: opcode.is(vector_units)
            && !opcode.is(Kind::GWS)
            && reach != Reach::Signal
            && !results.contains(&false),
    });

    for cell in cx.program.clobbered(cx.inst) {
        cx.machine.write(cell, cx.undefined(cell.width()), Lanes::Active);
    }
    // Vector results are for the lanes that were active, even if a scalar result is exec.
    for is_vector in [true, false] {
        let mut rest = &values[..];
        for place in &places {
            let own = rest.split_off(..place.dwords() as usize)?;
            if place.first.is_vector() == is_vector {
                cx.fill(*place, own, Lanes::Active);
            }
        }
    }
    Some(())
}
