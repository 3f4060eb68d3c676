//! The hash behind every name table. The table generator compiles this same file.

/// The first slot to try for `name`, in a table of `slots` entries (a power of two).
#[inline]
pub fn first_slot(name: &[u8], slots: usize) -> usize {
    let mix =
        |state: u64, word: u64| (state.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let length = name.len() as u64;
    let state = if let Some(last) = name.last_chunk::<8>() {
        let words = name.as_chunks::<8>().0.iter().chain([last]);
        words.fold(length, |state, word| mix(state, u64::from_le_bytes(*word)))
    } else if let (Some(first), Some(last)) = (name.first_chunk::<4>(), name.last_chunk::<4>()) {
        let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
        mix(length, half(first) << 32 | half(last))
    } else {
        name.iter().fold(length, |state, &byte| mix(state, byte.into()))
    };
    (state >> 44) as usize & (slots - 1)
}
