//! Sub-register indices, such as `sub0` and `hi16`.

use std::fmt;

use crate::generated::{INDEX_NAMES, INDICES, INDICES_BY_RANGE};

/// A run of bits within a register, or the whole of it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SubReg(pub(crate) u16);

impl SubReg {
    /// The whole register.
    pub const NONE: SubReg = SubReg(0);
    /// Bits 16 to 31.
    pub const HI16: SubReg = SubReg(1);
    /// Bits 0 to 15.
    pub const LO16: SubReg = SubReg(2);
    /// The first dword.
    pub const SUB0: SubReg = SubReg(3);

    /// The index that MIR spells `name`.
    #[inline]
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<SubReg> {
        INDEX_NAMES.find(name.as_ref()).map(SubReg).filter(|index| !index.is_none())
    }

    /// The index with LLVM's `number`, as an operand of `REG_SEQUENCE` holds it.
    #[inline]
    pub fn from_number(number: i64) -> Option<SubReg> {
        u16::try_from(number).ok().filter(|&number| usize::from(number) < INDICES.len()).map(SubReg)
    }

    /// The index that selects `bits` bits from bit `offset`.
    pub fn from_range(offset: u32, bits: u32) -> Option<SubReg> {
        let range = |&number: &u16| (SubReg(number).offset(), SubReg(number).bits());
        let row = INDICES_BY_RANGE.binary_search_by_key(&(offset, bits), range).ok()?;
        Some(SubReg(INDICES_BY_RANGE[row]))
    }

    /// The index of one dword.
    pub fn dword(number: u32) -> Option<SubReg> {
        SubReg::from_range(32 * number, 32)
    }

    /// Every index but [`NONE`](Self::NONE).
    pub fn all() -> impl Iterator<Item = SubReg> {
        INDEX_NAMES.numbers().skip(1).map(SubReg)
    }

    /// LLVM's number for it.
    #[inline]
    pub fn number(self) -> i64 {
        self.0.into()
    }

    /// Its name in MIR.
    #[inline]
    pub fn name(self) -> &'static str {
        INDEX_NAMES.name(self.0)
    }

    /// Whether it stands for the whole register.
    #[inline]
    pub fn is_none(self) -> bool {
        self == SubReg::NONE
    }

    /// Its first bit.
    #[inline]
    pub fn offset(self) -> u32 {
        INDICES[usize::from(self.0)].0.into()
    }

    /// Its width; 0 for the whole register.
    #[inline]
    pub fn bits(self) -> u32 {
        INDICES[usize::from(self.0)].1.into()
    }

    /// LLVM's lane mask: one bit for each 16 bits that it selects.
    #[inline]
    pub fn lanes(self) -> u64 {
        if self.is_none() { u64::MAX } else { INDICES[usize::from(self.0)].4 }
    }

    /// The index that selects `inner` within the part that this one selects.
    pub fn then(self, inner: SubReg) -> Option<SubReg> {
        match (self, inner) {
            (SubReg::NONE, only) | (only, SubReg::NONE) => Some(only),
            _ if inner.offset() + inner.bits() > self.bits() => None,
            _ => SubReg::from_range(self.offset() + inner.offset(), inner.bits()),
        }
    }
}

impl fmt::Debug for SubReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
