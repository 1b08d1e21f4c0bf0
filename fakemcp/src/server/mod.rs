//! The protocol, apart from any transport.

mod catalog;
mod exchange;
mod methods;
mod results;
mod session;

use serde_json::{Map, Value, json};

use self::catalog::{Catalog, Kind};
pub(crate) use self::session::Session;
use crate::record::{Event, Recorder};
use crate::script::{Revision, Script, ScriptError, Step};

/// Where a transport takes the output that one incoming message causes.
pub(crate) trait Outlet: Sync {
    /// Sends one JSON-RPC message.
    fn send(&self, message: String);
    fn stdout(&self, bytes: &[u8]);
    fn stderr(&self, bytes: &[u8]);
    fn exit(&self, code: u8);
}

/// A checked script, and the state that all its sessions share.
pub struct Server {
    script: Script,
    catalog: Catalog,
    recorder: Option<Recorder>,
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
        let recorder = script
            .record
            .as_ref()
            .map(|path| Recorder::open(path).map_err(|e| ScriptError::Record(path.clone(), e)))
            .transpose()?;
        Ok(Self {
            script,
            catalog,
            recorder,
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

    fn capabilities(&self, revision: Revision) -> Map<String, Value> {
        if let Some(declared) = &self.script.capabilities {
            return declared.clone();
        }
        let mut capabilities = Map::from_iter([("logging".to_owned(), json!({}))]);
        for offer in self.catalog.all() {
            let options = match offer.kind {
                Kind::Tool | Kind::Prompt => json!({"listChanged": true}),
                Kind::Resource | Kind::Template => json!({"listChanged": true, "subscribe": true}),
            };
            capabilities.insert(offer.kind.capability().to_owned(), options);
            if !offer.item.completions.is_empty() && revision >= Revision::Mar2025 {
                capabilities.insert("completions".to_owned(), json!({}));
            }
        }
        capabilities
    }
}
