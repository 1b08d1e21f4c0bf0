//! Why a command failed, and the exit code that says so.

use mcpx_api::{ErrorBody, Task};
use mcpx_config::tokens::TokenError;
use mcpx_daemon::StartError;
use mcpx_script::recipe::book::RecipeError;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// These codes are public: scripts depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Failure,
    /// The command line or the config is wrong.
    Usage,
    /// The call waits for the answer to a server's question.
    Question,
    Timeout,
    /// As a script ended, which may need no message.
    Script(u8),
}

impl Exit {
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

    /// The task that the call has become by stopping at a question.
    pub(crate) fn task(&self) -> Option<&Task> {
        self.body.as_ref()?.task.as_ref()
    }

    /// For `map_err`.
    pub(crate) fn cannot<Cause: std::fmt::Display>(action: &str) -> impl Fn(Cause) -> Self {
        move |cause| Self::failure(format!("cannot {action}: {cause}"))
    }
}

/// Ends a command whose words were refused, or asked for help. `--json` holds even then.
pub(crate) fn exit_unparsed(refusal: &clap::Error) -> ! {
    let mut own_words = std::env::args_os().take_while(|word| word != "--");
    if refusal.use_stderr() && own_words.any(|word| word == "--json") {
        let text = refusal.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default();
        let words = cause.trim_start_matches("error:").split_whitespace();
        let _ = crate::output::print_json(&ErrorBody {
            error: Vec::from_iter(words).join(" "),
            ..ErrorBody::default()
        });
    }
    refusal.exit()
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.message
    }
}

impl From<mcpx_config::Error> for Error {
    fn from(error: mcpx_config::Error) -> Self {
        use mcpx_config::Error::{Conflict, NoSuchScript, NoSuchServer};
        match error {
            Conflict(_) | NoSuchServer(_) | NoSuchScript { .. } => Self::failure(error),
            _ => Self::usage(error),
        }
    }
}

impl From<TokenError> for Error {
    fn from(error: TokenError) -> Self {
        match error {
            TokenError::Exists(_) | TokenError::NotFound => Self::failure(error),
            _ => Self::usage(error),
        }
    }
}

impl From<RecipeError> for Error {
    fn from(error: RecipeError) -> Self {
        match error {
            RecipeError::Config(error) => error.into(),
            _ => Self::usage(error),
        }
    }
}

impl From<StartError> for Error {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Config(error) => error.into(),
            StartError::OpenBeyondLoopback(_) => Self::usage(error),
            _ => Self::failure(error),
        }
    }
}
