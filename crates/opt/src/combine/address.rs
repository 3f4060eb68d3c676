//! A 64-bit base plus a scaled 32-bit index, as one multiply-add.
//!
//! ```text
//! high = V_ASHRREV_I32 31, index
//! offset = V_LSHLREV_B64 2, {index, high}    =>    address = V_MAD_I64_I32 index, 4, base
//! address = V_ADD_CO, V_ADDC base, offset
//! ```
//!
//! On most GPUs the multiply-add takes four cycles, so it must replace at least that many.

use lanefold_mir::{Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, Kind, Opcode, SubReg, feature, op};
use rustc_hash::FxHashMap;

use super::Combiner;
use crate::editor::Step;
use crate::{Rule, moves};

/// A 64-bit value as its low and high dword.
type Pair = [Operand; 2];

/// A 64-bit sum, whose first addend is shifted left.
struct Sum {
    addends: [Pair; 2],
    shift: i64,
    /// The one instruction, or those for the low and the high dword.
    insts: (Inst, Option<Inst>),
}

/// A dword, extended to 64 bits and shifted left.
struct Scaled {
    index: RegOperand,
    is_signed: bool,
    shift: i64,
}

impl Combiner<'_, '_> {
    fn pair(&self, source: Operand) -> Option<Pair> {
        Some([self.dword(source, 0)?, self.dword(source, 1)?])
    }

    /// The sum that starts at `inst`.
    fn sum(&self, inst: Inst) -> Option<Sum> {
        only_if(matches!(self.opcode(inst), op::V_ADD_CO_U32_e64 | op::V_LSHL_ADD_U64_e64))?;
        let low = self.any_operation(inst)?;
        if let [shifted, shift, other] = low.sources[..] {
            let shift = shift.imm().filter(|shift| (0..=4).contains(shift))?;
            return Some(Sum {
                addends: [self.pair(shifted)?, self.pair(other)?],
                shift,
                insts: (inst, None),
            });
        }
        let carry = self.inst(inst).reg(1)?;
        let high = self.operation(self[carry.reg.virt()?].only_user()?)?;
        let is_second_half =
            high.opcode == op::V_ADDC_U32_e64 && high.sources[2].reg()?.same_place(carry);
        only_if(is_second_half && self.is_near(inst, high.inst))?;
        let addends = [0, 1].map(|number| [low.sources[number], high.sources[number]]);
        Some(Sum { addends, shift: 0, insts: (inst, Some(high.inst)) })
    }

    /// The earliest 64-bit register, or part of one, that has the two dwords.
    fn joined(&self, user: Inst, [low, high]: Pair) -> Option<RegOperand> {
        let candidates = self.aliases(user, low).filter_map(|low| {
            let low = low.reg()?;
            let whole = self.part(RegOperand { sub: SubReg::NONE, ..low }, low.sub.offset(), 64)?;
            let next = self.part(whole, 32, 32)?;
            let is_aligned = low.sub.offset() % 64 == 0;
            (is_aligned && self.aliases(user, high).any(|high| high == next.into()))
                .then_some(whole)
        });
        candidates.last()
    }

    fn extended(&self, user: Inst, [low, high]: Pair) -> Option<Scaled> {
        let index = self.origin(user, low).reg()?;
        let is_sign = || {
            let sign =
                self.producer(user, high).filter(|sign| sign.opcode == op::V_ASHRREV_I32_e64)?;
            only_if(
                sign.sources[0] == Operand::Imm(31)
                    && self.origin(user, sign.sources[1]) == index.into(),
            )
        };
        let is_signed = self.origin(user, high) != Operand::Imm(0);
        (!is_signed || is_sign().is_some()).then_some(Scaled { index, is_signed, shift: 0 })
    }

    fn scaled(&self, user: Inst, value: Pair) -> Option<Scaled> {
        let shifted = || {
            let shift = self.producer(user, self.joined(user, value)?.into())?;
            let [amount, source] = shift.sources[..] else { return None };
            let (amount, source) =
                (amount.imm().filter(|amount| (0..=32).contains(amount))?, self.pair(source)?);
            match shift.opcode {
                op::V_LSHLREV_B64_e64 | op::V_LSHLREV_B64_pseudo_e64 => {
                    Some(Scaled { shift: amount, ..self.extended(user, source)? })
                }
                // The index in the high dword, shifted down again.
                op::V_ASHRREV_I64_e64 if self.origin(user, source[0]) == Operand::Imm(0) => {
                    Some(Scaled {
                        index: self.origin(user, source[1]).reg()?,
                        is_signed: true,
                        shift: 32 - amount,
                    })
                }
                _ => None,
            }
        };
        shifted().or_else(|| self.extended(user, value))
    }

    fn multiply_add(&self, is_signed: bool) -> Opcode {
        let early = [op::V_MAD_U64_U32_gfx11_e64, op::V_MAD_I64_I32_gfx11_e64];
        let plain = [op::V_MAD_U64_U32_e64, op::V_MAD_I64_I32_e64];
        (if self.subtarget().has(feature::MAD_INTRA_FWD_BUG) { early } else { plain })
            [usize::from(is_signed)]
    }

    /// The steps that make `sum` one multiply-add, and the index that it scales.
    fn plan(&mut self, sum: &Sum) -> Option<(RegOperand, Vec<Step>)> {
        let (low, high) = sum.insts;
        let last = high.unwrap_or(low);
        let (scaled, base) = [0, 1]
            .into_iter()
            .filter(|&number| number == 0 || sum.shift == 0)
            .find_map(|number| {
                Some((
                    self.scaled(last, sum.addends[number])?,
                    self.joined(last, sum.addends[1 - number])?,
                ))
            })?;
        let shift = Some(scaled.shift + sum.shift).filter(|&shift| shift < 31)?;
        let sources = [scaled.index.into(), Operand::Imm(1 << shift), base.into()];
        let opcode = self.multiply_add(scaled.is_signed);
        let Some(high) = high else {
            let draft = self.plain_draft(opcode, self.inst(low).reg(0)?, &sources)?;
            return self
                .editor
                .allows(low, &draft)
                .then(|| (scaled.index, vec![Step::Replace(low, draft)]));
        };
        // The whole sum is made where its high dword was, so nothing may read the low one earlier.
        let halves = [low, high].map(|inst| moves::sole_result(self, inst));
        let is_read = |inst| halves[0].is_some_and(|half| self.inst(inst).reads(half));
        only_if(!self.code_until(low, high).any(is_read))?;
        let class = self.subtarget().vector_class(Bank::Vector, 64)?;
        let whole = self.editor.new_vreg(class);
        let draft = self.plain_draft(opcode, RegOperand::write(whole), &sources)?;
        only_if(self.editor.allows(high, &draft))?;
        let mut steps = vec![Step::Remove(low), Step::Replace(high, draft)];
        for (number, half) in [(1, halves[1]?), (0, halves[0]?)] {
            let part = RegOperand { sub: SubReg::dword(number)?, ..RegOperand::read(whole) };
            steps.push(Step::InsertAfter(high, moves::copy(self, half, part)));
        }
        Some((scaled.index, steps))
    }

    /// The cycles for which a vector instruction keeps its unit busy, as LLVM's models have them.
    fn cycles_of(&self, opcode: Opcode) -> u32 {
        match opcode {
            _ if !opcode.is(Kind::VALU) => 0,
            _ if self.subtarget().has(feature::FULL_RATE_64_OPS) => 1,
            _ if [false, true].map(|is_signed| self.multiply_add(is_signed)).contains(&opcode) => 4,
            op::V_LSHLREV_B64_e64
            | op::V_LSHLREV_B64_pseudo_e64
            | op::V_LSHLREV_B64_pseudo_e32
            | op::V_ASHRREV_I64_e64 => 2,
            _ => 1,
        }
    }

    /// Whether taking the steps of all these sums leaves fewer instructions, in no more cycles.
    fn pays(&self, group: &[Vec<Step>]) -> bool {
        let (steps, count) = (group.iter().flatten(), group.len());
        let replaced = steps.clone().filter_map(|step| match step {
            Step::Replace(inst, _) | Step::Remove(inst) => Some(*inst),
            _ => None,
        });
        let cycles = replaced.chain(self.orphans(steps)).map(|inst| {
            let bank = |position| {
                self.inst(inst)
                    .reg(position)
                    .filter(|used| !used.is(RegFlags::IMPLICIT))
                    .and_then(|used| self.bank_of(used.reg))
            };
            let is_move = self.opcode(inst) == op::COPY
                && [bank(0), bank(1)] == [Some(Bank::Vector), Some(Bank::Scalar)];
            if is_move { 1 } else { self.cycles_of(self.opcode(inst)) }
        });
        let cycles: Vec<_> = cycles.filter(|&cycles| cycles > 0).collect();
        cycles.len() > count
            && cycles.iter().sum::<u32>() >= count as u32 * self.cycles_of(self.multiply_add(true))
    }

    /// Sums with the same index are decided together, since the work on it only goes with the last.
    pub(super) fn scale_addresses(&mut self, insts: &[Inst]) {
        let (mut groups, mut places) = (Vec::<Vec<Vec<Step>>>::new(), FxHashMap::default());
        for &inst in insts {
            let Some((index, steps)) = self
                .is_editable(inst)
                .then(|| self.sum(inst))
                .flatten()
                .and_then(|sum| self.plan(&sum))
            else {
                continue;
            };
            // What is saved outside a loop does not make up for a slower loop.
            let around = self.block_of(inst).and_then(|block| self.cycles.innermost(block));
            let place = *places.entry((index.reg, index.sub, around)).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(steps);
        }
        for group in groups {
            if self.is_intact(&group) && self.pays(&group) {
                group.into_iter().for_each(|steps| _ = self.commit(Rule::ScaledAddress, steps));
            }
        }
    }

    /// Whether no other group has removed what these steps read or replace.
    fn is_intact(&self, group: &[Vec<Step>]) -> bool {
        group.iter().flatten().all(|step| match step {
            Step::Replace(inst, draft) => {
                let mut read = draft.view().uses().filter_map(|used| used.reg.virt());
                self.is_editable(*inst) && read.all(|register| self[register].def_count() == 1)
            }
            _ => true,
        })
    }
}
