//! What can go wrong with a request, and how each surface says it.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use mcpx_api::ErrorBody;
use mcpx_upstream::Upstream;
use mcpx_wire::RpcError;

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
    /// An upstream's own error, which an MCP caller gets whole.
    relayed: Option<Box<RpcError>>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self {
            status,
            message: message.to_string(),
            relayed: None,
        }
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// For `map_err`: names the server that an error is about.
    pub(crate) fn of(upstream: &Upstream) -> impl Fn(mcpx_upstream::Error) -> Self {
        |error| {
            let failure = Self::new(StatusCode::BAD_GATEWAY, upstream.blame(&error));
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

impl From<mcpx_config::Error> for Failure {
    fn from(error: mcpx_config::Error) -> Self {
        use mcpx_config::Error;
        let status = match error {
            Error::At { .. } | Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::NoSuchServer(_) => StatusCode::NOT_FOUND,
            Error::Io { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<Failure> for RpcError {
    fn from(failure: Failure) -> Self {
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
            error: self.message,
        };
        (self.status, crate::http::json(&body)).into_response()
    }
}
