//! The in-memory form of a machine function: flat arrays and 32-bit indices.

mod block;
mod environment;
mod function;
pub mod inline_asm;
mod instruction;
mod layout;
mod operand;
mod texts;
mod virtual_register;

pub use block::{Block, BlockData, CERTAIN, LiveIn, Successor, normalize_probabilities};
pub use environment::{Environment, FloatMode, FrameIndex, FrameObject, Properties};
pub use function::{Function, Inst};
pub use instruction::{Access, Draft, InstFlags, Instruction, Trailer};
pub use operand::{Mask, Operand, OtherKind, Reg, RegFlags, RegOperand, modifier};
pub use texts::{Text, Texts};
pub use virtual_register::{Constraint, GenericBank, GenericType, VReg, VRegData};
