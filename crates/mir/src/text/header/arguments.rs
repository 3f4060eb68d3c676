//! Where a function finds what the hardware or its caller hands it. Only a run asks for this.

use lanefold_target::PhysReg;

use super::Record;

/// One entry of `argumentInfo` that names a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgumentRegister {
    /// Its key, such as `kernargSegmentPtr` or `workItemIDY`.
    pub name: &'static str,
    /// The register.
    pub register: PhysReg,
    /// The bits of the register that hold it, if it shares one.
    pub mask: Option<u64>,
}

/// What a function's `machineFunctionInfo` says of how it is started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArgumentInfo {
    /// Whether the hardware starts it, as it does a kernel or a shader.
    pub is_entry: bool,
    /// The size of a kernel's own arguments, in bytes.
    pub explicit_bytes: u64,
    /// The size of its static LDS, in bytes.
    pub lds_bytes: u64,
    /// How many dwords of the arguments are also in the SGPRs from `firstKernArgPreloadReg` on.
    pub preloaded_dwords: u64,
    /// The registers that are set on entry.
    pub registers: Vec<ArgumentRegister>,
}

pub(crate) fn argument_info(header: &Record) -> ArgumentInfo {
    let info = header.nested("machineFunctionInfo").expect("reading a function adds it");
    let places = info.nested("argumentInfo").into_iter().flat_map(Record::all_nested);
    let registers = places.filter_map(|(name, place)| {
        let has_mask = name != "firstKernArgPreloadReg" && place.has("mask");
        let mask = has_mask.then(|| place.number("mask"));
        Some(ArgumentRegister { name, register: place.register("reg")?, mask })
    });
    ArgumentInfo {
        is_entry: info.flag("isEntryFunction"),
        explicit_bytes: info.number("explicitKernArgSize"),
        lds_bytes: info.number("ldsSize"),
        preloaded_dwords: info.number("numKernargPreloadSGPRs"),
        registers: registers.collect(),
    }
}
