//! LLVM's AMDGPU Machine IR: its in-memory form, its text both ways, its verifier and analyses.
//!
//! ```
//! use lanefold_mir::{MirFile, Style, TargetFlags, verify};
//!
//! let source = "name: one\nbody: |\n  bb.0:\n    %7:sreg_32 = S_MOV_B32 1\n";
//! let flags = TargetFlags { cpu: "gfx900".into(), ..TargetFlags::default() };
//! let document = MirFile::open(source, &flags)?.read_function(0)?;
//! verify(&document.function).expect("it is valid");
//!
//! let mut printed = String::new();
//! document.print(&mut printed, Style::Simplified);
//! assert!(printed.contains("%0:sreg_32 = S_MOV_B32 1"));
//! # Ok::<(), lanefold_mir::Error>(())
//! ```

pub mod analysis;
mod error;
mod ir;
pub mod legality;
mod size;
mod text;
mod verify;

pub use error::{Error, Result};
pub use ir::*;
pub use size::{CodeSize, encoded_bytes};
pub use text::{
    ArgumentInfo, ArgumentRegister, Document, MirFile, Style, TargetFlags, normalize,
    print_instruction, print_register,
};
pub use verify::{Fault, verify};

/// A guard for functions that give `None` when they do not apply: `only_if(condition)?`.
#[inline(always)]
#[must_use]
pub fn only_if(condition: bool) -> Option<()> {
    condition.then_some(())
}
