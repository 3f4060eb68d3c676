//! The commands that the README and the manual show.
//!
//! The blocks of a page run in order, in a folder that has the examples and the tests. An `sh`
//! block must succeed. A `console` block must print what it shows, where `...` is any lines.

mod common;

use std::fs;
use std::path::Path;

use common::llvm::{output_of, tool};
use common::{project_root, run};

/// Whether `printed` has the `shown` lines.
fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [gap, rest @ ..] if gap.trim() == "..." => {
            (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..]))
        }
        [line, rest @ ..] => printed.first() == Some(line) && matches(rest, &printed[1..]),
    }
}

/// Gives the number of blocks that were run.
fn run_page(page: &Path) -> usize {
    let folder = tempfile::tempdir().unwrap();
    output_of(tool("cp", "-R examples tests").arg(folder.path()).current_dir(project_root()));
    let bin = Path::new(env!("CARGO_BIN_EXE_lanefold")).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let shell = |script: &str| {
        let mut shell = tool("bash", "-e -o pipefail -c");
        shell.arg(format!("exec 2>&1\n{script}")).env("PATH", &path).current_dir(&folder);
        run(&mut shell, b"")
    };
    let text = fs::read_to_string(page).unwrap();
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    // Those that build or install are in `.ci/run` itself, or take long.
    let builds = |block: &str| block.starts_with("cargo ") || block.starts_with("apt-get ");
    let run_block = |&(language, block): &(&str, &str)| match language {
        "sh" if !builds(block) => {
            let outcome = shell(block);
            assert_eq!(outcome.code, Some(0), "{page:?}:\n{block}{}", outcome.stdout);
            true
        }
        "console" => {
            for example in format!("\n{block}").split("\n$ ").skip(1) {
                let lines: Vec<_> = example.lines().collect();
                let length = 1 + lines.iter().take_while(|line| line.ends_with('\\')).count();
                let printed = shell(&lines[..length].join("\n")).stdout;
                let is_same = matches(&lines[length..], &printed.lines().collect::<Vec<_>>());
                assert!(is_same, "{page:?} shows\n{example}\nbut it prints\n{printed}");
            }
            true
        }
        _ => false,
    };
    blocks.filter(run_block).count()
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_commands_of_the_manual_work() {
    let manual = project_root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    let blocks: usize =
        pages.chain([project_root().join("README.md")]).map(|page| run_page(&page)).sum();
    assert!(blocks >= 15, "only {blocks} blocks were run");
}
