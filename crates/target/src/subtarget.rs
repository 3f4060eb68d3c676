//! A processor together with its features: all that decides which code is legal.

use crate::generated::{
    CPU_NAMES, CPUS, FEATURE_NAMES, FeatureSet, IMPLIED_FEATURES, SIZE_BY_FAMILY,
};
use crate::{Bank, Opcode, PhysReg, RegClass, UnknownName, feature, op, reg};

/// One switch of `-mattr`. [`feature`](crate::feature) names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature(pub(crate) u16);

impl Feature {
    #[inline]
    fn is_in(self, set: &FeatureSet) -> bool {
        set[usize::from(self.0 / 64)] >> (self.0 % 64) & 1 != 0
    }

    /// Turns it on, with all that it implies.
    fn add_to(self, set: &mut FeatureSet) {
        let implied = IMPLIED_FEATURES[usize::from(self.0)];
        set.iter_mut().zip(implied).for_each(|(word, implied)| *word |= implied);
    }

    /// Turns it off, with all that imply it.
    fn remove_from(self, set: &mut FeatureSet) {
        for (other, implied) in IMPLIED_FEATURES.iter().enumerate() {
            set[other / 64] &= !(u64::from(self.is_in(implied)) << (other % 64));
        }
    }
}

/// A major version of the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

const GENERATIONS: [(Feature, Generation); 7] = [
    (feature::GFX12, Generation::Gfx12),
    (feature::GFX11, Generation::Gfx11),
    (feature::GFX10, Generation::Gfx10),
    (feature::GFX9, Generation::Gfx9),
    (feature::VOLCANIC_ISLANDS, Generation::Gfx8),
    (feature::SEA_ISLANDS, Generation::Gfx7),
    (feature::SOUTHERN_ISLANDS, Generation::Gfx6),
];

fn generation_in(features: &FeatureSet) -> Option<Generation> {
    GENERATIONS
        .iter()
        .find(|(feature, _)| feature.is_in(features))
        .map(|(_, generation)| *generation)
}

/// The operating-system part of a target triple.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Os {
    #[default]
    None,
    Hsa,
    Pal,
    Mesa,
}

impl Os {
    /// The system that `triple` names, or `None` if it is not an amdgcn triple.
    pub fn of_triple(triple: &str) -> Option<Os> {
        let mut parts = triple.split('-');
        let system = |part: &str| match part {
            _ if part.starts_with("amdhsa") => Some(Os::Hsa),
            _ if part.starts_with("amdpal") => Some(Os::Pal),
            _ if part.starts_with("mesa3d") => Some(Os::Mesa),
            _ => None,
        };
        (parts.next() == Some("amdgcn")).then(|| parts.find_map(system).unwrap_or_default())
    }
}

/// The GPU that a function is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtarget {
    features: FeatureSet,
    cpu: u16,
    os: Os,
    generation: Generation,
    wave32: bool,
    class_mode: u8,
    encoding_family: u8,
}

impl Subtarget {
    /// The subtarget for llc's `-mcpu` and `-mattr`, either of which may be empty.
    ///
    /// ```
    /// use lanefold_target::{Os, Subtarget};
    /// assert!(Subtarget::new(Os::Hsa, "gfx1100", "")?.is_wave32());
    /// assert!(!Subtarget::new(Os::Hsa, "gfx1100", "+wavefrontsize64")?.is_wave32());
    /// # Ok::<(), lanefold_target::UnknownName>(())
    /// ```
    pub fn new(os: Os, cpu: &str, attributes: &str) -> Result<Subtarget, UnknownName> {
        let generic = if os == Os::Hsa { "generic-hsa" } else { "generic" };
        let name = if cpu.is_empty() { generic } else { cpu };
        let cpu = CPU_NAMES
            .find(name.as_bytes())
            .ok_or_else(|| UnknownName::new("CPU", name, CPU_NAMES.names()))?;
        let (mut features, own_family) = CPUS[usize::from(cpu)];
        if os == Os::Hsa {
            [feature::FLAT_FOR_GLOBAL, feature::UNALIGNED_ACCESS_MODE, feature::TRAP_HANDLER]
                .iter()
                .for_each(|feature| feature.add_to(&mut features));
        }
        apply(attributes, &mut features)?;

        let stated = generation_in(&features);
        let has = |feature: Feature| feature.is_in(&features);
        let wave32 = has(feature::WAVEFRONTSIZE32)
            && (stated.is_some() || !has(feature::WAVEFRONTSIZE64))
            || !has(feature::WAVEFRONTSIZE64) && stated >= Some(Generation::Gfx10);
        let class_mode = match (has(feature::VGPR_ALIGN2), has(feature::MAI_INSTS), wave32) {
            (false, _, false) => 0,
            (true, true, _) => 1,
            (true, false, true) => 2,
            (true, false, false) => 3,
            (false, _, true) => 4,
        };
        let encoding_key = |features: &FeatureSet| {
            let variants = [feature::GFX90A_INSTS, feature::GFX940_INSTS, feature::GFX1250_INSTS];
            (generation_in(features), variants.map(|feature| feature.is_in(features)))
        };
        let alike = CPUS.iter().find(|(other, _)| encoding_key(other) == encoding_key(&features));
        let oldest = if os == Os::Hsa { Generation::Gfx7 } else { Generation::Gfx6 };
        Ok(Subtarget {
            features,
            cpu,
            os,
            generation: stated.unwrap_or(oldest),
            wave32,
            class_mode,
            encoding_family: alike.map_or(own_family, |(_, family)| *family),
        })
    }

    /// The names that `-mcpu` takes.
    pub fn cpus() -> impl Iterator<Item = &'static str> {
        CPU_NAMES.names()
    }

    /// Whether `attribute`, such as `+xnack`, names a feature.
    pub fn is_feature(attribute: &str) -> bool {
        FEATURE_NAMES.find(attribute.trim_start_matches(['+', '-']).as_bytes()).is_some()
    }

    /// The name of its processor.
    pub fn cpu(&self) -> &'static str {
        CPU_NAMES.name(self.cpu)
    }

    /// Its operating system.
    pub fn os(&self) -> Os {
        self.os
    }

    /// Its generation.
    #[inline]
    pub fn generation(&self) -> Generation {
        self.generation
    }

    /// Whether `feature` is on.
    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        feature.is_in(&self.features)
    }

    /// Whether a wave has 32 lanes, not 64.
    #[inline]
    pub fn is_wave32(&self) -> bool {
        self.wave32
    }

    /// The exec mask of its wave size.
    #[inline]
    pub fn exec(&self) -> PhysReg {
        if self.wave32 { reg::EXEC_LO } else { reg::EXEC }
    }

    /// The vector condition code of its wave size.
    #[inline]
    pub fn vcc(&self) -> PhysReg {
        if self.wave32 { reg::VCC_LO } else { reg::VCC }
    }

    /// How an implicit operand names `register`: VCC follows the wave size, and EXEC does not.
    #[inline]
    pub fn implicit_operand(&self, register: PhysReg) -> PhysReg {
        if register == reg::VCC { self.vcc() } else { register }
    }

    #[inline]
    pub(crate) fn class_mode(&self) -> usize {
        self.class_mode.into()
    }

    /// Whether its encoding family has `opcode`. Some opcodes also need a feature.
    #[inline]
    pub fn can_encode(&self, opcode: Opcode) -> bool {
        opcode.signature().absent_in >> self.encoding_family & 1 == 0
    }

    /// The bytes of the encoding of `opcode`, without a literal; 0 for most opcodes that have none.
    #[inline]
    pub fn base_size(&self, opcode: Opcode) -> u32 {
        SIZE_BY_FAMILY[usize::from(opcode.signature().size_row)][usize::from(self.encoding_family)]
            .into()
    }

    /// Whether `opcode`, which has a 16-bit result, clears the other half of its register.
    pub fn zeroes_high_half(&self, opcode: Opcode) -> bool {
        opcode.signature().zeroes_high_half_in >> self.encoding_family & 1 != 0
    }

    /// How many distinct scalar registers and literals one vector instruction may read.
    #[inline]
    pub fn constant_bus_limit(&self, opcode: Opcode) -> usize {
        let wide_shift = matches!(
            opcode,
            op::V_LSHLREV_B64_e64
                | op::V_LSHLREV_B64_pseudo_e32
                | op::V_LSHLREV_B64_pseudo_e64
                | op::V_LSHL_B64_e64
                | op::V_LSHRREV_B64_e64
                | op::V_LSHR_B64_e64
                | op::V_ASHRREV_I64_e64
                | op::V_ASHR_I64_e64
        );
        if self.generation < Generation::Gfx10 || wide_shift { 1 } else { 2 }
    }

    /// Whether vector tuples must start at an even register.
    #[inline]
    pub fn aligns_vector_tuples(&self) -> bool {
        self.has(feature::VGPR_ALIGN2)
    }

    /// The general class of vector registers of this width.
    pub fn vector_class(&self, bank: Bank, bits: u32) -> Option<RegClass> {
        RegClass::vector(bank, bits, self.aligns_vector_tuples())
    }

    /// Whether it has AGPRs but writes them only from VGPRs, as gfx908 does.
    pub fn copies_agprs_through_vgprs(&self) -> bool {
        self.has(feature::MAI_INSTS) && !self.has(feature::GFX90A_INSTS)
    }

    /// Whether the stack is reached through scratch instructions, not buffer instructions.
    pub fn uses_flat_scratch(&self) -> bool {
        self.has(feature::ARCHITECTED_FLAT_SCRATCH)
            || self.has(feature::ENABLE_FLAT_SCRATCH) && self.has(feature::FLAT_SCRATCH_INSTS)
    }
}

/// Applies a list such as `+xnack,-wavefrontsize32`.
fn apply(attributes: &str, features: &mut FeatureSet) -> Result<(), UnknownName> {
    if attributes.contains("+wavefrontsize") {
        for size in [feature::WAVEFRONTSIZE16, feature::WAVEFRONTSIZE32, feature::WAVEFRONTSIZE64] {
            if !attributes.contains(FEATURE_NAMES.name(size.0)) {
                size.remove_from(features);
            }
        }
    }
    for attribute in attributes.split(',').filter(|attribute| !attribute.is_empty()) {
        let name = attribute.strip_prefix(['+', '-']).unwrap_or(attribute);
        let feature = FEATURE_NAMES
            .find(name.as_bytes())
            .map(Feature)
            .ok_or_else(|| UnknownName::new("feature", name, FEATURE_NAMES.names()))?;
        if attribute.starts_with('-') {
            feature.remove_from(features)
        } else {
            feature.add_to(features)
        }
    }
    Ok(())
}
