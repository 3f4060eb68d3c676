//! What each AMDGPU instruction does, written once.
//!
//! An instruction is a formula over [`Word`]s, and a word stands for one value in each lane of a
//! wave. What a word holds is up to its [`Domain`]: bits in the interpreter, terms in the checker.
//! The optimizer folds constants and follows known bits with the same [formulas](Arithmetic).
//!
//! A [`Program`] is a function made ready to run. Its [`Step`]s act on a [`Machine`], which holds
//! the registers and memory. An opcode without semantics is handed to the machine as
//! [`Opaque`], never guessed.

mod cell;
mod context;
mod control;
pub mod float;
mod formula;
mod indexed;
mod machine;
mod meaning;
mod memory;
mod mode;
mod op;
mod opaque;
mod partial;
mod program;
mod pseudo;
mod scalar;
mod vector;
mod word;

pub use cell::Cell;
pub use machine::{Access, Lanes, Machine, Opaque, Reach, Space};
pub use mode::mode_on_entry;
pub use op::{Op, ones};
pub use partial::{Arithmetic, Bits};
pub use program::{Flow, Program, Step, Unsupported};
pub use word::{Domain, Word};
