//! What an opcode declares about each of its operands.

use crate::generated::CLASS_BY_MODE;
use crate::{RegClass, Subtarget};

/// The role of an operand, such as src0 or clamp.
///
/// LLVM's libraries hold these as bare numbers. `tests/tables.rs` pins each to an opcode that has
/// it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub(crate) u8);

macro_rules! names {
    ($($name:ident = $number:literal),* $(,)?) => {
        #[allow(missing_docs)]
        impl Name {
            $(pub const $name: Name = Name($number);)*

            /// Its name for messages, if it has one.
            pub fn label(self) -> Option<String> {
                match self.0 {
                    $($number => Some(stringify!($name).to_lowercase()),)*
                    _ => None,
                }
            }
        }
    };
}

names! {
    VDST = 0, SRC0 = 1, VDATA = 2, VADDR = 3, SRSRC = 4, SOFFSET = 5, OFFSET = 6, CPOL = 7,
    VDATA_IN = 8, SADDR = 10, ADDR = 11, DATA0 = 12, GDS = 13, DATA1 = 15, VDST_IN = 22,
    SRC1 = 24, SRC2 = 25, SRC0_MODIFIERS = 30, CLAMP = 31, OMOD = 32, OP_SEL = 33, SDST = 48,
    SIMM16 = 49, SDATA = 50, SBASE = 51, IMM = 53, VADDR0 = 55, R128 = 59, OLD = 60, DPP_CTRL = 61,
    SRC1_MODIFIERS = 65, DST_SEL = 66, DST_UNUSED = 67, SRC0_SEL = 68, SRC1_SEL = 69,
    SRC2_MODIFIERS = 70, BITOP3 = 71, BYTE_SEL = 72, OP_SEL_HI = 74, NEG_LO = 75, NEG_HI = 76,
    RSRC = 99, DMASK = 100, DIM = 101, A16 = 102, TFE = 103, LWE = 105, D16 = 118,
}

impl Name {
    /// LLVM's number for it; none for an operand without a name.
    pub fn number(self) -> Option<u8> {
        const UNNAMED: u8 = 138;
        Some(self.0).filter(|&number| number != UNNAMED)
    }

    /// The modifier operands of src0, src1 and src2.
    pub const MODIFIERS: [Name; 3] =
        [Name::SRC0_MODIFIERS, Name::SRC1_MODIFIERS, Name::SRC2_MODIFIERS];
}

/// How the hardware reads the bits of a source, which decides the constants that it can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Format {
    I16,
    F16,
    Bf16,
    I32,
    F32,
    I64,
    F64,
    PackedI16,
    PackedF16,
    PackedBf16,
    /// Packed f16, where gfx11 and later copy an inline constant to both halves.
    PackedF16Splat,
    /// Packed f16 that takes no inline constant.
    PackedF16Literal,
    PackedI32,
    PackedF32,
    /// Two dwords that are moved one at a time.
    TwoDwords,
}

impl Format {
    /// The width of the whole operand.
    pub fn bits(self) -> u32 {
        match self {
            Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::I64 | Self::F64 | Self::PackedI32 | Self::PackedF32 | Self::TwoDwords => 64,
            _ => 32,
        }
    }
}

/// What may stand in an operand's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandType {
    /// Anything; a register if the operand has a class.
    Unknown,
    /// A field of the encoding.
    Immediate,
    /// A register.
    Register,
    /// A branch target.
    Target,
    /// A generic register whose type is shared by all operands with this number.
    Generic(u8),
    /// A constant of a generic opcode.
    GenericImmediate,
    /// A register, an inline constant or, where the encoding has room, a literal.
    Source(Format),
    /// A register or an inline constant.
    InlineSource(Format),
    /// A register or an inline constant, read by a matrix core.
    AccumulatorSource(Format),
    /// M0 or an inline constant that names a barrier.
    Barrier,
    /// A literal of this many bits, which the encoding always has.
    Literal(u8),
    /// The neg, abs, sext and op_sel bits of the next operand.
    Modifiers,
}

impl OperandType {
    const fn from_llvm(number: u8) -> OperandType {
        use Format::*;
        const SOURCES: [Format; 14] = [
            I32,
            I64,
            I16,
            F32,
            F64,
            Bf16,
            F16,
            PackedBf16,
            PackedF16,
            PackedF16Splat,
            PackedI16,
            PackedF16Literal,
            PackedI32,
            PackedF32,
        ];
        const INLINE: [Format; 10] =
            [I16, I32, I64, Bf16, F16, F32, F64, PackedI16, PackedBf16, PackedF16];
        match number {
            0 | 3 => Self::Unknown,
            1 => Self::Immediate,
            2 | 46 => Self::Register,
            4 => Self::Target,
            6..=11 => Self::Generic(number - 6),
            12 => Self::GenericImmediate,
            13..=26 => Self::Source(SOURCES[number as usize - 13]),
            27..=36 => Self::InlineSource(INLINE[number as usize - 27]),
            37 => Self::Barrier,
            38..=40 => Self::Literal([32, 16, 64][number as usize - 38]),
            41..=43 => Self::AccumulatorSource([I32, F32, F64][number as usize - 41]),
            44 => Self::InlineSource(TwoDwords),
            45 => Self::Modifiers,
            _ => panic!("an operand type that LLVM 22 does not have"),
        }
    }

    /// The format of a source that can hold a constant in place of a register.
    #[inline]
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Source(format) | Self::InlineSource(format) | Self::AccumulatorSource(format) => {
                Some(format)
            }
            Self::Barrier => Some(Format::I32),
            _ => None,
        }
    }
}

/// One declared operand of an opcode.
#[derive(Debug)]
pub struct OperandInfo {
    /// Its role.
    pub name: Name,
    /// What may stand there.
    pub ty: OperandType,
    /// Whether it is written before all sources are read.
    pub early_clobber: bool,
    tied_to: i8,
    class_row: u8,
}

pub(crate) const fn operand(
    name: u8,
    ty: u8,
    tied_to: i8,
    early: u8,
    class_row: u8,
) -> OperandInfo {
    let ty = OperandType::from_llvm(ty);
    OperandInfo { name: Name(name), ty, early_clobber: early != 0, tied_to, class_row }
}

impl OperandInfo {
    /// The result that must be in the same register as this source.
    #[inline]
    pub fn tied_to(&self) -> Option<usize> {
        usize::try_from(self.tied_to).ok()
    }

    /// The registers that it takes, which depends on wave size and alignment rules.
    #[inline]
    pub fn class(&self, subtarget: &Subtarget) -> Option<RegClass> {
        let class = CLASS_BY_MODE[usize::from(self.class_row)][subtarget.class_mode()];
        u16::try_from(class).ok().map(RegClass)
    }
}
