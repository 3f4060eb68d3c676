//! Reading the input, and writing the output whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;

use lanefold::Diagnostic;
use lanefold::mir::MirFile;
use memmap2::{Mmap, MmapOptions};

use crate::Failure;

/// A text file, with the name by which messages call it.
pub struct Source {
    pub name: String,
    bytes: Input,
}

impl Source {
    /// Reads the file at `path`, or standard input.
    pub fn read(path: Option<&Path>) -> Result<Source, Failure> {
        let name = path.map_or("<stdin>".into(), Path::to_string_lossy).into_owned();
        match read(path) {
            Ok(bytes) => Ok(Source { name, bytes }),
            Err(error) => Err(Failure::new(format_args!("cannot read `{name}`: {error}"))),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn text(&self) -> Result<&str, Failure> {
        simdutf8::compat::from_utf8(&self.bytes).map_err(|error| {
            let name = &self.name;
            let make_mir = "make MIR with `llc -stop-before=PASS`";
            match *self.bytes {
                [b'B', b'C', 0xc0, 0xde, ..] => Failure::new(format_args!(
                    "`{name}` is LLVM bitcode, not MIR: give it to `lanefold compile`, or {make_mir}"
                )),
                [0x7f, b'E', b'L', b'F', ..] => Failure::new(format_args!(
                    "`{name}` is an object file, not MIR: {make_mir} from its IR"
                )),
                _ => {
                    let shown = self.bytes.len().min(error.valid_up_to() + 80);
                    let text = String::from_utf8_lossy(&self.bytes[..shown]);
                    let cause = "this is not UTF-8 text: save the file as UTF-8";
                    Diagnostic::new(name, &text, error.valid_up_to(), cause).into()
                }
            }
        })
    }
}

/// The bytes of the input.
enum Input {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Input::Mapped(bytes) => bytes,
            Input::Read(bytes) => bytes,
        }
    }
}

fn read(path: Option<&Path>) -> io::Result<Input> {
    const LIMIT: u64 = MirFile::MAX_BYTES as u64;
    let too_large = || io::Error::other("it is larger than the limit of 1 GiB");
    let read_stream = |stream: &mut dyn Read| {
        let mut bytes = Vec::new();
        stream.take(LIMIT + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > LIMIT { Err(too_large()) } else { Ok(Input::Read(bytes)) }
    };
    let Some(path) = path else { return read_stream(&mut io::stdin()) };
    let file = File::open(path)?;
    match file.metadata()?.len() {
        length if length > LIMIT => Err(too_large()),
        // A pipe has no length, and cannot be mapped.
        0 => read_stream(&mut &file),
        // Copying a large file into fresh pages would take a third of the whole run.
        #[allow(unsafe_code)]
        // SAFETY: the mapping is only read, and lanefold never writes to an existing file: it
        // renames a new one over it. Like a compiler, it relies on others not changing its input
        // while it runs.
        _ => unsafe { MmapOptions::new().populate().map(&file) }.map(Input::Mapped),
    }
}

/// Lets `content` write to the file at `path`, or to standard output. A closed pipe is no error.
pub fn write(
    path: Option<&Path>,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    let written = match path {
        None => content(&mut io::stdout().lock()).and_then(|()| io::stdout().flush()),
        Some(path) => replace(path, content),
    };
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let name = path.map_or("<stdout>".into(), Path::to_string_lossy);
            Err(Failure::new(format_args!("cannot write `{name}`: {error}")))
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return content(&mut File::create(path)?);
    }
    // A symbolic link keeps pointing at the file.
    let path =
        if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let create = |temporary: &Path| File::create_new(temporary);
    let mut temporary = tempfile::Builder::new()
        .prefix(".lanefold")
        .make_in(path.parent().unwrap_or(&path), create)?;
    content(temporary.as_file_mut())?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.persist(&path).map(drop).map_err(|failure| failure.error)
}
