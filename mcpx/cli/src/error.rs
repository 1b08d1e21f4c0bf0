//! Why a command failed, and the one mapping from that to an exit code.

use std::io;
use std::time::Duration;

use mcpx_api::{ErrorBody, Task};
use mcpx_config::Endpoint;
use mcpx_config::tokens::TokenError;
use mcpx_daemon::StartError;
use mcpx_registry::RegistryError;
use mcpx_script::recipe::book::RecipeError;
use mcpx_wire::{Object, RpcError};

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Another crate's error, or a message that no caller tells apart.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// An exit code. These are public: scripts depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Failure,
    Usage,
    Question,
    Timeout,
    Script(u8),
}

impl Exit {
    /// The code that a shell reports for a command that Ctrl-C has ended.
    pub(crate) const INTERRUPTED: u8 = 130;

    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Failure => 1,
            Self::Usage => 2,
            Self::Question => 75,
            Self::Timeout => 124,
            Self::Script(code) => code,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// A mistake in the command line or the config.
    #[error(transparent)]
    Usage(Cause),
    #[error(transparent)]
    Failure(Cause),
    #[error("cannot {action}: {source}")]
    Cannot { action: String, source: Cause },
    /// A stop for input that only the user can give. The body is the daemon's, if a call stopped.
    #[error("{0}")]
    NeedsInput(String, Option<Box<ErrorBody>>),
    /// A script's own exit code. The message may be empty.
    #[error("{message}")]
    Script { code: u8, message: String },
    /// An error response of the daemon.
    #[error("{}{}", body.error, remedy(*status, body))]
    Daemon { status: u16, body: Box<ErrorBody> },
    #[error("lost the connection to the daemon: {0}")]
    Disconnected(#[source] io::Error),
    #[error(
        "the daemon at {endpoint} gave no sign of life for {limit:?}; \
         `mcpx stop` ends it, and `mcpx restart --daemon` replaces it"
    )]
    Unresponsive { endpoint: Endpoint, limit: Duration },
    #[error("the daemon did not start within {limit:?}; see {log}")]
    StartTimeout { limit: Duration, log: String },
    #[error("the API {0}")]
    Api(#[source] mcpx_client::Error),
    #[error(transparent)]
    Config(#[from] mcpx_config::Error),
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    #[error(transparent)]
    Registry(#[from] RegistryError),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Token(#[from] TokenError),
}

impl Error {
    pub(crate) fn failure(cause: impl Into<Cause>) -> Self {
        Self::Failure(cause.into())
    }

    pub(crate) fn usage(cause: impl Into<Cause>) -> Self {
        Self::Usage(cause.into())
    }

    /// A function for `map_err` that says which action failed.
    pub(crate) fn cannot<E: Into<Cause>>(action: &str) -> impl Fn(E) -> Self {
        move |source| Self::Cannot {
            action: action.to_owned(),
            source: source.into(),
        }
    }

    pub(crate) fn exit(&self) -> Exit {
        use mcpx_config::Error::{Conflict, NoSuchScript, NoSuchServer};
        match self {
            Self::Config(error)
            | Self::Recipe(RecipeError::Config(error))
            | Self::Start(StartError::Config(error)) => match error {
                Conflict(_) | NoSuchServer(_) | NoSuchScript { .. } => Exit::Failure,
                _ => Exit::Usage,
            },
            Self::Token(TokenError::Exists(_) | TokenError::NotFound) => Exit::Failure,
            Self::Usage(_)
            | Self::Daemon { status: 400, .. }
            | Self::Recipe(_)
            | Self::Registry(RegistryError::Invalid(_))
            | Self::Start(StartError::OpenBeyondLoopback(_))
            | Self::Token(_) => Exit::Usage,
            Self::Daemon { status: 504, .. }
            | Self::Unresponsive { .. }
            | Self::StartTimeout { .. }
            | Self::Registry(RegistryError::Timeout(_)) => Exit::Timeout,
            Self::Api(error) if error.is_timeout() => Exit::Timeout,
            Self::NeedsInput(..) => Exit::Question,
            Self::Script { code, .. } => Exit::Script(*code),
            _ => Exit::Failure,
        }
    }

    /// The task that the call has become by stopping at a question.
    pub(crate) fn task(&self) -> Option<&Task> {
        match self {
            Self::Daemon { body, .. } => body.task.as_ref(),
            _ => None,
        }
    }

    /// The error as `--json` prints it.
    pub(crate) fn into_body(self) -> ErrorBody {
        match self {
            Self::Daemon { body, .. } | Self::NeedsInput(_, Some(body)) => *body,
            own => ErrorBody {
                error: own.to_string(),
                ..ErrorBody::default()
            },
        }
    }
}

/// What the user can do about an error response, to follow its message.
fn remedy(status: u16, body: &ErrorBody) -> String {
    if status == 401 {
        return "; a command takes its token from MCPX_TOKEN".to_owned();
    }
    // A 2025-11-25 server may fail a call until its user has visited some pages.
    let error = body.rpc_error.clone().map(RpcError::from_object);
    let visits = error
        .filter(|error| error.code() == Some(RpcError::URL_VISIT_REQUIRED))
        .and_then(|error| error.data().get::<Vec<Object>>("elicitations"));
    let describe = |visit: &Object| {
        let [reason, url] = ["message", "url"].map(|key| visit.text(key).unwrap_or_default());
        let host = mcpx_wire::elicitation_host(visit).unwrap_or_else(|| "none".into());
        format!("\n  Visit {url:?}, then call again: {reason:?} (host {host})")
    };
    visits.iter().flatten().map(describe).collect()
}
