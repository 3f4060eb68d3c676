//! LLVM's AMDGPU Machine IR: its in-memory form, its text both ways, its verifier and analyses.

mod error;
mod ir;
mod text;

pub use error::{Error, Result};
pub use ir::*;
pub use text::{Document, MirFile, Style, TargetFlags, normalize, print_instruction};
