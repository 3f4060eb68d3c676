//! The only way in which rules change a function: all of an edit is checked, then all is applied.

mod blocks;

use std::ops::Deref;

use lanefold_mir::analysis::Users;
use lanefold_mir::legality::{self, Narrowings};
use lanefold_mir::{
    Block, Constraint, Draft, Function, Inst, Instruction, LiveIn, Operand, Reg, RegFlags,
    RegOperand, Trailer, VReg, VRegData, only_if, print_instruction,
};
use lanefold_target::{Opcode, OperandInfo, PhysReg, RegClass, op};
use smallvec::SmallVec;

use crate::{Change, DisabledRules, Log, Rule};

/// One part of an edit.
pub(crate) enum Step {
    Replace(Inst, Draft),
    /// The commonest replacement: one operand, by its position. Only that one is checked.
    SetOperand(Inst, usize, Operand),
    /// A new instruction, with the debug location of the one that it is put next to.
    InsertBefore(Inst, Draft),
    InsertAfter(Inst, Draft),
    Remove(Inst),
    /// All readers of the first register read the second.
    Rename(VReg, VReg),
    /// A register gets another class, which the instruction that writes it must allow.
    Reclassify(VReg, RegClass),
    /// A replacement that differs only in its physical registers. It may be in a bundle.
    Relocate(Inst, Draft),
    /// The first instruction goes to just before the second.
    MoveBefore(Inst, Inst),
    /// The entry at this position of a live-in list names another register.
    RenameLiveIn(Block, usize, PhysReg),
    AddLiveIn(Block, PhysReg),
}

pub(crate) struct Editor<'a> {
    function: &'a mut Function,
    log: &'a mut Log,
    disabled: DisabledRules,
    pub has_changed: bool,
    users: Option<Users>,
}

impl Deref for Editor<'_> {
    type Target = Function;

    #[inline]
    fn deref(&self) -> &Function {
        self.function
    }
}

impl<'a> Editor<'a> {
    pub fn new(function: &'a mut Function, log: &'a mut Log, disabled: DisabledRules) -> Self {
        Editor { function, log, disabled, has_changed: false, users: None }
    }

    /// Calls `visit` on each instruction of `block` that is still there when its turn comes.
    #[inline]
    pub fn walk(&mut self, block: Block, mut visit: impl FnMut(&mut Self, Inst)) {
        let mut next = self.first_inst(block);
        while let Some(inst) = next {
            next = self.next_inst(inst);
            if self.block_of(inst).is_some() && !self.is_bundled(inst) {
                visit(self, inst);
            }
        }
    }

    /// An instruction with these operands, and the implicit ones of `opcode`.
    pub fn draft(&self, opcode: Opcode, explicit: impl IntoIterator<Item = Operand>) -> Draft {
        Draft::new(self.subtarget(), opcode, explicit)
    }

    pub fn new_vreg(&mut self, class: RegClass) -> VReg {
        self.function.add_vreg(VRegData::new(Constraint::Class(class)))
    }

    fn all_users(&mut self, register: VReg) -> SmallVec<[Inst; 8]> {
        self.users
            .get_or_insert_with(|| Users::of(self.function))
            .of_register(self.function, register)
    }

    /// The instructions that read `register`, without debug instructions.
    pub fn users(&mut self, register: VReg) -> SmallVec<[Inst; 8]> {
        if self[register].use_count() <= 1 {
            return self[register].only_user().into_iter().collect();
        }
        let mut users = self.all_users(register);
        users.retain(|user| !self.function.inst(*user).is_debug());
        users
    }

    /// Takes the `killed` flags off a virtual register that is now read later than it was.
    pub fn extend_life(&mut self, register: Reg) {
        if let Some(vreg) = register.virt().filter(|&vreg| self[vreg].is_ever_killed()) {
            self.users(vreg)
                .into_iter()
                .for_each(|user| self.clear_kills(user, |killed| killed.reg == register));
        }
    }

    /// Takes the `killed` flag off each operand of `inst` that `is_read_later` picks.
    #[inline]
    pub fn clear_kills(&mut self, inst: Inst, is_read_later: impl Fn(RegOperand) -> bool) {
        for position in 0..self.inst(inst).operands.len() {
            if let Some(used) = self
                .inst(inst)
                .reg(position)
                .filter(|used| used.is(RegFlags::KILLED) && is_read_later(*used))
            {
                self.function.set_operand(inst, position, used.without(RegFlags::KILLED).into());
            }
        }
    }

    /// Takes `flags` off the register at `position` of `inst`.
    pub fn clear_flags(&mut self, inst: Inst, position: usize, flags: RegFlags) {
        if let Some(register) = self.inst(inst).reg(position) {
            self.function.set_operand(inst, position, register.without(flags).into());
        }
    }

    pub fn set_live_ins(&mut self, block: Block, live_ins: Vec<LiveIn>) {
        self.function[block].live_ins = live_ins;
    }

    /// Asks the allocator to give `register` the same place as `hint`, for the sake of `inst`.
    pub fn hint(&mut self, inst: Inst, register: VReg, hint: Reg) {
        if !self.disabled.contains(Rule::Hint)
            && std::mem::replace(&mut self.function[register].hint, hint) != hint
        {
            self.log.count(Rule::Hint);
            let text =
                |function: &Function, register| lanefold_mir::print_register(function, register);
            if let Some(mut change) = self.begin_change(Rule::Hint, inst) {
                change.added.push(format!(
                    "; {} prefers {}",
                    text(self, register.into()),
                    text(self, hint)
                ));
                self.log.changes.get_or_insert_default().push(change);
            }
        }
    }

    /// Whether `draft` could stand in place of `inst`.
    pub fn allows(&self, inst: Inst, draft: &Draft) -> bool {
        self.check_replacement(inst, draft).is_some()
    }

    #[inline]
    fn check_replacement(&self, inst: Inst, draft: &Draft) -> Option<Narrowings> {
        let old = self.inst(inst);
        let is_changed =
            |&position: &usize| match (old.operands.get(position), &draft.operands[position]) {
                (_, after @ Operand::Imm(_)) if old.opcode != draft.opcode => {
                    !keeps_constant(old, draft.opcode, position, *after)
                }
                _ if old.opcode != draft.opcode => true,
                (Some(Operand::Reg(before)), Operand::Reg(after)) => !before.same_place(*after),
                (before, after) => before != Some(after),
            };
        // Code that is already for another GPU may stay so; many of LLVM's tests are.
        let is_foreign = || {
            !self.subtarget().can_encode(old.opcode) || draft.opcode == op::V_ACCVGPR_WRITE_B32_e64
        };
        let is_available =
            old.opcode == draft.opcode || self.subtarget().can_encode(draft.opcode) || is_foreign();
        only_if(is_available && !self.is_bundled(inst))?;
        legality::check(self, draft.view(), (0..draft.operands.len()).filter(is_changed))
    }

    #[inline]
    fn check(&self, step: &Step) -> Option<Narrowings> {
        match step {
            Step::Replace(inst, draft) => self.check_replacement(*inst, draft),
            Step::SetOperand(inst, position, operand) => {
                only_if(!self.is_bundled(*inst))?;
                let mut draft = self.inst(*inst).to_draft();
                draft.operands[*position] = *operand;
                legality::check(self, draft.view(), [*position])
            }
            Step::InsertBefore(inst, draft) | Step::InsertAfter(inst, draft) => {
                only_if(self.subtarget().can_encode(draft.opcode) && !self.is_bundled(*inst))?;
                legality::check(self, draft.view(), 0..draft.operands.len())
            }
            Step::Remove(inst) | Step::MoveBefore(inst, _) => {
                (!self.is_bundled(*inst)).then(Narrowings::new)
            }
            Step::Relocate(inst, draft) => {
                let old = self.inst(*inst).operands;
                let moved = (0..old.len()).filter(|&at| old[at] != draft.operands[at]);
                legality::check(self, draft.view(), moved)
            }
            Step::RenameLiveIn(..) | Step::AddLiveIn(..) => Some(Narrowings::new()),
            Step::Rename(from, to) => {
                let class = self[*to]
                    .class()?
                    .common(self[*from].class()?)
                    .filter(|class| class.is_allocatable())?;
                Some(Narrowings::from_slice(&[(*to, class)]))
            }
            Step::Reclassify(register, class) => {
                let def = self.inst(self[*register].only_def()?);
                let wanted =
                    def.opcode.operands().first().and_then(|result| result.class(self.subtarget()));
                wanted.is_none_or(|wanted| wanted.includes(*class)).then(Narrowings::new)
            }
        }
    }

    /// Replaces one instruction, if that is legal.
    #[inline]
    pub fn replace(&mut self, rule: Rule, inst: Inst, draft: Draft) -> Option<()> {
        self.commit(rule, &[Step::Replace(inst, draft)])
    }

    /// Applies all of `steps` if each is legal, and else none. A rule that is switched off
    /// never commits.
    pub fn commit(&mut self, rule: Rule, steps: &[Step]) -> Option<()> {
        only_if(!self.disabled.contains(rule))?;
        let mut narrowings = Narrowings::new();
        for step in steps {
            for (register, class) in self.check(step)? {
                let earlier = narrowings.iter().rfind(|(other, _)| *other == register);
                narrowings.push((
                    register,
                    earlier.map_or(Some(class), |(_, earlier)| earlier.common(class))?,
                ));
            }
        }
        for (register, class) in narrowings {
            self.function.set_class(register, class);
        }
        let mut change = self
            .log
            .changes
            .as_ref()
            .and_then(|_| self.begin_change(rule, self.anchor(steps.first()?)?));
        steps.iter().for_each(|step| self.apply(rule, step, change.as_mut()));
        self.finish(rule, change);
        Some(())
    }

    #[inline]
    fn finish(&mut self, rule: Rule, change: Option<Change>) {
        self.log.count(rule);
        self.has_changed = true;
        if let Some(change) = change {
            let changes = self.log.changes.get_or_insert_default();
            if let Some((wanted, copy)) = &mut self.log.snapshot
                && changes.len() == *wanted
            {
                *copy = Some(Box::new(self.function.clone()));
            }
            changes.push(change);
        }
    }

    fn anchor(&self, step: &Step) -> Option<Inst> {
        match *step {
            Step::Replace(inst, _)
            | Step::SetOperand(inst, ..)
            | Step::InsertBefore(inst, _)
            | Step::InsertAfter(inst, _)
            | Step::Relocate(inst, _)
            | Step::MoveBefore(inst, _)
            | Step::Remove(inst) => Some(inst),
            Step::RenameLiveIn(..) | Step::AddLiveIn(..) => None,
            Step::Rename(register, _) | Step::Reclassify(register, _) => self[register].only_def(),
        }
    }

    fn begin_change(&self, rule: Rule, inst: Inst) -> Option<Change> {
        self.change_at(rule, self.block_of(inst)?, inst)
    }

    fn change_at(&self, rule: Rule, block: Block, inst: Inst) -> Option<Change> {
        only_if(self.log.changes.is_some())?;
        Some(Change {
            rule,
            block,
            source_offset: self.source_of(inst),
            removed: Vec::new(),
            added: Vec::new(),
        })
    }

    fn apply(&mut self, rule: Rule, step: &Step, mut change: Option<&mut Change>) {
        if let Step::Rename(from, to) = *step {
            for user in self.all_users(from) {
                let mut draft = self.inst(user).to_draft();
                draft
                    .regs_mut()
                    .filter(|used| used.reg == from.into() && !used.is_def())
                    .for_each(|used| used.reg = to.into());
                self.apply(rule, &Step::Replace(user, draft), change.as_deref_mut());
            }
            return;
        }
        match *step {
            Step::RenameLiveIn(block, position, reg) => {
                self.function[block].live_ins[position].reg = reg
            }
            Step::AddLiveIn(block, reg) => {
                self.function[block].live_ins.push(LiveIn { reg, lanes: u64::MAX })
            }
            _ => {}
        }
        let Some(inst) = self.anchor(step) else { return };
        if !matches!(step, Step::InsertBefore(..) | Step::InsertAfter(..)) {
            self.log.credit(rule, self.function, inst, 1);
            change.iter_mut().for_each(|change| change.removed.push(print_instruction(self, inst)));
        }
        let result = match step {
            Step::Replace(_, draft) | Step::Relocate(_, draft) => {
                self.note_uses(inst, draft, true);
                self.function.replace(inst, draft.view());
                inst
            }
            Step::SetOperand(_, position, operand) => {
                if let (Some(users), Some(register)) = (&mut self.users, operand.virt()) {
                    users.add(register, inst);
                }
                self.function.set_operand(inst, *position, *operand);
                inst
            }
            Step::InsertBefore(_, draft) => self.insert(inst, Some(inst), draft),
            Step::InsertAfter(_, draft) => self.insert(inst, self.next_inst(inst), draft),
            Step::Reclassify(register, class) => {
                self.function.set_class(*register, *class);
                inst
            }
            Step::MoveBefore(_, before) => {
                self.function.move_before(inst, *before);
                inst
            }
            Step::Remove(_) => return self.function.remove(inst),
            Step::Rename(..) | Step::RenameLiveIn(..) | Step::AddLiveIn(..) => return,
        };
        self.log.credit(rule, self.function, result, -1);
        if let Some(change) = change {
            change.added.push(print_instruction(self, result));
        }
    }

    fn insert(&mut self, neighbour: Inst, before: Option<Inst>, draft: &Draft) -> Inst {
        let block = self.block_of(neighbour).expect("an edit's neighbour is in the function");
        let inst = self.function.insert(block, before, draft.view(), self.source_of(neighbour));
        if let Some(location) = self
            .trailer(neighbour)
            .map(|trailer| trailer.location)
            .filter(|location| !location.is_empty())
        {
            self.function.set_trailer(inst, Trailer { location, ..Trailer::default() });
        }
        self.note_uses(inst, draft, false);
        inst
    }

    /// Adds `inst` to the users of what `draft` reads; if it `exists`, only of what it does not
    /// read yet.
    #[inline]
    fn note_uses(&mut self, inst: Inst, draft: &Draft, exists: bool) {
        let Some(users) = &mut self.users else { return };
        let old = self.function.inst(inst);
        for (position, used) in draft
            .operands
            .iter()
            .enumerate()
            .filter_map(|(position, operand)| Some((position, operand.reg()?)))
        {
            let is_same = |old: RegOperand| old.reg == used.reg && !old.is_def();
            let is_known =
                exists && (old.reg(position).is_some_and(is_same) || old.regs().any(is_same));
            if let Some(register) = used.reg.virt().filter(|_| !used.is_def() && !is_known) {
                users.add(register, inst);
            }
        }
    }
}

/// Whether `constant`, at `position` of `opcode`, already has the same role and type in `old`.
fn keeps_constant(old: Instruction, opcode: Opcode, position: usize, constant: Operand) -> bool {
    let is_kept = |declared: &OperandInfo| {
        let before = old.opcode.position(declared.name)?;
        Some(old.operands[before] == constant && old.opcode.operands()[before].ty == declared.ty)
    };
    opcode.operands().get(position).and_then(is_kept) == Some(true)
}
