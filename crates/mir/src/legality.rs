//! The one answer to "may this operand stand here?", for rewrites.
//!
//! It is stricter than the verifier, which has to take all that llc takes: the verifier lets a
//! stack address or a 64-bit constant through on the trust that a later pass makes it fit.

use lanefold_target::{
    Bank, Format, Kind, Name, Opcode, OperandInfo, OperandType, RegClass, Subtarget, feature, op,
    reg,
};
use smallvec::SmallVec;

use crate::{
    Draft, Function, Instruction, Operand, OtherKind, RegFlags, RegOperand, VReg, only_if,
};

/// Virtual registers, each with the subclass that it must be narrowed to.
pub type Narrowings = SmallVec<[(VReg, RegClass); 2]>;

/// Whether `instruction` can be encoded, given that only the operands at `changed` are in doubt.
pub fn check(
    function: &Function,
    instruction: Instruction,
    changed: impl IntoIterator<Item = usize>,
) -> Option<Narrowings> {
    let subtarget = function.subtarget();
    let mut narrowings = Narrowings::new();
    let (mut loads_bus, mut counting) = (false, Counting::Exact);
    for position in changed {
        let Some(declared) = instruction.opcode.operands().get(position) else { continue };
        let operand = instruction.operands[position];
        match operand {
            Operand::Reg(register) => {
                let is_register_slot =
                    declared.class(subtarget).is_some() || declared.ty == OperandType::Unknown;
                only_if(is_register_slot)?;
                narrow(function, register, declared.class(subtarget), &mut narrowings)?;
                loads_bus |= reads_scalar(function, register);
            }
            Operand::Frame(_) if takes_stack_address(instruction, position) => {
                counting = Counting::Lenient
            }
            _ => {
                only_if(constant_fits(subtarget, instruction, position, operand))?;
                loads_bus |= is_literal(subtarget, declared, operand);
            }
        }
    }
    if loads_bus {
        ScalarInputs::of(function, instruction, counting)
            .fit(subtarget, instruction.opcode)
            .ok()?;
    }
    crate::verify::check_encoding(function, instruction).ok()?;
    Some(narrowings)
}

/// Whether `draft` can be encoded, with all of its operands in doubt.
pub fn is_legal(function: &Function, draft: &Draft) -> bool {
    check(function, draft.view(), 0..draft.operands.len()).is_some()
}

fn narrow(
    function: &Function,
    operand: RegOperand,
    wanted: Option<RegClass>,
    narrowings: &mut Narrowings,
) -> Option<()> {
    let Some(wanted) = wanted else { return Some(()) };
    let Some(register) = operand.reg.virt() else {
        return wanted.contains(operand.reg.phys()?).then_some(());
    };
    let earlier = narrowings.iter().rfind(|(other, _)| *other == register).map(|(_, class)| *class);
    let class = earlier.or(function[register].class())?;
    let narrowed =
        class.with_part_in(operand.sub, wanted).filter(|class| class.is_allocatable())?;
    if narrowed != class {
        narrowings.push((register, narrowed));
    }
    Some(())
}

/// Whether `instruction` is a plain 32-bit add of a constant.
pub fn adds_constant(instruction: Instruction) -> bool {
    let opcode = instruction.opcode;
    matches!(
        opcode,
        op::S_ADD_I32
            | op::S_ADD_U32
            | op::V_ADD_U32_e32
            | op::V_ADD_U32_e64
            | op::V_ADD_CO_U32_e32
            | op::V_ADD_CO_U32_e64
    ) && opcode.sources().any(|source| instruction.operands[source].imm().is_some())
}

/// Whether the code that lays out the frame makes a stack address fit here, whatever its offset.
fn takes_stack_address(instruction: Instruction, position: usize) -> bool {
    let opcode = instruction.opcode;
    let at = |name| opcode.position(name) == Some(position);

    match opcode {
        op::V_OR_B32_e32
        | op::V_OR_B32_e64
        | op::V_AND_B32_e32
        | op::V_AND_B32_e64
        | op::V_MUL_LO_U32_e64 => at(Name::SRC1),
        op::V_ADD_U32_e64 | op::V_ADD_CO_U32_e64 if at(Name::SRC1) => true,
        _ if adds_constant(instruction) => true,
        _ if opcode.is(Kind::MUBUF) => at(Name::VADDR),
        _ => opcode.is(Kind::SCRATCH) && at(Name::SADDR),
    }
}

/// Whether `operand` takes up a literal dword when it stands in `declared`.
#[inline]
pub fn is_literal(subtarget: &Subtarget, declared: &OperandInfo, operand: Operand) -> bool {
    match (operand, declared.ty.format()) {
        (Operand::Reg(_), _) => false,
        (Operand::Imm(value), Some(format)) => !subtarget.is_inline(value, format),
        (_, Some(_)) => true,
        (_, None) => matches!(declared.ty, OperandType::Literal(_)),
    }
}

/// Whether one literal dword gives a 64-bit source this value.
pub fn fits_one_dword(value: i64, format: Format) -> bool {
    // The dword is the high half of a double. Whether an integer is sign- or zero-extended depends
    // on the opcode, so only those that read the same both ways are safe.
    if format == Format::F64 { value as u32 == 0 } else { (0..=i32::MAX.into()).contains(&value) }
}

fn constant_fits(
    subtarget: &Subtarget,
    instruction: Instruction,
    position: usize,
    operand: Operand,
) -> bool {
    let opcode = instruction.opcode;
    let declared = &opcode.operands()[position];
    let Some(format) = declared.ty.format() else {
        return declared.class(subtarget).is_none() && declared.ty != OperandType::Register;
    };
    if declared.tied_to().is_some() {
        return false;
    }
    if let (Operand::Imm(value), true) =
        (operand, format.bits() == 64 && format != Format::TwoDwords)
    {
        let has_wide_literal = subtarget.has(feature::WITH_64_BIT_LITERALS)
            && subtarget.base_size(opcode) == 4
            && (format == Format::F64
                || i32::try_from(value).is_err() && u32::try_from(value).is_err()
                || value as i32 >= 0);
        if !(subtarget.is_inline(value, Format::I64)
            || fits_one_dword(value, format)
            || has_wide_literal)
        {
            return false;
        }
    }
    if is_literal(subtarget, declared, operand) {
        return matches!(declared.ty, OperandType::Source(_));
    }
    let misreads_accumulator = subtarget.has(feature::MFMA_INLINE_LITERAL_BUG)
        && opcode.is(Kind::MAI)
        && declared.name == Name::SRC2;
    // The f16 transcendentals with a scalar result read an inline constant as an f32.
    let misreads_half = matches!(
        opcode,
        op::V_S_EXP_F16_e64
            | op::V_S_LOG_F16_e64
            | op::V_S_RCP_F16_e64
            | op::V_S_RSQ_F16_e64
            | op::V_S_SQRT_F16_e64
    );
    !misreads_accumulator && !misreads_half
}

/// Whether a vector instruction would read `operand` over the constant bus.
#[inline]
pub(crate) fn reads_scalar(function: &Function, operand: RegOperand) -> bool {
    if operand.is_def() {
        return false;
    }
    match operand.reg.phys() {
        None => function.bank_of(operand.reg) == Some(Bank::Scalar),
        Some(register) if operand.is(RegFlags::IMPLICIT) => {
            matches!(register, reg::VCC | reg::VCC_LO | reg::M0)
        }
        Some(reg::SGPR_NULL | reg::SGPR_NULL64 | reg::LDS_DIRECT) => false,
        Some(register) => register.bank() == Bank::Scalar,
    }
}

/// How to count what an instruction reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Counting {
    /// As the hardware will: each part of a register on its own, and a stack address as a literal.
    Exact,
    /// As llc's verifier does, which leaves both to later passes.
    Lenient,
}

/// A limit that an instruction's scalar inputs break.
pub(crate) enum Overload {
    TwoLiterals,
    LiteralInLongEncoding,
    ConstantBus { used: usize, limit: usize },
}

/// The distinct scalar registers and literals that an instruction reads.
pub(crate) struct ScalarInputs {
    registers: usize,
    literals: usize,
}

impl ScalarInputs {
    #[inline]
    pub fn of(function: &Function, instruction: Instruction, counting: Counting) -> ScalarInputs {
        let (subtarget, opcode, operands) =
            (function.subtarget(), instruction.opcode, instruction.operands);
        let declared = opcode.operands();
        let counts = |position: usize, operand: &Operand| match *operand {
            // V_WRITELANE takes its lane number from M0 by another path.
            Operand::Reg(register) => {
                reads_scalar(function, register)
                    && !(opcode == op::V_WRITELANE_B32 && register.reg == reg::M0.into())
            }

            Operand::Frame(_) | Operand::Other(OtherKind::FlaggedInteger, _)
                if counting == Counting::Lenient =>
            {
                false
            }
            _ => declared
                .get(position)
                .is_some_and(|declared| is_literal(subtarget, declared, *operand)),
        };
        let same = |a: &Operand, b: &Operand| match (a, b) {
            (Operand::Reg(a), Operand::Reg(b)) if b.is(RegFlags::IMPLICIT) => a.overlaps(*b),
            (Operand::Reg(a), Operand::Reg(b)) => {
                a.reg == b.reg && (a.sub == b.sub || counting == Counting::Lenient)
            }
            _ => a == b,
        };
        let mut inputs = ScalarInputs { registers: 0, literals: 0 };
        // Four already break every limit.
        let (mut seen, mut count) = ([&Operand::Imm(0); 4], 0);
        for (position, operand) in operands.iter().enumerate().skip(opcode.def_count()) {
            if counts(position, operand)
                && count < seen.len()
                && !seen[..count].iter().any(|other| same(other, operand))
            {
                seen[count] = operand;
                count += 1;
                *(if operand.is_reg() { &mut inputs.registers } else { &mut inputs.literals }) += 1;
            }
        }
        inputs
    }

    #[inline]
    pub fn fit(&self, subtarget: &Subtarget, opcode: Opcode) -> Result<(), Overload> {
        if self.literals > 1 {
            return Err(Overload::TwoLiterals);
        }
        if !opcode.is(Kind::VALU) {
            return Ok(());
        }
        if self.literals > 0 && opcode.is(Kind::VOP3) && !subtarget.has(feature::VOP3_LITERAL) {
            return Err(Overload::LiteralInLongEncoding);
        }
        let (used, limit) = (self.registers + self.literals, subtarget.constant_bus_limit(opcode));
        if used > limit { Err(Overload::ConstantBus { used, limit }) } else { Ok(()) }
    }
}
