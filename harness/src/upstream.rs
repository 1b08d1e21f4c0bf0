//! A fake server in a world: what it has received, and the gates that hold its calls.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use fakemcp::record::{self, Entry};

use crate::process::parse_json;
use crate::{Event, Message, Value, setup, wait_for};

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

    /// Where a fake on HTTP listens.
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
        let starts = self
            .entries()
            .into_iter()
            .filter(|entry| entry.event == Event::Start);
        starts.map(|entry| entry.pid).collect()
    }

    /// Everything that has happened, in order.
    pub fn events(&self) -> Vec<Event> {
        self.entries()
            .into_iter()
            .map(|entry| entry.event)
            .collect()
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
        (self.heads().into_iter())
            .filter(|head| head["method"] == method || head["verb"] == method)
            .map(|mut head| {
                serde_json::from_value(head["headers"].take()).expect("headers are text")
            })
            .collect()
    }

    /// Waits until at least `count` messages of a method have arrived, and gives them all.
    #[track_caller]
    pub fn wait_for(&self, count: usize, method: &str) -> Vec<Message> {
        wait_for(&format!("{count} of {method} to reach the server"), || {
            Some(self.received(method)).filter(|messages| messages.len() >= count)
        })
    }

    fn entries(&self) -> Vec<Entry> {
        // A mistyped name would otherwise pass any check that nothing arrived.
        assert!(
            self.directory.is_dir(),
            "there is no fake at {}",
            self.directory.display()
        );
        match record::read(&self.record_file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            entries => entries.expect("the record is readable"),
        }
    }
}
