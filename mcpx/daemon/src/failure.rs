//! What can go wrong with a request, and how each surface says it.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use mcpx_api::{ErrorBody, Task, TaskFailure};
use mcpx_script::recipe::book::RecipeError;
use mcpx_upstream::Upstream;
use mcpx_wire::{Object, RpcError, to_json};

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// An upstream's own error, which every caller gets whole.
    relayed: Option<Box<RpcError>>,
    task: Option<Box<Task>>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self {
            status,
            message: message.to_string(),
            relayed: None,
            task: None,
        }
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// Names the task that the call has become.
    pub(crate) fn at(self, task: Task) -> Self {
        Self {
            task: Some(task.into()),
            ..self
        }
    }

    pub(crate) fn is_missing_capability(&self) -> bool {
        (self.relayed.as_ref()).is_some_and(|it| it.code() == Some(RpcError::MISSING_CAPABILITY))
    }

    fn rpc_error(&self) -> Option<Object> {
        Object::open(&to_json(self.relayed.as_ref()?))
    }

    /// For `map_err`: names the server that an error is about.
    pub(crate) fn of(upstream: &Upstream) -> impl Fn(mcpx_upstream::Error) -> Self {
        |error| {
            let failure = Self::new(StatusCode::BAD_GATEWAY, upstream.describe_error(&error));
            match error {
                error if error.is_timeout() => Self {
                    status: StatusCode::GATEWAY_TIMEOUT,
                    ..failure
                },
                mcpx_upstream::Error::Rejected(error) => Self {
                    relayed: Some(error.into()),
                    ..failure
                },
                _ => failure,
            }
        }
    }
}

impl From<RecipeError> for Failure {
    fn from(error: RecipeError) -> Self {
        match error {
            RecipeError::Config(error) => error.into(),
            _ => Self::invalid(error),
        }
    }
}

impl From<mcpx_config::SinceError> for Failure {
    fn from(error: mcpx_config::SinceError) -> Self {
        Self::invalid(error)
    }
}

impl From<mcpx_config::Error> for Failure {
    fn from(error: mcpx_config::Error) -> Self {
        use mcpx_config::Error;
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::NoSuchServer(_) | Error::NoSuchScript { .. } => StatusCode::NOT_FOUND,
            Error::Io { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<mcpx_store::Error> for Failure {
    fn from(error: mcpx_store::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}

impl From<RpcError> for Failure {
    fn from(error: RpcError) -> Self {
        let status = match error.is_forbidden() {
            true => StatusCode::FORBIDDEN,
            false => StatusCode::BAD_GATEWAY,
        };
        let failure = Self::new(status, &error);
        Self {
            relayed: Some(error.into()),
            ..failure
        }
    }
}

impl From<TaskFailure> for Failure {
    fn from(stored: TaskFailure) -> Self {
        let status = StatusCode::from_u16(stored.http_status).unwrap_or(StatusCode::BAD_GATEWAY);
        Self {
            relayed: stored
                .rpc_error
                .map(|error| RpcError::from_object(error).into()),
            ..Self::new(status, stored.error)
        }
    }
}

impl From<Failure> for TaskFailure {
    fn from(failure: Failure) -> Self {
        Self {
            http_status: failure.status.as_u16(),
            rpc_error: failure.rpc_error(),
            error: failure.message,
        }
    }
}

impl From<Failure> for RpcError {
    fn from(failure: Failure) -> Self {
        if failure.status == StatusCode::FORBIDDEN && failure.relayed.is_none() {
            return Self::forbidden(failure.message);
        }
        let code = if failure.status.is_client_error() {
            Self::INVALID_PARAMS
        } else {
            Self::INTERNAL
        };
        failure
            .relayed
            .map_or_else(|| Self::new(code, failure.message), |error| *error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = ErrorBody {
            rpc_error: self.rpc_error(),
            error: self.message,
            task: self.task.map(|task| *task),
        };
        (self.status, crate::http::json(&body)).into_response()
    }
}
