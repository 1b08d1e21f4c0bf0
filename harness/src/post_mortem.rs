//! What a failed test prints before its world is removed.

use std::fs;
use std::path::Path;

use crate::layout;

const LAST_LINES: usize = 40;

/// Prints the end of each daemon log, and of each fake server's record.
pub(crate) fn print(root: &Path) {
    for path in layout::logs(root)
        .into_iter()
        .chain(layout::files_ending(root, ".record"))
    {
        let bytes = fs::read(&path).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().collect();
        eprintln!("---- {} ----", path.display());
        for line in &lines[lines.len().saturating_sub(LAST_LINES)..] {
            eprintln!("{line:.400}");
        }
    }
}
