//! A progress bar on a terminal, for work that turns out to be long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(400);

/// It is taken off the screen when it is dropped.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(activity: &'static str) -> Progress {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {elapsed}");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Progress(bar.with_message(activity).with_finish(ProgressFinish::AndClear))
    }

    /// For work whose whole is not known.
    pub fn counting(what: &'static str) -> Progress {
        let style = ProgressStyle::with_template("{pos} {msg}, {elapsed}");
        let progress = Progress::new(what);
        progress.0.set_style(style.expect("the template is valid"));
        progress
    }

    /// Adds one to a [count](Self::counting).
    pub fn count(&self) {
        self.advance(1, usize::MAX);
    }

    /// Adds `done` to the part of `total` that is done.
    pub fn advance(&self, done: usize, total: usize) {
        if self.0.is_hidden() && self.0.elapsed() >= PATIENCE {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.set_length(total as u64);
        self.0.inc(done as u64);
    }
}
