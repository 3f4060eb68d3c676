//! Predicts the waits that LLVM will put between instructions, and the cycles that they take.
//!
//! Only the choice among correct orders rests on it.

use lanefold_target::{Generation, Subtarget, dword};

use super::node::{Node, Unit};

/// The last write of a register.
#[derive(Clone, Copy, Default)]
struct Write {
    unit: Unit,
    /// The number of the instruction, and how many its unit had run by then.
    position: u32,
    count: u32,
    latency: u32,
    /// The cycle from which it can be read.
    ready: u32,
    is_awaited: bool,
}

/// What an instruction would add if it came next.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    /// It needs half of an `s_delay_alu`.
    pub delay: bool,
    /// It needs an `s_wait_alu`: for the scalar unit, for the vector unit.
    wait: [bool; 2],
    /// The idle slots that an `s_nop` must make before it.
    idle: u32,
    /// The cycles until its sources are ready.
    pub stall: u32,
}

impl Cost {
    /// The instructions that it takes, in halves.
    pub fn halves(self) -> u32 {
        u32::from(self.delay) + 2 * u32::from(self.wait != [false; 2] || self.idle > 0)
    }

    pub fn with(self, other: Cost) -> Cost {
        Cost {
            delay: self.delay || other.delay,
            wait: [0, 1].map(|unit| self.wait[unit] || other.wait[unit]),
            idle: self.idle.max(other.idle),
            stall: self.stall.max(other.stall),
        }
    }
}

const UNITS: usize = Unit::Other as usize + 1;

/// A wave that runs instructions in order.
#[derive(Clone)]
pub(super) struct Wave {
    has_delays: bool,
    writes: [Write; dword::COUNT],
    /// For each unit, how many instructions it has been given, and how many are known to be done.
    counts: [u32; UNITS],
    finished: [u32; UNITS],
    position: u32,
    /// How many vector instructions there had been when one last wrote an SGPR.
    last_mask: u32,
    /// The last `s_delay_alu`, if it has room for a second delay.
    open_delay: Option<u32>,
    /// A bit for each SGPR whose writes gfx12 must wait for, if it is that GPU.
    pub watched: Option<u128>,
    /// Those that the scalar unit, and the vector unit, have written since the last wait.
    unsettled: [u128; 2],
    cycles: u32,
    /// The cycle in which the last load comes back.
    loaded: u32,
    /// The instructions that it has run, and the waits among them.
    instructions: u32,
    pub waits: u32,
}

impl Wave {
    pub fn new(subtarget: &Subtarget) -> Wave {
        Wave {
            has_delays: subtarget.generation() >= Generation::Gfx11,
            writes: [Write::default(); _],
            counts: [0; _],
            finished: [0; _],
            position: 0,
            last_mask: 0,
            open_delay: None,
            watched: None,
            unsettled: [0; 2],
            cycles: 0,
            loaded: 0,
            instructions: 0,
            waits: 0,
        }
    }

    /// Whether it has needed fewer instructions than `other` for the same work, and no more time.
    pub fn is_ahead_of(&self, other: &Wave) -> bool {
        self.instructions < other.instructions
            && self.cycles <= other.cycles
            && self.loaded <= other.loaded.max(other.cycles)
    }

    fn is_loading(&self, write: &Write) -> bool {
        matches!(write.unit, Unit::ScalarMemory | Unit::Lds | Unit::VectorMemory)
            && write.count > self.finished[write.unit as usize]
    }

    /// Whether `node` would be the first to wait for a load.
    pub fn awaits_load(&self, node: &Node) -> bool {
        node.sources
            .iter()
            .chain(&node.results)
            .any(|&number| self.is_loading(&self.writes[usize::from(number)]))
    }

    pub fn cost(&self, node: &Node) -> Cost {
        let mut cost = Cost::default();
        let is_vector = matches!(node.unit, Unit::Vector | Unit::Transcendental);
        let reads = node.reads.scalars();
        let masks = dword::VCC.filter(|half| reads >> half & 1 != 0);
        let ready = node
            .sources
            .iter()
            .map(|&number| number.into())
            .chain(masks)
            .map(|number: usize| self.writes[number].ready);
        cost.stall = ready.max().unwrap_or(0).saturating_sub(self.cycles);
        if self.has_delays {
            for write in node.sources.iter().map(|&number| &self.writes[usize::from(number)]) {
                let unit = write.unit as usize;
                let reach = match write.unit {
                    Unit::Vector if node.unit != Unit::Scalar => 4,
                    Unit::Transcendental | Unit::Scalar => 3,
                    _ => 0,
                };
                cost.delay |= node.is_alu()
                    && !write.is_awaited
                    && write.count > self.finished[unit]
                    && self.counts[unit] - write.count < reach
                    && self.position - write.position + 1 < write.latency;
            }
            cost.wait = [
                node.is_alu() && reads & self.unsettled[0] != 0,
                is_vector && reads & self.unsettled[1] != 0,
            ];
        } else if is_vector {
            // On gfx940, two slots must follow a vector write of an SGPR, and one a transcendental.
            for (number, write) in node.reads.iter().map(|number| (number, &self.writes[number])) {
                let slots = match write.unit {
                    Unit::Vector if number < dword::VCC.end => 2,
                    Unit::Transcendental if node.unit == Unit::Vector => 1,
                    _ => 0,
                };
                cost.idle = cost.idle.max((write.position + slots).saturating_sub(self.position));
            }
        }
        cost
    }

    /// Runs one instruction, or a pair as one.
    pub fn run(&mut self, nodes: &[&Node]) {
        let unit = nodes[0].unit;
        if unit == Unit::Nothing {
            return;
        }
        let cost = nodes.iter().fold(Cost::default(), |cost, node| cost.with(self.cost(node)));
        let mut waits = u32::from(cost.wait != [false; 2] || cost.idle > 0);
        if cost.delay {
            let is_shared = self.open_delay.take().is_some_and(|open| self.position - open <= 5);
            self.open_delay = (!is_shared).then_some(self.position);
            waits += u32::from(!is_shared);
        }
        let mut awaits_load = false;
        for &number in nodes.iter().flat_map(|node| &node.sources) {
            let write = self.writes[usize::from(number)];
            if self.is_loading(&write) {
                // Scalar loads come back in any order.
                let loader = write.unit as usize;
                self.finished[loader] = if write.unit == Unit::ScalarMemory {
                    self.counts[loader]
                } else {
                    write.count
                };
                awaits_load = true;
            }
            self.writes[usize::from(number)].is_awaited = true;
        }
        self.instructions += 1 + waits;
        self.waits += waits;
        self.position += 1 + cost.idle.max(u32::from(awaits_load || cost.wait != [false; 2]));
        self.cycles += 1 + cost.stall.max(waits).max(cost.idle);
        self.counts[unit as usize] += 1;
        self.settle(nodes, cost);
        for node in nodes {
            let (position, count, latency) =
                (self.position, self.counts[unit as usize], node.latency);
            let write = Write {
                unit,
                position,
                count,
                latency,
                ready: self.cycles + latency.saturating_sub(1),
                is_awaited: false,
            };
            if !node.is_alu() && !node.results.is_empty() {
                self.loaded = self.loaded.max(write.ready);
            }
            let masks = dword::VCC.filter(|half| node.writes.scalars() >> half & 1 != 0);
            masks.for_each(|half| self.writes[half] = Write { is_awaited: true, ..write });
            node.results.iter().for_each(|&number| self.writes[usize::from(number)] = write);
        }
    }

    /// Notes what the hardware waits for by itself, and what gfx12 will have to be told to.
    fn settle(&mut self, nodes: &[&Node], cost: Cost) {
        let (unit, vector) = (nodes[0].unit, Unit::Vector as usize);
        let reads = nodes.iter().fold(0, |reads, node| reads | node.reads.scalars());
        let writes = nodes[0].writes.scalars();
        match unit {
            Unit::Lds | Unit::VectorMemory => {
                for alu in
                    [Unit::Scalar, Unit::Vector, Unit::Transcendental].map(|alu| alu as usize)
                {
                    self.finished[alu] = self.counts[alu];
                }
            }
            Unit::Scalar | Unit::ScalarMemory => {
                self.finished[vector] = self.finished[vector].max(self.last_mask)
            }
            Unit::Vector
                if nodes[0].results.iter().any(|&number| usize::from(number) < dword::VCC.end) =>
            {
                self.last_mask = self.counts[vector]
            }
            _ => {}
        }
        let Some(watched) = &mut self.watched else { return };
        const EVEN: u128 = u128::MAX / 3;
        let is_settled =
            [cost.wait[0], cost.wait[1] || unit == Unit::Scalar && reads & *watched != 0];
        for (unsettled, is_settled) in self.unsettled.iter_mut().zip(is_settled) {
            *unsettled = if is_settled || unit == Unit::ScalarMemory { 0 } else { *unsettled };
        }
        if nodes[0].is_alu() && unit != Unit::Scalar {
            *watched |= ((reads | reads >> 1) & EVEN) * 3;
        }
        if nodes[0].is_alu() {
            self.unsettled[usize::from(unit != Unit::Scalar)] |= writes & *watched;
        }
    }
}
