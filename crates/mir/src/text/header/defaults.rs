//! What llc works out from the GPU and the IR function where `machineFunctionInfo` is silent.

use lanefold_target::{Generation, Subtarget, feature};

use super::Record;
use crate::text::embedded_ir::{Convention, IrFunction};

/// Where a callable function finds its implicit arguments: key, register and mask.
const FIXED_ARGUMENTS: [(&str, &str, &str); 12] = [
    ("privateSegmentBuffer", "$sgpr0_sgpr1_sgpr2_sgpr3", ""),
    ("dispatchPtr", "$sgpr4_sgpr5", ""),
    ("queuePtr", "$sgpr6_sgpr7", ""),
    ("implicitArgPtr", "$sgpr8_sgpr9", ""),
    ("dispatchID", "$sgpr10_sgpr11", ""),
    ("workGroupIDX", "$sgpr12", ""),
    ("workGroupIDY", "$sgpr13", ""),
    ("workGroupIDZ", "$sgpr14", ""),
    ("LDSKernelId", "$sgpr15", ""),
    ("workItemIDX", "$vgpr31", "1023"),
    ("workItemIDY", "$vgpr31", "1047552"),
    ("workItemIDZ", "$vgpr31", "1072693248"),
];

pub(crate) fn fill_defaults(header: &mut Record, subtarget: &Subtarget, ir: &IrFunction) {
    let info = header.record("machineFunctionInfo");
    let arguments: &[_] = match ir.convention {
        Convention::Callable => &FIXED_ARGUMENTS,
        Convention::Graphics if !subtarget.uses_flat_scratch() => &FIXED_ARGUMENTS[..1],
        Convention::Chain => &[("privateSegmentBuffer", "$sgpr48_sgpr49_sgpr50_sgpr51", "")],
        Convention::MergedShader
            if subtarget.generation() >= Generation::Gfx9
                && !subtarget.has(feature::ARCHITECTED_FLAT_SCRATCH) =>
        {
            &[("privateSegmentWaveByteOffset", "$sgpr5", "")]
        }
        _ => &[],
    };
    for &(key, register, mask) in arguments {
        if !info.record("argumentInfo").has(key) {
            let argument = info.record("argumentInfo").record(key);
            argument.set("reg", register);
            if !mask.is_empty() {
                argument.set("mask", mask);
            }
        }
    }

    let limits = Limits { subtarget, ir };
    if info.number("occupancy") == 0 {
        info.set("occupancy", limits.occupancy(info.number("ldsSize")).to_string());
    }
    // gfx908 cannot copy between AGPRs, so its last VGPR is kept free for that.
    if subtarget.copies_agprs_through_vgprs() && !info.has("vgprForAGPRCopy") {
        info.set("vgprForAGPRCopy", format!("$vgpr{}", limits.vector_registers().0 - 1));
    }
    // gfx12 has neither bit in its MODE register, and llc ignores what the document says.
    let mode = info.record("mode");
    if subtarget.generation() >= Generation::Gfx12 {
        let stated =
            |attribute, default| ir.attribute(attribute).map_or(default, |value| value == "true");
        let is_shader = ir.convention.is_graphics_stage()
            || matches!(ir.convention, Convention::Compute | Convention::Chain);
        mode.set("ieee", stated("amdgpu-ieee", !is_shader).to_string());
        mode.set("dx10-clamp", stated("amdgpu-dx10-clamp", true).to_string());
    }
}

/// How much of a compute unit one wave of a function may take.
pub(super) struct Limits<'a> {
    pub subtarget: &'a Subtarget,
    pub ir: &'a IrFunction<'a>,
}

impl Limits<'_> {
    fn wave_size(&self) -> u64 {
        if self.subtarget.is_wave32() { 32 } else { 64 }
    }

    fn spans_two_units(&self) -> bool {
        self.subtarget.generation() >= Generation::Gfx10 && !self.subtarget.has(feature::CUMODE)
    }

    /// The SIMDs that the waves of one work-group are spread over.
    fn simds(&self) -> u64 {
        let is_halved = self.subtarget.generation() >= Generation::Gfx10 && !self.spans_two_units();
        if is_halved && !self.subtarget.has(feature::GFX1250_INSTS) { 2 } else { 4 }
    }

    /// The numbers of an attribute such as `"1,256"`.
    fn numbers(&self, attribute: &str) -> impl Iterator<Item = u64> {
        let numbers = self.ir.attribute(attribute).unwrap_or_default().split(',');
        numbers.map_while(|number| number.trim().parse::<u32>().ok()).map(u64::from)
    }

    /// The waves of the smallest work-group and of the largest.
    fn waves_per_group(&self) -> [u64; 2] {
        let largest = if self.ir.convention.is_graphics_stage() { self.wave_size() } else { 1024 };
        let mut stated = self.numbers("amdgpu-flat-work-group-size");
        let stated = stated
            .next()
            .zip(stated.next())
            .filter(|&(low, high)| 1 <= low && low <= high && high <= 1024);
        <[u64; 2]>::from(stated.unwrap_or((1, largest))).map(|size| size.div_ceil(self.wave_size()))
    }

    /// The most waves that a SIMD can hold, when each work-group takes `lds_bytes`.
    fn occupancy(&self, lds_bytes: u64) -> u64 {
        let sizes = [
            (feature::ADDRESSABLELOCALMEMORYSIZE65536, 65536),
            (feature::ADDRESSABLELOCALMEMORYSIZE163840, 163840),
            (feature::ADDRESSABLELOCALMEMORYSIZE327680, 327680),
        ];
        let lds = sizes
            .iter()
            .find(|(feature, _)| self.subtarget.has(*feature))
            .map_or(32768, |(_, size)| *size);
        let doubled = if self.spans_two_units() { 2 } else { 1 };
        let resident = self.waves_per_group().map(|waves| {
            // A group of several waves needs one of the unit's 16 barriers.
            let barriers = if waves == 1 { u64::MAX } else { 16 * doubled };
            waves
                * (self.subtarget.wave_slots() * self.simds() / waves)
                    .min(barriers)
                    .min(lds * doubled / lds_bytes.max(1))
        });
        resident[0].max(resident[1]).div_ceil(self.simds()).clamp(1, self.subtarget.wave_slots())
    }

    /// The fewest waves that must fit on a SIMD together.
    fn least_waves(&self) -> u64 {
        let implied = self.waves_per_group()[1].div_ceil(self.simds());
        self.numbers("amdgpu-waves-per-eu")
            .next()
            .unwrap_or(0)
            .clamp(implied, self.subtarget.wave_slots().max(implied))
    }

    /// How many VGPRs and how many AGPRs the function may use.
    pub fn vector_registers(&self) -> (u64, u64) {
        let has = |feature| self.subtarget.has(feature);
        let unified = self.subtarget.has_unified_vector_file();
        let most = self.subtarget.vector_file().share(self.least_waves());
        let asked = self.numbers("amdgpu-num-vgpr").next().map(|count| count << u32::from(unified));
        let count = asked.filter(|asked| (1..=most).contains(asked)).unwrap_or(most);
        if !unified {
            return (count, if has(feature::MAI_INSTS) { count } else { 0 });
        }
        let accumulators = self
            .numbers("amdgpu-agpr-alloc")
            .next()
            .map_or(count / 2, |least| least.next_multiple_of(4));
        let vector = count.saturating_sub(accumulators).min(256);
        (vector, (count - vector).min(256))
    }

    /// How many SGPRs the function may use.
    pub fn scalar_registers(&self) -> u64 {
        let addressable = match self.subtarget.generation() {
            _ if self.subtarget.has(feature::SGPR_INIT_BUG) => 90,
            generation if generation < Generation::Gfx8 => 104,
            generation if generation < Generation::Gfx10 => 102,
            _ => 106,
        };
        self.numbers("amdgpu-num-sgpr")
            .next()
            .filter(|&asked| asked > 0)
            .unwrap_or(addressable)
            .min(addressable)
    }
}
