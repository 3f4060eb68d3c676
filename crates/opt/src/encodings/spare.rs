//! The registers that a value may move into without lowering occupancy.

use lanefold_mir::Function;
use lanefold_target::{Bank, Generation, Property, dword};

/// For each [dword](lanefold_target::dword), whether a rule may put a value there when it is free.
pub(super) struct Spare {
    dwords: [bool; dword::COUNT],
    /// No VGPR from here on is spare.
    pub vgprs_end: usize,
}

impl Spare {
    pub fn of(function: &Function) -> Spare {
        let (environment, subtarget) = (&function.environment, function.subtarget());
        let (mut is_written, mut counts) = ([false; dword::COUNT], [0, 0]);
        let mut may_have_agprs = false;
        for instruction in function.all_insts().map(|inst| function.inst(inst)) {
            may_have_agprs |= instruction.opcode.has(Property::CALL);
            for operand in instruction.regs().filter(|_| !instruction.is_debug()) {
                let Some(register) = operand.reg.phys() else { continue };
                may_have_agprs |= register.bank() == Bank::Accumulator;
                let Some(dwords) = register.dwords() else { continue };
                is_written[dwords.clone()].iter_mut().for_each(|is| *is |= operand.is_def());
                if dwords.end <= dword::SGPRS.end {
                    counts[0] = counts[0].max(dwords.end);
                } else if let Some(count) = dwords.end.checked_sub(dword::VGPRS.start) {
                    counts[1] = counts[1].max(count);
                }
            }
        }
        // A function that is called keeps to what it writes: its callers' counts include its own,
        // and they hold values in the other registers.
        let mut spare = is_written;
        let free_sgprs = subtarget.sgprs_at_full_occupancy() as usize;
        if environment.owns_registers {
            // AGPRs come after the VGPRs, in the same file.
            let vgprs = match may_have_agprs && subtarget.has_unified_vector_file() {
                true => counts[1],
                false => subtarget.vgprs_at_same_occupancy(counts[1] as u64) as usize,
            };
            spare[..counts[0].max(free_sgprs)].fill(true);
            spare[dword::VGPRS].iter_mut().take(vgprs).for_each(|is| *is = true);
        }
        // Before gfx10, VCC counts as two more SGPRs.
        if subtarget.generation() >= Generation::Gfx10
            || environment.owns_registers && counts[0] <= free_sgprs
        {
            spare[dword::VCC].fill(true);
        }
        let kept = [&environment.reserved, &environment.pristine, &environment.restored];
        for (dword, register) in dword::all() {
            spare[dword] &= !kept.iter().any(|units| units.overlaps(register));
        }
        let vgprs_end = spare.iter().rposition(|&is_spare| is_spare).map_or(0, |last| last + 1);
        Spare { dwords: spare, vgprs_end }
    }

    #[inline]
    pub fn has(&self, dword: usize) -> bool {
        self.dwords.get(dword) == Some(&true)
    }
}
