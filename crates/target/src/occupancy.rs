//! How many waves fit on a SIMD, by the registers that each takes.

use crate::{Generation, Subtarget, feature};

/// A SIMD's vector registers, counted per lane.
#[derive(Clone, Copy, Debug)]
pub struct VectorFile {
    /// How many all its waves share.
    pub total: u64,
    /// A wave gets a multiple of this.
    pub granule: u64,
    /// The most that one wave can name.
    pub addressable: u64,
}

impl VectorFile {
    /// The most that each of `waves` can have.
    pub fn share(self, waves: u64) -> u64 {
        (self.total / waves / self.granule * self.granule).min(self.addressable)
    }
}

impl Subtarget {
    /// The most waves that a SIMD holds.
    pub fn wave_slots(&self) -> u64 {
        match self.generation() {
            _ if self.has(feature::GFX90A_INSTS) => 8,
            generation if generation < Generation::Gfx10 => 10,
            _ if self.has(feature::GFX10_3_INSTS) => 16,
            _ => 20,
        }
    }

    /// Whether VGPRs and AGPRs come out of one file.
    pub fn has_unified_vector_file(&self) -> bool {
        self.has(feature::GFX90A_INSTS) && self.has(feature::MAI_INSTS)
    }

    /// The vector registers of a SIMD.
    pub fn vector_file(&self) -> VectorFile {
        let per_lane = if self.is_wave32() { 2 } else { 1 };
        let (total, granule, addressable) = match self.generation() {
            _ if self.has_unified_vector_file() => (512, 8, 512),
            generation if generation < Generation::Gfx10 => (256, 4, 256),
            _ if self.has(feature::WITH_1024_ADDRESSABLE_VGPRS) => {
                (512 * per_lane, 8 * per_lane, 512 * per_lane)
            }
            _ if self.has(feature::ALLOCATE1_5XVGPRS) => (768 * per_lane, 12 * per_lane, 256),
            _ if self.has(feature::GFX10_3_INSTS) => (512 * per_lane, 8 * per_lane, 256),
            _ => (512 * per_lane, 4 * per_lane, 256),
        };
        VectorFile { total, granule, addressable }
    }

    /// The most VGPRs that let as many waves run together as `count` does.
    pub fn vgprs_at_same_occupancy(&self, count: u64) -> u64 {
        let file = self.vector_file();
        let waves = file.total / count.max(1).next_multiple_of(file.granule);
        file.share(waves.clamp(1, self.wave_slots()))
    }

    /// The most SGPRs that cost no occupancy, with room for VCC and the others that a wave is given
    /// after them.
    pub fn sgprs_at_full_occupancy(&self) -> u64 {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => 48 - 4,
            Generation::Gfx8 | Generation::Gfx9 if self.wave_slots() == 8 => 100 - 6,
            Generation::Gfx8 | Generation::Gfx9 => 80 - 6,
            _ => 106,
        }
    }
}
