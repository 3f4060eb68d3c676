//! What fuzzing has found in the text format. llc is no reference for these.

mod common;

use common::opt;

const FLAGS: &[&str] = &["-mcpu=gfx900", "-run-pass=none"];

fn function(header: &str, code: &str) -> String {
    format!("---\nname: f\n{header}body: |\n  bb.0:\n    {code}\n...\n")
}

#[track_caller]
fn reads_back_with(input: &str, wanted: &str) {
    let first = opt(FLAGS, input);
    assert!(first.stdout.contains(wanted), "{}{}", first.stderr, first.stdout);
    assert_eq!(opt(FLAGS, &first.stdout).stderr, "");
}

#[test]
fn a_named_register_that_is_no_result_keeps_its_class() {
    let code = "S_NOP 0, implicit-def %x:vgpr_32";
    reads_back_with(&function("", code), code);
}

#[test]
fn a_stack_object_may_have_any_name() {
    let stack = "stack:\n  - { id: 0, name: two words, size: 4 }\n";
    reads_back_with(&function(stack, "$sgpr0 = S_MOV_B32 %stack.0"), "S_MOV_B32 %stack.0\n");
}

#[test]
fn pieces_of_a_module_that_lack_their_ends_do_not_overlap() {
    let module = "--- |
  define void @f() #0 { ret void }
  attributes #0 = { \"target-cpu\"=\"gfx1030\"
  define void @within_a_group() { ret void }
  define void @without_a_body()
  define void @within_a_head() nounwind { ret void }
...
";
    let input = module.to_owned() + &function("", "S_ENDPGM 0");
    reads_back_with(&input, "define void @f() #0 \"target-cpu\"=\"gfx900\"");
}

#[test]
fn an_access_of_more_bits_than_can_be_printed_is_refused() {
    let code = "$vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec :: (load 1065353216)";
    assert!(opt(FLAGS, &function("", code)).stderr.contains("less than 512 MiB"));
}
