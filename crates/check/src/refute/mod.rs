//! Looks for inputs on which two functions differ, by running both.

mod compare;
mod draw;
mod origin;
mod shrink;

use std::time::Instant;

use lanefold_semantics::Program;
use lanefold_target::Property;
use rustc_hash::FxHashSet;

use crate::interpret::{Start, run_from};
use crate::{Action, Counterexample, Event, Inputs, Run, Settings, StandIns};
use compare::Found;
use draw::Draw;

/// A search, which goes on where it left off.
pub(crate) struct Search<'a> {
    programs: [&'a Program<'a>; 2],
    settings: [Settings; 2],
    constants: Vec<u32>,
    seed: u64,
    deadline: Instant,
    /// The steps that all runs have taken.
    steps: u64,
}

impl<'a> Search<'a> {
    pub fn new(programs: [&'a Program<'a>; 2], deadline: Instant) -> Search<'a> {
        let functions = programs.map(|program| program.function);
        // Stand-ins for different instructions differ, even if the instructions do the same.
        let [old, new] = functions.map(|function| {
            let opcodes = function.all_insts().map(|inst| function.opcode(inst));
            let from_outside = Property::MAY_LOAD | Property::CALL | Property::SIDE_EFFECTS;
            opcodes
                .filter(|&opcode| opcode.has(from_outside) && !Program::has_semantics(opcode))
                .collect::<FxHashSet<_>>()
        });
        let before = Settings {
            step_limit: 0,
            stand_ins: if new.is_subset(&old) { StandIns::ForInputs } else { StandIns::Unknown },
            tracks_undefined: true,
            is_cautious: true,
        };
        // What the rewrite leaves undefined may be anything, so it may be the fixed pattern.
        let settings = [before, Settings { tracks_undefined: false, ..before }];
        Search {
            programs,
            settings,
            constants: draw::constants(functions),
            seed: 0,
            deadline,
            steps: 0,
        }
    }

    fn replay(&mut self, start: &dyn Start, exec: impl Fn() -> u64) -> Option<(Found, [Run; 2])> {
        /// What setting up a run costs, in steps.
        const OVERHEAD: u64 = 20;
        let mut run = |side: usize| {
            let run = run_from(self.programs[side], start, self.settings[side], None);
            self.steps += (OVERHEAD + run.steps) * u64::from(1 + exec().count_ones() / 4);
            // Stores are compared at the next other event.
            let is_store = |event: &Event| matches!(event.action, Action::Store { .. });
            (exec() != 0 && !run.events.iter().all(is_store)).then_some(run)
        };
        let runs = [run(0)?, run(1)?];
        let found = compare::first_difference(&runs, self.programs[0], start, exec())?;
        Some((found, runs))
    }

    fn replay_exactly(&mut self, inputs: &Inputs) -> Option<(Found, [Run; 2])> {
        let wave_size = self.programs[0].wave_size();
        self.replay(inputs, || inputs.exec(wave_size))
    }

    /// Tries up to `trials` sets of inputs that agree with `given`, for about `steps` steps in all.
    pub fn run(
        &mut self,
        given: Option<&Inputs>,
        trials: u32,
        steps: u64,
    ) -> Option<Counterexample> {
        let (wave_size, end) = (self.programs[0].wave_size(), self.steps + steps);
        let constants = self.constants.clone();
        for _ in 0..trials {
            let draw = Draw::new(self.seed, wave_size, &constants, given);
            // Most inputs that make a loop long make it far too long, so few runs are long.
            let patience = [4, 1, 1, 1, 4, 1, 1, 16, 1, 1, 1][self.seed as usize % 11];
            let step_limit =
                patience * (400 + 2 * self.programs[0].function.inst_capacity() as u64);
            self.settings.iter_mut().for_each(|settings| settings.step_limit = step_limit);
            self.seed += 1;
            if self.replay(&draw, || draw.drawn.borrow().exec(wave_size)).is_some() {
                return self.explain(draw.drawn.into_inner());
            } else if self.steps >= end || Instant::now() >= self.deadline {
                break;
            }
        }
        None
    }

    fn explain(&mut self, inputs: Inputs) -> Option<Counterexample> {
        const SHRINKING_STEPS: u64 = 150_000;
        let (wave_size, end) = (self.programs[0].wave_size(), self.steps + SHRINKING_STEPS);
        let mut still_differs =
            |inputs: &Inputs| (self.steps < end).then(|| self.replay_exactly(inputs).is_some());
        let inputs = shrink::shrink(inputs, wave_size, &mut still_differs);
        let (found, runs) = self.replay_exactly(&inputs)?;
        Some(Counterexample {
            exec: inputs.exec(wave_size),
            origin: origin::origin(self.programs, &inputs, self.settings, &found),
            difference: found.difference,
            needs_stand_ins: runs.iter().any(|run| run.used_stand_ins),
            inputs,
        })
    }
}
