//! Scalar compares whose answer SCC already holds.

use lanefold_mir::{Draft, Inst, Instruction, Operand, RegOperand, only_if};
use lanefold_target::op::*;
use lanefold_target::{Kind, PhysReg, reg};

use super::backward::{Sweep, WINDOW};
use crate::Rule;
use crate::editor::Step;
use crate::lanes::is_same_register;

/// The opcodes that set SCC to whether their result is not 0, by the start of their names.
const TESTING: [&str; 17] = [
    "S_AND_B",
    "S_ANDN2_B",
    "S_NAND_B",
    "S_OR_B",
    "S_ORN2_B",
    "S_NOR_B",
    "S_XOR_B",
    "S_XNOR_B",
    "S_NOT_B",
    "S_LSHL_B",
    "S_LSHR_B",
    "S_ASHR_I",
    "S_BFE_",
    "S_ABS_I",
    "S_ABSDIFF_I",
    "S_BCNT",
    "S_WQM_B",
];

/// The register that `compare` tests against 0, and whether it asks for equality.
fn test_of_zero(compare: Instruction) -> Option<(PhysReg, bool)> {
    let is_equality = match compare.opcode {
        S_CMP_EQ_U32 | S_CMP_EQ_I32 | S_CMP_EQ_U64 => true,
        S_CMP_LG_U32 | S_CMP_LG_I32 | S_CMP_LG_U64 => false,
        _ => return None,
    };
    match compare.operands[..2] {
        [tested, Operand::Imm(0)] | [Operand::Imm(0), tested] => {
            Some((tested.phys()?, is_equality))
        }
        _ => None,
    }
}

/// The instruction that does the same when SCC is inverted.
fn for_inverted_scc(reader: Instruction) -> Option<Draft> {
    let mut draft = reader.to_draft();
    match reader.opcode {
        S_CBRANCH_SCC0 => draft.opcode = S_CBRANCH_SCC1,
        S_CBRANCH_SCC1 => draft.opcode = S_CBRANCH_SCC0,
        S_CSELECT_B32 | S_CSELECT_B64 => draft.operands.swap(1, 2),
        _ => return None,
    }
    let names_scc = |source: &Operand| source.phys() == Some(reg::SRC_SCC);
    (!reader.operands.iter().any(names_scc)).then_some(draft)
}

impl Sweep<'_, '_> {
    /// Whether SCC holds the opposite of what `compare` gives, if it holds either that or the same.
    fn held_answer(&self, compare: Inst) -> Option<bool> {
        let instruction = self.editor.inst(compare);
        let setter = self.writer(compare, reg::SCC)?;
        let earlier = self.editor.inst(setter);
        let is_repeated = |at: usize| match instruction.operands[at].phys() {
            Some(source) => {
                is_same_register(earlier.operands[at], instruction.operands[at])
                    && source.observed() == source
                    && self.is_kept(setter, compare, source)
            }
            None => earlier.operands[at] == instruction.operands[at],
        };
        if earlier.opcode == instruction.opcode && (0..2).all(is_repeated) {
            return Some(false);
        }
        let (tested, is_equality) = test_of_zero(instruction)?;
        only_if(TESTING.iter().any(|start| earlier.opcode.name().starts_with(start)))?;
        let is_result = earlier.operands[0].phys() == Some(tested) && !tested.is_constant();
        (is_result && self.is_kept(setter, compare, tested)).then_some(is_equality)
    }

    pub(super) fn reuse_scc(&mut self, inst: Inst) -> Option<()> {
        let opcode = self.editor.opcode(inst);
        only_if(opcode.is(Kind::SOPC | Kind::SOPK) && opcode.name().starts_with("S_CMP"))?;
        only_if(!opcode.implicit_uses().contains(&reg::MODE))?;
        let mut steps = vec![Step::Remove(inst)];
        if self.held_answer(inst)? {
            let mut later = self.editor.code_after(inst).enumerate();
            loop {
                let Some((distance, reader)) = later.next() else {
                    break only_if(!self.is_scc_live_out)?;
                };
                only_if(distance < 4 * WINDOW)?;
                if self.editor.inst(reader).reads(reg::SCC) {
                    steps.push(Step::Replace(reader, for_inverted_scc(self.editor.inst(reader))?));
                }
                if self.editor.writes(reader, RegOperand::read(reg::SCC)) {
                    break;
                }
            }
        }
        self.editor.commit(Rule::ReuseScc, &steps)?;
        self.facts.extended.insert(reg::SCC);
        Some(())
    }
}
