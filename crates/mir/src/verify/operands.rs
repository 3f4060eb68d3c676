//! Whether an instruction has the operands that its opcode declares.

use lanefold_target::{Kind, OperandInfo, OperandType, PhysReg, Property, RegClass, op, reg};

use super::{Checked, require};
use crate::inline_asm::{self, Effects};
use crate::{Access, Function, Instruction, Operand, OtherKind, RegFlags, RegOperand, Trailer};

/// How messages refer to an operand.
#[cold]
pub(super) fn describe(instruction: Instruction, position: usize) -> String {
    let name =
        instruction.opcode.operands().get(position).and_then(|declared| declared.name.label());
    format!("{} of {}", name.unwrap_or_else(|| format!("operand {position}")), instruction.opcode)
}

#[cold]
fn wrong_count(Instruction { opcode, operands, .. }: Instruction) -> String {
    let explicit = operands.iter().filter(|operand| !operand.is_implicit()).count();
    let declared = opcode.operands();
    let names: Option<Vec<_>> = declared.iter().map(|operand| operand.name.label()).collect();
    let names = names.filter(|names| !names.is_empty());
    let names = names.map(|names| format!(". They are {}", names.join(", "))).unwrap_or_default();
    format!(
        "{opcode} takes {} operands, results included, but has {explicit}{names}",
        declared.len()
    )
}

#[inline]
pub(super) fn check(function: &Function, instruction: Instruction) -> Checked {
    let (opcode, operands) = (instruction.opcode, instruction.operands);
    let declared = opcode.operands();
    let has_all = operands.len() >= declared.len()
        && !operands[..declared.len()].last().is_some_and(Operand::is_implicit);
    require!(has_all, None, "{}", wrong_count(instruction));

    let defs = opcode.def_count();
    for (position, (&operand, declared)) in operands.iter().zip(declared).enumerate() {
        match operand {
            Operand::Reg(register) => declared_register(
                function,
                instruction,
                position,
                register,
                declared,
                position < defs,
            )?,
            _ => {
                require!(
                    position >= defs,
                    position,
                    "{} must be a register",
                    describe(instruction, position)
                );
                constant(function, instruction, position, declared)?;
            }
        }
    }
    for (position, operand) in operands.iter().enumerate().skip(declared.len()) {
        let may_follow = match *operand {
            Operand::Reg(register) => {
                any_register(function, instruction, position, register)?;
                register.is(RegFlags::IMPLICIT)
            }
            Operand::Mask(_) | Operand::Other(OtherKind::Metadata | OtherKind::LiveOut, _) => true,
            _ => false,
        };
        require!(
            may_follow || opcode.has(Property::VARIADIC),
            position,
            "{}",
            wrong_count(instruction)
        );
    }
    implicit_operands(instruction)
}

#[inline]
fn implicit_operands(instruction: Instruction) -> Checked {
    let opcode = instruction.opcode;
    let has = |declared: PhysReg, is_def: bool| {
        let mut registers = instruction
            .operands
            .iter()
            .rev()
            .filter_map(Operand::reg)
            .filter(|register| register.is_def() == is_def);
        registers.any(|register| {
            register.reg.phys().is_some_and(|given| {
                given == declared || (given, declared) == (reg::VCC_LO, reg::VCC)
            })
        }) || opcode.has(Property::CALL)
    };
    for &register in opcode.implicit_defs() {
        require!(
            has(register, true),
            None,
            "{opcode} writes {register}: add `implicit-def {register}`"
        );
    }
    for &register in opcode.implicit_uses() {
        require!(
            has(register, false),
            None,
            "{opcode} reads {register}: add `implicit {register}`"
        );
    }
    Ok(())
}

#[inline(always)]
fn declared_register(
    function: &Function,
    instruction: Instruction,
    position: usize,
    register: RegOperand,
    declared: &OperandInfo,
    is_result: bool,
) -> Checked {
    let what = || describe(instruction, position);
    if register.is_def() != is_result {
        require!(!is_result, position, "{} is a result, and must stand before `=`", what());
        require!(
            instruction.opcode.has(Property::VARIADIC),
            position,
            "{} is read, not written",
            what()
        );
    }
    if let Some(class) = declared.class(function.subtarget()) {
        register_class(function, instruction, position, register, class)?;
    } else {
        let is_constant = matches!(
            declared.ty,
            OperandType::Immediate
                | OperandType::Target
                | OperandType::Literal(32 | 64)
                | OperandType::InlineSource(_)
        );
        require!(!is_constant, position, "{} cannot be a register", what());
    }
    if let Some(result) = declared.tied_to() {
        tie(instruction, position, register, result)?;
    }
    any_register(function, instruction, position, register)
}

fn tie(instruction: Instruction, position: usize, register: RegOperand, result: usize) -> Checked {
    let tied = instruction.reg(result).filter(|tied| tied.is_def() && !register.is_def());
    require!(tied.is_some(), position, "only a source can be tied, and only to a result");
    let matches = register.reg.phys().is_none()
        || tied.is_some_and(|tied| tied.reg.phys().is_none() || tied.reg == register.reg);
    require!(
        matches,
        position,
        "{} is tied to the result, and must be the same register",
        describe(instruction, position)
    );
    Ok(())
}

#[inline(always)]
fn register_class(
    function: &Function,
    instruction: Instruction,
    position: usize,
    operand: RegOperand,
    wanted: RegClass,
) -> Checked {
    let what = || describe(instruction, position);
    let Some(register) = operand.reg.virt() else {
        if let Some(register) = operand.reg.phys() {
            require!(
                wanted.contains(register),
                position,
                "{} takes class {wanted}, which {register} is not in",
                what()
            );
        }
        return Ok(());
    };
    let Some(class) = function[register].class() else {
        require!(
            instruction.opcode.has(Property::GENERIC),
            position,
            "{} takes class {wanted}, not a generic register",
            what()
        );
        return Ok(());
    };
    if operand.sub.is_none() {
        require!(wanted.includes(class), position, "{} takes class {wanted}, not {class}", what());
    } else if let Some(part) = class.part(operand.sub) {
        let sub = operand.sub.name();
        require!(
            wanted.includes(part),
            position,
            "{} takes class {wanted}, but {sub} of {class} is {part}",
            what()
        );
    }
    Ok(())
}

#[inline(always)]
fn any_register(
    function: &Function,
    instruction: Instruction,
    position: usize,
    operand: RegOperand,
) -> Checked {
    if let Some(result) = operand.extra_tie.checked_sub(1) {
        tie(instruction, position, operand, result.into())?;
    }
    let Some(register) = operand.reg.virt() else {
        let is_fixed = |register: PhysReg| {
            matches!(
                register,
                reg::EXEC | reg::EXEC_LO | reg::EXEC_HI | reg::M0 | reg::MODE | reg::FLAT_SCR
            )
        };
        require!(
            !operand.flags.contains(RegFlags::RENAMABLE | RegFlags::DEF)
                || !operand.reg.phys().is_some_and(is_fixed),
            position,
            "a reserved register cannot be `renamable`"
        );
        return Ok(());
    };
    if operand.sub.is_none() {
        let is_undef_write = operand.flags.contains(RegFlags::DEF | RegFlags::UNDEF);
        require!(
            !is_undef_write,
            position,
            "`undef` on a result only makes sense with a sub-register"
        );
        return Ok(());
    }
    match function[register].class() {
        Some(class) => require!(
            class.has_part(operand.sub),
            position,
            "class {class} has no {}",
            operand.sub.name()
        ),
        None => require!(false, position, "a generic register has no sub-registers"),
    }
    Ok(())
}

#[inline(always)]
fn constant(
    function: &Function,
    instruction: Instruction,
    position: usize,
    declared: &OperandInfo,
) -> Checked {
    let operand = instruction.operands[position];
    let what = || describe(instruction, position);
    let is_value = matches!(
        operand,
        Operand::Imm(_)
            | Operand::Frame(_)
            | Operand::Global(_)
            | Operand::Other(OtherKind::FlaggedInteger, _)
    );
    let is_target_opcode =
        !instruction.opcode.is_target_independent() && !instruction.opcode.has(Property::GENERIC);
    if !is_value && is_target_opcode {
        let is_float = matches!(operand, Operand::Other(OtherKind::Float, _));
        require!(!is_float, position, "{} takes the bits of a float as an integer", what());
        let needs_value =
            matches!(declared.ty, OperandType::Immediate | OperandType::Literal(32 | 64));
        require!(!needs_value, position, "{} must be an integer or an address", what());
    }
    match declared.ty {
        OperandType::Register => require!(
            matches!(operand, Operand::Frame(_)),
            position,
            "{} must be a register",
            what()
        ),
        OperandType::Target if instruction.opcode.has(Property::BRANCH) => {
            require!(operand.block().is_some(), position, "expected a block, such as `%bb.1`")
        }
        OperandType::InlineSource(_) | OperandType::AccumulatorSource(_) | OperandType::Barrier => {
            let is_inline = operand
                .imm()
                .zip(declared.ty.format())
                .is_some_and(|(value, format)| function.subtarget().is_inline(value, format));
            require!(
                is_inline,
                position,
                "{} cannot hold a literal, and this is not an inline constant",
                what()
            );
        }
        _ => {}
    }
    require!(
        declared.tied_to().is_none(),
        position,
        "{} is tied to the result, and must be a register",
        what()
    );
    Ok(())
}

#[inline]
pub(super) fn check_memory(instruction: Instruction, trailer: Option<&Trailer>) -> Checked {
    let opcode = instruction.opcode;
    let Some(access) = trailer.map(|trailer| trailer.access).filter(|access| !access.is_empty())
    else {
        let needs_one =
            opcode.is(Kind::IMAGE) && opcode.has(Property::MAY_LOAD | Property::MAY_STORE);
        require!(!needs_one, None, "an image instruction needs a memory operand after `::`");
        return Ok(());
    };
    let may = |property, effect| {
        opcode.has(property)
            || opcode == op::BUNDLE
            || instruction.is_inline_asm() && inline_asm::effects(instruction).contains(effect)
    };
    let loads = may(Property::MAY_LOAD, Effects::MAY_LOAD);
    require!(
        loads || !access.contains(Access::LOAD),
        None,
        "{opcode} does not load, but its memory operand does"
    );
    let stores = may(Property::MAY_STORE, Effects::MAY_STORE);
    require!(
        stores || !access.contains(Access::STORE),
        None,
        "{opcode} does not store, but its memory operand does"
    );
    Ok(())
}
