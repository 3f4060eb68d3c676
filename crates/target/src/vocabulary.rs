//! The remaining names that MIR uses for this target.

use crate::generated::{INTRINSIC_NAMES, MEMORY_FLAGS, OPERAND_FLAGS, TARGET_INDICES};

/// The names allowed in `target-flags(...)`, which select a relocation.
pub fn operand_flags() -> impl Iterator<Item = &'static str> + Clone {
    OPERAND_FLAGS.iter().map(|(name, _)| *name)
}

/// The quoted flags of a memory operand, in the order in which they are printed.
pub fn memory_flags() -> impl Iterator<Item = &'static str> + Clone {
    MEMORY_FLAGS.iter().map(|(name, _)| *name)
}

/// The names allowed in `target-index(...)`.
pub fn target_indices() -> impl Iterator<Item = &'static str> + Clone {
    TARGET_INDICES.iter().map(|(name, _)| *name)
}

/// The intrinsic that `name` refers to, without the suffixes that give its types.
pub fn intrinsic(name: &str) -> Option<&'static str> {
    let prefixes = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0));
    prefixes
        .filter_map(|prefix| INTRINSIC_NAMES.find(prefix.as_bytes()))
        .map(|number| INTRINSIC_NAMES.name(number))
        .next()
}
