//! Generates `crates/target/src/generated` from the static libraries of LLVM 22.

mod facts;
// A symbolic link to the file of `lanefold-target`, which `cargo package` follows.
mod name_hash;
mod opcodes;
mod processors;
mod registers;
mod source;

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::output_of;
use crate::project_root;
use facts::Facts;

/// Writes the tables or, with `check`, compares them with those on disk.
pub fn generate(check: bool) -> Result<()> {
    let facts = Facts::parse(&dump()?);
    let families = processors::encoding_families(&facts);
    let files = [
        ("opcodes.rs", opcodes::tables(&facts, &families)),
        ("registers.rs", registers::tables(&facts)?),
        ("processors.rs", processors::tables(&facts, &families)),
    ];
    for (name, text) in files {
        let path = project_root().join("crates/target/src/generated").join(name);
        if check {
            let current = fs::read_to_string(&path)? == text;
            ensure!(current, "{} is out of date: run `cargo xtask tables`", path.display());
        } else {
            fs::write(&path, text)?;
        }
    }
    println!("the target tables are up to date");
    Ok(())
}

/// Builds and runs `dump.cpp`. It links statically, as libLLVM.so hides the target's symbols.
fn dump() -> Result<String> {
    let config = |arguments: &[&str]| {
        output_of(Command::new("llvm-config-22").args(arguments)).context("install llvm-22-dev")
    };
    let scratch = tempfile::tempdir()?;
    let program = scratch.path().join("dump");
    output_of(
        Command::new("clang++-22")
            .args(config(&["--cxxflags"])?.split_whitespace())
            .arg(project_root().join("xtask/src/tables/dump.cpp"))
            .args(config(&["--link-static", "--ldflags", "--libs", "amdgpu"])?.split_whitespace())
            .args(["-O1", "-Wl,--gc-sections", "-l:libz.so.1", "-l:libzstd.so.1", "-o"])
            .arg(&program),
    )?;
    output_of(&mut Command::new(program))
}
