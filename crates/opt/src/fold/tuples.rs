//! Constants that reach their users through `REG_SEQUENCE`.

use lanefold_mir::{Function, Inst, Instruction, Operand, RegOperand, VReg, only_if};
use lanefold_target::{Bank, Format, Kind, Opcode, OperandType, SubReg, Subtarget, op};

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
    /// The register file of its pieces.
    bank: Bank,
}

impl Splat {
    fn of(function: &Function, sequence: Instruction) -> Option<Splat> {
        let constant = |(register, part): (RegOperand, SubReg)| {
            Some((moves::constant_through_copies(function, register)?, part))
        };
        let constants: smallvec::SmallVec<[_; 8]> =
            pieces(sequence).map(constant).collect::<Option<_>>()?;
        let &(value, first) = constants.first()?;
        let (bits, bank) = (first.bits(), function.bank_of(sequence.reg(1)?.reg)?);
        only_if(
            constants.iter().all(|(_, part)| part.bits() == bits && part.offset() % bits == 0),
        )?;
        if constants.iter().all(|&(other, _)| other == value) {
            return Some(Splat { value, bits, bank });
        }
        // Otherwise the low dwords may agree, and the high ones.
        let half = |which: u32| {
            let mut values = constants
                .iter()
                .filter(|(_, part)| part.offset() / 32 % 2 == which)
                .map(|&(value, _)| value as u32);
            values.next().filter(|&first| values.all(|other| other == first)).map(i64::from)
        };
        (bits == 32).then_some(Splat { value: half(1)? << 32 | half(0)?, bits: 64, bank })
    }

    /// The constant that stands for the tuple, or for `part` of it, at `position` of an `opcode`.
    fn as_operand(
        self,
        subtarget: &Subtarget,
        opcode: Opcode,
        position: usize,
        part: SubReg,
    ) -> Option<i64> {
        let declared = opcode.operands().get(position)?;
        let format = declared.ty.format()?;
        if matches!(self.value, 0 | -1) {
            return Some(self.value);
        }
        only_if(!matches!(declared.ty, OperandType::Source(_)))?;
        only_if(matches!(format, Format::I32 | Format::F32 | Format::I64 | Format::F64))?;
        // A matrix operand gives its constant to each element; any other source is one element.
        let is_matrix = opcode.is(Kind::MAI | Kind::WMMA | Kind::SWMMAC);
        // Pieces from another file are first moved by `build-in-agprs`, and fold from there.
        let file = declared.class(subtarget)?.bank();
        only_if(
            !is_matrix
                || file == self.bank
                || self.bank != Bank::Scalar
                    && [file, self.bank].contains(&Bank::VectorOrAccumulator),
        )?;
        only_if(is_matrix || declared.class(subtarget)?.bits() == self.bits)?;
        (format.bits() == self.bits && part.offset().is_multiple_of(self.bits))
            .then_some(self.value)
    }
}

/// Offers `value`, the piece at `position` of `sequence`, to those who read that piece of the
/// tuple.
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
    let mut holders = vec![tuple];
    while let Some(holder) = holders.pop() {
        for_each_use(editor, holder, |editor, user, position, used| {
            let instruction = editor.inst(user);
            if instruction.opcode == op::COPY && position == 1 && used.sub.is_none() {
                let copy = moves::sole_result(editor, user).filter(|&copy| copy != tuple)?;
                only_if(editor.bits_of(RegOperand::read(copy)) == editor.bits_of(used))?;
                holders.push(copy);
                return None;
            }
            let value =
                splat.as_operand(editor.subtarget(), instruction.opcode, position, used.sub)?;
            let untied = place::untied(editor, instruction, position)
                .filter(|_| instruction.opcode.is(Kind::MAI));
            only_if(!instruction.opcode.is(Kind::SDWA))?;
            place::fit(
                editor,
                Rule::FoldSplat,
                user,
                untied.as_ref(),
                position,
                Operand::Imm(value),
            )?;
            forwarding.took_constant.push(user);
            Some(())
        });
    }
}
