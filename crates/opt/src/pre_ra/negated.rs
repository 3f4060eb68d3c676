//! A lane mask that is negated by way of a VGPR, for a branch on VCC.
//!
//! ```text
//! flag = V_CNDMASK_B32 0, 1, mask
//! clear = V_CMP_NE_U32 1, flag
//! vcc = S_AND exec, clear        =>    vcc = S_ANDN2 exec, mask
//! S_CBRANCH_VCCNZ
//! ```

use std::cell::OnceCell;

use lanefold_mir::analysis::{Cycles, Dominators, changes_exec, shared_defs};
use lanefold_mir::{Block, Draft, Function, Inst, Operand, RegFlags, RegOperand, VReg, only_if};
use lanefold_target::{Name, op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Rule;
use crate::editor::{Editor, Step};
use crate::lanes::{Masks, is_exec, is_same_register};

/// How many instructions before the select the write of its mask is looked for.
const WINDOW: usize = 4096;

/// What is known about the paths between blocks, worked out when it is first needed.
#[derive(Default)]
pub(super) struct Paths {
    dominators: OnceCell<Dominators>,
    cycles: OnceCell<Cycles>,
    writers: OnceCell<FxHashMap<VReg, SmallVec<[Inst; 2]>>>,
}

impl Paths {
    /// The instruction that alone writes the bits of `place`.
    fn only_writer(&self, function: &Function, place: RegOperand) -> Option<Inst> {
        let register = place.reg.virt()?;
        function[register].only_def().or_else(|| {
            let all = self.writers.get_or_init(|| shared_defs(function));
            let all = all.get(&register).filter(|all| all.len() <= 32)?.iter().copied();
            let mut writers = all
                .filter(|&inst| function.block_of(inst).is_some() && function.writes(inst, place));
            writers.next().filter(|_| writers.next().is_none())
        })
    }

    /// Whether each lane that reaches `later` finds in `mask` the bit that it gave to `select`,
    /// which is in another block.
    fn keeps_mask(
        &self,
        function: &Function,
        mask: RegOperand,
        select: Inst,
        later: Block,
    ) -> Option<()> {
        let dominators = self.dominators.get_or_init(|| Dominators::of(function));
        let reader = function.block_of(select)?;
        only_if(dominators.dominates(reader, later))?;
        if mask.is(RegFlags::UNDEF) {
            return Some(());
        }
        // With one writer that comes first, no path gets from it to `later` but through the select.
        let def = self.only_writer(function, mask)?;
        let writer = function.block_of(def)?;
        let comes_first = || function.code_before(select).take(WINDOW).any(|inst| inst == def);
        only_if(if writer == reader {
            comes_first()
        } else {
            dominators.dominates(writer, reader)
        })?;
        let cycles = self.cycles.get_or_init(|| Cycles::of(function));
        only_if(!cycles.is_stale_for_some_lane(writer, reader, later))
    }
}

pub(super) fn vcc_branch(function: &Function, block: Block) -> Option<Inst> {
    function
        .terminators(block)
        .find(|&inst| matches!(function.opcode(inst), op::S_CBRANCH_VCCZ | op::S_CBRANCH_VCCNZ))
}

fn last_writer(function: &Function, reader: Inst, place: RegOperand) -> Option<Inst> {
    function.code_before(reader).find(|&inst| function.writes(inst, place))
}

/// The VGPR that `compare` tests against 1, if it writes just `result`.
fn tested_flag(function: &Function, compare: Inst, result: RegOperand) -> Option<RegOperand> {
    let instruction = function.inst(compare);
    only_if(matches!(instruction.opcode, op::V_CMP_NE_U32_e32 | op::V_CMP_NE_U32_e64))?;
    only_if(instruction.defs().all(|def| def.same_place(result)))?;
    match (instruction.named(Name::SRC0)?, instruction.named(Name::SRC1)?) {
        (Operand::Imm(1), Operand::Reg(flag)) | (Operand::Reg(flag), Operand::Imm(1)) => {
            Some(flag).filter(|flag| flag.reads() && flag.reg.virt().is_some())
        }
        _ => None,
    }
}

/// The mask by which `select` writes 1 or else 0 to `flag`.
fn selecting_mask(function: &Function, select: Inst, flag: RegOperand) -> Option<RegOperand> {
    let instruction = function.inst(select);
    only_if(instruction.opcode == op::V_CNDMASK_B32_e64 && instruction.defs().count() == 1)?;
    only_if(instruction.reg(0)?.same_place(flag))?;
    only_if(instruction.operands[1..5] == [0, 0, 0, 1].map(Operand::Imm))?;
    instruction.reg(5)
}

pub(super) fn run(editor: &mut Editor, masks: &Masks, paths: &Paths, block: Block) -> Option<()> {
    let function: &Function = editor;
    let vcc = RegOperand::read(function.subtarget().vcc());
    let and = last_writer(function, vcc_branch(function, block)?, vcc)?;
    let &[result, a, b, scc] = function.inst(and).operands else { return None };
    only_if(function.opcode(and) == masks.and && is_same_register(result, vcc.into()))?;
    let (_, clear) = [(a, b), (b, a)].into_iter().find(|&(exec, _)| is_exec(function, exec))?;
    let clear = clear.reg().filter(|clear| clear.reads())?;
    let compare = last_writer(function, and, clear)?;
    let flag = tested_flag(function, compare, clear)?;

    let nearby = last_writer(function, compare, flag);
    let select = nearby.or_else(|| paths.only_writer(function, flag))?;
    let mask = selecting_mask(function, select, flag)?;
    // A lane that is turned on along the way has missed the select or the compare.
    let since = || function.code_before(and).take_while(|&inst| Some(inst) != nearby);
    only_if(!since().any(|inst| changes_exec(function, inst)))?;
    if nearby.is_some() {
        // The compare may overwrite the mask, provided that it goes.
        let overwrites = |inst| inst != compare && function.writes(inst, mask);
        only_if(mask.is(RegFlags::UNDEF) || !function.code_until(select, and).any(overwrites))?;
    } else {
        only_if(function.block_of(select) != Some(block) && mask.reg.virt().is_some())?;
        paths.keeps_mask(function, mask, select, block)?;
    }

    let is_compare_unread = match clear.reg.virt() {
        Some(register) => {
            function[register].use_count() == 1 && function[register].def_count() == 1
        }
        None => {
            clear.same_place(vcc)
                && !function
                    .code_until(compare, and)
                    .any(|inst| function.inst(inst).reads_part(vcc))
        }
    };
    only_if(is_compare_unread || !function.writes(compare, mask))?;
    let operands = [result, masks.read_exec(), mask.plain().into(), scc].into_iter().collect();
    let negation = Draft { opcode: masks.and_not, flags: function.inst(and).flags, operands };
    let mut steps = vec![Step::Replace(and, negation)];
    if is_compare_unread {
        steps.push(Step::Remove(compare));
        steps.extend(removal_of_select(function, paths, select, flag).into_iter().flatten());
    }
    let read_again: Vec<_> = match nearby.filter(|_| mask.reg.phys().is_some()) {
        Some(select) => function.code_until(select, and).chain([select]).collect(),
        None => Vec::new(),
    };
    editor.commit(Rule::NegatedCondition, &steps)?;
    for inst in read_again {
        editor.clear_kills(inst, |killed| killed.overlaps(mask));
    }
    Some(())
}

/// The steps that remove `select`, if only the compare reads its register.
fn removal_of_select(
    function: &Function,
    paths: &Paths,
    select: Inst,
    flag: RegOperand,
) -> Option<Vec<Step>> {
    let register = flag.reg.virt().filter(|&register| function[register].use_count() == 1)?;
    let mut steps = vec![Step::Remove(select)];
    if function[register].def_count() > 1 {
        // The writes of its other parts have nothing to keep any more.
        let writers = paths.writers.get_or_init(|| shared_defs(function));
        let others = writers.get(&register)?.iter().copied();
        for other in others.filter(|&inst| inst != select && function.block_of(inst).is_some()) {
            let mut draft = function.inst(other).to_draft();
            let parts = draft.regs_mut().filter(|part| part.reg == flag.reg && !part.sub.is_none());
            parts.filter(|part| part.is_def()).for_each(|part| part.flags |= RegFlags::UNDEF);
            steps.push(Step::Replace(other, draft));
        }
    }
    Some(steps)
}
