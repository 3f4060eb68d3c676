//! Finding LLVM 22.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Error, Result};

const MAJOR: u32 = 22;
const TOOLS: [&str; 3] = ["llc", "clang", "llvm-config"];

/// An installation of LLVM 22 that has its headers.
#[derive(Clone, Debug)]
pub struct Llvm {
    bin: PathBuf,
    /// The text of `llvm-config.h`, which describes the build.
    pub(crate) configuration: String,
}

impl Llvm {
    /// The LLVM that `named` or else `LANEFOLD_LLVM` names, or the first usable one on `PATH`.
    ///
    /// A name is an installation's folder, its `bin`, or any program in that.
    pub fn find(named: Option<&Path>) -> Result<Llvm> {
        let variable = env::var_os("LANEFOLD_LLVM").filter(|value| !value.is_empty());
        if let Some(named) = named.or(variable.as_deref().map(Path::new)) {
            let mut programs = programs_in(&[named.join("bin"), named.to_owned()]);
            let program = programs.next().or_else(|| named.is_file().then(|| named.to_owned()));
            return Llvm::around(&program.ok_or_else(|| {
                Error::new(format_args!(
                    "`{}` has no llc, clang or llvm-config: name the folder of LLVM {MAJOR}, such \
                     as /usr/lib/llvm-{MAJOR}",
                    named.display()
                ))
            })?);
        }
        let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let mut first_refusal = None;
        for program in programs_in(&path) {
            match Llvm::around(&program) {
                Ok(llvm) => return Ok(llvm),
                Err(refusal) => _ = first_refusal.get_or_insert(refusal),
            }
        }
        Err(first_refusal.unwrap_or_else(|| Error::new(format_args!("no LLVM on PATH: {CURE}"))))
    }

    /// The installation that `program` belongs to. If it is usable, no process is started.
    fn around(program: &Path) -> Result<Llvm> {
        let shown = program.display();
        let mut bin =
            fs::canonicalize(program).map_err(Error::cannot(format_args!("read `{shown}`")))?;
        bin.pop();
        let configuration = fs::read_to_string(bin.join("../include/llvm/Config/llvm-config.h"));
        let major = match &configuration {
            Ok(text) => number_after("#define LLVM_VERSION_MAJOR ", text),
            Err(_) => Command::new(program).arg("--version").output().ok().and_then(|output| {
                let text = String::from_utf8_lossy(&output.stdout);
                number_after("version ", &text).or_else(|| number_after("", &text))
            }),
        };
        match (major, configuration) {
            (Some(MAJOR), Ok(configuration)) => Ok(Llvm { bin, configuration }),
            (Some(MAJOR), Err(_)) => Err(Error::new(format_args!(
                "`{shown}` is LLVM {MAJOR}, but the headers that the plugin is built with are \
                 missing: install llvm-{MAJOR}-dev"
            ))),
            (Some(other), _) => Err(Error::new(format_args!(
                "`{shown}` is LLVM {other}, and lanefold needs LLVM {MAJOR}: {CURE}"
            ))),
            (None, _) => Err(Error::new(format_args!("`{shown}` is not part of LLVM: {CURE}"))),
        }
    }

    /// The path of one of its programs.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        let package = match name {
            "clang" | "clang++" => "clang",
            _ => "llvm",
        };
        Some(self.bin.join(name)).filter(|path| path.is_file()).ok_or_else(|| {
            let bin = self.bin.display();
            Error::new(format_args!("`{bin}` has no {name}: install {package}-{MAJOR}"))
        })
    }
}

const CURE: &str = "install llvm-22, llvm-22-dev and clang-22, or name their folder with --llvm or \
                    LANEFOLD_LLVM";

/// LLVM's programs in `folders`; first those that carry the version in their names.
fn programs_in(folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> + use<> {
    let names =
        TOOLS.map(|tool| format!("{tool}-{MAJOR}")).into_iter().chain(TOOLS.map(From::from));
    let paths: Vec<_> =
        names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name))).collect();
    paths.into_iter().filter(|path| path.is_file())
}

fn number_after(words: &str, text: &str) -> Option<u32> {
    text.split_once(words)?.1.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()
}
