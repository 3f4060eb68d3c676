//! The instructions that read each virtual register.

use cranelift_entity::{EntityRef, EntitySet};
use smallvec::SmallVec;

use crate::{Function, Inst, VReg};

const END: u32 = u32::MAX;

/// For each virtual register, a list of the instructions that have read it.
///
/// Edits only add to the lists. Entries that no longer hold are dropped when a list is asked for.
pub struct Users {
    newest: Vec<u32>,
    /// An instruction, and the entry before it in its list.
    entries: Vec<(Inst, u32)>,
    seen: EntitySet<Inst>,
}

impl Users {
    /// The users in `function` as it stands.
    pub fn of(function: &Function) -> Users {
        let entries = Vec::with_capacity(2 * function.inst_capacity());
        let mut users = Users {
            newest: vec![END; function.vregs().len()],
            entries,
            seen: EntitySet::with_capacity(function.inst_capacity()),
        };
        for inst in function.all_insts() {
            let read = function.inst(inst).uses();
            read.filter_map(|register| register.reg.virt())
                .for_each(|register| users.add(register, inst));
        }
        users
    }

    /// Notes that `inst` now reads `register`.
    #[inline]
    pub fn add(&mut self, register: VReg, inst: Inst) {
        if register.index() >= self.newest.len() {
            self.newest.resize(register.index() + 1, END);
        }
        let previous =
            std::mem::replace(&mut self.newest[register.index()], self.entries.len() as u32);
        self.entries.push((inst, previous));
    }

    /// The instructions that read `register`, debug instructions included, in the order in which
    /// they came to.
    pub fn of_register(&mut self, function: &Function, register: VReg) -> SmallVec<[Inst; 8]> {
        let mut users = SmallVec::new();
        let mut last_kept: Option<usize> = None;
        let mut entry = self.newest.get(register.index()).copied().unwrap_or(END);
        while entry != END {
            let (inst, previous) = self.entries[entry as usize];
            let reads = function.inst(inst).uses().any(|used| used.reg == register.into());
            if reads && function.block_of(inst).is_some() && self.seen.insert(inst) {
                users.push(inst);
                last_kept = Some(entry as usize);
            } else {
                *last_kept
                    .map_or(&mut self.newest[register.index()], |kept| &mut self.entries[kept].1) =
                    previous;
            }
            entry = previous;
        }
        users.iter().for_each(|&inst| _ = self.seen.remove(inst));
        users.reverse();
        users
    }
}
