//! Bits that are known, and bits that are never read.

use cranelift_entity::SecondaryMap;
use lanefold_mir::{Inst, Operand, VReg, only_if};
use lanefold_semantics::{Arithmetic, Bits};
use lanefold_target::{Opcode, op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Combiner;
use super::sources::Operation;
use crate::editor::Step;
use crate::{Rule, moves};

const DWORD: u64 = u32::MAX as u64;
const UNKNOWN: Bits = Bits { value: 0, unknown: DWORD };

/// What is known of the 32-bit results that have been visited.
#[derive(Default)]
pub(super) struct KnownBits {
    results: SecondaryMap<VReg, Option<Bits>>,
    arithmetic: FxHashMap<Opcode, Option<Arithmetic>>,
}

/// The bits of source `number` that `opcode` reads.
fn bits_read(opcode: Opcode, number: usize) -> u64 {
    match (opcode, number) {
        (op::V_LSHLREV_B32_e64 | op::V_LSHRREV_B32_e64 | op::V_ASHRREV_I32_e64, 0)
        | (
            op::S_LSHL_B32
            | op::S_LSHR_B32
            | op::S_ASHR_I32
            | op::V_LSHL_ADD_U32_e64
            | op::V_LSHL_OR_B32_e64,
            1,
        )
        | (op::V_BFE_U32_e64 | op::V_BFE_I32_e64, 1 | 2)
        | (op::V_BFM_B32_e64 | op::S_BFM_B32, _)
        | (op::V_ALIGNBIT_B32_e64 | op::V_ALIGNBIT_B32_opsel_e64 | op::V_ADD_LSHL_U32_e64, 2) => 31,
        (
            op::V_MUL_U32_U24_e64
            | op::V_MUL_I32_I24_e64
            | op::V_MAD_U32_U24_e64
            | op::V_MAD_I32_I24_e64,
            0 | 1,
        ) => 0xff_ffff,
        _ => DWORD,
    }
}

/// What a load that extends with zeros leaves unknown.
fn loaded_bits(opcode: Opcode) -> Option<Bits> {
    let name = Some(opcode.name())
        .filter(|name| !name.contains("D16") && !name.contains("t16") && !name.contains("TFE"))?;
    let is = |words: [&str; 2]| words.iter().any(|word| name.contains(word));
    let unknown = if is(["LOAD_UBYTE", "READ_U8"]) {
        0xff
    } else {
        is(["LOAD_USHORT", "READ_U16"]).then_some(0xffff)?
    };
    Some(Bits { value: 0, unknown })
}

impl Combiner<'_, '_> {
    fn known_bits(&self, user: Inst, operand: Operand) -> Bits {
        match self.origin(user, operand) {
            Operand::Imm(value) => Bits::known(value as u64 & DWORD),
            Operand::Reg(whole) if whole.sub.is_none() && self.bits_of(whole) == Some(32) => {
                let load = || {
                    moves::definition(self, whole)
                        .filter(|&def| self.opcode(def).has(lanefold_target::Property::MAY_LOAD))
                };
                let result = whole.reg.virt().and_then(|register| self.known.results[register]);
                result.or_else(|| loaded_bits(self.opcode(load()?))).unwrap_or(UNKNOWN)
            }
            _ => UNKNOWN,
        }
    }

    /// An AND's other source, if it has one that is `constant` and passes the test.
    fn masked(
        &self,
        user: Inst,
        and: &Operation,
        test: impl Fn(u64, Operand) -> bool,
    ) -> Option<Operand> {
        only_if(matches!(and.opcode, op::V_AND_B32_e64 | op::S_AND_B32))?;
        let other = |number: usize| {
            let constant = self.origin(user, and.sources[number]).imm()?;
            Some(and.sources[1 - number])
                .filter(|&other| other.is_reg() && test(constant as u64 & DWORD, other))
        };
        other(0).or_else(|| other(1))
    }

    /// Notes what is known of a result, and replaces an instruction that this makes needless.
    pub(super) fn use_known_bits(&mut self, inst: Inst) -> Option<()> {
        let operation =
            self.operation(inst).filter(|operation| self.bits_of(operation.result) == Some(32))?;
        let Operation { opcode, result, .. } = operation;
        let arithmetic =
            (*self.known.arithmetic.entry(opcode).or_insert_with(|| Arithmetic::of(opcode)))?;
        let sources: SmallVec<[Bits; 3]> =
            operation.sources.iter().map(|&source| self.known_bits(inst, source)).collect();
        let bits = arithmetic.partly(&sources);
        self.known.results[result.reg.virt()?] = Some(bits);
        only_if(moves::source_of(self.inst(inst)).is_none())?;

        let highest = |bits: Bits| bits.value | bits.unknown;
        let changes_nothing = |mask: u64, other| highest(self.known_bits(inst, other)) & !mask == 0;
        let (rule, draft) = if bits.unknown == 0 {
            let constant = Operand::Imm((bits.value as i32).into());
            (Rule::KnownResult, moves::copy_or_move(self, result, constant)?)
        } else if let Some(other) = self.masked(inst, &operation, changes_nothing) {
            (Rule::NeedlessMask, moves::copy_or_move(self, result, other)?)
        } else {
            only_if(
                opcode == op::V_MUL_LO_U32_e64
                    && sources.iter().all(|&source| highest(source) < 1 << 24),
            )?;
            (
                Rule::ShortMultiply,
                self.plain_draft(op::V_MUL_U32_U24_e64, result, &operation.sources)?,
            )
        };
        self.commit(rule, vec![Step::Replace(inst, draft)])
    }

    /// Reads a source from before a mask that keeps all the bits which are read of it.
    pub(super) fn drop_unread_mask(&mut self, inst: Inst) -> Option<()> {
        let opcode = self.opcode(inst);
        let long = opcode.mapped(lanefold_target::OpcodeMap::ToE64).unwrap_or(opcode);
        for (number, position) in
            opcode.sources().enumerate().filter(|&(number, _)| bits_read(long, number) != DWORD)
        {
            let Some(and) =
                self.operation(inst).and_then(|user| self.producer(inst, user.sources[number]))
            else {
                continue;
            };
            let Some(other) =
                self.masked(inst, &and, |mask, _| bits_read(long, number) & !mask == 0)
            else {
                continue;
            };
            let mut draft = self.inst(inst).to_draft();
            draft.operands[position] = other;
            let steps = vec![Step::Replace(inst, draft)];
            if self.orphans(&steps).contains(&and.inst) {
                self.commit(Rule::UnreadMask, steps);
            }
        }
        // Other rules may go on with it.
        None
    }
}
