//! `lanefold check` and `lanefold opt --check` as their users call them.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::{Outcome, opt, project_root, run};
use lanefold::mir::{Function, MirFile};
use lanefold::target::op;
use lanefold::{Input, Pass, PassCheck, Rule, Settings, TargetFlags};
use serde_json::Value;

fn example(name: &str) -> String {
    fs::read_to_string(project_root().join("examples").join(name)).unwrap()
}

fn lanefold(folder: &Path, arguments: &[&str], input: &str) -> Outcome {
    run(
        Command::new(env!("CARGO_BIN_EXE_lanefold")).current_dir(folder).args(arguments),
        input.as_bytes(),
    )
}

fn check(flags: &[&str], before: &str, after: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.mir"), before).unwrap();
    lanefold(folder.path(), &[&["check", "-mcpu=gfx900", "old.mir", "-"], flags].concat(), after)
}

fn objects(outcome: &Outcome) -> Vec<Value> {
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_verdict_has_its_exit_status() {
    let (right, wrong, other) =
        (example("or-all-ones.mir"), example("or-all-ones.llc.mir"), example("saxpy.mir"));
    let both = right.clone() + &other;
    let no_code = "--- |\n  declare void @f()\n...\n".to_owned();
    for (flags, before, after, code, expected) in [
        (&[][..], &both, other.clone() + &right, 0, "2 proved, 0 differ, 0 undecided"),
        (&[], &both, wrong.clone(), 1, "0 proved, 1 differs, 1 undecided"),
        (&[], &both, right.clone(), 3, "undecided  saxpy: it is missing from <stdin>"),
        (&[], &right, both.clone(), 3, "undecided  saxpy: it is missing from old.mir"),
        (&["--function=saxpy"], &both, wrong + &other, 0, "1 proved"),
        (&["--function=saxpi"], &both, both.clone(), 2, "the nearest is `saxpy`"),
        (&["--timeout=0"], &both, both.clone(), 2, "a positive number of seconds"),
        (&["-run-pass=none"], &both, both.clone(), 2, "unknown flag"),
        (&[], &right, right.replace("V_OR_B32", "V_ORR_B32"), 2, "<stdin>:10:"),
        (&[], &right.replace("%0, %1", "%0, %7"), right.clone(), 2, "old.mir:10:"),
        (&[], &String::new(), right.clone(), 2, "this file has no MIR"),
        (&[], &no_code, no_code.clone(), 2, "neither file has a machine function"),
    ] {
        let outcome = check(flags, before, &after);
        let printed = outcome.stdout + &outcome.stderr;
        assert!(outcome.code == Some(code) && printed.contains(expected), "{expected}: {printed}");
    }
}

#[test]
fn files_from_windows_give_the_same_report() {
    let (right, wrong) = (example("or-all-ones.mir"), example("or-all-ones.llc.mir"));
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(
        check(&[], &saved(&right), &saved(&wrong)).stdout,
        check(&[], &right, &wrong).stdout
    );
}

#[test]
fn a_function_that_does_nothing_visible_says_so() {
    let idle = example("or-all-ones.mir").replace(", implicit %2", "");
    let found = objects(&check(&["--json"], &idle, &idle));
    assert_eq!(found[0]["verdict"], "proved");
    assert!(found[0]["reason"].as_str().unwrap().contains("no effects and no results"));
}

#[test]
fn running_out_of_time_is_undecided() {
    let before = example("or-all-ones.mir").replace("V_OR_B32_e64 %0, %1", "V_ADD_U32_e32 %0, %0");
    let after = before.replace("V_ADD_U32_e32 %0, %0", "V_LSHLREV_B32_e32 1, %0");
    assert_eq!(check(&[], &before, &after).code, Some(0));
    let outcome = check(&["--json", "--timeout=1e-9"], &before, &after);
    assert_eq!(outcome.code, Some(3));
    assert_eq!(objects(&outcome)[0]["reason"], "the time limit was reached");
    assert_eq!(objects(&outcome)[0]["before"]["line"], 11);
}

/// The commands of a counterexample, run by a shell, show the values that the report gives.
#[test]
fn the_commands_reproduce_a_difference() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["it's $old.mir", "-new \"one\".mir"];
    let before = example("saxpy.mir").replace("name: saxpy", "name: 'sax; py'");
    let after = before
        .replace("V_FMA", "V_MAD")
        .replace("V_ADD_F32", "V_SUB_F32")
        .replace("S_MOV_B32 2", "S_MOV_B32 3");
    for (file, text) in files.iter().zip([before, after]) {
        fs::write(folder.path().join(file), text).unwrap();
    }
    let outcome =
        lanefold(folder.path(), &["check", "-mcpu=gfx900", "--json", "--", files[0], files[1]], "");
    let found = &objects(&outcome)[0];
    assert_eq!((&found["function"], &found["verdict"]), (&"sax; py".into(), &"differs".into()));
    let [old, new] = [0, 1].map(|side| {
        let command = found["commands"][side].as_str().unwrap().replacen("lanefold", "\"$0\"", 1);
        let mut shell = Command::new("sh");
        let outcome = run(
            shell.current_dir(folder.path()).args(["-c", &command, env!("CARGO_BIN_EXE_lanefold")]),
            b"",
        );
        assert_eq!(outcome.code, Some(0), "{command}: {}", outcome.stderr);
        outcome.stdout
    });
    assert_ne!(old, new);
}

#[test]
fn opt_checks_each_pass_that_changes_something() {
    let flags = ["-mcpu=gfx900", "-run-pass=si-fold-operands,none,si-shrink-instructions"];
    let checked = opt(&[&flags[..], &["--check"]].concat(), &example("saxpy.mir"));
    assert_eq!(checked.stderr, "rewrites: 2 proved, 0 differ, 0 undecided\n");
    assert_eq!(checked.stdout, opt(&flags, &example("saxpy.mir")).stdout);
}

fn read(text: &str) -> Function {
    let flags = TargetFlags { cpu: "gfx900".into(), ..TargetFlags::default() };
    MirFile::open(text, &flags).unwrap().read_function(0).unwrap().function
}

#[test]
fn a_wrong_pass_is_named_and_traced_to_a_change() {
    let text = example("or-all-ones.mir");
    let (before, after) = (read(&text), read(&example("or-all-ones.llc.mir")));
    let input = Input { file: "input.mir", text: &text };
    let mut check = PassCheck::new(
        input,
        [&before, &after],
        Pass::FoldOperands,
        Settings::default(),
        &Default::default(),
    );
    // lanefold's own pass does not make this mistake, so no change of it is to blame.
    assert!(check.culprit.is_none());

    let has_no_or = |function: &Function| {
        function.all_insts().all(|inst| function.opcode(inst) != op::V_OR_B32_e64)
    };
    check.culprit = Pass::FoldOperands.first_change_where(&before, Settings::default(), has_no_or);
    assert_eq!(check.culprit.as_ref().unwrap().rule, Rule::BitIdentity);
    let message = check.to_string();
    for part in [
        "si-fold-operands changed what `or_all_ones` does",
        "the rule `bit-identity`",
        "input.mir:10:",
    ] {
        assert!(message.contains(part), "{message}");
    }
}
