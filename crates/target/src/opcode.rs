//! Opcodes, their properties and the relations between them.

#![allow(missing_docs)] // Most flags are named in full.

use std::fmt;

use bitflags::bitflags;

use crate::generated::{self as tables, OPCODE_NAMES, SIGNATURE_OF, SIGNATURES};
use crate::{Format, Name, OperandInfo, PhysReg};

/// One of LLVM's opcodes for this target. [`op`](crate::op) names the pseudo opcodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(pub(crate) u16);

bitflags! {
    /// What LLVM records about an opcode on any target.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Property: u64 {
        /// A `G_*` opcode, from before instruction selection.
        const GENERIC = 1 << 0;
        const VARIADIC = 1 << 1;
        const PSEUDO = 1 << 3;
        /// Emits no code.
        const META = 1 << 4;
        const RETURN = 1 << 5;
        const CALL = 1 << 7;
        /// Control never reaches the next instruction.
        const BARRIER = 1 << 8;
        const TERMINATOR = 1 << 9;
        const BRANCH = 1 << 10;
        const INDIRECT_BRANCH = 1 << 11;
        const COMPARE = 1 << 12;
        const MOVE_IMMEDIATE = 1 << 13;
        const MAY_LOAD = 1 << 19;
        const MAY_STORE = 1 << 20;
        const MAY_RAISE_FP_EXCEPTION = 1 << 21;
        const SIDE_EFFECTS = 1 << 24;
        const COMMUTABLE = 1 << 25;
        const CONVERTIBLE_TO_THREE_ADDRESS = 1 << 26;
        const FIXED_SOURCE_REGISTERS = 1 << 31;
        const FIXED_RESULT_REGISTERS = 1 << 32;
        const CONVERGENT = 1 << 36;
        const VARIADIC_DEFS = 1 << 39;
    }

    /// The unit that runs an opcode, its encoding, and the modifiers that it takes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Kind: u64 {
        const SALU = 1 << 0;
        const VALU = 1 << 1;
        const SOP1 = 1 << 2;
        const SOP2 = 1 << 3;
        const SOPC = 1 << 4;
        const SOPK = 1 << 5;
        const SOPP = 1 << 6;
        const VOP1 = 1 << 7;
        const VOP2 = 1 << 8;
        const VOPC = 1 << 9;
        const VOP3 = 1 << 10;
        const VOP3P = 1 << 12;
        const VINTRP = 1 << 13;
        const SDWA = 1 << 14;
        const DPP = 1 << 15;
        const TRANS = 1 << 16;
        const MUBUF = 1 << 17;
        const MTBUF = 1 << 18;
        const SMEM = 1 << 19;
        const MIMG = 1 << 20;
        const VIMAGE = 1 << 21;
        const VSAMPLE = 1 << 22;
        const EXP = 1 << 23;
        const FLAT = 1 << 24;
        const DS = 1 << 25;
        const SPILL = 1 << 26;
        const LDSDIR = 1 << 28;
        const VINTERP = 1 << 29;
        const GATHER4 = 1 << 37;
        const FIXED_SIZE = 1 << 40;
        const VOP3_OPSEL = 1 << 42;
        const FP_CLAMP = 1 << 45;
        const INT_CLAMP = 1 << 46;
        const CLAMP_LO = 1 << 47;
        const CLAMP_HI = 1 << 48;
        const PACKED = 1 << 49;
        const GLOBAL = 1 << 51;
        const MAI = 1 << 54;
        const DOT = 1 << 55;
        const SCRATCH = 1 << 56;
        const ATOMIC_NO_RETURN = 1 << 57;
        const ATOMIC_RETURN = 1 << 58;
        const WMMA = 1 << 59;
        const GWS = 1 << 62;
        const SWMMAC = 1 << 63;
        const IMAGE = Self::MIMG.bits() | Self::VIMAGE.bits() | Self::VSAMPLE.bits();
    }

    /// Families of opcodes that cut across encodings.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Trait: u8 {
        /// A gfx11 16-bit opcode, whose short encoding reaches only 128 registers.
        const TRUE16 = 1 << 0;
        /// Accumulates into its result register.
        const MAC = 1 << 1;
        /// Two operations issued as one.
        const VOPD = 1 << 2;
        /// Works on two f32 values in a register pair.
        const PACKED_F32 = 1 << 3;
        /// A matrix operation on f64.
        const DGEMM = 1 << 4;
        /// A vector compare that leaves exec alone.
        const CMP = 1 << 5;
        /// A vector compare that writes exec.
        const CMPX = 1 << 6;
        /// It may leave bits of its result as they were: it is on 16 bits, indexed or conditional.
        const PARTIAL_WRITE = 1 << 7;
    }
}

/// All that is known of an opcode besides its name. Many opcodes share one.
pub(crate) struct Signature {
    properties: u64,
    kind: u64,
    traits: u8,
    pub size_row: u8,
    defs: u8,
    operand_count: u8,
    first_operand: u16,
    /// First entry, number of definitions, number of uses.
    implicit: [u8; 3],
    sources: [u8; 3],
    /// A bit for each encoding family.
    pub absent_in: u16,
    pub zeroes_high_half_in: u16,
}

#[allow(clippy::too_many_arguments)] // One row of the generated table.
pub(crate) const fn signature(
    flags: usize,
    traits: u8,
    size_row: u8,
    defs: u8,
    [first_operand, operand_count]: [u16; 2],
    implicit: [u8; 3],
    sources: [u8; 3],
    absent_in: u16,
    zeroes_high_half_in: u16,
) -> Signature {
    Signature {
        properties: tables::FLAGS[flags][0],
        kind: tables::FLAGS[flags][1],
        traits,
        size_row,
        defs,
        operand_count: operand_count as u8,
        first_operand,
        implicit,
        sources,
        absent_in,
        zeroes_high_half_in,
    }
}

/// A relation from opcodes to another form of the same operation.
#[derive(Clone, Copy, Debug)]
pub enum OpcodeMap {
    /// From the 64-bit vector encoding to the 32-bit one.
    ToE32,
    /// From the 32-bit vector encoding to the 64-bit one.
    ToE64,
    /// To the form that takes its first two sources in reverse, such as `V_SUBREV`.
    ToReversed,
    /// The inverse of `ToReversed`.
    FromReversed,
    /// From a compare to the `V_CMPX` that writes only exec.
    ToCmpx,
    /// From a `V_CMPX` with a scalar result to the one without.
    ToCmpxWithoutResult,
    /// To the SDWA encoding.
    ToSdwa,
    /// The inverse of `ToSdwa`.
    FromSdwa,
    /// To the DPP form of a 32-bit encoding.
    ToDpp32,
    /// To the DPP form of a 64-bit encoding.
    ToDpp64,
    /// From a scalar compare to the one with a 16-bit constant.
    ToSopk,
    /// From a matrix operation whose accumulator is tied to the one where it is free.
    ToUntiedMfma,
    /// From a matrix operation on VGPRs to the one on AGPRs.
    ToAgprMfma,
    /// From a scratch access with a vector address to the one with a scalar address.
    ScratchVectorToScalar,
    /// The inverse of `ScratchVectorToScalar`.
    ScratchScalarToVector,
    /// From a scratch access with a scalar address to the one with no address.
    ScratchScalarToOffset,
    /// From a scratch access with both addresses to the one with only the vector address.
    ScratchBothToVector,
    /// From a global access with a vector address to the one with a scalar base.
    GlobalToScalarBase,
    /// The inverse of `GlobalToScalarBase`.
    GlobalToVectorAddress,
    /// From a buffer access to the one with a 64-bit address.
    ToAddr64,
    /// From a branch to the one that is padded with a no-op.
    ToPaddedBranch,
}

impl OpcodeMap {
    /// The first opcode that is mapped, and then what it and each later one is mapped to, or 0.
    #[inline]
    fn table(self) -> &'static [u16] {
        match self {
            Self::ToE32 => &tables::MAP_VOPE32,
            Self::ToE64 => &tables::MAP_VOPE64,
            Self::ToReversed => &tables::MAP_COMMUTEREV,
            Self::FromReversed => &tables::MAP_COMMUTEORIG,
            Self::ToCmpx => &tables::MAP_VCMPXOPFROMVCMP,
            Self::ToCmpxWithoutResult => &tables::MAP_VCMPXNOSDSTOP,
            Self::ToSdwa => &tables::MAP_SDWAOP,
            Self::FromSdwa => &tables::MAP_BASICFROMSDWAOP,
            Self::ToDpp32 => &tables::MAP_DPPOP32,
            Self::ToDpp64 => &tables::MAP_DPPOP64,
            Self::ToSopk => &tables::MAP_SOPKOP,
            Self::ToUntiedMfma => &tables::MAP_MFMAEARLYCLOBBEROP,
            Self::ToAgprMfma => &tables::MAP_MFMASRCCVDSTAGPROP,
            Self::ScratchVectorToScalar => &tables::MAP_FLATSCRATCHINSTSSFROMSV,
            Self::ScratchScalarToVector => &tables::MAP_FLATSCRATCHINSTSVFROMSS,
            Self::ScratchScalarToOffset => &tables::MAP_FLATSCRATCHINSTSTFROMSS,
            Self::ScratchBothToVector => &tables::MAP_FLATSCRATCHINSTSVFROMSVS,
            Self::GlobalToScalarBase => &tables::MAP_GLOBALSADDROP,
            Self::GlobalToVectorAddress => &tables::MAP_GLOBALVADDROP,
            Self::ToAddr64 => &tables::MAP_ADDR64INST,
            Self::ToPaddedBranch => &tables::MAP_SOPPWITHRELAXATION,
        }
    }
}

impl Opcode {
    /// The opcode that MIR spells `name`.
    #[inline]
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<Opcode> {
        OPCODE_NAMES.find(name.as_ref()).map(Opcode)
    }

    /// The opcode with LLVM's `number`.
    #[inline]
    pub fn from_number(number: u32) -> Option<Opcode> {
        u16::try_from(number)
            .ok()
            .filter(|number| OPCODE_NAMES.numbers().contains(number))
            .map(Opcode)
    }

    /// LLVM's number for it.
    #[inline]
    pub fn number(self) -> u16 {
        self.0
    }

    /// Every opcode, pseudo opcodes first.
    pub fn all() -> impl Iterator<Item = Opcode> {
        OPCODE_NAMES.numbers().map(Opcode)
    }

    /// Its name in MIR.
    #[inline]
    pub fn name(self) -> &'static str {
        OPCODE_NAMES.name(self.0)
    }

    #[inline]
    pub(crate) fn signature(self) -> &'static Signature {
        &SIGNATURES[usize::from(SIGNATURE_OF[usize::from(self.0)])]
    }

    /// Whether it has any of `properties`.
    #[inline]
    pub fn has(self, properties: Property) -> bool {
        self.signature().properties & properties.bits() != 0
    }

    /// All of its kinds.
    #[inline]
    pub fn kind(self) -> Kind {
        Kind::from_bits_retain(self.signature().kind)
    }

    /// Whether it is of any of `kinds`.
    #[inline]
    pub fn is(self, kinds: Kind) -> bool {
        self.kind().intersects(kinds)
    }

    /// Whether it has any of `traits`.
    #[inline]
    pub fn has_trait(self, traits: Trait) -> bool {
        self.signature().traits & traits.bits() != 0
    }

    /// Whether LLVM defines it for all targets, like `COPY` and `G_ADD`.
    #[inline]
    pub fn is_target_independent(self) -> bool {
        self < crate::op::ADJCALLSTACKDOWN
    }

    /// How many of its operands, from the first, are results.
    #[inline]
    pub fn def_count(self) -> usize {
        self.signature().defs.into()
    }

    /// Its declared operands, results first.
    #[inline]
    pub fn operands(self) -> &'static [OperandInfo] {
        let signature = self.signature();
        &tables::OPERANDS[signature.first_operand.into()..][..signature.operand_count.into()]
    }

    /// The position of the operand called `name`.
    #[inline]
    pub fn position(self, name: Name) -> Option<usize> {
        match name {
            Name::SRC0 => self.source(0),
            Name::SRC1 => self.source(1),
            Name::SRC2 => self.source(2),
            _ => self.operands().iter().position(|operand| operand.name == name),
        }
    }

    /// The position of src0, src1 or src2.
    #[inline]
    pub fn source(self, number: usize) -> Option<usize> {
        Some(self.signature().sources[number]).filter(|&position| position != 255).map(usize::from)
    }

    /// The positions of those of src0, src1 and src2 that it has.
    #[inline]
    pub fn sources(self) -> impl Iterator<Item = usize> + Clone {
        self.signature().sources.into_iter().filter(|&position| position != 255).map(usize::from)
    }

    /// The position of the modifiers of the source at `position`.
    #[inline]
    pub fn modifiers_of(self, position: usize) -> Option<usize> {
        let before = position.checked_sub(1)?;
        Name::MODIFIERS.contains(&self.operands().get(before)?.name).then_some(before)
    }

    /// The registers that it writes without naming them. VCC and EXEC stand for either wave size.
    #[inline]
    pub fn implicit_defs(self) -> &'static [PhysReg] {
        let [first, defs, _] = self.signature().implicit.map(usize::from);
        &tables::IMPLICIT_REGISTERS[first..][..defs]
    }

    /// The registers that it reads without naming them.
    #[inline]
    pub fn implicit_uses(self) -> &'static [PhysReg] {
        let [first, defs, uses] = self.signature().implicit.map(usize::from);
        &tables::IMPLICIT_REGISTERS[first + defs..][..uses]
    }

    /// Whether the 16-bit constant of this SOPK opcode is zero-extended, not sign-extended.
    pub fn takes_unsigned_16(self) -> bool {
        let name = self.name();
        name.starts_with("S_CMPK_") && name.contains("_U32") || name.starts_with("S_GETREG_")
    }

    /// Whether the 16-bit constant of this SOPK opcode can give `value`.
    pub fn fits_16(self, value: i64) -> bool {
        if self.takes_unsigned_16() {
            u16::try_from(value).is_ok()
        } else {
            i16::try_from(value).is_ok()
        }
    }

    /// The kind of float that it gives, if its first result is one.
    ///
    /// LLVM's tables do not say, but its names do: the first type in a name is that of the result.
    pub fn result_format(self) -> Option<Format> {
        let name = self.name();
        let is_type =
            |word: &&str| word.trim_start_matches(['B', 'F', 'I', 'P', 'U']).parse::<u8>().is_ok();
        let is_packed = name.contains("_PK") || name.starts_with("V_PACK");
        Some(
            match (name.split('_').filter(|word| !word.starts_with('P')).find(is_type)?, is_packed)
            {
                _ if self.is(Kind::VOPC) || self.has(Property::COMPARE) => return None,
                // The first step of an interpolation keeps full precision.
                _ if name.starts_with("V_INTERP_P1") => Format::F32,
                ("F16", false) => Format::F16,
                ("BF16", false) => Format::Bf16,
                ("F32", false) => Format::F32,
                ("F64", false) => Format::F64,
                ("F16", true) => Format::PackedF16,
                ("B32", true) if name.starts_with("V_PACK") => Format::PackedF16,
                ("BF16", true) => Format::PackedBf16,
                ("F32", true) => Format::PackedF32,
                _ => return None,
            },
        )
    }

    /// Its counterpart under `map`. A processor may still lack the result.
    #[inline]
    pub fn mapped(self, map: OpcodeMap) -> Option<Opcode> {
        let (first, rows) = map.table().split_first()?;
        let to = *rows.get(usize::from(self.0.checked_sub(*first)?))?;
        (to != 0).then_some(Opcode(to))
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
