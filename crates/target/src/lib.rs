//! What AMD GPUs can encode: opcodes, registers, processors and inline constants.
//!
//! Everything is a small index into static tables, which `cargo xtask tables` generates from
//! LLVM 22. Opcodes and register classes keep LLVM's names and numbers.

mod class;
pub mod dword;
mod image;
pub mod inline;
mod name_hash;
mod names;
mod occupancy;
mod opcode;
mod operand;
mod register;
mod sub_register;
mod subtarget;
pub mod vocabulary;

#[allow(clippy::all)]
mod generated {
    use crate::PhysReg;
    use crate::names::NameTable;
    use crate::opcode::{Signature, signature as s};
    use crate::operand::{OperandInfo, operand as o};

    macro_rules! constants {
        ($kind:ident: $($name:ident = $number:literal,)*) => {
            $(pub const $name: crate::$kind = crate::$kind($number);)*
        };
    }

    include!("generated/opcodes.rs");
    include!("generated/processors.rs");
    include!("generated/registers.rs");
}

pub use class::RegClass;
pub use generated::{class as classes, feature, op, reg};
pub use image::{ImageEncoding, ImageForm};
pub use names::{UnknownName, nearest};
pub use occupancy::VectorFile;
pub use opcode::{Kind, Opcode, OpcodeMap, Property, Trait};
pub use operand::{Format, Name, OperandInfo, OperandType};
pub use register::{Bank, PhysReg, RegMask, UnitSet};
pub use sub_register::SubReg;
pub use subtarget::{Feature, Generation, Os, Subtarget};
