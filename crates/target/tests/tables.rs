//! The generated tables, held against facts of the instruction set.

use lanefold_target::{
    Bank, Format, Generation, ImageEncoding, ImageForm, Name, Opcode, OpcodeMap, Os, PhysReg,
    Property, RegClass, SubReg, Subtarget, UnitSet, classes, op, reg,
};

fn subtarget(cpu: &str, features: &str) -> Subtarget {
    Subtarget::new(Os::Hsa, cpu, features).unwrap()
}

#[test]
fn each_name_finds_its_owner() {
    assert!(Opcode::all().all(|opcode| Opcode::from_name(opcode.name()) == Some(opcode)));
    assert!(PhysReg::all().all(|register| PhysReg::from_name(register.name()) == Some(register)));
    assert!(RegClass::all().all(|class| RegClass::from_name(class.name()) == Some(class)));
    assert!(SubReg::all().all(|index| SubReg::from_name(index.name()) == Some(index)));
    assert_eq!(Opcode::from_name("V_MOV_B32_e33"), None);
    assert_eq!(
        [SubReg::HI16, SubReg::LO16, SubReg::SUB0].map(SubReg::name),
        ["hi16", "lo16", "sub0"]
    );
}

/// LLVM's libraries give operand names only as numbers.
#[test]
fn operand_names_have_their_known_positions() {
    for (opcode, expected) in [
        (
            "V_FMA_F32_e64",
            "vdst src0_modifiers src0 src1_modifiers src1 src2_modifiers src2 clamp omod",
        ),
        ("V_ADD_CO_U32_e64", "vdst sdst src0 src1 clamp"),
        (
            "V_PK_ADD_F16",
            "vdst src0_modifiers src0 src1_modifiers src1 clamp op_sel op_sel_hi neg_lo neg_hi",
        ),
        (
            "V_ADD_U32_sdwa",
            "vdst src0_modifiers src0 src1_modifiers src1 clamp dst_sel dst_unused src0_sel src1_sel",
        ),
        ("V_MOV_B32_dpp", "vdst old src0 dpp_ctrl - - -"),
        ("V_FMAAK_F32", "vdst src0 src1 imm"),
        ("S_MOVK_I32", "sdst simm16"),
        ("S_STORE_DWORD_SGPR", "sdata sbase soffset cpol"),
        ("BUFFER_LOAD_DWORD_OFFEN", "vdata vaddr srsrc soffset offset cpol -"),
        ("GLOBAL_LOAD_SHORT_D16_SADDR", "vdst saddr vaddr offset cpol vdst_in"),
        ("DS_CMPST_B32", "addr data0 data1 offset gds"),
        (
            "IMAGE_LOAD_V1_V2_nsa_gfx10",
            "vdata vaddr0 - srsrc dmask dim - cpol r128 a16 tfe lwe d16",
        ),
    ] {
        let label = |name: Name| name.label().unwrap_or("-".into());
        let names: Vec<_> = Opcode::from_name(opcode)
            .unwrap()
            .operands()
            .iter()
            .map(|operand| label(operand.name))
            .collect();
        assert_eq!(names.join(" "), expected, "{opcode}");
    }
}

#[test]
fn sub_registers_are_runs_of_units() {
    let named = |name| PhysReg::from_name(name).unwrap();
    let index = |name| SubReg::from_name(name).unwrap();
    let tuple = named("vgpr4_vgpr5_vgpr6_vgpr7");
    assert_eq!(tuple.part(index("sub1_sub2")), Some(named("vgpr5_vgpr6")));
    assert_eq!(tuple.part(index("sub3_hi16")), Some(named("vgpr7_hi16")));
    assert_eq!(tuple.part(index("sub4")), None);
    assert_eq!(reg::VCC.part(index("sub1")), Some(reg::VCC_HI));
    assert_eq!(index("sub2_sub3").then(index("sub1")), Some(index("sub3")));
    assert_eq!(classes::VReg_128_Align2.part(index("sub2_sub3")), Some(classes::VReg_64_Align2));
    assert_eq!(classes::VReg_128_Align2.part(index("sub1_sub2")), Some(classes::VReg_64));
    assert_eq!(classes::AV_32.common(classes::VS_32), Some(classes::VGPR_32));
    assert_eq!((named("agpr3").bank(), named("agpr3").index()), (Bank::Accumulator, 3));
}

#[test]
fn a_unit_set_agrees_with_overlap() {
    for first in PhysReg::all().step_by(101) {
        let set = UnitSet::from_iter([first]);
        for second in PhysReg::all() {
            assert_eq!(
                (set.overlaps(second), set.covers(second)),
                (first.overlaps(second), first.covers(second))
            );
        }
    }
}

#[test]
fn inline_constants_follow_the_format_and_the_gpu() {
    let (gfx6, gfx9) = (subtarget("gfx600", ""), subtarget("gfx900", ""));
    for (value, format, is_inline) in [
        (64, Format::I32, true),
        (65, Format::I32, false),
        (0xffff_fff0, Format::I32, true),
        (0xffff_fff0, Format::I64, false),
        (0xc080_0000, Format::F32, true),
        (0x8000_0000, Format::F32, false),
        (0xbe22_f983, Format::F32, false),
        (0x3f80_0000, Format::F64, false),
        (0x3ff0 << 48, Format::F64, true),
        (0x3c00, Format::F16, true),
        (0x3c00, Format::I16, false),
        (0x3c00_3c00, Format::PackedF16, false),
    ] {
        assert_eq!(gfx9.is_inline(value, format), is_inline, "{value:#x} as {format:?}");
    }
    assert!(gfx9.is_inline_32(0x3e22_f983) && !gfx6.is_inline_32(0x3e22_f983));
}

#[test]
fn features_decide_waves_classes_and_opcodes() {
    let mask_class =
        |subtarget: Subtarget| op::V_CMP_EQ_U32_e64.operands()[0].class(&subtarget).unwrap().bits();
    assert_eq!(mask_class(subtarget("gfx1030", "")), 32);
    assert_eq!(mask_class(subtarget("gfx1030", "+wavefrontsize64")), 64);
    assert_eq!(subtarget("gfx942", "").generation(), Generation::Gfx9);
    assert!(
        subtarget("gfx1100", "").can_encode(op::S_CMPK_EQ_I32)
            && !subtarget("gfx1200", "").can_encode(op::S_CMPK_EQ_I32)
    );
}

/// Commuting keeps the opcode unless a map gives another, so the rest have to be symmetric.
#[test]
fn asymmetric_opcodes_that_commute_have_a_reverse() {
    for opcode in Opcode::all()
        .filter(|opcode| opcode.has(Property::PSEUDO) && opcode.has(Property::COMMUTABLE))
    {
        let is_asymmetric = ["SUB", "REV", "LT_", "GT_", "LE_", "GE_"]
            .iter()
            .any(|word| opcode.name().contains(word));
        let reverse =
            opcode.mapped(OpcodeMap::ToReversed).or(opcode.mapped(OpcodeMap::FromReversed));
        let is_exempt = opcode.is_target_independent() || opcode.name().contains("dpp");
        assert!(!is_asymmetric || is_exempt || reverse.is_some(), "{opcode}");
    }
}

#[test]
fn results_have_the_format_in_their_name() {
    for (opcode, format) in [
        (op::V_CVT_F32_F16_e64, Some(Format::F32)),
        (op::V_CVT_U32_F32_e64, None),
        (op::V_FREXP_EXP_I32_F32_e64, None),
        (op::V_CVT_PKRTZ_F16_F32_e64, Some(Format::PackedF16)),
        (op::V_DOT2_F32_F16, Some(Format::F32)),
        (op::V_CMP_LT_F32_e64, None),
    ] {
        assert_eq!(opcode.result_format(), format, "{opcode}");
    }
}

#[test]
fn image_forms_lead_to_each_other() {
    let listed = Opcode::from_name("IMAGE_SAMPLE_V4_V2_nsa_gfx10").unwrap();
    let mut form = ImageForm::of(listed).unwrap();
    assert_eq!(form.address_dwords_needed(1, false, true), Some(2));
    form.encoding = ImageEncoding::Gfx10;
    assert_eq!(form.opcode(listed).unwrap().name(), "IMAGE_SAMPLE_V4_V2_gfx10");
}

#[test]
fn dwords_are_numbered_both_ways() {
    for (number, register) in lanefold_target::dword::all() {
        assert_eq!(register.dwords(), Some(number..number + 1), "{register}");
        assert_eq!(PhysReg::from_dwords(number..number + 1), Some(register));
    }
    let named = |name| PhysReg::from_name(name).unwrap();
    assert_eq!(named("sgpr4_sgpr5").shifted(102), Some(named("vcc")));
    assert_eq!(named("sgpr4_sgpr5").shifted(1), None);
    assert_eq!(named("vgpr1_hi16").dwords(), named("vgpr1").dwords());
    for other in ["exec", "m0", "scc", "ttmp0", "agpr0", "vgpr256", "sgpr_null", "flat_scr"] {
        assert_eq!(named(other).dwords(), None, "{other}");
    }
}
