//! Times [`lanefold::optimize`] for `cargo xtask bench`.
//!
//! The arguments are triples of a CPU, a list of passes and a file. It prints the best time for
//! each, in seconds.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use lanefold::{Options, TargetFlags};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    for [cpu, passes, path] in arguments.as_chunks().0 {
        let source = std::fs::read_to_string(path)?;
        let options = Options {
            target: TargetFlags {
                triple: Some("amdgcn-amd-amdhsa".into()),
                cpu: cpu.clone(),
                features: String::new(),
            },
            passes: Some(passes.split(',').map(str::parse).collect::<Result<_, _>>()?),
            verify_each: true,
            ..Options::default()
        };
        let mut best = Duration::MAX;
        for _ in 0..5 {
            let start = Instant::now();
            black_box(lanefold::optimize(path, &source, &options)?);
            best = best.min(start.elapsed());
        }
        println!("{}", best.as_secs_f64());
    }
    Ok(())
}
