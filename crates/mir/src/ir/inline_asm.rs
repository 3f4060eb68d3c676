//! The integers that describe the operands of `INLINEASM`.
//!
//! Operand 0 is the text and operand 1 the [`Effects`]. Each group after that is one
//! [`Group`] word followed by its operands.

#![allow(missing_docs)] // Most flags are named in full.

use bitflags::bitflags;
use lanefold_target::RegClass;

use super::Instruction;

bitflags! {
    /// What the assembly does besides reading and writing its operands.
    #[derive(Clone, Copy, Debug)]
    pub struct Effects: i64 {
        const SIDE_EFFECTS = 1;
        const ALIGNS_STACK = 2;
        const INTEL_DIALECT = 4;
        const MAY_LOAD = 8;
        const MAY_STORE = 16;
        const CONVERGENT = 32;
        const MAY_UNWIND = 64;
    }
}

/// The word before a group of operands.
#[derive(Clone, Copy, Debug)]
pub struct Group(u32);

impl Group {
    /// Its kind, as llc names it in comments.
    pub fn kind(self) -> &'static str {
        ["?", "reguse", "regdef", "regdef-ec", "clobber", "imm", "mem", "mem"][self.0 as usize & 7]
    }

    /// How many operands follow.
    pub fn operand_count(self) -> usize {
        (self.0 as usize & 0xffff) >> 3
    }

    /// The earlier group whose registers it shares.
    pub fn tied_group(self) -> Option<u32> {
        (self.0 >> 31 != 0).then_some(self.0 >> 16 & 0x7fff)
    }

    fn constraint(self) -> Option<u32> {
        Some(self.0 >> 16 & 0x3fff).filter(|_| self.tied_group().is_none())
    }

    /// The class that its registers must have.
    pub fn class(self) -> Option<RegClass> {
        let names_registers = (1..=4).contains(&(self.0 & 7));
        RegClass::from_number(self.constraint().filter(|_| names_registers)?.checked_sub(1)?)
    }

    /// The letter of a memory constraint.
    pub fn memory_constraint(self) -> Option<&'static str> {
        let number = self.constraint().filter(|_| self.0 & 7 == 6)?;
        ["?", "es", "i", "k", "m", "o", "v"].get(number as usize).copied()
    }

    /// Whether the allocator may use a stack slot in place of the register.
    pub fn is_foldable(self) -> bool {
        (1..=3).contains(&(self.0 & 7)) && self.0 >> 30 & 1 != 0
    }
}

/// The effects of an inline-assembly instruction.
pub fn effects(instruction: Instruction) -> Effects {
    Effects::from_bits_retain(instruction.operands.get(1).and_then(|word| word.imm()).unwrap_or(0))
}

/// The groups of an inline-assembly instruction, each with the position of its word.
pub fn groups(instruction: Instruction) -> impl Iterator<Item = (usize, Group)> {
    let at = move |position: usize| {
        Some((position, Group(instruction.operands.get(position)?.imm()? as u32)))
    };
    std::iter::successors(at(2), move |(position, group)| at(position + 1 + group.operand_count()))
}
