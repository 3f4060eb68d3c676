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

#[cfg(test)]
mod tests {
    use lanefold_llvm::{Language, Llvm};
    use lanefold_mir::TargetFlags;

    use super::case::Case;
    use super::*;

    /// A bug may lie in any pass, so a function must stand alone at every stage.
    #[test]
    #[ignore = "needs LLVM 22"]
    fn llc_runs_each_pass_on_each_function_as_a_case() {
        let llvm = Llvm::find(None).unwrap();
        let plugin = llvm.plugin(Path::new("unused")).unwrap();
        let output = tempfile::NamedTempFile::new().unwrap();
        for cpu in ["gfx900", "gfx1100"] {
            let job = Job {
                llvm: llvm.clone(),
                input: Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("../../tests/compile/everything.cl"),
                language: Language::OpenCl,
                target: TargetFlags { cpu: cpu.into(), ..TargetFlags::default() },
                flags: vec!["-nogpulib".into(), "-g".into()],
                is_quiet: true,
            };
            let refusals = std::sync::Mutex::new(Vec::new());
            let stand_alone = |(Rewrite { pass, before, .. }, stated): (Rewrite, Arc<Stated>)| {
                let case = Case::new(before, &stated);
                let (mir, target) = (case.to_mir(), reproducer::target_of(&case));
                let options =
                    crate::Options { target, passes: Some(Vec::new()), ..Default::default() };
                let ours =
                    crate::optimize(&pass, &mir, &options).err().map(|cause| cause.render(false));
                let theirs = llvm.run_pass(&pass, &case.target_flags(), &mir).err();
                refusals
                    .lock()
                    .unwrap()
                    .extend(ours.into_iter().chain(theirs.map(|cause| cause.to_string())));
            };
            job.run(&plugin, FileType::Assembly, output.path(), |connection| {
                watch(connection, &stand_alone)
            })
            .unwrap();
            let refusals = refusals.into_inner().unwrap();
            assert!(refusals.is_empty(), "{cpu}: {}", refusals.join("\n"));
        }
    }
}
