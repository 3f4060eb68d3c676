//! Any text is read and printed, or refused.
#![no_main]

use lanefold_mir::Style;

lanefold_fuzz_targets::target!(parse);

fn parse(text: &str) {
    lanefold_fuzz_targets::each_function(text, |document, file, _, _| {
        let mut printed = file.print_module("input.mir").concat();
        document.print(&mut printed, Style::Full);
        document.print(&mut printed, Style::Simplified);
    });
}
