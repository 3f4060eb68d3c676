//! Offering the source of a move to each reader of its result, and removing the move afterwards.

use lanefold_mir::{Inst, Operand, RegOperand, VReg, only_if};
use lanefold_target::{Bank, Kind, SubReg, classes, op, reg};
use smallvec::SmallVec;

use super::{Facts, accumulators, arithmetic, has_same_exec, place, stack, transfers, tuples};
use crate::editor::{Editor, Step};
use crate::{Rule, moves};

/// A move whose source is being offered to the readers of its result.
pub(super) struct Forwarding<'a> {
    pub facts: &'a mut Facts,
    /// The move.
    pub inst: Inst,
    /// Instructions that took a constant, and may now be simpler.
    pub took_constant: SmallVec<[Inst; 8]>,
    /// How many tuples the value has been followed into.
    pub depth: u32,
}

pub(super) fn run(editor: &mut Editor, facts: &mut Facts, inst: Inst) -> Option<()> {
    let result =
        moves::sole_result(editor, inst).filter(|&result| editor[result].class().is_some())?;
    widen_scalar_half(editor, inst);
    let source = moves::source_of(editor.inst(inst))
        .filter(|&source| is_the_same_everywhere(editor, source))?;
    if accumulators::build_tuple_in_place(editor, inst).is_some() {
        return Some(());
    }

    let uses = editor[result].use_count();
    let mut forwarding = Forwarding { facts, inst, took_constant: SmallVec::new(), depth: 0 };
    let users = editor.users(result);
    if source.imm().is_some() {
        users.iter().for_each(|&user| _ = arithmetic::simplify(editor, user));
    }
    for_each_use_in(editor, &users, result, |editor, user, position, used| {
        let value = match source {
            Operand::Imm(value) => Operand::Imm(moves::part_of_constant(value, used.sub)?),
            // A 16-bit operand names the low half of a scalar register by the whole of it.
            Operand::Reg(source)
                if used.sub == SubReg::LO16 && editor.bank_of(source.reg) == Some(Bank::Scalar) =>
            {
                source.into()
            }
            whole => used.sub.is_none().then_some(whole)?,
        };
        forwarding.offer(editor, user, position, value)
    });
    forwarding.took_constant.into_iter().for_each(|user| _ = arithmetic::simplify(editor, user));

    match editor[result].use_count() {
        0 => moves::remove_if_unused(editor, inst),
        left if left == uses => stack::compute_in_vector(editor, facts, inst),
        _ => None,
    }
}

/// Calls `visit` for each operand that reads `register`, except in PHIs, into which nothing folds.
pub(super) fn for_each_use(
    editor: &mut Editor,
    register: VReg,
    visit: impl FnMut(&mut Editor, Inst, usize, RegOperand) -> Option<()>,
) {
    let users = editor.users(register);
    for_each_use_in(editor, &users, register, visit);
}

fn for_each_use_in(
    editor: &mut Editor,
    users: &[Inst],
    register: VReg,
    mut visit: impl FnMut(&mut Editor, Inst, usize, RegOperand) -> Option<()>,
) {
    let read_of = |operand: &Operand| {
        operand.reg().filter(|used| used.reg == register.into() && !used.is_def())
    };
    for &user in users {
        if editor.opcode(user) == op::PHI {
            continue;
        }
        // A visit may rewrite the user, and move the register to a position that is not its turn.
        let Some(last) =
            editor.inst(user).operands.iter().rposition(|operand| read_of(operand).is_some())
        else {
            continue;
        };
        for position in 0..=last {
            if let Some(used) = editor
                .inst(user)
                .operands
                .get(position)
                .and_then(read_of)
                .filter(|_| editor.block_of(user).is_some())
            {
                visit(editor, user, position, used);
            }
        }
    }
}

fn is_the_same_everywhere(editor: &Editor, source: Operand) -> bool {
    match source {
        Operand::Imm(_) | Operand::Frame(_) | Operand::Global(_) => true,
        Operand::Reg(register) => match register.reg.virt() {
            Some(register) => {
                editor[register].def_count() <= 1 && editor[register].class().is_some()
            }
            None => register.reg.phys().is_some_and(|register| register.is_constant()),
        },
        _ => false,
    }
}

/// There are no 16-bit scalar registers: `%a:sreg_32 = COPY %b.lo16` means all of `%b`.
fn widen_scalar_half(editor: &mut Editor, inst: Inst) -> Option<()> {
    let copy = Some(editor.inst(inst)).filter(|copy| copy.opcode == op::COPY)?;
    let source = copy.reg(1).filter(|source| source.sub == SubReg::LO16)?;
    only_if(
        [copy.reg(0)?, source]
            .iter()
            .all(|side| editor.class_of(side.reg) == Some(classes::SReg_32)),
    )?;
    editor.commit(
        Rule::FoldCopy,
        &[Step::SetOperand(inst, 1, RegOperand { sub: SubReg::NONE, ..source }.into())],
    )
}

impl Forwarding<'_> {
    /// Tries to put `value`, which the operand at `position` of `user` is known to hold, in its
    /// place.
    pub fn offer(
        &mut self,
        editor: &mut Editor,
        user: Inst,
        position: usize,
        value: Operand,
    ) -> Option<()> {
        let instruction = editor.inst(user);
        let opcode = instruction.opcode;
        only_if(!opcode.is(Kind::SDWA) && !instruction.operands[position].is_implicit())?;
        if let Operand::Reg(source) = value {
            only_if(self.may_read_later(editor, source, user))?;
        }
        match (opcode, value) {
            (op::REG_SEQUENCE, Operand::Reg(_)) => None,
            (op::REG_SEQUENCE, _) => tuples::offer_through(editor, self, user, position, value),
            (op::COPY, Operand::Reg(source)) => {
                transfers::copy_from_source(editor, self.inst, user, source)
            }
            (op::COPY, _) => transfers::copy_to_move(editor, user, value),
            (op::V_READFIRSTLANE_B32 | op::V_READLANE_B32, _)
                if position == 1 && transfers::is_uniform(editor, value) =>
            {
                only_if(has_same_exec(editor, self.inst, user))?;
                // A lane that has left a loop still holds the value of an earlier round.
                let block = editor.block_of(user)?;
                let may_be_old = opcode == op::V_READLANE_B32
                    && value.is_reg()
                    && self.facts.cycles(editor).innermost(block).is_some();
                only_if(!may_be_old)?;
                transfers::read_uniform_lane(editor, user, value)
            }
            _ => {
                place::fold(editor, self.facts, user, position, value)?;
                if value.imm().is_some() {
                    self.took_constant.push(user);
                }
                Some(())
            }
        }
    }

    /// Whether each lane of `user` would find in `source` what the move found there.
    fn may_read_later(&mut self, editor: &Editor, source: RegOperand, user: Inst) -> bool {
        let Some(register) = source.reg.virt() else { return true };
        let instruction = editor.inst(self.inst);
        if instruction.reads(reg::EXEC) && editor.opcode(user) != op::COPY {
            return has_same_exec(editor, self.inst, user);
        }
        let (reader, later) = (editor.block_of(self.inst), editor.block_of(user));
        let is_per_lane = instruction
            .reg(0)
            .is_some_and(|result| editor.bank_of(result.reg) != Some(Bank::Scalar));
        if reader == later || !is_per_lane || editor.bank_of(source.reg) != Some(Bank::Scalar) {
            return true;
        }
        let writer = editor[register].only_def().and_then(|def| editor.block_of(def));
        let Some(((writer, reader), later)) = writer.zip(reader).zip(later) else { return true };
        !self.facts.cycles(editor).is_stale_for_some_lane(writer, reader, later)
    }
}
