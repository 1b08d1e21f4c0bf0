//! Lets one command at a time use a checkout's binaries and its last run.

use std::fs::{self, File, TryLockError};
use std::thread;

use crate::error::{AtPath, Result};
use crate::policy::{SCRATCH_PREFIX, Workspace};
use crate::process;

/// A lock on the ledger's directory. Without it, one run's build would replace the binaries of
/// another, and their tests would meet on the same files.
pub struct Lock {
    _directory: File,
}

impl Lock {
    /// Waits for the lock, as Cargo does for its own.
    pub fn take(workspace: &Workspace) -> Result<Self> {
        let path = workspace.ledger_dir();
        fs::create_dir_all(&path).at(&path)?;
        let directory = File::open(&path).at(&path)?;
        let is_held = |file: &File| matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if is_held(&directory) {
            eprintln!("{:>12} for another run in this checkout", "Waiting");
            while is_held(&directory) {
                process::check_interrupt()?;
                thread::sleep(process::POLL);
            }
        }
        // A run that was killed has left its private directories.
        for child in fs::read_dir(&path).at(&path)?.flatten() {
            let is_scratch = child
                .file_name()
                .to_string_lossy()
                .starts_with(SCRATCH_PREFIX);
            if is_scratch && !File::open(child.path()).is_ok_and(|it| is_held(&it)) {
                let _ = fs::remove_dir_all(child.path());
            }
        }
        Ok(Self {
            _directory: directory,
        })
    }
}
