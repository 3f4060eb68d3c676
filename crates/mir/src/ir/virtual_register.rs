//! Virtual registers: their classes, types and counts of definitions and uses.

use std::fmt;

use cranelift_entity::entity_impl;
use lanefold_target::RegClass;

use super::{Inst, Reg, Text};

/// A virtual register, numbered in order of first mention as llc numbers them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

/// A register bank of GlobalISel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum GenericBank {
    Agpr,
    Sgpr,
    Vcc,
    Vgpr,
}

/// Which physical registers a virtual one may become.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constraint {
    /// Not stated yet; only while reading.
    #[default]
    Unstated,
    /// Any, as before instruction selection: `_`.
    Generic,
    /// Any of a bank.
    Bank(GenericBank),
    /// Any of a class.
    Class(RegClass),
}

impl Constraint {
    const GENERIC: [Constraint; 5] = [
        Constraint::Generic,
        Constraint::Bank(GenericBank::Agpr),
        Constraint::Bank(GenericBank::Sgpr),
        Constraint::Bank(GenericBank::Vcc),
        Constraint::Bank(GenericBank::Vgpr),
    ];

    /// The constraint that MIR spells `name`.
    #[inline]
    pub fn from_name(name: &[u8]) -> Option<Constraint> {
        let generic = || Self::GENERIC.into_iter().find(|known| known.name().as_bytes() == name);
        RegClass::from_name(name).map(Constraint::Class).or_else(generic)
    }

    /// All names that [`from_name`](Self::from_name) takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        RegClass::all().map(Constraint::Class).chain(Self::GENERIC).map(Constraint::name)
    }

    /// Its name in MIR.
    #[inline]
    pub fn name(self) -> &'static str {
        match self {
            Constraint::Class(class) => class.name(),
            Constraint::Unstated | Constraint::Generic => "_",
            Constraint::Bank(GenericBank::Agpr) => "agpr",
            Constraint::Bank(GenericBank::Sgpr) => "sgpr",
            Constraint::Bank(GenericBank::Vcc) => "vcc",
            Constraint::Bank(GenericBank::Vgpr) => "vgpr",
        }
    }
}

/// The type of a generic register or of a memory access, such as `s32`, `p1` or `<2 x s16>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GenericType {
    /// The bits of an element or, for a pointer, its address space.
    pub size_or_space: u32,
    /// The number of elements; 0 if it is not a vector.
    pub elements: u16,
    /// Whether elements are pointers.
    pub pointer: bool,
    /// Whether the number of elements is a multiple of `vscale`.
    pub scalable: bool,
}

impl GenericType {
    /// The width of a whole value.
    pub fn bits(self) -> u64 {
        let element = match (self.pointer, self.size_or_space) {
            (false, bits) => bits,
            (true, 2 | 3 | 5 | 6) => 32,
            (true, 7) => 160,
            (true, 8) => 128,
            (true, 9) => 192,
            (true, _) => 64,
        };
        u64::from(element) * u64::from(self.elements.max(1))
    }

    /// Appends it as MIR writes it.
    pub fn write(self, out: &mut String) {
        let mut number = itoa::Buffer::new();
        if self.elements > 0 {
            out.extend([
                if self.scalable { "<vscale x " } else { "<" },
                number.format(self.elements),
                " x ",
            ]);
        }
        out.push(if self.pointer { 'p' } else { 's' });
        out.push_str(number.format(self.size_or_space));
        if self.elements > 0 {
            out.push('>');
        }
    }
}

impl fmt::Display for GenericType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.write_str(&text)
    }
}

/// A count of operands that also knows their instruction while there is only one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    count: u32,
    /// The XOR of the numbers of their instructions.
    instructions: u32,
}

impl Tally {
    #[inline]
    pub fn change(&mut self, inst: Inst, by: i32) {
        self.count = self.count.wrapping_add_signed(by);
        self.instructions ^= inst.as_bits();
    }

    #[inline]
    fn only(self) -> Option<Inst> {
        (self.count == 1).then(|| Inst::from_bits(self.instructions))
    }
}

/// What is known about a virtual register.
#[derive(Clone, Debug)]
pub struct VRegData {
    /// Its class or bank.
    pub constraint: Constraint,
    /// Its type, until instruction selection.
    pub ty: Option<GenericType>,
    /// Its name, if the input gave it one in place of a number.
    pub name: Text,
    /// The number that the input gave it, which printing does not keep.
    pub number_as_read: Option<u32>,
    /// The register that the allocator should try to give it, or [`Reg::NONE`].
    pub hint: Reg,
    /// Whether it holds a value in inactive lanes too.
    pub whole_wave: bool,
    pub(super) defs: Tally,
    pub(super) uses: Tally,
    pub(super) kills: u32,
}

impl VRegData {
    /// A register that nothing mentions yet.
    #[inline]
    pub fn new(constraint: Constraint) -> VRegData {
        VRegData {
            constraint,
            ty: None,
            name: Text::default(),
            number_as_read: None,
            hint: Reg::NONE,
            whole_wave: false,
            defs: Tally::default(),
            uses: Tally::default(),
            kills: 0,
        }
    }

    /// Its class, unless it is generic.
    #[inline]
    pub fn class(&self) -> Option<RegClass> {
        if let Constraint::Class(class) = self.constraint { Some(class) } else { None }
    }

    /// How many operands write it.
    #[inline]
    pub fn def_count(&self) -> u32 {
        self.defs.count
    }

    /// How many operands read it, not counting debug instructions.
    #[inline]
    pub fn use_count(&self) -> u32 {
        self.uses.count
    }

    /// Whether any operand marks it `killed`.
    #[inline]
    pub fn is_ever_killed(&self) -> bool {
        self.kills > 0
    }

    /// The instruction that writes it, if just one operand does.
    #[inline]
    pub fn only_def(&self) -> Option<Inst> {
        self.defs.only()
    }

    /// The instruction that reads it, if just one operand does.
    #[inline]
    pub fn only_user(&self) -> Option<Inst> {
        self.uses.only()
    }
}
