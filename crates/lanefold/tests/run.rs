//! `lanefold run` from outside, and through it the table of `tests/semantics.txt`.

mod common;

use std::process::Command;

use common::{Outcome, project_root};
use lanefold::checker::Cell;
use lanefold::run::{RunOptions, Setup};
use lanefold::target::Opcode;

fn run(flags: &str, input: &str) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanefold"));
    command.current_dir(project_root()).arg("run").args(flags.split(' '));
    common::run(&mut command, input.as_bytes())
}

fn function(header: &str, lines: &[&str]) -> String {
    format!("name: f\n{header}body: |\n  bb.0:\n    {}\n", lines.join("\n    "))
}

#[track_caller]
fn assert_prints(outcome: &Outcome, code: i32, texts: &[&str]) {
    let all = format!("{}{}", outcome.stdout, outcome.stderr);
    assert_eq!(outcome.code, Some(code), "{all}");
    texts.iter().for_each(|text| assert!(all.contains(text), "no `{text}` in:\n{all}"));
}

#[test]
fn runs_the_example_from_a_file_of_inputs() {
    let flags = "-mcpu=gfx900 examples/saxpy.mir --inputs=examples/saxpy.inputs";
    assert_prints(&run(flags, ""), 0, &["y[0] = 11.0, 13.0, 15.0, 17.0\n"]);
    let traced = run(&format!("{flags} --trace --exec=0x5"), "");
    assert_prints(&traced, 0, &["   19  0000000000000005  %offset", "%offset = 0x0, 2:0x8\n"]);
    let json = run(&format!("{flags} --json"), "").stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["outcome"], "ended");
    assert_eq!(json["buffers"][1]["values"][3], "17.0");
}

#[test]
fn sets_lanes_and_memory_and_shows_undefined_bits() {
    let source = function(
        "",
        &[
            "$vgpr1 = DS_READ_B32_gfx9 $vgpr0, 0, 0, implicit $exec",
            "DS_WRITE_B32_gfx9 $vgpr0, $vgpr1, 64, 0, implicit $exec",
            "$sgpr0 = IMPLICIT_DEF",
            "$sgpr0 = S_AND_B32 $sgpr0, 255, implicit-def $scc",
            "S_ENDPGM 0, implicit $vgpr1, implicit $sgpr0, implicit $m0",
        ],
    );
    let flags = "-mcpu=gfx900 --exec=0x3 --set=vgpr0=1:0x4 --set=local:0x0=0x5,0x6 --set=$m0=-1";
    let texts =
        ["$vgpr1 = 0x5, 0x6, 0x0", "0x000000??", "$m0 = 0xffffffff", "local:0x40 = 0x5, 0x6\n"];
    assert_prints(&run(flags, &source), 0, &texts);
}

#[test]
fn launches_a_kernel() {
    let header = "machineFunctionInfo:
  isEntryFunction: true
  explicitKernArgSize: 16
  argumentInfo:
    dispatchPtr: { reg: '$sgpr0_sgpr1' }
    kernargSegmentPtr: { reg: '$sgpr2_sgpr3' }
    workItemIDX: { reg: '$vgpr0', mask: 1023 }
    workItemIDY: { reg: '$vgpr0', mask: 1047552 }
";
    let source = function(
        header,
        &[
            "$sgpr4 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 12, 0",
            "$sgpr5 = S_LOAD_DWORD_IMM $sgpr2_sgpr3, 0, 0",
            "$sgpr6 = S_LOAD_DWORD_IMM $sgpr2_sgpr3, 28, 0",
            "S_ENDPGM 0, implicit $sgpr4_sgpr5, implicit $sgpr6, implicit $ttmp9, implicit $vgpr0",
        ],
    );
    let flags = "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx1201 --arg=i16:-1";
    let launched =
        run(&format!("{flags} --arg=x=f32x4 --group=4 --group-size=2,32 --wave=1"), &source);
    let texts = ["$sgpr4 = 0xa\n", "$sgpr5 = 0xffff\n", "$sgpr6 = 0x200002\n", "$ttmp9 = 0x4\n"];
    assert_prints(&launched, 0, &texts);
    assert_prints(&launched, 0, &["$vgpr0 = 0x4000, 0x4001, 0x4400"]);
    assert_prints(&run(flags, &source), 1, &["take 2 bytes, but the kernel's take 16"]);
    assert_prints(&run("-mcpu=gfx1201 --exec=1", &source), 0, &["$vgpr0 = 0x0\n"]);
}

#[test]
fn names_what_stops_a_run() {
    let endless = function("", &["S_BRANCH %bb.0"]);
    assert_prints(&run("--step-limit=9", &endless), 1, &["after 9 steps", "<stdin>:4"]);
    let store = "GLOBAL_STORE_DWORD $vgpr0_vgpr1, $vgpr2, 0, 0, implicit $exec";
    let storing = function("", &[store, "S_BRANCH %bb.0"]);
    assert_prints(&run("-mcpu=gfx900", &storing), 1, &["78125 steps and 2500032 stores"]);
    let opaque = function("", &["$sgpr0_sgpr1 = S_MEMTIME", "S_ENDPGM 0"]);
    assert_prints(&run("-mcpu=gfx900", &opaque), 1, &["S_MEMTIME has no semantics", "<stdin>:4"]);
    assert_prints(&run("-mcpu=gfx900 --stand-ins", &opaque), 0, &["stand-ins"]);
    for (flag, cause) in [
        ("--set=vgrp0=1", "the nearest is `vgpr0`"),
        ("--set=sgpr0=1,2", "takes one value"),
        ("--set=vgpr0=64:1", "lanes 0 to 63"),
        ("--set=sgpr0=0x100000000", "not a number of 32 bits"),
        ("--arg=x=f33x4", "unknown type"),
        ("--wave=1", "there is no wave 1"),
        ("--function=g", "unknown function `g`"),
    ] {
        assert_prints(&run(flag, &endless), 1, &[cause]);
    }
}

/// `text` with `v1` and `s1` as MIR spells them.
fn spelled(text: &str) -> String {
    let word = |word: &str| match word.as_bytes() {
        [file @ (b'v' | b's'), b'0'..=b'9', ..] => format!("${}gpr{}", *file as char, &word[1..]),
        _ => word.to_owned(),
    };
    text.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
}

/// An instruction of the table, with the implicit operands that it leaves out.
fn completed(text: &str) -> String {
    let mut text = spelled(text);
    let opcode = text.split(' ').find_map(Opcode::from_name).unwrap();
    if !text.contains("implicit") {
        text.extend(opcode.implicit_defs().iter().map(|def| format!(", implicit-def {def}")));
        text.extend(opcode.implicit_uses().iter().map(|used| format!(", implicit {used}")));
    }
    text
}

fn check_row(row: &str) -> Result<(), String> {
    let [cpu, state, code, expected] = row.split('|').collect::<Vec<_>>()[..] else {
        panic!("{row}")
    };
    let mut options = RunOptions::default();
    options.target.cpu = cpu.trim().into();
    spelled(&format!("v0=0..64 v9=99 mode=0x3f0 {state}"))
        .split(' ')
        .try_for_each(|set| options.setup.set(set))?;
    for item in spelled(expected).split(' ') {
        let (register, values) = item.split_once('=').unwrap();
        let end = format!("S_ENDPGM 0, implicit ${}", register.trim_start_matches('$'));
        let lines: Vec<_> = code.split(';').map(completed).chain([end]).collect();
        let source = function("", &lines.iter().map(String::as_str).collect::<Vec<_>>());
        let execution = lanefold::run("row", &source, &options, None).map_err(|e| e.to_string())?;
        let result = execution.results.first().ok_or(format!("{:?}", execution.stop))?;
        let mut lane = 0;
        for mut value in values.split(',') {
            if let Some((number, rest)) = value.split_once(':') {
                (lane, value) = (number.parse().unwrap(), rest);
            }
            let mut wanted = Setup::default();
            wanted.set(&format!("m0={value}"))?;
            let wanted = wanted.inputs.registers[&Cell::of(lanefold::target::reg::M0)][0];
            let bits = result.value.bits[lane];
            if (bits.value, bits.unknown) != (wanted.into(), 0) {
                return Err(format!("lane {lane} of {result}"));
            }
            lane += 1;
        }
    }
    Ok(())
}

#[test]
fn instructions_give_the_values_of_the_table() {
    let table = std::fs::read_to_string(project_root().join("tests/semantics.txt")).unwrap();
    let rows = table.lines().filter(|row| !row.is_empty() && !row.starts_with('#'));
    let failures: Vec<_> =
        rows.filter_map(|row| Some(format!("{row}\n  {:.200}", check_row(row).err()?))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
