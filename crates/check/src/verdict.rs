//! What a check can find. Where there are two of something, the first is of the function before the
//! rewrite and the second of the function after it.

use std::fmt;

use lanefold_mir::Inst;

use crate::{Bits, Inputs};

/// The result of a check.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// The two do the same for all inputs, however often their loops go round.
    Proved(Proof),
    /// The interpreter has run both on these inputs, and seen them differ.
    Differs(Box<Counterexample>),
    /// Neither could be shown.
    Undecided(Obstacle),
}

/// What a proof rests on, beyond what all do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Proof {
    /// Nothing that the function does can be seen: it has no effects and no results.
    pub is_vacuous: bool,
    /// It takes a forward branch over code that no lane would run to change nothing.
    pub ignores_skips: bool,
}

/// Why there is no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    /// The two are for different GPUs or wave sizes.
    DifferentTargets,
    /// One is invalid, as it says itself, or is from before the end of instruction selection.
    NotMachineCode,
    /// An instruction cannot even be taken as opaque.
    Unsupported,
    /// A loop can be entered at more than one block.
    Irreducible,
    /// Loops are nested, or depend on each other, beyond a limit.
    TooDeep,
    /// The two do not have the same effects and loops in the same order.
    DifferentEffects,
    /// An effect or an iteration may happen under different conditions.
    Condition,
    /// An effect or a result may have different values.
    Value,
    /// A question was too hard for the solver.
    SolverLimit,
    /// The time for the function ran out.
    TimeLimit,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Cause::DifferentTargets => "the two are for different GPUs",
            Cause::NotMachineCode => "this is not valid, selected machine code",
            Cause::Unsupported => "the checker cannot follow this instruction",
            Cause::Irreducible => "a loop has more than one entry",
            Cause::TooDeep => "loops are nested or chained too deeply",
            Cause::DifferentEffects => {
                "the two do not have the same effects and loops in the same order"
            }
            Cause::Condition => "the two may get here under different conditions",
            Cause::Value => "the two may have different values here",
            Cause::SolverLimit => "the solver gave up",
            Cause::TimeLimit => "the time limit was reached",
        })
    }
}

/// What stood in the way of a proof, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// What.
    pub cause: Cause,
    /// The instructions at which it showed.
    pub places: [Option<Inst>; 2],
}

impl Obstacle {
    /// The same, for one that was found in the function after the rewrite alone.
    pub(crate) fn after(self) -> Obstacle {
        Obstacle { places: [None, self.places[0]], ..self }
    }
}

/// Inputs on which two functions differ, made as small as they could be.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// The inputs.
    pub inputs: Inputs,
    /// The exec mask on entry.
    pub exec: u64,
    /// The first difference that can be seen from outside.
    pub difference: Difference,
    /// The first values on the way to it that differ, if they are not the same instructions' own.
    pub origin: Option<Difference>,
    /// Whether a run needs stand-ins for instructions without semantics.
    pub needs_stand_ins: bool,
}

/// One thing in which two runs differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// What it is, such as `the result %2` or `global memory at 0x100`.
    pub subject: String,
    /// The first lane in which it shows, unless it is the same for the whole wave.
    pub lane: Option<usize>,
    /// What each run has there.
    pub sides: [Seen; 2],
}

/// What one run has where the two differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    /// The instruction; none where this run does nothing.
    pub inst: Option<Inst>,
    /// The exec mask there.
    pub exec: u64,
    /// The value, if the difference is one of values.
    pub value: Option<Bits>,
}
