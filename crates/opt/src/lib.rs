//! Peephole rules for AMDGPU Machine IR, and the passes that run them.
//!
//! A rule builds its replacement as a draft and hands it to the editor, which alone decides whether
//! it is legal and applies it. A [`Pass`] is a list of rules and an order in which to walk a
//! function.

mod combine;
mod commute;
mod compare;
mod control_flow;
mod dead_code;
mod disabled;
mod editor;
mod encodings;
mod exec;
mod fold;
mod lanes;
mod log;
mod masks;
mod moves;
mod pass;
mod pre_ra;
mod rule;
mod shrink;
mod size;
mod stage;

pub use disabled::DisabledRules;
pub use log::{Change, Log, Tally};
pub use pass::{Pass, Settings};
pub use rule::Rule;
