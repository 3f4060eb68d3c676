//! What the tests that run LLVM's compilers share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{project_root, run};

pub const CPUS: [&str; 5] = ["gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

pub fn words(flags: &str) -> std::str::SplitWhitespace<'_> {
    flags.split_whitespace()
}

/// A program with some flags. The plugin that it builds or loads is cached under `target`.
pub fn tool(program: &str, flags: &str) -> Command {
    let mut command = Command::new(program);
    command.args(words(flags)).env_remove("LANEFOLD_PASSES").env_remove("LANEFOLD_DISABLE_RULE");
    command.env("LANEFOLD_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/plugin"));
    command
}

pub fn lanefold(subcommand: &str) -> Command {
    tool(env!("CARGO_BIN_EXE_lanefold"), subcommand)
}

#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let outcome = run(command, b"");
    assert_eq!(outcome.code, Some(0), "{command:?}: {}", outcome.stderr);
    outcome.stdout
}

pub fn plugin() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| output_of(&mut lanefold("plugin-path")));
    PATH.trim_end()
}

pub fn input(name: &str) -> PathBuf {
    project_root().join("tests/compile").join(name)
}

/// A module that LLVM miscompiles, and the target flags on its first line.
pub fn miscompile(name: &str) -> (PathBuf, String) {
    let path = input(&format!("miscompiles/{name}.ll"));
    let text = fs::read_to_string(&path).unwrap();
    let flags = words(text.lines().next().unwrap()).filter(|word| word.starts_with("-m"));
    (path, flags.collect::<Vec<_>>().join(" "))
}

/// `everything.cl` as IR, in `folder`.
pub fn everything(folder: &Path, cpu: &str, flags: &str) -> PathBuf {
    let path = folder.join("everything.ll");
    let flags =
        format!("-O3 --target=amdgcn-amd-amdhsa -mcpu={cpu} -nogpulib -S -emit-llvm {flags}");
    output_of(tool("clang-22", &flags).arg(input("everything.cl")).arg("-o").arg(&path));
    path
}
