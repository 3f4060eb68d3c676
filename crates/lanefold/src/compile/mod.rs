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
    let read = |path: &Path| fs::read(path).map_err(Error::cannot("read the compiler's output"));
    let run = |job: &Job, kind, name, observe: Option<&(dyn Fn(Rewrite) + Sync)>| {
        let path = folder.path().join(name);
        let serve = |connection| options.pipeline.serve(connection, observe);
        let logs = job.run(plugin, kind, &path, serve)?;
        Ok::<_, Error>((read(&path)?, logs.into_iter().flatten().collect()))
    };
    let quiet = Job { is_quiet: true, ..job.clone() };
    thread::scope(|scope| {
        let stock = options.report.then(|| {
            scope.spawn(|| {
                let path = folder.path().join("stock.s");
                quiet.run_stock(FileType::Assembly, &path).and_then(|()| read(&path))
            })
        });
        let (compiled, review) = match options.check {
            None => (run(job, options.file_type, "output", None), None),
            Some(ReviewOptions { limits, threads }) => {
                let judge = |mut rewrite: Rewrite| rewrite.review(&limits).0;
                let (compiled, review) = alongside(threads, judge, |submit| {
                    run(job, options.file_type, "output", Some(submit))
                });
                (compiled, Some(review))
            }
        };
        let (output, logs) = compiled?;
        let Some(stock) = stock else { return Ok(Compiled { output, logs, report: None, review }) };
        let assembly = match options.file_type {
            FileType::Assembly => output.clone(),
            FileType::Object => run(&quiet, FileType::Assembly, "ours.s", None)?.0,
        };
        let stock = stock.join().expect("running a compiler does not panic")?;
        let [stock, ours] = [&stock, &assembly].map(|text| String::from_utf8_lossy(text));
        Ok(Compiled { report: Some(usage::compare(&stock, &ours, &logs)), output, logs, review })
    })
}
