//! Two instructions, of which one only feeds the other, as one. None of the new ones is slower than
//! either of the old.

use lanefold_mir::{Inst, InstFlags, Operand, only_if};
use lanefold_target::Opcode;
use lanefold_target::op::*;
use smallvec::SmallVec;

use super::Combiner;
use super::sources::Operation;
use crate::Rule;
use crate::editor::Step;
use crate::size::bytes;

/// A source of a fused instruction.
#[derive(Clone, Copy)]
enum Source {
    /// The first source of the inner instruction.
    A,
    /// Its second.
    B,
    /// The outer instruction's other source.
    C,
    Zero,
}
use Source::*;

struct Fusion {
    outer: Opcode,
    /// The one source of `outer` that `inner` may give; by default, either.
    position: Option<usize>,
    inner: Opcode,
    /// A source of `inner` that must be this constant.
    constant: Option<(usize, i64)>,
    fused: Opcode,
    sources: &'static [Source],
}

const fn row(outer: Opcode, inner: Opcode, fused: Opcode, sources: &'static [Source]) -> Fusion {
    Fusion { outer, position: None, inner, constant: None, fused, sources }
}

impl Fusion {
    const fn at(self, position: usize) -> Fusion {
        Fusion { position: Some(position), ..self }
    }

    const fn given(self, number: usize, value: i64) -> Fusion {
        Fusion { constant: Some((number, value)), ..self }
    }
}

#[rustfmt::skip]
const FUSIONS: &[Fusion] = &[
    row(V_ADD_U32_e64, V_ADD_U32_e64, V_ADD3_U32_e64, &[A, B, C]),
    row(V_ADD_U32_e64, V_LSHLREV_B32_e64, V_LSHL_ADD_U32_e64, &[B, A, C]),
    row(V_ADD_U32_e64, V_XOR_B32_e64, V_XAD_U32_e64, &[A, B, C]),
    row(V_ADD_U32_e64, V_MUL_U32_U24_e64, V_MAD_U32_U24_e64, &[A, B, C]),
    row(V_ADD_U32_e64, V_MUL_I32_I24_e64, V_MAD_I32_I24_e64, &[A, B, C]),
    row(V_ADD_U32_e64, V_BCNT_U32_B32_e64, V_BCNT_U32_B32_e64, &[A, C]).given(1, 0),
    row(V_ADD_U32_e64, V_MBCNT_LO_U32_B32_e64, V_MBCNT_LO_U32_B32_e64, &[A, C]).given(1, 0),
    row(V_LSHLREV_B32_e64, V_ADD_U32_e64, V_ADD_LSHL_U32_e64, &[A, B, C]).at(1),
    row(V_OR_B32_e64, V_LSHLREV_B32_e64, V_LSHL_OR_B32_e64, &[B, A, C]),
    row(V_OR_B32_e64, V_AND_B32_e64, V_AND_OR_B32_e64, &[A, B, C]),
    row(V_OR_B32_e64, V_OR_B32_e64, V_OR3_B32_e64, &[A, B, C]),
    row(V_XOR_B32_e64, V_XOR_B32_e64, V_XOR3_B32_e64, &[A, B, C]),
    row(V_AND_B32_e64, V_NOT_B32_e64, V_BFI_B32_e64, &[A, Zero, C]),
    row(V_MIN_I32_e64, V_MIN_I32_e64, V_MIN3_I32_e64, &[A, B, C]),
    row(V_MIN_U32_e64, V_MIN_U32_e64, V_MIN3_U32_e64, &[A, B, C]),
    row(V_MIN_F32_e64, V_MIN_F32_e64, V_MIN3_F32_e64, &[A, B, C]),
    row(V_MAX_I32_e64, V_MAX_I32_e64, V_MAX3_I32_e64, &[A, B, C]),
    row(V_MAX_U32_e64, V_MAX_U32_e64, V_MAX3_U32_e64, &[A, B, C]),
    row(V_MAX_F32_e64, V_MAX_F32_e64, V_MAX3_F32_e64, &[A, B, C]),
    row(V_MAX_I32_e64, V_MIN_I32_e64, V_MINMAX_I32_e64, &[A, B, C]),
    row(V_MAX_U32_e64, V_MIN_U32_e64, V_MINMAX_U32_e64, &[A, B, C]),
    row(V_MAX_F32_e64, V_MIN_F32_e64, V_MINMAX_F32_e64, &[A, B, C]),
    row(V_MIN_I32_e64, V_MAX_I32_e64, V_MAXMIN_I32_e64, &[A, B, C]),
    row(V_MIN_U32_e64, V_MAX_U32_e64, V_MAXMIN_U32_e64, &[A, B, C]),
    row(V_MIN_F32_e64, V_MAX_F32_e64, V_MAXMIN_F32_e64, &[A, B, C]),
    row(S_ADD_I32, S_LSHL_B32, S_LSHL1_ADD_U32, &[A, C]).given(1, 1),
    row(S_ADD_I32, S_LSHL_B32, S_LSHL2_ADD_U32, &[A, C]).given(1, 2),
    row(S_ADD_I32, S_LSHL_B32, S_LSHL3_ADD_U32, &[A, C]).given(1, 3),
    row(S_ADD_I32, S_LSHL_B32, S_LSHL4_ADD_U32, &[A, C]).given(1, 4),
    row(S_OR_B32, S_LSHL_B32, S_BITSET1_B32, &[B, C]).given(0, 1),
    row(S_ANDN2_B32, S_LSHL_B32, S_BITSET0_B32, &[B, C]).given(0, 1).at(1),
    row(S_AND_B32, S_NOT_B32, S_ANDN2_B32, &[C, A]),
    row(S_AND_B64, S_NOT_B64, S_ANDN2_B64, &[C, A]),
    row(S_AND_B32, S_XOR_B32, S_ANDN2_B32, &[C, A]).given(1, -1),
    row(S_AND_B64, S_XOR_B64, S_ANDN2_B64, &[C, A]).given(1, -1),
    row(S_OR_B32, S_XOR_B32, S_ORN2_B32, &[C, A]).given(1, -1),
    row(S_OR_B64, S_XOR_B64, S_ORN2_B64, &[C, A]).given(1, -1),
    row(S_XOR_B32, S_XOR_B32, S_XNOR_B32, &[C, A]).given(1, -1),
    row(S_XOR_B64, S_XOR_B64, S_XNOR_B64, &[C, A]).given(1, -1),
];

impl Combiner<'_, '_> {
    /// The bytes of `operation` once it is shrunk: at best a dword, and its literal.
    fn least_bytes(&self, operation: &Operation) -> i32 {
        let instruction = self.inst(operation.inst);
        bytes(self, instruction) + 4 - self.subtarget().base_size(instruction.opcode) as i32
    }

    fn apply_fusion(
        &mut self,
        fusion: &Fusion,
        outer: &Operation,
        inner: &Operation,
        position: usize,
    ) -> Option<()> {
        only_if(fusion.position.is_none_or(|only| only == position))?;
        only_if(
            fusion
                .constant
                .is_none_or(|(number, value)| inner.sources[number] == Operand::Imm(value)),
        )?;
        let source = |source: &Source| match source {
            A => inner.sources[0],
            B => inner.sources[1],
            C => outer.sources[1 - position],
            Zero => Operand::Imm(0),
        };
        let sources: SmallVec<[_; 3]> = fusion.sources.iter().map(source).collect();
        // No promise about overflow holds for the new instruction.
        let kept = InstFlags::NO_FP_EXCEPT | InstFlags::NNAN | InstFlags::NINF | InstFlags::NSZ;
        let flags = self.inst(outer.inst).flags & self.inst(inner.inst).flags & kept;
        let draft = self.plain_draft(fusion.fused, outer.result, &sources)?.with_flags(flags);
        only_if(bytes(self, draft.view()) <= self.least_bytes(outer) + self.least_bytes(inner))?;
        let steps = vec![Step::Replace(outer.inst, draft)];
        only_if(
            self.orphans(&steps).contains(&inner.inst) && self.is_near(inner.inst, outer.inst),
        )?;
        self.commit(Rule::Fuse, steps)
    }

    pub(super) fn fuse(&mut self, inst: Inst) -> Option<()> {
        let outer = self.operation(inst)?;
        let rows = || FUSIONS.iter().filter(|fusion| fusion.outer == outer.opcode);
        rows().next()?;
        (0..2).find_map(|position| {
            let inner = self.producer(inst, outer.sources[position])?;
            rows()
                .filter(|fusion| fusion.inner == inner.opcode)
                .find_map(|fusion| self.apply_fusion(fusion, &outer, &inner, position))
        })
    }
}
