//! An optimizer for AMD GPU machine code: LLVM 22's AMDGPU Machine IR in, and the same out.
//!
//! [`optimize`] does all that `lanefold opt` does.
//!
//! ```
//! use lanefold::{Options, Pass, TargetFlags};
//!
//! let source = "\
//! name: add_five
//! body: |
//!   bb.0:
//!     %0:vgpr_32 = COPY $vgpr0
//!     %1:sreg_32 = S_MOV_B32 5
//!     %2:vgpr_32 = V_ADD_U32_e64 %0, %1, 0, implicit $exec
//!     S_ENDPGM 0, implicit %2
//! ";
//! let options = Options {
//!     target: TargetFlags { cpu: "gfx900".into(), ..TargetFlags::default() },
//!     passes: Some(vec![Pass::FoldOperands]),
//!     ..Options::default()
//! };
//! let optimized = lanefold::optimize("add.mir", source, &options)?;
//! assert!(optimized.to_string().contains("V_ADD_U32_e64 %0, 5, 0"));
//! # Ok::<(), lanefold::Diagnostic>(())
//! ```
//!
//! To work on functions in memory, read them with [`mir::MirFile`] and call [`Pass::run`].

mod audit;
mod check;
mod compile;
mod diagnostic;
mod optimize;
mod parallel;
mod report;
pub mod run;

pub use audit::{AUDITED_PASSES, AuditOptions, audit};
pub use check::{
    CheckOptions, Checked, Contrast, Finding, Input, PassCheck, Place, Refutation, Summary,
    Version, check,
};
pub use compile::{
    CompileOptions, Compiled, Pipeline, Review, ReviewOptions, Reviewed, Rewrite, compile,
};
pub use diagnostic::Diagnostic;
pub use lanefold_check as checker;
pub use lanefold_llvm as llvm;
pub use lanefold_mir::{self as mir, Style, TargetFlags};
pub use lanefold_opt::{Change, DisabledRules, Log, Pass, Rule, Settings, Tally};
pub use lanefold_target as target;
pub use optimize::{FunctionReport, Optimized, Options, optimize};
pub use run::run;
