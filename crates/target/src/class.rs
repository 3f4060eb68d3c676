//! Register classes, and the lattice that they form.

use std::fmt;

use crate::generated::{
    CLASS_NAMES, CLASS_TITLES, CLASSES, ClassSet, INDICES, PART_CLASS_LISTS, PART_CLASSES,
    SUBCLASSES,
};
use crate::{Bank, PhysReg, SubReg};

/// A set of interchangeable registers. [`classes`](crate::classes) names the declared ones.
///
/// A class is numbered before its subclasses, so the first match in a search is the largest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegClass(pub(crate) u16);

/// In `PART_CLASSES`: some member of the class has no such part.
const NO_SUCH_PART: i16 = -2;

fn members(set: ClassSet) -> impl Iterator<Item = RegClass> {
    (0..).step_by(64).zip(set).flat_map(|(base, word): (u16, u64)| {
        let words = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
        words
            .take_while(|&word| word != 0)
            .map(move |word| RegClass(base + word.trailing_zeros() as u16))
    })
}

impl RegClass {
    /// The class that MIR spells `name`.
    #[inline]
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<RegClass> {
        CLASS_NAMES.find(name.as_ref()).map(RegClass)
    }

    /// The class with LLVM's `number`, as the flag words of inline assembly hold it.
    pub fn from_number(number: u32) -> Option<RegClass> {
        ((number as usize) < CLASSES.len()).then_some(RegClass(number as u16))
    }

    /// LLVM's number for it.
    pub fn number(self) -> u16 {
        self.0
    }

    /// Every class.
    pub fn all() -> impl Iterator<Item = RegClass> {
        CLASS_NAMES.numbers().map(RegClass)
    }

    /// Its name in MIR, in lower case.
    #[inline]
    pub fn name(self) -> &'static str {
        CLASS_NAMES.name(self.0)
    }

    /// Its name as LLVM declares it, such as `VGPR_32`.
    pub fn title(self) -> &'static str {
        &CLASS_TITLES[CLASS_NAMES.span(self.0)]
    }

    #[inline]
    fn row(self) -> &'static (u16, bool, u8, u64) {
        &CLASSES[usize::from(self.0)]
    }

    #[inline]
    pub(crate) fn is_in(self, set: &ClassSet) -> bool {
        set[usize::from(self.0 / 64)] >> (self.0 % 64) & 1 != 0
    }

    /// The width of its members.
    #[inline]
    pub fn bits(self) -> u32 {
        self.row().0.into()
    }

    /// Whether a virtual register may have it.
    #[inline]
    pub fn is_allocatable(self) -> bool {
        self.row().1
    }

    /// Whether it holds only vector tuples that start at an even register.
    pub fn is_aligned(self) -> bool {
        self.row().2 & 3 == 2
    }

    /// The lane mask of a whole member.
    pub fn lanes(self) -> u64 {
        self.row().3
    }

    /// The register files of its members.
    #[inline]
    pub fn bank(self) -> Bank {
        match self.row().2 >> 2 & 7 {
            0b001 => Bank::Vector,
            0b010 => Bank::Accumulator,
            0b011 => Bank::VectorOrAccumulator,
            0b101 => Bank::VectorOrScalar,
            _ => Bank::Scalar,
        }
    }

    /// Whether `register` is a member.
    #[inline]
    pub fn contains(self, register: PhysReg) -> bool {
        register.is_in(self)
    }

    /// Whether `other` is this class or one of its subclasses.
    #[inline]
    pub fn includes(self, other: RegClass) -> bool {
        other.is_in(&SUBCLASSES[usize::from(self.0)])
    }

    /// This class and its subclasses, largest first.
    pub fn subclasses(self) -> impl Iterator<Item = RegClass> {
        members(SUBCLASSES[usize::from(self.0)])
    }

    /// The largest subclass of both.
    #[inline]
    pub fn common(self, other: RegClass) -> Option<RegClass> {
        if self.includes(other) {
            return Some(other);
        }
        self.subclasses().find(|&class| other.includes(class))
    }

    #[inline]
    fn part_entry(self, index: SubReg) -> i16 {
        if index.is_none() {
            return self.0 as i16;
        }
        let (offset, bits, width, rank, _) = INDICES[usize::from(index.0)];
        if offset + bits > self.row().0 {
            return NO_SUCH_PART;
        }
        let list = PART_CLASS_LISTS[usize::from(self.0)][usize::from(width)];
        PART_CLASSES[list as usize + usize::from(rank)]
    }

    /// Whether every member has the part that `index` selects.
    #[inline]
    pub fn has_part(self, index: SubReg) -> bool {
        self.part_entry(index) != NO_SUCH_PART
    }

    /// The smallest class that holds that part of every member.
    #[inline]
    pub fn part(self, index: SubReg) -> Option<RegClass> {
        u16::try_from(self.part_entry(index)).ok().map(RegClass)
    }

    /// The largest subclass whose parts at `index` all lie in `wanted`.
    pub fn with_part_in(self, index: SubReg, wanted: RegClass) -> Option<RegClass> {
        if index.is_none() {
            return self.common(wanted);
        }
        self.subclasses().find(|class| class.part(index).is_some_and(|part| wanted.includes(part)))
    }

    /// The general class of vector tuples of this width. `aligned` ones start at an even register.
    pub fn vector(bank: Bank, bits: u32, aligned: bool) -> Option<RegClass> {
        use crate::classes::*;
        let file = match (bank, bits) {
            (Bank::Vector, 16) => return Some(VGPR_16),
            (Bank::Vector, 32) => return Some(VGPR_32),
            (Bank::Accumulator, 32) => return Some(AGPR_32),
            (Bank::VectorOrAccumulator, 32) => return Some(AV_32),
            (Bank::Vector, _) => "vreg",
            (Bank::Accumulator, _) => "areg",
            (Bank::VectorOrAccumulator, _) => "av",
            (Bank::Scalar | Bank::VectorOrScalar, _) => return None,
        };
        RegClass::from_name(format!("{file}_{bits}{}", if aligned { "_align2" } else { "" }))
    }
}

impl fmt::Debug for RegClass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for RegClass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
