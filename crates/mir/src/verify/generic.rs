//! The types and banks of GlobalISel's registers. Passes leave generic code alone, so the rules of
//! each generic opcode are not checked.

use lanefold_target::{OperandType, Property};

use super::{Checked, require};
use crate::{Constraint, Function, Instruction, RegFlags};

#[inline]
pub(super) fn check(function: &Function, instruction: Instruction) -> Checked {
    // Any other opcode has had its operands checked against their classes.
    if instruction.opcode.has(Property::GENERIC)
        || instruction.opcode.is_target_independent()
            && function.environment.properties.has_generic_registers
    {
        check_registers(function, instruction)?;
    }
    Ok(())
}

fn check_registers(function: &Function, instruction: Instruction) -> Checked {
    let (opcode, properties) = (instruction.opcode, function.environment.properties);
    require!(
        !(properties.selected && opcode.has(Property::GENERIC)),
        None,
        "a function that is `selected` cannot hold {opcode}"
    );
    let mut types = [None; 6];
    for (position, operand) in instruction.operands.iter().enumerate() {
        let declared = opcode.operands().get(position).map(|declared| declared.ty);
        let data = operand.virt().map(|register| &function[register]);
        // llc does not hold this target's own generic opcodes to their types.
        if let Some(OperandType::Generic(number)) =
            declared.filter(|_| opcode.is_target_independent())
        {
            let ty = data.and_then(|data| data.ty);
            require!(ty.is_some(), position, "{opcode} takes a virtual register with a type here");
            let earlier = std::mem::replace(&mut types[usize::from(number)], ty);
            require!(
                earlier.is_none_or(|earlier| Some(earlier) == ty),
                position,
                "this must have the same type as an operand before it"
            );
        }
        let is_debug = operand.reg().is_some_and(|register| register.is(RegFlags::DEBUG));
        let Some(data) = data.filter(|data| data.class().is_none() && !is_debug) else { continue };
        require!(data.ty.is_some(), position, "a generic register needs a type, as in `%0:_(s32)`");
        require!(
            !properties.selected,
            position,
            "in a function that is `selected`, each register needs a class"
        );
        let lacks_bank = properties.banks_selected && data.constraint == Constraint::Generic;
        require!(
            !lacks_bank,
            position,
            "in a function that is `regBankSelected`, each register needs a bank"
        );
    }
    Ok(())
}
