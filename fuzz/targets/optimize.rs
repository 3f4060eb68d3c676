//! What the verifier accepts, each pass leaves valid, and what is printed can be read again.
#![no_main]

use lanefold_mir::{Document, MirFile, Style, TargetFlags, verify};
use lanefold_opt::{Log, Pass};

lanefold_fuzz_targets::target!(optimize);

fn optimize(text: &str) {
    lanefold_fuzz_targets::each_function(text, |document, file, flags, _| {
        if verify(&document.function).is_err() {
            return;
        }
        let lists = Pass::ALL.iter().map(std::slice::from_ref);
        for passes in lists.chain([Pass::pipeline_for(&document.function)]) {
            let mut document = document.clone();
            if run(&mut document, passes) {
                read_again(&document, file, flags);
            }
        }
    });
}

/// Whether the result is worth printing.
fn run(Document { function, .. }: &mut Document, passes: &[Pass]) -> bool {
    let mut has_changed = passes == [Pass::None];
    for pass in passes {
        // The library's `run` does not ask for the right stage, so it must survive any.
        let is_wrong_stage = pass.wrong_stage(function).is_some();
        has_changed |= pass.run(function, &mut Log::new(true).measuring(true));
        if is_wrong_stage || pass.left_unlowered(function).is_some() {
            return false;
        }
        if let Err(fault) = verify(function) {
            panic!("{pass} left invalid code: {}", fault.cause);
        }
    }
    has_changed
}

fn read_again(document: &Document, file: &MirFile, flags: &TargetFlags) {
    for style in [Style::Full, Style::Simplified] {
        let mut printed = file.print_module("input.mir").concat();
        document.print(&mut printed, style);
        let read = MirFile::open(&printed, flags).and_then(|file| {
            verify(&file.read_function(0)?.function).map_err(|fault| fault.locate(&printed))
        });
        if let Err(error) = read {
            panic!("the output is refused: {error}\n{}", &printed[error.offset()..]);
        }
    }
}
