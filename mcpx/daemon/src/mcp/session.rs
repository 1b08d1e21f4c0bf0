//! What a caller's handshake settled, and which of its requests are running.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use mcpx_wire::{Json, Object, Revision};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::task::AbortHandle;

/// Many clients never end their session. One that finds its own gone starts another.
const MAX_SESSIONS: usize = 4096;

pub(super) struct Session {
    pub(super) revision: Revision,
    pub(super) capabilities: Object,
    running: Mutex<Vec<(Json, AbortHandle)>>,
}

impl Session {
    pub(super) fn track(&self, id: Json, task: AbortHandle) {
        let mut running = self.running.lock().unwrap();
        running.retain(|(_, task)| !task.is_finished());
        running.push((id, task));
    }

    pub(super) fn cancel(&self, id: &RawValue) {
        for (other, task) in self.running.lock().unwrap().iter() {
            if is_same_id(id, other) {
                task.abort();
            }
        }
    }
}

/// A string may be escaped in more than one way, and a number may be too long to parse exactly.
fn is_same_id(left: &RawValue, right: &RawValue) -> bool {
    let parsed = |id: &RawValue| serde_json::from_str(id.get()).ok().filter(Value::is_string);
    left.get() == right.get() || parsed(left).is_some_and(|text| Some(text) == parsed(right))
}

/// Each session with the time of its last use.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<String, (Arc<Session>, Instant)>>);

impl Sessions {
    /// Gives the new session's id.
    pub(super) fn open(&self, revision: Revision, capabilities: Object) -> String {
        let mut sessions = self.0.lock().unwrap();
        if sessions.len() >= MAX_SESSIONS {
            let stalest = sessions.iter().min_by_key(|(_, (_, used))| *used);
            let stalest = stalest.map(|(id, _)| id.clone()).unwrap_or_default();
            sessions.remove(&stalest);
        }
        let id = crate::random_token();
        let session = Session {
            revision,
            capabilities,
            running: Mutex::default(),
        };
        sessions.insert(id.clone(), (Arc::new(session), Instant::now()));
        id
    }

    pub(super) fn find(&self, id: &str) -> Option<Arc<Session>> {
        let mut sessions = self.0.lock().unwrap();
        let (session, used) = sessions.get_mut(id)?;
        *used = Instant::now();
        Some(session.clone())
    }

    /// Cancels whatever the session is still waiting for.
    pub(super) fn close(&self, id: &str) {
        if let Some((session, _)) = self.0.lock().unwrap().remove(id) {
            session
                .running
                .lock()
                .unwrap()
                .iter()
                .for_each(|(_, task)| task.abort());
        }
    }
}
