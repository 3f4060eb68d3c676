//! From the texts of two files to a verdict on each function.

mod finding;
mod json;
mod pass;
mod reproduce;
mod text;

use std::num::NonZero;
use std::time::Instant;

use lanefold_check::Limits;
use lanefold_mir::{Error, Function, MirFile, TargetFlags, normalize, verify};
use rustc_hash::FxHashMap;

pub use finding::{Checked, Contrast, Finding, Place, Refutation, Version};
pub use pass::PassCheck;
pub(crate) use reproduce::quoted;
pub use text::Summary;

use crate::{Diagnostic, parallel};

/// About how many times the work of a pass a check is.
pub(crate) const COST: usize = 8;

/// What [`check`] should do.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The GPU, where a file does not name its own.
    pub target: TargetFlags,
    /// What each function may cost.
    pub limits: Limits,
    /// The names of the functions to check; all if there are none.
    pub functions: Vec<String>,
    /// Fill in each function's [`time`](Checked::time).
    pub measure_times: bool,
    /// The most threads to use; by default, one for each core.
    pub threads: Option<NonZero<usize>>,
}

/// A MIR text, and the name of its file for messages.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Input<'s> {
    pub file: &'s str,
    pub text: &'s str,
}

impl Input<'_> {
    fn describe(self, error: Error) -> Diagnostic {
        Diagnostic::of_mir(self.file, self.text, error)
    }

    fn read(self, file: &MirFile, number: usize) -> Result<Function, Diagnostic> {
        let function = file.read_function(number).map_err(|error| self.describe(error))?.function;
        match verify(&function) {
            Err(fault) if !function.environment.properties.skips_verification => {
                Err(self.describe(fault.locate(self.text)))
            }
            _ => Ok(function),
        }
    }
}

/// Each name that either file has, with its numbers there.
fn pairs<'f>(files: &'f [MirFile; 2]) -> Vec<(&'f str, [Option<usize>; 2])> {
    let (mut pairs, mut places) = (Vec::new(), FxHashMap::default());
    for (side, file) in files.iter().enumerate() {
        for (number, name) in file.function_names().enumerate() {
            let place = *places.entry(name).or_insert_with(|| {
                pairs.push((name, [None; 2]));
                pairs.len() - 1
            });
            pairs[place].1[side] = Some(number);
        }
    }
    pairs
}

/// Checks each function of `after` against the one of that name in `before`.
///
/// `progress` is called from any thread with the bytes of the function that has just been checked,
/// and those of all. If several functions are invalid, the error is that of the first.
///
/// ```
/// use lanefold::{CheckOptions, Finding, Input};
///
/// let function = |value| format!("\
/// name: five
/// body: |
///   bb.0:
///     %0:sreg_32 = {value}
///     S_ENDPGM 0, implicit %0
/// ");
/// let (product, constant) = (function("S_MUL_I32 2, 3"), function("S_MOV_B32 5"));
/// let before = Input { file: "a.mir", text: &product };
/// let after = Input { file: "b.mir", text: &constant };
/// let checked = lanefold::check(before, after, &CheckOptions::default(), &|_, _| {})?;
/// assert!(matches!(checked[0].finding, Finding::Differs(_)));
/// # Ok::<(), lanefold::Diagnostic>(())
/// ```
pub fn check(
    before: Input,
    after: Input,
    options: &CheckOptions,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<Vec<Checked>, Diagnostic> {
    let texts = [before, after].map(|input| normalize(input.text));
    let inputs = [Input { text: &texts[0], ..before }, Input { text: &texts[1], ..after }];
    let open = |side: usize| {
        MirFile::open(inputs[side].text, &options.target)
            .map_err(|error| inputs[side].describe(error))
    };
    let files = [open(0)?, open(1)?];
    let mut pairs = pairs(&files);
    if let Some(unknown) =
        options.functions.iter().find(|name| pairs.iter().all(|(known, _)| known != name))
    {
        let cause =
            lanefold_target::UnknownName::new("function", unknown, pairs.iter().map(|pair| pair.0));
        return Err(inputs[0].describe(Error::new(0, cause)));
    } else if pairs.is_empty() {
        return Err(inputs[0].describe(Error::new(0, "neither file has a machine function")));
    }
    pairs.retain(|(name, _)| {
        options.functions.is_empty() || options.functions.iter().any(|wanted| wanted == name)
    });

    let bytes = |numbers: &[Option<usize>; 2]| -> usize {
        files
            .iter()
            .zip(numbers)
            .filter_map(|(file, number)| Some(file.function_bytes((*number)?)))
            .sum()
    };
    let sizes: Vec<_> = pairs.iter().map(|(_, numbers)| bytes(numbers)).collect();
    let total = sizes.iter().sum();
    let work: Vec<_> = sizes.iter().map(|size| size * COST).collect();
    parallel::try_map(&work, options.threads, |pair| {
        let ((name, numbers), start) = (pairs[pair], Instant::now());
        let read = |side: usize| {
            numbers[side].map(|number| inputs[side].read(&files[side], number)).transpose()
        };
        let checked = match [read(0)?, read(1)?] {
            [Some(old), Some(new)] => {
                let versions = [(inputs[0], &old), (inputs[1], &new)]
                    .map(|(input, function)| Version { input, function });
                Checked::new(
                    versions,
                    Some(&options.target),
                    lanefold_check::check(&old, &new, &options.limits),
                )
            }
            [old, _] => Checked {
                function: name.to_owned(),
                time: None,
                finding: Finding::Missing {
                    file: inputs[usize::from(old.is_some())].file.to_owned(),
                },
            },
        };
        progress(sizes[pair], total);
        Ok(Checked { time: options.measure_times.then(|| start.elapsed()), ..checked })
    })
}
