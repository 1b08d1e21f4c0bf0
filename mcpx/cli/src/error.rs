//! Why a command failed, and the exit code that says so.

use mcpx_api::ErrorBody;
use mcpx_daemon::StartError;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// These codes are public: scripts depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Failure = 1,
    /// The command line or the config is wrong.
    Usage = 2,
    /// The call waits for the answer to a server's question.
    Question = 75,
    Timeout = 124,
}

#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) exit: Exit,
    pub(crate) message: String,
    /// What the daemon answered, if the error is its own.
    pub(crate) body: Option<Box<ErrorBody>>,
}

impl Error {
    pub(crate) fn new(exit: Exit, message: impl ToString) -> Self {
        Self {
            exit,
            message: message.to_string(),
            body: None,
        }
    }

    pub(crate) fn failure(message: impl ToString) -> Self {
        Self::new(Exit::Failure, message)
    }

    pub(crate) fn usage(message: impl ToString) -> Self {
        Self::new(Exit::Usage, message)
    }

    /// For `map_err`.
    pub(crate) fn cannot<Cause: std::fmt::Display>(action: &str) -> impl Fn(Cause) -> Self {
        move |cause| Self::failure(format!("cannot {action}: {cause}"))
    }
}

impl From<mcpx_config::Error> for Error {
    fn from(error: mcpx_config::Error) -> Self {
        use mcpx_config::Error::{Conflict, NoSuchScript, NoSuchServer};
        match error {
            Conflict(_) | NoSuchServer(_) | NoSuchScript(_) => Self::failure(error),
            _ => Self::usage(error),
        }
    }
}

impl From<StartError> for Error {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Config(error) => error.into(),
            _ => Self::failure(error),
        }
    }
}
