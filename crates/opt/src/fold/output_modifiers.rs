//! Clamping and scaling that the instruction which makes a float can do on the way out.

use lanefold_mir::analysis::is_unchanged_between;
use lanefold_mir::{
    Function, Inst, InstFlags, Instruction, Operand, RegOperand, VReg, modifier, only_if,
};
use lanefold_target::{Bank, Format, Generation, Kind, Name, Opcode, SubReg, op, reg};

use super::{Facts, ModeWrites, WINDOW, place};
use crate::editor::{Editor, Step};
use crate::{Rule, moves};

const CLAMP_KINDS: Kind =
    Kind::FP_CLAMP.union(Kind::INT_CLAMP).union(Kind::CLAMP_LO).union(Kind::CLAMP_HI);
// The values of the omod field.
const TIMES_TWO: i64 = 1;
const TIMES_FOUR: i64 = 2;
const HALVED: i64 = 3;

/// Whether `instruction` keeps denormal sources, and denormal results.
fn denormal_modes(function: &Function, instruction: Instruction) -> (bool, bool) {
    let mode = function.environment.mode;
    match instruction.opcode.result_format() {
        Some(Format::F32) => (mode.f32_input_denormals, mode.f32_output_denormals),
        _ => (mode.f64_f16_input_denormals, mode.f64_f16_output_denormals),
    }
}

/// The source of `op x, x`.
fn repeated_source(instruction: Instruction) -> Option<RegOperand> {
    let (a, b) = (instruction.named(Name::SRC0)?.reg()?, instruction.named(Name::SRC1)?.reg()?);
    a.same_place(b).then_some(a)
}

fn has_plain_sources(instruction: Instruction) -> bool {
    let plain = if instruction.opcode.is(Kind::PACKED) { modifier::OP_SEL_HI } else { 0 };
    instruction.opcode.sources().all(|position| instruction.modifiers(position) == plain)
}

/// Whether all that reads `operand`'s register is `reader`.
fn is_read_only_by(function: &Function, operand: RegOperand, reader: Inst) -> bool {
    let reads = function.inst(reader).regs().filter(|used| used.reg == operand.reg).count();
    operand.sub.is_none()
        && operand
            .reg
            .virt()
            .is_some_and(|register| function[register].use_count() as usize == reads)
}

/// The instruction that makes `source`, if `user` alone sees its result and reads it as the kind of
/// float that it is.
fn private_producer(function: &Function, user: Inst, source: RegOperand) -> Option<Inst> {
    let def =
        moves::definition(function, source).filter(|_| is_read_only_by(function, source, user))?;
    let producer = function.inst(def);
    if producer.opcode == op::COPY {
        let copied = producer.reg(1)?;
        let copied = RegOperand {
            sub: if copied.sub == SubReg::LO16 { SubReg::NONE } else { copied.sub },
            ..copied
        };
        let inner = moves::definition(function, copied)
            .filter(|_| is_read_only_by(function, copied, def))?;
        return is_float_for(function, inner, user).then_some(inner);
    }
    is_float_for(function, def, user).then_some(def)
}

fn is_float_for(function: &Function, def: Inst, user: Inst) -> bool {
    let (producer, consumer) = (function.inst(def), function.inst(user));
    let writes_high_half = !producer.opcode.is(Kind::VOP3P)
        && producer.field(Name::SRC0_MODIFIERS) & modifier::RESULT_HIGH != 0;
    let zeroes_high_half =
        |instruction: Instruction| function.subtarget().zeroes_high_half(instruction.opcode);
    // SDWA and DPP may leave some bits or lanes of the result as they were.
    producer.opcode.result_format() == consumer.opcode.result_format()
        && (zeroes_high_half(producer) || !zeroes_high_half(consumer))
        && !(producer.may_trap() || writes_high_half || producer.opcode.is(Kind::SDWA | Kind::DPP))
}

/// Sets `field` of `def` to `value`, and lets it take the place of `user`.
fn absorb(
    editor: &mut Editor,
    rule: Rule,
    def: Inst,
    user: Inst,
    field: Name,
    value: i64,
) -> Option<()> {
    let (made, result) = (moves::sole_result(editor, def)?, moves::sole_result(editor, user)?);
    let is_distant = editor[made].only_user().is_some_and(|reader| reader != user)
        || editor.block_of(def) != editor.block_of(user);
    let mut draft = editor.inst(def).to_draft();
    draft.set(field, Operand::Imm(value))?;
    // With a modifier, an accumulating opcode cannot shrink any more, and would only tie a
    // register.
    let untied =
        draft.opcode.source(2).and_then(|addend| place::untied(editor, draft.view(), addend));
    let mut steps = vec![Step::Replace(def, untied.unwrap_or(draft))];
    let bits = |register: VReg| editor[register].class().map(|class| class.bits());
    let widening_copy = editor[result].only_user().filter(|&copy| {
        editor.opcode(copy) == op::COPY
            && editor.inst(copy).reg(0).and_then(|to| editor.bits_of(to)) == bits(made)
    });
    if editor.bank_of(made.into()) == Some(Bank::Scalar) {
        // Out of a loop, only a copy that was made within it has each lane's own value.
        let is_near = editor.block_of(def) == editor.block_of(user);
        let source = repeated_source(editor.inst(user))
            .filter(|_| !is_near)
            .unwrap_or(RegOperand::read(made));
        steps.push(Step::Replace(user, moves::copy(editor, result, source)));
    } else if bits(made) == bits(result) {
        steps.extend([Step::Remove(user), Step::Rename(result, made)]);
    } else if let Some(copy) = widening_copy {
        // A 16-bit result was taken out of a 32-bit register only for the clamp.
        let mut draft = editor.inst(copy).to_draft();
        draft.operands[1] = RegOperand::read(made).into();
        steps.extend([Step::Remove(user), Step::Replace(copy, draft)]);
    } else {
        let half = repeated_source(editor.inst(user))?;
        steps.push(Step::Replace(user, moves::copy(editor, result, half)));
    }
    editor.commit(rule, &steps)?;
    if is_distant || rule == Rule::OutputModifier {
        editor.extend_life(made.into());
    }
    Some(())
}

/// `%a = op ...` and `V_MAX %a, %a, clamp` become `op ..., clamp`.
#[inline]
pub(super) fn clamp(editor: &mut Editor, facts: &mut Facts, inst: Inst) -> Option<()> {
    const MAXIMA: [Opcode; 9] = [
        op::V_MAX_F32_e64,
        op::V_MAX_F16_e64,
        op::V_MAX_F16_t16_e64,
        op::V_MAX_F16_fake16_e64,
        op::V_MAX_F64_e64,
        op::V_MAX_NUM_F64_e64,
        op::V_PK_MAX_F16,
        op::V_MAX_BF16_PSEUDO_e64,
        op::V_PK_MAX_NUM_BF16,
    ];
    only_if(MAXIMA.contains(&editor.opcode(inst)))?;
    let max = editor.inst(inst);
    only_if(
        max.field(Name::CLAMP) != 0
            && max.field(Name::OMOD) == 0
            && has_plain_sources(max)
            && !max.may_trap(),
    )?;
    let def = private_producer(editor, inst, repeated_source(max)?)?;
    only_if(editor.opcode(def).kind() & CLAMP_KINDS == max.opcode.kind() & CLAMP_KINDS)?;
    let (reads_denormals, writes_denormals) = denormal_modes(editor, max);
    only_if(reads_denormals || !writes_denormals)?;
    // MODE decides what clamp does to a NaN, and whether the max flushes a denormal.
    only_if(match facts.mode_writes(editor) {
        ModeWrites::None => true,
        ModeWrites::Consistent => {
            is_unchanged_between(editor, def, inst, RegOperand::read(reg::MODE), 8 * WINDOW)
        }
        ModeWrites::Any => false,
    })?;
    absorb(editor, Rule::Clamp, def, inst, Name::CLAMP, 1)
}

/// The source that `instruction` scales, and the omod that does the same.
fn scaling(instruction: Instruction) -> Option<(RegOperand, i64)> {
    let factors: [i64; 3] = match instruction.opcode {
        op::V_ADD_F64_e64
        | op::V_ADD_F64_pseudo_e64
        | op::V_ADD_F32_e64
        | op::V_ADD_F16_e64
        | op::V_ADD_F16_t16_e64
        | op::V_ADD_F16_fake16_e64 => {
            return Some((repeated_source(instruction)?, TIMES_TWO));
        }
        op::V_MUL_F64_e64 | op::V_MUL_F64_pseudo_e64 => {
            [2.0, 4.0, 0.5].map(|factor: f64| factor.to_bits() as i64)
        }
        op::V_MUL_F32_e64 => [2.0, 4.0, 0.5].map(|factor: f32| factor.to_bits().into()),
        op::V_MUL_F16_e64 | op::V_MUL_F16_t16_e64 | op::V_MUL_F16_fake16_e64 => {
            [0x4000, 0x4400, 0x3800]
        }
        _ => return None,
    };
    match (instruction.named(Name::SRC0)?, instruction.named(Name::SRC1)?) {
        (Operand::Imm(factor), Operand::Reg(source))
        | (Operand::Reg(source), Operand::Imm(factor)) => Some((
            source,
            [TIMES_TWO, TIMES_FOUR, HALVED][factors.iter().position(|&known| known == factor)?],
        )),
        _ => None,
    }
}

/// Before gfx9, a minimum or maximum gives a denormal whatever MODE says. A multiplication would
/// flush that first; omod may scale it up to a normal number.
fn passes_denormals(function: &Function, opcode: Opcode) -> bool {
    function.subtarget().generation() < Generation::Gfx9
        && ["V_MIN", "V_MAX", "V_MED"].iter().any(|start| opcode.name().starts_with(start))
}

/// `%a = op ...` and `V_MUL %a, 2.0` become `op ..., mul:2`.
#[inline]
pub(super) fn scale(editor: &mut Editor, facts: &mut Facts, inst: Inst) -> Option<()> {
    // The hardware ignores omod in IEEE mode and while it keeps denormal results. It also turns -0
    // into +0.
    only_if(!editor.environment.mode.ieee)?;
    let instruction = editor.inst(inst);
    only_if(editor.environment.no_signed_zeros || instruction.flags.contains(InstFlags::NSZ))?;
    let (source, omod) = scaling(instruction)?;
    let (_, keeps_denormals) = denormal_modes(editor, instruction);
    let is_unmodified = |instruction: Instruction| {
        instruction.field(Name::OMOD) == 0 && instruction.field(Name::CLAMP) == 0
    };
    only_if(!keeps_denormals && is_unmodified(instruction) && has_plain_sources(instruction))?;
    // As in llc, only a multiplication is kept for the exceptions that it may raise.
    only_if(!instruction.may_trap() || repeated_source(instruction).is_some())?;

    // Clamp comes after omod, so a clamped result cannot be scaled.
    let def =
        private_producer(editor, inst, source).filter(|&def| is_unmodified(editor.inst(def)))?;
    only_if(Some(def) == moves::definition(editor, source))?;
    only_if(facts.mode_writes(editor) == ModeWrites::None)?;
    only_if(!passes_denormals(editor, editor.opcode(def)))?;
    absorb(editor, Rule::OutputModifier, def, inst, Name::OMOD, omod)
}
