//! Building the plugin on first use, into a cache.
//!
//! ```text
//! CACHE/BUILD/shim.so                one for each LLVM build and version of the shim
//! CACHE/BUILD/PROGRAM/lanefold.so    a hard link to it, for each place that lanefold runs from
//! CACHE/BUILD/PROGRAM/lanefold       a symbolic link to that place, which the plugin starts
//! ```

use std::fs::{self, File};
use std::hash::{BuildHasher, Hash};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use rustc_hash::FxBuildHasher;

use crate::tools::output_of;
use crate::{Error, Llvm, Result};

const SOURCES: [(&str, &str); 5] = [
    ("plugin.cpp", include_str!("../shim/plugin.cpp")),
    ("apply.h", include_str!("../shim/apply.h")),
    ("channel.h", include_str!("../shim/channel.h")),
    ("describe.h", include_str!("../shim/describe.h")),
    ("upkeep.h", include_str!("../shim/upkeep.h")),
];

fn digest(value: impl Hash) -> String {
    format!("{:016x}", FxBuildHasher.hash_one(value))
}

/// What a plugin must say that it was built from.
pub(crate) fn shim_version() -> String {
    digest(SOURCES)
}

fn cache() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = variable("LANEFOLD_CACHE").or_else(|| Some(shared()?.join("lanefold")));
    let folder = folder.ok_or_else(|| Error::new("no home folder: set LANEFOLD_CACHE"))?;
    std::path::absolute(folder).map_err(Error::cannot("find the cache"))
}

impl Llvm {
    /// The path of the plugin for this LLVM, which is built if the cache does not have it.
    ///
    /// In a compiler that no [`Job`](crate::Job) started, it runs `program serve-plugin`.
    pub fn plugin(&self, program: &Path) -> Result<PathBuf> {
        let config = self.program("llvm-config")?;
        let installed = fs::metadata(&config).and_then(|file| file.modified()).ok();
        let build = cache()?.join(digest((SOURCES, &config, installed, &self.configuration)));
        let folder = build.join(digest(program));
        let plugin = folder.join("lanefold.so");
        if plugin.is_file() {
            return Ok(plugin);
        }

        let unwritable = |cause: io::Error| {
            let build = build.display();
            Error::new(format_args!("cannot write `{build}`: {cause}; set LANEFOLD_CACHE"))
        };
        fs::create_dir_all(&folder).map_err(unwritable)?;
        // Another first use waits here, and then finds the work done.
        let lock = File::create(build.join("lock")).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        let shim = build.join("shim.so");
        if !shim.is_file() {
            let scratch = tempfile::tempdir_in(&build).map_err(unwritable)?;
            for (name, text) in SOURCES {
                fs::write(scratch.path().join(name), text).map_err(unwritable)?;
            }
            self.compile_shim(&config, scratch.path())?;
            fs::rename(scratch.path().join("shim.so"), &shim).map_err(unwritable)?;
        }
        for linked in [symlink(program, folder.join("lanefold")), fs::hard_link(&shim, &plugin)] {
            match linked {
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(unwritable(cause));
                }
                _ => {}
            }
        }
        Ok(plugin)
    }

    /// LLVM's symbols are left undefined: they come from whichever program loads the plugin.
    fn compile_shim(&self, config: &Path, folder: &Path) -> Result<()> {
        let flags = output_of(Command::new(config).arg("--cxxflags"))?;
        let compiler = self.program("clang++").unwrap_or_else(|_| "c++".into());
        output_of(
            Command::new(compiler)
                .current_dir(folder)
                .args(flags.split_whitespace())
                .arg(format!("-DLANEFOLD_SHIM=\"{}\"", shim_version()))
                .args(["-O2", "-w", "-shared", "-fPIC", "-fvisibility-inlines-hidden"])
                .args(["plugin.cpp", "-o", "shim.so"]),
        )
        .map_err(|cause| {
            Error::new(format_args!(
                "cannot build the plugin, which needs clang-22 and llvm-22-dev: {cause}"
            ))
        })?;
        Ok(())
    }
}
