//! The part of YAML that MIR uses.
//!
//! llc takes files that strict YAML parsers refuse, and those parsers are several times slower than
//! all the rest of lanefold, so this reads and writes the dialect directly.

mod read;
mod write;

pub(crate) use read::{Node, Reader, Value};
pub(crate) use write::{Flow, write_key, write_quoted};
