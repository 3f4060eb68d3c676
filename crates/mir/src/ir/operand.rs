//! Operands and the registers that they name.

use bitflags::bitflags;
use cranelift_entity::entity_impl;
use lanefold_target::{PhysReg, SubReg};

use super::{Block, FrameIndex, Text, VReg};

/// The bits of the operands that modify a source or an address.
pub mod modifier {
    /// Negates a float, or the low half of a packed one.
    pub const NEG: i64 = 1;
    /// Clears the sign of a float.
    pub const ABS: i64 = 2;
    /// Negates the high half of a packed source.
    pub const NEG_HI: i64 = 2;
    /// The operation, or its low lane, reads the high half.
    pub const OP_SEL: i64 = 4;
    /// The high lane of a packed operation reads the high half.
    pub const OP_SEL_HI: i64 = 8;
    /// On src0 of an operation that is not packed: the result goes to the high half.
    pub const RESULT_HIGH: i64 = 8;
    /// Sign-extends the part of an integer that SDWA selects.
    pub const SIGN_EXTEND: i64 = 16;
    /// In a cache policy: the vector offset counts in elements, not bytes.
    pub const SCALED_OFFSET: i64 = 1 << 11;
}

/// A virtual or physical register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(u32);

const VIRTUAL: u32 = 1 << 31;

impl Reg {
    /// `$noreg`.
    pub const NONE: Reg = Reg(0);

    /// The register, if it is virtual.
    #[inline]
    pub fn virt(self) -> Option<VReg> {
        (self.0 & VIRTUAL != 0).then(|| VReg::from_bits(self.0 & !VIRTUAL))
    }

    /// The register, if it is physical and not `$noreg`.
    #[inline]
    pub fn phys(self) -> Option<PhysReg> {
        (1..VIRTUAL).contains(&self.0).then(|| PhysReg::from_number(self.0 as u16))
    }
}

impl From<VReg> for Reg {
    #[inline]
    fn from(register: VReg) -> Reg {
        Reg(register.as_bits() | VIRTUAL)
    }
}

impl From<PhysReg> for Reg {
    #[inline]
    fn from(register: PhysReg) -> Reg {
        Reg(register.number().into())
    }
}

impl std::fmt::Debug for Reg {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.virt() {
            Some(register) => register.fmt(f),
            None => self.phys().unwrap_or(PhysReg::NONE).fmt(f),
        }
    }
}

bitflags! {
    /// How an operand uses its register.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct RegFlags: u16 {
        /// It is written, not read.
        const DEF = 1 << 0;
        /// It is not part of the encoding.
        const IMPLICIT = 1 << 1;
        /// The value is written earlier in the same bundle.
        const INTERNAL = 1 << 2;
        /// Nothing reads the value that is written.
        const DEAD = 1 << 3;
        /// Nothing reads the value after this.
        const KILLED = 1 << 4;
        /// The value that is read, or the rest of the register that is written, does not matter.
        const UNDEF = 1 << 5;
        /// It is written before all sources are read.
        const EARLY_CLOBBER = 1 << 6;
        /// Another physical register would do as well.
        const RENAMABLE = 1 << 7;
        /// It only tells a debugger where a value is.
        const DEBUG = 1 << 8;
    }
}

/// A register as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegOperand {
    /// The register.
    pub reg: Reg,
    /// The part of a virtual register that is meant.
    pub sub: SubReg,
    /// How it is used.
    pub flags: RegFlags,
    /// One plus the position of a result that it is tied to beyond what the opcode declares, or 0.
    pub extra_tie: u16,
}

impl RegOperand {
    /// A plain read of `reg`.
    #[inline]
    pub fn read(reg: impl Into<Reg>) -> RegOperand {
        RegOperand { reg: reg.into(), sub: SubReg::NONE, flags: RegFlags::empty(), extra_tie: 0 }
    }

    /// A plain write of `reg`.
    #[inline]
    pub fn write(reg: impl Into<Reg>) -> RegOperand {
        RegOperand::read(reg).with(RegFlags::DEF)
    }

    /// The same, with `flags` added.
    #[inline]
    pub fn with(self, flags: RegFlags) -> RegOperand {
        RegOperand { flags: self.flags | flags, ..self }
    }

    /// The same, with `flags` taken away.
    #[inline]
    pub fn without(self, flags: RegFlags) -> RegOperand {
        RegOperand { flags: self.flags - flags, ..self }
    }

    /// A read of the same bits from another place in the code, where only `undef` still applies.
    #[inline]
    pub fn plain(self) -> RegOperand {
        RegOperand { flags: self.flags & RegFlags::UNDEF, extra_tie: 0, ..self }
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(self, flags: RegFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// Whether it is written.
    #[inline]
    pub fn is_def(self) -> bool {
        self.is(RegFlags::DEF)
    }

    /// Whether the instruction depends on the value that the register had before.
    #[inline]
    pub fn reads(self) -> bool {
        !self.is(RegFlags::UNDEF | RegFlags::DEBUG) && (!self.is_def() || !self.sub.is_none())
    }

    /// Whether both name exactly the same bits.
    #[inline]
    pub fn same_place(self, other: RegOperand) -> bool {
        self.reg == other.reg && self.sub == other.sub
    }

    /// Whether the two name any bit in common.
    #[inline]
    pub fn overlaps(self, other: RegOperand) -> bool {
        match (self.reg.phys(), other.reg.phys()) {
            (Some(a), Some(b)) => a.observed().overlaps(b.observed()),
            _ => self.reg == other.reg && self.sub.lanes() & other.sub.lanes() != 0,
        }
    }
}

/// A set of registers that a call preserves, kept by its function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mask(u32);
entity_impl!(Mask, "mask");

/// The kinds of operand that passes only carry along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum OtherKind {
    /// An address that is known later: an external symbol, a target index, a constant-pool entry.
    Symbol,
    /// An integer with a relocation.
    FlaggedInteger,
    TypedInteger,
    Float,
    Metadata,
    Intrinsic,
    Predicate,
    ShuffleMask,
    LiveOut,
    FrameDirective,
    DebugReference,
}

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A register.
    Reg(RegOperand),
    /// An integer: a constant, a field of the encoding, or a sub-register index.
    Imm(i64),
    /// A basic block.
    Block(Block),
    /// The address of a stack object.
    Frame(FrameIndex),
    /// The address of a global, with its relocation and offset.
    Global(Text),
    /// What a call preserves.
    Mask(Mask),
    /// The parts of a register that `COPY_LANEMASK` copies.
    LaneMask(u64),
    /// Anything else.
    Other(OtherKind, Text),
}

impl Operand {
    /// The register operand, if it is one.
    #[inline]
    pub fn reg(&self) -> Option<RegOperand> {
        if let Operand::Reg(register) = self { Some(*register) } else { None }
    }

    /// The register operand, if it is one.
    #[inline]
    pub fn reg_mut(&mut self) -> Option<&mut RegOperand> {
        if let Operand::Reg(register) = self { Some(register) } else { None }
    }

    /// The virtual register that it names, whole or in part.
    #[inline]
    pub fn virt(&self) -> Option<VReg> {
        self.reg()?.reg.virt()
    }

    /// The physical register that it names.
    #[inline]
    pub fn phys(&self) -> Option<PhysReg> {
        self.reg()?.reg.phys()
    }

    /// The integer, if it is one.
    #[inline]
    pub fn imm(&self) -> Option<i64> {
        if let Operand::Imm(value) = self { Some(*value) } else { None }
    }

    /// The block, if it is one.
    #[inline]
    pub fn block(&self) -> Option<Block> {
        if let Operand::Block(block) = self { Some(*block) } else { None }
    }

    /// The same value for another place in the code: see [`RegOperand::plain`].
    #[inline]
    pub fn plain(self) -> Operand {
        self.reg().map_or(self, |register| register.plain().into())
    }

    /// Whether it is a register.
    #[inline]
    pub fn is_reg(&self) -> bool {
        matches!(self, Operand::Reg(_))
    }

    /// Whether it is a register that is not part of the encoding.
    #[inline]
    pub fn is_implicit(&self) -> bool {
        self.reg().is_some_and(|register| register.is(RegFlags::IMPLICIT))
    }
}

impl From<RegOperand> for Operand {
    #[inline]
    fn from(register: RegOperand) -> Operand {
        Operand::Reg(register)
    }
}
