//! A corpus of real OpenCL kernels, compiled to optimized LLVM IR as `FOLDER/CPU/NAME.ll`.
//!
//! The kernels come from Debian 12 packages, which are unpacked and not installed. They keep their
//! own licences, so the corpus is never committed.

mod sources;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use crate::process::{filter, save};
use sources::Source;

/// Each CPU, and the nearest ISA version that Debian's ROCm libraries know.
const CPUS: [(&str, &str); 5] = [
    ("gfx900", "900"),
    ("gfx942", "940"),
    ("gfx1030", "1030"),
    ("gfx1100", "1030"),
    ("gfx1201", "1030"),
];
const LIBCLC: &str = "/usr/lib/clc/amdgcn-amd-amdhsa.bc";
const ROCM: &str = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode";

/// One module of IR, for one CPU.
pub struct Module {
    pub cpu: &'static str,
    pub name: String,
    pub path: PathBuf,
}

/// Builds what is missing, and gives all modules.
pub fn build(folder: &Path) -> Result<Vec<Module>> {
    let folder = std::path::absolute(folder)?;
    let sources = sources::all(&folder.join(".debs"))?;
    let mut modules = Vec::new();
    for (cpu, isa) in CPUS {
        fs::create_dir_all(folder.join(cpu))?;
        let build_one = |source: &Source| {
            let path = folder.join(cpu).join(format!("{}.ll", source.name));
            compile(source, cpu, isa, &path).with_context(|| format!("{cpu}/{}", source.name))?;
            Ok(Module { cpu, name: source.name.clone(), path })
        };
        modules.extend(sources.par_iter().map(build_one).collect::<Result<Vec<_>>>()?);
    }
    modules.retain(|module| module.path.exists());
    Ok(modules)
}

fn compile(source: &Source, cpu: &str, isa: &str, path: &Path) -> Result<()> {
    let skipped = path.with_file_name(format!(".{}.skipped", source.name));
    if path.exists() || skipped.exists() {
        return Ok(());
    }
    let mut clang = Command::new("clang-22");
    clang.args(
        "-x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -O3 -w -nogpulib -S -emit-llvm -o - -"
            .split(' '),
    );
    // This drops the second, callable copy that clang emits of every kernel.
    clang
        .args(["-mllvm", "-amdgpu-internalize-symbols", &format!("-mcpu={cpu}")])
        .args(&source.flags);
    // libclc supplies the builtins; ROCm's libraries add those that it lacks, such as images.
    let wave64 = if cpu.starts_with("gfx9") { "on" } else { "off" };
    let rocm = format!(
        "opencl ocml ockl oclc_isa_version_{isa} oclc_abi_version_500 oclc_daz_opt_off oclc_finite_only_off \
         oclc_unsafe_math_off oclc_correctly_rounded_sqrt_off oclc_wavefrontsize64_{wave64}"
    );
    for library in [LIBCLC.to_owned()]
        .into_iter()
        .chain(rocm.split(' ').map(|name| format!("{ROCM}/{name}.bc")))
    {
        clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang", &library]);
    }

    let ir = filter(&mut clang, &source.text)?;
    if let Some(line) =
        ir.lines().find(|line| line.starts_with("declare ") && !line.contains("@llvm."))
    {
        bail!("nothing defines `{line}`");
    }
    ensure!(ir.contains("amdgpu_kernel"), "it has no kernel");
    if cpu == "gfx942" && ir.contains("@llvm.amdgcn.image.") {
        return save(&skipped, "gfx942 has no image instructions\n");
    }
    save(path, &ir)
}
