//! Compiling IR or source with lanefold's passes inside llc or clang.

mod pipeline;
mod review;
mod usage;

use std::collections::HashMap;
use std::path::Path;
use std::{fs, thread};

use lanefold_llvm::{Error, FileType, Job, Result};
use lanefold_opt::Log;

pub use pipeline::Pipeline;
pub(crate) use review::alongside;
pub use review::{Review, ReviewOptions, Reviewed, Rewrite};

/// What [`compile`] should do.
#[derive(Clone, Debug)]
pub struct CompileOptions {
    /// What to write.
    pub file_type: FileType,
    /// The passes.
    pub pipeline: Pipeline,
    /// Compile with stock LLVM too, and fill in the [`report`](Compiled::report).
    pub report: bool,
    /// Check each rewrite, and fill in the [`review`](Compiled::review).
    pub check: Option<ReviewOptions>,
}

/// The result of a compile.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The assembly or the object.
    pub output: Vec<u8>,
    /// The rules that fired in each function, by its name.
    pub logs: HashMap<String, Log>,
    /// A table for each function, against stock LLVM.
    pub report: Option<String>,
    /// The verdicts. If one is a difference, the output is wrong.
    pub review: Option<Review>,
}

/// Runs `job` with the plugin at `plugin`.
pub fn compile(job: &Job, plugin: &Path, options: &CompileOptions) -> Result<Compiled> {
    let folder = tempfile::tempdir().map_err(Error::cannot("make a temporary folder"))?;
    let path = |by: &str, kind| folder.path().join(format!("{by}.{kind:?}"));
    let read = |path| fs::read(path).map_err(Error::cannot("read the compiler's output"));
    let run = |job: &Job, kind, observe: Option<&dyn Fn(Rewrite)>| {
        let serve = |connection| options.pipeline.serve(connection, observe);
        job.run(plugin, kind, &path("ours", kind), serve)
    };

    let (logs, review) = match options.check {
        None => (run(job, options.file_type, None), None),
        Some(ReviewOptions { limits, threads }) => {
            let judge = |mut rewrite: Rewrite| rewrite.review(&limits).0;
            let (logs, review) =
                alongside(threads, judge, |submit| run(job, options.file_type, Some(submit)));
            (logs, Some(review))
        }
    };
    let logs = logs?.into_iter().flatten().collect();

    let report = || {
        let quiet = Job { is_quiet: true, ..job.clone() };
        let mut kinds = [FileType::Assembly, FileType::Object].into_iter();
        thread::scope(|scope| {
            let other_kinds = kinds.clone().filter(|kind| *kind != options.file_type);
            let ours = scope.spawn(|| {
                other_kinds.into_iter().try_for_each(|kind| run(&quiet, kind, None).map(drop))
            });
            kinds.try_for_each(|kind| quiet.run_stock(kind, &path("stock", kind)))?;
            ours.join().expect("running a compiler does not panic")
        })?;
        let built = |by| {
            let assembly = String::from_utf8_lossy(&read(path(by, FileType::Assembly))?).into();
            let sizes = job.llvm.symbol_sizes(&path(by, FileType::Object))?;
            Ok(usage::Built { assembly, sizes })
        };
        Ok(usage::compare(&built("stock")?, &built("ours")?, &logs))
    };
    let report = options.report.then(report).transpose()?;
    Ok(Compiled { output: read(path("ours", options.file_type))?, logs, report, review })
}
