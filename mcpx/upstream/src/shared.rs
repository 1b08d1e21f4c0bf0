//! What all pools of a daemon share: the log, directories, channels and the activity of sessions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use mcpx_client::{Ask, Caller, List, SessionKey};
use mcpx_config::StateDir;
use mcpx_store::Store;
use mcpx_wire::Object;
use tokio::sync::{Notify, broadcast, mpsc, watch};

use crate::activity::{Activity, Busy};
use crate::launcher::Launcher;

/// Something that a server, named by its namespace, says outside any request.
#[derive(Clone, Debug)]
pub enum Notice {
    /// One of its lists is no longer what it was.
    ListChanged { server: String, list: List },
    /// With the notification's parameters, which hold the server's own URI.
    ResourceUpdated { server: String, params: Object },
}

pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) shutdown: watch::Sender<bool>,
    pub(crate) notices: broadcast::Sender<Notice>,
    /// The channel for questions that cannot be attributed to a caller.
    pub(crate) unattributed: mpsc::Sender<Ask>,
    pub(crate) state: StateDir,
    /// The directory of the schema cache.
    pub(crate) schemas: Option<PathBuf>,
    pub(crate) launcher: Launcher,
    /// A signal that asks for maintenance before it is due.
    pub(crate) maintenance: Notify,
    /// Each alias's namespace, after that of the server whose instances it uses.
    pub(crate) aliases: Mutex<Vec<(String, String)>>,
    /// When each session that has an instance last used any server.
    sessions: Mutex<HashMap<SessionKey, Weak<Activity>>>,
}

impl Shared {
    pub(crate) fn new(
        store: Store,
        unattributed: mpsc::Sender<Ask>,
        state: StateDir,
        schemas: Option<PathBuf>,
        launcher: Launcher,
    ) -> Self {
        Self {
            store,
            shutdown: watch::Sender::new(false),
            notices: broadcast::Sender::new(1024),
            unattributed,
            state,
            schemas,
            launcher,
            maintenance: Notify::new(),
            aliases: Mutex::default(),
            sessions: Mutex::default(),
        }
    }

    /// Broadcasts a notice under the server's own namespace, and under each of its aliases.
    pub(crate) fn announce(&self, own: &str, notice: impl Fn(String) -> Notice) {
        let aliases = self.aliases.lock().unwrap();
        let aliases = aliases.iter().filter(|(owner, _)| owner == own);
        for namespace in [own].into_iter().chain(aliases.map(|(_, alias)| &**alias)) {
            // It is no failure that nobody listens.
            let _ = self.notices.send(notice(namespace.to_owned()));
        }
    }

    pub(crate) fn activity_of(&self, session: &SessionKey) -> Arc<Activity> {
        let mut sessions = self.sessions.lock().unwrap();
        sessions.retain(|_, activity| activity.strong_count() > 0);
        let activity = sessions.get(session).and_then(Weak::upgrade);
        let activity = activity.unwrap_or_default();
        sessions.insert(session.clone(), Arc::downgrade(&activity));
        activity
    }

    /// Keeps a caller's session and its parent from expiring.
    pub(crate) fn keep_alive(&self, caller: &Caller) -> Vec<Busy> {
        let sessions = self.sessions.lock().unwrap();
        let names = caller.session.iter().chain(&caller.origin.parent_session);
        let names = names.map(|name| caller.pool_session(name));
        let busy = names.filter_map(|name| Some(sessions.get(&name)?.upgrade()?.begin()));
        busy.collect()
    }
}
