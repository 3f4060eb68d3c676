//! For each dword of the register files, the points at which it is taken.

use std::ops::Range;

use lanefold_target::dword;

use super::Point;

/// A bit for each dword and point. The words for 64 points lie together.
pub(super) struct Busy(Vec<[u64; dword::COUNT]>);

/// The words that `points` touch, each with its bits.
#[inline]
fn words(points: Range<Point>) -> impl Iterator<Item = (usize, u64)> {
    (points.start / 64..points.end.div_ceil(64)).map(move |word| {
        let from = |point: Point| u64::MAX.unbounded_shl(point.saturating_sub(word * 64));
        (word as usize, from(points.start) & !from(points.end))
    })
}

impl Busy {
    pub fn new(end: Point) -> Busy {
        Busy(vec![[0; dword::COUNT]; end.div_ceil(64) as usize])
    }

    #[inline]
    pub fn is_free(&self, dword: usize, points: Range<Point>) -> bool {
        dword < dword::COUNT
            && words(points)
                .all(|(word, bits)| self.0.get(word).is_none_or(|row| row[dword] & bits == 0))
    }

    #[inline]
    pub fn set(&mut self, dword: usize, points: Range<Point>, is_taken: bool) {
        for (word, bits) in words(points) {
            let held = &mut self.0[word][dword];
            *held = if is_taken { *held | bits } else { *held & !bits };
        }
    }
}
