//! A dense numbering of the 32-bit registers that the allocator hands out.

use std::ops::Range;

use crate::{Bank, PhysReg, reg};

/// The numbers of the SGPRs.
pub const SGPRS: Range<usize> = 0..106;
/// The numbers of the two halves of VCC.
pub const VCC: Range<usize> = 106..108;
/// The numbers of the VGPRs that an encoding can name by itself. Each keeps its bank, the
/// remainder by four.
pub const VGPRS: Range<usize> = 128..384;
/// One more than the highest number.
pub const COUNT: usize = VGPRS.end;

/// Each number, with its register.
pub fn all() -> impl Iterator<Item = (usize, PhysReg)> {
    // LLVM numbers the single registers of a file in a row.
    let row = |first: PhysReg, numbers: Range<usize>| {
        numbers.zip((first.number()..).map(PhysReg::from_number))
    };
    row(reg::SGPR0, SGPRS).chain(VCC.zip([reg::VCC_LO, reg::VCC_HI])).chain(row(reg::VGPR0, VGPRS))
}

impl PhysReg {
    /// The numbers of the dwords that it lies in, if it is made of SGPRs, VCC or VGPRs.
    #[inline]
    pub fn dwords(self) -> Option<Range<usize>> {
        let units = self.units();
        let within = |first: PhysReg, numbers: Range<usize>| {
            let offset = units.start.checked_sub(first.units().start)?;
            let end = numbers.start + (offset + units.len()).div_ceil(2);
            (end <= numbers.end).then_some(numbers.start + offset / 2..end)
        };
        match self.bank() {
            Bank::Vector => within(reg::VGPR0, VGPRS),
            _ if units.is_empty() => None,
            _ => within(reg::SGPR0, SGPRS).or_else(|| within(reg::VCC_LO, VCC)),
        }
    }

    /// The register that is made of exactly these dwords.
    pub fn from_dwords(dwords: Range<usize>) -> Option<PhysReg> {
        let files = [(reg::SGPR0, SGPRS), (reg::VCC_LO, VCC), (reg::VGPR0, VGPRS)];
        let (first, numbers) = files
            .into_iter()
            .find(|(_, numbers)| numbers.start <= dwords.start && dwords.end <= numbers.end)?;
        if dwords.len() == 1 && numbers != VCC {
            return Some(PhysReg::from_number(
                first.number() + (dwords.start - numbers.start) as u16,
            ));
        }
        let start = first.units().start + 2 * (dwords.start - numbers.start);
        PhysReg::from_units(start..start + 2 * dwords.len())
    }

    /// The register of the same width whose [`dwords`](Self::dwords) are `distance` higher.
    pub fn shifted(self, distance: isize) -> Option<PhysReg> {
        let dwords = self.dwords()?;
        let start = dwords.start.checked_add_signed(distance)?;
        let wanted = start..start + dwords.len();
        // LLVM numbers the tuples of one size in a row, which saves a search.
        let step = if self.bank() == Bank::Vector { 1 } else { dwords.len().min(4) as isize };
        let guess = self
            .number()
            .checked_add_signed((distance / step) as i16)
            .filter(|&number| usize::from(number) < crate::generated::REGISTERS.len());
        let is_right = |guess: &PhysReg| {
            guess.units().len() == 2 * wanted.len() && guess.dwords().as_ref() == Some(&wanted)
        };
        guess.map(PhysReg::from_number).filter(is_right).or_else(|| PhysReg::from_dwords(wanted))
    }
}
