//! The body of an error response.

use serde::{Deserialize, Serialize};

use crate::{AnyObject, Task};

/// The kind of an error. Unlike its message, it is stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(derive_more::TryFrom)]
#[try_from(repr)]
#[repr(u16)]
pub enum ErrorCode {
    /// The request is malformed, or has a wrong value.
    Invalid = 400,
    /// The token is missing, unknown, revoked or expired.
    Unauthorized = 401,
    /// The caller may not do this.
    Forbidden = 403,
    /// There is no such route, server, tool or other thing.
    NotFound = 404,
    /// The route does not take this HTTP method.
    MethodNotAllowed = 405,
    /// The present state does not allow it, or the call has stopped at a question.
    Conflict = 409,
    /// Something exceeds a limit of size, or a quota.
    TooLarge = 413,
    /// An answer does not fit its question.
    Unprocessable = 422,
    /// The server asked for input, and got none.
    Unanswered = 424,
    /// The caller has made too many calls, or too many are running.
    RateLimited = 429,
    /// The daemon could not use its store or a file.
    Internal = 500,
    /// A server, a registry or a model failed.
    Upstream = 502,
    /// The daemon has stopped, or has no room for the work.
    Unavailable = 503,
    /// A time limit was reached.
    Timeout = 504,
}

impl ErrorCode {
    pub fn http_status(self) -> u16 {
        self as u16
    }

    /// The kind of a stored task's failure, of which only the status is kept.
    pub fn from_http_status(status: u16) -> Self {
        Self::try_from(status).unwrap_or(Self::Upstream)
    }
}

shapes! {
    pub struct ErrorBody {
        pub error: String,
        /// The kind of the error. The daemon always sends it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub code: Option<ErrorCode>,
        /// The server's JSON-RPC error, unchanged.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<AnyObject>")]
        pub rpc_error: Option<mcpx_wire::Object>,
        /// The task that a call has become by stopping at a question.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub task: Option<Task>,
    }
}
