//! Cutting a case down while it still shows a difference.
//!
//! No step needs to keep the function's meaning, or even its validity: each result is tested.

use std::time::Instant;

use lanefold_mir::analysis::Users;
use lanefold_mir::{
    Block, CERTAIN, Draft, Function, Inst, Operand, RegFlags, RegOperand, Successor, VReg,
    VRegData, only_if,
};
use lanefold_target::{Opcode, Property, op};
use rustc_hash::FxHashSet;

use super::case::Case;

/// With more instructions than this, ending the function after each in turn takes too long.
const FEW: usize = 60;

/// The smallest case that was found before `deadline`, if `differs` held for any. The difference
/// is thought to start at `origin`.
pub(super) fn reduce(
    mut case: Case,
    origin: Option<Inst>,
    deadline: Instant,
    differs: &dyn Fn(&Case) -> bool,
) -> Option<Case> {
    drop_unreached(&mut case);
    let saved_masks = saved_masks(&case.function);
    let mut reducer = Reducer { case, is_known_to_differ: false, saved_masks, deadline, differs };
    reducer.is_known_to_differ = differs(&reducer.case);
    if let Some(origin) = origin {
        reducer.attempt(|case| end_after(&mut case.function, origin));
        reducer.attempt(|case| {
            let (entry, block) = (case.blocks()[0], case.function.block_of(origin)?);
            only_if(entry != block)?;
            lead_to(&mut case.function, entry, Some(block))
        });
    }
    let mut last_size = usize::MAX;
    while std::mem::replace(&mut last_size, size(&reducer.case)) > last_size {
        reducer.round();
    }
    reducer.is_known_to_differ.then_some(reducer.case)
}

fn size(case: &Case) -> usize {
    let function = &case.function;
    let edges: usize = function.blocks().map(|block| function[block].successors.len()).sum();
    let operands = function.all_insts().flat_map(|inst| function.inst(inst).regs());
    let kills = operands.filter(|used| used.is(RegFlags::KILLED)).count().min(1);
    2 * (function.all_insts().count() + 2 * edges) + kills + case.features.len() + case.info.len()
}

/// The masks that the pseudos of control flow make, and their copies. LLVM may rely on what they
/// hold, so a case in which one is a free input would show a difference that is no bug.
fn saved_masks(function: &Function) -> FxHashSet<VReg> {
    let results = |inst| function.inst(inst).defs().filter_map(|def| def.reg.virt());
    let makes_mask =
        |inst: &Inst| matches!(function.opcode(*inst), op::SI_IF | op::SI_ELSE | op::SI_IF_BREAK);
    let mut pending: Vec<_> = function.all_insts().filter(makes_mask).flat_map(results).collect();
    let (mut masks, mut users) = (FxHashSet::default(), Users::of(function));
    while let Some(mask) = pending.pop() {
        if masks.insert(mask) {
            let is_copy = |inst: &Inst| {
                matches!(
                    function.opcode(*inst),
                    op::COPY | op::PHI | op::S_MOV_B32_term | op::S_MOV_B64_term
                )
            };
            pending.extend(
                users.of_register(function, mask).into_iter().filter(is_copy).flat_map(results),
            );
        }
    }
    masks
}

struct Reducer<'a> {
    case: Case,
    is_known_to_differ: bool,
    saved_masks: FxHashSet<VReg>,
    deadline: Instant,
    differs: &'a dyn Fn(&Case) -> bool,
}

impl Reducer<'_> {
    /// Keeps the result of `step` if it is smaller and still differs.
    fn attempt(&mut self, step: impl FnOnce(&mut Case) -> Option<()>) -> Option<()> {
        only_if(Instant::now() < self.deadline)?;
        let mut smaller = self.case.clone();
        step(&mut smaller)?;
        drop_unreached(&mut smaller);
        only_if(size(&smaller) < size(&self.case))?;
        only_if(!smaller.inputs().iter().any(|input| self.saved_masks.contains(input)))?;
        only_if((self.differs)(&smaller))?;
        (self.case, self.is_known_to_differ) = (smaller, true);
        Some(())
    }

    /// Tries to do without all of `items`, then without each half, and so on.
    fn remove_some<T>(&mut self, items: &[T], remove: &impl Fn(&mut Case, &T)) {
        let all = |case: &mut Case| items.iter().map(|item| remove(case, item)).last();
        if self.attempt(all).is_none() && items.len() > 1 && Instant::now() < self.deadline {
            let (early, late) = items.split_at(items.len() / 2);
            self.remove_some(late, remove);
            self.remove_some(early, remove);
        }
    }

    fn code(&self) -> Vec<Inst> {
        let function = &self.case.function;
        function.all_insts().filter(|&inst| !leaves(function.opcode(inst))).collect()
    }

    fn round(&mut self) {
        self.attempt(|case| clear_kills(&mut case.function));
        self.remove_some(&self.case.blocks(), &|case, &block| {
            _ = lead_to(&mut case.function, block, None)
        });
        self.remove_some(&self.code(), &|case, &inst| case.function.remove(inst));
        for block in self.case.blocks() {
            for edge in self.case.function[block].successors.clone() {
                self.attempt(|case| lead_to(&mut case.function, block, Some(edge.block)));
            }
            while self.attempt(|case| absorb_successor(&mut case.function, block)).is_some() {}
        }
        for inst in Some(self.code()).filter(|code| code.len() <= FEW).into_iter().flatten() {
            self.attempt(|case| end_after(&mut case.function, inst));
        }
        self.remove_some(&self.case.info.clone(), &|case, gone| {
            case.info.retain(|entry| entry != gone)
        });
        self.remove_some(&self.case.features.clone(), &|case, gone| {
            case.features.retain(|name| name != gone)
        });
    }
}

fn leaves(opcode: Opcode) -> bool {
    let is_pseudo = matches!(opcode, op::SI_IF | op::SI_ELSE | op::SI_LOOP | op::SI_WATERFALL_LOOP);
    is_pseudo || opcode.has(Property::BRANCH | Property::RETURN | Property::BARRIER)
}

fn clear_kills(function: &mut Function) -> Option<()> {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let mut draft = function.inst(inst).to_draft();
        draft.regs_mut().for_each(|used| *used = used.without(RegFlags::KILLED));
        function.replace(inst, draft.view());
    }
    Some(())
}

fn remove_exits(function: &mut Function, block: Block) {
    let exits: Vec<_> =
        function.insts(block).filter(|&inst| leaves(function.opcode(inst))).collect();
    exits.into_iter().for_each(|inst| function.remove(inst));
}

/// Makes `block` go straight to `to`, or end the program.
fn lead_to(function: &mut Function, block: Block, to: Option<Block>) -> Option<()> {
    remove_exits(function, block);
    let (opcode, operand) =
        to.map_or((op::S_ENDPGM, Operand::Imm(0)), |to| (op::S_BRANCH, Operand::Block(to)));
    let exit = Draft::new(function.subtarget(), opcode, [operand]);
    function.insert(block, None, exit.view(), 0);
    function[block].successors =
        to.map(|block| Successor { block, probability: CERTAIN }).into_iter().collect();
    Some(())
}

/// Ends the program after `inst`, with its first result as the program's.
fn end_after(function: &mut Function, inst: Inst) -> Option<()> {
    let block = function.block_of(inst).filter(|_| !function.inst(inst).is_phi())?;
    let result = function.inst(inst).defs().find(|def| !def.is(RegFlags::DEAD))?;
    while let Some(later) = function.next_inst(inst) {
        function.remove(later);
    }
    lead_to(function, block, None)?;
    let end = function.last_inst(block)?;
    let mut draft = function.inst(end).to_draft();
    draft.operands.push(RegOperand { flags: RegFlags::IMPLICIT, ..result }.into());
    function.replace(end, draft.view());
    Some(())
}

/// Moves the code of the one successor of `block` into it, if nothing else leads there.
fn absorb_successor(function: &mut Function, block: Block) -> Option<()> {
    let [Successor { block: next, .. }] = function[block].successors[..] else { return None };
    only_if(next != block && function[next].predecessors.len() == 1)?;
    remove_exits(function, block);
    for inst in function.insts(next).collect::<Vec<_>>() {
        let mut draft = function.inst(inst).to_draft();
        if draft.view().is_phi() {
            draft.opcode = op::COPY;
            draft.operands.truncate(2);
        }
        let moved = function.insert(block, None, draft.view(), 0);
        function
            .trailer(inst)
            .copied()
            .into_iter()
            .for_each(|own| function.set_trailer(moved, own));
    }
    function[block].successors = function[next].successors.clone();
    let falls_into = |to: &Block| function[next].successor_blocks().any(|listed| listed == *to);
    if let Some(to) = function.fallthrough(next).filter(falls_into) {
        let branch = Draft::new(function.subtarget(), op::S_BRANCH, [Operand::Block(to)]);
        function.insert(block, None, branch.view(), 0);
    }
    for phi in function.all_insts().filter(|&inst| function.inst(inst).is_phi()).collect::<Vec<_>>()
    {
        if let Some(at) =
            function.inst(phi).operands.iter().position(|from| from.block() == Some(next))
        {
            function.set_operand(phi, at, Operand::Block(block));
        }
    }
    Some(())
}

/// Empties the blocks that are no longer reached, and gives each PHI a value for each edge.
fn drop_unreached(case: &mut Case) {
    let (reached, function) = (case.blocks(), &mut case.function);
    for block in function.blocks() {
        function[block].predecessors.clear();
        if reached.binary_search(&block).is_err() {
            function[block].successors.clear();
            while let Some(inst) = function.last_inst(block) {
                function.remove(inst);
            }
        }
    }
    for &block in &reached {
        for edge in function[block].successors.clone() {
            function[edge.block].predecessors.push(block);
        }
    }
    for phi in function.all_insts().filter(|&inst| function.inst(inst).is_phi()).collect::<Vec<_>>()
    {
        let old = function.inst(phi).to_draft();
        let (Some(block), Some(result)) = (function.block_of(phi), old.operands[0].virt()) else {
            continue;
        };
        let mut new = old.clone();
        new.operands.truncate(1);
        for from in function[block].predecessors.clone() {
            let known = old.operands[1..].chunks(2).find(|pair| pair[1].block() == Some(from));
            let constraint = function[result].constraint;
            let input = || RegOperand::read(function.add_vreg(VRegData::new(constraint))).into();
            new.operands.extend([known.map_or_else(input, |pair| pair[0]), Operand::Block(from)]);
        }
        function.replace(phi, new.view());
    }
}
