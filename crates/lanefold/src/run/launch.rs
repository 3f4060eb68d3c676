//! What the hardware and the HSA runtime set up before a kernel's wave starts.

use std::array;

use lanefold_check::{Cell, Inputs, Program, Space};
use lanefold_mir::{ArgumentInfo, ArgumentRegister};
use lanefold_semantics::ones;
use lanefold_target::{Os, PhysReg, feature, reg};

use super::{Argument, Launch};

const ARGUMENTS: u64 = 1 << 32;
const DISPATCH_PACKET: u64 = 2 << 32;
const QUEUE: u64 = 3 << 32;
const MAX_GROUP_ITEMS: u32 = 1024;

/// A launch of one kernel, with its defaults filled in.
pub(super) struct Dispatch<'a> {
    launch: &'a Launch,
    program: &'a Program<'a>,
    info: &'a ArgumentInfo,
    size: [u32; 3],
    groups: [u32; 3],
}

fn triple([x, y, z]: [u32; 3]) -> String {
    format!("{x},{y},{z}")
}

fn put(inputs: &mut Inputs, address: u64, bytes: usize, values: &[u32]) {
    for (number, value) in values.iter().enumerate() {
        let address = address + (number * bytes) as u64;
        inputs.set_bytes(Space::Global, address, &value.to_le_bytes()[..bytes]);
    }
}

impl<'a> Dispatch<'a> {
    pub fn new(
        launch: &'a Launch,
        program: &'a Program<'a>,
        info: &'a ArgumentInfo,
        required_size: Option<[u32; 3]>,
    ) -> Result<Dispatch<'a>, String> {
        let size = launch.group_size.or(required_size).unwrap_or([program.wave_size(), 1, 1]);
        let groups = launch.groups.unwrap_or(launch.group.map(|id| id.saturating_add(1)));
        let items = size.into_iter().fold(1, u32::saturating_mul);
        let waves = items.div_ceil(program.wave_size());
        if let Some(required) = required_size.filter(|&required| required != size) {
            Err(format!("the kernel requires the group size {}", triple(required)))
        } else if !(1..=MAX_GROUP_ITEMS).contains(&items) {
            Err(format!("a group has 1 to {MAX_GROUP_ITEMS} work-items, not {}", triple(size)))
        } else if (0..3).any(|axis| launch.group[axis] >= groups[axis]) {
            let (group, groups) = (triple(launch.group), triple(groups));
            Err(format!("the group {group} is outside a grid of {groups} groups"))
        } else if (0..3).any(|axis| size[axis].checked_mul(groups[axis]).is_none()) {
            Err("the grid has 2^32 or more work-items along one axis".into())
        } else if launch.wave >= waves {
            Err(format!("there is no wave {}: a group of {items} has {waves}", launch.wave))
        } else {
            Ok(Dispatch { launch, program, info, size, groups })
        }
    }

    /// How many waves a group has.
    pub fn waves(&self) -> u32 {
        self.size.iter().product::<u32>().div_ceil(self.program.wave_size())
    }

    /// The registers and memory on entry.
    pub fn inputs(&self) -> Result<Inputs, String> {
        let mut inputs = Inputs::default();
        let (bytes, lds_bytes) = self.explicit_arguments()?;
        let grid: [u32; 3] = array::from_fn(|axis| self.size[axis] * self.groups[axis]);
        let dimensions = grid.iter().rposition(|&items| items > 1).unwrap_or(0) as u32 + 1;

        let mut start = ARGUMENTS;
        // Without an operating system, the sizes of the grid come before the arguments.
        if self.program.function.subtarget().os() == Os::None {
            put(&mut inputs, start, 4, [self.groups, grid, self.size].as_flattened());
            start += 36;
        }
        inputs.set_bytes(Space::Global, start, &bytes);

        // The hidden arguments, as code object versions 5 and 6 lay them out.
        let own_bytes = self.info.explicit_bytes.max(bytes.len() as u64).min(1 << 31);
        let hidden = start + own_bytes.next_multiple_of(8);
        put(&mut inputs, hidden, 4, &self.groups);
        put(&mut inputs, hidden + 12, 2, &self.size);
        put(&mut inputs, hidden + 64, 2, &[dimensions]);
        put(&mut inputs, hidden + 120, 4, &[lds_bytes.wrapping_sub(self.info.lds_bytes as u32)]);

        put(&mut inputs, DISPATCH_PACKET + 2, 2, &[dimensions]);
        put(&mut inputs, DISPATCH_PACKET + 4, 2, &self.size);
        put(&mut inputs, DISPATCH_PACKET + 12, 4, &grid);
        put(&mut inputs, DISPATCH_PACKET + 28, 4, &[lds_bytes]);
        inputs.set_bytes(Space::Global, DISPATCH_PACKET + 40, &ARGUMENTS.to_le_bytes());

        self.set_registers(&mut inputs, hidden);
        Ok(inputs)
    }

    /// The bytes of the kernel's own arguments, and the size of LDS with what they add to it.
    fn explicit_arguments(&self) -> Result<(Vec<u8>, u32), String> {
        let (mut bytes, mut lds_end) = (Vec::new(), self.info.lds_bytes as u32);
        for argument in &self.launch.arguments {
            let value = match *argument {
                Argument::Value(ref value) => value.clone(),
                Argument::Local(size) => {
                    let start = lds_end.checked_next_multiple_of(16);
                    let end = start.and_then(|start| start.checked_add(size));
                    lds_end = end.ok_or("the `local:` arguments do not fit in LDS")?;
                    (lds_end - size).to_le_bytes().into()
                }
            };
            // A vector of three takes the room of four.
            let room = value.len().next_power_of_two();
            let start = bytes.len().next_multiple_of(room);
            bytes.resize(start + room, 0);
            bytes[start..][..value.len()].copy_from_slice(&value);
        }
        let (given, wanted) = (bytes.len() as u64, self.info.explicit_bytes);
        if given != 0 && wanted != 0 && given != wanted {
            return Err(format!(
                "the arguments take {given} bytes, but the kernel's take {wanted}"
            ));
        }
        Ok((bytes, lds_end))
    }

    fn set_registers(&self, inputs: &mut Inputs, hidden: u64) {
        let (lanes, [width, height, depth]) = (self.program.wave_size(), self.size);
        let first = self.launch.wave * lanes;
        let items = first..(width * height * depth).min(first + lanes);
        let ids = |axis: usize| {
            let id = |item: u32| [item % width, item / width % height, item / width / height][axis];
            (first..first + lanes).map(|item| id(item).into()).collect()
        };
        let [x, y, z] = self.launch.group.map(u64::from);
        inputs.set_register(reg::EXEC, &[ones(items.len() as u32)]);

        // The hardware always gives a kernel its first id, whatever the header lists.
        let always = ArgumentRegister { name: "workItemIDX", register: reg::VGPR0, mask: None };
        let always = self.info.is_entry.then_some(&always);
        for argument in always.into_iter().chain(&self.info.registers) {
            let mut values: Vec<u64> = match argument.name {
                "dispatchPtr" => vec![DISPATCH_PACKET],
                "queuePtr" => vec![QUEUE],
                "kernargSegmentPtr" => vec![ARGUMENTS],
                "implicitArgPtr" => vec![hidden],
                "workGroupIDX" => vec![x],
                "workGroupIDY" => vec![y],
                "workGroupIDZ" => vec![z],
                "workItemIDX" => ids(0),
                "workItemIDY" => ids(1),
                "workItemIDZ" => ids(2),
                "firstKernArgPreloadReg" => {
                    self.preload(inputs, argument.register);
                    continue;
                }
                _ => continue,
            };
            if let Some(mask) = argument.mask.filter(|&mask| mask != 0) {
                let old = inputs.registers.get(&Cell::of(argument.register));
                for (lane, value) in values.iter_mut().enumerate() {
                    let old = old.and_then(|old| old.get(lane)).map_or(0, |&old| u64::from(old));
                    *value = old & !mask | *value << mask.trailing_zeros() & mask;
                }
            }
            inputs.set_register(argument.register, &values);
        }

        if self.program.function.subtarget().has(feature::ARCHITECTED_SGPRS) {
            let wave = u64::from(self.launch.wave) << 25;
            for (name, value) in [("ttmp7", z << 16 | y & 0xffff), ("ttmp8", wave), ("ttmp9", x)] {
                let register = PhysReg::from_name(name).expect("a trap register");
                inputs.set_register(register, &[value]);
            }
        }
    }

    fn preload(&self, inputs: &mut Inputs, first: PhysReg) {
        let registers = (0..self.info.preloaded_dwords).map_while(|n| first.tuple_at(n as u32, 1));
        for (register, address) in registers.zip((ARGUMENTS..).step_by(4)) {
            let dword = inputs.memory.get(&(Space::Global, address)).copied().unwrap_or(0);
            inputs.set_register(register, &[dword.into()]);
        }
    }
}
