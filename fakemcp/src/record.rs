//! The record of what a server received: lines of `PID EVENT [DETAIL]`.
//!
//! Each line is one append, so several processes can share a file and `kill -9` loses nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process;

/// Something that happened to a server process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Start,
    /// A line of input, as it arrived.
    Received(String),
    /// The head of an HTTP request, as JSON: its `verb`, `path`, `headers` and MCP `method`.
    Http(String),
    /// The client closed an HTTP request before its response.
    HangUp,
    EndOfInput,
    /// A signal, by a name such as `SIGTERM`.
    Signal(String),
    /// The process exited by itself, with this code.
    Exit(u8),
}

/// One line of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub pid: u32,
    pub event: Event,
}

pub(crate) struct Recorder(File);

impl Recorder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(path)?;
        Ok(Self(file))
    }

    pub(crate) fn append(&self, event: &Event) -> io::Result<()> {
        let pid = process::id();
        let line = match event {
            Event::Start => format!("{pid} start\n"),
            Event::Received(line) => format!("{pid} received {line}\n"),
            Event::Http(head) => format!("{pid} http {head}\n"),
            Event::HangUp => format!("{pid} hang-up\n"),
            Event::EndOfInput => format!("{pid} end-of-input\n"),
            Event::Signal(name) => format!("{pid} signal {name}\n"),
            Event::Exit(code) => format!("{pid} exit {code}\n"),
        };
        (&self.0).write_all(line.as_bytes())
    }
}

/// Reads a record, leaving out a last line that is still being written.
pub fn read(path: &Path) -> io::Result<Vec<Entry>> {
    let bytes = fs::read(path)?;
    String::from_utf8_lossy(&bytes)
        .split_inclusive('\n')
        .filter_map(|line| line.strip_suffix('\n'))
        .map(|line| parse(line).ok_or_else(|| io::Error::other(format!("bad record: {line:.80}"))))
        .collect()
}

fn parse(line: &str) -> Option<Entry> {
    let mut fields = line.splitn(3, ' ');
    let pid = fields.next()?.parse().ok()?;
    let event = match fields.next()? {
        "start" => Event::Start,
        "received" => Event::Received(fields.next()?.to_owned()),
        "http" => Event::Http(fields.next()?.to_owned()),
        "hang-up" => Event::HangUp,
        "end-of-input" => Event::EndOfInput,
        "signal" => Event::Signal(fields.next()?.to_owned()),
        "exit" => Event::Exit(fields.next()?.parse().ok()?),
        _ => return None,
    };
    Some(Entry { pid, event })
}
