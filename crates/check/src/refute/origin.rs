//! Follows a difference back to the instructions at which it starts.

use lanefold_mir::Inst;
use lanefold_semantics::{Cell, Program};
use lanefold_target::op;
use rustc_hash::FxHashMap;

use super::compare::Found;
use crate::interpret::run_from;
use crate::{Bits, Difference, Inputs, Seen, Settings, Traced};

/// A value in the lane that is followed, with the step that wrote it.
#[derive(Clone, Copy)]
struct Flowing {
    cell: Cell,
    bits: Bits,
    from: Option<usize>,
}

struct Taken {
    inst: Inst,
    exec: u64,
    /// Whether it only passes values on.
    is_copy: bool,
    read: Vec<Flowing>,
    constants: Vec<u64>,
}

/// The steps of one run, and for each event the step that caused it.
#[derive(Default)]
struct History {
    steps: Vec<Taken>,
    causes: Vec<usize>,
}

impl History {
    fn of(program: &Program, inputs: &Inputs, settings: Settings, lane: usize) -> History {
        let (mut history, mut writers) = (History::default(), FxHashMap::default());
        let mut tracer = |traced: Traced| {
            let (number, instruction) =
                (history.steps.len(), program.function.inst(traced.step.inst));
            let read = traced.touched.read.iter().filter_map(|(cell, value)| {
                Some(Flowing {
                    cell: *cell,
                    bits: value.in_lane(lane)?,
                    from: writers.get(cell).copied(),
                })
            });
            history.steps.push(Taken {
                inst: traced.step.inst,
                exec: traced.exec,
                is_copy: matches!(
                    instruction.opcode,
                    op::COPY | op::PHI | op::REG_SEQUENCE | op::INSERT_SUBREG
                ),
                read: read.collect(),
                constants: instruction
                    .operands
                    .iter()
                    .filter_map(|operand| Some((operand.imm()? as u32).into()))
                    .collect(),
            });
            let written =
                traced.touched.written.iter().filter(|(_, value)| value.in_lane(lane).is_some());
            writers.extend(written.map(|(cell, _)| (*cell, number)));
            history.causes.extend(traced.events.iter().map(|_| number));
        };
        run_from(program, inputs, settings, Some(&mut tracer));
        history
    }

    /// `value` as it was made, before any copies.
    fn made(&self, mut value: Flowing) -> Flowing {
        while let Some(step) =
            value.from.map(|number| &self.steps[number]).filter(|step| step.is_copy)
            && let Some(&source) =
                step.read.iter().find(|source| source.bits == value.bits && source.from.is_some())
        {
            value = source;
        }
        value
    }

    /// The latest value that step `own` reads and that `other` has no equal of.
    fn unmatched(&self, own: usize, other: &Taken) -> Option<Flowing> {
        let has = |value: u64| {
            other.read.iter().any(|read| read.bits.value == value)
                || other.constants.contains(&value)
        };
        let unmatched = self.steps[own].read.iter().filter(|read| !has(read.bits.value));
        unmatched
            .map(|&read| self.made(read))
            .filter(|read| read.from.is_some())
            .max_by_key(|read| read.from)
    }
}

/// The first pair of values on the way to `found` that differ although their sources do not.
pub(super) fn origin(
    programs: [&Program; 2],
    inputs: &Inputs,
    settings: [Settings; 2],
    found: &Found,
) -> Option<Difference> {
    let lane = found
        .difference
        .lane
        .unwrap_or(inputs.exec(programs[0].wave_size()).trailing_zeros() as usize);
    let histories = [0, 1].map(|side| History::of(programs[side], inputs, settings[side], lane));
    let mut steps =
        [*histories[0].causes.get(found.events[0]?)?, *histories[1].causes.get(found.events[1]?)?];
    let unmatched = |steps: [usize; 2]| {
        [0, 1].map(|side| {
            histories[side].unmatched(steps[side], &histories[1 - side].steps[steps[1 - side]])
        })
    };
    let mut next = match found.cells {
        Some(cells) => [0, 1].map(|side| {
            let read = histories[side].steps[steps[side]]
                .read
                .iter()
                .find(|read| read.cell == cells[side]);
            Some(histories[side].made(*read?))
        }),
        None => unmatched(steps),
    };
    let mut earliest = None;
    while let [Some(old), Some(new)] = next
        && let (Some(first), Some(second)) = (old.from, new.from)
    {
        (steps, earliest) = ([first, second], Some([old, new]));
        next = unmatched(steps);
    }
    let values = earliest?;
    let sides = [0, 1].map(|side| {
        let step = &histories[side].steps[steps[side]];
        Seen { inst: Some(step.inst), exec: step.exec, value: Some(values[side].bits) }
    });
    let is_vector = values.iter().any(|value| value.cell.is_vector());
    Some(Difference {
        subject: programs[0].name_of(values[0].cell),
        lane: is_vector.then_some(lane),
        sides,
    })
}
