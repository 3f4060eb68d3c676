//! MIR as text: a YAML stream of an optional IR module and one document for each function.

mod body;
mod column;
mod document;
mod embedded_ir;
mod file;
mod header;
mod mistakes;
mod output;
mod yaml;

pub use body::{print_instruction, print_register};
pub(crate) use column::operand_column;
pub use document::{Document, Style};
pub use file::{MirFile, TargetFlags, normalize};
pub use header::{ArgumentInfo, ArgumentRegister};
