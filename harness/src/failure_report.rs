//! The logs that a failed test prints before its world is removed.

use std::fs;
use std::path::Path;

use crate::layout::files_ending;

const LAST_LINES: usize = 40;

/// Prints the end of each daemon log, and of each fake server's record.
pub(crate) fn print(root: &Path) {
    let files = [".log", ".record"].map(|suffix| files_ending(root, suffix));
    for path in files.concat() {
        let bytes = fs::read(&path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        eprintln!("---- {} ----", path.display());
        for line in &lines[lines.len().saturating_sub(LAST_LINES)..] {
            eprintln!("{line:.400}");
        }
    }
}
