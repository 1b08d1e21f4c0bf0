//! The `/v1` op table and its request and response types, shared by the command line and the daemon.
//!
//! Internal to `mcpx`: this crate offers no stable API. The JSON that it describes is stable.

/// Defines the JSON objects of the API. Doc comments become their OpenAPI descriptions.
macro_rules! shapes {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

mod admin;
mod artifacts;
mod catalog;
mod diagnosis;
mod doctor;
mod exec;
mod level;
mod log;
mod logins;
mod openapi;
pub mod ops;
mod pools;
mod recipes;
mod registry;
mod spelling;
mod waiting;

pub use admin::*;
pub use artifacts::*;
pub use catalog::*;
pub use diagnosis::*;
pub use doctor::*;
pub use exec::*;
pub use level::Level;
pub use log::*;
pub use logins::*;
pub use openapi::{document, media_types};
pub use ops::{Op, Route};
pub use pools::*;
pub use recipes::*;
pub use registry::*;
pub use spelling::{format_time, hex};
pub use waiting::*;

/// How OpenAPI describes an object that is relayed unparsed.
type AnyObject = serde_json::Map<String, serde_json::Value>;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub const JSON: &str = "application/json";

/// Request header: a JSON object of settings for this request.
pub const SETTINGS_HEADER: &str = "x-mcpx-settings";
/// Request header: the caller's session, percent-encoded.
pub const SESSION_HEADER: &str = "x-mcpx-session";
/// Request header: the caller's directory, percent-encoded.
pub const CWD_HEADER: &str = "x-mcpx-cwd";
/// The caller's variables: a JSON object of strings, in base64.
pub const ENV_HEADER: &str = "x-mcpx-env";
/// Response header: the daemon's version.
pub const VERSION_HEADER: &str = "x-mcpx-version";
/// Response header, one for each warning about the config, percent-encoded.
pub const WARNING_HEADER: &str = "x-mcpx-warning";
/// The header of MCP's Streamable HTTP transport that names a session.
pub const MCP_SESSION_HEADER: &str = "mcp-session-id";

shapes! {
    /// The request of an op that takes nothing.
    #[serde(deny_unknown_fields)]
    pub struct Nothing {}

    pub struct ErrorBody {
        pub error: String,
        /// The server's own JSON-RPC error, whole.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<AnyObject>")]
        pub rpc_error: Option<mcpx_wire::Object>,
        /// The task that a call has become by stopping at a question.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub task: Option<Task>,
    }
}
