//! lanefold inside LLVM 22's compilers.
//!
//! [`Llvm`] finds an installation and builds the plugin for it. The plugin is a C++ shim that sends
//! functions over a socket; [`Connection`] is the other end. [`Job`] runs llc or clang with it.
//! Nothing here needs LLVM at build time.

mod error;
mod install;
mod job;
mod plugin;
mod protocol;
mod stated_target;
mod tools;

pub use error::{Error, Result};
pub use install::Llvm;
pub use job::{FileType, Job, Language};
pub use protocol::{Connection, Hook, Reach, Side, Stated, Visit};
