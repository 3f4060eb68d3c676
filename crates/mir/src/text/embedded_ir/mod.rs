//! The IR module at the head of a MIR file. It is passed through as text, and only scanned for
//! what machine functions take from it: attributes, globals, metadata and address spaces.

mod attributes;
mod names;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

pub(crate) use attributes::{Convention, IrFunction};
pub(crate) use names::{split_name, write_name};
pub(crate) use values::{AddressSpaces, plain_global};

use super::TargetFlags;
use super::output::Output;

const DATA_LAYOUT: &str = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-\
p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-\
v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9";

/// Where the pieces of one `define` or `declare` lie in the module's text.
#[derive(Clone)]
struct Definition {
    /// From the keyword to the name.
    prefix: Range<usize>,
    /// From the parameters to the opening brace.
    attributes: Range<usize>,
    /// Where the next one starts.
    end: usize,
    has_body: bool,
}

#[derive(Default)]
pub(crate) struct IrModule<'s> {
    text: &'s str,
    /// The end of the last piece that may span lines; that of the text if it is never closed.
    scanned: usize,
    pub triple: Option<&'s str>,
    definitions: Vec<Definition>,
    /// The number of each function's definition.
    functions: FxHashMap<Cow<'s, str>, usize>,
    /// What follows the `=` of each global variable.
    variables: FxHashMap<Cow<'s, str>, &'s str>,
    /// What stands between the braces of each attribute group.
    groups: FxHashMap<u32, Range<usize>>,
    /// What follows the `=` of each numbered node.
    metadata: FxHashMap<u32, &'s str>,
}

impl<'s> IrModule<'s> {
    pub fn scan(text: &'s str) -> Self {
        let mut module = IrModule { text, ..IrModule::default() };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            let line = text[start..end].trim_ascii_start();
            if start >= module.scanned {
                module.scan_line(line, end - line.len());
            }
            start = (end + 1).min(text.len());
        }
        module
    }

    #[inline]
    fn scan_line(&mut self, line: &'s str, at: usize) -> Option<()> {
        match line.as_bytes().first()? {
            b'd' if line.starts_with("define ") || line.starts_with("declare ") => {
                self.scan_function(at)?
            }
            b'@' => {
                let (name, rest) = split_name(&line[1..])?;
                self.variables.insert(name, rest.trim_ascii_start().strip_prefix('=')?);
            }
            b'a' => {
                let (number, _) = line.strip_prefix("attributes #")?.split_once('=')?;
                let open = at + line.find('{')?;
                self.scanned = self.text.len();
                let close = if line.ends_with('}') {
                    at + line.len() - 1
                } else {
                    self.scanned = open + 1 + names::find_unquoted(&self.text[open + 1..], b"{}")?;
                    self.text[self.scanned..].starts_with('}').then_some(self.scanned)?
                };
                self.scanned = close;
                self.groups.insert(number.trim_ascii().parse().ok()?, open + 1..close);
            }
            b'!' => {
                let (number, node) = line[1..].split_once('=')?;
                self.metadata.insert(number.trim_ascii().parse().ok()?, node.trim_ascii());
            }
            b't' if line.starts_with("target triple") => self.triple = line.split('"').nth(1),
            _ => {}
        }
        Some(())
    }

    fn scan_function(&mut self, at: usize) -> Option<()> {
        let text = self.text;
        self.scanned = text.len();
        let has_body = text[at..].starts_with("define");
        let sigil = at + text[at..].find('@')?;
        let (name, rest) = split_name(&text[sigil + 1..])?;
        let attributes = match has_body {
            true => {
                let start = text.len() - names::skip_parentheses(rest)?.len();
                start..start + names::find_unquoted(&text[start..], b"{")?
            }
            false => sigil..sigil,
        };
        self.scanned = attributes.end;
        if let Some(previous) = self.definitions.last_mut() {
            previous.end = at;
        }
        self.functions.insert(name, self.definitions.len());
        self.definitions.push(Definition {
            prefix: at..sigil,
            attributes,
            end: text.len(),
            has_body,
        });
        Some(())
    }

    fn definition(&self, name: &str) -> Option<&Definition> {
        Some(&self.definitions[self.function_number(name)?])
    }

    /// Where a function stands among those of the module.
    pub fn function_number(&self, name: &str) -> Option<usize> {
        self.functions.get(name).copied()
    }

    pub fn has_function(&self, name: &str) -> bool {
        self.functions.contains_key(name)
    }

    pub fn function_names(&self) -> impl Iterator<Item = &str> {
        let mut names: Vec<_> = self.functions.keys().map(|name| &**name).collect();
        names.sort_unstable();
        names.into_iter()
    }

    /// The address space of a global variable or function, if there is one of that name.
    pub fn global_address_space(&self, name: &str) -> Option<u32> {
        let Some(variable) = self.variables.get(name) else {
            return self.definition(name).map(|_| 0);
        };
        let qualifiers = variable
            .split_ascii_whitespace()
            .take_while(|word| !matches!(*word, "global" | "constant"));
        Some(qualifiers.filter_map(values::address_space).next().unwrap_or(0))
    }

    /// The text of a numbered metadata node.
    pub fn metadata(&self, number: u32) -> Option<&'s str> {
        self.metadata.get(&number).copied()
    }

    /// Writes the module that stands in where a file has none: an empty function for each name.
    pub fn write_stub<'a>(
        out: &mut String,
        file: &str,
        flags: &TargetFlags,
        names: impl Iterator<Item = &'a str>,
    ) {
        let attributes = attributes::with_target_flags("", flags).unwrap_or_default();
        out.push_str("  source_filename = ");
        names::write_string(out, file);
        out.display(format_args!("\n  target datalayout = \"{DATA_LAYOUT}\"\n  target triple = "));
        names::write_string(out, flags.triple.as_deref().unwrap_or("amdgcn"));
        for name in names {
            out.push_str("\n  \n  define void @");
            write_name(out, name);
            out.extend([
                "()",
                if attributes.is_empty() { "" } else { " #0" },
                " {\n  entry:\n    unreachable\n  }",
            ]);
        }
        if !attributes.is_empty() {
            out.extend(["\n  \n  attributes #0 = {", &attributes, "}"]);
        }
        out.push('\n');
    }
}
