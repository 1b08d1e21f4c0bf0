//! The JSON-RPC error for each kind of failure.

use mcpx_api::ErrorCode;
use mcpx_wire::RpcError;

use crate::failure::Failure;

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
