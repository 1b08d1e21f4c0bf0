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
mod error;
mod exec;
mod format;
mod jobs;
mod level;
mod log;
mod logins;
mod openapi;
pub mod ops;
mod recipes;
mod registry;

pub use admin::*;
pub use artifacts::*;
pub use catalog::*;
pub use diagnosis::*;
pub use doctor::*;
pub use error::*;
pub use exec::*;
pub use format::{format_time, hex, milliseconds};
pub use jobs::*;
pub use level::Level;
pub use log::*;
pub use logins::*;
pub use openapi::{document, media_types};
pub use ops::{Access, Op, Route};
pub use recipes::*;
pub use registry::*;

/// The type whose schema stands for an object that is relayed unparsed.
type AnyObject = serde_json::Map<String, serde_json::Value>;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub const JSON: &str = "application/json";

/// Request header: a JSON object of settings for this request.
pub const SETTINGS_HEADER: &str = "x-mcpx-settings";
/// Request header: the caller's session, percent-encoded.
pub const SESSION_HEADER: &str = "x-mcpx-session";
/// Request header: the session that started the caller's, percent-encoded.
pub const PARENT_SESSION_HEADER: &str = "x-mcpx-parent-session";
/// Request header: the process id of the calling program.
pub const PID_HEADER: &str = "x-mcpx-pid";
/// Request header: profiles, each percent-encoded, with commas between them.
pub const PROFILE_HEADER: &str = "x-mcpx-profile";
/// Request header: `true` to see only the servers of the named profiles.
pub const SKIP_DEFAULT_HEADER: &str = "x-mcpx-skip-default";
/// Request header: `true` to see every server.
pub const ALL_PROFILES_HEADER: &str = "x-mcpx-all-profiles";
/// Request header: the caller's directory, percent-encoded.
pub const CWD_HEADER: &str = "x-mcpx-cwd";
/// Request header: the caller's environment variables, as a JSON object of strings in base64.
pub const ENV_HEADER: &str = "x-mcpx-env";
/// As a request header with the value `1`, it asks for the request's debug events. As a response
/// header, it holds their lines in base64. Only the owner gets them.
pub const DEBUG_HEADER: &str = "x-mcpx-debug";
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
}
