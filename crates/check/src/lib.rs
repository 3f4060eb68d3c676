//! An interpreter and an equivalence checker for AMDGPU Machine IR.
//!
//! [`interpret`] runs a function on a simulated wave. [`check`] proves that one function can take
//! the place of another, or finds inputs on which the two differ. Both take functions that
//! [`verify`] accepts, and know nothing of how a rewrite was made.

mod interpret;
mod prove;
mod refute;
mod solver;
mod terms;
mod verdict;

use std::time::{Duration, Instant};

use lanefold_mir::{Function, RegOperand, print_instruction, verify};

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
    let mut search = None;
    let mut refute = |given: Option<&Inputs>, trials, steps| {
        let search = search.get_or_insert_with(|| Search::new(programs, deadline));
        search.run(given, trials, steps).map(|found| Verdict::Differs(found.into()))
    };
    let prover = match Prover::new(programs, deadline) {
        Ok(prover) => prover,
        Err(_) if is_unchanged(before, after) => return Verdict::Proved(Proof::default()),
        Err(obstacle) => {
            return refute(None, 2000, 200_000).unwrap_or(Verdict::Undecided(obstacle));
        }
    };
    // Each step costs more than the one before it.
    let failure = match prover.attempt(Method::Quick) {
        Ok(proof) => return Verdict::Proved(proof),
        Err(_) if is_unchanged(before, after) => return Verdict::Proved(Proof::default()),
        Err(failure) if failure.is_final() => failure,
        Err(_) => match refute(None, 4, 10_000).ok_or_else(|| prover.attempt(Method::Thorough)) {
            Ok(differs) => return differs,
            Err(Ok(proof)) => return Verdict::Proved(proof),
            Err(Err(failure)) => failure,
        },
    };
    let ignoring_skips =
        || prover.skips_differ().then(|| prover.attempt(Method::IgnoringSkips))?.ok();
    refute(None, 100, 50_000)
        .or_else(|| refute(Some(&failure.example(deadline)?), 12, 30_000))
        .or_else(|| refute(None, 2000, 150_000))
        .or_else(|| ignoring_skips().map(Verdict::Proved))
        .unwrap_or(Verdict::Undecided(failure.obstacle))
}

/// Runs both functions on up to `trials` sets of made-up inputs, and gives one on which they
/// differ.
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
    let is_selected = |operand: RegOperand| {
        operand.reg.virt().is_none_or(|register| {
            function[register].class().is_some_and(|class| class.bits() >= 16)
        })
    };
    let properties = function.environment.properties;
    (!properties.skips_verification || verify(function).is_ok())
        && function.all_insts().all(|inst| function.inst(inst).regs().all(is_selected))
}

/// Whether the two are the same code, which needs no proof even where none can be made.
fn is_unchanged(before: &Function, after: &Function) -> bool {
    let [old, new] = [before, after].map(|function| {
        let block = move |block| {
            let code: Vec<_> =
                function.insts(block).map(|inst| print_instruction(function, inst)).collect();
            (block, code, function[block].successor_blocks().collect::<Vec<_>>())
        };
        function.blocks().map(block)
    });
    before.environment.mode == after.environment.mode && old.eq(new)
}
