//! What the encodings of this GPU can express.

use lanefold_target::{
    Bank, Generation, ImageForm, Kind, Name, OpcodeMap, Property, RegClass, Trait, feature, op, reg,
};

use super::operands::describe;
use super::{Checked, require};
use crate::legality::{Counting, Overload, ScalarInputs};
use crate::{Function, Instruction, modifier};

/// The limits on literals and on the constant bus.
#[inline]
pub(super) fn check_scalar_inputs(function: &Function, instruction: Instruction) -> Checked {
    let opcode = instruction.opcode;
    if !opcode.is(Kind::VALU | Kind::SOP2 | Kind::SOPC) || opcode.source(0).is_none() {
        return Ok(());
    }
    let cpu = || function.subtarget().cpu();
    match ScalarInputs::of(function, instruction, Counting::Lenient)
        .fit(function.subtarget(), opcode)
    {
        Ok(()) => {}
        Err(Overload::TwoLiterals) => {
            require!(false, None, "an instruction has room for one literal, and this has two")
        }
        Err(Overload::LiteralInLongEncoding) => require!(
            false,
            None,
            "on {}, a 64-bit encoding such as {opcode} cannot hold a literal",
            cpu()
        ),
        // llc holds only the older spellings of this shift to one scalar source.
        Err(Overload::ConstantBus { used: 2, .. }) if opcode == op::V_LSHLREV_B64_pseudo_e64 => {}
        Err(Overload::ConstantBus { used, limit }) => {
            require!(
                false,
                None,
                "{opcode} reads {used} scalar registers and literals, but the constant bus of {} carries {limit}",
                cpu()
            )
        }
    }
    Ok(())
}

/// All other rules.
#[inline]
pub(crate) fn check(function: &Function, instruction: Instruction) -> Checked {
    let opcode = instruction.opcode;
    let kind = opcode.kind();
    const MEMORY: Kind =
        Kind::DS.union(Kind::FLAT).union(Kind::MUBUF).union(Kind::MTBUF).union(Kind::IMAGE);
    if kind.intersects(MEMORY) {
        memory(function, instruction)?;
    }
    if kind.intersects(Kind::SDWA) {
        sdwa(function, instruction)?;
    }
    if kind.intersects(Kind::DPP) {
        dpp(function, instruction)?;
    }
    if kind.intersects(Kind::SOPK) {
        sopk(instruction)?;
    }
    if opcode.has_trait(Trait::PACKED_F32) && function.subtarget().generation() >= Generation::Gfx12
    {
        packed_scalars(function, instruction)?;
    }
    if kind.intersects(Kind::SMEM)
        && opcode.has(Property::MAY_STORE)
        && function.subtarget().generation() == Generation::Gfx8
    {
        let is_other = instruction
            .named(Name::SOFFSET)
            .and_then(|offset| offset.reg())
            .is_some_and(|offset| offset.reg != reg::M0.into());
        require!(
            !is_other,
            opcode.position(Name::SOFFSET),
            "on gfx8, a scalar store takes its offset only from $m0"
        );
    }
    match opcode {
        op::V_DIV_SCALE_F32_e64 | op::V_DIV_SCALE_F64_e64 => division_scale(instruction),
        op::V_MOVRELS_B32_e32
        | op::V_MOVRELS_B32_e64
        | op::V_MOVRELD_B32_e32
        | op::V_MOVRELD_B32_e64 => relative_move(instruction),
        op::V_ACCVGPR_WRITE_B32_e64 if !function.subtarget().has(feature::GFX90A_INSTS) => {
            let is_scalar = instruction
                .reg(1)
                .is_some_and(|source| function.bank_of(source.reg) == Some(Bank::Scalar));
            require!(
                !is_scalar,
                1,
                "before gfx90a, an AGPR cannot be written from a scalar register"
            );
            Ok(())
        }
        op::S_ASHR_I64
        | op::S_LSHL_B64
        | op::S_LSHR_B64
        | op::S_BFE_I64
        | op::S_BFE_U64
        | op::S_BFM_B64
        | op::S_BITCMP0_B64
        | op::S_BITCMP1_B64
        | op::S_BITREPLICATE_B64_B32
        | op::S_BITSET0_B64
        | op::S_BITSET1_B64 => {
            let position = instruction
                .operands
                .iter()
                .position(|operand| operand.phys() == Some(reg::SRC_FLAT_SCRATCH_BASE_HI));
            require!(
                position.is_none(),
                position,
                "a 64-bit scalar operation misreads {}",
                reg::SRC_FLAT_SCRATCH_BASE_HI
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

/// From gfx12 on, a packed f32 operation gives both lanes the low dword of a scalar source.
fn packed_scalars(function: &Function, instruction: Instruction) -> Checked {
    for position in instruction.opcode.sources() {
        let is_scalar = instruction
            .reg(position)
            .is_some_and(|source| function.bank_of(source.reg) == Some(Bank::Scalar));
        let reads_high_dword =
            instruction.modifiers(position) & (modifier::OP_SEL | modifier::OP_SEL_HI) != 0;
        require!(
            !(is_scalar && reads_high_dword),
            position,
            "this GPU cannot read the high dword of a scalar source here"
        );
    }
    Ok(())
}

fn division_scale(instruction: Instruction) -> Checked {
    let sources: smallvec::SmallVec<[_; 3]> =
        instruction.opcode.sources().filter_map(|position| instruction.reg(position)).collect();
    if let [scaled, divisor, dividend] = sources[..] {
        let repeats = scaled.reg == divisor.reg || scaled.reg == dividend.reg;
        require!(
            repeats,
            instruction.opcode.source(0),
            "src0 of {} must be its src1 or its src2",
            instruction.opcode
        );
    }
    // The bits of `abs` hold the scalar result in this encoding.
    let has_abs = instruction
        .opcode
        .sources()
        .find(|&position| instruction.modifiers(position) & modifier::ABS != 0);
    require!(has_abs.is_none(), has_abs, "{} cannot take the abs modifier", instruction.opcode);
    Ok(())
}

fn relative_move(instruction: Instruction) -> Checked {
    require!(
        instruction.has_extra_source(),
        None,
        "{} needs the whole register that it indexes as an implicit operand",
        instruction.opcode
    );
    Ok(())
}

fn sopk(instruction: Instruction) -> Checked {
    let Some(position) = instruction.opcode.position(Name::SIMM16) else { return Ok(()) };
    let operand = instruction.operands[position];
    if instruction.opcode.has(Property::BRANCH) {
        require!(operand.block().is_some(), position, "expected a block");
    } else if let Some(value) = operand.imm() {
        let opcode = instruction.opcode;
        let kind = || if opcode.takes_unsigned_16() { "an unsigned" } else { "a signed" };
        require!(opcode.fits_16(value), position, "{opcode} takes {} 16-bit constant", kind());
    }
    Ok(())
}

fn sdwa(function: &Function, instruction: Instruction) -> Checked {
    const WHOLE_DWORD: i64 = 6;
    const PRESERVE: i64 = 2;
    let (subtarget, opcode) = (function.subtarget(), instruction.opcode);
    let cpu = subtarget.cpu();
    require!(subtarget.has(feature::SDWA), None, "{cpu} has no SDWA encoding");
    for position in opcode.sources() {
        let bank = instruction.reg(position).map(|source| function.bank_of(source.reg));
        require!(bank.is_some(), position, "SDWA takes only registers");
        require!(
            subtarget.has(feature::SDWA_SCALAR) || bank != Some(Some(Bank::Scalar)),
            position,
            "on {cpu}, SDWA takes only VGPRs"
        );
    }
    for name in [Name::SRC0_SEL, Name::SRC1_SEL, Name::DST_SEL] {
        require!(
            (0..=WHOLE_DWORD).contains(&instruction.field(name)),
            opcode.position(name),
            "a selector must be 0 to {WHOLE_DWORD}"
        );
    }
    let has_omod = instruction.field(Name::OMOD) != 0;
    require!(
        subtarget.has(feature::SDWA_OMOD) || !has_omod,
        opcode.position(Name::OMOD),
        "on {cpu}, SDWA takes no output modifier"
    );
    if opcode.mapped(OpcodeMap::FromSdwa).is_some_and(|basic| basic.is(Kind::VOPC))
        && subtarget.has(feature::SDWA_SDST)
    {
        let is_modified = has_omod || instruction.field(Name::CLAMP) != 0;
        require!(
            subtarget.has(feature::SDWA_OUT_MODS_VOPC) || !is_modified,
            None,
            "on {cpu}, an SDWA compare takes no clamp"
        );
    }
    if instruction.field(Name::DST_UNUSED) == PRESERVE {
        let is_tied = (0..instruction.operands.len())
            .any(|position| instruction.tied_result(position) == Some(0));
        require!(
            is_tied,
            None,
            "to preserve the rest of its result, SDWA needs the old value as `implicit %old(tied-def 0)`"
        );
    }
    Ok(())
}

fn dpp(function: &Function, instruction: Instruction) -> Checked {
    let Some(position) = instruction.opcode.position(Name::DPP_CTRL) else { return Ok(()) };
    let subtarget = function.subtarget();
    let is_recent = subtarget.generation() >= Generation::Gfx10;
    let control = instruction.field(Name::DPP_CTRL);
    let exists = match control {
        // Quad permutes; shifts and rotations of a row; mirrors.
        0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
        // Shifts and rotations of the wave; broadcasts to the next rows.
        0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => !is_recent,
        // One lane shared with its row.
        0x150..=0x15f => is_recent || subtarget.has(feature::GFX90A_INSTS),
        // The lane number XORed with a mask.
        0x160..=0x16f => is_recent,
        _ => false,
    };
    require!(exists, position, "{} has no DPP control {control:#x}", subtarget.cpu());
    let is_wide = instruction.opcode.sources().any(|source| {
        instruction.opcode.operands()[source]
            .class(subtarget)
            .is_some_and(|class| class.bits() == 64 && class.bank() != Bank::Scalar)
    });
    let is_split_later =
        instruction.opcode == op::V_MOV_B64_DPP_PSEUDO || !subtarget.has(feature::DPP_64BIT);
    require!(
        !is_wide || is_split_later || (0x150..=0x15f).contains(&control),
        position,
        "64-bit DPP can only share a lane with its row"
    );
    Ok(())
}

#[inline]
fn memory(function: &Function, instruction: Instruction) -> Checked {
    let (subtarget, opcode) = (function.subtarget(), instruction.opcode);
    let cpu = || subtarget.cpu();
    if opcode.is(Kind::FLAT) && !subtarget.has(feature::FLAT_INST_OFFSETS) {
        require!(
            instruction.field(Name::OFFSET) == 0,
            opcode.position(Name::OFFSET),
            "on {}, a flat access takes no offset",
            cpu()
        );
    }
    if opcode.is(Kind::DS) && !subtarget.has(feature::GDS) {
        require!(
            instruction.field(Name::GDS) == 0,
            opcode.position(Name::GDS),
            "{} has no global data share",
            cpu()
        );
    }
    if opcode.is(Kind::FLAT) && !subtarget.has(feature::GFX1250_INSTS) {
        require!(
            instruction.field(Name::CPOL) & modifier::SCALED_OFFSET == 0,
            opcode.position(Name::CPOL),
            "{} cannot scale an offset",
            cpu()
        );
    }
    // One bit of the encoding chooses between VGPRs and AGPRs for all data operands.
    let mut in_accumulators = None;
    for (position, declared) in opcode.operands().iter().enumerate() {
        if matches!(declared.name, Name::VDST | Name::VDATA | Name::DATA0 | Name::DATA1)
            && opcode.has(Property::MAY_LOAD | Property::MAY_STORE)
        {
            let is_accumulator =
                instruction.reg(position).and_then(|data| function.bank_of(data.reg))
                    == Some(Bank::Accumulator);
            require!(
                !is_accumulator || subtarget.has(feature::GFX90A_INSTS),
                position,
                "{} cannot load or store AGPRs",
                cpu()
            );
            let takes_any_tuple = |class: RegClass| class.bits() > 32 && !class.is_aligned();
            if subtarget.aligns_vector_tuples()
                && declared.class(subtarget).is_some_and(takes_any_tuple)
            {
                even_register(function, instruction, declared.name)?;
            }
            let agrees = *in_accumulators.get_or_insert(is_accumulator) == is_accumulator;
            require!(
                agrees,
                position,
                "the data of one access must be all in VGPRs or all in AGPRs"
            );
        }
    }
    if opcode.is(Kind::GWS | Kind::MIMG) && subtarget.has(feature::GFX90A_INSTS) {
        even_register(
            function,
            instruction,
            if opcode.is(Kind::GWS) { Name::DATA0 } else { Name::VADDR },
        )?;
    }
    opcode
        .is(Kind::IMAGE)
        .then(|| ImageForm::of(opcode))
        .flatten()
        .map_or(Ok(()), |form| image(function, instruction, form))
}

/// From gfx90a on, tuples start at an even register, and so must some single VGPRs.
fn even_register(function: &Function, instruction: Instruction, name: Name) -> Checked {
    let position = instruction.opcode.position(name);
    let Some((position, operand)) =
        position.zip(position.and_then(|position| instruction.reg(position)))
    else {
        return Ok(());
    };
    let is_even = match (operand.reg.phys(), function.class_of(operand.reg)) {
        (Some(register), _) => register.index() % 2 == 0,
        (None, class) => {
            class.is_some_and(|class| class.is_aligned()) && operand.sub.offset().is_multiple_of(64)
        }
    };
    require!(
        is_even,
        position,
        "{} must be an even register, or the start of an aligned tuple",
        describe(instruction, position)
    );
    Ok(())
}

fn image(function: &Function, instruction: Instruction, form: ImageForm) -> Checked {
    let (subtarget, opcode) = (function.subtarget(), instruction.opcode);
    let is_set = |name| instruction.field(name) != 0;
    if opcode.position(Name::DMASK).is_some()
        && !opcode.has(Property::MAY_STORE)
        && opcode.def_count() > 0
    {
        let channels =
            if opcode.is(Kind::GATHER4) { 4 } else { instruction.field(Name::DMASK).count_ones() };
        let is_packed = is_set(Name::D16) && !subtarget.has(feature::UNPACKED_D16_VMEM);
        let dwords = channels.div_ceil(1 + u32::from(is_packed))
            + u32::from(is_set(Name::TFE) || is_set(Name::LWE));
        require!(
            dwords <= form.data_dwords.into(),
            0,
            "this image instruction returns {dwords} dwords, more than its result holds"
        );
    }
    let Some(position) = opcode.position(Name::DIM) else { return Ok(()) };
    let a16 = is_set(if subtarget.has(feature::R128_A16) { Name::R128 } else { Name::A16 });
    let needed =
        form.address_dwords_needed(instruction.field(Name::DIM), a16, subtarget.has(feature::G16));
    require!(needed.is_some(), position, "this is not a kind of image");
    // There are no tuples of 13 to 15 registers.
    let (needed, given) = (needed.unwrap_or(0), u32::from(form.address_dwords));
    require!(
        given == needed || needed > 12 && given == 16,
        None,
        "this image instruction needs {needed} address dwords, not {given}"
    );
    Ok(())
}
