//! Everything in a function's document but its body.

mod arguments;
mod defaults;
mod environment;
mod frame;
mod record;
mod registers;
mod schema;

pub(crate) use arguments::argument_info;
pub use arguments::{ArgumentInfo, ArgumentRegister};
pub(crate) use defaults::fill_defaults;
pub(crate) use environment::environment;
pub(crate) use frame::read_frame;
pub(crate) use record::Record;
pub(crate) use registers::{read_live_ins, read_registers, write_live_ins, write_registers};
pub(crate) use schema::FUNCTION;
