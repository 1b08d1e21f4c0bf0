//! Shows how far proof has come: a bar on a terminal, and a line now and then in a log.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::format::Confinement;
use crate::render::escape::terminal;

const LOG_INTERVAL: Duration = Duration::from_secs(5);

/// Most targets are settled late, so the bar counts the visits of the present wave.
pub(super) struct Progress {
    bar: ProgressBar,
    targets: usize,
    last_logged: Mutex<Instant>,
}

impl Progress {
    pub(super) fn start(targets: usize, workers: usize, confinement: Confinement) -> Self {
        eprintln!(
            "{:>12} {targets} entries and facets, by switching each off, {workers} at a time ({confinement})",
            "Proving"
        );
        let template = "     Proving [{elapsed_precise}] {bar:20} {pos}/{len} {prefix} {wide_msg}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Self {
            bar: ProgressBar::new(0).with_style(style),
            targets,
            last_logged: Mutex::new(Instant::now()),
        }
    }

    pub(super) fn start_wave(&self, number: usize, visits: usize, settled: usize) {
        let left = self.targets - settled;
        self.bar
            .set_prefix(format!("of wave {number} ({left} left to settle)"));
        self.bar.set_position(0);
        self.bar.set_length(visits as u64);
    }

    pub(super) fn note_visit(&self, test: &str) {
        let name = terminal(test);
        self.bar.inc(1);
        let mut last_logged = self
            .last_logged
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if self.bar.is_hidden() && last_logged.elapsed() > LOG_INTERVAL {
            *last_logged = Instant::now();
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or_default());
            let wave = self.bar.prefix();
            eprintln!("{:>12} {done}/{all} {wave} {name}", "Proving");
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
