//! An interpreter and an equivalence checker for AMDGPU Machine IR.

mod interpret;

pub use interpret::{
    Action, Address, Bits, Event, Inputs, Outcome, Run, Settings, StandIns, Touched, Traced, Value,
    interpret, lanes_of,
};
pub use lanefold_semantics::{Cell, Program, Space};
