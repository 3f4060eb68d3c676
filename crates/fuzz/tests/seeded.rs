//! Short, seeded runs of the generator. `cargo fuzz-mir` makes long ones.

use lanefold_fuzz::{Failure, Fault, Subject, Tally, generate, llc, reduce, run};
use lanefold_opt::{Pass, Rule};

fn expect_no_fault(subject: Subject, tally: &Tally) {
    if let Some(failure) = tally.faults().min_by_key(|failure| failure.before.size()) {
        panic!("{tally}\n{}", reduce(subject, failure.clone()));
    }
}

#[test]
fn a_seed_always_gives_the_same_program() {
    assert_eq!(generate(7).text(), generate(7).text());
    assert_ne!(generate(7).body, generate(8).body);
}

#[test]
fn nearly_every_rule_fires_and_no_output_differs() {
    let tally = run(Subject::Passes, 0..2000, &|_| ());
    expect_no_fault(Subject::Passes, &tally);
    let silent = tally.silent_rules();
    assert!(silent.len() * 10 <= Rule::ALL.len(), "these never fire: {silent:?}");
    assert!(tally.proved * 100 >= tally.checked * 99, "too few are proved:\n{tally}");
    assert!(tally.vacuous * 20 <= tally.proved, "too many proofs are about nothing:\n{tally}");
}

#[test]
fn no_mutant_that_runs_differently_is_proved() {
    let tally = run(Subject::Checker, 0..300, &|_| ());
    expect_no_fault(Subject::Checker, &tally);
    assert!(tally.told_apart * 3 >= tally.checked, "too few are told apart:\n{tally}");
    assert!(tally.told_apart >= 200 && tally.differs >= 200, "too few differ:\n{tally}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn llc_accepts_the_programs() {
    let unchanged = |seed| lanefold_fuzz::Sample { passes: vec![Pass::None], ..generate(seed) };
    let samples: Vec<_> = (0..2000).map(unchanged).collect();
    for (sample, output) in samples.iter().zip(llc::run_passes(&samples)) {
        if let Err(fault) = output {
            panic!("{fault}\n# {}\n{}", sample.gpu, sample.text());
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_miscompile_of_llc_is_found_and_reduced() {
    let tally = run(Subject::Llc, 0..150, &|_| ());
    let wrong = tally.faults().filter(|failure| matches!(failure.fault, Fault::Differs(_)));
    let found: &Failure = wrong.max_by_key(|failure| failure.before.size()).expect("llc has bugs");
    let reduced = reduce(Subject::Llc, found.clone());
    assert!(matches!(reduced.fault, Fault::Differs(_)));
    assert!(reduced.before.size() * 2 <= found.before.size(), "it is still large:\n{reduced}");
}
