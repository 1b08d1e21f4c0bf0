//! The MCP protocol, apart from any transport. `stdio` and `http` pass messages to a `Session`,
//! which runs each as an `Exchange` and writes the output to a `Sink`.

mod catalog;
mod envelope;
mod exchange;
mod headers;
mod methods;
mod notifications;
mod questions;
mod results;
mod session;
mod skills;
mod steps;
mod tasks;

use std::io::{self, Write};
use std::path::Path;
use std::process;
use std::sync::{Mutex, Weak};

use serde_json::{Map, Value, json};

use self::catalog::{Catalog, Kind};
pub(crate) use self::session::Session;
use self::session::State;
use self::tasks::Tasks;
use crate::record::{Event, Recorder};
use crate::revision::Revision;
use crate::script::{Script, ScriptError, Step};

/// The destination of the output that one incoming message causes. Each transport has its own.
pub(crate) trait Sink: Send + Sync {
    /// Sends one JSON-RPC message.
    fn send(&self, message: String);
    /// Sends the JSON-RPC response. An HTTP transport uses the status.
    fn respond(&self, message: String, _status: u16) {
        self.send(message);
    }
    /// Whether a message sent now would travel with the request's response.
    fn is_open(&self) -> bool {
        true
    }
    /// Makes the response a stream, even where responses are plain JSON.
    fn keep_open(&self) {}
    fn stdout(&self, bytes: &[u8]);
    fn stderr(&self, bytes: &[u8]) {
        let _ = io::stderr().write_all(bytes);
    }
    fn exit(&self, code: u8) {
        process::exit(code.into());
    }
}

/// A checked script, and the state that all its sessions share.
pub struct Server {
    script: Script,
    catalog: Catalog,
    recorder: Option<Recorder>,
    sessions: Mutex<Vec<Weak<Mutex<State>>>>,
    tasks: Tasks,
}

impl Server {
    /// Checks the script, and opens its record.
    pub fn new(script: Script) -> Result<Self, ScriptError> {
        let catalog = Catalog::new(&script)?;
        for step in script.all_steps() {
            if let Step::Show(name) | Step::Hide(name) = step
                && catalog.named(name).next().is_none()
            {
                return Err(ScriptError::UnknownItem(name.clone()));
            }
        }
        let open = |path: &Path| {
            Recorder::open(path).map_err(|error| ScriptError::Record(path.to_owned(), error))
        };
        let recorder = script.record.as_deref().map(open).transpose()?;
        Ok(Self {
            script,
            catalog,
            recorder,
            sessions: Mutex::default(),
            tasks: Tasks::default(),
        })
    }

    pub(crate) fn script(&self) -> &Script {
        &self.script
    }

    pub(crate) fn record(&self, event: &Event) {
        if let Some(recorder) = &self.recorder
            && let Err(error) = recorder.append(event)
        {
            eprintln!("fakemcp: cannot write the record: {error}");
        }
    }

    fn each_session(&self, mut visit: impl FnMut(&mut State)) {
        let mut sessions = self.sessions.lock().unwrap();
        sessions.retain(|state| state.strong_count() > 0);
        for state in sessions.iter().filter_map(Weak::upgrade) {
            visit(&mut state.lock().unwrap());
        }
    }

    fn capabilities(&self, revision: Revision) -> Map<String, Value> {
        if let Some(declared) = &self.script.capabilities {
            return declared.clone();
        }
        let mut capabilities = Map::from_iter([("logging".to_owned(), json!({}))]);
        for entry in self.catalog.all() {
            let options = match entry.kind {
                Kind::Tool | Kind::Prompt => json!({"listChanged": true}),
                _ => json!({"listChanged": true, "subscribe": true}),
            };
            capabilities.insert(entry.kind.capability().to_owned(), options);
            if !entry.item.completions.is_empty() && revision >= Revision::Mar2025 {
                capabilities.insert("completions".to_owned(), json!({}));
            }
        }
        if self.script.on.contains_key("completion/complete") && revision >= Revision::Mar2025 {
            capabilities.insert("completions".to_owned(), json!({}));
        }
        let mut extensions = Map::new();
        if !self.script.skills.is_empty() && revision >= Revision::Nov2025 {
            extensions.insert(skills::EXTENSION.to_owned(), json!({"directoryRead": true}));
        }
        if self.catalog.all().any(|entry| entry.item.task.is_some()) {
            if revision.is_modern() {
                extensions.insert(tasks::EXTENSION.to_owned(), json!({}));
            } else if revision == Revision::Nov2025 {
                let tasks = json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
                capabilities.insert("tasks".to_owned(), tasks);
            }
        }
        if !extensions.is_empty() {
            capabilities.insert("extensions".to_owned(), extensions.into());
        }
        capabilities
    }
}
