//! Prints results to stdout and everything else to stderr, and formats text for both.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use mcpx_wire::{Rule, rule};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, Result};

/// Replaces the control characters in what is printed to a terminal.
pub(crate) const INERT_ON_TERMINAL: Rule = rule!("output.inert-on-terminal");

const MAX_SUMMARY_CHARS: usize = 100;

static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
static HAS_PRINTED: AtomicBool = AtomicBool::new(false);
static HAS_LOST_READER: AtomicBool = AtomicBool::new(false);

pub(crate) fn has_printed() -> bool {
    HAS_PRINTED.load(Ordering::Relaxed)
}

pub(crate) fn has_lost_reader() -> bool {
    HAS_LOST_READER.load(Ordering::Relaxed)
}

/// Writes to stdout. A reader that has gone, as `head` does, is no failure.
pub(crate) fn write(bytes: &[u8]) -> Result {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    // A terminal would act on a server's escape sequences. A pipe or a file gets the exact bytes.
    let is_plain = |byte: &u8| byte.is_ascii_graphic() || b" \n\t".contains(byte);
    let is_unsafe = !bytes.iter().all(is_plain) && io::stdout().is_terminal();
    let bytes = match INERT_ON_TERMINAL.refuses(is_unsafe) {
        true => &inert(&String::from_utf8_lossy(bytes)).into_bytes(),
        false => bytes,
    };
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::cannot("write the result")(error))
        }
        written => {
            HAS_LOST_READER.store(written.is_err(), Ordering::Relaxed);
            Ok(())
        }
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

/// Prints a result as JSON or as text, as `--json` chooses.
pub(crate) fn show<T: Serialize>(
    is_json: bool,
    value: &T,
    text: impl FnOnce(&T) -> String,
) -> Result {
    match is_json {
        true => print_json(value),
        false => print(text(value)),
    }
}

pub(crate) fn document(is_json: bool, text: String) -> Result {
    show(is_json, &serde_json::json!({ "text": text }), |_| text)
}

pub(crate) fn write_stderr(text: &str) {
    let _ = io::stderr().write_all(inert(text).as_bytes());
}

/// Prints a line to stderr.
pub(crate) fn note(message: impl Display) {
    write_stderr(&format!("{message}\n"));
}

/// Whether a terminal would act on a character: a control, or one that reorders text.
fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with each character that a terminal would act on replaced.
pub(crate) fn inert(text: &str) -> String {
    let is_replaced = |character| is_active(character) && !matches!(character, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_replaced, "\u{fffd}")
}

/// The text, quoted as one word of a command that a user may paste.
pub(crate) fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./=".contains(letter);
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    let escaped = text.replace(is_active, "\u{fffd}").replace('\'', r"'\''");
    format!("'{escaped}'")
}

pub(crate) fn warn(message: impl Display) {
    note(format!("mcpx: warning: {message}"));
}

/// Prints a warning unless it was printed before, as each response may repeat one.
pub(crate) fn warn_once(message: impl Display) {
    if WARNED.lock().unwrap().insert(message.to_string()) {
        warn(message);
    }
}

/// Lines up columns. Servers write the cells, so their control characters become spaces.
pub(crate) fn table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    let clean = |row: [String; COLUMNS]| row.map(|cell| cell.replace(is_active, " "));
    let rows: Vec<_> = rows.into_iter().map(clean).collect();
    let mut widths = [0; COLUMNS];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().zip(widths);
        let padded =
            cells.map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width() + 2));
        text += padded.collect::<String>().trim_end();
        text.push('\n');
    }
    text
}

/// A table under a row of titles.
pub(crate) fn titled_table<T, const COLUMNS: usize>(
    titles: [&str; COLUMNS],
    rows: &[T],
    cells: impl Fn(&T) -> [String; COLUMNS],
) -> String {
    table(std::iter::once(titles.map(str::to_owned)).chain(rows.iter().map(cells)))
}

/// The start of a description's first line.
pub(crate) fn summary(description: &str) -> String {
    let line = description.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(MAX_SUMMARY_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// A time in RFC 3339, moved to this machine's zone.
pub(crate) fn local_time(time: &str) -> String {
    let Ok(instant) = time.parse::<Timestamp>() else {
        return time.to_owned();
    };
    let offset = TimeZone::system().to_offset(instant);
    format!("{:.3}", instant.display_with_offset(offset))
}

pub(crate) fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_after_wide_and_combining_characters() {
        let rows = [["日本語", "a"], ["cafe\u{301}", "b"], ["\u{1b}x", "c"]];
        let text = table(rows.map(|row| row.map(str::to_owned)));
        assert_eq!(text, "日本語  a\ncafe\u{301}    b\n x      c\n");
    }
}
