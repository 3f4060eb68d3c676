//! Vector compares whose masks only serve to change exec.

use lanefold_mir::{Draft, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Generation, Kind, Name, Opcode, OpcodeMap, PhysReg, Trait, feature, reg};
use smallvec::SmallVec;

use super::backward::Sweep;
use super::instructions::compare_result;
use crate::Rule;
use crate::compare::{opposite_compare, recast};
use crate::editor::Step;
use crate::lanes::{Logic, Table, is_exec};

/// The most ANDs that one chain replaces.
const LONGEST_CHAIN: usize = 8;

/// A mask as the AND of compares, and of at most one other mask.
#[derive(Clone, Default)]
struct Chain {
    /// Each with whether it is its opposite that must hold.
    compares: SmallVec<[(Inst, bool); 4]>,
    ands: SmallVec<[Inst; 4]>,
    /// With the instruction that reads it, and whether it is inverted.
    rest: Option<(Inst, PhysReg, bool)>,
    /// The compares that have been found not to be movable.
    staying: SmallVec<[Inst; 4]>,
}

impl Chain {
    fn removed(&self) -> SmallVec<[Inst; 8]> {
        self.compares.iter().map(|pair| pair.0).chain(self.ands.iter().copied()).collect()
    }
}

/// Whether each source of `logic` is inverted, if it is the AND of the two.
fn as_and(logic: Logic) -> Option<[bool; 2]> {
    let mut cases = [[true, true], [true, false], [false, true], [false, false]].into_iter();
    let only = cases.find(|&[a, b]| logic.table.at(a, b))?;
    (!cases.any(|[a, b]| logic.table.at(a, b))).then_some(only.map(|is_set| !is_set))
}

impl Sweep<'_, '_> {
    /// The mask to which `logic` narrows exec, and whether it is inverted.
    fn narrowing(&self, logic: Logic) -> Option<(PhysReg, bool)> {
        only_if(logic.result == self.editor.subtarget().exec())?;
        let inverted = as_and(logic)?;
        let at = (0..2).find(|&at| is_exec(self.editor, logic.sources[at]) && !inverted[at])?;
        Some((logic.sources[1 - at].phys()?, inverted[1 - at]))
    }

    /// The compare that makes `mask` for `reader` alone.
    fn own_compare(&self, mask: PhysReg, reader: Inst, current: Inst) -> Option<Inst> {
        let def = self.writer(reader, mask)?;
        let compare = self.editor.inst(def);
        only_if(compare_result(self.editor, def) == Some(mask))?;
        only_if(!compare.opcode.is(Kind::SDWA) && !compare.may_trap())?;
        self.only_feeds(def, mask, reader, current).then_some(def)
    }

    /// Whether `place` has at `to` what it had at `from`, once the `removed` instructions are gone.
    fn lasts(&self, place: RegOperand, [from, to]: [Inst; 2], removed: &[Inst]) -> bool {
        let passed = self.editor.code_until(from, to);
        !passed
            .filter(|later| !removed.contains(later))
            .any(|later| self.editor.writes(later, place))
    }

    /// Whether `compare` would give the same at `to`. Exec and MODE are among what it reads.
    fn can_sink(&self, compare: Inst, to: Inst, removed: &[Inst]) -> bool {
        let mut inputs = self.editor.inst(compare).uses();
        inputs.all(|input| self.lasts(input, [compare, to], removed))
    }

    /// The longest chain for the mask to which `logic`, at `inst`, narrows exec.
    fn chain(&self, inst: Inst, logic: Logic) -> Option<Chain> {
        let mut staying = SmallVec::new();
        loop {
            let start = Chain { staying, ..Chain::default() };
            let chain = self.extended(start, self.narrowing(logic)?, inst, inst)?;
            // These change before the compares are made.
            let early = [logic.saved, Some(reg::EXEC), Some(reg::SCC)].into_iter().flatten();
            let is_stuck = |&compare: &Inst| {
                let instruction = self.editor.inst(compare);
                let mut sources = instruction.opcode.sources().filter_map(|at| instruction.reg(at));
                sources
                    .any(|used| early.clone().any(|place| used.overlaps(RegOperand::read(place))))
                    || !self.can_sink(compare, inst, &chain.removed())
            };
            let Some(stuck) = chain.compares.iter().map(|pair| pair.0).find(is_stuck) else {
                return Some(chain);
            };
            staying = chain.staying;
            staying.push(stuck);
        }
    }

    /// `chain` with the `mask` that `reader` reads added to it.
    fn extended(
        &self,
        mut chain: Chain,
        (mask, inverted): (PhysReg, bool),
        reader: Inst,
        end: Inst,
    ) -> Option<Chain> {
        let may_move = |def: &Inst| {
            !chain.staying.contains(def)
                && (!inverted || opposite_compare(self.editor.opcode(*def)).is_some())
        };
        if let Some(compare) = self.own_compare(mask, reader, end).filter(may_move) {
            chain.compares.push((compare, inverted));
            return Some(chain);
        }
        let through_and = || {
            let def = self.writer(reader, mask).filter(|_| chain.ands.len() < LONGEST_CHAIN)?;
            let mut logic = Logic::of(self.editor, def).filter(|logic| logic.result == mask)?;
            only_if(logic.saved.is_none() && self.only_feeds(def, mask, reader, end))?;
            logic.table = if inverted { logic.table.inverted() } else { logic.table };
            let [a, b] = [logic.sources[0].phys()?, logic.sources[1].phys()?];
            let (signs, mut longer) = (as_and(logic).filter(|_| a != b)?, chain.clone());
            longer.ands.push(def);
            let longer = self.extended(longer, (a, signs[0]), def, end)?;
            self.extended(longer, (b, signs[1]), def, end)
        };
        through_and().or_else(|| {
            let rest = Some((reader, mask, inverted));
            chain.rest.is_none().then_some(Chain { rest, ..chain })
        })
    }

    /// The `V_CMPX` for `compare`. Before gfx10 it also writes a mask, which nothing may need.
    fn narrowing_form(
        &self,
        (compare, inverted): (Inst, bool),
        inputs: &[RegOperand],
    ) -> Option<Draft> {
        let (subtarget, own) = (self.editor.subtarget(), self.editor.opcode(compare));
        let opcode = if inverted { opposite_compare(own)? } else { own };
        if subtarget.has(feature::NO_SDST_CMPX) {
            return recast(
                self.editor,
                self.editor.inst(compare),
                opcode.mapped(OpcodeMap::ToCmpx)?,
                None,
            );
        }
        let opcode = Opcode::from_name(opcode.name().replacen("V_CMP_", "V_CMPX_", 1))?;
        let is_free = |&mask: &PhysReg| {
            !self.is_needed(mask)
                && !inputs.iter().any(|used| used.overlaps(RegOperand::read(mask)))
        };
        let mask =
            [subtarget.vcc(), compare_result(self.editor, compare)?].into_iter().find(is_free)?;
        only_if(mask == subtarget.vcc() || opcode.position(Name::SDST).is_some())?;
        let unread = RegOperand::write(mask).with(RegFlags::DEAD);
        recast(self.editor, self.editor.inst(compare), opcode, Some(unread))
    }

    /// `a = V_CMP; b = V_CMP; m = S_AND a, b; exec = S_AND exec, m` becomes two `V_CMPX`, and so
    /// for any number of compares.
    pub(super) fn narrow_by_compares(&mut self, inst: Inst) -> Option<()> {
        let subtarget = self.editor.subtarget();
        // On gfx10.1, each `V_CMPX` soon after a scalar read of exec needs a wait.
        let is_favoured = subtarget.has(feature::GFX10_3_INSTS);
        only_if(is_favoured || subtarget.generation() == Generation::Gfx9)?;
        let logic = Logic::of(self.editor, inst).filter(|_| !self.is_needed(reg::SCC))?;
        let chain = self.chain(inst, logic)?;
        let (removed, Chain { mut compares, ands, rest, .. }) = (chain.removed(), chain);
        only_if(ands.iter().all(|&and| self.is_kept(and, inst, reg::EXEC)))?;
        let rest = rest.filter(|&(_, mask, inverted)| mask != logic.result || inverted);
        let is_shorter = !ands.is_empty() || logic.saved.is_none();
        only_if(!compares.is_empty() && (is_shorter || is_favoured))?;
        compares.sort_by_key(|&(compare, _)| self.editor.code_until(compare, inst).count());

        let exec = RegOperand::read(logic.result).into();
        let first = match (rest, logic.saved) {
            (Some((reader, mask, inverted)), _) => {
                only_if(self.lasts(RegOperand::read(mask), [reader, inst], &removed))?;
                let table = if inverted { Table::AND_NOT } else { Table::AND };
                Some(Logic { table, sources: [exec, RegOperand::read(mask).into()], ..logic })
            }
            (None, saved) => saved.map(|saved| Logic::copy(saved, exec)),
        };
        let operands = compares.iter().flat_map(|&(compare, _)| self.editor.inst(compare).regs());
        let explicit = |used: &RegOperand| !used.is(RegFlags::DEF | RegFlags::IMPLICIT);
        let inputs: SmallVec<[_; 8]> = operands.filter(explicit).collect();

        let mut steps: Vec<_> = removed.into_iter().map(Step::Remove).collect();
        if let Some(first) = first {
            steps.push(Step::InsertBefore(inst, first.draft(self.editor, false)?));
        }
        for &compare in compares[1..].iter().rev() {
            steps.push(Step::InsertBefore(inst, self.narrowing_form(compare, &inputs)?));
        }
        steps.push(Step::Replace(inst, self.narrowing_form(compares[0], &inputs)?));
        self.commit(Rule::CompareChain, &steps)
    }

    /// The three instructions that open an `if` with an `else` become two: the opposite compare
    /// gives the lanes of the `else`, and exec loses them.
    pub(super) fn split_lanes(&mut self, inst: Inst) -> Option<()> {
        let (logic, exec) = (Logic::of(self.editor, inst)?, self.editor.subtarget().exec());
        let at = (0..2).find(|&at| is_exec(self.editor, logic.sources[at]))?;
        let (waiting, all) = (logic.result, logic.sources[1 - at].phys()?);
        let given = |is_on, was_on| {
            if at == 0 { logic.table.at(is_on, was_on) } else { logic.table.at(was_on, is_on) }
        };
        only_if(given(false, true) && !given(true, true) && !given(false, false))?;
        only_if(waiting != exec && !self.is_needed(reg::SCC))?;
        only_if(all == waiting || !self.is_needed(all))?;

        let narrows = self.editor.code_before(inst).next()?;
        let mut steps = Vec::new();
        let (compare, opcode) = if let Some(save) = Logic::of(self.editor, narrows) {
            let (mask, inverted) = self.narrowing(save).filter(|_| save.saved == Some(all))?;
            let compare = self.own_compare(mask, narrows, inst)?;
            let own = self.editor.opcode(compare);
            (compare, if inverted { own } else { opposite_compare(own)? })
        } else {
            let save =
                self.writer(inst, all).filter(|&save| self.is_kept(save, narrows, reg::EXEC))?;
            let copy = Logic::of(self.editor, save).filter(|copy| copy.table == Table::FIRST)?;
            only_if(copy.result == all && is_exec(self.editor, copy.sources[0]))?;
            only_if(self.only_feeds(save, all, inst, inst))?;
            steps.push(Step::Remove(save));
            let name = self.editor.opcode(narrows).name().strip_prefix("V_CMPX_")?;
            let (relation, encoding) = name.split_once("_nosdst")?;
            (narrows, opposite_compare(Opcode::from_name(format!("V_CMP_{relation}{encoding}"))?)?)
        };
        only_if(!opcode.has_trait(Trait::TRUE16) && !opcode.is(Kind::SDWA | Kind::DPP))?;
        let opcode = opcode.mapped(OpcodeMap::ToE64).unwrap_or(opcode);
        let result = Some(RegOperand::write(waiting));
        let opposite = recast(self.editor, self.editor.inst(compare), opcode, result)?;
        if compare == narrows {
            steps.push(Step::InsertBefore(narrows, opposite));
        } else if self.can_sink(compare, narrows, &[]) {
            steps.extend([Step::Remove(compare), Step::InsertBefore(narrows, opposite)]);
        } else {
            only_if(self.is_kept(compare, narrows, reg::EXEC))?;
            only_if(self.is_untouched(compare, narrows, waiting))?;
            steps.push(Step::Replace(compare, opposite));
        }
        let sources = [exec, waiting].map(|mask| Operand::from(RegOperand::read(mask)));
        let rest = Logic { result: exec, saved: None, table: Table::AND_NOT, sources };
        steps.extend([Step::Replace(narrows, rest.draft(self.editor, false)?), Step::Remove(inst)]);
        self.commit(Rule::SplitLanes, &steps)
    }
}
