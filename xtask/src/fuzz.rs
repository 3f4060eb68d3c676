//! Runs a target of `cargo fuzz`, seeded with the functions of the MIR tests.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::project_root;

/// The largest input, in bytes. Small ones run faster and make better tests.
const MAX_BYTES: usize = 6000;

pub fn run(target: &str, minutes: u64) -> Result<()> {
    let folder = project_root().join("target/fuzz-inputs");
    let (seeds, found) = (folder.join("seeds"), folder.join(target));
    [&seeds, &found].into_iter().try_for_each(fs::create_dir_all)?;
    write_seeds(&project_root().join("tests/mir"), &seeds, &mut 0)?;
    let status = Command::new("cargo")
        .args(["+nightly", "fuzz", "run", "--sanitizer=none", "--codegen-units=16", target])
        .args([&found, &seeds])
        .args(["--", "-timeout=10", "-rss_limit_mb=1024", "-print_final_stats=1"])
        .args([format!("-max_len={MAX_BYTES}"), format!("-max_total_time={}", 60 * minutes)])
        .env("CARGO_PROFILE_RELEASE_LTO", "off")
        .current_dir(project_root())
        .status()?;
    ensure!(status.success(), "cargo fuzz failed");
    Ok(())
}

/// Saves each function under `path` with its file's RUN line and IR module.
fn write_seeds(path: &Path, seeds: &Path, count: &mut usize) -> Result<()> {
    if path.is_dir() {
        return path.read_dir()?.try_for_each(|entry| write_seeds(&entry?.path(), seeds, count));
    }
    let text = fs::read_to_string(path)?;
    let run = text.lines().find(|line| line.starts_with("# RUN:")).unwrap_or_default();
    let documents = text.split("\n---").skip(1);
    let module = documents.clone().find(|document| document.starts_with(" |"));
    let module = module.map(|module| format!("\n---{module}")).unwrap_or_default();
    for function in documents.filter(|document| !document.starts_with(" |")) {
        *count += 1;
        let code: Vec<_> =
            function.lines().filter(|line| !line.trim_start().starts_with(';')).collect();
        let seed = format!("{run}{module}\n---{}\n", code.join("\n"));
        fs::write(seeds.join(count.to_string()), seed)?;
    }
    Ok(())
}
