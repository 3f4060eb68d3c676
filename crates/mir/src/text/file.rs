//! A whole MIR file: its IR module, and the documents of its functions.

use std::borrow::Cow;
use std::ops::Range;

use lanefold_target::{Os, Subtarget};
use memchr::memmem;
use rustc_hash::FxHashSet;

use super::Document;
use super::embedded_ir::{IrFunction, IrModule};
use super::yaml::{Reader, Value};
use crate::error::bail;
use crate::{Error, Result};

/// The GPU that the command line asks for.
#[derive(Clone, Debug, Default)]
pub struct TargetFlags {
    /// As `-mtriple`. Without it the IR module's triple counts, or else plain `amdgcn`.
    pub triple: Option<String>,
    /// As `-mcpu`; may be empty. A function's `target-cpu` wins over it.
    pub cpu: String,
    /// As `-mattr`; may be empty. These come after a function's `target-features`.
    pub features: String,
}

/// Takes off a byte-order mark, and ends each line with LF. [`MirFile::open`] expects the result.
pub fn normalize(source: &str) -> Cow<'_, str> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    match memchr::memchr(b'\r', source.as_bytes()) {
        Some(_) => source.replace("\r\n", "\n").replace('\r', "\n").into(),
        None => source.into(),
    }
}

/// A MIR file whose functions have been found but not read, so that threads can read one each.
pub struct MirFile<'s> {
    pub(super) source: &'s str,
    pub(super) ir: Option<IrModule<'s>>,
    ir_text: &'s str,
    flags: &'s TargetFlags,
    os: Os,
    documents: Vec<(Cow<'s, str>, Range<usize>)>,
    names: FxHashSet<Cow<'s, str>>,
}

/// The stretches of text between lines that start with `---` or `...`.
fn split_documents(source: &str) -> Vec<Range<usize>> {
    let bytes = source.as_bytes();
    let lines_starting = |marker: &'static str| {
        let first = bytes.starts_with(&marker.as_bytes()[1..]).then_some(0);
        first.into_iter().chain(memmem::find_iter(bytes, marker).map(|newline| newline + 1))
    };
    let stands_alone = |marker: &usize| bytes.get(marker + 3).is_none_or(u8::is_ascii_whitespace);
    let mut markers: Vec<_> =
        lines_starting("\n---").chain(lines_starting("\n...")).filter(stands_alone).collect();
    markers.sort();
    let starts = [0].into_iter().chain(markers.iter().map(|marker| marker + 3));
    starts
        .zip(markers.iter().copied().chain([source.len()]))
        .map(|(start, end)| start..end)
        .collect()
}

/// The value of a document's `name`, which is nearly always its first key.
fn function_name(source: &str, document: Range<usize>) -> Result<(Cow<'_, str>, usize)> {
    let mut reader = Reader::new(source, document);
    let column = reader.next_column().unwrap_or(0);
    let start = reader.position();
    let not_mir = |_| Error::new(start, "expected a MIR function, which starts with `name:`");
    while let Some((key, _)) = reader.next_key(column).map_err(not_mir)? {
        let node = reader.value(column)?;
        if let ("name", Value::Scalar(name)) = (key, node.value) {
            return Ok((name, node.at));
        }
    }
    bail!(start, "this function has no `name`")
}

impl<'s> MirFile<'s> {
    /// The largest source text, in bytes.
    pub const MAX_BYTES: usize = 1 << 30;

    /// Finds the IR module and the functions of `source`, which has been through [`normalize`].
    pub fn open(source: &'s str, flags: &'s TargetFlags) -> Result<Self> {
        if source.len() > Self::MAX_BYTES {
            bail!(0, "the file is larger than the limit of 1 GiB");
        }
        let mut file = MirFile {
            source,
            ir: None,
            ir_text: "",
            flags,
            os: Os::None,
            documents: Vec::new(),
            names: FxHashSet::default(),
        };
        for document in split_documents(source) {
            let mut reader = Reader::new(source, document.clone());
            if reader.next_column().is_none() {
                continue;
            }
            if reader.rest().starts_with(b"|") && file.ir.is_none() && file.documents.is_empty() {
                file.read_module(&source[reader.position()..document.end]);
                continue;
            }
            let (name, at) = function_name(source, document.clone())?;
            if let Some(ir) = file.ir.as_ref().filter(|ir| !ir.has_function(&name)) {
                return Err(Error::unknown(at, "IR function", &name, ir.function_names()));
            }
            if !file.names.insert(name.clone()) {
                bail!(at, "the function `{name}` is defined twice");
            }
            file.documents.push((name, document));
        }
        if file.ir.is_none() && file.documents.is_empty() {
            bail!(0, "this file has no MIR: see whether the command that wrote it has failed");
        }
        if let Some(ir) = &file.ir {
            // Late in its pipeline llc writes callees first, but `-run-pass` follows the module.
            file.documents.sort_by_cached_key(|(name, _)| ir.function_number(name));
        }

        let stated = file.ir.as_ref().and_then(|ir| ir.triple).filter(|triple| !triple.is_empty());
        let triple = flags.triple.as_deref().or(stated).unwrap_or("amdgcn");
        let Some(os) = Os::of_triple(triple) else {
            let at = source.find("target triple").filter(|_| flags.triple.is_none());
            bail!(at.unwrap_or(0), "this MIR is for `{triple}`; lanefold reads only amdgcn")
        };
        Ok(MirFile { os, ..file })
    }

    /// Takes in the IR module, from its `|`.
    fn read_module(&mut self, text: &'s str) {
        let mut lines = text.split_once('\n').unwrap_or_default().1.trim_ascii_end();
        // A comment at the margin belongs to the YAML around the module.
        while let Some((before, _)) =
            lines.rsplit_once('\n').filter(|(_, last)| last.starts_with('#'))
        {
            lines = before.trim_ascii_end();
        }
        self.ir_text = lines;
        self.ir = Some(IrModule::scan(lines));
    }

    /// The names of its functions, in the order of the IR module if there is one.
    pub fn function_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.documents.iter().map(|(name, _)| &**name)
    }

    pub(super) fn has_function(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// The size of the text of function `number`, as a guide to the work that it takes.
    pub fn function_bytes(&self, number: usize) -> usize {
        self.documents[number].1.len()
    }

    /// Reads function `number`. It is not verified.
    pub fn read_function(&self, number: usize) -> Result<Document<'s>> {
        let (name, range) = &self.documents[number];
        let ir = self.ir.as_ref().and_then(|ir| ir.function(name)).unwrap_or_default();
        let subtarget = self.subtarget(&ir).map_err(|unknown| {
            Error::new(self.source.find(&unknown.name).unwrap_or(range.start), unknown)
        })?;
        Document::read(self, name, range.clone(), subtarget, &ir)
    }

    /// The only size of work-group that function `number` works with, if its IR names one.
    pub fn required_group_size(&self, number: usize) -> Option<[u32; 3]> {
        let ir = self.ir.as_ref()?;
        let text = ir.function(&self.documents[number].0)?.text;
        let (_, rest) = text.lines().next()?.split_once("!reqd_work_group_size !")?;
        let node = ir.metadata(rest.split(' ').next()?.parse().ok()?)?;
        let sizes = node.split([' ', ',', '}']).filter_map(|word| word.parse().ok());
        sizes.collect::<Vec<_>>().try_into().ok()
    }

    fn subtarget(&self, ir: &IrFunction) -> Result<Subtarget, lanefold_target::UnknownName> {
        let cpu = ir.attribute("target-cpu").unwrap_or(&self.flags.cpu);
        // Like llc, pass over features in the IR that this version does not have.
        let own = ir.attribute("target-features").unwrap_or_default().split(',');
        let features: Vec<_> =
            own.filter(|name| Subtarget::is_feature(name)).chain([&*self.flags.features]).collect();
        Subtarget::new(self.os, cpu, &features.join(","))
    }

    /// The first document of the output, in pieces: the IR module with `-mcpu` and `-mattr`
    /// recorded in it.
    pub fn print_module(&self, file_name: &str) -> Vec<Cow<'s, str>> {
        let mut pieces = vec!["--- |\n".into()];
        match &self.ir {
            Some(ir) => {
                let mut copied = 0;
                for (range, replacement) in ir.target_flag_edits(self.flags) {
                    pieces.extend([self.ir_text[copied..range.start].into(), replacement.into()]);
                    copied = range.end;
                }
                pieces.extend([self.ir_text[copied..].into(), "\n".into()]);
            }
            None => {
                let mut stub = String::new();
                IrModule::write_stub(&mut stub, file_name, self.flags, self.function_names());
                pieces.push(stub.into());
            }
        }
        pieces.push("...\n".into());
        pieces
    }
}
