//! Constants that reach their users through `REG_SEQUENCE`.

use lanefold_mir::{Function, Inst, Instruction, Operand, RegOperand, VReg, only_if};
use lanefold_target::{Format, OperandType, SubReg, op};

use super::forward::{Forwarding, for_each_use};
use super::place;
use crate::editor::Editor;
use crate::{Rule, moves};

/// The registers of a `REG_SEQUENCE`, each with the part of the result that it fills.
pub(super) fn pieces(sequence: Instruction) -> impl Iterator<Item = (RegOperand, SubReg)> + Clone {
    let pairs = sequence.operands[1..].as_chunks().0.iter();
    pairs.filter_map(|[register, part]| register.reg().zip(SubReg::from_number(part.imm()?)))
}

/// A constant that a tuple repeats.
#[derive(Clone, Copy)]
struct Splat {
    value: i64,
    bits: u32,
}

impl Splat {
    fn of(function: &Function, sequence: Instruction) -> Option<Splat> {
        let constant = |(register, part): (RegOperand, SubReg)| {
            Some((moves::constant_through_copies(function, register)?, part))
        };
        let constants: smallvec::SmallVec<[_; 8]> =
            pieces(sequence).map(constant).collect::<Option<_>>()?;
        let &(value, first) = constants.first()?;
        let bits = first.bits();
        only_if(
            constants.iter().all(|(_, part)| part.bits() == bits && part.offset() % bits == 0),
        )?;
        if constants.iter().all(|&(other, _)| other == value) {
            return Some(Splat { value, bits });
        }
        // Otherwise the low dwords may agree, and the high ones.
        let half = |which: u32| {
            let mut values = constants
                .iter()
                .filter(|(_, part)| part.offset() / 32 % 2 == which)
                .map(|&(value, _)| value as u32);
            values.next().filter(|&first| values.all(|other| other == first)).map(i64::from)
        };
        (bits == 32).then_some(Splat { value: half(1)? << 32 | half(0)?, bits: 64 })
    }

    /// The constant that stands for the whole tuple, or for `part` of it, in an operand of type `ty`.
    fn as_operand(self, ty: OperandType, part: SubReg) -> Option<i64> {
        let format = ty.format()?;
        if matches!(self.value, 0 | -1) {
            return Some(self.value);
        }
        // A matrix operand gives its constant to each element; any other source is one element.
        let takes_splat = !matches!(ty, OperandType::Source(_))
            && matches!(format, Format::I32 | Format::F32 | Format::I64 | Format::F64);
        (takes_splat && format.bits() == self.bits && part.offset().is_multiple_of(self.bits))
            .then_some(self.value)
    }
}

/// Offers `value`, the piece at `position` of `sequence`, to those who read that piece of the tuple.
pub(super) fn offer_through(
    editor: &mut Editor,
    forwarding: &mut Forwarding,
    sequence: Inst,
    position: usize,
    value: Operand,
) -> Option<()> {
    let tuple = moves::sole_result(editor, sequence)?;
    let instruction = editor.inst(sequence);
    let part = SubReg::from_number(instruction.operands.get(position + 1)?.imm()?)?;
    if let Some(splat) = value.imm().and_then(|_| Splat::of(editor, instruction)) {
        fold_splat(editor, forwarding, tuple, splat);
    }

    for_each_use(editor, tuple, |editor, user, position, used| {
        only_if(used.sub == part && user != sequence && forwarding.depth < MAX_DEPTH)?;
        forwarding.depth += 1;
        let folded = forwarding.offer(editor, user, position, value);
        forwarding.depth -= 1;
        folded
    });
    Some(())
}

/// How many tuples within tuples a constant is followed through.
const MAX_DEPTH: u32 = 8;

fn fold_splat(editor: &mut Editor, forwarding: &mut Forwarding, tuple: VReg, splat: Splat) {
    for_each_use(editor, tuple, |editor, user, position, used| {
        let instruction = editor.inst(user);
        let value = Operand::Imm(
            splat.as_operand(instruction.opcode.operands().get(position)?.ty, used.sub)?,
        );
        let draft = place::untied(editor, instruction, position)
            .filter(|_| instruction.opcode.is(lanefold_target::Kind::MAI));
        let draft = draft.unwrap_or_else(|| instruction.to_draft());
        only_if(
            !instruction.opcode.is(lanefold_target::Kind::SDWA) && instruction.opcode != op::COPY,
        )?;
        place::fit(editor, Rule::FoldSplat, user, draft, position, value)?;
        forwarding.took_constant.push(user);
        Some(())
    });
}
