//! The plugin and `lanefold compile`, with the real llc, clang and lld.

mod common;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use common::llvm::{CPUS, everything, input, lanefold, miscompile, output_of, plugin, tool, words};
use common::{project_root, run};

fn compile(file: &Path, flags: &str) -> String {
    output_of(lanefold("compile").arg(file).args(words(flags)))
}

fn llc(file: &Path, flags: &str) -> Command {
    let mut llc = tool("llc-22", &format!("-O3 -mtriple=amdgcn-amd-amdhsa -o - {flags}"));
    llc.arg(file);
    llc
}

fn clang(flags: &str) -> Command {
    let mut clang = tool("clang-22", &format!("-O3 -nogpulib {flags}"));
    clang.arg(format!("-fpass-plugin={}", plugin()));
    clang
}

fn refusal(command: &mut Command) -> String {
    let outcome = run(command, b"");
    assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""), "{}", outcome.stderr);
    outcome.stderr
}

fn script(path: &Path, body: &str) {
    // Through another process, so that no thread of this one has it open when it is run.
    output_of(
        Command::new("sh")
            .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#])
            .arg(path)
            .arg(body),
    );
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
#[ignore = "needs LLVM 22"]
fn with_no_pass_of_ours_the_output_is_that_of_stock_llc() {
    let folder = tempfile::tempdir().unwrap();
    for cpu in CPUS {
        let faults =
            ["dynlds", "ipra", "round-trip"].map(|name| input(&format!("resume-{name}.ll")));
        for file in faults.into_iter().chain([everything(folder.path(), cpu, "-g")]) {
            for kind in ["asm", "obj"] {
                let flags = format!("-mcpu={cpu} -filetype={kind}");
                let stock = llc(&file, &flags).output().unwrap();
                assert!(stock.status.success() && !stock.stdout.is_empty());
                // The second list sends each function out and back three times.
                for passes in ["none", "none@ssa,none@allocated,none@scheduled"] {
                    let mut ours = llc(&file, &flags);
                    ours.args(["-load", plugin()]).env("LANEFOLD_PASSES", passes);
                    assert!(ours.output().unwrap() == stock, "{file:?} {flags} {passes}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn llvm_verifies_the_code_after_each_pass() {
    let folder = tempfile::tempdir().unwrap();
    let late = "--passes=default,si-fold-operands@ssa,dead-mi-elimination@allocated,\
                si-shrink-instructions@scheduled";
    for cpu in CPUS {
        // With debug information, GlobalISel gives up on each function and leaves it to the other
        // selector.
        for (debug, variants) in [
            ("-g", ["", "-O0", "-global-isel -global-isel-abort=0", late]),
            ("", ["-O1", "-global-isel", "-O0 -global-isel", "-enable-ipra=0"]),
        ] {
            let file = everything(folder.path(), cpu, debug);
            for flags in variants {
                let code = compile(&file, &format!("-mcpu={cpu} -verify-machineinstrs {flags}"));
                assert!(code.contains(".amdhsa_kernel nested"), "{cpu} {flags}");
            }
        }
    }
}

/// On gfx900 three passes make the same edits to this file as LLVM's, so anything else that differs
/// was lost on the way.
#[test]
#[ignore = "needs LLVM 22"]
fn nothing_is_lost_from_edited_code() {
    let folder = tempfile::tempdir().unwrap();
    let file = everything(folder.path(), "gfx900", "-g");
    let early = "-mcpu=gfx900 -stop-after=si-shrink-instructions";
    let stock = output_of(&mut llc(&file, early));
    for kept in
        ["debug-location", "DBG_VALUE", "mmra !", "(volatile load", "nofpexcept", "tied-def"]
    {
        assert!(stock.contains(kept), "the input has no {kept}");
    }
    assert!(stock.contains("preferred-register: '$vcc'"));
    for flags in [early, "-mcpu=gfx900"] {
        let passes = "--passes=si-fold-operands,si-shrink-instructions,si-optimize-exec-masking";
        let ours = compile(&file, &format!("{flags} {passes}"));
        let stock = output_of(&mut llc(&file, flags));
        let difference = similar::TextDiff::from_lines(&stock, &ours);
        assert!(ours == stock, "{}", difference.unified_diff());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_instance_of_the_passes_is_ours() {
    let mut command = lanefold("compile");
    command.arg(input("resume-ipra.ll")).args(["-mcpu=gfx900", "-debug-pass=Structure"]);
    let pipeline = run(&mut command, b"").stderr;
    let trips = pipeline.lines().filter_map(|line| line.trim().strip_prefix("lanefold "));
    let replaced = |trip: &str| {
        trip.split(',').filter(|pass| !pass.starts_with("lanefold-")).collect::<Vec<_>>().join(",")
    };
    let ours: Vec<_> = trips.map(replaced).filter(|trip| !trip.is_empty()).collect();
    assert_eq!(
        ours,
        [
            "si-fold-operands",
            "si-fold-operands,dead-mi-elimination,si-shrink-instructions",
            "si-lower-control-flow",
            "si-optimize-exec-masking-pre-ra",
            "si-optimize-exec-masking",
            "si-shrink-instructions",
        ]
    );
    for theirs in ["SI Fold Operands", "SI Shrink", "SI Lower control", "SI optimize exec"] {
        assert!(!pipeline.contains(theirs), "{theirs}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_code_that_llvm_leaves_long_is_short() {
    let number_after = |text: &str, words: &str| -> i32 {
        text.split_once(words).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    for entry in input("missed").read_dir().unwrap() {
        let file = entry.unwrap().path();
        let text = fs::read_to_string(&file).unwrap();
        let flags = text.lines().next().unwrap().split_once("llc").unwrap().1;
        let [theirs, ours] = [&[][..], &["-load", plugin()]].map(|load| {
            let code = output_of(tool("llc-22", flags).args(load).arg(&file).arg("-o=-"));
            number_after(&code, "codeLenInByte = ")
        });
        let wasted = number_after(&text, "LLVM 22 (") - number_after(&text, "Better (");
        assert_eq!(theirs - ours, wasted, "{file:?}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_code_that_llvm_gets_wrong_is_right() {
    for (name, right) in [
        ("fold-add-co-drops-clamp", "v_add_u32_e64 v0, s[4:5], v0, s4 clamp"),
        ("fold-clamp-one-negated-source", "v_max_f32_e64 v0, v0, -v0 clamp"),
        ("fold-omod-into-integer", "v_mul_f32_e32 v0, 4.0, v0"),
        ("fold-or-all-ones", "v_mov_b32_e32 v0, -1"),
        ("lowercf-break-unmasked", "s_and_b32 s5, exec_lo, s5"),
    ] {
        let (file, flags) = miscompile(name);
        let code = compile(&file, &format!("{flags} --check"));
        assert!(code.contains(right), "{name}: {code}");
        assert!(!output_of(&mut llc(&file, &flags)).contains(right), "{name}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn redundant_restores_of_exec_stay_where_llvm_keeps_them() {
    let file = input("nested-ifs.ll");
    let restores = |code: String| code.matches("s_or_b64 exec, exec").count();
    for (flags, count) in [("", 1), ("-amdgpu-remove-redundant-endcf=0", 2), ("-O0", 2)] {
        let flags = format!("-mcpu=gfx900 --passes=si-lower-control-flow {flags}");
        assert_eq!(restores(compile(&file, &flags)), count, "{flags}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn optnone_functions_are_compiled_as_llvm_compiles_them() {
    let folder = tempfile::tempdir().unwrap();
    let file = everything(folder.path(), "gfx1100", "");
    let function = |code: String| {
        let start = code.find("\nas_written:").unwrap();
        code[start..].split(".Lfunc_end").next().unwrap().to_owned()
    };
    let stock = function(output_of(&mut llc(&file, "-mcpu=gfx1100")));
    assert_eq!(function(compile(&file, "-mcpu=gfx1100")), stock);
}

#[test]
#[ignore = "needs LLVM 22"]
fn rules_are_switched_off_by_flag_and_by_environment() {
    let (file, rule) = (input("resume-ipra.ll"), "short-encoding");
    // Alone, since a later pass would shrink the same instructions.
    let flags = "-mcpu=gfx900 --passes=si-shrink-instructions";
    let without = compile(&file, &format!("{flags} --disable-rule={rule}"));
    assert_ne!(without, compile(&file, flags));
    let mut plugged = llc(&file, "-mcpu=gfx900");
    plugged.args(["-load", plugin()]).env("LANEFOLD_PASSES", "si-shrink-instructions");
    assert_eq!(output_of(plugged.env("LANEFOLD_DISABLE_RULE", rule)), without);
    let message = run(plugged.env("LANEFOLD_DISABLE_RULE", "swop"), b"").stderr;
    assert!(message.contains("unknown rule `swop`"), "{message}");
}

/// The plugin leaves no trace in an object, so this gives it a list of passes that it refuses.
fn assert_is_loaded(command: &mut Command) {
    let outcome = run(command.env("LANEFOLD_PASSES", "si-fold"), b"");
    assert_ne!(outcome.code, Some(0));
    assert!(outcome.stderr.contains("unknown pass `si-fold`"), "{}", outcome.stderr);
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_examples_build_through_clang() {
    let folder = tempfile::tempdir().unwrap();
    let hip = "-nogpuinc --offload-arch=gfx900 --offload-arch=gfx1100";
    for (example, flags) in [
        ("histogram.cl", "--target=amdgcn-amd-amdhsa -mcpu=gfx1100"),
        ("histogram.cl", "--target=amdgcn-amd-amdhsa -mcpu=gfx942 -g -c"),
        ("hip/mandelbrot.hip", &format!("{hip} -c")),
    ] {
        let object = folder.path().join("built");
        let mut build = clang(&format!("{flags} -mllvm -verify-machineinstrs"));
        build.arg(project_root().join("examples").join(example)).arg("-o").arg(&object);
        output_of(&mut build);
        assert!(fs::read(&object).unwrap().starts_with(b"\x7fELF"));
        assert_is_loaded(&mut build);
    }
}

#[test]
#[ignore = "needs LLVM 22 and CMake"]
fn the_cmake_example_builds() {
    let folder = tempfile::tempdir().unwrap();
    let mut configure = tool("cmake", "-DCMAKE_CXX_COMPILER=clang++-22 -S");
    configure.arg(project_root().join("examples/hip")).arg("-B").arg(folder.path());
    output_of(configure.arg(concat!("-DLANEFOLD=", env!("CARGO_BIN_EXE_lanefold"))));
    let build = || {
        let mut build = tool("cmake", "--build");
        build.arg(folder.path());
        build
    };
    assert_is_loaded(&mut build());
    output_of(&mut build());
    assert!(folder.path().join("libmandelbrot.a").is_file());
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_host_compile_is_untouched() {
    let example = project_root().join("examples/hip/mandelbrot.hip");
    let flags = "-O3 -nogpuinc -nogpulib --cuda-host-only -fuse-cuid=none -S -o -";
    let stock = output_of(tool("clang-22", flags).arg(&example));
    assert_eq!(output_of(clang(flags).arg(&example).env("LANEFOLD_PASSES", "si-fold")), stock);
}

#[test]
#[ignore = "needs LLVM 22"]
fn lld_runs_it_on_several_threads() {
    let folder = tempfile::tempdir().unwrap();
    let (wrong, _) = miscompile("fold-or-all-ones");
    let ir = [everything(folder.path(), "gfx900", ""), wrong]
        .map(|file| fs::read_to_string(file).unwrap());
    let bitcode = folder.path().join("all.bc");
    let assembled = run(tool("llvm-as-22", "-o").arg(&bitcode), ir.concat().as_bytes());
    assert_eq!(assembled.stderr, "");
    let linked = folder.path().join("all.hsaco");
    let mut link =
        tool("ld.lld-22", "-shared --lto-O0 --lto-CGO3 --lto-partitions=4 -plugin-opt=mcpu=gfx900");
    link.arg(format!("--load-pass-plugin={}", plugin())).arg(&bitcode).arg("-o").arg(&linked);
    output_of(&mut link);
    let code =
        output_of(tool("llvm-objdump-22", "--disassemble-symbols=set_first_element").arg(&linked));
    assert!(code.contains("v_mov_b32_e32 v0, -1"), "{code}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn compile_takes_each_language_and_passes_flags_on() {
    let folder = tempfile::tempdir().unwrap();
    let place = |name: &str| folder.path().join(name);
    let (ir, _) = miscompile("fold-or-all-ones");
    let expected = compile(&ir, "-mcpu=gfx900");
    assert!(expected.contains("amdgcn-amd-amdhsa--gfx900"));
    let piped = run(lanefold("compile").args(["-mcpu", "gfx900", "-"]), &fs::read(&ir).unwrap());
    assert_eq!(piped.stdout, expected);
    output_of(tool("llvm-as-22", "-o").arg(place("a b.bc")).arg(&ir));
    assert_eq!(compile(&place("a b.bc"), "-mcpu=gfx900"), expected);

    fs::create_dir(place("include")).unwrap();
    fs::write(place("include/first.cl"), "#define FIRST 1000\n").unwrap();
    fs::write(place("include/second.h"), "#define SECOND 200\n").unwrap();
    let source =
        "#include <second.h>\nkernel void k(global int *p) { *p = FIRST + SECOND + THIRD; }";
    fs::write(place("k.cl"), source).unwrap();
    let flags = "-I include -include first.cl -D THIRD=34 -nogpulib k.cl -mcpu=gfx1100 \
                 -mattr=+wavefrontsize64,+cumode";
    let code = output_of(lanefold("compile").current_dir(&folder).args(words(flags)));
    for part in ["0x4d2", ".wavefront_size: 64", ".amdhsa_workgroup_processor_mode 0"] {
        assert!(code.contains(part), "{part}: {code}");
    }

    let hip = project_root().join("examples/hip/mandelbrot.hip");
    assert!(compile(&hip, "-mcpu=gfx942 -nogpuinc -nogpulib").contains("amdhsa--gfx942"));
    for (file, flags) in [(&ir, ""), (&hip, "-nogpuinc -nogpulib")] {
        output_of(
            lanefold("compile")
                .arg(file)
                .args(words(flags))
                .args(["-mcpu=gfx900", "-o"])
                .arg(place("out.o")),
        );
        assert!(output_of(tool("llvm-readelf-22", "-h").arg(place("out.o"))).contains("EM_AMDGPU"));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_triple_may_follow_a_long_comment() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("k.ll");
    // The first 4096 bytes end within `amdgcn`.
    let comment = ";".repeat(4075);
    let code = "target triple = \"amdgcn-amd-amdhsa\"\ndefine void @f() { ret void }";
    fs::write(&file, format!("{comment}\n{code}")).unwrap();
    assert!(compile(&file, "-mcpu=gfx900").contains("s_setpc_b64"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_gpu_is_never_guessed() {
    let folder = tempfile::tempdir().unwrap();
    let text = everything(folder.path(), "gfx1030", "");
    output_of(tool("llvm-as-22", "").arg(&text));
    for file in [text.with_extension("bc"), text] {
        assert!(compile(&file, "").contains("amdgcn-amd-amdhsa--gfx1030"));
    }
    let hip = project_root().join("examples/hip/mandelbrot.hip");
    for file in [input("nested-ifs.ll"), input("everything.cl"), hip] {
        assert!(refusal(lanefold("compile").arg(&file)).contains("does not name its GPU"));
        assert!(run(lanefold("audit").arg(&file), b"").stderr.contains("does not name its GPU"));
    }
    let two = r#"define void @a() "target-cpu"="gfx900" { ret void }
                 define void @b() "target-cpu"="gfx942" { ret void }"#;
    assert!(run(&mut lanefold("compile -"), two.as_bytes()).stderr.contains("(gfx900, gfx942)"));
    assert!(refusal(&mut lanefold("compile -mcpu=gfx900 -")).contains("is empty"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_report_gives_the_figures_of_both_compilers() {
    let folder = tempfile::tempdir().unwrap();
    let (ir, object) = (everything(folder.path(), "gfx1100", ""), folder.path().join("out.o"));
    let report = run(
        lanefold("compile").arg(&ir).args(["-mcpu=gfx1100", "--report", "-o"]).arg(&object),
        b"",
    )
    .stderr;
    let table = report.split("\n\n").find(|table| table.starts_with("kernel nested\n")).unwrap();
    let row = |heading: &str| -> Vec<i64> {
        let line = table.lines().find_map(|line| line.trim().strip_prefix(heading)).unwrap();
        line.split_whitespace().map(|figure| figure.parse().unwrap()).collect()
    };
    let measure = |object: &Path| {
        let sizes = output_of(tool("llvm-nm-22", "-P -t d").arg(object));
        let line = sizes.lines().find(|line| line.starts_with("nested T")).unwrap();
        let code = output_of(tool("llvm-objdump-22", "--disassemble-symbols=nested").arg(object));
        // The assembler aligns loops with s_nop.
        let count =
            code.lines().filter(|line| line.contains("//") && !line.contains("s_nop")).count();
        (line.rsplit(' ').next().unwrap().parse::<i64>().unwrap(), count as i64)
    };
    let stock_object = folder.path().join("stock.o");
    fs::write(&stock_object, llc(&ir, "-mcpu=gfx1100 -filetype=obj").output().unwrap().stdout)
        .unwrap();
    let (stock, ours) = (measure(&stock_object), measure(&object));
    assert!(ours.0 < stock.0);
    assert_eq!(row("bytes"), [stock.0, ours.0, ours.0 - stock.0]);
    assert_eq!(row("instructions")[..2], [stock.1, ours.1]);
    assert_eq!((row("occupancy"), row("scratch")), (vec![16, 16], vec![0, 0]));
    assert!(row("VGPRs")[1] > 0 && row("SGPRs")[1] > 0 && row("short-encoding")[2] > 0);
    assert!(report.contains("function mix\n"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn check_proves_the_rewrites() {
    let mut command = lanefold("compile");
    command.arg(project_root().join("examples/histogram.cl"));
    let outcome = run(command.args(["-mcpu=gfx1100", "-nogpulib", "--check"]), b"");
    assert!(outcome.stdout.contains("s_endpgm"), "{}", outcome.stderr);
    assert!(
        outcome.stderr.ends_with("functions: 2 proved, 0 differ, 0 undecided\n"),
        "{}",
        outcome.stderr
    );
    let row = outcome.stderr.lines().find_map(|line| line.strip_prefix("si-shrink-instructions"));
    assert_eq!(row.unwrap().split_whitespace().collect::<Vec<_>>(), ["0", "4", "0", "0"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_failed_compile_says_why_and_keeps_the_old_output() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.s");
    fs::write(&output, "old").unwrap();
    for (name, text, flags, message) in [
        ("bad.ll", "define void @f() { frob }", "-mcpu=gfx900", "bad.ll:1:20"),
        (
            "host.ll",
            "target triple = \"x86_64\"\ndefine void @f() { ret void }",
            "",
            "is IR for x86_64",
        ),
        ("k.ll", ";", "-mcpu=gfx900 -enable-new-pm", "no amdgcn code"),
        (
            "bad.ll",
            "define i8 @f() { %a = add i8 %a, 1 ret i8 %a }",
            "-mcpu=gfx900",
            "cannot be verified",
        ),
        ("k.mir", "name: f", "", "give MIR to `lanefold opt`"),
        ("k.ll", ";", "-mcpu=gfx9000", "the nearest is `gfx900`"),
        ("k.ll", ";", "--passes=si-fold-operands@allocated", "cannot run at `allocated`"),
        (
            "k.ll",
            ";",
            "-mcpu=gfx900 -no-such-flag",
            "Unknown command line argument '-no-such-flag'",
        ),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
        let mut command = lanefold("compile");
        let said =
            refusal(command.current_dir(&folder).args([name, "-o", "out.s"]).args(words(flags)));
        assert!(said.contains(message), "{said}");
        assert_eq!(fs::read_to_string(&output).unwrap(), "old");
    }
}

/// A copy of the plugin that starts a script in place of lanefold. The script reads a little way
/// into the first function, and then does `then`.
fn plugin_that_fails(folder: &Path, then: &str) -> PathBuf {
    let copy = folder.join("lanefold.so");
    fs::copy(plugin(), &copy).unwrap();
    // The answer to the greeting: one hook, in place of si-fold-operands.
    let answer = concat!(
        r"\14\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\20\0\0\0si-fold-operands\0\0\0\0",
        r"\1\0\0\0\1\0\0\0\1\0\0\0"
    );
    script(
        &folder.join("lanefold"),
        &format!("printf '{answer}' >&0; head -c 200 >/dev/null; {then}"),
    );
    copy
}

#[test]
#[ignore = "needs LLVM 22"]
fn if_lanefold_stops_or_hangs_the_compile_fails_and_names_the_function() {
    for (then, cause) in [("exit 1", "the optimizer stopped"), ("exec sleep 60", "no answer")] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = llc(&input("resume-ipra.ll"), "-mcpu=gfx900 -filetype=obj");
        command.arg("-load").arg(plugin_that_fails(folder.path(), then));
        let said = refusal(command.env("LANEFOLD_TIMEOUT", "2"));
        assert!(
            said.contains(&format!("in function `callee`, at si-fold-operands: {cause}")),
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn first_uses_at_the_same_time_all_get_the_plugin() {
    let cache = tempfile::tempdir().unwrap();
    let start = |_| {
        lanefold("plugin-path")
            .env("LANEFOLD_CACHE", cache.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let paths = [0; 3].map(start).map(|child| child.wait_with_output().unwrap().stdout);
    assert!(paths.iter().all(|path| *path == paths[0]));
    let path = str::from_utf8(&paths[0]).unwrap().trim_end();
    assert!(Path::new(path).starts_with(&cache));
    let (file, flags) = miscompile("fold-or-all-ones");
    assert!(output_of(llc(&file, &flags).args(["-load", path])).contains("v0, -1"));
}

#[test]
fn an_unusable_llvm_gets_a_message_that_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    let bin = folder.path().join("bin");
    fs::create_dir(&bin).unwrap();
    let message = || refusal(lanefold("plugin-path").env("PATH", &bin).env_remove("LANEFOLD_LLVM"));
    assert!(message().contains("no LLVM on PATH: install llvm-22"));
    assert!(refusal(lanefold("plugin-path").arg("--llvm").arg(&bin)).contains("has no llc"));

    script(&bin.join("llc"), "echo 'Debian LLVM version 19.1.7'");
    assert!(message().contains("is LLVM 19, and lanefold needs LLVM 22: install llvm-22"));
    script(&bin.join("other"), "echo 'Debian LLVM version 22.1.8'");
    symlink("other", bin.join("llc-22")).unwrap();
    assert!(message().contains("install llvm-22-dev"));
    let named = refusal(lanefold("plugin-path").env("LANEFOLD_LLVM", folder.path()));
    assert!(named.contains("install llvm-22-dev"), "{named}");
}
