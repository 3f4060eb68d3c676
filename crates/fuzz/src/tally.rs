//! The counts and the failures of a run.

use std::collections::BTreeMap;
use std::fmt;

use lanefold_check::{Cause, Verdict};
use lanefold_opt::Rule;
use lanefold_target::Opcode;

use crate::Sample;

/// What is wrong with a rewrite, or with its check.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The generator made a program that the verifier refuses.
    InvalidInput(String),
    /// The verifier refuses the output.
    InvalidOutput(String),
    /// The pass or the checker panicked, or llc gave no output.
    Crash(String),
    /// The checker found inputs on which the output differs, first at this opcode.
    Differs(Option<Opcode>),
    /// The checker gave a proof, but runs of the interpreter tell the two apart.
    FalseProof,
    /// The checker gave no answer. A run that looks for faults does not fail for this.
    Undecided(Cause),
}

impl Fault {
    /// Its message without the numbers, which is the same for like faults.
    pub fn kind(&self) -> String {
        self.to_string().replace(|character: char| character.is_ascii_digit(), "")
    }

    /// Whether the two are the same variant, whatever their messages say.
    pub fn is_like(&self, other: &Fault) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::InvalidInput(cause) => write!(f, "invalid input: {cause}"),
            Fault::InvalidOutput(cause) => write!(f, "invalid output: {cause}"),
            Fault::Crash(message) => write!(f, "crash: {message}"),
            Fault::Differs(None) => f.write_str("differs"),
            Fault::Differs(Some(opcode)) => write!(f, "differs at {opcode}"),
            Fault::FalseProof => f.write_str("proved, but the interpreter tells the two apart"),
            Fault::Undecided(cause) => write!(f, "undecided: {cause}"),
        }
    }
}

/// One pass on one function, and what went wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What went wrong.
    pub fault: Fault,
    /// The input, with the one pass.
    pub before: Sample,
    /// The output, if there is one.
    pub after: Option<Sample>,
}

impl Failure {
    /// Its input and its output as files, each with the flags and the fault in a comment.
    pub fn files(&self) -> [Option<String>; 2] {
        let comment = format!("# {}: {}\n", self.before.command_line(), self.fault);
        [Some(&self.before), self.after.as_ref()].map(|side| Some(comment.clone() + &side?.text()))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.files().iter().flatten().try_for_each(|file| f.write_str(file))
    }
}

/// What a run has seen.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The programs that were generated.
    pub programs: u64,
    /// The outputs that were checked. A pass that changes nothing gives none.
    pub checked: u64,
    /// Those of them that were proved.
    pub proved: u64,
    /// The proofs about functions that do nothing observable.
    pub vacuous: u64,
    /// The outputs that the checker refuted.
    pub differs: u64,
    /// The rest, by cause.
    pub undecided: BTreeMap<Cause, u64>,
    /// The outputs that the interpreter told apart from their inputs, without the checker.
    pub told_apart: u64,
    /// How often each rule fired, by its name.
    pub fired: BTreeMap<&'static str, u64>,
    /// What went wrong, and what stayed undecided.
    pub failures: Vec<Failure>,
}

impl Tally {
    pub(crate) fn count(&mut self, verdict: &Verdict) {
        self.checked += 1;
        match verdict {
            Verdict::Proved(proof) => {
                self.proved += 1;
                self.vacuous += u64::from(proof.is_vacuous);
            }
            Verdict::Differs(_) => self.differs += 1,
            Verdict::Undecided(obstacle) => *self.undecided.entry(obstacle.cause).or_default() += 1,
        }
    }

    pub(crate) fn merged(mut self, other: Tally) -> Tally {
        self.programs += other.programs;
        self.checked += other.checked;
        self.proved += other.proved;
        self.vacuous += other.vacuous;
        self.differs += other.differs;
        self.told_apart += other.told_apart;
        for (cause, count) in other.undecided {
            *self.undecided.entry(cause).or_default() += count;
        }
        for (rule, count) in other.fired {
            *self.fired.entry(rule).or_default() += count;
        }
        self.failures.extend(other.failures);
        self
    }

    /// The failures, without the checks that only stayed undecided.
    pub fn faults(&self) -> impl Iterator<Item = &Failure> {
        self.failures.iter().filter(|failure| !matches!(failure.fault, Fault::Undecided(_)))
    }

    /// The rules that never fired.
    pub fn silent_rules(&self) -> Vec<&'static str> {
        let is_silent = |name: &&str| self.fired.get(name).is_none_or(|&count| count == 0);
        Rule::ALL.iter().map(|rule| rule.name()).filter(is_silent).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{:9} programs", self.programs)?;
        writeln!(f, "{:9} outputs checked", self.checked)?;
        writeln!(f, "{:9} proved, {} with nothing observable", self.proved, self.vacuous)?;
        writeln!(f, "{:9} differ", self.differs)?;
        for (cause, count) in &self.undecided {
            writeln!(f, "{count:9} undecided: {cause}")?;
        }
        if self.told_apart > 0 {
            writeln!(f, "{:9} told apart by the interpreter alone", self.told_apart)?;
        }
        let mut others = BTreeMap::<_, u64>::new();
        for failure in self.faults().filter(|failure| !matches!(failure.fault, Fault::Differs(_))) {
            *others.entry(failure.fault.kind()).or_default() += 1;
        }
        others.iter().try_for_each(|(fault, count)| writeln!(f, "{count:9} {fault}"))
    }
}
