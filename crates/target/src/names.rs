//! Looking names up, and suggesting one when a lookup fails.

use std::fmt;
use std::ops::Range;

use crate::name_hash::first_slot;

/// Numbered names, with a hash table that was laid out by the generator.
pub(crate) struct NameTable {
    text: &'static str,
    /// The length above bit 22, and the start below it.
    spans: &'static [u32],
    /// Open addressing; each slot holds a number plus one, or zero.
    slots: &'static [u16],
}

impl NameTable {
    pub const fn new(text: &'static str, spans: &'static [u32], slots: &'static [u16]) -> Self {
        NameTable { text, spans, slots }
    }

    #[inline]
    pub fn span(&self, number: u16) -> Range<usize> {
        let span = self.spans[usize::from(number)] as usize;
        let start = span & ((1 << 22) - 1);
        start..start + (span >> 22)
    }

    #[inline]
    pub fn name(&self, number: u16) -> &'static str {
        &self.text[self.span(number)]
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<u16> {
        let mut slot = first_slot(name, self.slots.len());
        loop {
            let number = self.slots[slot].checked_sub(1)?;
            if &self.text.as_bytes()[self.span(number)] == name {
                return Some(number);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    pub fn numbers(&self) -> Range<u16> {
        0..self.spans.len() as u16
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.numbers().map(|number| self.name(number))
    }
}

/// The candidate that is spelled most like `name`.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and no real name is longer than this.
    let name = name[..name.floor_char_boundary(80)].to_ascii_lowercase();
    let mut counts = [0u8; 256];
    name.bytes().for_each(|byte| counts[usize::from(byte)] += 1);
    let (mut best, mut least) = (None, usize::MAX);
    for candidate in candidates {
        // Each letter without a partner takes an edit, which rules out most of 20,000 opcodes.
        let mut left = counts;
        let has_partner = |byte: &u8| {
            let count = &mut left[usize::from(byte.to_ascii_lowercase())];
            count.checked_sub(1).map(|fewer| *count = fewer).is_some()
        };
        let partners = candidate.bytes().filter(has_partner).count();
        if name.len().max(candidate.len()) - partners < least {
            let distance = strsim::osa_distance(&name, &candidate.to_ascii_lowercase());
            if distance < least {
                (best, least) = (Some(candidate), distance);
            }
        }
    }
    best
}

/// A name that is not one of those allowed in its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownName {
    /// What it should have named, such as "CPU".
    pub kind: &'static str,
    /// The name as given.
    pub name: String,
    /// The valid name that is closest to it.
    pub nearest: Option<String>,
}

impl UnknownName {
    /// Describes `name`, which is not among `candidates`.
    #[cold]
    pub fn new<'a>(
        kind: &'static str,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        UnknownName { kind, name: name.into(), nearest: nearest(name, candidates).map(Into::into) }
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "unknown {} `{}`", self.kind, self.name)?;
        self.nearest.iter().try_for_each(|nearest| write!(f, "; the nearest is `{nearest}`"))
    }
}

impl std::error::Error for UnknownName {}
