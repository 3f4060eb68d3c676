//! Executes a function on one simulated wave, as `lanefold run` does.
//!
//! ```
//! use lanefold::run::{RunOptions, Stop};
//!
//! let source = "\
//! name: double
//! body: |
//!   bb.0:
//!     $vgpr0 = V_ADD_U32_e32 $vgpr0, $vgpr0, implicit $exec
//!     S_ENDPGM 0, implicit $vgpr0
//! ";
//! let mut options = RunOptions::default();
//! options.target.cpu = "gfx900".into();
//! options.setup.set("vgpr0=21")?;
//! let execution = lanefold::run("double.mir", source, &options, None)?;
//! assert_eq!(execution.stop, None::<Stop>);
//! assert_eq!(execution.results[0].value.bits[0].value, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod execution;
mod json;
mod launch;
mod number;
mod setup;
mod text;

use std::fmt;

pub use execution::{Effect, Execution, Named, Stop, Store, TracedStep};
use lanefold_check::{Inputs, Program, Settings, Space, Traced, interpret};
use lanefold_mir::{ArgumentInfo, Error, MirFile, TargetFlags, normalize, verify};
use lanefold_target::UnknownName;
pub use number::Element;
pub use setup::{Argument, Buffer, Launch, Setup};

use self::execution::Describer;
use self::launch::Dispatch;
use crate::Diagnostic;

/// What [`run`] should do.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// The GPU, where the file does not name its own.
    pub target: TargetFlags,
    /// The function; it can be left out if the file has only one.
    pub function: Option<String>,
    /// The state on entry.
    pub setup: Setup,
    /// The step limit, and what to do without semantics.
    pub settings: Settings,
}

/// Why a run could not start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunError {
    /// The file is at fault.
    Source(Diagnostic),
    /// The options do not suit the file.
    Options(String),
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            RunError::Source(diagnostic) => diagnostic.fmt(f),
            RunError::Options(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for RunError {}

fn choose_function(file: &MirFile, wanted: Option<&str>) -> Result<usize, String> {
    const LISTED: usize = 20;
    match (wanted, file.function_names().len()) {
        (_, 0) => Err("the file has no function".into()),
        (None, 1) => Ok(0),
        (None, count) => {
            let names: Vec<_> = file.function_names().take(LISTED).collect();
            let (names, more) = (names.join(", "), if count > LISTED { ", ..." } else { "" });
            Err(format!("choose one of the {count} functions with `--function`: {names}{more}"))
        }
        (Some(wanted), _) => file
            .function_names()
            .position(|name| name == wanted)
            .ok_or_else(|| UnknownName::new("function", wanted, file.function_names()).to_string()),
    }
}

/// All that the wave starts from, and the number of waves in its group if it is launched.
fn start(
    setup: &Setup,
    program: &Program,
    info: &ArgumentInfo,
    required_size: Option<[u32; 3]>,
) -> Result<(Inputs, Option<u32>), String> {
    let plain = (info.is_entry && setup.inputs == Inputs::default()).then(Launch::default);
    let launch = setup.launch.as_ref().or(plain.as_ref());
    let dispatch =
        launch.map(|launch| Dispatch::new(launch, program, info, required_size)).transpose()?;
    let mut inputs = dispatch.as_ref().map(Dispatch::inputs).transpose()?.unwrap_or_default();
    for buffer in &setup.buffers {
        inputs.set_bytes(Space::Global, buffer.address, &buffer.element.to_bytes(&buffer.values));
    }
    inputs.registers.extend(setup.inputs.registers.clone());
    inputs.memory.extend(&setup.inputs.memory);
    inputs.symbols.extend(setup.inputs.symbols.clone());
    Ok((inputs, dispatch.as_ref().map(Dispatch::waves)))
}

/// Reads and verifies one function of the MIR text `source`, and runs it.
///
/// `file` names it in messages. `tracer` is shown each instruction after it has run.
pub fn run(
    file: &str,
    source: &str,
    options: &RunOptions,
    tracer: Option<&mut dyn FnMut(TracedStep)>,
) -> Result<Execution, RunError> {
    let source = &*normalize(source);
    let describe = |error: Error| RunError::Source(Diagnostic::of_mir(file, source, error));
    let mir = MirFile::open(source, &options.target).map_err(describe)?;
    let number = choose_function(&mir, options.function.as_deref()).map_err(RunError::Options)?;
    let document = mir.read_function(number).map_err(describe)?;
    verify(&document.function).map_err(|fault| describe(fault.locate(source)))?;

    let program = Program::new(&document.function);
    let (info, required_size) = (document.argument_info(), mir.required_group_size(number));
    let (inputs, waves) =
        start(&options.setup, &program, &info, required_size).map_err(RunError::Options)?;
    let describer = &Describer::new(file, source, &program);
    let mut forward = tracer.map(|tracer| {
        move |traced: Traced| describer.step(traced).into_iter().for_each(&mut *tracer)
    });
    let forward = forward.as_mut().map(|forward| forward as &mut dyn FnMut(Traced));
    let run = interpret(&program, &inputs, options.settings, forward);
    Ok(describer.execution(&run, &inputs, &options.setup.buffers, waves))
}
