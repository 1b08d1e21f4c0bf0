//! The error of the MCP client, which the bridges and the pool share.

use mcpx_config::Timeout;
use mcpx_http::{HttpError, TargetError};
use mcpx_oauth::Error as Auth;
use mcpx_wire::RpcError;

const STOPPED: &str = "it was stopped";

/// Why a request to a server gave no result. The text reads on from the server's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be used: {0}")]
    Config(String),
    #[error("did not start: {0}")]
    Start(String),
    #[error("did not start: {0}")]
    StartTimeout(String),
    /// The wait for an instance, or for a turn on one, timed out.
    #[error("is busy: {0}")]
    Busy(String),
    #[error("gave no answer: {0}")]
    Disconnected(String),
    /// The request has not run.
    #[error("no longer knows the session that it gave")]
    SessionLost,
    /// The text ends with the command to run.
    #[error("needs {0}")]
    Login(String),
    #[error("got no token: {0}")]
    Token(String),
    #[error("answered with HTTP {1}")]
    Status(u16, String),
    #[error("timed out after {0}")]
    Timeout(Timeout),
    #[error("gave an unusable answer: {0}")]
    Malformed(String),
    #[error("answered with an error: {0}")]
    Rejected(RpcError),
}

impl Error {
    /// The end of a connection that the gateway itself asked for.
    pub fn stopped() -> Self {
        Self::Disconnected(STOPPED.to_owned())
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self, Self::Disconnected(cause) if cause == STOPPED)
    }

    /// Whether the fault is of the network, or of a server that is busy or restarting.
    pub(crate) fn is_transient(&self) -> bool {
        let is_busy = matches!(self, Self::Status(408 | 429 | 500 | 502..=504, _));
        is_busy || matches!(self, Self::Disconnected(_) | Self::Token(_))
    }

    pub fn is_timeout(&self) -> bool {
        use Error::{Busy, StartTimeout, Timeout};
        matches!(self, StartTimeout(_) | Busy(_) | Timeout(_))
    }
}

impl From<HttpError> for Error {
    fn from(error: HttpError) -> Self {
        Self::Disconnected(error.to_string())
    }
}

impl From<TargetError> for Error {
    fn from(error: TargetError) -> Self {
        match error {
            TargetError::Client(cause) => Self::Start(cause.to_string()),
            _ => Self::Config(error.to_string()),
        }
    }
}

impl From<mcpx_oauth::Error> for Error {
    fn from(error: mcpx_oauth::Error) -> Self {
        match error {
            Auth::Target(cause) => cause.into(),
            Auth::Http(cause) => cause.into(),
            Auth::InvalidHeader => Self::Config(error.to_string()),
            Auth::LoginNeeded { .. } => Self::Login(error.to_string()),
            Auth::NoToken(_) | Auth::Refresh { .. } => Self::Token(error.to_string()),
        }
    }
}
