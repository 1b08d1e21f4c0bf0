//! Shows how far proof has come: a bar on a terminal, and a line now and then in a log.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::format::Confinement;
use crate::render::escape::terminal;

const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Progress {
    bar: ProgressBar,
    total: u64,
    last_logged: Mutex<Instant>,
}

impl Progress {
    pub(super) fn start(total: usize, confinement: Confinement) -> Self {
        eprintln!(
            "{:>12} {total} entries and facets, by switching each off ({confinement})",
            "Proving"
        );
        let template = "{prefix:>12} [{elapsed_precise}] {bar:30} {pos}/{len} {wide_msg}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Self {
            bar: ProgressBar::new(total as u64)
                .with_style(style)
                .with_prefix("Proving"),
            total: total as u64,
            last_logged: Mutex::new(Instant::now()),
        }
    }

    pub(super) fn set_finished(&self, count: usize) {
        self.bar.set_position(count as u64);
    }

    /// Notes that a test was visited, which is likely to have finished this many targets.
    pub(super) fn note_visit(&self, test: &str, finished: usize) {
        let name = terminal(test);
        self.bar.inc(finished as u64);
        let mut last_logged = self
            .last_logged
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if self.bar.is_hidden() && last_logged.elapsed() > LOG_INTERVAL {
            *last_logged = Instant::now();
            let (done, total) = (self.bar.position().min(self.total), self.total);
            eprintln!("{:>12} {done}/{total} {name}", "Proving");
        }
        self.bar.set_message(name);
    }

    pub(super) fn finish(&self, test_runs: usize) {
        self.bar.finish_and_clear();
        let seconds = self.bar.elapsed().as_secs_f64();
        eprintln!(
            "{:>12} in {seconds:.2}s, with {test_runs} test runs",
            "Proved"
        );
    }
}
