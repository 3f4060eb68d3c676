//! Made-up inputs that lean toward the values on which code goes wrong.

use std::cell::RefCell;

use lanefold_mir::Function;
use lanefold_semantics::{Cell, Space, ones};
use lanefold_target::{PhysReg, reg};

use crate::Inputs;
use crate::interpret::{Start, hash};

const CORNERS: [u32; 20] = [
    0,
    1,
    2,
    31,
    32,
    0x7f,
    0x80,
    0xff,
    0x100,
    0x7fff,
    0x8000,
    0xffff,
    0x1_0000,
    0xff_ffff,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_0001,
    0xffff_0000,
    0xffff_fffe,
    0xffff_ffff,
];
/// Zero, a denormal, the least normal, 0.25, 0.5, 1, 1.5, 2, 3, a large one, infinity and two NaNs:
/// as f32, as f16, and as the high half of an f64.
const FLOATS: [[u32; 13]; 3] = [
    [
        0,
        1,
        1 << 23,
        0x3e80_0000,
        0x3f00_0000,
        0x3f80_0000,
        0x3fc0_0000,
        0x4000_0000,
        0x4040_0000,
        0x4e7e_0000,
        0x7f80_0000,
        0x7fc0_0000,
        0x7f80_0001,
    ],
    [0, 1, 0x400, 0x3400, 0x3800, 0x3c00, 0x3e00, 0x4000, 0x4200, 0x7bff, 0x7c00, 0x7e00, 0x7c01],
    [
        0,
        1,
        1 << 20,
        0x3fd0_0000,
        0x3fe0_0000,
        0x3ff0_0000,
        0x3ff8_0000,
        0x4000_0000,
        0x4008_0000,
        0x41cf_c000,
        0x7ff0_0000,
        0x7ff8_0000,
        0x7ff0_0001,
    ],
];

/// The constants that two functions name, to draw values near them.
pub(super) fn constants(functions: [&Function; 2]) -> Vec<u32> {
    let operands = functions
        .into_iter()
        .flat_map(|function| function.all_insts().flat_map(|inst| function.inst(inst).operands));
    let dwords = operands
        .filter_map(|operand| operand.imm())
        .flat_map(|value| [value as u32, (value >> 32) as u32]);
    let mut all: Vec<_> = dwords.chain([0]).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// One set of inputs, drawn as the runs ask for them.
pub(super) struct Draw<'a> {
    seed: u64,
    wave_size: u32,
    constants: &'a [u32],
    /// Inputs that are settled, as by the solver.
    given: Option<&'a Inputs>,
    /// All that has been asked for.
    pub drawn: RefCell<Inputs>,
}

impl<'a> Draw<'a> {
    pub fn new(seed: u64, wave_size: u32, constants: &'a [u32], given: Option<&'a Inputs>) -> Self {
        Draw { seed, wave_size, constants, given, drawn: RefCell::default() }
    }

    /// Few lanes make for quick runs and short examples.
    fn exec(&self) -> u64 {
        let noise = |salt: u32| hash((self.seed, salt));
        let lane = |salt| 1 << (noise(salt) % u64::from(self.wave_size));
        match noise(0) % 16 {
            0..3 => 1,
            3..7 => 3,
            7..10 => 0xf,
            10 | 11 => lane(1),
            12..15 => (1..5).map(lane).fold(0, |mask, lane| mask | lane),
            _ => ones(self.wave_size),
        }
    }

    /// A value for `place`, which is in a `group` of values that are drawn alike.
    fn value(&self, group: u32, place: impl std::hash::Hash) -> u32 {
        let noise = hash((self.seed, group, place));
        let (pick, bits) = ((noise >> 40) as usize, noise as u32);
        // Kernels get past their bounds checks, and out of their loops, when ids are smaller than
        // sizes and both are small.
        let style = match self.seed % 4 {
            0 if group == MEMORY => return 1 + bits % (2 << (self.seed / 4 % 5)),
            0 => return if group == VECTORS { bits % (1 + (self.seed / 4 % 3) as u32) } else { 0 },
            1 => hash((self.seed, group)),
            _ => noise >> 32,
        };
        let float = |format: usize, pick: usize| {
            FLOATS[format][pick % 13] | (pick as u32 & 256) << [23, 7, 23][format]
        };
        match style % 8 {
            0 => bits % 4,
            1 => bits % 40,
            2 => CORNERS[pick % CORNERS.len()],
            3 => self.constants[pick % self.constants.len()].wrapping_add(bits % 3).wrapping_sub(1),
            4 => float(0, pick),
            5 if self.seed & 4 == 0 => float(2, pick),
            5 => float(1, pick) << 16 | float(1, bits as usize),
            _ => bits,
        }
    }
}

const SCALARS: u32 = 0;
const VECTORS: u32 = 1;
const MEMORY: u32 = 2;

impl Start for Draw<'_> {
    fn register(&self, cell: Cell, lane: usize) -> Option<u32> {
        const FIXED: [PhysReg; 3] = [reg::MODE, reg::SRC_SHARED_BASE, reg::SRC_PRIVATE_BASE];
        let exec_half =
            [reg::EXEC_LO, reg::EXEC_HI].iter().position(|&half| Cell::of(half) == cell);
        let value = match (self.given.and_then(|given| given.register(cell, lane)), exec_half) {
            _ if FIXED.map(Cell::of).contains(&cell) => return None,
            (Some(given), _) => given,
            (None, Some(half)) => (self.exec() >> (32 * half)) as u32,
            _ if cell.width() == 1 => hash((self.seed, cell)) as u32 & 1,
            _ => self.value(if cell.is_vector() { VECTORS } else { SCALARS }, (cell, lane)),
        };
        let mut drawn = self.drawn.borrow_mut();
        let lanes = drawn.registers.entry(cell).or_default();
        lanes.resize(lanes.len().max(lane + 1), 0);
        lanes[lane] = value;
        Some(value)
    }

    fn memory(&self, space: Space, address: u64) -> u32 {
        let given = self.given.and_then(|given| given.memory.get(&(space, address)).copied());
        let value = given.unwrap_or_else(|| self.value(MEMORY, (space, address)));
        self.drawn.borrow_mut().memory.insert((space, address), value);
        value
    }

    fn symbol(&self, _: &str) -> Option<u64> {
        None
    }
}
