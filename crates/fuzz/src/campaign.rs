//! Running passes on many programs, and judging each output.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;
use lanefold_check::{Limits, Verdict, check};
use lanefold_mir::{Function, print_instruction, verify};
use lanefold_opt::{Log, Rule};
use rayon::prelude::*;

use crate::mutate::mutant;
use crate::observe::can_tell_apart;
use crate::{Failure, Fault, Sample, Tally, generate, llc};

/// What a run tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// lanefold's passes. No output may differ.
    Passes,
    /// The checker, on outputs that have been changed at random. It may not prove one that the
    /// interpreter tells apart from its input.
    Checker,
    /// The passes of `llc-22`, on the same inputs.
    Llc,
}

/// One pass on one function.
pub(crate) struct Rewrite {
    pub sample: Sample,
    pub before: Function,
    pub after: Result<Function, Fault>,
}

fn caught<T>(work: impl FnOnce() -> T) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let literal = payload.downcast_ref::<&str>().map(|&text| text.to_owned());
        Fault::Crash(literal.or(payload.downcast_ref::<String>().cloned()).unwrap_or_default())
    })
}

pub(crate) fn verified(function: Function) -> Result<Function, Fault> {
    verify(&function).map_err(|fault| Fault::InvalidOutput(fault.cause))?;
    Ok(function)
}

fn has_same_code(a: &Function, b: &Function) -> bool {
    let lines = |function| {
        let lines = Function::all_insts(function).map(|inst| print_instruction(function, inst));
        lines.collect::<Vec<_>>()
    };
    lines(a) == lines(b)
}

/// What each of lanefold's passes makes of what the one before has left.
pub(crate) fn own_rewrites(sample: &Sample, log: &mut Log) -> Result<Vec<Rewrite>, Fault> {
    let mut current = Some(sample.function().map_err(Fault::InvalidInput)?);
    let rewrite = |&pass: &lanefold_opt::Pass| {
        let before = current.take()?;
        let mut function = before.clone();
        let after = caught(|| pass.run(&mut function, log)).and_then(|_| verified(function));
        current = after.clone().ok();
        Some(Rewrite { sample: Sample { passes: vec![pass], ..sample.clone() }, before, after })
    };
    Ok(sample.passes.iter().map_while(rewrite).collect())
}

/// The same inputs, with what llc makes of each.
pub(crate) fn llc_rewrites(own: Vec<Rewrite>) -> Vec<Rewrite> {
    // llc gets the input as text, which numbers its registers anew.
    let reread = |Rewrite { sample, before, .. }: Rewrite| {
        let sample = sample.with_code(&before);
        Some((sample.function().ok()?, sample))
    };
    let is_in_llc = |rewrite: &Rewrite| !rewrite.sample.passes[0].name().starts_with("lanefold-");
    let (inputs, samples): (Vec<_>, Vec<_>) =
        own.into_iter().filter(is_in_llc).filter_map(reread).unzip();
    let outputs = llc::run_passes(&samples);
    let all = samples.into_iter().zip(inputs).zip(outputs);
    all.map(|((sample, before), after)| Rewrite { sample, before, after }).collect()
}

impl Rewrite {
    fn find_fault(&self, runs: u32, tally: &mut Tally) -> Result<(), Fault> {
        let (before, after) = (&self.before, self.after.as_ref().map_err(Fault::clone)?);
        if has_same_code(before, after) {
            return Ok(());
        }
        let verdict = caught(|| check(before, after, &Limits { time: Duration::from_secs(10) }))?;
        tally.count(&verdict);
        let is_told_apart = caught(|| can_tell_apart(before, after, runs, self.sample.seed))?;
        tally.told_apart += u64::from(is_told_apart);
        match verdict {
            Verdict::Proved(_) if is_told_apart => Err(Fault::FalseProof),
            Verdict::Proved(_) => Ok(()),
            Verdict::Differs(found) => {
                let first = found.origin.unwrap_or(found.difference).sides[0].inst;
                Err(Fault::Differs(first.map(|inst| before.opcode(inst))))
            }
            Verdict::Undecided(obstacle) => Err(Fault::Undecided(obstacle.cause)),
        }
    }

    /// Checks it, and tries a proof against `runs` runs of the interpreter.
    pub fn judge(&self, runs: u32, tally: &mut Tally) -> Option<Failure> {
        let fault = self.find_fault(runs, tally).err()?;
        let after = self.after.as_ref().ok().map(|after| self.sample.with_code(after));
        Some(Failure { fault, before: self.sample.with_code(&self.before), after })
    }

    /// The same with its output changed at random.
    fn mutated(&self, rng: &mut Rng) -> Option<Rewrite> {
        let after = Ok(mutant(self.sample.gpu, self.after.as_ref().ok()?, rng)?);
        Some(Rewrite { sample: self.sample.clone(), before: self.before.clone(), after })
    }
}

fn run_batch(subject: Subject, seeds: &[u64]) -> Tally {
    let mut tally = Tally { programs: seeds.len() as u64, ..Tally::default() };
    let (mut log, mut rewrites) = (Log::new(false), Vec::new());
    for before in seeds.iter().map(|&seed| generate(seed)) {
        match own_rewrites(&before, &mut log) {
            Ok(own) => rewrites.extend(own),
            Err(fault) => tally.failures.push(Failure { fault, before, after: None }),
        }
    }
    tally.fired = Rule::ALL.iter().map(|&rule| (rule.name(), log.times_fired(rule))).collect();
    let (rewrites, runs) = match subject {
        Subject::Passes => (rewrites, 0),
        Subject::Llc => (llc_rewrites(rewrites), 0),
        Subject::Checker => {
            let mutated = |rewrite: &Rewrite| {
                let size = rewrite.before.inst_capacity() as u64;
                rewrite.mutated(&mut Rng::with_seed(rewrite.sample.seed << 16 | size))
            };
            (rewrites.iter().filter_map(mutated).collect(), 12)
        }
    };
    for rewrite in rewrites {
        // A mutant may well differ, or be too hard to decide.
        let counts = |failure: &Failure| {
            subject != Subject::Checker
                || matches!(failure.fault, Fault::FalseProof | Fault::Crash(_))
        };
        let failure = rewrite.judge(runs, &mut tally).filter(counts);
        tally.failures.extend(failure);
    }
    tally
}

/// Tests `subject` with the programs of `seeds`, and tells `progress` of each batch that is done.
pub fn run(subject: Subject, seeds: Range<u64>, progress: &(dyn Fn(u64) + Sync)) -> Tally {
    // llc is started once for each GPU and pass in a batch.
    let batch_size = if subject == Subject::Llc { 1000 } else { 50 };
    let seeds: Vec<_> = seeds.collect();
    let tallies = seeds.par_chunks(batch_size).map(|batch| run_batch(subject, batch));
    tallies.inspect(|tally| progress(tally.programs)).reduce(Tally::default, Tally::merged)
}
