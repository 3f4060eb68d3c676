//! An interpreter and an equivalence checker for AMDGPU Machine IR.
//!
//! [`interpret`] runs a function on a simulated wave. [`check`] proves that one function can take the
//! place of another, or finds inputs on which the two differ. Both take functions that
//! [`verify`](lanefold_mir::verify) accepts, and know nothing of how a rewrite was made.

mod interpret;
mod prove;
mod refute;
mod solver;
mod terms;
mod verdict;

use std::time::{Duration, Instant};

use lanefold_mir::Function;

pub use interpret::{
    Action, Address, Bits, Event, Inputs, Outcome, Run, Settings, StandIns, Touched, Traced, Value,
    interpret, lanes_of,
};
pub use lanefold_semantics::{Cell, Program, Space};
use prove::{Method, Prover};
use refute::Search;
pub use verdict::{Cause, Counterexample, Difference, Obstacle, Proof, Seen, Verdict};

/// How much a check may cost.
///
/// The solver and the search have fixed budgets of their own, so a verdict does not depend on the
/// machine unless the time runs out.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The time for one function.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { time: Duration::from_secs(30) }
    }
}

impl Limits {
    fn deadline(&self) -> Instant {
        const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        Instant::now() + self.time.min(A_YEAR)
    }
}

/// Whether `after` can take the place of `before`.
pub fn check(before: &Function, after: &Function, limits: &Limits) -> Verdict {
    let undecided = |cause| Verdict::Undecided(Obstacle { cause, places: [None; 2] });
    let [old, new] = [before, after].map(Function::subtarget);
    if (old.cpu(), old.is_wave32()) != (new.cpu(), new.is_wave32()) {
        return undecided(Cause::DifferentTargets);
    }
    if !is_machine_code(before) || !is_machine_code(after) {
        return undecided(Cause::NotMachineCode);
    }
    let (programs, deadline) = ([&Program::new(before), &Program::new(after)], limits.deadline());
    let prover = Prover::new(programs, deadline);
    let attempt = |method| {
        prover
            .as_ref()
            .map_err(|&obstacle| obstacle.into())
            .and_then(|prover| prover.attempt(method))
    };
    if let Ok(proof) = attempt(Method::Quick) {
        return Verdict::Proved(proof);
    }
    let mut search = Search::new(programs, deadline);
    if let Some(found) = search.run(None, 4, 10_000) {
        return Verdict::Differs(found.into());
    }
    let failure = match attempt(Method::Thorough) {
        Ok(proof) => return Verdict::Proved(proof),
        Err(failure) => failure,
    };
    let found = search
        .run(None, 100, 100_000)
        .or_else(|| search.run(Some(&failure.example(deadline)?), 12, 50_000))
        .or_else(|| search.run(None, 2000, 300_000));
    match found {
        Some(found) => Verdict::Differs(found.into()),
        None => attempt(Method::IgnoringSkips)
            .map_or(Verdict::Undecided(failure.obstacle), Verdict::Proved),
    }
}

/// Runs both functions on up to `trials` sets of made-up inputs, and gives one on which they differ.
pub fn search(
    before: &Function,
    after: &Function,
    trials: u32,
    limits: &Limits,
) -> Option<Counterexample> {
    let programs = [&Program::new(before), &Program::new(after)];
    Search::new(programs, limits.deadline()).run(None, trials, u64::MAX / 2)
}

/// Whether instruction selection is done with `function`, and has left it valid.
fn is_machine_code(function: &Function) -> bool {
    let is_selected = |operand: lanefold_mir::RegOperand| {
        operand.reg.virt().is_none_or(|register| {
            function[register].class().is_some_and(|class| class.bits() >= 16)
        })
    };
    let properties = function.environment.properties;
    (!properties.skips_verification || lanefold_mir::verify(function).is_ok())
        && function.all_insts().all(|inst| function.inst(inst).regs().all(is_selected))
}
