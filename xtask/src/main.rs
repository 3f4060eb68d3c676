//! Development tasks: `cargo xtask --help`.

mod bench;
mod corpus;
mod dist;
mod fuzz;
mod growth;
mod kernels;
mod process;
mod savings;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Parser};

/// Development tasks for lanefold.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Regenerate the target tables from LLVM 22 (needs llvm-22-dev and clang-22)
    Tables {
        /// Write nothing, and fail if the checked-in tables differ
        #[arg(long)]
        check: bool,
    },
    /// Build real kernels as LLVM IR (needs apt-get, clang-22, libclc-22 and rocm-device-libs)
    Corpus(CorpusFolder),
    /// Measure lanefold beside llc on the corpus, building it first (also needs llvm-22 and time)
    Bench {
        #[command(flatten)]
        sample: Sample,
        /// Measure only this part
        #[arg(long)]
        only: Option<bench::Part>,
    },
    /// Compile the corpus with the plugin and -verify-machineinstrs
    Verify(Sample),
    /// Time `lanefold compile` against llc -O3 on the corpus
    Cost(Sample),
    /// Audit LLVM's passes on the corpus; verdicts and reproducers go to target/audit
    Audit(Sample),
    /// Compare `lanefold compile --check` with llc -O3 on the corpus, and draw docs/savings.svg
    Savings(Sample),
    /// Time `opt`, `check` and the plugin on made-up inputs of two sizes (needs llvm-22 and time)
    Growth {
        /// Measure only this shape
        shape: Option<String>,
    },
    /// Pack the release archive into target/dist, and try it outside the checkout (needs LLVM 22)
    Dist,
    /// Fuzz with inputs made from the MIR tests (needs cargo-fuzz and the nightly toolchain)
    Fuzz {
        #[arg(value_parser = ["parse", "verify", "optimize"])]
        target: String,
        /// How long to run
        #[arg(long, default_value = "20")]
        minutes: u64,
    },
}

#[derive(Args)]
struct Sample {
    #[command(flatten)]
    corpus: CorpusFolder,
    /// Take every Nth module, for a quick look
    #[arg(long, default_value = "1", value_name = "N")]
    every: std::num::NonZero<usize>,
}

#[derive(Args)]
struct CorpusFolder {
    /// Where the corpus is kept; files that are already there are not made again
    #[arg(long = "corpus", value_name = "FOLDER", default_value_os_t = project_root().join("target/corpus"))]
    path: PathBuf,
}

fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the project")
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Tables { check } => tables::generate(check),
        Task::Corpus(folder) => {
            corpus::build(&folder.path).map(|modules| println!("{} modules", modules.len()))
        }
        Task::Bench { sample: Sample { corpus, every }, only } => {
            bench::run(&corpus.path, every.get(), only)
        }
        Task::Verify(Sample { corpus, every }) => kernels::verify(&corpus.path, every.get()),
        Task::Savings(Sample { corpus, every }) => savings::run(&corpus.path, every.get()),
        Task::Growth { shape } => growth::run(shape.as_deref()),
        Task::Dist => dist::run(),
        Task::Fuzz { target, minutes } => fuzz::run(&target, minutes),
        Task::Cost(Sample { corpus, every }) => kernels::cost(&corpus.path, every.get()),
        Task::Audit(Sample { corpus, every }) => kernels::audit(&corpus.path, every.get()),
    }
}
