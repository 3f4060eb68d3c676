//! `lanefold audit`, on code that LLVM 22 gets right and on code that it gets wrong.

mod common;

use std::fs;
use std::path::Path;

use common::llvm::{everything, lanefold, miscompile, output_of, tool, words};
use common::{project_root, run};
use serde_json::Value;

/// The exit status and the verdicts. Reproducers go under `folder`.
fn audit(folder: &Path, file: &Path, flags: &str) -> (Option<i32>, Vec<Value>) {
    let mut command = lanefold("audit");
    let outcome = run(command.current_dir(folder).arg(file).arg("--json").args(words(flags)), b"");
    (outcome.code, outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// Holds the one difference among `verdicts` to its pass, and its reproducer to its RUN line.
/// Gives the opcodes of that.
fn reproduced(folder: &Path, verdicts: &[Value], function: &str, pass: &str) -> Vec<String> {
    let differing: Vec<_> = verdicts.iter().filter(|found| found["verdict"] == "differs").collect();
    let [found] = differing[..] else { panic!("{differing:?}") };
    assert!(found["function"] == function && found["pass"] == pass, "{found}");

    let path = folder.join(found["reproducer"].as_str().unwrap_or_else(|| panic!("{found}")));
    let text = fs::read_to_string(&path).unwrap();
    let flags = text.lines().next().unwrap().strip_prefix("# RUN: llc ").unwrap();
    let wrong = output_of(tool("llc-22", flags.strip_suffix("%s").unwrap()).arg(&path));
    let mut check = lanefold("check");
    check.args(words(flags).filter(|flag| flag.starts_with("-m"))).arg(&path).arg("-");
    assert_eq!(run(&mut check, wrong.as_bytes()).code, Some(1), "{text}");

    let body = text.split_once("body: |").unwrap().1.split_once("\n...").unwrap().0;
    let is_opcode = |word: &&str| word.starts_with(char::is_uppercase);
    body.lines().filter_map(|line| words(line).find(is_opcode)).map(String::from).collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_guilty_pass_is_named_and_the_bug_is_cut_down() {
    for (name, function, culprit, most) in [
        ("fold-add-co-drops-clamp", "saturating_add", "V_ADD_CO_U32_e64", 4),
        ("fold-clamp-one-negated-source", "clamped_magnitude", "V_MAX_F32_e64", 5),
        ("fold-omod-into-integer", "scale_bits", "V_CVT_U32_F32_e64", 5),
        ("fold-or-all-ones", "set_first_element", "V_OR_B32_e64", 5),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (file, flags) = miscompile(name);
        let (status, verdicts) = audit(folder.path(), &file, &flags);
        assert_eq!(status, Some(1));
        let opcodes = reproduced(folder.path(), &verdicts, function, "si-fold-operands");
        assert!(opcodes.len() <= most && opcodes.contains(&culprit.into()), "{opcodes:?}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_bug_in_control_flow_keeps_its_pseudos() {
    let folder = tempfile::tempdir().unwrap();
    let (file, flags) = miscompile("lowercf-break-unmasked");
    let (_, verdicts) = audit(folder.path(), &file, &flags);
    let opcodes = reproduced(folder.path(), &verdicts, "wait_for_bit", "si-lower-control-flow");
    assert!(opcodes.len() <= 12 && opcodes.contains(&"SI_IF_BREAK".into()), "{opcodes:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_bug_after_register_allocation_is_cut_down() {
    let (folder, pass) = (tempfile::tempdir().unwrap(), "si-optimize-exec-masking");
    let file = project_root().join("tests/mir/miscompiles/exec-cmpx-scc-live.mir");
    let flags = format!("-x ir -mcpu=gfx1030 -start-before={pass} -stop-after={pass}");
    let (_, verdicts) = audit(folder.path(), &file, &flags);
    let opcodes = reproduced(folder.path(), &verdicts, "exec_cmpx_scc_live", pass);
    assert!(opcodes.len() <= 5 && opcodes.contains(&"S_AND_SAVEEXEC_B32".into()), "{opcodes:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_bug_is_cut_out_of_a_kernel_with_loops_calls_and_debug_information() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("it's big.cl");
    let source = "
        constant uint table[4] = {2, 3, 5, 7};
        __attribute__((noinline)) static uint mix(uint a) { return a * 77 + table[a & 3]; }
        __attribute__((always_inline)) uint big(global uint *data, uint count, uint item) {
          uint sum = 0, spill[32];
          for (uint i = 0; i < count; ++i) {
            spill[data[i] & 31] = table[i & 3];
            if (data[i + item] > item)
              data[i + 64] = __builtin_elementwise_add_sat(data[i + item], 1000u);
            sum += spill[item & 31];
          }
          return mix(sum);
        }";
    fs::write(&file, source).unwrap();
    let (status, verdicts) = audit(folder.path(), &file, "-mcpu=gfx803 -nogpulib -g");
    assert_eq!(status, Some(1));
    let opcodes = reproduced(folder.path(), &verdicts, "big", "si-fold-operands");
    assert!(opcodes.len() <= 6 && opcodes.contains(&"V_ADD_CO_U32_e64".into()), "{opcodes:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn right_code_is_proved_pass_by_pass() {
    let folder = tempfile::tempdir().unwrap();
    let file = project_root().join("examples/hip/mandelbrot.hip");
    let (status, verdicts) = audit(folder.path(), &file, "-mcpu=gfx1100 -nogpuinc -nogpulib");
    let runs: Vec<_> = verdicts
        .iter()
        .map(|run| format!("{},{}", run["pass"].as_str().unwrap(), run["instance"]))
        .collect();
    assert_eq!(
        runs.join(" "),
        "si-fold-operands,0 si-peephole-sdwa,0 si-fold-operands,1 si-shrink-instructions,0 \
         si-lower-control-flow,0 si-optimize-exec-masking-pre-ra,0 si-optimize-exec-masking,0 \
         si-shrink-instructions,1 si-pre-emit-peephole,0"
    );
    assert_eq!(status, Some(0), "{verdicts:?}");
    assert!(verdicts[0]["changed"] == true && verdicts[1]["changed"] == false);
    assert!(!folder.path().join("lanefold-audit").exists());

    let file = everything(folder.path(), "gfx900", "-g");
    let (status, verdicts) = audit(folder.path(), &file, "-mcpu=gfx900");
    assert!(matches!(status, Some(0 | 3)) && verdicts.len() >= 9 * 6, "{verdicts:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_text_shows_the_counterexample_and_a_table() {
    let folder = tempfile::tempdir().unwrap();
    let (file, flags) = miscompile("fold-add-co-drops-clamp");
    let audit = |more: &str| {
        run(
            lanefold("audit").current_dir(&folder).arg(&file).args(words(&flags)).args(words(more)),
            b"",
        )
    };
    let text = audit("--reproducers=bugs").stdout;
    for part in [
        "si-fold-operands\ndiffers    saturating_add\n",
        "before  0xffffffff",
        "the reproducer is bugs/fold-add-co-drops-clamp.saturating_add.si-fold-operands.mir\n",
        "\nsi-fold-operands                          0         1         1         0\n",
        "\nfunctions: 0 proved, 1 differs, 0 undecided\n",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }

    fs::write(folder.path().join("taken"), "").unwrap();
    let unsaved = audit("--reproducers=taken");
    assert!(unsaved.code == Some(1) && unsaved.stdout.contains("no reproducer: cannot write"));
    assert_eq!(audit("-no-such-flag").code, Some(2));
}
