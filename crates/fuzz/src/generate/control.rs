//! Branches and loops, uniform and divergent, as pseudos or as the code that they become.
//!
//! Every loop counts its rounds, and ends after four at most.

use lanefold_mir::{Block, Inst, Operand, RegOperand};
use lanefold_target::{Bank, Name, Opcode, op};

use super::{Builder, Stage};

/// A value that depends on the path by which its block is reached: a PHI in SSA form, and else a
/// register that each path writes.
struct Merge {
    register: RegOperand,
    incoming: Vec<Operand>,
}

impl Builder<'_> {
    /// Adds the instruction that `name` gives for this wave size.
    pub(super) fn emit_on_masks(&mut self, name: &str, registers: &[RegOperand]) -> Inst {
        let operands: Vec<_> = registers.iter().map(|&register| register.into()).collect();
        self.try_emit(self.for_wave(name), &operands).expect("masks suit it")
    }

    fn has_pseudos(&self) -> bool {
        matches!(self.stage, Stage::Ssa | Stage::Unlowered)
    }

    pub(super) fn fresh_mask(&mut self) -> RegOperand {
        self.fresh(Bank::Scalar, self.wave_size())
    }

    /// A new lane mask from a vector compare.
    pub(super) fn compare(&mut self) -> RegOperand {
        let use_vcc = self.stage == Stage::Physical && self.chance(40);
        let mask = if use_vcc { self.vcc() } else { self.fresh_mask() };
        let compares = &self.catalog.compares;
        let opcode = (!compares.is_empty() && self.chance(50)).then(|| self.pick(compares));
        let pool_size = self.pool.len();
        if opcode.and_then(|opcode| self.build(opcode, &[(Name::SDST, mask.into())])).is_none() {
            let sources = [self.value(Bank::Vector, 32), self.value(Bank::Vector, 32)];
            self.emit_on_masks("V_CMP_LT_I32_e64", &[mask, sources[0], sources[1]]);
        } else if self.pool.len() > pool_size && self.chance(85) {
            self.pool.pop_if(|held| held.register == mask);
        }
        mask
    }

    /// A lane mask. Some have bits for lanes that are not active.
    pub(super) fn condition(&mut self) -> RegOperand {
        match self.rng.u8(..16) {
            0..3 => self.value(Bank::Scalar, self.wave_size()),
            3 => self.vcc(),
            4..7 => {
                let (inner, mask) = (self.condition(), self.fresh_mask());
                let other = if self.chance(70) { self.exec() } else { self.condition() };
                let [a, b] = if self.chance(50) { [inner, other] } else { [other, inner] };
                let name = self.pick(&["S_AND_B#", "S_AND_B#", "S_OR_B#", "S_XOR_B#"]);
                self.emit_on_masks(name, &[mask, a, b]);
                self.gap_with(20);
                mask
            }
            7 if self.subtarget.is_wave32() => {
                let (source, mask) = (self.value(Bank::Vector, 32), self.fresh_mask());
                self.emit_on_masks("V_READFIRSTLANE_B32", &[mask, source]);
                mask
            }
            _ => {
                let mask = self.compare();
                self.gap();
                mask
            }
        }
    }

    fn start_block(&mut self) -> Block {
        self.block = self.function.add_block();
        self.has_scc = false;
        self.block
    }

    /// Adds a branch whose target is still to be made.
    fn branch(&mut self, opcode: Opcode, masks: &[RegOperand]) -> Inst {
        let mut operands: Vec<_> = masks.iter().map(|&mask| mask.into()).collect();
        operands.push(Operand::Block(self.block));
        self.try_emit(opcode, &operands).expect("masks suit it")
    }

    fn aim(&mut self, branch: Inst, target: Block) {
        let operands = self.function.inst(branch).operands;
        let position = operands.iter().position(|operand| operand.block().is_some());
        self.function.set_operand(branch, position.expect("a branch"), Operand::Block(target));
    }

    /// Goes on to a new block, by a branch or by falling through.
    fn enter_next_block(&mut self) -> Block {
        let jump = self.chance(60).then(|| self.branch(op::S_BRANCH, &[]));
        let block = self.start_block();
        jump.into_iter().for_each(|jump| self.aim(jump, block));
        block
    }

    /// Some statements, after which exec is as it was. Gives what they leave in `merges`.
    fn region(&mut self, merges: &mut [Merge]) {
        let (outer, guarded) = (std::mem::take(&mut self.saved_execs), self.guarded);
        for _ in 0..self.rng.u8(..3) {
            if self.budget > 0 {
                self.statement();
            }
        }
        self.restore_execs(0);
        // Without a store, the end of an inner region may meet that of this one.
        if self.chance(50) {
            self.store();
        }
        if self.stage == Stage::Ssa || self.chance(60) {
            self.give(merges);
        }
        (self.saved_execs, self.guarded) = (outer, guarded);
    }

    fn merges(&mut self, is_uniform: bool) -> Vec<Merge> {
        let count = if self.stage == Stage::Physical { 0 } else { self.rng.u8(..3) };
        let merge = |_| {
            let bank =
                if is_uniform && self.chance(40) { Bank::Scalar } else { self.merged_bank() };
            let bits = self.pick(&[32, 32, 32, 64]);
            Merge { register: self.fresh(bank, bits), incoming: Vec::new() }
        };
        (0..count).map(merge).collect()
    }

    fn merged_bank(&mut self) -> Bank {
        let has_agprs = self.has(lanefold_target::feature::MAI_INSTS);
        if has_agprs && self.chance(30) { Bank::Accumulator } else { Bank::Vector }
    }

    fn give_value(&mut self, merge: &mut Merge, value: RegOperand) {
        if self.stage == Stage::Ssa {
            merge.incoming.push(value.into());
        } else {
            self.emit(op::COPY, &[merge.register.into(), value.into()]);
        }
    }

    /// Chooses the values that this path gives to `merges`.
    fn give(&mut self, merges: &mut [Merge]) {
        let outer = std::mem::take(&mut self.saved_execs);
        for merge in merges {
            let (bank, bits) = (self.bank(merge.register), self.bits(merge.register));
            let value = if bank == Bank::Vector && self.merged_bank() == Bank::Accumulator {
                let accumulator = self.value(Bank::Accumulator, bits);
                self.copied(bank, accumulator)
            } else {
                self.value(bank, bits)
            };
            self.give_value(merge, value);
        }
        self.saved_execs = outer;
    }

    /// Makes the PHIs at the top of `block`, whose values were given in the order of `from`.
    fn join(&mut self, merges: &[Merge], block: Block, from: [Block; 2]) {
        for merge in merges.iter().filter(|_| self.stage == Stage::Ssa) {
            let pairs = merge.incoming.iter().zip(from.map(Operand::Block));
            let mut operands = vec![merge.register.into()];
            operands.extend(pairs.flat_map(|(&value, block)| [value, block]));
            let phi = self.draft(op::PHI, &operands);
            self.function.insert(block, self.function.first_inst(block), phi.view(), 0);
        }
    }

    fn keep_all(&mut self, merges: &[Merge]) {
        merges.iter().for_each(|merge| _ = self.keep(merge.register));
    }

    pub(super) fn control_flow(&mut self) {
        let guarded = self.guarded;
        self.depth += 1;
        // A disturbance within the construct may not undo what came before it.
        let outer = std::mem::take(&mut self.saved_execs);
        match self.rng.u8(..10) {
            0..3 => self.divergent_if(false),
            3 | 4 => self.divergent_if(true),
            5 | 6 => self.uniform_if(),
            7 => self.repeat(false),
            _ => self.repeat(true),
        }
        self.depth -= 1;
        self.saved_execs = outer;
        self.guarded = guarded;
    }

    /// A condition, after which exec is as it was.
    fn settled_condition(&mut self) -> RegOperand {
        let (outer, guarded) = (std::mem::take(&mut self.saved_execs), self.guarded);
        let condition = self.condition();
        self.restore_execs(0);
        (self.saved_execs, self.guarded) = (outer, guarded);
        condition
    }

    /// Turns off the lanes outside `condition`, and gives the branch that skips the region. `saved`
    /// gets those lanes; if it need not be `exact`, perhaps the others too.
    fn open_if(&mut self, saved: RegOperand, condition: RegOperand, exact: bool) -> Inst {
        if self.has_pseudos() {
            return self.branch(op::SI_IF, &[saved, condition]);
        }
        let exec = self.exec();
        if self.stage == Stage::Physical && self.chance(40) {
            self.emit_on_masks("S_AND_SAVEEXEC_B#", &[saved, condition]);
            if exact {
                self.emit_on_masks("S_XOR_B#", &[saved, exec, saved]);
            }
        } else {
            let taken = self.fresh_mask();
            self.save_exec(saved);
            self.emit_on_masks("S_AND_B#", &[taken, saved, condition]);
            if exact {
                self.emit_on_masks("S_XOR_B#", &[saved, taken, saved]);
            }
            self.emit_on_masks("S_MOV_B#_term", &[exec, taken]);
        }
        self.branch(op::S_CBRANCH_EXECZ, &[])
    }

    /// Switches to the `waiting` lanes. Gives the mask of the others, and the branch that skips.
    fn open_else(&mut self, waiting: RegOperand) -> (RegOperand, Inst) {
        let (done, exec) = (self.guarded(self.wave_size()), self.exec());
        if self.has_pseudos() {
            return (done, self.branch(op::SI_ELSE, &[done, waiting]));
        }
        if self.stage == Stage::Physical && self.chance(60) {
            self.emit_on_masks("S_OR_SAVEEXEC_B#", &[done, waiting]);
        } else {
            let first = if self.chance(30) { done } else { self.fresh_mask() };
            self.emit_on_masks("S_OR_SAVEEXEC_B#", &[first, waiting]);
            if self.chance(20) {
                self.store();
            }
            self.emit_on_masks("S_AND_B#", &[done, exec, first]);
            if self.chance(15) {
                self.read_scc();
            }
        }
        self.emit_on_masks("S_XOR_B#_term", &[exec, exec, done]);
        (done, self.branch(op::S_CBRANCH_EXECZ, &[]))
    }

    fn close(&mut self, mask: RegOperand) {
        if self.has_pseudos() {
            // That is where a PHI of the mask has been.
            let is_copied = self.stage == Stage::Unlowered && self.chance(15);
            let mask = if is_copied { self.copied(Bank::Scalar, mask) } else { mask };
            self.emit_on_masks("SI_END_CF", &[mask]);
        } else {
            self.emit_on_masks("S_OR_B#", &[self.exec(), self.exec(), mask]);
        }
    }

    /// A region that the branch `skip` goes round, and the block in which the two paths meet.
    fn arm(&mut self, skip: Inst, merges: &mut [Merge]) {
        let (head, pool_size) = (self.block, self.pool.len());
        self.enter_next_block();
        self.region(merges);
        self.forget_since(pool_size, false);
        let (last, meeting) = (self.block, self.enter_next_block());
        self.aim(skip, meeting);
        self.join(merges, meeting, [head, last]);
    }

    fn divergent_if(&mut self, has_else: bool) {
        let mut merges = self.merges(false);
        self.give(&mut merges);
        let mut saved = self.guarded(self.wave_size());
        let condition = self.settled_condition();
        let is_exact = has_else || self.chance(30);
        let mut skip = self.open_if(saved, condition, is_exact);
        for is_else_next in [true, false].into_iter().skip(usize::from(!has_else)) {
            self.arm(skip, &mut merges);
            if is_else_next {
                for merge in
                    merges.iter_mut().filter(|_| self.stage == Stage::Ssa).collect::<Vec<_>>()
                {
                    let so_far = merge.register;
                    merge.register = self.fresh(self.bank(so_far), self.bits(so_far));
                    merge.incoming = vec![so_far.into()];
                }
                (saved, skip) = self.open_else(saved);
            }
        }
        self.close(saved);
        self.keep_all(&merges);
    }

    /// Sets SCC or VCC, and gives a branch opcode that tests it.
    fn uniform_test(&mut self) -> Opcode {
        if self.chance(if self.stage == Stage::Virtual { 20 } else { 60 }) {
            let sources = [self.value(Bank::Scalar, 32), self.value(Bank::Scalar, 32)];
            self.emit_on_masks("S_CMP_LT_I32", &sources);
            return self.pick(&[op::S_CBRANCH_SCC0, op::S_CBRANCH_SCC1]);
        }
        let mut condition = self.settled_condition();
        if self.chance(70) {
            condition = self.negated(condition);
        }
        self.emit_on_masks("S_AND_B#", &[self.vcc(), self.exec(), condition]);
        self.restore_execs(0);
        self.pick(&[op::S_CBRANCH_VCCZ, op::S_CBRANCH_VCCNZ])
    }

    fn uniform_if(&mut self) {
        let mut merges = self.merges(true);
        self.give(&mut merges);
        let opcode = self.uniform_test();
        let skip = self.branch(opcode, &[]);
        self.arm(skip, &mut merges);
        self.keep_all(&merges);
    }

    /// A scalar that starts at 0 and is carried round a loop.
    fn counter(&mut self, bits: u32) -> Merge {
        let register = self.guarded(bits);
        let zero = if self.stage == Stage::Ssa { self.guarded(bits) } else { register };
        self.emit(self.for_wave(&format!("S_MOV_B{bits}")), &[zero.into(), Operand::Imm(0)]);
        Merge { register, incoming: vec![zero.into()] }
    }

    /// The register that takes the value of `counter` for the next round.
    fn next_round(&mut self, counter: &mut Merge) -> RegOperand {
        let bits = self.bits(counter.register);
        let next = if self.stage == Stage::Ssa { self.guarded(bits) } else { counter.register };
        counter.incoming.push(next.into());
        next
    }

    /// A loop. All that it computes can be read after it, where each lane has the vector values of
    /// its own last round.
    fn repeat(&mut self, is_divergent: bool) {
        let mut merges = self.merges(true);
        self.give(&mut merges);
        let limit = self.guarded(32);
        let mut counters = vec![self.counter(32)];
        counters.extend(is_divergent.then(|| self.counter(self.wave_size())));
        let (before, header) = (self.block, self.enter_next_block());
        self.keep_all(&merges);
        let count = self.next_round(&mut counters[0]);
        self.emit(op::S_ADD_I32, &[count.into(), counters[0].register.into(), Operand::Imm(1)]);
        if self.chance(70) {
            let bank = self.pick(&[Bank::Scalar, Bank::Vector, Bank::Vector]);
            let copy = self.copied(bank, count);
            self.keep(copy);
        }
        self.region(&mut merges);

        let three = Operand::Imm(3);
        let (back, left) = if is_divergent {
            let early = self.chance(35).then(|| self.settled_condition());
            let (source, own) = (self.value(Bank::Vector, 32), self.fresh(Bank::Vector, 32));
            self.emit(op::V_AND_B32_e64, &[own.into(), three, source.into()]);
            let mut done = self.fresh_mask();
            self.emit_on_masks("V_CMP_GT_U32_e64", &[done, count, own]);
            if let Some(early) = early {
                let either = self.fresh_mask();
                self.emit_on_masks("S_OR_B#", &[either, early, done]);
                done = either;
            }
            let (so_far, left) = (counters[1].register, self.next_round(&mut counters[1]));
            (self.leave(left, done, so_far), Some(left))
        } else {
            let source = self.value(Bank::Scalar, 32);
            self.emit(op::S_AND_B32, &[limit.into(), source.into(), three]);
            self.emit_on_masks("S_CMP_LE_U32", &[count, limit]);
            (self.branch(op::S_CBRANCH_SCC1, &[]), None)
        };
        self.aim(back, header);
        merges.extend(counters);
        self.join(&merges, header, [before, self.block]);
        self.enter_next_block();
        left.into_iter().for_each(|left| self.close(left));
        self.budget = self.budget.max(1);
    }

    /// Adds the lanes that are `done` to those that have left, and gives the branch back.
    fn leave(&mut self, left: RegOperand, done: RegOperand, so_far: RegOperand) -> Inst {
        if self.has_pseudos() {
            self.emit_on_masks("SI_IF_BREAK", &[left, done, so_far]);
            return self.branch(op::SI_LOOP, &[left]);
        }
        let (exec, leaving) = (self.exec(), self.fresh_mask());
        self.emit_on_masks("S_AND_B#", &[leaving, exec, done]);
        self.emit_on_masks("S_OR_B#", &[left, leaving, so_far]);
        self.emit_on_masks("S_ANDN2_B#_term", &[exec, exec, left]);
        self.branch(op::S_CBRANCH_EXECNZ, &[])
    }
}
