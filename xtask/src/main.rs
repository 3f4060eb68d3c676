//! Development tasks: `cargo xtask --help`.

mod process;
mod tables;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

/// Development tasks for lanefold.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Regenerate the target tables from LLVM 22 (needs llvm-22-dev and clang-22)
    Tables {
        /// Write nothing, and fail if the checked-in tables differ
        #[arg(long)]
        check: bool,
    },
}

fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the project")
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Tables { check } => tables::generate(check),
    }
}
