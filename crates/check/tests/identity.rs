//! What the world outside a function tells apart, a proof must tell apart too.

use lanefold_check::{Limits, Verdict, check};
use lanefold_mir::{MirFile, TargetFlags, verify};

const MODULE: &str = r#"--- |
  @"f(int) const" = external global i8
  @"g(int) const" = external global i8
  define void @case() { ret void }
...
"#;

/// Whether `code` with the second filling for each `?` is proved to do what it does with the first.
fn is_proved(code: &str, fillings: [&str; 2]) -> bool {
    let [before, after] = fillings.map(|filling| {
        let code = code.replace('?', filling);
        let text = format!("{MODULE}---\nname: case\nbody: |\n  bb.0:\n    {code}\n");
        let flags = TargetFlags { cpu: "gfx900".into(), ..TargetFlags::default() };
        let function = MirFile::open(&text, &flags).unwrap().read_function(0).unwrap().function;
        verify(&function).map_err(|fault| fault.locate(&text)).unwrap();
        function
    });
    matches!(check(&before, &after, &Limits::default()), Verdict::Proved(_))
}

#[test]
fn globals_differ_by_their_whole_names() {
    let code = "%0:sreg_32 = S_MOV_B32 ?
    S_ENDPGM 0, implicit %0";
    assert!(!is_proved(code, [r#"@"f(int) const""#, r#"@"g(int) const""#]));
}

const REGISTERS: [&str; 2] = ["$sgpr0", "$sgpr1"];

#[test]
fn a_result_stays_in_its_register() {
    for end in ["SI_RETURN implicit ?", "SI_RETURN_TO_EPILOG ?"] {
        assert!(!is_proved(&format!("? = S_MOV_B32 1\n    {end}"), REGISTERS));
    }
}

#[test]
fn an_argument_stays_in_its_register() {
    let code = "? = S_MOV_B32 1
    $sgpr30_sgpr31 = SI_CALL $sgpr10_sgpr11, 0, csr_amdgpu, implicit ?
    S_ENDPGM 0";
    assert!(!is_proved(code, REGISTERS));
}

#[test]
fn the_result_of_a_call_stays_in_its_register() {
    let code = "$sgpr30_sgpr31 = SI_CALL $sgpr10_sgpr11, 0, csr_amdgpu, implicit-def ?
    S_ENDPGM 0, implicit ?";
    assert!(!is_proved(code, REGISTERS));
}

#[test]
fn what_no_convention_places_may_move() {
    let end = "? = S_MOV_B32 1
    S_ENDPGM 0, implicit ?";
    assert!(is_proved(end, REGISTERS));
    let call = "? = S_MOV_B64 $sgpr10_sgpr11
    $sgpr30_sgpr31 = SI_CALL ?, 0, csr_amdgpu, implicit $vgpr0
    S_ENDPGM 0";
    assert!(is_proved(call, ["$sgpr12_sgpr13", "$sgpr14_sgpr15"]));
}

#[test]
fn a_call_keeps_its_mask() {
    let code = "$sgpr4 = S_MOV_B32 1
    $sgpr30_sgpr31 = SI_CALL $sgpr10_sgpr11, 0, ?
    S_ENDPGM 0, implicit $sgpr4";
    assert!(!is_proved(code, ["csr_amdgpu", "amdgpu_allvgprs"]));
}

#[test]
fn both_halves_of_an_offset_count() {
    let code = r#"%0:sreg_64 = SI_PC_ADD_REL_OFFSET target-flags(amdgpu-rel32-lo) @case, ?, implicit-def dead $scc
    S_ENDPGM 0, implicit %0"#;
    for wrong in ["0", r#"target-flags(amdgpu-rel32-hi) @"g(int) const""#] {
        assert!(!is_proved(code, ["target-flags(amdgpu-rel32-hi) @case", wrong]));
    }
}
