//! Registers as numbered cells of 32 bits.

use cranelift_entity::SecondaryMap;
use lanefold_mir::{Function, RegOperand, VReg};
use lanefold_target::{Bank, PhysReg, reg};

/// One dword of a register, or the one bit of SCC.
///
/// Numbers go up by two from one dword to the next, as register units do; a physical register has
/// the same cells in every function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    number: u32,
    is_vector: bool,
    is_odd: bool,
}

/// More than any unit of a physical register.
const FIRST_VIRTUAL: u32 = 3072;

impl Cell {
    /// The first cell of `register`.
    pub fn of(register: PhysReg) -> Cell {
        let is_high_half = register.units().len() == 1 && register.name().ends_with("hi16");
        Cell {
            number: register.units().start as u32 - u32::from(is_high_half),
            is_vector: register.bank() != Bank::Scalar,
            is_odd: register.index() % 2 == 1,
        }
    }

    /// All cells of `register`.
    pub fn all_of(register: PhysReg) -> impl Iterator<Item = Cell> {
        (0..register.units().len().div_ceil(2) as u32)
            .map(move |dword| Cell::of(register).at(dword))
    }

    /// The cell `dwords` further on in the same register.
    #[inline]
    pub fn at(self, dwords: u32) -> Cell {
        Cell { number: self.number + 2 * dwords, is_odd: self.is_odd ^ (dwords % 2 == 1), ..self }
    }

    /// Its place in a table of [`Program::cell_count`](crate::Program::cell_count) entries.
    #[inline]
    pub fn index(self) -> usize {
        self.number as usize
    }

    /// Whether each lane has its own.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.is_vector
    }

    /// Whether it is the high half of an aligned pair, where a mask has lanes 32 to 63.
    #[inline]
    pub fn is_odd(self) -> bool {
        self.is_odd
    }

    /// The physical register that it is.
    pub fn register(self) -> Option<PhysReg> {
        let start = Some(self.index()).filter(|_| self.number < FIRST_VIRTUAL)?;
        PhysReg::from_units(start..start + 2).or_else(|| PhysReg::from_units(start..start + 1))
    }

    /// Whether it belongs to a virtual register.
    #[inline]
    pub fn is_virtual(self) -> bool {
        self.number >= FIRST_VIRTUAL
    }

    /// How many bits it holds.
    #[inline]
    pub fn width(self) -> u32 {
        if self.index() == reg::SCC.units().start { 1 } else { 32 }
    }
}

/// Each SGPR, VGPR and AGPR that a calling convention speaks of.
pub(crate) fn general_registers() -> impl Iterator<Item = PhysReg> {
    let files = [(reg::SGPR0, 106), (reg::VGPR0, 256), (reg::AGPR0, 256)].into_iter();
    files.flat_map(|(first, count)| (0..count).filter_map(move |number| first.tuple_at(number, 1)))
}

/// The register that holds the top of the stack across a call.
pub(crate) fn stack_pointer() -> PhysReg {
    reg::SGPR0.tuple_at(32, 1).expect("every GPU has s32")
}

/// The bits that a register operand names.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub first: Cell,
    /// 16 for a high half; else 0.
    pub offset: u32,
    pub bits: u32,
}

impl Place {
    pub fn of(register: PhysReg) -> Place {
        let first = Cell::of(register);
        let offset = 16 * (register.units().start - first.index()) as u32;
        let bits = match register {
            reg::SCC => 1,
            reg::MODE => 32,
            _ => register.bits(),
        };
        Place { first, offset, bits }
    }

    pub fn dwords(self) -> u32 {
        self.bits.div_ceil(32)
    }

    pub fn cells(self) -> impl Iterator<Item = Cell> {
        (0..self.dwords()).map(move |dword| self.first.at(dword))
    }

    fn part(self, offset: u32, bits: u32) -> Place {
        Place { first: self.first.at(offset / 32), offset: offset % 32, bits }
    }
}

/// The cells of a function's virtual registers.
pub(crate) struct Layout {
    places: SecondaryMap<VReg, Option<Place>>,
    pub cell_count: usize,
}

impl Layout {
    /// Gives each register its cells, and as many again to one that a PHI writes.
    pub fn of(function: &Function) -> Layout {
        let mut places = SecondaryMap::with_capacity(function.vregs().len());
        let mut number = FIRST_VIRTUAL;
        for register in function.vregs() {
            let Some(class) = function[register].class() else { continue };
            let first = Cell { number, is_vector: class.bank() != Bank::Scalar, is_odd: false };
            let place = Place { first, offset: 0, bits: class.bits() };
            let is_phi =
                function[register].only_def().is_some_and(|def| function.inst(def).is_phi());
            number += (2 * place.dwords()) << u32::from(is_phi);
            places[register] = Some(place);
        }
        Layout { places, cell_count: number as usize }
    }

    /// The place of an operand; none for `$noreg` and for a register without a class.
    #[inline]
    pub fn place(&self, operand: RegOperand) -> Option<Place> {
        let whole = match operand.reg.virt() {
            Some(register) => self.places[register]?,
            None => Place::of(operand.reg.phys()?),
        };
        let sub = operand.sub;
        Some(if sub.is_none() { whole } else { whole.part(sub.offset(), sub.bits()) })
    }

    /// Where the predecessors of a PHI leave the value for its result, which is at `result`.
    pub fn incoming(result: Place) -> Place {
        let first = Cell { is_odd: false, ..result.first.at(result.dwords()) };
        Place { first, ..result }
    }

    /// The register that `cell` is part of, and the number of that dword.
    pub fn owner(&self, cell: Cell) -> Option<(VReg, u32)> {
        let places = self.places.iter().filter_map(|(register, place)| Some((register, (*place)?)));
        let (register, place) = places.take_while(|(_, place)| place.first <= cell).last()?;
        Some((register, (cell.number - place.first.number) / 2 % place.dwords()))
    }
}
