//! Makes a counterexample small enough to read: few lanes, and zeros wherever they will do.

use lanefold_semantics::{Cell, Space};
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

    fn run(&mut self, wave_size: u32) -> Option<()> {
        let lanes: Vec<_> = lanes_of(self.inputs.exec(wave_size)).collect();
        self.remove(&lanes, |inputs, lane| {
            let exec = inputs.exec(wave_size) & !(1 << lane);
            inputs.set_register(reg::EXEC, &[exec]);
        })?;
        let exec = self.inputs.exec(wave_size);
        self.attempt(|inputs| {
            for values in inputs.registers.values_mut().filter(|values| values.len() > 1) {
                lanes_of(!exec)
                    .take_while(|&lane| lane < values.len())
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|lane| values[lane] = 0);
            }
        })?;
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
        let vectors = self.inputs.registers.iter().filter(|(_, values)| values.len() > 1);
        let vectors: Vec<_> = vectors.map(|(&cell, _)| cell).collect();
        self.remove(&vectors, |inputs, cell| {
            inputs
                .registers
                .entry(cell)
                .and_modify(|values| *values = vec![values[exec.trailing_zeros() as usize]]);
        })
    }
}

/// Smaller inputs on which the difference stays. `still_differs` gives none to end the search.
pub(super) fn shrink(
    mut inputs: Inputs,
    wave_size: u32,
    still_differs: &mut dyn FnMut(&Inputs) -> Option<bool>,
) -> Inputs {
    inputs.memory.retain(|_, value| *value != 0);
    let mut shrinker = Shrinker { inputs, still_differs };
    shrinker.run(wave_size);
    shrinker.inputs
}
