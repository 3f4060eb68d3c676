//! One run of llc or clang, with or without the plugin.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use lanefold_mir::TargetFlags;

use crate::stated_target::StatedTarget;
use crate::{Connection, Error, Llvm, Result};

const DEFAULT_TRIPLE: &str = "amdgcn-amd-amdhsa";

/// What an input is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// LLVM IR, as text or bitcode. llc compiles it.
    Ir,
    /// OpenCL C. clang compiles it.
    OpenCl,
    /// HIP. clang compiles its device code.
    Hip,
}

impl Language {
    /// The language that a file extension, or the value of `-x`, stands for.
    pub fn named(name: &OsStr) -> Option<Language> {
        match name.to_str()? {
            "ll" | "bc" | "ir" => Some(Language::Ir),
            "cl" => Some(Language::OpenCl),
            "hip" => Some(Language::Hip),
            _ => None,
        }
    }
}

/// What a compile writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// Assembly text.
    Assembly,
    /// An ELF object.
    Object,
}

/// A file to compile at `-O3`.
#[derive(Clone, Debug)]
pub struct Job {
    /// The compilers.
    pub llvm: Llvm,
    /// The file.
    pub input: PathBuf,
    /// Its language.
    pub language: Language,
    /// The GPU. Without a triple, that of the IR counts, or else `amdgcn-amd-amdhsa`. Without a
    /// CPU, the IR or the flags must name one.
    pub target: TargetFlags,
    /// More flags for llc or clang. They come last, so that they win.
    pub flags: Vec<OsString>,
    /// Show the compiler's messages only if it fails.
    pub is_quiet: bool,
}

impl Job {
    /// Compiles with stock LLVM.
    pub fn run_stock(&self, kind: FileType, output: &Path) -> Result<()> {
        self.finish(self.command(kind, output)?)
    }

    /// Compiles with `plugin`, and calls `serve` in turn for each pipeline that the compiler
    /// builds for a GPU. Gives what those calls gave.
    pub fn run<T>(
        &self,
        plugin: &Path,
        kind: FileType,
        output: &Path,
        serve: impl Fn(Connection) -> Result<T>,
    ) -> Result<Vec<T>> {
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        let folder = folder.map_err(Error::cannot("make a temporary folder"))?;
        let socket = folder.path().join("socket");
        let listener = UnixListener::bind(&socket).map_err(Error::cannot(format_args!(
            "make a socket in TMPDIR, {}",
            socket.display()
        )))?;
        let mut command = self.command(kind, output)?;
        let flag = if self.language == Language::Ir { "-load=" } else { "-fpass-plugin=" };
        command.arg(OsString::from_iter([flag.as_ref(), plugin.as_os_str()]));
        command.env("LANEFOLD_SOCKET", &socket);

        let has_ended = AtomicBool::new(false);
        let (compiled, served) = thread::scope(|scope| {
            let compiler = scope.spawn(|| {
                let compiled = self.finish(command);
                has_ended.store(true, Ordering::SeqCst);
                // This wakes the loop below.
                _ = UnixStream::connect(&socket);
                compiled
            });
            let streams = listener.incoming().map_while(std::io::Result::ok);
            let served = streams
                .take_while(|_| !has_ended.load(Ordering::SeqCst))
                .map(|stream| {
                    let mut connection = Connection::open(stream)?;
                    // llc has verified its input. Like clang, do not verify the IR twice more.
                    connection.skipped = "verify";
                    serve(connection)
                })
                .collect::<Result<Vec<_>>>();
            drop(listener);
            (compiler.join().expect("waiting for a compiler does not panic"), served)
        });
        compiled?;
        let served = served?;
        if served.is_empty() {
            return Err(Error::new(format_args!(
                "no amdgcn code was generated from `{}`: check its triple and the flags",
                self.input.display()
            )));
        }
        Ok(served)
    }

    fn names_cpu(&self) -> bool {
        let is_cpu = |flag: &OsString| {
            let name = flag.to_str().unwrap_or_default().trim_start_matches('-');
            ["mcpu", "offload-arch", "cuda-gpu-arch"].iter().any(|start| name.starts_with(start))
        };
        !self.target.cpu.is_empty() || self.flags.iter().any(is_cpu)
    }

    /// Left to themselves, llc and clang would choose an old GPU without saying so.
    fn cpu<'a>(&'a self, stated: &'a BTreeSet<String>) -> Result<&'a str> {
        let input = self.input.display();
        match stated.first() {
            _ if self.names_cpu() => Ok(&self.target.cpu),
            Some(only) if stated.len() == 1 => Ok(only),
            Some(_) => Err(Error::new(format_args!(
                "`{input}` names several GPUs ({}): choose one with -mcpu",
                Vec::from_iter(stated.iter().cloned()).join(", ")
            ))),
            None => Err(Error::new(format_args!(
                "`{input}` does not name its GPU: give one, as in -mcpu=gfx1100"
            ))),
        }
    }

    fn command(&self, kind: FileType, output: &Path) -> Result<Command> {
        let TargetFlags { triple, cpu, features } = &self.target;
        let is_ir = self.language == Language::Ir;
        let mut command = Command::new(self.llvm.program(if is_ir { "llc" } else { "clang" })?);
        let mut add = |flag: &str, value: &str| {
            command.args((!value.is_empty()).then(|| format!("{flag}{value}")));
        };
        let is_assembly = kind == FileType::Assembly;
        let features = features.split(',');
        match self.language {
            Language::Ir => {
                let stated = StatedTarget::read(&self.llvm, &self.input, !self.names_cpu())?;
                let default = match stated.architecture.as_deref() {
                    None => DEFAULT_TRIPLE,
                    Some(other) if other != "amdgcn" && triple.is_none() => {
                        return Err(Error::new(format_args!(
                            "`{}` is IR for {other}: make it with `--target={DEFAULT_TRIPLE}`",
                            self.input.display()
                        )));
                    }
                    Some(_) => "",
                };
                add("-mtriple=", triple.as_deref().unwrap_or(default));
                add("-mcpu=", self.cpu(&stated.cpus)?);
                features.for_each(|feature| add("-mattr=", feature));
                add("-filetype=", if is_assembly { "asm" } else { "obj" });
            }
            Language::OpenCl | Language::Hip => {
                self.cpu(&BTreeSet::new())?;
                if self.language == Language::Hip {
                    add("--offload-arch=", cpu);
                    add("-x", "hip");
                    add("--", "cuda-device-only");
                    add("--", "no-gpu-bundle-output");
                } else {
                    add("--target=", triple.as_deref().unwrap_or(DEFAULT_TRIPLE));
                    add("-mcpu=", cpu);
                    add("-x", "cl");
                }
                for feature in features.filter(|feature| !feature.is_empty()) {
                    match feature.strip_prefix('+').unwrap_or(feature) {
                        // The driver must know, to choose the device libraries.
                        "wavefrontsize64" => add("-m", "wavefrontsize64"),
                        name => {
                            add("-Xclang=", "-target-feature");
                            add(if name.starts_with('-') { "-Xclang=" } else { "-Xclang=+" }, name);
                        }
                    }
                }
                add("-", if is_assembly { "S" } else { "c" });
            }
        }
        command.env("GLIBC_TUNABLES", tunables());
        command.arg("-O3").args(&self.flags).arg(&self.input).arg("-o").arg(output);
        Ok(command)
    }

    fn finish(&self, mut command: Command) -> Result<()> {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default().display();
        let program = program.to_string();
        command.stdout(Stdio::inherit());
        command.stderr(if self.is_quiet { Stdio::piped() } else { Stdio::inherit() });
        let output = command.output().map_err(Error::cannot(format_args!("run {program}")))?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(Error::new(format!("{program} failed ({})\n{said}", output.status).trim_end()))
    }
}

/// Settings for the compiler's allocator. A heap that grows in huge pages and keeps what is freed
/// saves most page faults. The user's own settings come last, so that they win.
fn tunables() -> OsString {
    let settings = [
        ("hugetlb", 1),
        ("top_pad", 16 << 20),
        ("mmap_threshold", 32 << 20),
        ("trim_threshold", 1 << 30),
        ("tcache_count", 4096),
    ];
    let ours = settings.map(|(name, value)| format!("glibc.malloc.{name}={value}:").into());
    ours.into_iter().chain(std::env::var_os("GLIBC_TUNABLES")).collect()
}
