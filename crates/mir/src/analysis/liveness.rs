//! Which physical registers hold a value that is still needed, by register unit.
//!
//! VCC, SCC, exec and MODE are registers like any other here. Reserved registers are always live.

use std::cmp::Reverse;

use cranelift_entity::{EntitySet, SecondaryMap};
use lanefold_target::{PhysReg, Property, UnitSet, op};

use crate::{Block, Function, Inst, Instruction, LiveIn, Operand, RegFlags};

/// Liveness at the edges of blocks. It stays valid while edits keep values within their blocks.
pub struct Liveness {
    /// What each block needs on entry, where the function does not promise that `liveins` is
    /// complete.
    computed: Option<SecondaryMap<Block, UnitSet>>,
}

impl Liveness {
    /// Takes the function's `liveins` lists, and completes them if they cannot be trusted.
    pub fn of(function: &Function) -> Liveness {
        if function.environment.properties.tracks_liveness
            || function.blocks().len() < 2
                && function.blocks().all(|block| function[block].successors.is_empty())
        {
            return Liveness { computed: None };
        }
        let mut liveness = Liveness { computed: Some(SecondaryMap::new()) };
        let mut pending: Vec<_> = function.blocks().collect();
        let mut is_pending: EntitySet<Block> = EntitySet::new();
        is_pending.extend(function.blocks());
        while let Some(block) = pending.pop() {
            is_pending.remove(block);
            let mut live = liveness.live_out(function, block);
            function
                .insts_backward(block)
                .for_each(|inst| Liveness::step_back(function, inst, &mut live));
            let known = &mut liveness.computed.get_or_insert_default()[block];
            if *known != live {
                *known = live;
                pending.extend(
                    function[block].predecessors.iter().filter(|&&from| is_pending.insert(from)),
                );
            }
        }
        liveness
    }

    /// The units that are needed after `block`, leaving out reserved ones.
    pub fn live_out(&self, function: &Function, block: Block) -> UnitSet {
        let mut live = function.environment.pristine.clone();
        for successor in function[block].successor_blocks() {
            function[successor].live_ins.iter().for_each(|live_in| live_in.add_to(&mut live));
            self.computed.iter().for_each(|computed| live.union_with(&computed[successor]));
        }
        if function.last_inst(block).is_some_and(|last| function.opcode(last).has(Property::RETURN))
        {
            live.union_with(&function.environment.restored);
        }
        live
    }

    /// The `liveins` list that `block` needs, given those of its successors.
    pub fn live_ins(&self, function: &Function, block: Block) -> Vec<LiveIn> {
        let mut live = self.live_out(function, block);
        let passed_on =
            function[block].successor_blocks().flat_map(|next| &function[next].live_ins);
        let mut named: Vec<_> = passed_on.map(|live_in| live_in.reg).collect();
        for inst in function.insts_backward(block) {
            Liveness::step_back(function, inst, &mut live);
            named.extend(function.inst(inst).regs().filter_map(|used| used.reg.phys()));
        }
        live.subtract(&function.environment.reserved);
        // Whole tuples first, then what is left of those that are live in part.
        named.sort_by_key(|register| Reverse(register.bits()));
        let dwords =
            |&tuple: &PhysReg| (0..tuple.bits() / 32).filter_map(move |at| tuple.tuple_at(at, 1));
        let mut listed = Vec::new();
        for reg in named.iter().map(|named| named.observed()).chain(named.iter().flat_map(dwords)) {
            if live.covers(reg) && live.overlaps(reg) {
                live.remove(reg);
                listed.push(LiveIn { reg, lanes: u64::MAX });
            }
        }
        listed.sort_by_key(|live_in| live_in.reg.number());
        listed
    }

    /// Turns the units that are live after `inst` into those that are live before it.
    #[inline]
    pub fn step_back(function: &Function, inst: Inst, live: &mut UnitSet) {
        let Instruction { opcode, operands, .. } = function.inst(inst);
        // Unless SCC is set, these leave the old value, although they do not say that they read it.
        let may_keep = matches!(opcode, op::S_CMOV_B32 | op::S_CMOV_B64 | op::S_CMOVK_I32);
        for operand in operands {
            match (*operand, operand.phys()) {
                (Operand::Reg(written), Some(register)) if written.is_def() && !may_keep => {
                    live.remove(register)
                }
                (Operand::Mask(mask), _) => live.intersect_with(&function.masks[mask].1),
                _ => {}
            }
        }
        for operand in operands {
            match (*operand, operand.phys()) {
                (Operand::Reg(read), Some(register))
                    if !read.is(RegFlags::DEF | RegFlags::UNDEF | RegFlags::DEBUG) =>
                {
                    live.insert(register.observed())
                }
                _ => {}
            }
        }
    }

    /// Whether any part of `register` is needed after `inst`. It takes time in proportion to the
    /// rest of the block; see [`LiveRange`] for many questions.
    pub fn is_live_after(&self, function: &Function, inst: Inst, register: PhysReg) -> bool {
        let Some(block) = function.block_of(inst) else { return true };
        let mut live = self.live_out(function, block);
        function
            .insts_backward(block)
            .take_while(|&later| later != inst)
            .for_each(|later| Liveness::step_back(function, later, &mut live));
        live.overlaps(register) || function.environment.reserved.overlaps(register)
    }
}

/// Where one physical register is live, worked out once for each block that is asked about.
///
/// It stays valid while no edit makes the register live across an instruction that is already
/// there.
pub struct LiveRange {
    register: PhysReg,
    liveness: Liveness,
    known: EntitySet<Inst>,
    live_after: EntitySet<Inst>,
}

impl LiveRange {
    /// The range of `register`, which is not reserved.
    pub fn of(function: &Function, register: PhysReg) -> LiveRange {
        LiveRange {
            register,
            liveness: Liveness::of(function),
            known: EntitySet::new(),
            live_after: EntitySet::new(),
        }
    }

    /// Whether any part of the register is needed after `inst`.
    pub fn is_live_after(&mut self, function: &Function, inst: Inst) -> bool {
        if let Some(block) = function.block_of(inst).filter(|_| !self.known.contains(inst)) {
            let mut live = self.liveness.live_out(function, block);
            for inst in function.insts_backward(block) {
                self.known.insert(inst);
                if live.overlaps(self.register) {
                    self.live_after.insert(inst);
                }
                Liveness::step_back(function, inst, &mut live);
            }
        }
        self.live_after.contains(inst)
    }

    /// Whether any part of the register is needed just before `inst`.
    pub fn is_live_before(&mut self, function: &Function, inst: Inst) -> bool {
        let mut live = UnitSet::default();
        if self.is_live_after(function, inst) {
            live.insert(self.register);
        }
        Liveness::step_back(function, inst, &mut live);
        live.overlaps(self.register)
    }
}
