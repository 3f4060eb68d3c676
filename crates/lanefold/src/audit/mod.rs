//! Checking LLVM's own peephole passes, inside a compile that is otherwise stock.

mod case;
mod reduce;
mod reproducer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lanefold_check::Verdict;
use lanefold_llvm::{Connection, Error, FileType, Hook, Job, Reach, Result, Side, Stated};

use crate::compile::alongside;
use crate::{Review, ReviewOptions, Rewrite};
use reproducer::Reproducers;

/// The passes of LLVM's that are checked.
pub const AUDITED_PASSES: [&str; 7] = [
    "si-fold-operands",
    "si-peephole-sdwa",
    "si-shrink-instructions",
    "si-lower-control-flow",
    "si-optimize-exec-masking-pre-ra",
    "si-optimize-exec-masking",
    "si-pre-emit-peephole",
];

/// What [`audit`] should do.
#[derive(Clone, Debug)]
pub struct AuditOptions {
    /// How each run of a pass is checked.
    pub review: ReviewOptions,
    /// The folder for reproducers. It is made when the first is saved.
    pub reproducers: PathBuf,
    /// The time for cutting one reproducer down.
    pub reduce_time: Duration,
}

/// Compiles `job` with LLVM's own passes, and checks each run of the [`AUDITED_PASSES`].
///
/// `progress` is called from any thread after each check.
pub fn audit(
    job: &Job,
    plugin: &Path,
    options: &AuditOptions,
    progress: &(dyn Fn() + Sync),
) -> Result<Review> {
    let reproducers = Reproducers::new(job, options);
    let judge = |(mut rewrite, stated): (Rewrite, Arc<Stated>)| {
        let (mut reviewed, verdict) = rewrite.review(&options.review.limits);
        if let Verdict::Differs(example) = verdict {
            let saved = reproducers.make(rewrite, &stated, &example);
            reviewed.reproducer =
                Some(saved.map_err(|cause| cause.to_string()).map(|(path, finding)| {
                    reviewed.checked.finding = finding;
                    path
                }));
        }
        progress();
        reviewed
    };
    let folder = tempfile::tempdir().map_err(Error::cannot("make a temporary folder"))?;
    let output = folder.path().join("output");
    let (compiled, review) = alongside(options.review.threads, judge, |submit| {
        job.run(plugin, FileType::Assembly, &output, |connection| watch(connection, submit))
    });
    compiled.map(|_| review)
}

fn watch(mut connection: Connection, submit: &dyn Fn((Rewrite, Arc<Stated>))) -> Result<()> {
    let around = |pass| {
        [Side::Before, Side::After].map(|side| Hook {
            pass,
            instance: None,
            side,
            title: "audit".into(),
            reach: Reach::Nothing,
            is_optional: false,
        })
    };
    let hooks = AUDITED_PASSES.map(around);
    let hooks = hooks.as_flattened();
    connection.install(hooks)?;

    let mut earlier = None;
    while let Some(visit) = connection.next_visit()? {
        connection.answer(&visit)?;
        for &(number, instance) in &visit.hooks {
            let function = visit.function.clone();
            match earlier.take() {
                None => earlier = Some((function, visit.stated.clone())),
                Some((before, stated)) => {
                    let pass = hooks[number].pass.into();
                    submit((Rewrite { pass, instance, before, after: function }, stated));
                }
            }
        }
    }
    Ok(())
}
