//! Properties that hold for any input, tried on seeded random ones.

mod common;

use std::sync::LazyLock;

use lanefold::target::{
    Bank, Kind, Name, Opcode, OperandType, Os, Property, RegClass, Subtarget, feature,
};
use lanefold::{Diagnostic, Options, Pass, Style, TargetFlags};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

const CPUS: &[&str] =
    &["gfx600", "gfx803", "gfx900", "gfx908", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];
const CONSTANTS: &[i64] =
    &[0, -1, 64, 65, -17, 0xffff, 0x3c00, 0x3c00_3c00, 0x3f80_0000, 0x1234_5678];

const ON_SSA: [Pass; 5] = [
    Pass::FoldOperands,
    Pass::Combine,
    Pass::ShrinkInstructions,
    Pass::OptimizeExecMaskingPreRa,
    Pass::DeadCodeElimination,
];

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        max_global_rejects: 1 << 16,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..Config::default()
    }
}

fn optimize(cpu: &str, passes: &[Pass], style: Style, source: &str) -> Result<String, Diagnostic> {
    let target = TargetFlags { cpu: cpu.into(), ..TargetFlags::default() };
    let options = Options {
        target,
        passes: Some(passes.into()),
        verify_each: true,
        style,
        ..Options::default()
    };
    lanefold::optimize("test.mir", source, &options).map(|optimized| optimized.to_string())
}

fn function(lines: &[String]) -> String {
    format!(
        "name: f\ntracksRegLiveness: true\nstack: [{{ id: 0, size: 4 }}]\nbody: |\n  bb.0:\n    {}\n",
        lines.join("\n    ")
    )
}

/// Defines `%name`, of `class`, as something that a rule might fold.
fn foldable_value(name: &str, class: RegClass, choice: Index) -> [String; 2] {
    let constant = choice.get(CONSTANTS);
    let source = match (choice.index(12 * CONSTANTS.len()) % 12, class.bits()) {
        (0..5, 32) => format!("sreg_32 = S_MOV_B32 {constant}"),
        (0..5, 64) => format!("sreg_64 = S_MOV_B64_IMM_PSEUDO {constant}"),
        (5, 32) => "sreg_32 = S_MOV_B32 %stack.0".into(),
        (6..9, 32) => "sreg_32 = IMPLICIT_DEF".into(),
        (6..9, 64) => "sreg_64 = IMPLICIT_DEF".into(),
        _ => format!("{class} = IMPLICIT_DEF"),
    };
    [format!("%{name}_source:{source}"), format!("%{name}:{class} = COPY %{name}_source")]
}

/// A function with one `opcode`, whose sources are all foldable.
fn function_around(subtarget: &Subtarget, opcode: Opcode, choices: &[Index]) -> Option<String> {
    let (mut lines, mut operands) = (Vec::new(), Vec::new());
    for (position, declared) in opcode.operands().iter().enumerate() {
        let Some(class) = declared.class(subtarget) else {
            operands.push(
                if declared.ty == OperandType::Modifiers && opcode.is(Kind::PACKED) {
                    "8"
                } else {
                    "0"
                }
                .into(),
            );
            continue;
        };
        let usable =
            || class.subclasses().filter(|class| class.is_allocatable() && class.bits() > 1);
        let class = usable().find(|class| class.bank() == Bank::Vector).or(usable().next())?;
        let name = format!("v{position}");
        if position < opcode.def_count() {
            operands.push(format!("%{name}:{class}"));
        } else {
            lines.extend(foldable_value(&name, class, choices[position]));
            operands.push(format!("%{name}"));
        }
    }
    operands.extend(
        opcode.implicit_defs().iter().map(|register| format!("implicit-def dead {register}")),
    );
    operands
        .extend(opcode.implicit_uses().iter().map(|register| format!("implicit undef {register}")));
    let (results, sources) = operands.split_at(opcode.def_count());
    lines.push(format!("{} = {opcode} {}", results.join(", "), sources.join(", ")));
    lines.push("S_ENDPGM 0, implicit %v0".into());
    Some(function(&lines))
}

static ALU_OPCODES: LazyLock<Vec<Opcode>> = LazyLock::new(|| {
    let is_plain = |opcode: &Opcode| {
        opcode.has(Property::PSEUDO)
            && !opcode.has(Property::TERMINATOR)
            && opcode.def_count() > 0
            && opcode.position(Name::SRC0).is_some()
    };
    Opcode::all().filter(is_plain).collect()
});

static TEST_FILES: LazyLock<Vec<(String, String)>> = LazyLock::new(common::mir_tests);

/// What the two lanes of a packed integer operation read from `value`.
fn lanes(modifiers: i64, value: i64) -> [u16; 2] {
    [4, 8].map(|select| (if modifiers & select == 0 { value } else { value >> 16 }) as u16)
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn passes_keep_any_opcode_valid(
        cpu in select(CPUS),
        opcode in select(&ALU_OPCODES[..]),
        choices in any::<[Index; 24]>(),
    ) {
        let subtarget = Subtarget::new(Os::None, cpu, "").unwrap();
        let source = function_around(&subtarget, opcode, &choices)
            .filter(|source| optimize(cpu, &[], Style::Full, source).is_ok());
        prop_assume!(source.is_some());
        let printed = optimize(cpu, &ON_SSA, Style::Full, &source.unwrap())?;
        prop_assert!(printed.contains("S_ENDPGM 0, implicit %v0"));
        // It reads back as it was printed, also by way of the simplified form.
        let simplified = optimize(cpu, &[], Style::Simplified, &printed)?;
        prop_assert_eq!(optimize(cpu, &[], Style::Simplified, &simplified)?, simplified);
    }

    #[test]
    fn a_packed_constant_gives_each_lane_the_same_bits(
        cpu in select(&CPUS[2..]),
        halves in proptest::array::uniform2(select(&[0u16, 1, 64, 65, 0x3f80, 0x4000, 0xffc0, 0xfff0, 0xffff][..])),
        modifiers in select(&[0i64, 4, 8, 12][..]),
    ) {
        let value = i64::from(halves[1]) << 16 | i64::from(halves[0]);
        let source = function(&[
            format!("%k:sreg_32 = S_MOV_B32 {value}"),
            format!("%r:vgpr_32 = V_PK_ADD_U16 8, undef $vgpr0, {modifiers}, %k, 0, 0, 0, 0, 0, implicit $exec"),
        ]);
        let printed = optimize(cpu, &[Pass::FoldOperands], Style::Full, &source)?;
        let line = printed.lines().find(|line| line.contains("V_PK_")).unwrap();
        let operands: Vec<_> = line.split(", ").collect();
        let read = lanes(operands[2].parse()?, operands[3].parse().unwrap_or(value));
        let added = if line.contains("V_PK_SUB_U16") { read.map(u16::wrapping_neg) } else { read };
        prop_assert_eq!(added, lanes(modifiers, value), "{}", line);
    }

    #[test]
    fn damaged_input_is_optimized_or_refused(
        file in any::<Index>(),
        edits in proptest::collection::vec(any::<[Index; 3]>(), 1..4),
    ) {
        let mut text = file.get(&TEST_FILES).1.clone();
        let flags = text.split("-mcpu=").nth(1).unwrap();
        let cpu = flags.split_whitespace().next().unwrap().to_owned();
        for [place, other, kind] in edits {
            let words: Vec<_> = text.split_inclusive([' ', '\n', ',', '.', ':']).collect();
            let (place, other) = (place.index(words.len()), *other.get(&words));
            let new = [other, "", "é", "4000000000", "(", "\n"][kind.index(12).saturating_sub(6)];
            text = [&words[..place].concat(), new, &words[place + 1..].concat()].concat();
        }
        for refusal in Pass::ALL.iter().filter_map(|&pass| optimize(&cpu, &[pass], Style::Full, &text).err()) {
            prop_assert!(!refusal.cause.contains("bug in lanefold"), "{}", refusal.render(false));
            prop_assert_eq!(text.split('\n').nth(refusal.line - 1), Some(&*refusal.source_line));
            prop_assert!(refusal.render(false).starts_with("error"));
        }
    }
}

#[test]
fn each_cpu_works_in_both_wave_sizes() {
    for cpu in Subtarget::cpus() {
        for (features, mask) in [("+wavefrontsize32", "sreg_32"), ("+wavefrontsize64", "sreg_64")] {
            // The matrix GPUs have only wave64, and keep its masks whatever is asked.
            let has_matrix_cores =
                Subtarget::new(Os::None, cpu, features).unwrap().has(feature::GFX90A_INSTS);
            let mask = if has_matrix_cores && cpu.starts_with("gfx9") { "sreg_64" } else { mask };
            let source = function(&[
                "%k:sreg_32 = S_MOV_B32 7".into(),
                format!("%m:{mask} = V_CMP_EQ_U32_e64 %k, undef $vgpr0, implicit $exec"),
            ]);
            let target = TargetFlags { triple: None, cpu: cpu.into(), features: features.into() };
            let options = Options {
                target,
                passes: Some(vec![Pass::FoldOperands]),
                verify_each: true,
                ..Options::default()
            };
            let printed = lanefold::optimize("test.mir", &source, &options)
                .unwrap_or_else(|error| panic!("{cpu} {features}: {error}"));
            assert!(
                printed.to_string().contains("V_CMP_EQ_U32_e64 7, undef $vgpr0"),
                "{cpu} {features}"
            );
        }
    }
}
