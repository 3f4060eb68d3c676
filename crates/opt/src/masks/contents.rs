//! What is known about the contents of SGPRs, VCC, exec and VGPRs at one point.

use std::ops::Range;

use lanefold_mir::{Operand, RegFlags};
use lanefold_target::{PhysReg, UnitSet, dword, reg};

use super::formula::{Formula, Formulas};

const SGPRS: usize = dword::SGPRS.end;
const VGPRS: usize = 1024;
/// The first register of each run of scalars that is followed, its dwords, and its first slot.
const SCALAR_FILES: [(PhysReg, usize, usize); 3] =
    [(reg::SGPR0, SGPRS, 0), (reg::VCC, 2, SGPRS), (reg::EXEC, 2, SGPRS + 2)];

/// One dword. Equal values are the same bits, unless they are `Unknown`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Value {
    #[default]
    Unknown,
    Constant(i32),
    /// The low or the high half of a mask. Any scalar can be seen as one.
    Half(Formula, bool),
    /// What a VGPR once held, named by an unknown of its own, and that VGPR.
    Vector(Formula, PhysReg),
}

impl Value {
    fn half_of(mask: Formula, is_high: bool) -> Value {
        match mask {
            Formula::NONE => Value::Constant(0),
            Formula::ALL => Value::Constant(-1),
            _ => Value::Half(mask, is_high),
        }
    }

    fn as_half(self, is_high: bool) -> Option<Formula> {
        match self {
            Value::Constant(0) => Some(Formula::NONE),
            Value::Constant(-1) => Some(Formula::ALL),
            Value::Half(mask, half) if half == is_high => Some(mask),
            _ => None,
        }
    }
}

/// The dwords that `register` touches, of the `count` that start at `first`.
#[inline]
fn dwords_among(register: PhysReg, first: PhysReg, count: usize) -> Option<Range<usize>> {
    let (units, base) = (register.units(), first.units().start);
    let start = units.start.checked_sub(base)? / 2;
    (start < count && !units.is_empty()).then(|| start..(units.end - base).div_ceil(2).min(count))
}

#[inline]
fn scalar_slots(register: PhysReg) -> Option<Range<usize>> {
    SCALAR_FILES.into_iter().find_map(|(first, count, offset)| {
        dwords_among(register, first, count).map(|slots| slots.start + offset..slots.end + offset)
    })
}

#[inline]
fn vector_slots(register: PhysReg) -> Option<Range<usize>> {
    dwords_among(register, reg::VGPR0, VGPRS)
}

/// Whether the contents of `register` are followed.
pub(super) fn is_followed(register: PhysReg) -> bool {
    scalar_slots(register).or_else(|| vector_slots(register)).is_some()
}

#[derive(Clone)]
pub(super) struct Contents {
    scalars: [Value; SGPRS + 4],
    /// Each with the lanes that are known to hold it.
    vectors: Vec<(Value, Formula)>,
    /// Whether, on some path to here, nothing has used the last write of exec.
    pub has_unused_exec: bool,
}

impl Contents {
    pub fn unknown() -> Contents {
        Contents { scalars: [Value::Unknown; _], vectors: Vec::new(), has_unused_exec: false }
    }

    #[inline]
    pub fn forget(&mut self, register: PhysReg) {
        if let Some(slots) = vector_slots(register) {
            let known = self.vectors.iter_mut().take(slots.end).skip(slots.start);
            known.for_each(|known| *known = Default::default());
        } else if let Some(slots) = scalar_slots(register) {
            self.scalars[slots].fill(Value::Unknown);
        }
    }

    /// Forgets the registers that share a unit with `written`.
    pub fn forget_all(&mut self, written: &UnitSet) {
        let is_written = |first: PhysReg, number: usize| {
            let unit = first.units().start + 2 * number;
            written.has_unit(unit) || written.has_unit(unit + 1)
        };
        for (first, count, offset) in SCALAR_FILES {
            let numbers = (0..count).filter(|&number| is_written(first, number));
            numbers.for_each(|number| self.scalars[offset + number] = Value::Unknown);
        }
        let vectors = self.vectors.iter_mut().enumerate();
        let lost = vectors.filter(|&(number, _)| is_written(reg::VGPR0, number));
        lost.for_each(|(_, known)| *known = Default::default());
    }

    fn mask_in(&self, slots: Range<usize>) -> Option<Formula> {
        let low = self.scalars[slots.start].as_half(false)?;
        (slots.len() == 1 || self.scalars[slots.start + 1].as_half(true) == Some(low))
            .then_some(low)
    }

    /// The lane mask in `register`, if one is known.
    pub fn known_mask(&self, register: PhysReg) -> Option<Formula> {
        self.mask_in(scalar_slots(register)?)
    }

    pub fn set_mask(&mut self, register: PhysReg, mask: Formula) {
        for (half, slot) in scalar_slots(register).into_iter().flatten().enumerate() {
            self.scalars[slot] = Value::half_of(mask, half == 1);
        }
    }

    /// The lane mask in `register`, which gets a name if it has none.
    pub fn mask(&mut self, formulas: &mut Formulas, register: PhysReg) -> Formula {
        self.known_mask(register).unwrap_or_else(|| {
            let (mask, slots) = (formulas.unknown(), scalar_slots(register).unwrap_or_default());
            // A constant says more than a name.
            if !self.scalars[slots].iter().all(|value| matches!(value, Value::Constant(_))) {
                self.set_mask(register, mask);
            }
            mask
        })
    }

    /// The lane mask that a source of `bits` bits gives.
    pub fn source_mask(&mut self, formulas: &mut Formulas, source: Operand, bits: u32) -> Formula {
        let register = source.reg().filter(|used| !used.is(RegFlags::UNDEF));
        match (register.and_then(|used| used.reg.phys()), source.imm()) {
            (Some(register), _) => self.mask(formulas, register),
            (_, Some(0)) => Formula::NONE,
            (_, Some(value)) if value == -1 || bits == 32 && value as i32 == -1 => Formula::ALL,
            _ => formulas.unknown(),
        }
    }

    /// The SGPRs, `dwords` at a time, that hold `mask`.
    pub fn holders(&self, mask: Formula, dwords: usize) -> impl Iterator<Item = PhysReg> {
        let starts = (0..SGPRS).step_by(dwords);
        let holding =
            starts.filter(move |&start| self.mask_in(start..start + dwords) == Some(mask));
        holding.filter_map(move |start| reg::SGPR0.tuple_at(start as u32, dwords as u32))
    }

    /// Dword `number` of `register`, in all the lanes of `exec`.
    pub fn value(
        &self,
        formulas: &mut Formulas,
        (register, number): (PhysReg, usize),
        exec: Formula,
    ) -> Value {
        if let Some(slots) = scalar_slots(register) {
            return self.scalars[slots.start + number];
        }
        let known = vector_slots(register).and_then(|slots| self.vectors.get(slots.start + number));
        let covers =
            |known: &&(_, _)| known.0 != Value::Unknown && formulas.lies_within(exec, known.1);
        known.filter(covers).map_or(Value::Unknown, |known| known.0)
    }

    /// The same, but a dword that is not known gets a name.
    pub fn named_value(
        &mut self,
        formulas: &mut Formulas,
        (register, number): (PhysReg, usize),
        exec: Formula,
    ) -> Value {
        let mut value = self.value(formulas, (register, number), exec);
        if value == Value::Unknown && is_followed(register) {
            let name = formulas.unknown();
            let is_scalar = scalar_slots(register).is_some();
            value = if is_scalar {
                Value::Half(name, number == 1)
            } else {
                Value::Vector(name, register.tuple_at(number as u32, 1).unwrap_or(register))
            };
            self.set((register, number), value, Formula::ALL);
        }
        value
    }

    /// Notes that a dword holds `value`; that of a VGPR only in `lanes`.
    pub fn set(&mut self, (register, number): (PhysReg, usize), value: Value, lanes: Formula) {
        if let Some(slots) = scalar_slots(register) {
            self.scalars[slots.start + number] = value;
        } else if let Some(slots) = vector_slots(register) {
            self.vectors.resize(self.vectors.len().max(slots.end), Default::default());
            self.vectors[slots.start + number] = (value, lanes);
        }
    }

    /// Keeps what also holds on the path of `other`. Where the two have different masks in exec or
    /// in the `live` registers, the mask becomes a choice between them.
    pub fn join(
        &mut self,
        formulas: &mut Formulas,
        other: &Contents,
        live: &[PhysReg],
        wide: bool,
    ) {
        let path = formulas.unknown();
        let mut is_wanted = [false; SGPRS + 4];
        let wanted = live.iter().chain([&reg::EXEC]).filter_map(|&register| scalar_slots(register));
        wanted.for_each(|slots| is_wanted[slots].fill(true));
        for (slot, (own, &theirs)) in self.scalars.iter_mut().zip(&other.scalars).enumerate() {
            if *own != theirs {
                let is_high = wide && slot % 2 == 1;
                let masks = own.as_half(is_high).zip(theirs.as_half(is_high));
                let choice = masks.filter(|_| is_wanted[slot]);
                let choice = choice.and_then(|(own, theirs)| formulas.select(path, own, theirs));
                *own = choice.map_or(Value::Unknown, |mask| Value::half_of(mask, is_high));
            }
        }
        self.vectors.truncate(other.vectors.len());
        for (own, theirs) in self.vectors.iter_mut().zip(&other.vectors) {
            if own != theirs {
                let both =
                    (own.0 == theirs.0).then(|| formulas.select(own.1, theirs.1, Formula::NONE));
                *own = both.flatten().map_or_else(Default::default, |lanes| (own.0, lanes));
            }
        }
        self.has_unused_exec |= other.has_unused_exec;
    }
}
