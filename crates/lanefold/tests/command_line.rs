//! `lanefold opt` as its users call it.

mod common;

use std::fs;
use std::process::{Command, Stdio};

use common::llvm::{lanefold, output_of};
use common::{opt, project_root, run};

fn example() -> String {
    fs::read_to_string(project_root().join("examples/saxpy.mir")).unwrap()
}

/// A file that is large enough for several threads.
fn many_functions() -> String {
    (0..600)
        .map(|number| example().replace("name: saxpy", &format!("name: saxpy{number}")))
        .collect()
}

#[test]
fn llc_spellings_mean_the_same() {
    let expected = opt(
        &[
            "-mcpu=gfx900",
            "-mattr=+xnack,-sramecc",
            "-run-pass=si-fold-operands,dead-mi-elimination",
        ],
        &example(),
    );
    assert!(expected.stdout.contains("V_LSHLREV_B32_e64 2, %i"));
    for flags in [
        "--mcpu gfx900 -mattr +xnack -mattr -sramecc -run-pass si-fold-operands --run-pass=dead-mi-elimination",
        "-march=amdgcn -mcpu=gfx900 --mattr=+xnack,-sramecc -passes=si-fold-operands,dead-mi-elimination -x mir -o - -",
        "-mcpu=gfx900 -mattr=+xnack,-sramecc -passes=function(machine-function(si-fold-operands,verify,dead-mi-elimination))",
        "-mcpu=gfx900 -mattr=+xnack,-sramecc -run-pass=si-fold-operands,dead-mi-elimination -simplify-mir=0 --o=- -x=mir",
    ] {
        let outcome = opt(&flags.split(' ').collect::<Vec<_>>(), &example());
        assert_eq!(outcome.stdout, expected.stdout, "{flags}: {}", outcome.stderr);
    }
}

#[test]
fn unknown_names_are_refused_with_the_nearest() {
    for (flag, message) in [
        ("-mcpu=gfx9000", "unknown CPU `gfx9000`; the nearest is `gfx900`"),
        ("-run-pass=si-fold-operand", "the nearest is `si-fold-operands`"),
        ("-verify-machine-instrs", "the nearest is `-verify-machineinstrs`"),
        ("-mattr=+wavefront64", "the nearest is `wavefrontsize64`"),
        ("-mtriple=x86_64-linux-gnu", "not an amdgcn triple"),
        ("-filetype=obj", "possible values: asm, null"),
        ("no-such-file.mir", "cannot read `no-such-file.mir`"),
    ] {
        let outcome = opt(&[flag], &example());
        assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""), "{flag}");
        assert!(outcome.stderr.contains(message), "{flag}: {}", outcome.stderr);
    }
}

#[test]
fn an_error_shows_its_file_place_and_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my kernel.mir");
    fs::write(&path, example().replace("%two, %i", "%two, %j")).unwrap();
    let message = opt(&[path.to_str().unwrap()], "").stderr;
    assert!(message.contains("my kernel.mir:19:47"), "{message}");
    assert!(
        message.contains("19 |     %offset:vgpr_32 = V_LSHLREV_B32_e64 %two, %j, implicit $exec"),
        "{message}"
    );
}

#[test]
fn stats_count_rules_instructions_and_bytes() {
    let outcome = opt(&["-mcpu=gfx900", "--stats", "-filetype=null"], &example());
    let words: Vec<_> = outcome.stderr.split_whitespace().collect();
    let row = |name: &str, length: usize| {
        words.windows(length + 1).rfind(|row| row[0] == name).unwrap()[1..].join(" ")
    };
    assert_eq!(outcome.stdout, "");
    assert_eq!(row("short-encoding", 3), "4 0 16");
    assert_eq!(row("unused-move", 3), "3 3 8");
    assert_eq!(row("instructions", 2), "15 12");
    // Two moves of 4 bytes go, and four encodings shrink by 4 each.
    assert_eq!(row("bytes", 2), "68 44");
}

#[test]
fn a_rule_is_switched_off_by_name() {
    let run = |rules| opt(&["-mcpu=gfx900", "--disable-rule", rules], &example());
    assert!(run("swap").stdout.contains("V_LSHLREV_B32_e32 2"));
    assert!(run("swap,short-encoding").stdout.contains("V_LSHLREV_B32_e64 2"));
    for (rules, message) in [("swop", "`swap`"), ("lower-if", "cannot be switched off")] {
        let outcome = run(rules);
        assert!(outcome.code == Some(1) && outcome.stderr.contains(message), "{}", outcome.stderr);
    }
}

#[test]
fn diff_names_the_rule_of_each_change() {
    let report = opt(&["-mcpu=gfx900", "--diff", "-run-pass=si-fold-operands"], &example()).stderr;
    let hunk = "\
@@ <stdin>:19 in saxpy, %bb.0 @@ fold-constant
-    %offset:vgpr_32 = V_LSHLREV_B32_e64 %two, %i, implicit $exec
+    %offset:vgpr_32 = V_LSHLREV_B32_e64 2, %i, implicit $exec
@@ <stdin>:18 in saxpy, %bb.0 @@ unused-move
-    %two:sreg_32 = S_MOV_B32 2
";
    assert!(report.starts_with(hunk), "{report}");
}

#[test]
fn output_is_the_same_for_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("many.mir");
    let with_threads = |count| {
        opt(&["-mcpu=gfx900", "--stats", "--diff", "--threads", count, path.to_str().unwrap()], "")
    };
    for text in [
        many_functions(),
        many_functions().replace("name: saxpy59\n", "name: saxpy59\nkey: 1\n")
            + "---\nname: last\nother: 2",
    ] {
        fs::write(&path, text).unwrap();
        let (one, several) = (with_threads("1"), with_threads("4"));
        assert!(
            one.stdout.contains("name:            saxpy599")
                || one.stderr.contains("unknown key `key`")
        );
        assert!(one.stdout == several.stdout && one.stderr == several.stderr);
    }
}

#[test]
fn functions_come_out_in_the_order_of_the_ir_module() {
    let source = "--- |
  define void @caller() { ret void }
  define void @callee() { ret void }
...
---
name: callee
...
---
name: caller
...
";
    let output = opt(&["-mcpu=gfx900", "-run-pass=none"], source).stdout;
    let names: Vec<_> =
        output.lines().filter_map(|line| line.strip_prefix("name:")).map(str::trim).collect();
    assert_eq!(names, ["caller", "callee"]);
}

#[test]
fn a_file_as_editors_save_it_gives_the_same_output() {
    let clean = example();
    let expected = opt(&["-mcpu=gfx900"], &clean).stdout;
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.replace('\n', "  \n"),
        clean.trim_end().trim_end_matches("\n...").to_owned(),
        clean.replace("S_ENDPGM 0", "S_ENDPGM 0 ; 終わり"),
    ] {
        assert_eq!(opt(&["-mcpu=gfx900"], &variant).stdout, expected);
    }
}

#[test]
fn text_that_is_not_utf8_is_refused_with_its_place() {
    let outcome =
        run(Command::new(env!("CARGO_BIN_EXE_lanefold")).arg("opt"), b"name: f\n# caf\xe9\n");
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("<stdin>:2:6"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn what_is_not_mir_is_named_along_with_the_cure() {
    let mir = example();
    let unindented = |from: &str| {
        let (head, rest) = mir.split_at(mir.find(from).unwrap());
        head.to_owned() + &rest.lines().map(str::trim).collect::<Vec<_>>().join("\n")
    };
    let x86 =
        "--- |\n  target triple = \"x86_64--\"\n  define void @f() { ret void }\n---\nname: f\n";
    let cases: [(Vec<u8>, &str); _] = [
        (unindented("name:").into(), "lost its indentation"),
        (unindented("  bb.0").into(), "lost its indentation"),
        (mir.split_once("body: |").unwrap().1.into(), "a body alone"),
        (mir.replace("    ", "\u{a0}\u{a0}\u{a0}\u{a0}").into(), "not a plain space"),
        (mir.replace("COPY", "\x1b[1mCOPY\x1b[0m").into(), "colour codes"),
        ("; a comment\ndefine void @f() {\nentry:\n  ret void\n}\n".into(), "is LLVM IR"),
        (b"BC\xc0\xde5\x14\0\0".into(), "is LLVM bitcode"),
        (b"\x7fELF\x02\x01\x01@\xe0".into(), "is an object file"),
        ("f:\n\tv_mov_b32 v0, 0\n\ts_endpgm\n".into(), "is assembly"),
        ("kernel void f(global int *p) {}\n".into(), "is source code"),
        ("# Machine code for function f: IsSSA\nbb.0:\n".into(), "debugging dump"),
        (x86.into(), "this MIR is for `x86_64--`"),
        (Vec::new(), "has no MIR"),
        ("# nothing\n---\n...\n".into(), "has no MIR"),
    ];
    for (input, message) in cases {
        for (subcommand, code) in [("opt", 1), ("run -", 1), ("check - examples/saxpy.mir", 2)] {
            let outcome =
                run(lanefold(subcommand).arg("-mcpu=gfx900").current_dir(project_root()), &input);
            assert_eq!(outcome.code, Some(code), "{subcommand}: {message}");
            assert!(outcome.stderr.contains(message), "{message}: {}", outcome.stderr);
        }
    }
}

#[test]
fn a_pass_at_the_wrong_stage_is_refused() {
    let allocated = "name: f\nisSSA: false\nbody: |\n  bb.0:\n    S_WAITCNT 0\n    S_ENDPGM 0\n";
    for (pass, input, message) in [
        ("si-fold-operands", allocated, "needs SSA form"),
        ("lanefold-combine", allocated, "-stop-before=si-fold-operands"),
        ("si-lower-control-flow", allocated, "needs virtual registers"),
        ("si-optimize-exec-masking-pre-ra", allocated, "is past register allocation"),
        ("lanefold-encodings", allocated, "without waits and hazard fixes"),
        ("si-optimize-exec-masking", &example(), "still has virtual ones"),
    ] {
        let outcome = opt(&["-mcpu=gfx900", "-run-pass", pass], input);
        assert!(outcome.code == Some(1) && outcome.stderr.contains(message), "{}", outcome.stderr);
    }
}

#[test]
fn huge_numbers_of_registers_and_blocks_cost_nothing() {
    let input = "name: f\nbody: |\n  bb.4000000000:\n    %4000000000:sreg_32 = S_MOV_B32 0\n";
    let mut capped = Command::new("sh");
    capped.args([
        "-c",
        r#"ulimit -v 100000; "$0" opt -run-pass=none"#,
        env!("CARGO_BIN_EXE_lanefold"),
    ]);
    let outcome = run(&mut capped, input.as_bytes());
    assert!(outcome.stdout.contains("bb.0:\n    %0:sreg_32 = S_MOV_B32 0"), "{}", outcome.stderr);
}

#[test]
fn each_help_has_an_example() {
    for subcommand in ["", "opt", "run", "check", "compile", "audit", "plugin-path"] {
        let help = output_of(lanefold(subcommand).arg("--help"));
        let (_, examples) = help.split_once("\nExample").expect(subcommand);
        assert!(examples.contains(&format!("lanefold {subcommand}")), "{help}");
    }
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let has_colour = |variables: &[(&str, &str)]| {
        let mut command = lanefold("opt -mcpu=none");
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().copied());
        run(&mut command, b"").stderr.contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_file_can_be_optimized_in_place_and_survives_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.mir");
    let name = path.to_str().unwrap();
    fs::write(&path, example()).unwrap();
    assert_eq!(opt(&["-mcpu=gfx900", name, "-o", name], "").code, Some(0));
    let optimized = fs::read_to_string(&path).unwrap();
    assert!(optimized.contains("V_LSHLREV_B32_e32 2, %i"));

    assert_eq!(opt(&["-o", name], "name: f\nbody: |\n  nonsense").code, Some(1));
    assert_eq!(fs::read_to_string(&path).unwrap(), optimized);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("many.mir");
    fs::write(&path, many_functions()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanefold"));
    let mut child = command
        .args(["opt", "-mcpu=gfx900"])
        .arg(path)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let outcome = opt(&["-mcpu=gfx900", "-o", "/dev/full"], &example());
    assert!(
        outcome.code == Some(1) && outcome.stderr.contains("cannot write `/dev/full`"),
        "{}",
        outcome.stderr
    );
}
