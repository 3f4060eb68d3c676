//! Makes a counterexample small enough to read: few lanes, and zeros wherever they will do.

use lanefold_semantics::{Cell, Space, ones};
use lanefold_target::reg;

use crate::{Inputs, lanes_of};

/// One input that can be left out.
#[derive(Clone, Copy)]
enum Item {
    Register(Cell),
    Memory((Space, u64)),
}

fn is_exec(cell: Cell) -> bool {
    Cell::all_of(reg::EXEC).any(|exec| exec == cell)
}

struct Shrinker<'a> {
    inputs: Inputs,
    still_differs: &'a mut dyn FnMut(&Inputs) -> Option<bool>,
}

impl Shrinker<'_> {
    /// Makes `change` if the difference stays. Gives none once there is no time for more.
    fn attempt(&mut self, change: impl FnOnce(&mut Inputs)) -> Option<bool> {
        let mut smaller = self.inputs.clone();
        change(&mut smaller);
        let is_kept = smaller == self.inputs || (self.still_differs)(&smaller)?;
        if is_kept {
            self.inputs = smaller;
        }
        Some(is_kept)
    }

    /// Takes away as many of `items` as it can, in ever smaller groups.
    fn remove<T: Copy>(&mut self, items: &[T], remove: impl Fn(&mut Inputs, T)) -> Option<()> {
        let mut groups = std::collections::VecDeque::from([items]);
        while let Some(group) = groups.pop_front() {
            if !self.attempt(|inputs| group.iter().for_each(|&item| remove(inputs, item)))?
                && group.len() > 1
            {
                let (first, second) = group.split_at(group.len() / 2);
                groups.extend([second, first]);
            }
        }
        Some(())
    }

    /// Leaves the fewest lanes, and makes them the first ones.
    fn fewer_lanes(&mut self, wave_size: u32) -> Option<()> {
        let lanes: Vec<_> = lanes_of(self.inputs.exec(wave_size)).collect();
        self.remove(&lanes, |inputs, lane| {
            let exec = inputs.exec(wave_size) & !(1 << lane);
            inputs.set_register(reg::EXEC, &[exec]);
        })?;
        let exec = self.inputs.exec(wave_size);
        let is_moved = self.attempt(|inputs| {
            each_vector(inputs, |values| {
                lanes_of(exec).map(|lane| values[lane]).chain([0]).collect()
            });
            inputs.set_register(reg::EXEC, &[ones(exec.count_ones())]);
        })?;
        let keep_active = |values: &[u32]| {
            (0..).zip(values).map(|(lane, value)| value * (exec >> lane & 1) as u32).collect()
        };
        if !is_moved {
            self.attempt(|inputs| each_vector(inputs, keep_active))?;
        }
        Some(())
    }

    fn fewer_values(&mut self, first_lane: usize) -> Option<()> {
        let registers = self
            .inputs
            .registers
            .keys()
            .filter(|&&cell| !is_exec(cell))
            .map(|&cell| Item::Register(cell));
        let items: Vec<_> =
            registers.chain(self.inputs.memory.keys().map(|&key| Item::Memory(key))).collect();
        self.remove(&items, |inputs, item| match item {
            Item::Register(cell) => _ = inputs.registers.remove(&cell),
            Item::Memory(key) => _ = inputs.memory.remove(&key),
        })?;
        let cells: Vec<_> =
            self.inputs.registers.keys().copied().filter(|&cell| !is_exec(cell)).collect();
        self.remove(&cells, |inputs, cell| {
            inputs
                .registers
                .entry(cell)
                .and_modify(|values| *values = vec![values[first_lane.min(values.len() - 1)]]);
        })?;
        // Small numbers and plain floats are easier to follow.
        const PLAIN: [u32; 7] = [1, 2, 3, 0x10, 0x3f80_0000, 0x1_0000, u32::MAX];
        for cell in cells {
            for lane in 0..self.inputs.registers[&cell].len().min(4) {
                let old = self.inputs.registers[&cell][lane];
                for plain in PLAIN.into_iter().take_while(|&plain| old != 0 && plain != old) {
                    let change = |inputs: &mut Inputs| {
                        _ = inputs.registers.entry(cell).and_modify(|values| values[lane] = plain)
                    };
                    if self.attempt(change)? {
                        break;
                    }
                }
            }
        }
        Some(())
    }
}

/// Replaces the lanes of each register that has several.
fn each_vector(inputs: &mut Inputs, change: impl Fn(&[u32]) -> Vec<u32>) {
    let vectors = inputs.registers.values_mut().filter(|values| values.len() > 1);
    vectors.for_each(|values| *values = change(values));
}

/// Smaller inputs on which the difference stays. `still_differs` gives none to end the search.
pub(super) fn shrink(
    mut inputs: Inputs,
    wave_size: u32,
    still_differs: &mut dyn FnMut(&Inputs) -> Option<bool>,
) -> Inputs {
    inputs.memory.retain(|_, value| *value != 0);
    let mut shrinker = Shrinker { inputs, still_differs };
    shrinker.fewer_lanes(wave_size);
    shrinker.fewer_values(shrinker.inputs.exec(wave_size).trailing_zeros() as usize);
    shrinker.inputs
}
