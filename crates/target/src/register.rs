//! Physical registers, and sets of them.

use std::fmt;
use std::ops::Range;

use crate::generated::{
    FIRST_BY_UNIT, MASK_NAMES, MASK_UNITS, MEMBERSHIPS, REGISTER_KINDS, REGISTER_NAMES, REGISTERS,
    REGISTERS_BY_UNITS, UNIT_COUNT,
};
use crate::{RegClass, SubReg, reg};

/// A physical register or a tuple of them. [`reg`](crate::reg) names the special ones.
///
/// Each is one run of 16-bit *units*; two registers overlap when their units do.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PhysReg(pub(crate) u16);

/// The register file of a register, or the files that a class draws on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// SGPRs and the special scalar registers.
    Scalar,
    /// VGPRs.
    Vector,
    /// AGPRs, the matrix cores' accumulators.
    Accumulator,
    /// VGPRs or AGPRs.
    VectorOrAccumulator,
    /// VGPRs or SGPRs.
    VectorOrScalar,
}

impl PhysReg {
    /// `$noreg`.
    pub const NONE: PhysReg = PhysReg(0);

    /// The register that MIR spells `$name`.
    #[inline]
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<PhysReg> {
        REGISTER_NAMES.find(name.as_ref()).map(PhysReg)
    }

    /// Every register but `$noreg`.
    pub fn all() -> impl ExactSizeIterator<Item = PhysReg> {
        REGISTER_NAMES.numbers().skip(1).map(PhysReg)
    }

    /// Its name in MIR, without the `$`.
    #[inline]
    pub fn name(self) -> &'static str {
        REGISTER_NAMES.name(self.0)
    }

    /// LLVM's number for it.
    #[inline]
    pub const fn number(self) -> u16 {
        self.0
    }

    /// The inverse of [`number`](Self::number).
    #[inline]
    pub const fn from_number(number: u16) -> PhysReg {
        PhysReg(number)
    }

    #[inline]
    fn kind(self) -> &'static (bool, i16, u16) {
        &REGISTER_KINDS[usize::from(REGISTERS[usize::from(self.0)][2])]
    }

    /// The units that it occupies.
    #[inline]
    pub fn units(self) -> Range<usize> {
        let [start, count, ..] = REGISTERS[usize::from(self.0)].map(usize::from);
        start..start + count
    }

    /// The register that occupies exactly `units`.
    pub fn from_units(units: Range<usize>) -> Option<PhysReg> {
        let first = usize::from(*FIRST_BY_UNIT.get(units.start)?);
        let mut by_end = REGISTERS_BY_UNITS[first..].iter().copied().map(PhysReg);
        by_end.find(|found| found.units().end >= units.end).filter(|found| found.units() == units)
    }

    /// Whether the two share any bits.
    #[inline]
    pub fn overlaps(self, other: PhysReg) -> bool {
        let (a, b) = (self.units(), other.units());
        a.start < b.end && b.start < a.end
    }

    /// The register whose value a read of this one depends on: `$src_vccz` tests VCC, and so on.
    #[inline]
    pub fn observed(self) -> PhysReg {
        match self {
            reg::SRC_EXECZ => reg::EXEC,
            reg::SRC_SCC => reg::SCC,
            reg::SRC_VCCZ => reg::VCC,
            _ => self,
        }
    }

    /// Whether all of `other` lies within it.
    #[inline]
    pub fn covers(self, other: PhysReg) -> bool {
        let (a, b) = (self.units(), other.units());
        a.start <= b.start && b.end <= a.end
    }

    /// The part of it that `index` selects.
    pub fn part(self, index: SubReg) -> Option<PhysReg> {
        if index.is_none() {
            return Some(self);
        }
        let units = self.units();
        let start = units.start + index.offset() as usize / 16;
        let end = start + index.bits() as usize / 16;
        PhysReg::from_units(start..end).filter(|&part| end <= units.end && part != self)
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        self.class().map_or(self.units().len() as u32 * 16, RegClass::bits)
    }

    /// The class that best describes it; special registers such as MODE have none.
    #[inline]
    pub fn class(self) -> Option<RegClass> {
        u16::try_from(self.kind().1).ok().map(RegClass)
    }

    #[inline]
    pub(crate) fn is_in(self, class: RegClass) -> bool {
        class.is_in(&MEMBERSHIPS[usize::from(self.kind().2)])
    }

    /// Whether it reads the same throughout a function, like the null register.
    #[inline]
    pub fn is_constant(self) -> bool {
        self.kind().0
    }

    /// Its register file. All special registers count as scalar.
    #[inline]
    pub fn bank(self) -> Bank {
        match REGISTERS[usize::from(self.0)][3] >> 10 & 3 {
            1 => Bank::Vector,
            2 => Bank::Accumulator,
            _ => Bank::Scalar,
        }
    }

    /// The number of its first dword in its register file.
    #[inline]
    pub fn index(self) -> u32 {
        u32::from(REGISTERS[usize::from(self.0)][3] & 0x3ff)
    }

    /// The tuple of `dwords` registers that starts `skip` dwords after the start of this one.
    pub fn tuple_at(self, skip: u32, dwords: u32) -> Option<PhysReg> {
        let start = self.units().start + 2 * skip as usize;
        let found = PhysReg::from_units(start..start + 2 * dwords as usize)?;
        (found.bank() == self.bank() && found.index() == self.index() + skip).then_some(found)
    }
}

impl fmt::Debug for PhysReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for PhysReg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "${}", self.name())
    }
}

/// With a spare word at the end, so that a register's two words need no bounds check.
const WORDS: usize = UNIT_COUNT.div_ceil(64) + 1;

/// A set of register units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitSet([u64; WORDS]);

impl Default for UnitSet {
    fn default() -> Self {
        UnitSet([0; WORDS])
    }
}

impl UnitSet {
    /// Every unit.
    pub fn all() -> UnitSet {
        UnitSet([u64::MAX; WORDS])
    }

    /// A register has at most 64 units, so it lies within two words: the first, and the bits of
    /// both.
    #[inline]
    fn place(register: PhysReg) -> (usize, [u64; 2]) {
        let units = register.units();
        let run = u64::MAX.unbounded_shr(64 - units.len() as u32);
        let shift = units.start as u32 % 64;
        ((units.start / 64).min(WORDS - 2), [run << shift, run >> 1 >> (63 - shift)])
    }

    /// Adds all units of `register`.
    #[inline]
    pub fn insert(&mut self, register: PhysReg) {
        let (word, bits) = Self::place(register);
        self.0[word] |= bits[0];
        self.0[word + 1] |= bits[1];
    }

    /// Adds a run of units.
    pub fn insert_units(&mut self, units: Range<usize>) {
        for word in units.start / 64..units.end.div_ceil(64) {
            let below =
                |unit: usize| ((1u128 << unit.saturating_sub(word * 64).min(64)) - 1) as u64;
            self.0[word] |= below(units.end) & !below(units.start);
        }
    }

    /// Takes out all units of `register`.
    #[inline]
    pub fn remove(&mut self, register: PhysReg) {
        let (word, bits) = Self::place(register);
        self.0[word] &= !bits[0];
        self.0[word + 1] &= !bits[1];
    }

    /// Whether it holds any unit of `register`.
    #[inline]
    pub fn overlaps(&self, register: PhysReg) -> bool {
        let (word, bits) = Self::place(register);
        self.0[word] & bits[0] | self.0[word + 1] & bits[1] != 0
    }

    /// Whether it holds every unit of `register`.
    #[inline]
    pub fn covers(&self, register: PhysReg) -> bool {
        let (word, bits) = Self::place(register);
        !self.0[word] & bits[0] | !self.0[word + 1] & bits[1] == 0
    }

    /// Whether it holds `unit`.
    #[inline]
    pub fn has_unit(&self, unit: usize) -> bool {
        self.0[unit / 64] >> (unit % 64) & 1 != 0
    }

    /// A bit for each unit.
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    /// Its units, in order.
    pub fn units(&self) -> impl Iterator<Item = usize> {
        let words = self.0.iter().enumerate().filter(|&(_, &word)| word != 0);
        words.flat_map(|(at, &word)| {
            (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| 64 * at + bit)
        })
    }

    /// Adds the units of `other`.
    pub fn union_with(&mut self, other: &UnitSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    /// Keeps only the units that `other` has too.
    pub fn intersect_with(&mut self, other: &UnitSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    /// Takes out the units of `other`.
    pub fn subtract(&mut self, other: &UnitSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }
}

impl FromIterator<PhysReg> for UnitSet {
    fn from_iter<I: IntoIterator<Item = PhysReg>>(registers: I) -> Self {
        let mut set = UnitSet::default();
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}

/// A calling convention's named list of the registers that a call preserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegMask(u16);

impl RegMask {
    /// The mask that MIR spells `name`.
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<RegMask> {
        MASK_NAMES.find(name.as_ref()).map(RegMask)
    }

    /// Its name in MIR.
    pub fn name(self) -> &'static str {
        MASK_NAMES.name(self.0)
    }

    /// The units that keep their values.
    pub fn preserved(self) -> UnitSet {
        let mut set = UnitSet::default();
        set.0[..WORDS - 1].copy_from_slice(&MASK_UNITS[usize::from(self.0)]);
        set
    }
}
