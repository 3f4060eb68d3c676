//! The target that a module of IR names itself.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use memchr::memmem;

use crate::tools::output_of;
use crate::{Error, Llvm, Result};

const TRIPLE: &str = "target triple";
/// The triple is nearly always within this much of a module's start.
const HEAD_BYTES: u64 = 4096;

pub(crate) struct StatedTarget {
    /// The first part of its triple.
    pub architecture: Option<String>,
    /// Each `target-cpu` of its functions. Some may be missing unless they are wanted.
    pub cpus: BTreeSet<String>,
}

impl StatedTarget {
    pub fn read(llvm: &Llvm, input: &Path, wants_cpus: bool) -> Result<StatedTarget> {
        let cannot_read = || Error::cannot(format!("read `{}`", input.display()));
        let (mut file, mut bytes) = (File::open(input).map_err(cannot_read())?, Vec::new());
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes).map_err(cannot_read())?;
        if wants_cpus || !after(&bytes, TRIPLE).any(|rest| rest.contains(&b'\n')) {
            file.read_to_end(&mut bytes).map_err(cannot_read())?;
        }
        if bytes.starts_with(b"BC\xc0\xde") {
            // Bitcode with a symbol table spells its triple out there, which saves a disassembly.
            if !wants_cpus && memmem::find(&bytes, b"amdgcn-").is_some() {
                return Ok(StatedTarget {
                    architecture: Some("amdgcn".into()),
                    cpus: BTreeSet::new(),
                });
            }
            let mut disassemble = Command::new(llvm.program("llvm-dis")?);
            bytes = output_of(disassemble.arg(input).arg("-o=-"))?.into_bytes();
        }
        let cpus = after(&bytes, "\"target-cpu\"=\"")
            .filter_map(|rest| str::from_utf8(rest.split(|&byte| byte == b'"').next()?).ok())
            .filter(|cpu| !cpu.is_empty());
        let architecture = after(&bytes, TRIPLE)
            .find_map(|rest| rest.split(|byte| b"\"-".contains(byte)).nth(1))
            .filter(|name| !name.is_empty());
        Ok(StatedTarget {
            architecture: architecture.map(|name| String::from_utf8_lossy(name).into()),
            cpus: cpus.map(str::to_owned).collect(),
        })
    }
}

/// What follows each mention of `words` outside a comment.
fn after<'t>(ir: &'t [u8], words: &'static str) -> impl Iterator<Item = &'t [u8]> {
    let is_code =
        |&at: &usize| memchr::memrchr2(b'\n', b';', &ir[..at]).is_none_or(|it| ir[it] != b';');
    memmem::find_iter(ir, words).filter(is_code).map(|at| &ir[at + words.len()..])
}
