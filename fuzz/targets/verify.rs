//! Any function that can be read is accepted, or refused at a place in its text.
#![no_main]

use lanefold_mir::CodeSize;

lanefold_fuzz_targets::target!(verify);

fn verify(text: &str) {
    lanefold_fuzz_targets::each_function(
        text,
        |document, _, _, source| match lanefold_mir::verify(&document.function) {
            Ok(()) => _ = CodeSize::of(&document.function),
            Err(fault) => assert!(fault.locate(source).explained(source).offset() <= source.len()),
        },
    );
}
