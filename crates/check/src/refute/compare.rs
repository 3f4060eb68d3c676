//! The first difference between two runs that could be seen from outside.
//!
//! Memory is compared by its contents, wherever a wave has another effect or ends: the order of the
//! stores in between cannot be seen. Bits that are unknown in either run do not count.

use lanefold_semantics::{Cell, Program};
use rustc_hash::FxHashMap;

use crate::interpret::{Memory, Start};
use crate::{Action, Address, Bits, Difference, Event, Run, Seen, Value, lanes_of};

/// A difference, with the numbers of the events that show it and the cell of a result.
pub(super) struct Found {
    pub difference: Difference,
    pub events: [Option<usize>; 2],
    pub cells: Option<[Cell; 2]>,
}

/// One run, as far as it has been compared.
struct Progress<'a> {
    events: &'a [Event],
    next: usize,
    memory: Memory,
    /// For each byte that has been stored since the last comparison, the last event that did.
    stored: FxHashMap<Address, usize>,
}

impl Progress<'_> {
    /// Goes through the stores up to the next other event, and gives its number.
    fn advance(&mut self, start: &dyn Start) -> Option<usize> {
        self.stored.clear();
        loop {
            let number = self.next;
            self.next += 1;
            let Action::Store { address, width, bits, .. } = self.events.get(number)?.action else {
                return Some(number);
            };
            self.memory.write(start, address, width, bits);
            self.stored.extend((0..u64::from(width / 8)).map(|byte| (address.plus(byte), number)));
        }
    }

    fn seen(&self, event: Option<usize>, value: Option<Bits>) -> Seen {
        let event = event.map(|number| &self.events[number]);
        Seen {
            inst: event.and_then(|event| event.inst),
            exec: event.map_or(0, |event| event.exec),
            value,
        }
    }
}

fn memory_difference(runs: &[Progress; 2], start: &dyn Start) -> Option<Found> {
    let differs = |address: Address| {
        let [old, new] = runs.each_ref().map(|run| run.memory.read(start, address, 8));
        old.difference(new) != 0
    };
    let stored = runs.iter().enumerate().flat_map(|(side, run)| {
        run.stored.iter().map(move |(&byte, &number)| (number, side, byte))
    });
    let (number, side, byte) = stored.filter(|&(.., byte)| differs(byte)).min()?;
    let Action::Store { lane, address, width, .. } = runs[side].events[number].action else {
        return None;
    };
    let events = runs.each_ref().map(|run| run.stored.get(&byte).copied());
    let sides = [0, 1].map(|side| {
        runs[side].seen(events[side], Some(runs[side].memory.read(start, address, width)))
    });
    let subject = format!("{} memory at {:#x}", address.space, address.byte);
    Some(Found { difference: Difference { subject, lane: Some(lane), sides }, events, cells: None })
}

/// The first lane in which two values differ, trying those of `preferred` first, and their bits.
fn value_difference(values: [&Value; 2], preferred: u64) -> Option<(Option<usize>, [Bits; 2])> {
    let lanes = values.iter().filter_map(|value| value.lanes).reduce(|a, b| a & b);
    let all = lanes.unwrap_or(1);
    lanes_of(all & preferred).chain(lanes_of(all & !preferred)).find_map(|lane| {
        let bits = [values[0].in_lane(lane)?, values[1].in_lane(lane)?];
        let differs = values[0].width == values[1].width && bits[0].difference(bits[1]) != 0;
        differs.then_some((lanes.map(|_| lane), bits))
    })
}

/// Compares two events that are no stores. The outer `None` says that they cannot be compared.
fn event_difference(
    runs: &[Progress; 2],
    numbers: [usize; 2],
    before: &Program,
    exec: u64,
) -> Option<Option<Found>> {
    let found = |subject: String, lane, values: [Option<Bits>; 2], cells| {
        let sides = [0, 1].map(|side| runs[side].seen(Some(numbers[side]), values[side]));
        Found { difference: Difference { subject, lane, sides }, events: numbers.map(Some), cells }
    };
    Some(match [0, 1].map(|side| &runs[side].events[numbers[side]].action) {
        [Action::End { returns, results: old }, Action::End { returns: other, results: new }]
            if returns == other =>
        {
            let mut pairs = old.iter().zip(new).filter(|_| old.len() == new.len());
            pairs.find_map(|((cell, old), (other, new))| {
                let (lane, bits) = value_difference([old, new], exec)?;
                Some(found(
                    format!("the result {}", before.name_of(*cell)),
                    lane,
                    bits.map(Some),
                    Some([*cell, *other]),
                ))
            })
        }
        [
            Action::Effect { name, fields, inputs: old, is_signal },
            Action::Effect { name: other, fields: others, inputs: new, .. },
        ] if name == other && (fields == others || *is_signal) && old.len() == new.len() => {
            (1..).zip(old.iter().zip(new)).find_map(|(number, (old, new))| {
                let (lane, bits) = value_difference([old, new], exec)?;
                Some(found(format!("input dword {number} of {name}"), lane, bits.map(Some), None))
            })
        }
        // Two different instructions without semantics might do the same.
        [Action::Effect { .. }, Action::Effect { .. }] => return None,
        _ => Some(found("what the wave does next".to_owned(), None, [None; 2], None)),
    })
}

/// The first difference between `runs`, which both began at `start` with `exec`.
pub(super) fn first_difference(
    runs: &[Run; 2],
    before: &Program,
    start: &dyn Start,
    exec: u64,
) -> Option<Found> {
    let progress = |run| Progress {
        events: run,
        next: 0,
        memory: Memory::default(),
        stored: FxHashMap::default(),
    };
    let mut runs = runs.each_ref().map(|run| progress(&run.events));
    loop {
        let numbers = [runs[0].advance(start)?, runs[1].advance(start)?];
        let in_event = event_difference(&runs, numbers, before, exec)?;
        if let Some(found) = memory_difference(&runs, start).or(in_event) {
            return Some(found);
        }
    }
}
