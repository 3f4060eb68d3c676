//! Reads a literal from a register that already holds it.

use lanefold_mir::analysis::changes_exec;
use lanefold_mir::legality::is_legal;
use lanefold_mir::{Block, Draft, Function, Inst, Instruction, RegFlags, RegOperand, only_if};
use lanefold_target::{Bank, Format, Kind, OperandType, PhysReg, Property, reg};
use smallvec::SmallVec;

use super::forms::shortest;
use crate::Rule;
use crate::editor::{Editor, Step};
use crate::masks::Move;
use crate::size::bytes;

/// How many constants are remembered at a time.
const REMEMBERED: usize = 24;

/// A register with a known value.
struct Holder {
    value: i32,
    register: PhysReg,
    /// The instructions that have marked it as `dead` or `killed`.
    enders: SmallVec<[Inst; 2]>,
}

/// The literal of a source of `instruction` for which a 32-bit register would do as well.
pub(super) fn replaceable_literal(function: &Function, instruction: Instruction) -> Option<i32> {
    let opcode = instruction.opcode;
    only_if(opcode.is(Kind::SALU | Kind::VALU) && !opcode.has(Property::TERMINATOR))?;
    opcode.sources().find_map(|position| {
        let value = crate::shrink::literal(function.subtarget(), instruction, position)?;
        matches!(opcode.operands()[position].ty, OperandType::Source(Format::I32 | Format::F32))
            .then_some(value)
    })
}

/// `instruction` with `register` in place of its literal, if that is shorter.
pub(super) fn reading(
    function: &Function,
    instruction: Instruction,
    register: PhysReg,
) -> Option<Draft> {
    let value = replaceable_literal(function, instruction)?;
    let mut draft = instruction.to_draft();
    for position in instruction.opcode.sources() {
        let is_whole = instruction.opcode.operands()[position]
            .ty
            .format()
            .is_some_and(|format| matches!(format, Format::I32 | Format::F32));
        if is_whole && draft.operands[position].imm().is_some_and(|own| own as i32 == value) {
            draft.operands[position] = RegOperand::read(register).into();
        }
    }
    let draft = shortest(function, draft);
    (bytes(function, draft.view()) < bytes(function, instruction) && is_legal(function, &draft))
        .then_some(draft)
}

/// The register to which `inst` gives a constant that is not inline, and that constant.
fn constant_move(function: &Function, inst: Inst) -> Option<(PhysReg, i32)> {
    let Move { result, source } = Move::of(function, inst)?;
    let value = source.imm().filter(|&value| !function.subtarget().is_inline_32(value))?;
    let is_plain = result.bits() == 32
        && result.dwords().is_some()
        && !function.environment.reserved.overlaps(result);
    is_plain.then_some((result, value as i32))
}

fn reuse(editor: &mut Editor, holders: &mut [Holder], inst: Inst) -> Option<()> {
    let instruction = editor.inst(inst);
    let value = replaceable_literal(editor, instruction)?;
    let (holder, draft) =
        holders.iter_mut().filter(|holder| holder.value == value).find_map(|holder| {
            // Lanes that are off do not hold the value.
            only_if(
                holder.register.bank() == Bank::Scalar
                    || !instruction.opcode.has(Property::CONVERGENT),
            )?;
            let is_early = |result: RegOperand| {
                result.is(RegFlags::EARLY_CLOBBER)
                    && result.overlaps(RegOperand::read(holder.register))
            };
            only_if(!instruction.defs().any(is_early))?;
            let draft = reading(editor, instruction, holder.register)?;
            Some((holder, draft))
        })?;
    let mut steps = vec![Step::Replace(inst, draft)];
    for &ender in &holder.enders {
        let mut draft = editor.inst(ender).to_draft();
        let own =
            draft.regs_mut().filter(|operand| operand.overlaps(RegOperand::read(holder.register)));
        own.for_each(|operand| operand.flags -= RegFlags::KILLED | RegFlags::DEAD);
        steps.push(Step::Replace(ender, draft));
    }
    editor.commit(Rule::HeldLiteral, &steps)?;
    holder.enders.clear();
    Some(())
}

pub(super) fn run(editor: &mut Editor, block: Block) {
    let mut holders = Vec::<Holder>::new();
    let mut next = editor.first_inst(block);
    while let Some(inst) = next {
        next = editor.next_inst(inst);
        let made = constant_move(editor, inst);
        if !holders.is_empty() {
            reuse(editor, &mut holders, inst);
            let (instruction, moves_lanes) = (editor.inst(inst), changes_exec(editor, inst));
            let is_opaque = instruction.is_inline_asm() || instruction.reads(reg::M0);
            holders.retain_mut(|holder| {
                let place = RegOperand::read(holder.register);
                if instruction.regs().any(|used| used.is(RegFlags::KILLED) && used.overlaps(place))
                {
                    holder.enders.push(inst);
                }
                let is_lost = holder.register.bank() == Bank::Vector && moves_lanes || is_opaque;
                !is_lost && !editor.writes(inst, place) && holder.enders.len() <= 2
            });
        }
        if let Some((register, value)) = made.filter(|_| !editor.is_bundled(inst)) {
            holders.drain(..(holders.len() + 1).saturating_sub(REMEMBERED));
            let is_dead = editor.inst(inst).defs().any(|result| result.is(RegFlags::DEAD));
            holders.push(Holder {
                value,
                register,
                enders: is_dead.then_some(inst).into_iter().collect(),
            });
        }
    }
}
