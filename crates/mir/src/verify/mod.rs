//! The verifier: the rules that all MIR must keep, one file for each kind of rule.

mod control_flow;
mod encoding;
mod generic;
mod operands;
mod physical;
mod pseudos;
mod virtuals;

use std::fmt;

pub(crate) use encoding::check as check_encoding;

use crate::{Block, Error, Function, Inst, Instruction};

/// A rule that one instruction breaks.
pub(crate) struct Breach(Box<(Option<usize>, String)>);

type Checked = Result<(), Breach>;

impl Breach {
    #[cold]
    fn new(operand: impl Into<Option<usize>>, cause: fmt::Arguments) -> Breach {
        Breach(Box::new((operand.into(), cause.to_string())))
    }

    #[cold]
    fn in_inst(self, function: &Function, inst: Inst) -> Fault {
        let (operand, cause) = *self.0;
        Fault { inst: Some(inst), operand, cause, source: function.source_of(inst) }
    }
}

/// Returns a [`Breach`] at an operand, or at `None`, unless the condition holds.
macro_rules! require {
    ($condition:expr, $operand:expr, $($cause:tt)*) => {
        if !$condition {
            return Err($crate::verify::Breach::new($operand, format_args!($($cause)*)));
        }
    };
}
use require;

/// The first rule that a function breaks.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The instruction at fault, unless it is a whole block.
    pub inst: Option<Inst>,
    /// What is wrong.
    pub cause: String,
    operand: Option<usize>,
    source: usize,
}

impl Fault {
    #[cold]
    fn in_block(function: &Function, block: Block, cause: impl fmt::Display) -> Fault {
        Fault {
            inst: None,
            operand: None,
            cause: cause.to_string(),
            source: function[block].source,
        }
    }

    /// The byte at which the instruction or block was read.
    pub fn source_offset(&self) -> usize {
        self.source
    }

    /// An error that points at the operand, for a function just as it was read from `source`.
    pub fn locate(self, source: &str) -> Error {
        let line = source[self.source..].lines().next().unwrap_or_default();
        let column = self.operand.and_then(|position| crate::text::operand_column(line, position));
        Error::new(self.source + column.unwrap_or(0), self.cause)
    }
}

/// Checks operands, encodings, control flow and, if the function tracks it, liveness.
///
/// The rules that concern one instruction alone are checked for those that are
/// [edited](Function::is_edited), which all are in a function that has just been read.
pub fn verify(function: &Function) -> Result<(), Fault> {
    let tracks_liveness = function.environment.properties.tracks_liveness;
    let mut physical = physical::Tracker::new(function);
    let mut virtuals = virtuals::Tracker::new(function, tracks_liveness);
    for block in function.blocks() {
        let mut order = control_flow::Order::default();
        physical.enter(block);
        for inst in function.insts(block) {
            let instruction = function.inst(inst);
            let locate = |breach: Breach| breach.in_inst(function, inst);
            if function.is_edited(inst) {
                check_alone(function, inst, instruction).map_err(locate)?;
            }
            order.check(function, block, instruction).map_err(locate)?;
            if tracks_liveness {
                physical.step(inst, instruction).map_err(locate)?;
                virtuals.step(block, inst, instruction).map_err(locate)?;
            }
        }
        physical.leave(block);
        control_flow::check_block(function, block)?;
    }
    if tracks_liveness {
        physical.finish()?;
        virtuals.finish()?;
    }
    Ok(())
}

#[inline(never)]
fn check_alone(function: &Function, inst: Inst, instruction: Instruction) -> Checked {
    operands::check(function, instruction)?;
    generic::check(function, instruction)?;
    operands::check_memory(instruction, function.trailer(inst))?;
    if instruction.opcode.is_target_independent() {
        return pseudos::check(function, instruction);
    }
    encoding::check_scalar_inputs(function, instruction)?;
    encoding::check(function, instruction)
}
