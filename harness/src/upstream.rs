//! A fake server in a world: what it has received, and the gates that hold its calls.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use coverage_ledger_probe::testing::setup;
use fakemcp::record::{self, Entry, Event};
use serde_json::Value;

use crate::client::message::Message;
use crate::json::parse_json;
use crate::wait::wait_for;

/// A view of every process that has run one fake's script.
pub struct Upstream {
    directory: PathBuf,
}

impl Upstream {
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    /// The file to give to `fakemcp --script`.
    pub fn script_file(&self) -> PathBuf {
        self.directory.join("script.json")
    }

    pub(crate) fn record_file(&self) -> PathBuf {
        self.directory.join("fake.record")
    }

    pub(crate) fn url_file(&self) -> PathBuf {
        self.directory.join("url")
    }

    /// The URL of a fake on HTTP.
    pub fn url(&self) -> String {
        setup(|| fs::read_to_string(self.url_file()).expect("the fake is on HTTP"))
    }

    pub(crate) fn gates(&self) -> PathBuf {
        self.directory.join("gates")
    }

    /// Lets every [`Step::Hold`](crate::Step::Hold) on this gate go on, now and later.
    pub fn release(&self, gate: &str) {
        setup(|| {
            fs::create_dir_all(self.gates())
                .and_then(|()| fs::write(self.gates().join(gate), ""))
                .expect("the fake's directory is writable");
        });
    }

    /// The id of each process that has started, oldest first.
    pub fn pids(&self) -> Vec<u32> {
        let entries = self.entries().into_iter();
        let starts = entries.filter(|entry| entry.event == Event::Start);
        starts.map(|entry| entry.pid).collect()
    }

    /// Every recorded event, in order.
    pub fn events(&self) -> Vec<Event> {
        let entries = self.entries().into_iter();
        entries.map(|entry| entry.event).collect()
    }

    /// Every message that has arrived, responses included.
    pub fn messages(&self) -> Vec<Message> {
        let message = |event| match event {
            Event::Received(line) => Some(Message::parse(line)),
            _ => None,
        };
        self.events().into_iter().filter_map(message).collect()
    }

    /// The requests or notifications of one method that have arrived.
    pub fn received(&self, method: &str) -> Vec<Message> {
        let mut messages = self.messages();
        messages.retain(|message| message.json["method"] == method);
        messages
    }

    /// The `verb`, `path`, MCP `method` and `headers` of each HTTP request, OAuth's included.
    pub fn heads(&self) -> Vec<Value> {
        let head = |event| match event {
            Event::Http(head) => Some(parse_json(&head)),
            _ => None,
        };
        self.events().into_iter().filter_map(head).collect()
    }

    /// The headers, by lower-case name, of each HTTP request with this MCP method or HTTP verb.
    pub fn headers(&self, method: &str) -> Vec<BTreeMap<String, String>> {
        let heads = self.heads().into_iter();
        heads
            .filter(|head| head["method"] == method || head["verb"] == method)
            .map(|mut head| serde_json::from_value(head["headers"].take()).expect("text values"))
            .collect()
    }

    /// Waits until at least `count` messages of a method have arrived, and returns them all.
    #[track_caller]
    pub fn wait_for(&self, count: usize, method: &str) -> Vec<Message> {
        wait_for(&format!("{count} of {method} to reach the server"), || {
            Some(self.received(method)).filter(|messages| messages.len() >= count)
        })
    }

    fn entries(&self) -> Vec<Entry> {
        // A mistyped name would otherwise pass any check that nothing arrived.
        let directory = &self.directory;
        assert!(directory.is_dir(), "there is no fake at {directory:?}");
        match record::read(&self.record_file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            entries => entries.expect("the record is readable"),
        }
    }
}
