//! The keys of a function's document, in the order in which llc prints them.

use lanefold_target::RegClass;
use lanefold_target::classes::{SGPR_32, SGPR_128, SReg_64, VGPR_32};

/// What a key's value must be.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Bool,
    Unsigned,
    Signed,
    /// A power of two, or 0 for 1.
    Alignment,
    Text,
    OneOf(&'static [&'static str]),
    /// A physical register, or `''` where the default is that.
    Register,
    /// A register of this class, or the key's default.
    RegisterIn(RegClass),
    /// Lines of `key: value`.
    Map(&'static [Key]),
    /// `{ key: value, ... }`.
    InlineMap(&'static [Key]),
    /// Lines of `- value`.
    List(&'static Shape),
    /// `[ value, ... ]`.
    InlineList(&'static Shape),
    /// Lives in the `Function`, and has its own reader and writer.
    Code,
}

/// What it means for a key to be missing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Missing {
    /// An error.
    Refused,
    /// It is not printed.
    Omitted,
    /// It has this value, which `-simplify-mir` does not print.
    Is(&'static str),
    /// It has this value, which is always printed.
    IsShown(&'static str),
}

pub(crate) struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub missing: Missing,
}

use Missing::{Is, IsShown, Omitted, Refused};
use Shape::*;

const fn key(name: &'static str, shape: Shape, missing: Missing) -> Key {
    Key { name, shape, missing }
}

const fn flag(name: &'static str) -> Key {
    key(name, Bool, Is("false"))
}

const fn on(name: &'static str) -> Key {
    key(name, Bool, Is("true"))
}

const fn count(name: &'static str) -> Key {
    key(name, Unsigned, Is("0"))
}

const fn number(name: &'static str) -> Key {
    key(name, Unsigned, Refused)
}

const fn text(name: &'static str) -> Key {
    key(name, Text, Is(""))
}

const fn list(name: &'static str, element: &'static Shape) -> Key {
    key(name, List(element), Is(""))
}

pub(crate) static FUNCTION: &[Key] = &[
    key("name", Text, Refused),
    key("alignment", Alignment, IsShown("1")),
    flag("exposesReturnsTwice"),
    flag("legalized"),
    flag("regBankSelected"),
    flag("selected"),
    flag("failedISel"),
    flag("tracksRegLiveness"),
    flag("hasWinCFI"),
    key("noPhis", Bool, Omitted),
    key("isSSA", Bool, Omitted),
    key("noVRegs", Bool, Omitted),
    key("hasFakeUses", Bool, Omitted),
    flag("callsEHReturn"),
    flag("callsUnwindInit"),
    flag("hasEHContTarget"),
    flag("hasEHScopes"),
    flag("hasEHFunclets"),
    flag("isOutlined"),
    flag("debugInstrRef"),
    flag("failsVerification"),
    flag("tracksDebugUserValues"),
    key("registers", Code, Omitted),
    key("liveins", Code, Omitted),
    key("calleeSavedRegisters", InlineList(&Register), Omitted),
    key("frameInfo", Map(FRAME), Is("")),
    list("fixedStack", &InlineMap(FIXED_OBJECT)),
    list("stack", &InlineMap(STACK_OBJECT)),
    list("entry_values", &InlineMap(ENTRY_VALUE)),
    list("callSites", &InlineMap(CALL_SITE)),
    list("debugValueSubstitutions", &InlineMap(SUBSTITUTION)),
    list("constants", &Map(CONSTANT)),
    key("machineFunctionInfo", Map(FUNCTION_INFO), Is("")),
    key("jumpTable", Map(JUMP_TABLES), Omitted),
    key("machineMetadataNodes", List(&Text), Omitted),
    key("calledGlobals", List(&Map(CALLED_GLOBAL)), Omitted),
    key("body", Code, Omitted),
];

pub(crate) static VIRTUAL_REGISTER: &[Key] = &[
    number("id"),
    key("class", Text, Refused),
    text("preferred-register"),
    key("flags", InlineList(&OneOf(&["WWM_REG"])), Is("")),
];

pub(crate) static LIVE_IN: &[Key] = &[key("reg", Register, Refused), text("virtual-reg")];

const FRAME: &[Key] = &[
    flag("isFrameAddressTaken"),
    flag("isReturnAddressTaken"),
    flag("hasStackMap"),
    flag("hasPatchPoint"),
    count("stackSize"),
    key("offsetAdjustment", Signed, Is("0")),
    key("maxAlignment", Alignment, IsShown("1")),
    flag("adjustsStack"),
    flag("hasCalls"),
    text("stackProtector"),
    text("functionContext"),
    key("maxCallFrameSize", Unsigned, Is("4294967295")),
    count("cvBytesOfCalleeSavedRegisters"),
    flag("hasOpaqueSPAdjustment"),
    flag("hasVAStart"),
    flag("hasMustTailInVarArgFunc"),
    flag("hasTailCall"),
    flag("isCalleeSavedInfoValid"),
    count("localFrameSize"),
    key("savePoint", List(&Map(SAVE_POINT)), Omitted),
    key("restorePoint", List(&Map(SAVE_POINT)), Omitted),
];

const SAVE_POINT: &[Key] = &[key("point", Text, Refused), list("registers", &Register)];

const STACK_ID: Key = key("stack-id", OneOf(&["default", "sgpr-spill", "noalloc"]), Is("default"));

const FIXED_OBJECT: &[Key] = &[
    number("id"),
    key("type", OneOf(&["default", "spill-slot"]), Is("default")),
    key("offset", Signed, Is("0")),
    count("size"),
    key("alignment", Alignment, IsShown("1")),
    STACK_ID,
    flag("isImmutable"),
    flag("isAliased"),
    key("callee-saved-register", Register, Is("")),
    on("callee-saved-restored"),
    text("debug-info-variable"),
    text("debug-info-expression"),
    text("debug-info-location"),
];

const STACK_OBJECT: &[Key] = &[
    number("id"),
    text("name"),
    key("type", OneOf(&["default", "spill-slot", "variable-sized"]), Is("default")),
    key("offset", Signed, Is("0")),
    key("size", Unsigned, Omitted),
    key("alignment", Alignment, IsShown("1")),
    STACK_ID,
    key("callee-saved-register", Register, Is("")),
    on("callee-saved-restored"),
    key("local-offset", Signed, Omitted),
    text("debug-info-variable"),
    text("debug-info-expression"),
    text("debug-info-location"),
];

const ENTRY_VALUE: &[Key] = &[
    key("entry-value-register", Register, Refused),
    key("debug-info-variable", Text, Refused),
    key("debug-info-expression", Text, Refused),
    key("debug-info-location", Text, Refused),
];

const CALL_SITE: &[Key] = &[
    number("bb"),
    number("offset"),
    key(
        "fwdArgRegs",
        InlineList(&InlineMap(&[number("arg"), key("reg", Register, Refused)])),
        Is(""),
    ),
    key("calleeTypeIds", InlineList(&Unsigned), Omitted),
];

const SUBSTITUTION: &[Key] =
    &[number("srcinst"), number("srcop"), number("dstinst"), number("dstop"), number("subreg")];

const CONSTANT: &[Key] =
    &[number("id"), text("value"), key("alignment", Alignment, Omitted), flag("isTargetSpecific")];

const JUMP_TABLES: &[Key] = &[
    key("kind", Text, Refused),
    list("entries", &Map(&[number("id"), key("blocks", InlineList(&Text), Is(""))])),
];

const CALLED_GLOBAL: &[Key] =
    &[number("bb"), number("offset"), key("callee", Text, Refused), number("flags")];

const FUNCTION_INFO: &[Key] = &[
    count("explicitKernArgSize"),
    key("maxKernArgAlign", Alignment, IsShown("1")),
    count("ldsSize"),
    count("gdsSize"),
    key("dynLDSAlign", Alignment, Is("1")),
    flag("isEntryFunction"),
    flag("isChainFunction"),
    flag("noSignedZerosFPMath"),
    flag("memoryBound"),
    flag("waveLimiter"),
    flag("hasSpilledSGPRs"),
    flag("hasSpilledVGPRs"),
    count("numWaveDispatchSGPRs"),
    count("numWaveDispatchVGPRs"),
    key("scratchRSrcReg", RegisterIn(SGPR_128), Is("$private_rsrc_reg")),
    key("frameOffsetReg", RegisterIn(SGPR_32), Is("$fp_reg")),
    key("stackPtrOffsetReg", RegisterIn(SGPR_32), Is("$sp_reg")),
    count("bytesInStackArgArea"),
    on("returnsVoid"),
    key("argumentInfo", Map(ARGUMENTS), Omitted),
    count("psInputAddr"),
    count("psInputEnable"),
    key("maxMemoryClusterDWords", Unsigned, Is("8")),
    key("mode", Map(MODE), Is("")),
    count("highBitsOf32BitAddress"),
    count("occupancy"),
    key("spillPhysVGPRs", List(&Register), Omitted),
    key("wwmReservedRegs", List(&Register), Omitted),
    key("scavengeFI", Text, Omitted),
    key("vgprForAGPRCopy", Register, Is("")),
    key("sgprForEXECCopy", Register, Is("")),
    key("longBranchReservedReg", Register, Is("")),
    flag("hasInitWholeWave"),
    count("dynamicVGPRBlockSize"),
    count("scratchReservedForDynamicVGPRs"),
    count("numKernargPreloadSGPRs"),
    flag("isWholeWaveFunction"),
];

const MODE: &[Key] = &[
    on("ieee"),
    on("dx10-clamp"),
    on("fp32-input-denormals"),
    on("fp32-output-denormals"),
    on("fp64-fp16-input-denormals"),
    on("fp64-fp16-output-denormals"),
];

/// Where the hardware or the caller puts an argument: a register of `$class`, or the stack.
macro_rules! argument {
    ($name:literal, $class:expr) => {{
        const PLACE: &[Key] = &[
            key("reg", RegisterIn($class), Omitted),
            key("offset", Unsigned, Omitted),
            key("mask", Unsigned, Omitted),
        ];
        key($name, InlineMap(PLACE), Omitted)
    }};
}

const ARGUMENTS: &[Key] = &[
    argument!("privateSegmentBuffer", SGPR_128),
    argument!("dispatchPtr", SReg_64),
    argument!("queuePtr", SReg_64),
    argument!("kernargSegmentPtr", SReg_64),
    argument!("dispatchID", SReg_64),
    argument!("flatScratchInit", SReg_64),
    argument!("privateSegmentSize", SGPR_32),
    key("firstKernArgPreloadReg", InlineMap(&[key("reg", RegisterIn(SGPR_32), Refused)]), Omitted),
    argument!("workGroupIDX", SGPR_32),
    argument!("workGroupIDY", SGPR_32),
    argument!("workGroupIDZ", SGPR_32),
    argument!("workGroupInfo", SGPR_32),
    argument!("LDSKernelId", SGPR_32),
    argument!("privateSegmentWaveByteOffset", SGPR_32),
    argument!("implicitArgPtr", SReg_64),
    argument!("implicitBufferPtr", SReg_64),
    argument!("workItemIDX", VGPR_32),
    argument!("workItemIDY", VGPR_32),
    argument!("workItemIDZ", VGPR_32),
];
