//! What surrounds a function's code: its GPU, modes, stack frame and reserved registers.

use cranelift_entity::entity_impl;
use lanefold_target::{PhysReg, Subtarget, UnitSet, reg};

use super::Text;

/// A stack object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameIndex(u32);
entity_impl!(FrameIndex, "frame");

/// What is known about a stack object.
#[derive(Clone, Debug)]
pub struct FrameObject {
    /// How an operand refers to it, such as `%stack.0.buffer`.
    pub reference: Text,
    /// Its size in bytes.
    pub size: u64,
    /// Its alignment in bytes.
    pub alignment: u64,
}

/// The state of the MODE register on entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatMode {
    /// Signalling NaNs are quieted; output modifiers are then ignored.
    pub ieee: bool,
    /// Clamp turns a NaN into 0.
    pub dx10_clamp: bool,
    /// Denormal f32 sources are kept.
    pub f32_input_denormals: bool,
    /// Denormal f32 results are kept.
    pub f32_output_denormals: bool,
    /// Denormal f64 and f16 sources are kept.
    pub f64_f16_input_denormals: bool,
    /// Denormal f64 and f16 results are kept.
    pub f64_f16_output_denormals: bool,
}

/// How far along the compiler's pipeline a function is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Properties {
    /// Live-in lists and the `killed` and `dead` flags can be trusted.
    pub tracks_liveness: bool,
    /// Each virtual register is written once, whole.
    pub is_ssa: bool,
    /// There are no PHIs.
    pub no_phis: bool,
    /// There are no virtual registers.
    pub no_vregs: bool,
    /// Some registers have a type or a bank, as before GlobalISel has finished.
    pub has_generic_registers: bool,
    /// GlobalISel has given each generic register a bank.
    pub banks_selected: bool,
    /// GlobalISel has replaced all generic opcodes.
    pub selected: bool,
    /// The function says that it is not valid, or that instruction selection failed.
    pub skips_verification: bool,
}

/// The facts about a function that do not change while passes run.
#[derive(Clone, Debug)]
pub struct Environment {
    /// The GPU.
    pub subtarget: Subtarget,
    /// The float modes.
    pub mode: FloatMode,
    /// Its stage.
    pub properties: Properties,
    /// Registers that are never allocated and always count as live.
    pub reserved: UnitSet,
    /// Callee-saved registers that the prologue does not save: they hold the caller's values.
    pub pristine: UnitSet,
    /// Callee-saved registers that the epilogue restores: they are live at a return.
    pub restored: UnitSet,
    /// The buffer descriptor of the stack.
    pub scratch_descriptor: PhysReg,
    /// The sign of a zero never matters.
    pub no_signed_zeros: bool,
    /// The IR function is `optnone`.
    pub optnone: bool,
    /// It is a kernel or a shader, and is given all the registers that it names when it starts. No
    /// caller depends on which those are.
    pub owns_registers: bool,
}

impl Environment {
    /// The environment of a function about which only the GPU is known.
    pub fn new(subtarget: Subtarget) -> Environment {
        Environment {
            subtarget,
            mode: FloatMode::default(),
            properties: Properties::default(),
            reserved: UnitSet::default(),
            pristine: UnitSet::default(),
            restored: UnitSet::default(),
            scratch_descriptor: reg::PRIVATE_RSRC_REG,
            no_signed_zeros: false,
            optnone: false,
            owns_registers: false,
        }
    }
}
