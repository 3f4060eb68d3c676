//! The moves of a tuple: taken apart so that each can be judged alone, and in the end paired again.

use lanefold_mir::analysis::between;
use lanefold_mir::legality::is_legal;
use lanefold_mir::{Block, Draft, Function, Inst, Operand, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, Opcode, PhysReg, UnitSet, feature, op, reg};

use super::instructions::{Move, is_fixed};
use crate::Rule;
use crate::editor::{Editor, Step};
use crate::size::bytes;

/// How many instructions apart the two moves of a pair may be.
const WINDOW: usize = 16;
/// The most moves that copy one tuple.
const LONGEST_COPY: usize = 32;

fn is_move(opcode: Opcode) -> bool {
    let is_constant =
        matches!(opcode, op::S_MOVK_I32 | op::S_BREV_B32 | op::V_BFREV_B32_e32 | op::V_NOT_B32_e32);
    is_constant
        || matches!(opcode, op::S_MOV_B32 | op::S_MOV_B64 | op::V_MOV_B32_e32 | op::V_MOV_B64_e32)
}

/// LLVM expands the copy of a tuple into moves that also name the whole of both tuples. That goes
/// where each part has a value without it.
pub(super) fn separate(editor: &mut Editor, block: Block) {
    let mut defined = UnitSet::default();
    editor[block].live_ins.iter().for_each(|live_in| live_in.add_to(&mut defined));
    let mut next = editor.first_inst(block);
    while let Some(inst) = next {
        next = editor.next_inst(inst);
        if is_move(editor.opcode(inst)) && !editor.inst(inst).extra_implicit().is_empty() {
            separate_move(editor, inst, &defined);
        }
        let instruction = editor.inst(inst);
        for operand in instruction.operands {
            match (*operand, operand.phys()) {
                (Operand::Reg(used), Some(register))
                    if used.is(RegFlags::KILLED | RegFlags::DEAD) =>
                {
                    defined.remove(register)
                }
                (Operand::Mask(mask), _) => defined.intersect_with(&editor.masks[mask].1),
                _ => {}
            }
        }
        let results = instruction.defs().filter(|result| !result.is(RegFlags::DEAD));
        results.filter_map(|result| result.reg.phys()).for_each(|result| defined.insert(result));
    }
}

fn separate_move(editor: &mut Editor, inst: Inst, defined: &UnitSet) -> Option<()> {
    let instruction = editor.inst(inst);
    let (result, source) = (instruction.operands[0].phys()?, instruction.operands[1].phys());
    let is_written_in_parts = |tuple: PhysReg| {
        let is_part = |&other: &Inst| is_move(editor.opcode(other));
        let before = editor.code_before(inst).take(LONGEST_COPY).take_while(is_part);
        let moves = before.chain(editor.code_after(inst).take(LONGEST_COPY).take_while(is_part));
        let results = moves.filter_map(|other| editor.inst(other).operands[0].phys());
        results.chain([result]).collect::<UnitSet>().covers(tuple)
    };
    let extra = instruction.extra_implicit();
    let is_needless = |operand: &Operand| match operand.reg().zip(operand.phys()) {
        Some((written, tuple)) if written.is_def() => {
            tuple.covers(result) && tuple != reg::EXEC && is_written_in_parts(tuple)
        }
        Some((_, reg::EXEC)) => result.bank() != Bank::Scalar,
        Some((_, tuple)) => source.is_some_and(|part| tuple.covers(part) && defined.covers(part)),
        None => false,
    };
    only_if(extra.iter().all(is_needless) && !is_fixed(editor, inst))?;
    only_if(extra.iter().any(|operand| operand.phys() != Some(reg::EXEC)))?;
    let mut draft = instruction.to_draft();
    draft.operands.truncate(instruction.operands.len() - extra.len());
    editor.replace(Rule::SeparateMove, inst, draft)
}

/// The pair of registers of which `low` and `high` are the halves.
fn pair_of(low: PhysReg, high: PhysReg) -> Option<PhysReg> {
    let is_next = low.units().end == high.units().start && low.bits() == 32 && high.bits() == 32;
    only_if(is_next).and_then(|()| PhysReg::from_units(low.units().start..high.units().end))
}

/// The single instructions that give `result` the halves `low` and `high`, if they can be encoded.
fn wide_moves(function: &Function, result: PhysReg, [low, high]: [Operand; 2]) -> Vec<Draft> {
    let is_scalar = result.bank() == Bank::Scalar;
    let draft = |opcode, sources: &[Operand]| {
        let result = [RegOperand::write(result).into()];
        Draft::new(function.subtarget(), opcode, result.into_iter().chain(sources.iter().copied()))
    };
    let plain = if is_scalar { op::S_MOV_B64 } else { op::V_MOV_B64_e32 };
    let Some((low, high)) = low.imm().zip(high.imm()) else {
        let source = low.phys().zip(high.phys()).and_then(|(low, high)| pair_of(low, high));
        return source
            .map(|pair| draft(plain, &[RegOperand::read(pair).into()]))
            .into_iter()
            .collect();
    };
    let value = high << 32 | i64::from(low as u32);
    let mut drafts = vec![draft(plain, &[Operand::Imm(value)])];
    if is_scalar {
        let (width, offset) = (value.count_ones(), value.trailing_zeros());
        if width < 64 && width + offset + value.leading_zeros() == 64 {
            drafts.push(draft(op::S_BFM_B64, &[width, offset].map(|n| Operand::Imm(n.into()))));
        }
        drafts.push(draft(op::S_BREV_B64, &[Operand::Imm(value.reverse_bits())]));
    }
    drafts
}

/// Two moves into the halves of a pair become one, in place of the later.
pub(super) fn pair(editor: &mut Editor, second: Inst) -> Option<()> {
    let own = Move::of(editor, second).filter(|own| own.result.bits() == 32)?;
    let is_vector = own.result.bank() != Bank::Scalar;
    // The encoding tables list `V_MOV_B64` for all of gfx9.
    let has_wide_move = [feature::GFX940_INSTS, feature::GFX1250_INSTS];
    only_if(!is_vector || has_wide_move.into_iter().any(|has| editor.subtarget().has(has)))?;
    let (start, is_high) = (own.result.units().start, own.result.index() % 2 == 1);
    let start = if is_high { start.checked_sub(2)? } else { start + 2 };
    let half = RegOperand::read(PhysReg::from_units(start..start + 2)?);
    let touches = |&inst: &Inst| editor.touches(inst, half);
    let first = editor.code_before(second).take(WINDOW).find(touches)?;
    let other = Move::of(editor, first).filter(|other| half.reg == other.result.into())?;
    only_if(![first, second].into_iter().any(|inst| is_fixed(editor, inst)) && !touches(&second))?;

    let [low, high] = if is_high { [other, own] } else { [own, other] };
    let result = pair_of(low.result, high.result).filter(|pair| !pair.overlaps(reg::EXEC))?;
    let inputs = [other.source.reg(), is_vector.then_some(RegOperand::read(reg::EXEC))];
    let disturbs = |inst| {
        inputs.iter().flatten().any(|&input| editor.writes(inst, input))
            || editor.inst(inst).is_inline_asm()
    };
    only_if(!between(editor, first, second, WINDOW)?.any(disturbs))?;
    let drafts = wide_moves(editor, result, [low.source, high.source]);
    let legal = drafts.iter().filter(|draft| is_legal(editor, draft));
    let best = legal.min_by_key(|draft| bytes(editor, draft.view()))?.clone();
    let passed: Vec<_> = between(editor, first, second, WINDOW)?.collect();
    editor.commit(Rule::PairMoves, &[Step::Remove(first), Step::Replace(second, best)])?;
    for inst in passed {
        editor.clear_kills(inst, |killed| {
            other.source.reg().is_some_and(|used| used.overlaps(killed))
        });
    }
    Some(())
}
