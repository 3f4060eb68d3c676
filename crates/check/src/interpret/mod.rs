//! Runs a function on one simulated wave.

mod inputs;
mod memory;
mod values;
mod wave;

use lanefold_mir::Inst;
use lanefold_semantics::{Cell, Flow, Machine, Program, Step, Unsupported};

pub use inputs::Inputs;
pub(crate) use inputs::Start;
pub use memory::Address;
pub(crate) use memory::Memory;
pub use values::{Bits, lanes_of};
use wave::Wave;
pub(crate) use wave::hash;

const STEP_LIMIT: u64 = 10_000_000;

/// What to do at an instruction without semantics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandIns {
    /// Stop.
    None,
    /// Go on, with unknown results.
    Unknown,
    /// Go on. Results that come from outside, as from an image or a call, are a hash of the
    /// instruction's inputs; others are unknown.
    ForInputs,
    /// Go on, with such a hash for all results.
    All,
}

/// How to run.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The most steps to take. Since each [`Event`] is kept, a run also ends after a quarter as
    /// many of those as this or its default allows.
    pub step_limit: u64,
    /// What to do at an instruction without semantics.
    pub stand_ins: StandIns,
    /// Whether the bits of a register that nothing has written count as [unknown](Bits::unknown).
    /// They hold a fixed pattern either way.
    pub tracks_undefined: bool,
    /// Whether the bits of a NaN, and the sign of a zero under `nsz`, count as unknown too, and the
    /// run stops where its course depends on unknown bits.
    pub is_cautious: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            step_limit: STEP_LIMIT,
            stand_ins: StandIns::None,
            tracks_undefined: true,
            is_cautious: false,
        }
    }
}

/// Up to 64 bits, for the wave or for some of its lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// How many bits.
    pub width: u32,
    /// The lanes that have one; none for a scalar.
    pub lanes: Option<u64>,
    /// The bits of each of those lanes, or of the scalar.
    pub bits: Vec<Bits>,
}

impl Value {
    /// What it is in `lane`.
    pub fn in_lane(&self, lane: usize) -> Option<Bits> {
        let number =
            self.lanes.map_or(Some(0), |lanes| lanes_of(lanes).position(|own| own == lane));
        Some(self.bits[number?])
    }
}

/// Something that can be seen from outside a wave.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Action {
    /// One lane stores up to 32 bits, or up to 64 with an atomic.
    Store { lane: usize, address: Address, width: u32, bits: Bits },
    /// An effect without semantics, or a signal such as a barrier, with what it is given.
    Effect { name: String, is_signal: bool, fields: Vec<i64>, inputs: Vec<Value> },
    /// The function ends. Its results are the operands of its last instruction, dword by dword, and
    /// then what it has to preserve for a caller.
    End { returns: bool, results: Vec<(Cell, Value)> },
}

/// An action with its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The instruction; none if the function ran off its end.
    pub inst: Option<Inst>,
    /// The exec mask there.
    pub exec: u64,
    /// What happened.
    pub action: Action,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The function ended.
    Ended,
    /// It was at this instruction when it had used up its steps.
    StepLimit(Inst),
    /// This instruction has no semantics.
    NoSemantics(Inst),
    /// The course of a cautious run depends on unknown bits here.
    Unspecified(Inst),
}

/// The cells that one step read and wrote.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Touched {
    pub read: Vec<(Cell, Value)>,
    pub written: Vec<(Cell, Value)>,
}

/// One step of a run.
#[derive(Clone, Debug)]
pub struct Traced<'a> {
    /// The step.
    pub step: Step,
    /// The exec mask before it.
    pub exec: u64,
    /// What it read and wrote.
    pub touched: Touched,
    /// What it did that can be seen from outside.
    pub events: &'a [Event],
}

/// What a function did.
#[derive(Clone, Debug)]
pub struct Run {
    /// Why it stopped.
    pub outcome: Outcome,
    /// What could be seen, in order.
    pub events: Vec<Event>,
    /// How many steps it took.
    pub steps: u64,
    /// Whether it went past an instruction without semantics.
    pub used_stand_ins: bool,
    memory: Memory,
}

impl Run {
    /// `width` bits of memory, up to 64, as the run left them. `inputs` are those that it was
    /// given.
    pub fn memory(&self, inputs: &Inputs, address: Address, width: u32) -> Bits {
        self.memory.read(inputs, address, width)
    }
}

/// Runs `program` from `inputs`, and shows each step to `tracer`.
pub fn interpret(
    program: &Program,
    inputs: &Inputs,
    settings: Settings,
    tracer: Option<&mut dyn FnMut(Traced)>,
) -> Run {
    run_from(program, inputs, settings, tracer)
}

pub(crate) fn run_from(
    program: &Program,
    start: &dyn Start,
    settings: Settings,
    mut tracer: Option<&mut dyn FnMut(Traced)>,
) -> Run {
    let wave = Wave::new(program, start, settings);
    let (mut steps, mut block) = (0, program.function.blocks().next());
    let event_limit = settings.step_limit.max(STEP_LIMIT) / 4;
    let outcome = 'blocks: loop {
        let Some(current) = block else {
            wave.inst.set(None);
            wave.finish(false, &[]);
            break Outcome::Ended;
        };
        block = program.falls_to(current);
        for &step in program.steps(current) {
            if steps == settings.step_limit
                || wave.state.borrow().events.len() as u64 >= event_limit
            {
                break 'blocks Outcome::StepLimit(step.inst);
            }
            steps += 1;
            let (flow, stop) = take(program, &wave, step, &mut tracer);
            match (flow, stop) {
                (Err(Unsupported(inst)), _) => break 'blocks Outcome::NoSemantics(inst),
                (_, Some(outcome)) => break 'blocks outcome,
                (Ok(Flow::End), _) => break 'blocks Outcome::Ended,
                (Ok(Flow::Branch { condition, target }), _)
                    if wave.values.get(condition, 0).value == 1 =>
                {
                    block = Some(target);
                    break;
                }
                _ => {}
            }
        }
    };
    let state = wave.state.into_inner();
    Run {
        outcome,
        events: state.events,
        steps,
        used_stand_ins: state.used_stand_ins,
        memory: state.memory,
    }
}

fn take<'w>(
    program: &Program,
    wave: &'w Wave,
    step: Step,
    tracer: &mut Option<&mut dyn FnMut(Traced)>,
) -> (Result<Flow<'w>, Unsupported>, Option<Outcome>) {
    wave.values.clear();
    wave.inst.set(Some(step.inst));
    let (exec, earlier_events) = (wave.exec.get(), wave.state.borrow().events.len());
    wave.state.borrow_mut().touched = tracer.is_some().then(Touched::default);
    let flow = program.take(step, wave);
    if let Ok(Flow::Branch { condition, .. }) = flow {
        wave.rely_on(wave.values.get(condition, 0).unknown);
    }
    let state = &mut *wave.state.borrow_mut();
    if state.stop.is_some() {
        state.events.truncate(earlier_events);
    } else if let (Some(tracer), Some(touched)) = (tracer, state.touched.take()) {
        tracer(Traced { step, exec, touched, events: &state.events[earlier_events..] });
    }
    (flow, state.stop)
}
