//! Shows how far proof has come: a bar on a terminal, and a line now and then in a log.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::format::Target;
use crate::render::escape::terminal;

const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Progress {
    bar: ProgressBar,
    total: usize,
    last_logged: Mutex<Instant>,
}

impl Progress {
    pub(super) fn start(total: usize) -> Self {
        eprintln!(
            "{:>12} {total} entries and facets, by switching each off",
            "Proving"
        );
        let template = "{prefix:>12} [{elapsed_precise}] {bar:30} {pos}/{len} {wide_msg}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Self {
            bar: ProgressBar::new(total as u64)
                .with_style(style)
                .with_prefix("Proving"),
            total,
            last_logged: Mutex::new(Instant::now()),
        }
    }

    pub(super) fn advance(&self, target: &Target) {
        let name = terminal(&target.to_string());
        self.bar.inc(1);
        let mut last_logged = self
            .last_logged
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if self.bar.is_hidden() && last_logged.elapsed() > LOG_INTERVAL {
            *last_logged = Instant::now();
            eprintln!(
                "{:>12} {}/{} {name}",
                "Proving",
                self.bar.position(),
                self.total
            );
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
