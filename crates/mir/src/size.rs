//! How many bytes code takes.

use lanefold_target::{Kind, Name, OperandType, Subtarget, feature, op};

use crate::legality::{fits_one_dword, is_literal};
use crate::{Function, Instruction, Operand};

/// The bytes of an instruction's encoding, with its literal.
///
/// Pseudo instructions such as `COPY`, whose code is not chosen yet, count as 0.
pub fn encoded_bytes(subtarget: &Subtarget, instruction: Instruction) -> u32 {
    let opcode = instruction.opcode;
    if opcode.is(Kind::MIMG) {
        // Each address register after the first takes one more byte, in whole dwords.
        let addresses = opcode.position(Name::VADDR0).zip(opcode.position(Name::SRSRC));
        return 8 + addresses.map_or(0, |(first, end)| 4 * (end - first - 1).div_ceil(4) as u32);
    }
    if opcode.is(Kind::FIXED_SIZE | Kind::DPP) || !opcode.is(Kind::SALU | Kind::VALU) {
        return subtarget.base_size(opcode);
    }
    let literal_bytes =
        opcode.operands().iter().zip(instruction.operands).map(|(declared, &operand)| {
            let is_wide = match (declared.ty, operand) {
                (OperandType::Literal(bits), _) => bits == 64,
                (OperandType::Source(format), Operand::Imm(value)) => {
                    format.bits() == 64
                        && subtarget.has(feature::WITH_64_BIT_LITERALS)
                        && !fits_one_dword(value, format)
                }
                _ => false,
            };
            u32::from(is_literal(subtarget, declared, operand)) * if is_wide { 8 } else { 4 }
        });
    subtarget.base_size(opcode) + literal_bytes.max().unwrap_or(0)
}

/// The size of some code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeSize {
    /// Its instructions, not counting debug instructions and the heads of bundles.
    pub instructions: u64,
    /// The sum of their [`encoded_bytes`].
    pub bytes: u64,
}

impl CodeSize {
    /// The size of a whole function.
    pub fn of(function: &Function) -> CodeSize {
        let mut size = CodeSize::default();
        for instruction in function.all_insts().map(|inst| function.inst(inst)) {
            size += CodeSize::of_instruction(function.subtarget(), instruction);
        }
        size
    }

    /// The size of one instruction.
    pub fn of_instruction(subtarget: &Subtarget, instruction: Instruction) -> CodeSize {
        CodeSize {
            instructions: u64::from(!instruction.is_debug() && instruction.opcode != op::BUNDLE),
            bytes: u64::from(encoded_bytes(subtarget, instruction)),
        }
    }
}

impl std::ops::AddAssign for CodeSize {
    fn add_assign(&mut self, other: CodeSize) {
        self.instructions += other.instructions;
        self.bytes += other.bytes;
    }
}
