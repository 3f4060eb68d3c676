//! Exec and whole lane masks in a function's wave size, for all the passes that work on them.

mod logic;

use lanefold_mir::{Function, Inst, Operand, RegFlags, RegOperand};
use lanefold_target::{Bank, Opcode, PhysReg, Property, RegClass, Subtarget, classes, op, reg};

pub(crate) use logic::{Logic, Table, is_mask_operation, saving_form};

/// The one of a wave32 and a wave64 opcode that suits `subtarget`.
pub(crate) fn for_wave(subtarget: &Subtarget, [wave32, wave64]: [Opcode; 2]) -> Opcode {
    if subtarget.is_wave32() { wave32 } else { wave64 }
}

/// The register, class and opcodes for lane masks.
#[derive(Clone, Copy)]
pub(crate) struct Masks {
    pub exec: PhysReg,
    pub class: RegClass,
    pub and: Opcode,
    pub and_not: Opcode,
    pub or: Opcode,
    pub xor: Opcode,
    pub or_save_exec: Opcode,
    pub move_term: Opcode,
    pub and_not_term: Opcode,
    pub or_term: Opcode,
    pub xor_term: Opcode,
}

impl Masks {
    pub fn of(subtarget: &Subtarget) -> Masks {
        let sized = |wave32, wave64| for_wave(subtarget, [wave32, wave64]);
        Masks {
            exec: subtarget.exec(),
            class: if subtarget.is_wave32() { classes::SReg_32 } else { classes::SReg_64 },
            and: sized(op::S_AND_B32, op::S_AND_B64),
            and_not: sized(op::S_ANDN2_B32, op::S_ANDN2_B64),
            or: sized(op::S_OR_B32, op::S_OR_B64),
            xor: sized(op::S_XOR_B32, op::S_XOR_B64),
            or_save_exec: sized(op::S_OR_SAVEEXEC_B32, op::S_OR_SAVEEXEC_B64),
            move_term: sized(op::S_MOV_B32_term, op::S_MOV_B64_term),
            and_not_term: sized(op::S_ANDN2_B32_term, op::S_ANDN2_B64_term),
            or_term: sized(op::S_OR_B32_term, op::S_OR_B64_term),
            xor_term: sized(op::S_XOR_B32_term, op::S_XOR_B64_term),
        }
    }

    pub fn read_exec(&self) -> Operand {
        RegOperand::read(self.exec).into()
    }

    pub fn write_exec(&self) -> Operand {
        RegOperand::write(self.exec).into()
    }
}

/// Whether both operands name the same bits of a register, and these hold a value.
pub(crate) fn is_same_register(a: Operand, b: Operand) -> bool {
    let defined = |operand: Operand| operand.reg().filter(|used| !used.is(RegFlags::UNDEF));
    defined(a).zip(defined(b)).is_some_and(|(a, b)| a.same_place(b))
}

pub(crate) fn is_exec(function: &Function, operand: Operand) -> bool {
    operand.phys() == Some(function.subtarget().exec())
}

/// Whether what `inst` does depends on exec. A copy of vector registers does, without saying so.
pub(crate) fn depends_on_exec(function: &Function, inst: Inst) -> bool {
    let instruction = function.inst(inst);
    let copies_lanes = || {
        instruction.opcode == op::COPY
            && instruction.defs().any(|def| function.bank_of(def.reg) != Some(Bank::Scalar))
    };
    instruction.reads(reg::EXEC)
        || copies_lanes()
        || instruction.is_inline_asm()
        || instruction.opcode.has(Property::CALL)
}
