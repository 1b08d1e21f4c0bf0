//! The caller on whose behalf a request is made, and the events that it is sent.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use mcpx_config::{Environment, Location, Profiles, Settings};
use mcpx_wire::{Level, Object, Outcome, Question, Revision, Rule, rule};
use tokio::sync::{mpsc, oneshot};

/// Gives each token its own instances, under any scope but `global`.
pub(crate) const OWN_INSTANCES: Rule = rule!("auth.own-instances");

static CALLERS: AtomicU64 = AtomicU64::new(0);

/// All that the relay knows of a caller. It belongs to one request, not to a session, because
/// callers over `/v1` have none, and neither do those of a stateless revision.
#[derive(Clone)]
pub struct Caller {
    /// An id that is the same for all copies that one request makes of it.
    pub id: u64,
    pub revision: Revision,
    /// The MCP client capabilities that it declared.
    pub capabilities: Object,
    /// The name that it gave itself.
    pub session: Option<String>,
    /// The id of the token that it showed, unless it is the owner.
    pub token: Option<String>,
    pub origin: Origin,
    /// Its variables and directory. A token's caller has the daemon's variables, and no directory.
    pub environment: Environment,
    /// The name in its `clientInfo`.
    pub host: Option<String>,
    /// A channel to its MCP session between requests, if that has roots.
    pub session_events: Option<mpsc::Sender<Event>>,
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
    /// The process id of the calling program.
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

/// A session's name as the pools know it: within its caller's token, if that has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, derive_more::Display)]
pub struct SessionKey(String);

impl Caller {
    /// A caller that declares nothing and waits only for the result.
    pub fn new(settings: Settings, session: Option<String>) -> Self {
        Self {
            id: CALLERS.fetch_add(1, Ordering::Relaxed),
            environment: Environment::default(),
            host: None,
            session_events: None,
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

    /// The caller's token, within which alone its session, directory and pid mean anything.
    pub fn tenant(&self) -> Option<&str> {
        let token = self.token.as_deref();
        token.filter(|_| OWN_INSTANCES.is_enforced())
    }

    /// The pools' key for this caller's session of that name.
    pub fn pool_session(&self, name: &str) -> SessionKey {
        let within = |token| format!("{token}/{name}");
        SessionKey(self.tenant().map_or_else(|| name.to_owned(), within))
    }

    /// The caller's directory. Only the owner says where a server or a script runs.
    pub fn directory(&self) -> Option<&Path> {
        self.location().map(|location| &*location.directory)
    }

    pub fn location(&self) -> Option<&Location> {
        self.environment.location.as_deref()
    }

    /// Whether a caller with this token, or none, may bring its own variables and directory.
    pub fn may_bring_environment(token: Option<&str>) -> bool {
        !OWN_INSTANCES.refuses(token.is_some())
    }

    /// How this caller can come by a variable that it lacks. Some hosts pass on only a few.
    pub fn how_to_set(&self, variable: &str) -> String {
        let host = self.host.as_deref().unwrap_or_default().to_lowercase();
        let remedy = if self.environment.brought.is_none() {
            "this caller has the daemon's variables, so export it and run `mcpx restart --daemon`"
        } else if host.contains("codex") {
            &format!(
                r#"Codex passes on only the variables that are listed, so add `env_vars = ["{variable}"]` to mcpx's entry in its config.toml"#
            )
        } else if host.contains("gemini") {
            &format!(
                r#"Gemini CLI holds back variables that look like secrets, so add `"env": {{"{variable}": "${variable}"}}` to mcpx's entry in its settings.json"#
            )
        } else if host.is_empty() {
            "export it"
        } else {
            "export it before the host starts, or add it to the `env` of mcpx's entry there"
        };
        format!("{remedy}, or put it in a file that the server's `envFile` names")
    }

    /// A copy to keep beyond the request, whose channel must be free to close.
    pub fn without_events(&self) -> Self {
        Self {
            events: None,
            ..self.clone()
        }
    }
}
