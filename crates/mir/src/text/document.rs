//! One function's YAML document: its header, and its code.

use std::ops::Range;

use lanefold_target::{Subtarget, op};

use super::MirFile;
use super::body::{self, Symbols};
use super::embedded_ir::IrFunction;
use super::header::{self, Record};
use super::yaml::{Reader, Value, write_key};
use crate::error::bail;
use crate::{Environment, Function, Result};

/// How much of a function is spelled out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    /// Everything, as llc prints it by default.
    #[default]
    Full,
    /// Without what a reader can work out, as with `-simplify-mir`.
    Simplified,
}

/// A function together with the parts of its document that passes do not touch.
#[derive(Clone)]
pub struct Document<'s> {
    /// Its code.
    pub function: Function,
    header: Record<'s>,
    source_bytes: usize,
}

impl<'s> Document<'s> {
    pub(super) fn read(
        file: &MirFile<'s>,
        name: &str,
        range: Range<usize>,
        subtarget: Subtarget,
        ir: &IrFunction<'s>,
    ) -> Result<Self> {
        let mut function = Function::new(name.to_owned(), Environment::new(subtarget));
        function.reserve(range.len() / 100, range.len() / 64);
        let mut symbols = Symbols::new(file, ir, range.len());
        let mut reader = Reader::new(file.source, range.clone());
        let column = reader.next_column().unwrap_or(0);
        let mut header = Record::new(header::FUNCTION, reader.position());
        let (mut live_ins, mut body) = (None, range.end..range.end);
        while let Some((key, at)) = reader.next_key(column)? {
            let mut value = None;
            match key {
                "registers" => {
                    header::read_registers(&mut reader, column, &mut symbols, &mut function)?
                }
                "liveins" => live_ins = Some(reader.value(column)?),
                "body" => match reader.value(column)?.value {
                    Value::Lines(lines) => body = lines,
                    Value::Empty => {}
                    Value::Scalar(text) if text.is_empty() => {}
                    _ => bail!(at, "the body must be indented lines after `body: |`"),
                },
                _ => value = Some(reader.value(column)?),
            }
            header.add(key, at, value)?;
        }
        if reader.next_column().is_some() {
            bail!(reader.position(), "this does not line up with the keys above it");
        }
        if let Some(list) = live_ins {
            header::read_live_ins(list, &mut symbols, &mut function)?;
        }
        header::read_frame(&mut header, &mut symbols, &mut function)?;
        header::fill_defaults(&mut header, &subtarget, ir);
        function.environment = header::environment(&mut header, subtarget, ir);
        symbols.declare_metadata(
            header.texts("machineMetadataNodes"),
            header.place("machineMetadataNodes"),
        )?;
        let seen = body::read(&file.source[..body.end], body.start, &mut symbols, &mut function)?;

        let mut document = Document { function, header, source_bytes: range.len() };
        document.settle_properties(seen)?;
        Ok(document)
    }

    /// Works out the properties that the header leaves unsaid, and checks those that it claims.
    fn settle_properties(&mut self, seen: body::Seen) -> Result<()> {
        let function = &mut self.function;
        let written_once = function.vregs().all(|register| function[register].def_count() <= 1);
        let mut settle = |key: &str, found: bool, untrue: &str| {
            if !self.header.has(key) {
                self.header.set(key, if found { "true" } else { "false" });
            } else if self.header.flag(key) && !found {
                bail!(self.header.place(key), "`{key}` is true, but {untrue}");
            }
            Ok(self.header.flag(key))
        };
        let no_vregs =
            settle("noVRegs", function.vregs().len() == 0, "the function has virtual registers")?;
        let is_generic = function.vregs().any(|register| function[register].class().is_none());
        let properties = &mut function.environment.properties;
        properties.has_generic_registers = is_generic;
        properties.no_vregs = no_vregs;
        properties.no_phis = settle("noPhis", !seen.phi, "the function has a PHI")?;
        let untrue = "a virtual register is written twice, or in part";
        properties.is_ssa = settle("isSSA", written_once && !seen.partial_def, untrue)?;

        match (self.header.has("hasFakeUses"), seen.fake_use) {
            (true, true) if !self.header.flag("hasFakeUses") => {
                bail!(
                    self.header.place("hasFakeUses"),
                    "`hasFakeUses` is false, but the function has a {}",
                    op::FAKE_USE
                )
            }
            (true, _) => {}
            (false, found) => self.header.set("hasFakeUses", if found { "true" } else { "false" }),
        }
        Ok(())
    }

    /// What its header says of how it is started.
    pub fn argument_info(&self) -> header::ArgumentInfo {
        header::argument_info(&self.header)
    }

    /// Appends the document as llc prints it, from `---` to `...`.
    pub fn print(&self, out: &mut String, style: Style) {
        out.reserve(self.source_bytes + self.source_bytes / 16 + 4096);
        out.push_str("---\n");
        self.header.write(out, style, &mut |out, key| match key {
            "registers" => header::write_registers(out, &self.function, style),
            "liveins" => header::write_live_ins(out, &self.function, style),
            _ if self.function.blocks().len() == 0 && style == Style::Simplified => {}
            _ => {
                write_key(out, key);
                out.push_str(" |\n");
                body::write(out, &self.function, style);
            }
        });
        out.push_str("...\n");
    }
}
