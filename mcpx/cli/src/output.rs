//! Results go to stdout, and everything else to stderr.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use mcpx_wire::Rule;
use serde::Serialize;

use crate::error::{Error, Result};

/// Replaces the control characters in what is printed to a terminal.
pub(crate) const INERT_ON_TERMINAL: Rule = Rule("output.inert-on-terminal");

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

/// A reader that has gone, as `head` does, is no failure.
pub(crate) fn write(bytes: &[u8]) -> Result {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    let bytes = &*safe_for(&io::stdout(), bytes);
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

/// The bytes as they are for a pipe or a file. A terminal would act on a server's escape sequences.
pub(crate) fn safe_for<'a>(stream: &impl IsTerminal, bytes: &'a [u8]) -> Cow<'a, [u8]> {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() || b" \n\t".contains(byte);
    match INERT_ON_TERMINAL.refuses(stream.is_terminal() && !bytes.iter().all(is_plain)) {
        true => inert(&String::from_utf8_lossy(bytes)).into_bytes().into(),
        false => bytes.into(),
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
    let _ = writeln!(io::stderr(), "{}", inert(&message.to_string()));
}

/// Whether a terminal would act on it: a control character, or one that reorders text.
fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that a terminal can only show, whoever wrote it.
pub(crate) fn inert(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    text.replace(
        |character| is_active(character) && !matches!(character, '\n' | '\t'),
        "\u{fffd}",
    )
}

/// The text as one word of a command that a user may paste.
pub(crate) fn shell_word(text: &str) -> String {
    if text
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "_-./=".contains(it))
    {
        return text.to_owned();
    }
    format!(
        "'{}'",
        text.replace(is_active, "\u{fffd}").replace('\'', r"'\''")
    )
}

pub(crate) fn warn(message: impl Display) {
    note(format!("mcpx: warning: {message}"));
}

/// For a warning that a command and each answer of its daemon may all give.
pub(crate) fn warn_once(message: impl Display) {
    if WARNED.lock().unwrap().insert(message.to_string()) {
        warn(message);
    }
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
            cell.replace(is_active, " ") + &" ".repeat(width - cell.chars().count() + 2)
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
