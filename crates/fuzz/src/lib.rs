//! Random AMDGPU Machine IR, for testing lanefold's passes, its checker and llc.
//!
//! [`generate`] makes the program of a seed. [`run`] gives many of them to a [`Subject`], and
//! [`reduce`] makes a failure small. docs/testing.md describes the commands.

mod campaign;
mod generate;
mod gpu;
mod liveness;
pub mod llc;
mod mutate;
mod observe;
mod reduce;
mod sample;
mod tally;

pub use campaign::{Subject, run};
pub use generate::generate;
pub use gpu::Gpu;
pub use reduce::reduce;
pub use sample::Sample;
pub use tally::{Failure, Fault, Tally};
