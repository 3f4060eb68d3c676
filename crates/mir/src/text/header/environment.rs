//! From a function's header to the facts that passes and the verifier need.

use lanefold_target::{PhysReg, RegMask, Subtarget, UnitSet, feature, reg};

use super::Record;
use super::defaults::Limits;
use crate::text::embedded_ir::{Convention, IrFunction};
use crate::{Environment, FloatMode, Properties};

/// All but the properties that depend on the body.
pub(crate) fn environment(
    header: &mut Record,
    subtarget: Subtarget,
    ir: &IrFunction,
) -> Environment {
    let properties = Properties {
        tracks_liveness: header.flag("tracksRegLiveness"),
        banks_selected: header.flag("regBankSelected"),
        selected: header.flag("selected"),
        skips_verification: header.flag("failsVerification") || header.flag("failedISel"),
        ..Properties::default()
    };
    let [pristine, restored] = callee_saved(header, &subtarget, ir.convention);
    let info = header.record("machineFunctionInfo");
    let reserved = reserved(info, &Limits { subtarget: &subtarget, ir });
    let scratch_descriptor = info.register("scratchRSrcReg").unwrap_or(reg::PRIVATE_RSRC_REG);
    let no_signed_zeros = info.flag("noSignedZerosFPMath");
    let owns_registers = info.flag("isEntryFunction") && info.number("dynamicVGPRBlockSize") == 0;
    let mode = info.record("mode");
    let mode = FloatMode {
        ieee: mode.flag("ieee"),
        dx10_clamp: mode.flag("dx10-clamp"),
        f32_input_denormals: mode.flag("fp32-input-denormals"),
        f32_output_denormals: mode.flag("fp32-output-denormals"),
        f64_f16_input_denormals: mode.flag("fp64-fp16-input-denormals"),
        f64_f16_output_denormals: mode.flag("fp64-fp16-output-denormals"),
    };
    let optnone = ir.attribute("optnone").is_some();
    Environment {
        subtarget,
        mode,
        properties,
        reserved,
        pristine,
        restored,
        scratch_descriptor,
        no_signed_zeros,
        optnone,
        owns_registers,
    }
}

fn listed<'a>(record: &'a Record, key: &'a str) -> impl Iterator<Item = PhysReg> + 'a {
    record.texts(key).filter_map(|name| PhysReg::from_name(name.strip_prefix('$')?))
}

fn reserved(info: &Record, limits: &Limits) -> UnitSet {
    let (vector, accumulators) = limits.vector_registers();
    let mut allocatable =
        UnitSet::from_iter([reg::VCC, reg::SCC, reg::SP_REG, reg::FP_REG, reg::PRIVATE_RSRC_REG]);
    for (first, count) in
        [(reg::SGPR0, limits.scalar_registers()), (reg::VGPR0, vector), (reg::AGPR0, accumulators)]
    {
        let start = first.units().start;
        allocatable.insert_units(start..start + 2 * count as usize);
    }
    let mut reserved = UnitSet::all();
    reserved.subtract(&allocatable);

    let single = [
        "scratchRSrcReg",
        "frameOffsetReg",
        "stackPtrOffsetReg",
        "vgprForAGPRCopy",
        "sgprForEXECCopy",
        "longBranchReservedReg",
    ];
    let set_aside =
        single.iter().filter_map(|key| info.register(key)).chain(listed(info, "wwmReservedRegs"));
    set_aside.for_each(|register| reserved.insert(register));
    reserved
}

/// The callee-saved registers that are left alone, and those that are saved and restored.
/// Neither is known until the prologue is made.
fn callee_saved(
    header: &mut Record,
    subtarget: &Subtarget,
    convention: Convention,
) -> [UnitSet; 2] {
    if !header.record("frameInfo").flag("isCalleeSavedInfoValid") {
        return Default::default();
    }
    let mask = match (convention, subtarget.has(feature::GFX90A_INSTS)) {
        (Convention::Callable, false) => "csr_amdgpu",
        (Convention::Callable, true) => "csr_amdgpu_gfx90ainsts",
        (Convention::Graphics, false) => "csr_amdgpu_si_gfx",
        (Convention::Graphics, true) => "csr_amdgpu_si_gfx_gfx90ainsts",
        (Convention::Chain, _) => "csr_amdgpu_cs_chainpreserve",
        _ => "csr_amdgpu_noregs",
    };
    let mut pristine = match header.has("calleeSavedRegisters") {
        true => listed(header, "calleeSavedRegisters").collect(),
        false => RegMask::from_name(mask).map(RegMask::preserved).unwrap_or_default(),
    };
    let mut restored = UnitSet::default();
    for list in ["fixedStack", "stack"] {
        let saved =
            header.records(list).filter_map(|object| object.register("callee-saved-register"));
        saved.for_each(|register| restored.insert(register));
    }
    pristine.subtract(&restored);
    [pristine, restored]
}
