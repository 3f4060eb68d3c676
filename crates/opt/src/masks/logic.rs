//! Mask logic whose results are not all needed.

use lanefold_mir::{Inst, Operand, RegOperand, only_if};
use lanefold_target::reg;
use smallvec::SmallVec;

use super::backward::Sweep;
use super::instructions::{feeds_vcc_branch, mask_select};
use crate::Rule;
use crate::editor::Step;
use crate::lanes::{Logic, Table, is_same_register};

/// The columns of a truth table of three masks.
const COLUMNS: [u8; 3] = [0b1010_1010, 0b1100_1100, 0b1111_0000];

/// `outer`, with `inner` in place of its result, as one operation on at most two masks.
fn composed(outer: Logic, inner: Logic) -> Option<Logic> {
    let mut masks = SmallVec::<[Operand; 3]>::new();
    let mut column = |source: Operand| match source {
        Operand::Imm(value @ (0 | -1)) => Some(value as u8),
        _ => {
            let known =
                masks.iter().position(|&mask| mask == source || is_same_register(mask, source));
            let at = known.unwrap_or_else(|| {
                masks.push(source);
                masks.len() - 1
            });
            COLUMNS.get(at).copied()
        }
    };
    let fed = inner.table.on([column(inner.sources[0])?, column(inner.sources[1])?]);
    let mut outer_column = |source: Operand| match source.phys() {
        Some(register) if register == inner.result => Some(fed),
        Some(register) if register.overlaps(inner.result) => None,
        _ => column(source),
    };
    let wanted = outer.table.on([outer_column(outer.sources[0])?, outer_column(outer.sources[1])?]);
    masks.extend(masks.is_empty().then_some(Operand::Imm(0)));
    let pairs = (0..masks.len()).flat_map(|a| (0..masks.len()).map(move |b| [a, b]));
    pairs.into_iter().find_map(|pair| {
        let table = Table::all().find(|table| table.on(pair.map(|at| COLUMNS[at])) == wanted)?;
        Some(Logic { table, sources: pair.map(|at| masks[at]), ..outer })
    })
}

impl Sweep<'_, '_> {
    /// `S_*_SAVEEXEC` only writes exec if the saved mask is not needed, and only saves it if exec
    /// is not.
    pub(super) fn drop_dead_save(&mut self, inst: Inst) -> Option<()> {
        let logic = Logic::of(self.editor, inst)?;
        let (rule, rest) = match logic.saved? {
            saved if !self.is_needed(saved) => (Rule::DeadSave, Logic { saved: None, ..logic }),
            saved if !self.is_needed(logic.result) => {
                (Rule::DeadRestore, Logic::copy(saved, RegOperand::read(logic.result).into()))
            }
            _ => return None,
        };
        self.replace(rule, inst, rest.draft(self.editor, self.is_needed(reg::SCC))?)
    }

    /// Two operations, of which one only feeds the other, become one.
    pub(super) fn merge_logic(&mut self, inst: Inst) -> Option<()> {
        let outer = Logic::of(self.editor, inst)?;
        let needs_scc = self.is_needed(reg::SCC);
        only_if(!feeds_vcc_branch(self.editor, inst, outer))?;
        // A move leaves an SCC that is still needed as it is.
        only_if(!needs_scc || self.editor.writes(inst, RegOperand::read(reg::SCC)))?;
        outer.sources.iter().filter_map(Operand::phys).find_map(|mask| {
            let def = self.writer(inst, mask)?;
            let inner = Logic::of(self.editor, def).filter(|inner| inner.result == mask)?;
            let mut inputs = inner.sources.iter().filter_map(Operand::phys);
            only_if(inputs.all(|input| self.is_kept(def, inst, input.observed())))?;
            only_if(inner.saved.is_none() && self.only_feeds(def, mask, inst, inst))?;
            let draft = composed(outer, inner)?.draft(self.editor, needs_scc)?;
            self.commit(Rule::MergeLogic, &[Step::Replace(inst, draft), Step::Remove(def)])
        })
    }

    /// `t = S_CSELECT -1, 0; r = S_AND t, x` becomes `r = S_CSELECT x, 0`, and so for any operation
    /// that gives `x` or a constant for each value of `t`.
    pub(super) fn select_mask(&mut self, inst: Inst) -> Option<()> {
        let logic = Logic::of(self.editor, inst).filter(|logic| logic.saved.is_none())?;
        only_if(!self.is_needed(reg::SCC))?;
        (0..2).find_map(|at| {
            let (mask, other) = (logic.sources[at].phys()?, logic.sources[1 - at]);
            let def = self.writer(inst, mask)?;
            let (_, values) = mask_select(self.editor, def).filter(|select| select.0 == mask)?;
            only_if(self.is_kept(def, inst, reg::SCC) && other.phys() != Some(mask))?;
            only_if(self.only_feeds(def, mask, inst, inst))?;
            let choice = |value: Operand| {
                let mut columns = [COLUMNS[0]; 2];
                columns[at] = value.imm().filter(|value| matches!(value, 0 | -1))? as u8;
                match logic.table.on(columns) {
                    all @ (0 | u8::MAX) => Some(Operand::Imm((all as i8).into())),
                    column => (column == COLUMNS[0]).then_some(other),
                }
            };
            let result = RegOperand::write(logic.result).into();
            let operands = [result, choice(values[0])?, choice(values[1])?];
            let draft = self.editor.draft(self.editor.opcode(def), operands);
            self.commit(Rule::SelectMask, &[Step::Replace(inst, draft), Step::Remove(def)])
        })
    }
}
