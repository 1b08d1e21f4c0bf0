//! Who a request is made for.

use std::path::{Path, PathBuf};

use mcpx_config::{Profiles, Settings};
use mcpx_wire::{Level, Object, Outcome, Question, Revision, Rule};
use tokio::sync::{mpsc, oneshot};

use crate::List;

pub(crate) const OWN_INSTANCES: Rule = Rule("auth.own-instances");

/// All that the relay knows of a caller. It belongs to one request, not to a session, because
/// callers over `/v1` have none, and neither do those of a stateless revision.
#[derive(Clone, Debug)]
pub struct Caller {
    pub revision: Revision,
    /// The MCP client capabilities that it declared.
    pub capabilities: Object,
    /// The name that it gave itself.
    pub session: Option<String>,
    /// The id of the token that it showed, unless it is the owner.
    pub token: Option<String>,
    pub origin: Origin,
    pub profiles: Profiles,
    /// The daemon's settings, with those of this request on top.
    pub settings: Settings,
    /// The least severe log message that it wants, if it wants any.
    pub log_level: Option<Level>,
    /// Where to send what a server says while it works, if the caller can hear it.
    pub events: Option<mpsc::Sender<Event>>,
}

/// What a caller has said of itself, besides its session. Each part is some scope's key.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub parent_session: Option<String>,
    pub directory: Option<PathBuf>,
    /// Of the calling program.
    pub pid: Option<u32>,
}

/// Something that a server says about a request before it answers.
#[derive(Debug)]
pub enum Event {
    /// The parameters of the notification, under the caller's own token.
    Progress(Object),
    Log(Object),
    Ask(Ask),
    /// The parameters of `notifications/elicitation/complete`.
    ElicitationComplete(Object),
    /// The task that the request has become, at first and whenever it changes.
    Task(Object),
}

/// A question that a server waits on. `reply` closes if the server stops waiting.
#[derive(Debug)]
pub struct Ask {
    /// The server's namespace.
    pub server: String,
    pub question: Question,
    pub reply: oneshot::Sender<Outcome>,
}

/// Something that a server, named by its namespace, says outside any request.
#[derive(Clone, Debug)]
pub enum Notice {
    ListChanged {
        server: String,
        list: List,
    },
    /// With the notification's parameters, which hold the server's own URI.
    ResourceUpdated {
        server: String,
        params: Object,
    },
}

impl Notice {
    pub(crate) fn server(&self) -> &str {
        let (Self::ListChanged { server, .. } | Self::ResourceUpdated { server, .. }) = self;
        server
    }

    pub(crate) fn under(&self, namespace: &str) -> Self {
        let mut copy = self.clone();
        let (Self::ListChanged { server, .. } | Self::ResourceUpdated { server, .. }) = &mut copy;
        namespace.clone_into(server);
        copy
    }
}

impl Caller {
    /// A caller that declares nothing and waits only for the result.
    pub fn new(settings: Settings, session: Option<String>) -> Self {
        Self {
            revision: Revision::PREFERRED,
            capabilities: Object::new(),
            session,
            token: None,
            origin: Origin::default(),
            profiles: Profiles::default(),
            settings,
            log_level: None,
            events: None,
        }
    }

    /// Whether two requests are known to come from one caller.
    pub(crate) fn is(&self, other: &Self) -> bool {
        (self.session.is_some() || self.token.is_some())
            && (&self.session, self.tenant()) == (&other.session, other.tenant())
    }

    /// Its token, within which alone its session, directory and pid mean anything.
    pub(crate) fn tenant(&self) -> Option<&str> {
        (self.token.as_deref()).filter(|_| OWN_INSTANCES.refuses(true))
    }

    /// What the pools call this caller's session of that name.
    pub fn pool_session(&self, name: &str) -> String {
        (self.tenant()).map_or_else(|| name.to_owned(), |token| format!("{token}/{name}"))
    }

    /// Only the owner says where a server or a script runs.
    pub fn directory(&self) -> Option<&Path> {
        (self.origin.directory.as_deref()).filter(|_| self.tenant().is_none())
    }

    /// A copy to keep beyond the request, whose channel must be free to close.
    pub(crate) fn unheard(&self) -> Self {
        Self {
            events: None,
            ..self.clone()
        }
    }
}
