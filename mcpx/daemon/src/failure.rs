//! The error of a request, and its JSON-RPC code. `http` gives it a status.

use std::error::Error;
use std::sync::Arc;

use mcpx_api::{ErrorCode, Task, TaskFailure};
use mcpx_registry::RegistryError;
use mcpx_script::recipe::book::RecipeError;
use mcpx_upstream::Upstream;
use mcpx_wire::{Object, RpcError, to_json};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    pub(crate) code: ErrorCode,
    pub(crate) message: String,
    /// A server's own error, which every caller gets whole.
    pub(crate) relayed: Option<Box<RpcError>>,
    /// The task that the call has become.
    pub(crate) task: Option<Box<Task>>,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl Failure {
    pub(crate) fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self {
            code,
            message: message.to_string(),
            relayed: None,
            task: None,
            source: None,
        }
    }

    pub(crate) fn caused_by(code: ErrorCode, source: impl Error + Send + Sync + 'static) -> Self {
        let mut failure = Self::new(code, &source);
        failure.source = Some(Arc::new(source));
        failure
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    pub(crate) fn with_task(mut self, task: Task) -> Self {
        self.task = Some(task.into());
        self
    }

    fn relaying(mut self, error: Option<RpcError>) -> Self {
        self.relayed = error.map(Box::new);
        self
    }

    /// The same failure in about `limit` bytes. A server's larger error keeps only its code.
    pub(crate) fn cut(mut self, limit: usize) -> Self {
        self.message = mcpx_wire::cut(&self.message, limit);
        let is_large = |error: &mut Box<RpcError>| to_json(error).get().len() > limit;
        if let Some(error) = self.relayed.take_if(is_large) {
            let code = error.code().unwrap_or(RpcError::INTERNAL);
            self.relayed = Some(RpcError::new(code, &self.message).into());
        }
        self
    }

    pub(crate) fn is_callers_fault(&self) -> bool {
        use ErrorCode::{Internal, Timeout, Unavailable, Upstream};
        !matches!(self.code, Internal | Upstream | Unavailable | Timeout)
    }

    pub(crate) fn is_missing_capability(&self) -> bool {
        self.relayed.as_deref().and_then(RpcError::code) == Some(RpcError::MISSING_CAPABILITY)
    }

    pub(crate) fn rpc_error(&self) -> Option<Object> {
        Object::open(&to_json(self.relayed.as_ref()?))
    }

    /// For `map_err`: names the server that an error is about.
    pub(crate) fn of(upstream: &Upstream) -> impl Fn(mcpx_upstream::Error) -> Self {
        |error| {
            let message = upstream.describe_error(&error);
            let failure = match error {
                error if error.is_timeout() => Self::caused_by(ErrorCode::Timeout, error),
                mcpx_upstream::Error::Rejected(error) => {
                    return Self::new(ErrorCode::Upstream, message).relaying(Some(error));
                }
                error => Self::caused_by(ErrorCode::Upstream, error),
            };
            Self { message, ..failure }
        }
    }
}

/// A message as a model gets it. Where only a command can help, such as a login, the model is told
/// to pass that on.
pub(crate) fn for_model(message: String) -> String {
    match message.contains("`mcpx ") {
        true => message + "\nYou have no tool for that command, so tell the user about it.",
        false => message,
    }
}

impl From<RecipeError> for Failure {
    fn from(error: RecipeError) -> Self {
        match error {
            RecipeError::Config(error) => error.into(),
            _ => Self::caused_by(ErrorCode::Invalid, error),
        }
    }
}

impl From<mcpx_config::Error> for Failure {
    fn from(error: mcpx_config::Error) -> Self {
        use mcpx_config::Error;
        let code = match error {
            Error::Invalid(_) => ErrorCode::Invalid,
            Error::Conflict(_) => ErrorCode::Conflict,
            Error::NoSuchServer(_) | Error::NoSuchScript { .. } => ErrorCode::NotFound,
            Error::Io(_) => ErrorCode::Internal,
        };
        Self::caused_by(code, error)
    }
}

impl From<mcpx_config::SettingError> for Failure {
    fn from(error: mcpx_config::SettingError) -> Self {
        Self::caused_by(ErrorCode::Invalid, error)
    }
}

impl From<mcpx_store::Error> for Failure {
    fn from(error: mcpx_store::Error) -> Self {
        Self::caused_by(ErrorCode::Internal, error)
    }
}

impl From<RegistryError> for Failure {
    fn from(error: RegistryError) -> Self {
        let code = match error {
            RegistryError::Invalid(_) => ErrorCode::Invalid,
            RegistryError::NoSuchServer(_) => ErrorCode::NotFound,
            RegistryError::Failed(..) => ErrorCode::Upstream,
            RegistryError::Timeout(_) => ErrorCode::Timeout,
        };
        Self::caused_by(code, error)
    }
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        let code = match error.is_forbidden() {
            true => ErrorCode::Forbidden,
            false => ErrorCode::Upstream,
        };
        Self::new(code, &error).relaying(Some(error))
    }
}

impl From<TaskFailure> for Failure {
    fn from(stored: TaskFailure) -> Self {
        let code = ErrorCode::from_http_status(stored.http_status);
        Self::new(code, stored.error).relaying(stored.rpc_error.map(RpcError::from_object))
    }
}

impl From<Failure> for TaskFailure {
    fn from(failure: Failure) -> Self {
        Self {
            http_status: failure.code.http_status(),
            rpc_error: failure.rpc_error(),
            error: failure.message,
        }
    }
}

impl From<Failure> for RpcError {
    fn from(failure: Failure) -> Self {
        use ErrorCode::*;
        if let Some(relayed) = failure.relayed {
            return *relayed;
        }
        let code = match failure.code {
            Forbidden => return Self::forbidden(failure.message),
            Invalid | NotFound | Conflict | TooLarge | Unprocessable => Self::INVALID_PARAMS,
            Unauthorized | MethodNotAllowed => Self::INVALID_REQUEST,
            Unanswered | RateLimited | Internal | Upstream | Unavailable | Timeout => {
                Self::INTERNAL
            }
        };
        Self::new(code, failure.message)
    }
}
