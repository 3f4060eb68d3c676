//! Whether each virtual register holds a value when it is read.
//!
//! Most registers stay within one block and are settled as it is walked, and most others are
//! written once in a block that dominates their readers. For the rest, a search goes back from each
//! block that needs the value to the blocks that write it.

use std::cell::LazyCell;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Breach, Checked, Fault, require};
use crate::analysis::{Cycles, Dominators};
use crate::{Block, Function, Inst, InstFlags, Instruction, Operand, RegFlags, VReg};

/// How many times the search may pass each block, on average, before it pays to find the cycles.
const SEARCH_BUDGET: usize = 8;

/// What a block has done to a register so far.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Only read the value that came in.
    Read,
    Written,
    Killed,
}

/// A block that needs a register's value: on entry, or on exit for a successor's PHI.
struct Need {
    register: VReg,
    block: Block,
    on_exit: bool,
    inst: Inst,
    position: usize,
}

pub(super) struct Tracker<'a> {
    function: &'a Function,
    /// For each register, the last block that mentioned it and how it left it.
    latest: Vec<Option<(Block, State)>>,
    /// The same for earlier blocks that wrote or killed it.
    earlier: Vec<(VReg, Block, State)>,
    needs: Vec<Need>,
}

impl<'a> Tracker<'a> {
    pub fn new(function: &'a Function, is_used: bool) -> Self {
        let latest = vec![None; if is_used { function.vregs().len() } else { 0 }];
        Tracker { function, latest, earlier: Vec::new(), needs: Vec::new() }
    }

    #[inline]
    fn set(&mut self, register: VReg, block: Block, state: State) {
        match self.latest[register.index()].replace((block, state)) {
            Some((other, state)) if other != block && state != State::Read => {
                self.earlier.push((register, other, state))
            }
            _ => {}
        }
    }

    #[inline]
    pub fn step(&mut self, block: Block, inst: Inst, instruction: Instruction) -> Checked {
        if self.latest.is_empty() {
            return Ok(());
        }
        let (mut kills, mut later_defs) = (false, false);
        for (position, operand) in instruction.operands.iter().enumerate() {
            let Operand::Reg(used) = operand else { continue };
            let Some(register) = used.reg.virt() else { continue };
            later_defs |= position > 0 && used.is_def();
            if used.reads() && !used.is(RegFlags::INTERNAL) {
                match self.latest[register.index()] {
                    Some((last, State::Read | State::Written))
                        if last == block && !instruction.is_phi() => {}
                    _ => self.read_from_afar(
                        Need { register, block, on_exit: false, inst, position },
                        instruction,
                    )?,
                }
                kills |= used.is(RegFlags::KILLED);
            }
        }
        if kills && !instruction.is_phi() {
            for used in instruction.regs().filter(|used| used.is(RegFlags::KILLED) && used.reads())
            {
                used.reg
                    .virt()
                    .into_iter()
                    .for_each(|register| self.set(register, block, State::Killed));
            }
        }
        let written = if later_defs {
            instruction.operands
        } else {
            instruction.operands.get(..1).unwrap_or_default()
        };
        for written in written.iter().filter_map(Operand::reg).filter(|written| written.is_def()) {
            written
                .reg
                .virt()
                .into_iter()
                .for_each(|register| self.set(register, block, State::Written));
        }
        Ok(())
    }

    /// A read of a value that the block does not hold at this point.
    fn read_from_afar(&mut self, need: Need, instruction: Instruction) -> Checked {
        let Need { register, block, position, .. } = need;
        if instruction.is_phi() {
            let from = instruction.operands.get(position + 1).and_then(Operand::block);
            self.needs.push(Need { on_exit: true, block: from.unwrap_or(block), ..need });
        } else if self.latest[register.index()] == Some((block, State::Killed)) {
            require!(
                instruction.flags.contains(InstFlags::IN_BUNDLE),
                position,
                "this register is read after it was `killed`"
            );
        } else {
            require!(
                self.function[register].def_count() > 0,
                position,
                "nothing writes this register; mark it `undef` if that is meant"
            );
            self.needs.push(need);
            self.set(register, block, State::Read);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), Fault> {
        let function = self.function;
        let dominators = LazyCell::new(|| Dominators::of(function));
        self.needs.retain(|need| {
            let data = &function[need.register];
            let home = data
                .only_def()
                .filter(|_| !data.is_ever_killed())
                .and_then(|def| function.block_of(def));
            !home.is_some_and(|home| {
                (need.on_exit || home != need.block) && dominators.dominates(home, need.block)
            })
        });
        if self.needs.is_empty() {
            return Ok(());
        }
        self.needs.sort_by_key(|need| need.register);
        self.earlier.sort_by_key(|&(register, ..)| register);
        // For each block, the last register that was searched for there, and how the block leaves
        // it.
        let mut marks: SecondaryMap<Block, Option<(VReg, State)>> =
            SecondaryMap::with_capacity(function.blocks().len());
        let (mut pending, mut searched) = (Vec::new(), 0);
        let cycles = LazyCell::new(|| Cycles::of(function));
        for needs in self.needs.chunk_by(|a, b| a.register == b.register) {
            let register = needs[0].register;
            let first = self.earlier.partition_point(|&(other, ..)| other < register);
            let earlier =
                self.earlier[first..].iter().take_while(|&&(other, ..)| other == register);
            let changes = earlier
                .map(|&(_, block, state)| (block, state))
                .chain(self.latest[register.index()]);
            let changes = changes.filter(|&(_, state)| state != State::Read);
            // The mask of a deep `SI_IF` is killed far away, by its one reader.
            if let [Need { block, on_exit: false, .. }] = *needs
                && let Some(home) =
                    function[register].only_def().and_then(|def| function.block_of(def))
                && home != block
                && changes.clone().all(|(other, state)| state == State::Written || other == block)
                && searched > SEARCH_BUDGET * function.block_capacity()
                && dominators.dominates(home, block)
                && !cycles.repeats_without(block, home)
            {
                continue;
            }
            changes.for_each(|(block, state)| marks[block] = Some((register, state)));

            for need in needs {
                let fault = |cause: &str| {
                    Err(Breach::new(need.position, format_args!("{cause}"))
                        .in_inst(function, need.inst))
                };
                if need.on_exit {
                    pending.push(need.block)
                } else {
                    pending.extend(&function[need.block].predecessors)
                }
                while let Some(block) = pending.pop() {
                    searched += 1;
                    match marks[block].filter(|&(marked, _)| marked == register) {
                        Some((_, State::Killed)) => {
                            return fault("this register is `killed` in a block that leads here");
                        }
                        Some(_) => {}
                        None if block.index() == 0 => {
                            return fault("some path leads here without writing this register");
                        }
                        None => {
                            marks[block] = Some((register, State::Read));
                            pending.extend(&function[block].predecessors);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
