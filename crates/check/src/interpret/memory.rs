//! Memory as a run has changed it.

use lanefold_semantics::{Space, ones};
use rustc_hash::FxHashMap;

use super::Bits;
use super::inputs::Start;

/// One byte of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    /// Global, local or private: a flat address has been resolved.
    pub space: Space,
    /// The lane that owns it, for private memory; else 0.
    pub owner: u8,
    /// Its address in that space.
    pub byte: u64,
}

impl Address {
    /// The address `bytes` further on.
    pub fn plus(self, bytes: u64) -> Address {
        Address { byte: self.byte.wrapping_add(bytes), ..self }
    }

    /// The dwords that `width` bits from here reach into, each with its distance in bits from the
    /// first.
    fn dwords(self, width: u32) -> impl Iterator<Item = (Address, u32)> {
        let first = Address { byte: self.byte & !3, ..self };
        let count = (self.shift() + width).div_ceil(32);
        (0..count).map(move |number| (first.plus(4 * u64::from(number)), 32 * number))
    }

    fn shift(self) -> u32 {
        self.byte as u32 % 4 * 8
    }
}

/// The dwords that have been written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory(FxHashMap<Address, Bits>);

impl Memory {
    /// The values and the unknown bits of the dwords that an access reaches.
    fn window(&self, start: &dyn Start, address: Address, width: u32) -> [u128; 2] {
        address.dwords(width).fold([0; 2], |[value, unknown], (dword, at)| {
            let initial = || Bits::known(start.memory(dword.space, dword.byte).into());
            let bits = self.0.get(&dword).copied().unwrap_or_else(initial);
            [value | u128::from(bits.value) << at, unknown | u128::from(bits.unknown) << at]
        })
    }

    pub fn read(&self, start: &dyn Start, address: Address, width: u32) -> Bits {
        let part = |window: u128| (window >> address.shift()) as u64 & ones(width);
        let [value, unknown] = self.window(start, address, width).map(part);
        Bits { value, unknown }
    }

    pub fn write(&mut self, start: &dyn Start, address: Address, width: u32, bits: Bits) {
        let is_whole = address.shift() == 0 && width.is_multiple_of(32);
        let old = if is_whole { [0; 2] } else { self.window(start, address, width) };
        let placed = |part: u64| u128::from(part) << address.shift();
        let value = old[0] & !placed(ones(width)) | placed(bits.value);
        let unknown = old[1] & !placed(ones(width)) | placed(bits.unknown);
        for (dword, at) in address.dwords(width) {
            let [value, unknown] = [value, unknown].map(|window| (window >> at) as u64 & ones(32));
            self.0.insert(dword, Bits { value, unknown });
        }
    }
}
