//! What a run did, in the names and lines of its file.

use std::cell::OnceCell;

use lanefold_check::{
    Action, Address, Bits, Cell, Event, Inputs, Outcome, Program, Run, Space, Traced, Value,
};
use lanefold_mir::{Inst, print_instruction};
use lanefold_target::reg;

use super::Buffer;
use crate::Diagnostic;
use crate::diagnostic::Lines;

/// One dword of a register, with its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    /// Such as `$vgpr3` or `%7.sub1`.
    pub name: String,
    /// What it holds.
    pub value: Value,
}

/// What one lane stored: up to 32 bits, or up to 64 with an atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Store {
    /// The line of the instruction.
    pub line: usize,
    pub lane: usize,
    pub address: Address,
    pub width: u32,
    pub bits: Bits,
}

/// An effect that was not carried out, because it has no semantics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// The line of the instruction.
    pub line: usize,
    /// Its opcode.
    pub name: String,
    /// The dwords that it was given.
    pub inputs: Vec<Value>,
}

/// An instruction that has just run.
#[derive(Clone, Debug)]
pub struct TracedStep {
    /// Its line.
    pub line: usize,
    /// Its text, without memory operands.
    pub instruction: String,
    /// The exec mask before it.
    pub exec: u64,
    /// How many lanes the wave has.
    pub wave_size: u32,
    /// The registers that it wrote.
    pub written: Vec<Named>,
    /// What it stored.
    pub stores: Vec<Store>,
}

/// Why a function did not reach its end, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It used up its steps.
    StepLimit(Diagnostic),
    /// An instruction has no semantics.
    NoSemantics(Diagnostic),
    /// The course of a cautious run depends on undefined bits.
    Unspecified(Diagnostic),
}

impl Stop {
    /// The message, with the instruction's place.
    pub fn diagnostic(&self) -> &Diagnostic {
        let (Stop::StepLimit(place) | Stop::NoSemantics(place) | Stop::Unspecified(place)) = self;
        place
    }
}

/// What a function did. It displays as the report of `lanefold run`.
#[derive(Clone, Debug)]
pub struct Execution {
    /// Its name.
    pub function: String,
    /// Why it did not reach its end, if it did not.
    pub stop: Option<Stop>,
    /// How many steps it took.
    pub steps: u64,
    /// If it was launched, the number of waves in its group, of which only this one ran.
    pub waves: Option<u32>,
    /// Whether some values are stand-ins for those of instructions without semantics.
    pub used_stand_ins: bool,
    /// The operands of its last instruction, and what it failed to preserve for a caller.
    pub results: Vec<Named>,
    /// Each buffer, with its elements at the end.
    pub buffers: Vec<(Buffer, Vec<Bits>)>,
    /// All stores, in order.
    pub stores: Vec<Store>,
    /// The effects without semantics, in order.
    pub effects: Vec<Effect>,
}

pub(super) struct Describer<'a> {
    file: &'a str,
    source: &'a str,
    program: &'a Program<'a>,
    lines: OnceCell<Lines>,
}

impl<'a> Describer<'a> {
    pub fn new(file: &'a str, source: &'a str, program: &'a Program<'a>) -> Describer<'a> {
        Describer { file, source, program, lines: OnceCell::new() }
    }

    fn line(&self, inst: Inst) -> usize {
        let offset = self.program.function.source_of(inst);
        self.lines.get_or_init(|| Lines::of(self.source)).number_at(offset)
    }

    fn named(&self, (cell, value): &(Cell, Value)) -> Named {
        Named { name: self.program.name_of(*cell), value: value.clone() }
    }

    fn stores(&self, events: &[Event]) -> Vec<Store> {
        let store = |event: &Event| {
            let Action::Store { lane, address, width, bits } = event.action else { return None };
            Some(Store { line: self.line(event.inst?), lane, address, width, bits })
        };
        events.iter().filter_map(store).collect()
    }

    /// Nothing for the copies that feed a PHI.
    pub fn step(&self, traced: Traced) -> Option<TracedStep> {
        self.program.is_instruction(traced.step).then(|| {
            let mut instruction = print_instruction(self.program.function, traced.step.inst);
            instruction.truncate(instruction.find(" :: ").unwrap_or(instruction.len()));
            TracedStep {
                line: self.line(traced.step.inst),
                instruction,
                exec: traced.exec,
                wave_size: self.program.wave_size(),
                written: traced.touched.written.iter().map(|write| self.named(write)).collect(),
                stores: self.stores(traced.events),
            }
        })
    }

    fn stop(&self, run: &Run) -> Option<Stop> {
        let function = self.program.function;
        let at =
            |inst, cause| Diagnostic::new(self.file, self.source, function.source_of(inst), cause);
        Some(match run.outcome {
            Outcome::Ended => return None,
            Outcome::StepLimit(inst) => Stop::StepLimit(at(
                inst,
                format!(
                    "still running after {} steps and {} stores or effects",
                    run.steps,
                    run.events.len()
                ),
            )),
            Outcome::NoSemantics(inst) => Stop::NoSemantics(at(
                inst,
                format!("this {} has no semantics", function.opcode(inst)),
            )),
            Outcome::Unspecified(inst) => {
                Stop::Unspecified(at(inst, "what happens here depends on undefined bits".into()))
            }
        })
    }

    fn is_as_on_entry(&self, inputs: &Inputs, (cell, value): &(Cell, Value)) -> bool {
        value.bits.iter().enumerate().all(|(lane, bits)| {
            *bits == Bits::known(inputs.on_entry(self.program, *cell, lane).into())
        })
    }

    fn results(&self, run: &Run, inputs: &Inputs) -> Vec<Named> {
        let Some(Event { action: Action::End { returns, results }, .. }) = run.events.last() else {
            return Vec::new();
        };
        // What is preserved for a caller starts with exec.
        let preserved = results.iter().rposition(|(cell, _)| *cell == Cell::of(reg::EXEC_LO));
        let (own, preserved) =
            results.split_at(preserved.filter(|_| *returns).unwrap_or(results.len()));
        let changed = preserved.iter().filter(|result| !self.is_as_on_entry(inputs, result));
        own.iter().chain(changed).map(|result| self.named(result)).collect()
    }

    pub fn execution(
        &self,
        run: &Run,
        inputs: &Inputs,
        buffers: &[Buffer],
        waves: Option<u32>,
    ) -> Execution {
        let contents = |buffer: &Buffer| {
            let start = Address { space: Space::Global, owner: 0, byte: buffer.address };
            let offsets = (0..).step_by(buffer.element.bytes()).take(buffer.values.len());
            let read = |offset| run.memory(inputs, start.plus(offset), buffer.element.bits());
            (buffer.clone(), offsets.map(read).collect())
        };
        let effect = |event: &Event| match &event.action {
            Action::Effect { name, is_signal: false, inputs, .. } => {
                let line = self.line(event.inst?);
                Some(Effect { line, name: name.clone(), inputs: inputs.clone() })
            }
            _ => None,
        };
        Execution {
            function: self.program.function.name.clone(),
            stop: self.stop(run),
            steps: run.steps,
            waves,
            used_stand_ins: run.used_stand_ins,
            results: self.results(run, inputs),
            buffers: buffers.iter().map(contents).collect(),
            stores: self.stores(&run.events),
            effects: run.events.iter().filter_map(effect).collect(),
        }
    }
}
