//! Whether each physical register holds a value when it is read.

use cranelift_entity::EntitySet;
use lanefold_target::{PhysReg, UnitSet, reg};

use super::{Checked, Fault, require};
use crate::{Block, Function, Inst, InstFlags, Instruction, Mask, Operand, RegFlags};

pub(super) struct Tracker<'a> {
    function: &'a Function,
    live: UnitSet,
    // What has not been applied to `live` yet: the effects of a bundle take hold together, at its
    // end.
    ended: Vec<PhysReg>,
    masks: Vec<Mask>,
    written: Vec<PhysReg>,
    leaves_scc: EntitySet<Block>,
}

impl<'a> Tracker<'a> {
    pub fn new(function: &'a Function) -> Self {
        Tracker {
            function,
            live: UnitSet::default(),
            ended: Vec::new(),
            masks: Vec::new(),
            written: Vec::new(),
            leaves_scc: EntitySet::new(),
        }
    }

    pub fn enter(&mut self, block: Block) {
        self.live.clone_from(&self.function.environment.pristine);
        self.function[block].live_ins.iter().for_each(|live_in| self.live.insert(live_in.reg));
    }

    pub fn leave(&mut self, block: Block) {
        self.apply_pending();
        if self.live.overlaps(reg::SCC) {
            self.leaves_scc.insert(block);
        }
    }

    #[inline]
    pub fn step(&mut self, inst: Inst, instruction: Instruction<'a>) -> Checked {
        if !instruction.flags.contains(InstFlags::IN_BUNDLE) {
            self.apply_pending();
        }
        for (position, operand) in instruction.operands.iter().enumerate() {
            let used = match *operand {
                Operand::Reg(used) => used,
                Operand::Mask(mask) => {
                    self.masks.push(mask);
                    continue;
                }
                _ => continue,
            };
            let Some(register) =
                used.reg.phys().filter(|&register| register != reg::EXEC && register != reg::MODE)
            else {
                continue;
            };
            if used.is(RegFlags::KILLED | RegFlags::DEAD) {
                self.ended.push(register);
            } else if used.is_def() {
                self.written.push(register);
            }
            if !used.is(RegFlags::DEF | RegFlags::UNDEF | RegFlags::INTERNAL | RegFlags::DEBUG)
                && !self.live.overlaps(register)
            {
                require!(
                    self.function.environment.reserved.overlaps(register)
                        || self.is_excused(inst, register),
                    position,
                    "{register} holds no value here: nothing has written it, it is not in `liveins`, or it was killed"
                );
            }
        }
        Ok(())
    }

    #[inline]
    fn apply_pending(&mut self) {
        while let Some(register) = self.ended.pop() {
            self.live.remove(register);
        }
        while let Some(mask) = self.masks.pop() {
            self.live.intersect_with(&self.function.masks[mask].1);
        }
        while let Some(register) = self.written.pop() {
            self.live.insert(register);
        }
    }

    /// llc's own passes read a part of a tuple that is only partly written, and a tuple whose parts
    /// were killed one by one.
    #[cold]
    fn is_excused(&mut self, inst: Inst, register: PhysReg) -> bool {
        let function = self.function;
        let covering = |inst: Inst| {
            function.inst(inst).regs().filter(move |operand| {
                operand.reg.phys().is_some_and(|other| other.covers(register))
            })
        };
        let reads_tuple = covering(inst).any(|operand| {
            operand.is(RegFlags::IMPLICIT) && !operand.is_def() && operand.reg != register.into()
        });
        if reads_tuple {
            return true;
        }
        let last_word = function.code_before(inst).find_map(|earlier| {
            let writes =
                covering(earlier).any(|operand| operand.is_def() && !operand.is(RegFlags::DEAD));
            let clobbers = function.inst(earlier).operands.iter().any(|operand| match operand {
                Operand::Mask(mask) => !function.masks[*mask].1.covers(register),
                _ => false,
            });
            let ends = clobbers
                || covering(earlier).any(|operand| operand.is(RegFlags::KILLED | RegFlags::DEAD));
            (writes || ends).then_some(writes)
        });
        let on_entry = || {
            function.block_of(inst).is_some_and(|block| {
                function[block].live_ins.iter().any(|live_in| live_in.reg.covers(register))
            })
        };
        let is_live = last_word.unwrap_or_else(on_entry);
        if is_live {
            self.live.insert(register);
        }
        is_live
    }

    pub fn finish(&self) -> Result<(), Fault> {
        let function = self.function;
        for block in function
            .blocks()
            .filter(|&block| function[block].live_ins.iter().any(|live_in| live_in.reg == reg::SCC))
        {
            if !function[block].predecessors.iter().all(|&from| self.leaves_scc.contains(from)) {
                return Err(Fault::in_block(
                    function,
                    block,
                    "$scc is live into this block, but a predecessor leaves no value in it",
                ));
            }
        }
        Ok(())
    }
}
