//! Telling two functions apart by running them, with none of the checker's own search or judgement.

use fastrand::Rng;
use lanefold_check::{
    Action, Bits, Cell, Inputs, Outcome, Program, Run, Settings, Space, StandIns, Value, interpret,
};
use lanefold_mir::Function;
use lanefold_target::{Bank, reg};

fn dword(rng: &mut Rng, is_small: bool) -> u32 {
    const EDGES: [u32; 8] =
        [0, 1, u32::MAX, 1 << 31, 0x3f80_0000, 0xbf00_0000, 0x3800_3c00, 0x7fc0_0000];
    match rng.u8(..4) {
        _ if is_small => rng.u32(..32) * rng.u32(..2),
        0 => EDGES[rng.usize(..EDGES.len())],
        // A float near 1, as an f32 and in both halves.
        1 => rng.u32(..) & 0x81ff_87ff | 0x3e00_3800,
        _ => rng.u32(..),
    }
}

fn inputs(functions: [&Function; 2], rng: &mut Rng) -> Inputs {
    let mut inputs = Inputs::default();
    // Small numbers make addresses meet, and reach the memory that is filled.
    let is_small = rng.u8(..4) == 0;
    let entries = functions.map(|function| &function[function.blocks().next().expect("a block")]);
    let registers = entries.iter().flat_map(|entry| &entry.live_ins).map(|live_in| live_in.reg);
    for register in registers.chain([reg::M0]) {
        let lanes = if register.bank() == Bank::Scalar { 1 } else { 64 };
        for cell in Cell::all_of(register) {
            inputs.registers.insert(cell, (0..lanes).map(|_| dword(rng, is_small)).collect());
        }
    }
    for address in (0..96).step_by(4).filter(|_| is_small) {
        inputs.memory.insert((Space::Global, address), rng.u32(..));
        inputs.memory.insert((Space::Local, address), rng.u32(..));
    }
    let exec = [u64::MAX, rng.u64(..), rng.u64(..) & rng.u64(..) & rng.u64(..), 0][rng.usize(..4)];
    inputs.set_register(functions[0].subtarget().exec(), &[exec | 1 << rng.u8(..32)]);
    inputs
}

fn differ(a: Bits, b: Bits) -> bool {
    (a.value ^ b.value) & !(a.unknown | b.unknown) != 0
}

fn values_differ(a: &Value, b: &Value) -> bool {
    let in_lane = |lane| a.in_lane(lane).zip(b.in_lane(lane)).is_some_and(|(a, b)| differ(a, b));
    (0..64).any(in_lane)
}

fn runs_differ(runs: [&Run; 2], inputs: &Inputs) -> bool {
    let in_memory = runs.iter().flat_map(|run| &run.events).any(|event| match event.action {
        Action::Store { address, width, .. } => {
            differ(runs[0].memory(inputs, address, width), runs[1].memory(inputs, address, width))
        }
        _ => false,
    });
    let in_results = match runs.map(|run| run.events.last().map(|event| &event.action)) {
        [Some(Action::End { results: old, .. }), Some(Action::End { results: new, .. })] => {
            old.len() == new.len() && old.iter().zip(new).any(|(a, b)| values_differ(&a.1, &b.1))
        }
        _ => false,
    };
    in_memory || in_results
}

/// Whether, on one of `trials` random inputs, both end with bits in memory or in a result that are
/// defined and are not the same.
pub(crate) fn can_tell_apart(before: &Function, after: &Function, trials: u32, seed: u64) -> bool {
    if trials == 0 {
        return false;
    }
    let settings = Settings {
        step_limit: 5000,
        stand_ins: StandIns::Unknown,
        is_cautious: true,
        ..Settings::default()
    };
    let (programs, mut rng) = ([before, after].map(Program::new), Rng::with_seed(seed));
    (0..trials).any(|_| {
        let inputs = inputs([before, after], &mut rng);
        let runs = programs.each_ref().map(|program| interpret(program, &inputs, settings, None));
        runs.iter().all(|run| run.outcome == Outcome::Ended)
            && runs_differ(runs.each_ref(), &inputs)
    })
}
