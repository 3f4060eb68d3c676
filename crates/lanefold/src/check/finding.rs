//! A verdict in the terms of the user's files. Where there are two of something, the first is from
//! before the rewrite and the second from after it.

use std::time::Duration;

use lanefold_check::{Bits, Cause, Counterexample, Difference, Proof, Verdict};
use lanefold_mir::{Function, Inst, TargetFlags, print_instruction};

use super::{Input, reproduce};
use crate::Diagnostic;

/// What was found for one function. It displays as `lanefold check` prints it.
#[derive(Clone, Debug)]
pub struct Checked {
    /// The name of the function.
    pub function: String,
    /// The verdict.
    pub finding: Finding,
    /// How long it took to read and check the function, if that was measured.
    pub time: Option<Duration>,
}

/// The verdict on one function.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Finding {
    /// The two are equivalent.
    Proved(Proof),
    /// They are not.
    Differs(Box<Refutation>),
    /// Neither could be shown.
    Undecided { cause: Cause, places: [Option<Place>; 2] },
    /// This file lacks the function, which counts as undecided.
    Missing { file: String },
}

/// An instruction in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub instruction: String,
}

/// Inputs on which two functions differ.
#[derive(Clone, Debug)]
pub struct Refutation {
    /// The exec mask on entry.
    pub exec: u64,
    /// The other inputs that are not 0, each as a place and its values for `lanefold run --set`.
    pub inputs: Vec<(String, String)>,
    /// The first difference that can be seen from outside.
    pub difference: Contrast,
    /// The first values on the way to it that differ, where those are made elsewhere.
    pub origin: Option<Contrast>,
    /// Whether instructions without semantics were given stand-in results.
    pub needs_stand_ins: bool,
    /// The shell commands that run the two files on these inputs; none inside a pipeline.
    pub commands: Option<[String; 2]>,
}

/// One thing in which two runs differ.
#[derive(Clone, Debug)]
pub struct Contrast {
    /// What it is, such as `the result %2`.
    pub subject: String,
    /// The first lane in which it shows, unless it is the same for the whole wave.
    pub lane: Option<usize>,
    /// The instructions; none where a run does nothing.
    pub places: [Option<Place>; 2],
    /// The exec masks there.
    pub execs: [u64; 2],
    /// The values, if they are what differs.
    pub values: [Option<Bits>; 2],
}

/// A function, and the text that it was read from.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Version<'a> {
    pub input: Input<'a>,
    pub function: &'a Function,
}

impl Version<'_> {
    /// An instruction as the user wrote it, unless a pass has changed it since.
    fn place(self, inst: Inst, is_as_read: bool) -> Place {
        let Input { file, text } = self.input;
        let Diagnostic { line, source_line, .. } =
            Diagnostic::new(file, text, self.function.source_of(inst), "");
        let whole = if is_as_read { source_line } else { print_instruction(self.function, inst) };
        let instruction = whole.split(" :: ").next().unwrap_or_default().trim().to_owned();
        Place { file: file.to_owned(), line, instruction }
    }
}

impl Checked {
    /// Describes `verdict`. If both versions are just as they were read, give the `target` flags
    /// that they were read with; the commands that reproduce a difference need them.
    pub fn new(versions: [Version; 2], target: Option<&TargetFlags>, verdict: Verdict) -> Checked {
        let places = |insts: [Option<Inst>; 2]| {
            [0, 1].map(|side| Some(versions[side].place(insts[side]?, target.is_some())))
        };
        let contrast = |Difference { subject, lane, sides }| Contrast {
            subject,
            lane,
            places: places(sides.each_ref().map(|seen| seen.inst)),
            execs: sides.each_ref().map(|seen| seen.exec),
            values: sides.map(|seen| seen.value),
        };
        let finding = match verdict {
            Verdict::Proved(proof) => Finding::Proved(proof),
            Verdict::Undecided(obstacle) => {
                Finding::Undecided { cause: obstacle.cause, places: places(obstacle.places) }
            }
            Verdict::Differs(example) => {
                let Counterexample { inputs, exec, difference, origin, needs_stand_ins } = *example;
                let (inputs, difference, origin) =
                    (reproduce::settings(&inputs), contrast(difference), origin.map(contrast));
                let mut refutation = Refutation {
                    exec,
                    inputs,
                    difference,
                    origin,
                    needs_stand_ins,
                    commands: None,
                };
                refutation.commands = target.map(|target| {
                    versions.map(|version| reproduce::command(version, target, &refutation))
                });
                Finding::Differs(Box::new(refutation))
            }
        };
        Checked { function: versions[0].function.name.clone(), finding, time: None }
    }
}

impl Finding {
    /// `proved`, `differs` or `undecided`.
    pub fn verdict(&self) -> &'static str {
        match self {
            Finding::Proved(_) => "proved",
            Finding::Differs(_) => "differs",
            Finding::Undecided { .. } | Finding::Missing { .. } => "undecided",
        }
    }

    /// Why it is undecided, or what else a proof rests on.
    pub fn reason(&self) -> Option<String> {
        Some(match self {
            Finding::Proved(proof) if proof.is_vacuous => {
                "nothing that it does can be seen: it has no effects and no results".to_owned()
            }
            Finding::Proved(proof) if proof.ignores_skips => {
                "it is assumed that skipping code which no lane would run changes nothing"
                    .to_owned()
            }
            Finding::Proved(_) | Finding::Differs(_) => return None,
            Finding::Undecided { cause, .. } => cause.to_string(),
            Finding::Missing { file } => format!("it is missing from {file}"),
        })
    }
}
