//! Messages as runs of 32-bit words, and the encoding of flags and operands in them.

use lanefold_mir::{Constraint, InstFlags, Reg, VReg};
use lanefold_target::{Opcode, PhysReg, RegClass};

/// The low three bits of an operand's first word. A register has its flags in the next nine.
pub(super) mod kind {
    /// With its number from bit 12.
    pub const PHYS_REG: u32 = 0;
    pub const VIRT_REG: u32 = 1;
    /// With its sub-register from bit 12; then the register, and one plus the result that it is
    /// tied to.
    pub const REG: u32 = 2;
    /// With its value from bit 3.
    pub const IMM: u32 = 3;
    pub const WIDE_IMM: u32 = 4;
    pub const BLOCK: u32 = 5;
    pub const FRAME: u32 = 6;
    /// Then its number among the distinct ones of the function.
    pub const OPAQUE: u32 = 7;
}

/// No instruction.
pub(super) const NONE: u32 = u32::MAX;

const VIRTUAL: u32 = 1 << 31;

/// LLVM has the same keywords in the same order, with two bits for bundles after the first two.
fn flags_from_llvm(bits: u32) -> InstFlags {
    let keywords = InstFlags::from_bits_truncate(bits & 3 | bits >> 4 << 2);
    if bits & 4 != 0 { keywords | InstFlags::IN_BUNDLE } else { keywords }
}

pub(super) fn flags_to_llvm(flags: InstFlags) -> u32 {
    let bits = (flags - InstFlags::IN_BUNDLE).bits();
    bits & 3 | bits >> 2 << 4
}

/// The rest of a message. Both ends are built from one source, so a short one is a bug.
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn word(&mut self) -> u32 {
        let (word, rest) = self.0.split_first_chunk().expect("the plugin sends whole messages");
        self.0 = rest;
        u32::from_ne_bytes(*word)
    }

    #[inline]
    pub fn count(&mut self) -> usize {
        self.word() as usize
    }

    pub fn flag(&mut self) -> bool {
        self.word() != 0
    }

    pub fn wide(&mut self) -> u64 {
        u64::from(self.word()) | u64::from(self.word()) << 32
    }

    #[inline]
    pub fn reg(&mut self) -> Reg {
        match self.word() {
            number if number & VIRTUAL != 0 => VReg::from_u32(number & !VIRTUAL).into(),
            number => PhysReg::from_number(number as u16).into(),
        }
    }

    pub fn phys(&mut self) -> PhysReg {
        PhysReg::from_number(self.word() as u16)
    }

    /// The class of a virtual register, and its hint.
    #[inline]
    pub fn virtual_register(&mut self) -> (Constraint, Reg) {
        let word = self.word();
        // GlobalISel leaves registers without a class behind, which nothing mentions.
        let constraint =
            RegClass::from_number(word >> 1).map_or(Constraint::Generic, Constraint::Class);
        (constraint, if word & 1 != 0 { self.reg() } else { Reg::NONE })
    }

    /// An opcode, the number of its operands, its flags, and whether it has memory operands.
    #[inline]
    pub fn instruction_head(&mut self) -> (Opcode, usize, InstFlags, bool) {
        let (head, flags) = (self.word(), self.word());
        let opcode = Opcode::from_number(head & 0xffff).expect("the tables are LLVM's");
        (opcode, head as usize >> 16, flags_from_llvm(flags >> 1), flags & 1 != 0)
    }

    /// Its place, as the number of bytes from here to the end.
    #[inline]
    pub fn left(&self) -> u32 {
        self.0.len() as u32
    }

    /// A list whose items have `size` bytes each, as it stands.
    pub fn bytes(&mut self, size: usize) -> &'a [u8] {
        let length = self.count() * size;
        let (bytes, rest) = self.0.split_at(length.next_multiple_of(4));
        self.0 = rest;
        &bytes[..length]
    }

    /// LLVM's names need not be UTF-8.
    pub fn text(&mut self) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(self.bytes(1))
    }
}

#[derive(Default)]
pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    #[inline]
    pub fn put<const N: usize>(&mut self, words: [u32; N]) {
        self.0.extend_from_slice(words.map(u32::to_ne_bytes).as_flattened());
    }

    pub fn count(&mut self, count: usize) {
        self.put([count as u32]);
    }

    pub fn text(&mut self, text: &str) {
        self.count(text.len());
        self.0.extend_from_slice(text.as_bytes());
        self.0.resize(self.0.len().next_multiple_of(4), 0);
    }
}

pub(super) fn reg_number(reg: Reg) -> u32 {
    match reg.virt() {
        Some(vreg) => vreg.as_u32() | VIRTUAL,
        None => reg.phys().map_or(0, |phys| phys.number().into()),
    }
}
