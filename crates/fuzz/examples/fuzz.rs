//! Long runs of the generator: `cargo fuzz-mir --help`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use indicatif::ProgressBar;
use lanefold_fuzz::{Failure, Subject, generate, reduce, run};
use rayon::prelude::*;

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    /// Check what lanefold's passes make of each program
    Passes,
    /// Change those outputs at random, and look for one that is proved although it differs
    Checker,
    /// Check what llc-22 makes of each program
    Llc,
    /// Print the programs
    Print,
}

/// Tests with random AMDGPU Machine IR.
#[derive(Parser)]
#[command(bin_name = "cargo fuzz-mir")]
struct Arguments {
    #[arg(value_enum, default_value = "passes")]
    task: Task,
    /// How many programs
    #[arg(long, short = 'n', default_value = "10000")]
    count: u32,
    /// The seed of the first; each has the next
    #[arg(long, default_value = "0")]
    seed: u32,
    /// How many failures of each kind and pass to reduce and save, smallest first
    #[arg(long, default_value = "1", value_name = "N")]
    keep: usize,
    /// Save checks that stayed undecided too
    #[arg(long)]
    undecided: bool,
    /// Save failures as they were found
    #[arg(long)]
    no_reduce: bool,
    /// Where to save them
    #[arg(long, default_value = "target/fuzz-failures", value_name = "FOLDER")]
    out: PathBuf,
}

impl Arguments {
    fn save(&self, subject: Subject, failure: &Failure) -> Result<()> {
        let failure =
            if self.no_reduce { failure.clone() } else { reduce(subject, failure.clone()) };
        let name = format!("{}.{}", failure.before.seed, failure.before.passes[0]);
        fs::create_dir_all(&self.out).with_context(|| self.out.display().to_string())?;
        for (side, text) in ["before", "after"].into_iter().zip(failure.files()) {
            let path = self.out.join(format!("{name}.{side}.mir"));
            text.map_or(Ok(()), |text| fs::write(&path, text))
                .with_context(|| path.display().to_string())?;
        }
        println!("{}.before.mir: {}", self.out.join(name).display(), failure.fault);
        Ok(())
    }
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let seeds = u64::from(arguments.seed)..u64::from(arguments.seed) + u64::from(arguments.count);
    let subject = match arguments.task {
        Task::Passes => Subject::Passes,
        Task::Checker => Subject::Checker,
        Task::Llc => Subject::Llc,
        Task::Print => {
            for sample in seeds.map(generate) {
                print!("# {}\n{}", sample.command_line(), sample.text());
            }
            return Ok(ExitCode::SUCCESS);
        }
    };
    let bar = ProgressBar::new(arguments.count.into());
    let tally = run(subject, seeds, &|done| bar.inc(done));
    bar.finish_and_clear();
    print!("{tally}");
    if let (Subject::Passes, Some((rule, count))) =
        (subject, tally.fired.iter().min_by_key(|(_, count)| **count))
    {
        println!("{count:9} firings of the rarest rule, {rule}");
    }

    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    let wanted = if arguments.undecided {
        tally.failures.iter().collect()
    } else {
        Vec::from_iter(tally.faults())
    };
    for failure in wanted {
        kinds
            .entry((failure.fault.kind(), failure.before.passes[0].name()))
            .or_default()
            .push(failure);
    }
    for failures in kinds.values_mut() {
        failures.sort_by_key(|failure| failure.before.size());
        failures.truncate(arguments.keep);
    }
    kinds
        .par_iter()
        .flat_map(|(_, kept)| kept)
        .try_for_each(|kept| arguments.save(subject, kept))?;
    Ok(if tally.faults().next().is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
