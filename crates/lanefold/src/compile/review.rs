//! Checking the rewrites of a compile while it goes on, and the report of that.

use std::collections::HashMap;
use std::fmt;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use lanefold_check::{Limits, Proof, Verdict};
use lanefold_mir::{Block, Function, Operand};
use serde_json::Value;

use crate::{Checked, Finding, Input, Summary, Version, parallel};

/// What one pass did to one function.
#[derive(Clone, Debug)]
pub struct Rewrite {
    /// The pass, as llc or a [`Pipeline`](crate::Pipeline) names it.
    pub pass: String,
    /// Which of its instances in the pipeline, counted from 0.
    pub instance: u32,
    /// The function before it.
    pub before: Function,
    /// The function after it.
    pub after: Function,
}

/// How the rewrites of a compile are checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReviewOptions {
    /// What each may cost.
    pub limits: Limits,
    /// The most threads to use; by default, one for each core.
    pub threads: Option<NonZero<usize>>,
}

/// The verdict on one run of a pass on a function.
#[derive(Clone, Debug)]
pub struct Reviewed {
    /// The pass.
    pub pass: String,
    /// Which of its instances in the pipeline, counted from 0.
    pub instance: u32,
    /// Whether it changed the code. If not, there was nothing to prove.
    pub has_changed: bool,
    /// The verdict. Where it is not about files, a line is an instruction's place in the function.
    pub checked: Checked,
    /// The path of the reproducer, or why there is none. Only an audit makes them.
    pub reproducer: Option<Result<String, String>>,
}

/// The verdicts of a compile, in order. It displays as those that are not proofs, and then a table
/// by pass.
#[derive(Clone, Debug, Default)]
pub struct Review(pub Vec<Reviewed>);

/// Whether two functions that came from the plugin have the same code.
fn has_same_code(Rewrite { before, after, .. }: &Rewrite) -> bool {
    let is_same = |(old, new): (&Operand, &Operand)| match (*old, *new) {
        (Operand::Global(old), Operand::Global(new))
        | (Operand::Other(_, old), Operand::Other(_, new)) => before.texts[old] == after.texts[new],
        (Operand::Mask(old), Operand::Mask(new)) => before.masks[old].1 == after.masks[new].1,
        (old, new) => old == new,
    };
    let has_same_block = |block: Block| {
        before[block].successors == after[block].successors
            && before.insts(block).count() == after.insts(block).count()
            && before.insts(block).zip(after.insts(block)).all(|(old, new)| {
                let access =
                    |function: &Function, inst| function.trailer(inst).map(|own| own.access);
                let has_same_access = access(before, old) == access(after, new);
                let (old, new) = (before.inst(old), after.inst(new));
                (old.opcode, old.flags, old.operands.len())
                    == (new.opcode, new.flags, new.operands.len())
                    && old.operands.iter().zip(new.operands).all(is_same)
                    && has_same_access
            })
    };
    before.blocks().eq(after.blocks()) && before.blocks().all(has_same_block)
}

impl Rewrite {
    /// Checks it. The verdict names instructions of the two functions.
    pub(crate) fn review(&mut self, limits: &Limits) -> (Reviewed, Verdict) {
        let has_changed = !has_same_code(self);
        // Nothing has verified the two. This has the checker do so, and not judge invalid code.
        self.before.environment.properties.skips_verification = true;
        self.after.environment.properties.skips_verification = true;
        let verdict = match has_changed {
            true => lanefold_check::check(&self.before, &self.after, limits),
            false => Verdict::Proved(Proof::default()),
        };
        // A source offset is an instruction's place, so in this text it is the number of its line.
        let lines = ".".to_owned()
            + &"\n".repeat(self.before.inst_capacity().max(self.after.inst_capacity()));
        let versions = [&self.before, &self.after].map(|function| Version {
            input: Input { file: "instruction", text: &lines },
            function,
        });
        let checked = Checked::new(versions, None, verdict.clone());
        let (pass, instance) = (self.pass.clone(), self.instance);
        (Reviewed { pass, instance, has_changed, checked, reproducer: None }, verdict)
    }
}

/// Runs `compile`, and `judge` on other threads for each item that it submits.
///
/// A submission waits while those threads are busy, so that few functions are in memory at once.
pub(crate) fn alongside<Item: Send, T>(
    threads: Option<NonZero<usize>>,
    judge: impl Fn(Item) -> Reviewed + Sync,
    compile: impl FnOnce(&dyn Fn(Item)) -> T,
) -> (T, Review) {
    let threads = parallel::most_threads(threads);
    let (sender, receiver) = mpsc::sync_channel(threads);
    let verdicts = Mutex::new(Vec::new());
    let result = thread::scope(|scope| {
        // Only the threads hold the receiver, so if they all panic no submission is left waiting.
        for receiver in std::iter::repeat_n(Arc::new(Mutex::new(receiver)), threads) {
            let next = move || receiver.lock().ok()?.recv().ok();
            let (judge, verdicts) = (&judge, &verdicts);
            scope.spawn(move || {
                while let Some((number, item)) = next() {
                    let verdict = judge(item);
                    verdicts.lock().expect("a push does not panic").push((number, verdict));
                }
            });
        }
        let count = AtomicUsize::new(0);
        compile(&move |item| _ = sender.send((count.fetch_add(1, Ordering::Relaxed), item)))
    });
    let mut verdicts = verdicts.into_inner().expect("a push does not panic");
    verdicts.sort_by_key(|(number, _)| *number);
    (result, Review(verdicts.into_iter().map(|(_, verdict)| verdict).collect()))
}

impl Reviewed {
    /// The object that `lanefold audit --json` prints for it.
    pub fn to_json(&self) -> Value {
        let mut object = self.checked.to_json();
        object["pass"] = self.pass.as_str().into();
        object["instance"] = self.instance.into();
        object["changed"] = self.has_changed.into();
        match &self.reproducer {
            Some(Ok(path)) => object["reproducer"] = path.as_str().into(),
            Some(Err(cause)) => object["no_reproducer"] = cause.as_str().into(),
            None => {}
        }
        object
    }
}

impl fmt::Display for Reviewed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.pass)?;
        if self.instance > 0 {
            write!(f, ",{}", self.instance)?;
        }
        write!(f, "\n{}", self.checked)?;
        match &self.reproducer {
            Some(Ok(path)) => write!(f, "\n  the reproducer is {path}"),
            Some(Err(cause)) => write!(f, "\n  there is no reproducer: {cause}"),
            None => Ok(()),
        }
    }
}

impl Review {
    /// The functions, each counted under the worst of its verdicts.
    pub fn summary(&self) -> Summary {
        let rank = |finding: &Finding| match finding {
            Finding::Proved(_) => 0,
            Finding::Undecided { .. } | Finding::Missing { .. } => 1,
            Finding::Differs(_) => 2,
        };
        let mut worst = HashMap::new();
        for Checked { function, finding, .. } in self.0.iter().map(|reviewed| &reviewed.checked) {
            let known = worst.entry(function).or_insert(finding);
            *known = std::cmp::max_by_key(*known, finding, |finding| rank(finding));
        }
        worst.into_values().collect()
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut passes = Vec::new();
        for reviewed in &self.0 {
            if !matches!(reviewed.checked.finding, Finding::Proved(_)) {
                writeln!(f, "{reviewed}\n")?;
            }
            if !passes.contains(&&reviewed.pass) {
                passes.push(&reviewed.pass);
            }
        }
        writeln!(f, "{:<34}unchanged    proved    differ undecided", "pass")?;
        for pass in passes {
            let (changed, unchanged): (Vec<_>, Vec<_>) =
                self.0.iter().filter(|run| run.pass == *pass).partition(|run| run.has_changed);
            let Summary { proved, differ, undecided } =
                changed.iter().map(|run| &run.checked.finding).collect();
            writeln!(
                f,
                "{pass:<33}{:>10}{proved:>10}{differ:>10}{undecided:>10}",
                unchanged.len()
            )?;
        }
        writeln!(f, "functions: {}", self.summary())
    }
}
