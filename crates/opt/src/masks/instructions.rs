//! What kind of instruction one is, as far as this pass cares.

use lanefold_mir::{Function, Inst, InstFlags, Instruction, Operand, RegFlags, only_if};
use lanefold_target::{Bank, Kind, Name, PhysReg, Property, Trait, op, reg};

use super::contents::is_followed;
use crate::dead_code::has_effect;
use crate::lanes::{Logic, depends_on_exec, for_wave, is_exec};

/// A move of one or two dwords between SGPRs and VGPRs, or of a constant in any encoding.
#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub result: PhysReg,
    pub source: Operand,
}

impl Move {
    #[inline]
    pub fn of(function: &Function, inst: Inst) -> Option<Move> {
        let instruction = function.inst(inst);
        let constant = |decode: fn(i32) -> i32| {
            Some(Operand::Imm(decode(instruction.operands[1].imm()? as i32).into()))
        };
        let source = match instruction.opcode {
            op::S_MOVK_I32 => constant(|value| (value as i16).into())?,
            op::S_BREV_B32 | op::V_BFREV_B32_e32 => constant(i32::reverse_bits)?,
            op::V_NOT_B32_e32 => constant(|value| !value)?,
            op::S_MOV_B32 | op::V_MOV_B32_e32 => {
                constant(|value| value).unwrap_or(instruction.operands[1])
            }
            op::COPY | op::S_MOV_B64 | op::V_MOV_B64_e32 => instruction.operands[1],
            _ => return None,
        };
        let result = instruction.operands[0].phys().filter(|&result| is_followed(result))?;
        let is_plain = match source {
            Operand::Reg(used) => {
                let from = used.reg.phys()?;
                let reads_lane = from.bank() != Bank::Scalar && result.bank() == Bank::Scalar;
                is_followed(from)
                    && from.bits() == result.bits()
                    && !reads_lane
                    && !used.is(RegFlags::UNDEF)
            }
            // How a literal is extended to 64 bits depends on the GPU.
            Operand::Imm(value) if result.bits() == 64 => {
                (-16..=i32::MAX.into()).contains(&value)
                    || i32::try_from(value).is_err() && value as u32 == 0
            }
            _ => source.imm().is_some(),
        };
        let is_exec_read = |extra: &Operand| {
            extra.reg().is_some_and(|extra| !extra.is_def() && extra.reg == reg::EXEC.into())
        };
        only_if(is_plain && instruction.extra_implicit().iter().all(is_exec_read))?;
        matches!(result.bits(), 32 | 64).then_some(Move { result, source: source.plain() })
    }
}

/// The mask that `inst` writes, if it is a vector compare that leaves exec alone.
#[inline]
pub(super) fn compare_result(function: &Function, inst: Inst) -> Option<PhysReg> {
    let instruction = function.inst(inst);
    only_if(instruction.opcode.has_trait(Trait::CMP) && !instruction.opcode.is(Kind::DPP))?;
    only_if(instruction.extra_implicit().is_empty())?;
    instruction.named(Name::SDST).map_or(Some(function.subtarget().vcc()), |result| result.phys())
}

/// The result and the two sources of `inst`, if it selects a whole lane mask by SCC.
#[inline]
pub(super) fn mask_select(function: &Function, inst: Inst) -> Option<(PhysReg, [Operand; 2])> {
    let instruction = function.inst(inst);
    let opcode = for_wave(function.subtarget(), [op::S_CSELECT_B32, op::S_CSELECT_B64]);
    only_if(instruction.opcode == opcode && instruction.extra_implicit().is_empty())?;
    only_if(!instruction.regs().any(|used| used.is(RegFlags::UNDEF)))?;
    Some((instruction.operands[0].phys()?, [1, 2].map(|at| instruction.operands[at])))
}

/// Whether `inst` must stay as it is: frame directives may describe it.
pub(super) fn is_fixed(function: &Function, inst: Inst) -> bool {
    function.is_bundled(inst)
        || function.inst(inst).flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY)
}

/// Whether all that `inst` does is to write its results. LLVM gives side effects to the opcodes
/// that save exec.
pub(super) fn is_pure(function: &Function, inst: Inst) -> bool {
    !has_effect(function, inst) || Logic::of(function, inst).is_some()
}

/// Whether the lanes that are on matter to `inst`, or to what LLVM may later put next to it.
#[inline]
pub(super) fn uses_exec(function: &Function, inst: Inst) -> bool {
    let instruction = function.inst(inst);
    let names_vector =
        || instruction.regs().any(|used| function.bank_of(used.reg) != Some(Bank::Scalar));
    match instruction.opcode {
        opcode if opcode.is(Kind::VALU) => true,
        op::S_ENDPGM => names_vector() || instruction.reads(reg::EXEC),
        op::S_BRANCH | op::IMPLICIT_DEF | op::KILL => false,
        op::S_CBRANCH_SCC0 | op::S_CBRANCH_SCC1 | op::S_CBRANCH_VCCZ | op::S_CBRANCH_VCCNZ => false,
        _ if instruction.is_debug() => false,
        opcode => {
            !(opcode.is(Kind::SALU | Kind::SMEM) || opcode == op::COPY)
                || depends_on_exec(function, inst)
                || names_vector()
                || !is_pure(function, inst)
        }
    }
}

/// Whether each active lane of `instruction` reads and writes only its own part of the vector
/// registers that it names.
#[inline]
pub(super) fn keeps_to_lanes(instruction: Instruction) -> bool {
    let opcode = instruction.opcode;
    if opcode.is(Kind::IMAGE) {
        // The others take derivatives from neighbouring lanes.
        return ["_LZ", "_LOAD", "_STORE"].iter().any(|part| opcode.name().contains(part));
    }
    let crossing = Kind::DPP | Kind::MAI | Kind::WMMA | Kind::SWMMAC | Kind::VINTERP | Kind::VINTRP;
    let units = Kind::VALU | Kind::FLAT | Kind::DS | Kind::MUBUF | Kind::MTBUF;
    let is_plain =
        opcode.is(units) && !opcode.is(crossing | Kind::SPILL | Kind::LDSDIR | Kind::GWS);
    let is_indexed = || opcode.is(Kind::VALU) && instruction.reads(reg::M0);
    opcode == op::COPY
        || is_plain && !is_indexed() && (!opcode.has(Property::CONVERGENT) || opcode.is(Kind::VOPC))
}

/// Whether `instruction` may leave some bits of its first result as they were, without saying so.
#[inline]
pub(super) fn may_keep_result(instruction: Instruction) -> bool {
    match instruction.opcode {
        opcode if opcode.is(Kind::SALU | Kind::SMEM) => opcode.has_trait(Trait::PARTIAL_WRITE),
        op::IMPLICIT_DEF => false,
        opcode => {
            let is_vector = |result: PhysReg| result.bank() != Bank::Scalar;
            instruction.defs().next().and_then(|result| result.reg.phys()).is_some_and(is_vector)
                && (!keeps_to_lanes(instruction)
                    || opcode.is(Kind::SDWA)
                    || opcode.has_trait(Trait::PARTIAL_WRITE))
        }
    }
}

/// Whether `logic` masks the condition of a VCC branch with exec. LLVM later turns that into a
/// plain branch where the condition is a constant, but only in this form.
pub(super) fn feeds_vcc_branch(function: &Function, inst: Inst, logic: Logic) -> bool {
    let tests_vcc = |end| matches!(function.opcode(end), op::S_CBRANCH_VCCZ | op::S_CBRANCH_VCCNZ);
    let ends_so = |block| function.insts_backward(block).take(2).any(tests_vcc);
    logic.result == function.subtarget().vcc()
        && logic.sources.iter().any(|&source| is_exec(function, source))
        && function.block_of(inst).is_some_and(ends_so)
}
