//! Looks for changes in the files that a config depends on, one of which may be on a slow disk.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use mcpx_config::Watched;
use mcpx_wire::blocking;

/// The longest wait for a check. After a slower one, none is waited for until one is quick again.
const PATIENCE: Duration = Duration::from_millis(500);
/// The wait on the serving thread, within which most checks end.
const MOMENT: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(crate) struct FileCheck {
    /// The watched files, if there are any.
    files: Option<Mutex<Watched>>,
    has_changed: AtomicBool,
    is_slow: AtomicBool,
    is_under_way: AtomicBool,
}

impl FileCheck {
    pub(crate) fn new(files: Watched) -> Arc<Self> {
        Arc::new(Self {
            files: (!files.is_empty()).then(|| Mutex::new(files)),
            ..Self::default()
        })
    }

    /// Looks at the files now, unless their disk is slow, when a later request learns the outcome.
    pub(crate) fn run(self: &Arc<Self>) {
        let is_slow = self.is_slow.load(Ordering::SeqCst);
        if self.files.is_none() || (self.is_under_way.swap(true, Ordering::SeqCst) && is_slow) {
            return;
        }
        let (check, (finished, outcome)) = (self.clone(), mpsc::channel());
        tokio::task::spawn_blocking(move || {
            let began = Instant::now();
            if let Some(files) = &check.files {
                let mut files = files.lock().unwrap();
                let has_changed = files.has_changed();
                check.has_changed.fetch_or(has_changed, Ordering::SeqCst);
            }
            let was_slow = began.elapsed() > PATIENCE;
            check.is_slow.store(was_slow, Ordering::SeqCst);
            check.is_under_way.store(false, Ordering::SeqCst);
            let _ = finished.send(());
        });
        if !is_slow
            && outcome.recv_timeout(MOMENT).is_err()
            && blocking::run(|| outcome.recv_timeout(PATIENCE)).is_err()
        {
            self.is_slow.store(true, Ordering::SeqCst);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_none()
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.has_changed.load(Ordering::SeqCst)
    }

    /// As `has_changed`, once for each change.
    pub(crate) fn take_change(&self) -> bool {
        self.has_changed.swap(false, Ordering::SeqCst)
    }
}
