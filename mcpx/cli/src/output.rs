//! Results go to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use serde::Serialize;

use crate::error::{Error, Result};

const MAX_SUMMARY_CHARS: usize = 100;

/// A reader that has gone, as `head` does, is no failure.
pub(crate) fn write(bytes: &[u8]) -> Result {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::cannot("write the result")(error))
        }
        _ => Ok(()),
    }
}

/// Prints text, and ends its last line.
pub(crate) fn print(mut text: String) -> Result {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    write(text.as_bytes())
}

pub(crate) fn print_json(value: &impl Serialize) -> Result {
    print(serde_json::to_string(value).expect("every key is a string"))
}

pub(crate) fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub(crate) fn warn(message: impl Display) {
    note(format!("mcpx: warning: {message}"));
}

/// Lines up columns. Servers write the cells, so their control characters become spaces.
pub(crate) fn table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let mut widths = [0; COLUMNS];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let mut text = String::new();
    for row in &rows {
        let padded = row.iter().zip(widths).map(|(cell, width)| {
            cell.replace(char::is_control, " ") + &" ".repeat(width - cell.chars().count() + 2)
        });
        text += padded.collect::<String>().trim_end();
        text.push('\n');
    }
    text
}

/// The start of a description's first line.
pub(crate) fn summary(description: &str) -> String {
    let line = description.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_SUMMARY_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
