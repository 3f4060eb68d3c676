//! The calling conventions and attributes of IR functions.

use std::ops::Range;

use super::{Definition, IrModule};
use crate::text::TargetFlags;
use crate::text::output::Output;

/// Calling conventions, as far as they differ for machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Convention {
    #[default]
    Callable,
    /// `amdgpu_gfx`: callable from shaders.
    Graphics,
    Kernel,
    /// A graphics stage, whose work-group is one wave.
    Shader,
    /// A hull or geometry shader, which gfx9 merges with the stage before it.
    MergedShader,
    Compute,
    Chain,
}

impl Convention {
    pub fn is_graphics_stage(self) -> bool {
        matches!(self, Convention::Shader | Convention::MergedShader)
    }

    fn from_keyword(word: &str) -> Option<Convention> {
        Some(
            match word.strip_prefix("amdgpu_").unwrap_or(if word == "spir_kernel" {
                "kernel"
            } else {
                ""
            }) {
                "kernel" => Convention::Kernel,
                "vs" | "ps" | "es" | "ls" => Convention::Shader,
                "gs" | "hs" => Convention::MergedShader,
                "cs" => Convention::Compute,
                "cs_chain" | "cs_chain_preserve" => Convention::Chain,
                "gfx" | "gfx_whole_wave" => Convention::Graphics,
                _ => return None,
            },
        )
    }
}

/// What a machine function takes from its IR function.
#[derive(Default)]
pub(crate) struct IrFunction<'s> {
    pub convention: Convention,
    attributes: Vec<Attribute<'s>>,
    /// Its whole text.
    pub text: &'s str,
}

struct Attribute<'s> {
    name: &'s str,
    value: &'s str,
    /// Where it ends in its list.
    end: usize,
}

/// The words and `"name"="value"` pairs of `text`.
fn attribute_list(text: &str) -> impl Iterator<Item = Attribute<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let (name, mut value);
        (name, value, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').map(|(name, rest)| (name, "", rest))?,
            None if rest.is_empty() => return None,
            None => {
                rest.split_once([' ', '\n']).map_or((rest, "", ""), |(name, rest)| (name, "", rest))
            }
        };
        if let Some(quoted) = rest.strip_prefix("=\"") {
            (value, rest) = quoted.split_once('"')?;
        }
        Some(Attribute { name, value, end: text.len() - rest.len() })
    })
}

impl<'s> IrFunction<'s> {
    /// The value of an attribute; empty if it has none.
    pub fn attribute(&self, name: &str) -> Option<&'s str> {
        self.attributes
            .iter()
            .rfind(|attribute| attribute.name == name)
            .map(|attribute| attribute.value)
    }
}

/// A list of attributes with `-mcpu` and `-mattr` applied, or `None` if they change nothing.
///
/// As in llc, a function's own CPU wins, and features of the command line come after its own.
pub(super) fn with_target_flags(list: &str, flags: &TargetFlags) -> Option<String> {
    if flags.features.is_empty() && (flags.cpu.is_empty() || list.contains("\"target-cpu\"=")) {
        return None;
    }
    let find = |name| attribute_list(list).find(|attribute| attribute.name == name);
    let mut edited = list.trim_ascii_end().to_owned();
    let own_features = find("target-features").filter(|_| !flags.features.is_empty());
    if let Some(own) = &own_features {
        edited.insert_str(
            own.end - 1,
            &format!("{}{}", if own.value.is_empty() { "" } else { "," }, flags.features),
        );
    }
    if !flags.cpu.is_empty() && find("target-cpu").is_none() {
        edited.display(format_args!(" \"target-cpu\"=\"{}\"", flags.cpu));
    }
    if !flags.features.is_empty() && own_features.is_none() {
        edited.display(format_args!(" \"target-features\"=\"{}\"", flags.features));
    }
    Some(edited + " ")
}

impl<'s> IrModule<'s> {
    /// The attribute groups that a definition refers to.
    fn groups_of(&self, definition: &Definition) -> impl Iterator<Item = Range<usize>> {
        let words = attribute_list(&self.text[definition.attributes.clone()]);
        words.filter_map(|word| {
            self.groups.get(&word.name.strip_prefix('#')?.parse().ok()?).cloned()
        })
    }

    /// The function that the module defines or declares under `name`.
    pub fn function(&self, name: &str) -> Option<IrFunction<'s>> {
        let definition = self.definition(name)?;
        let mut prefix = self.text[definition.prefix.clone()].split_ascii_whitespace();
        let lists = self.groups_of(definition).chain([definition.attributes.clone()]);
        Some(IrFunction {
            convention: prefix.find_map(Convention::from_keyword).unwrap_or_default(),
            attributes: lists.flat_map(|list| attribute_list(&self.text[list])).collect(),
            text: &self.text[definition.prefix.start..definition.end],
        })
    }

    /// The edits, in order, that record `-mcpu` and `-mattr` in the functions' attributes.
    pub fn target_flag_edits(&self, flags: &TargetFlags) -> Vec<(Range<usize>, String)> {
        let unused_group = self.groups.keys().max().map_or(0, |last| u64::from(*last) + 1);
        let mut edits = Vec::new();
        let mut needs_new_group = false;
        let mut lists = Vec::new();
        for definition in self.definitions.iter().filter(|definition| definition.has_body) {
            let own = &self.text[definition.attributes.clone()];
            match self.groups_of(definition).next() {
                Some(group) if !own.contains("\"target-") => lists.push(group),
                _ => {
                    // Attributes stand before the section, the alignment and any metadata.
                    let is_later = |word: &Attribute| {
                        word.name.starts_with('!')
                            || ["section", "comdat", "align", "gc", "personality"]
                                .contains(&word.name)
                    };
                    let length = attribute_list(own)
                        .take_while(|word| !is_later(word))
                        .last()
                        .map_or(0, |word| word.end);
                    let start = definition.attributes.start;
                    let list = start..start + own[..length].trim_ascii_end().len();
                    if !list.is_empty() {
                        lists.push(list);
                    } else if with_target_flags("", flags).is_some() {
                        edits.push((list, format!(" #{unused_group}")));
                        needs_new_group = true;
                    }
                }
            }
        }
        lists.sort_by_key(|list| list.start);
        lists.dedup();
        edits.extend(
            lists.into_iter().filter_map(|list| {
                Some((list.clone(), with_target_flags(&self.text[list], flags)?))
            }),
        );
        if let Some(attributes) = with_target_flags("", flags).filter(|_| needs_new_group) {
            let first_line =
                self.text.lines().find(|line| !line.trim_ascii().is_empty()).unwrap_or_default();
            let indentation = &first_line[..first_line.len() - first_line.trim_ascii_start().len()];
            let end = self.text.len();
            edits.push((
                end..end,
                format!("\n{indentation}attributes #{unused_group} = {{{attributes}}}"),
            ));
        }
        edits.sort_by_key(|(range, _)| range.start);
        edits
    }
}
