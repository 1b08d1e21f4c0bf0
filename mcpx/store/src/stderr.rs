//! Warnings on the daemon's stderr, and the size limit of the file that it goes to.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use jiff::Timestamp;
use mcpx_wire::{Rule, rule};

/// Moves `daemon.log` aside once it is too large.
pub(crate) const STDERR_LIMIT: Rule = rule!("daemon.log-limit");
const MAX_STDERR_BYTES: u64 = 1 << 20;
static STDERR_FILE: OnceLock<PathBuf> = OnceLock::new();

/// Names the file that stderr appends to, which is kept short from then on.
pub fn limit_stderr(file: PathBuf) {
    let _ = STDERR_FILE.set(file);
}

/// Moves the file aside if it has grown too large. Whoever writes to stderr calls this first.
pub fn trim_stderr() {
    if let Some(file) = STDERR_FILE.get()
        && STDERR_LIMIT.refuses(fs::metadata(file).is_ok_and(|log| log.len() > MAX_STDERR_BYTES))
    {
        let _ = fs::copy(file, file.with_added_extension("old"));
        let _ = fs::write(file, "");
    }
}

/// Prints a warning. Unlike `eprintln!`, it does not panic on a full disk.
pub(crate) fn warn(message: &str) {
    trim_stderr();
    // It may quote a server, and stderr may be a terminal.
    let message = message.replace(|it: char| it.is_control() && it != '\n', " ");
    let _ = writeln!(io::stderr(), "{:.0} warning: {message}", Timestamp::now());
}
