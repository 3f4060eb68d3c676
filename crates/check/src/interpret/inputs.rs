//! The state that a wave starts from.

use std::collections::BTreeMap;

use lanefold_semantics::{Cell, Program, Space, mode_on_entry};
use lanefold_target::{PhysReg, reg};

/// The high halves of the flat addresses of local and private memory.
pub(super) const APERTURES: [(PhysReg, Space, u32); 2] = [
    (reg::SRC_SHARED_BASE, Space::Local, 0x1_0000),
    (reg::SRC_PRIVATE_BASE, Space::Private, 0x2_0000),
];

/// Registers, memory and addresses on entry.
///
/// What is not given is 0, except that exec has all lanes, MODE is as the function's header says,
/// and symbols and the two apertures have addresses of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The dwords of physical registers: one value for all lanes, or one for each from lane 0 on.
    pub registers: BTreeMap<Cell, Vec<u32>>,
    /// Dwords of memory, by addresses that are multiples of 4. All lanes start with the same
    /// private memory.
    pub memory: BTreeMap<(Space, u64), u32>,
    /// The addresses of globals, such as `@table`, and of stack objects.
    pub symbols: BTreeMap<String, u64>,
}

impl Inputs {
    /// Sets a register of up to 64 bits, to one value or to one for each lane.
    pub fn set_register(&mut self, register: PhysReg, values: &[u64]) {
        for (cell, dword) in Cell::all_of(register).zip(0..) {
            let dwords = values.iter().map(|value| value.unbounded_shr(32 * dword) as u32);
            self.registers.insert(cell, dwords.collect());
        }
    }

    /// Sets the bytes of memory from `address` on.
    pub fn set_bytes(&mut self, space: Space, address: u64, bytes: &[u8]) {
        for (offset, &byte) in (0..).zip(bytes) {
            let address = address.wrapping_add(offset);
            let (dword, shift) =
                (self.memory.entry((space, address & !3)).or_default(), address % 4 * 8);
            *dword = *dword & !(0xff << shift) | u32::from(byte) << shift;
        }
    }

    /// What `program` finds in one lane of a physical `cell`.
    pub fn on_entry(&self, program: &Program, cell: Cell, lane: usize) -> u32 {
        on_entry(self, program, cell, lane)
    }

    /// The exec mask of a wave of `lanes` lanes.
    pub fn exec(&self, lanes: u32) -> u64 {
        let half = |register| self.register(Cell::of(register), 0).unwrap_or(u32::MAX);
        let mask = u64::from(half(reg::EXEC_HI)) << 32 | u64::from(half(reg::EXEC_LO));
        mask & lanefold_semantics::ones(lanes)
    }
}

/// Where a run finds the state that it starts from.
pub(crate) trait Start {
    fn register(&self, cell: Cell, lane: usize) -> Option<u32>;
    fn memory(&self, space: Space, address: u64) -> u32;
    fn symbol(&self, name: &str) -> Option<u64>;
}

/// What `start` gives for one lane of a physical `cell`, or else the default.
pub(super) fn on_entry(start: &dyn Start, program: &Program, cell: Cell, lane: usize) -> u32 {
    start.register(cell, lane).unwrap_or_else(|| match cell.register() {
        Some(reg::EXEC_LO | reg::EXEC_HI) => u32::MAX,
        Some(reg::MODE) => mode_on_entry(&program.function.environment),
        _ => APERTURES.iter().find(|(base, ..)| Cell::of(*base) == cell).map_or(0, |found| found.2),
    })
}

impl Start for Inputs {
    fn register(&self, cell: Cell, lane: usize) -> Option<u32> {
        Some(match self.registers.get(&cell)?[..] {
            [all] => all,
            ref each => each.get(lane).copied().unwrap_or(0),
        })
    }

    fn memory(&self, space: Space, address: u64) -> u32 {
        self.memory.get(&(space, address)).copied().unwrap_or(0)
    }

    fn symbol(&self, name: &str) -> Option<u64> {
        self.symbols.get(name).copied()
    }
}
