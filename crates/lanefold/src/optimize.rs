//! From the text of a file to the text of the optimized file.

use std::borrow::Cow;
use std::num::NonZero;
use std::{fmt, io};

use lanefold_check::Limits;
use lanefold_mir::{
    CodeSize, Error, Function, MirFile, Style, TargetFlags, normalize, print_instruction, verify,
};
use lanefold_opt::{Log, Pass, Settings};

use crate::{Diagnostic, Finding, Input, PassCheck, parallel};

/// What [`optimize`] should do.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The GPU, where the file does not name its own.
    pub target: TargetFlags,
    /// The passes, in order. With `None`, each function gets [those for its
    /// stage](Pass::pipeline_for).
    pub passes: Option<Vec<Pass>>,
    /// What flags change about the passes.
    pub settings: Settings,
    /// Verify after each pass too. The input is always verified.
    pub verify_each: bool,
    /// Check what each pass does, within these limits. A difference is then an error.
    pub check: Option<Limits>,
    /// How functions are printed.
    pub style: Style,
    /// Print nothing, as with `-filetype=null`.
    pub discard_output: bool,
    /// Fill in each function's [`sizes`](FunctionReport::sizes), and what each rule saved.
    pub measure_sizes: bool,
    /// Keep each [`Change`](crate::Change) in the functions' logs.
    pub keep_changes: bool,
    /// The most threads to use; by default, one for each core. The result is the same for any
    /// number.
    pub threads: Option<NonZero<usize>>,
}

/// What happened to one function.
#[derive(Clone, Debug)]
pub struct FunctionReport {
    /// Its name.
    pub name: String,
    /// The rules that fired.
    pub log: Log,
    /// The verdict on each pass that changed it, if they were checked.
    pub checks: Vec<PassCheck>,
    /// Its size before and after, if they were measured.
    pub sizes: Option<[CodeSize; 2]>,
}

/// An optimized file. It displays as its MIR text.
#[derive(Clone, Debug)]
pub struct Optimized<'s> {
    pieces: Vec<Cow<'s, str>>,
    pub(crate) file: String,
    /// The input, without carriage returns or a byte-order mark; the offsets of changes refer to
    /// it.
    pub(crate) source: Cow<'s, str>,
    /// One report for each function, in order.
    pub functions: Vec<FunctionReport>,
}

impl Optimized<'_> {
    /// Writes the MIR text, without first joining its pieces in memory.
    pub fn write_to(&self, mut out: impl io::Write) -> io::Result<()> {
        let mut slices: Vec<_> =
            self.pieces.iter().map(|piece| io::IoSlice::new(piece.as_bytes())).collect();
        let mut left = &mut slices[..];
        while left.iter().any(|slice| !slice.is_empty()) {
            match out.write_vectored(left) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => io::IoSlice::advance_slices(&mut left, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        out.flush()
    }
}

impl fmt::Display for Optimized<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.pieces.iter().try_for_each(|piece| f.write_str(piece))
    }
}

/// Reads, verifies, optimizes and prints each function of the MIR text `source`.
///
/// `file` names it in messages. If several functions are at fault, the error is that of the first.
pub fn optimize<'s>(
    file: &str,
    source: &'s str,
    options: &'s Options,
) -> Result<Optimized<'s>, Diagnostic> {
    let source = normalize(source);
    let (pieces, functions) = match &source {
        Cow::Borrowed(text) => optimize_text(file, text, options)?,
        Cow::Owned(text) => {
            let (pieces, functions) = optimize_text(file, text, options)?;
            (vec![pieces.concat().into()], functions)
        }
    };
    Ok(Optimized { pieces, file: file.to_owned(), source, functions })
}

fn optimize_text<'s>(
    name: &str,
    source: &'s str,
    options: &'s Options,
) -> Result<(Vec<Cow<'s, str>>, Vec<FunctionReport>), Diagnostic> {
    let describe = |error| Diagnostic::of_mir(name, source, error);
    let file = MirFile::open(source, &options.target).map_err(describe)?;
    let cost = if options.check.is_some() { crate::check::COST } else { 1 };
    let sizes: Vec<_> =
        (0..file.function_names().len()).map(|number| cost * file.function_bytes(number)).collect();
    let results = parallel::try_map(&sizes, options.threads, |number| {
        let mut document = file.read_function(number)?;
        let report =
            optimize_function(&mut document.function, Input { file: name, text: source }, options)?;
        let mut text = String::new();
        if !options.discard_output {
            document.print(&mut text, options.style);
        }
        Ok((Cow::from(text), report))
    });
    let mut pieces = if options.discard_output { Vec::new() } else { file.print_module(name) };
    let (texts, reports): (Vec<_>, _) = results.map_err(describe)?.into_iter().unzip();
    pieces.extend(texts);
    Ok((pieces, reports))
}

fn optimize_function(
    function: &mut Function,
    input: Input,
    options: &Options,
) -> Result<FunctionReport, Error> {
    let passes = match verify(function) {
        Ok(()) => options.passes.as_deref().unwrap_or_else(|| Pass::pipeline_for(function)),
        // It says itself that it is not valid, and no rule can be trusted on such code.
        Err(_) if function.environment.properties.skips_verification => &[],
        Err(fault) => return Err(fault.locate(input.text)),
    };
    let before = options.measure_sizes.then(|| CodeSize::of(function));
    let mut log = Log::new(options.keep_changes).measuring(options.measure_sizes);
    let mut checks = Vec::new();
    for &pass in passes {
        let start = function.blocks().next().map(|entry| function[entry].source);
        if let Some((at, cause)) = start.zip(pass.wrong_stage(function)) {
            return Err(Error::new(at, cause));
        }
        function.forget_edits();
        let original = options.check.map(|limits| (function.clone(), limits));
        let has_changed = pass.run_with(function, &mut log, options.settings);
        if let Some(inst) = pass.left_unlowered(function) {
            let cause = format_args!(
                "{} cannot be lowered here: it needs virtual scalar masks of the wave's size, \
                 must lead to the successors of its block, and must not be in a bundle or follow a branch",
                function.opcode(inst)
            );
            return Err(Error::new(function.source_of(inst), cause));
        }
        if has_changed && (options.verify_each || original.is_some()) {
            verify(function).map_err(|fault| {
                let made = fault
                    .inst
                    .map(|inst| format!(", in `{}`", print_instruction(function, inst)))
                    .unwrap_or_default();
                Error::new(
                    fault.source_offset(),
                    format_args!(
                        "{pass} left invalid code, which is a bug in lanefold: {}{made}",
                        fault.cause
                    ),
                )
            })?;
        }
        if let Some((original, limits)) = original.filter(|_| has_changed) {
            let check =
                PassCheck::new(input, [&original, function], pass, options.settings, &limits);
            if let Finding::Differs(_) = check.checked.finding {
                let at = check.culprit.as_ref().map(|change| change.source_offset).or(start);
                return Err(Error::new(at.unwrap_or(0), check));
            }
            checks.push(check);
        }
    }
    Ok(FunctionReport {
        name: function.name.clone(),
        log,
        checks,
        sizes: before.map(|before| [before, CodeSize::of(function)]),
    })
}
