//! A wave with concrete registers and memory.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};

use lanefold_mir::Inst;
use lanefold_semantics::float::Float;
use lanefold_semantics::{
    Access, Cell, Domain, Lanes, Machine, Op, Opaque, Program, Reach, Space, Word, ones,
};
use lanefold_target::reg;
use rustc_hash::FxBuildHasher;

use super::inputs::{APERTURES, Start, on_entry};
use super::memory::{Address, Memory};
use super::values::{Bits, Values, lanes_of};
use super::{Action, Event, Outcome, Settings, StandIns, Touched, Value};

/// The bits of a register that nothing has written.
const UNDEFINED: u64 = 0xbad0_f00d;
const FIRST_STACK_OBJECT: u64 = 0x1_0000;
const FIRST_GLOBAL: u64 = 0x7000 << 32;

/// A well-mixed number that depends only on `key`.
pub(crate) fn hash(key: impl Hash) -> u64 {
    fastrand::Rng::with_seed(FxBuildHasher.hash_one(key)).u64(..)
}

#[derive(Default)]
pub(super) struct State {
    /// For each cell, one more than the place of its first lane in `lanes`; 0 until it is used.
    starts: Vec<u32>,
    lanes: Vec<[u32; 2]>,
    pub memory: Memory,
    pub events: Vec<Event>,
    /// Why the run cannot go on.
    pub stop: Option<Outcome>,
    /// What the current step has read and written, while it is traced.
    pub touched: Option<Touched>,
    pub used_stand_ins: bool,
    effects: u64,
}

pub(super) struct Wave<'a> {
    program: &'a Program<'a>,
    start: &'a dyn Start,
    settings: Settings,
    pub values: Values,
    pub state: RefCell<State>,
    pub inst: std::cell::Cell<Option<Inst>>,
    pub exec: std::cell::Cell<u64>,
    all_lanes: u64,
}

impl<'a> Wave<'a> {
    pub fn new(program: &'a Program<'a>, start: &'a dyn Start, settings: Settings) -> Wave<'a> {
        let wave = Wave {
            program,
            start,
            settings,
            values: Values::new(settings.is_cautious),
            state: RefCell::new(State {
                starts: vec![0; program.cell_count()],
                ..State::default()
            }),
            inst: None.into(),
            exec: 0.into(),
            all_lanes: ones(program.wave_size()),
        };
        wave.update_exec();
        wave
    }

    fn undefined_bits(&self) -> Bits {
        Bits {
            value: UNDEFINED,
            unknown: if self.settings.tracks_undefined { ones(32) } else { 0 },
        }
    }

    fn initial(&self, cell: Cell, lane: usize) -> Bits {
        match cell.is_virtual() {
            true => self.undefined_bits(),
            false => Bits::known(on_entry(self.start, self.program, cell, lane).into()),
        }
    }

    /// Calls `access` with the value and the unknown bits of each lane of `cell`.
    fn with_cell<T>(&self, cell: Cell, access: impl FnOnce(&mut [[u32; 2]]) -> T) -> T {
        let state = &mut *self.state.borrow_mut();
        let count = if cell.is_vector() { self.program.wave_size() as usize } else { 1 };
        if state.starts[cell.index()] == 0 {
            state.starts[cell.index()] = state.lanes.len() as u32 + 1;
            let stored = |bits: Bits| {
                [bits.value, bits.unknown].map(|bits| (bits & ones(cell.width())) as u32)
            };
            match cell.is_virtual() {
                true => {
                    state.lanes.resize(state.lanes.len() + count, stored(self.undefined_bits()))
                }
                false => {
                    state.lanes.extend((0..count).map(|lane| stored(self.initial(cell, lane))))
                }
            }
        }
        access(&mut state.lanes[state.starts[cell.index()] as usize - 1..][..count])
    }

    fn update_exec(&self) {
        let [low, high] = [reg::EXEC_LO, reg::EXEC_HI]
            .map(|half| self.with_cell(Cell::of(half), |lanes| lanes[0]));
        let [value, unknown] =
            [0, 1].map(|part| u64::from(high[part]) << 32 | u64::from(low[part]));
        self.exec.set(value & self.all_lanes);
        self.rely_on(unknown & self.all_lanes);
    }

    /// Stops a cautious run if what it does next depends on `unknown` bits.
    pub fn rely_on(&self, unknown: u64) {
        if let (true, Some(inst)) = (self.settings.is_cautious && unknown != 0, self.inst.get()) {
            self.state.borrow_mut().stop.get_or_insert(Outcome::Unspecified(inst));
        }
    }

    fn mask(&self, is_per_lane: bool, lanes: Lanes) -> Option<u64> {
        is_per_lane.then(|| if lanes == Lanes::Active { self.exec.get() } else { self.all_lanes })
    }

    /// A copy of `word` that outlives the step.
    fn kept(&self, word: Word, lanes: Option<u64>) -> Value {
        let bits = lanes_of(lanes.unwrap_or(1)).map(|lane| self.values.get(word, lane)).collect();
        Value { width: word.width(), lanes, bits }
    }

    fn record(&self, action: Action) {
        self.state.borrow_mut().events.push(Event {
            inst: self.inst.get(),
            exec: self.exec.get(),
            action,
        });
    }

    fn resolve(&self, access: Access, lane: usize) -> (Address, u64) {
        let Bits { value, unknown } = self.values.get(access.address, lane);
        let is_within =
            |&(base, ..): &(_, Space, u32)| self.initial(Cell::of(base), 0).value == value >> 32;
        let (space, byte) = match access.space {
            Space::Flat => APERTURES
                .into_iter()
                .find(is_within)
                .map_or((Space::Global, value), |found| (found.1, value & ones(32))),
            space => (space, value),
        };
        (
            Address { space, owner: if space == Space::Private { lane as u8 } else { 0 }, byte },
            unknown,
        )
    }

    fn load_lane(&self, access: Access, lane: usize, width: u32) -> Bits {
        let (address, unknown) = self.resolve(access, lane);
        let bits = self.state.borrow().memory.read(self.start, address, width);
        if unknown == 0 { bits } else { Bits { unknown: ones(width), ..bits } }
    }

    fn store_lane(&self, access: Access, lane: usize, value: Word) {
        let ((address, unknown), width) = (self.resolve(access, lane), value.width());
        let bits = self.values.get(value, lane);
        self.rely_on(unknown);
        self.state.borrow_mut().memory.write(self.start, address, width, bits);
        self.record(Action::Store { lane, address, width, bits });
    }

    /// What stands in for result `number` of an instruction without semantics.
    fn stand_in(&self, instruction: &Opaque, number: usize, lane: usize) -> Bits {
        let inputs: Vec<_> =
            instruction.inputs.iter().map(|&input| self.values.get(input, lane)).collect();
        let values: Vec<_> = inputs.iter().map(|bits| bits.value).collect();
        let moment = if instruction.reach == Reach::Pure { 0 } else { self.state.borrow().effects };
        let noise = hash((instruction.name, instruction.fields, values, moment, number));
        // As a float it lies between 0.5 and 2, which keeps what is made of it finite.
        let value = Float::Single.power_of_two(-1) + (noise & ones(24));
        let is_trusted = self.settings.stand_ins == StandIns::All
            || self.settings.stand_ins == StandIns::ForInputs
                && instruction.reach != Reach::Pure
                && (instruction.reach != Reach::Reads
                    || inputs.iter().all(|bits| bits.unknown == 0));
        Bits { value, unknown: if is_trusted { 0 } else { ones(32) } }
    }
}

impl Domain for Wave<'_> {
    fn apply<'d>(&'d self, op: Op, width: u32, sources: &[Word<'d>]) -> Word<'d> {
        self.values.apply(op, width, sources)
    }
}

impl Machine for Wave<'_> {
    fn read(&self, cell: Cell, lanes: Lanes) -> Word<'_> {
        let mask = self.mask(cell.is_vector(), lanes);
        let word = self.with_cell(cell, |stored| {
            let bits = |lane: usize| Bits {
                value: stored[lane][0].into(),
                unknown: stored[lane][1].into(),
            };
            self.values.make(mask, cell.width(), bits)
        });
        if let Some(touched) = &mut self.state.borrow_mut().touched {
            touched.read.push((cell, self.kept(word, mask)));
        }
        word
    }

    fn write(&self, cell: Cell, value: Word, lanes: Lanes) {
        let mask = self.mask(cell.is_vector(), lanes);
        self.with_cell(cell, |stored| {
            for lane in lanes_of(mask.unwrap_or(1)) {
                let bits = self.values.get(value, lane);
                stored[lane] = [bits.value as u32, bits.unknown as u32];
            }
        });
        if let Some(touched) = &mut self.state.borrow_mut().touched {
            touched.written.push((cell, self.kept(value, mask)));
        }
        if reg::EXEC.units().contains(&cell.index()) {
            self.update_exec();
        }
    }

    fn undefined(&self) -> Word<'_> {
        self.values.make(None, 32, |_| self.undefined_bits())
    }

    fn symbol(&self, name: &str) -> Word<'_> {
        let function = self.program.function;
        let on_stack = || {
            let mut end = FIRST_STACK_OBJECT;
            function.frame.values().find_map(|object| {
                let address = end.checked_next_multiple_of(object.alignment.max(4))?;
                end = address.wrapping_add(object.size.max(4));
                (&function.texts[object.reference] == name).then_some(address)
            })
        };
        let in_memory = || FIRST_GLOBAL + ((hash(name) & ones(16)) << 24);
        Word::constant(self.start.symbol(name).or_else(on_stack).unwrap_or_else(in_memory), 64)
    }

    fn lane_id(&self) -> Word<'_> {
        self.values.make(Some(self.all_lanes), 32, |lane| Bits::known(lane as u64))
    }

    fn ballot<'m>(&'m self, condition: Word<'m>) -> Word<'m> {
        let mask = lanes_of(self.exec.get()).fold(Bits::default(), |mask, lane| {
            let bit = self.values.get(condition, lane).map(|bit| bit << lane);
            Bits { value: mask.value | bit.value, unknown: mask.unknown | bit.unknown }
        });
        self.values.make(None, self.program.wave_size(), |_| mask)
    }

    fn lane_bit<'m>(&'m self, mask: Word<'m>) -> Word<'m> {
        let mask = self.values.get(mask, 0);
        self.values.make(Some(self.exec.get()), 1, |lane| mask.map(|bits| bits >> lane & 1))
    }

    fn read_lane<'m>(&'m self, value: Word<'m>, lane: Word<'m>) -> Word<'m> {
        self.values.make(self.values.lanes(lane), value.width(), |own| {
            let from = self.values.get(lane, own);
            let bits = self.values.get(value, from.value as usize % 64);
            if from.unknown == 0 { bits } else { Bits { unknown: ones(value.width()), ..bits } }
        })
    }

    fn any_zero<'m>(&'m self, value: Word<'m>) -> Word<'m> {
        let sign = 1 << (value.width() - 1);
        self.values.make(self.values.lanes(value), value.width(), |lane| {
            let bits = self.values.get(value, lane);
            let is_free = self.settings.is_cautious && bits.value & !sign == 0;
            Bits { unknown: bits.unknown | if is_free { sign } else { 0 }, ..bits }
        })
    }

    fn load<'m>(&'m self, access: Access<'_, 'm>, width: u32) -> Word<'m> {
        let lanes = self.mask(access.is_per_lane, Lanes::Active);
        self.values.make(lanes, width, |lane| self.load_lane(access, lane, width))
    }

    fn store<'m>(&'m self, access: Access<'_, 'm>, value: Word<'m>) {
        lanes_of(self.exec.get()).for_each(|lane| self.store_lane(access, lane, value));
    }

    fn atomic<'m>(
        &'m self,
        access: Access<'_, 'm>,
        width: u32,
        update: &dyn Fn(Word<'m>) -> Word<'m>,
    ) -> Word<'m> {
        self.values.make(Some(self.exec.get()), width, |lane| {
            let old = self.load_lane(access, lane, width);
            self.store_lane(
                access,
                lane,
                update(self.values.make(Some(1 << lane), width, |_| old)),
            );
            old
        })
    }

    fn opaque<'m>(&'m self, instruction: Opaque<'_, 'm>) -> Vec<Word<'m>> {
        let is_idle = instruction.is_per_lane && self.exec.get() == 0;
        if instruction.reach != Reach::Signal && !is_idle {
            let state = &mut *self.state.borrow_mut();
            state.used_stand_ins = true;
            if self.settings.stand_ins == StandIns::None {
                state.stop = state.stop.or(self.inst.get().map(Outcome::NoSemantics));
            }
        }
        if matches!(instruction.reach, Reach::Effect | Reach::Signal) && !is_idle {
            let active =
                |&input| self.kept(input, self.values.lanes(input).map(|_| self.exec.get()));
            self.record(Action::Effect {
                name: instruction.name.to_owned(),
                is_signal: instruction.reach == Reach::Signal,
                fields: instruction.fields.to_vec(),
                inputs: instruction.inputs.iter().map(active).collect(),
            });
            self.state.borrow_mut().effects += 1;
        }
        let first = self.exec.get().trailing_zeros() as usize % 64;
        let result = |(number, &is_vector): (usize, &bool)| {
            let value =
                |lane| self.stand_in(&instruction, number, if is_vector { lane } else { first });
            self.values.make(self.mask(is_vector, Lanes::Active), 32, value)
        };
        instruction.results.iter().enumerate().map(result).collect()
    }

    fn finish<'m>(&'m self, returns: bool, results: &[(Cell, Word<'m>)]) {
        let kept = |&(cell, word): &(Cell, _)| {
            (cell, self.kept(word, self.mask(cell.is_vector(), Lanes::All)))
        };
        self.record(Action::End { returns, results: results.iter().map(kept).collect() });
    }
}
