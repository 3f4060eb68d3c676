//! Spreading the functions of a file over threads.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// The input that makes one more thread worth starting.
const BYTES_PER_THREAD: usize = 160 << 10;

/// `limit`, or without one the number of cores.
pub(crate) fn most_threads(limit: Option<NonZero<usize>>) -> usize {
    limit.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

/// Runs `job` on the number of each entry of `sizes`. Gives the results in order, or the error of
/// the first that fails.
///
/// The calling thread works too, and none is started for a small input: a pool's start-up would
/// take longer than the whole job.
pub(crate) fn try_map<T: Send, E: Send>(
    sizes: &[usize],
    limit: Option<NonZero<usize>>,
    job: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let beside_largest = sizes.iter().sum::<usize>() - sizes.iter().max().unwrap_or(&0);
    let wanted = (1 + beside_largest / BYTES_PER_THREAD).min(sizes.len());
    let threads = if wanted > 1 { wanted.min(most_threads(limit)) } else { 1 };

    // Sizes are rounded so that jobs are mostly in order, and one failure cancels most of the rest.
    let mut largest_first: Vec<usize> = (0..sizes.len()).collect();
    largest_first.sort_by_key(|&number| Reverse(sizes[number].checked_ilog2()));
    let (next, first_failed) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    let run = |&number: &usize| {
        let result = (number < first_failed.load(Ordering::Relaxed)).then(|| job(number))?;
        if result.is_err() {
            first_failed.fetch_min(number, Ordering::Relaxed);
        }
        Some((number, result))
    };
    let work = || -> Vec<_> {
        let taken = std::iter::from_fn(|| largest_first.get(next.fetch_add(1, Ordering::Relaxed)));
        taken.filter_map(run).collect()
    };
    let mut results = thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
