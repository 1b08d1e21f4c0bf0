//! The daemon and its config.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// An OpenAPI document.
pub type Document = Map<String, Value>;

/// A config file to write to.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    /// The user's own.
    User,
    /// The project's.
    Project,
}

shapes! {
    pub struct Health {
        pub ok: bool,
        pub version: String,
    }

    pub struct Status {
        pub running: bool,
        pub pid: Option<u32>,
        pub socket: String,
        /// The URL of the TCP listener, if there is one.
        pub endpoint: Option<String>,
        pub servers: Vec<ServerStatus>,
        /// The file that holds the bearer token, if TCP callers need one.
        pub token_file: Option<String>,
        /// Nearest first.
        pub config_files: Vec<String>,
        pub warnings: Vec<String>,
    }

    #[derive(Copy, PartialEq, Eq)]
    pub enum ServerState {
        #[default]
        Stopped,
        Running,
        Failed,
        Disabled,
    }

    pub struct ServerStatus {
        pub name: String,
        pub namespace: String,
        pub state: ServerState,
        /// One for each running instance.
        pub pids: Vec<u32>,
        #[serde(default)]
        pub instances: Vec<crate::InstanceStatus>,
        /// How many callers wait for an instance, or for their turn on one.
        #[serde(default)]
        pub waiting: usize,
        /// `adapter` or `api`, if it is no MCP server.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub kind: Option<String>,
        /// The command and its arguments, or the URL, with variables unexpanded.
        pub command: Vec<String>,
        /// The config file that defines it.
        pub file: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
    }

    pub struct Servers {
        pub servers: Vec<ServerStatus>,
    }

    #[serde(deny_unknown_fields)]
    pub struct RestartRequest {
        /// A namespace or a server's name. Without it, all servers.
        pub server: Option<String>,
        /// Only stop them: each starts when it is next needed.
        #[serde(default)]
        pub lazy: bool,
    }

    pub struct Stopped {
        /// The process ids of the daemons that stopped.
        pub stopped: Vec<u32>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ResolveQuery {
        /// An absolute path.
        pub dir: String,
    }

    pub struct Resolved {
        /// With its symbolic links resolved.
        pub dir: String,
        /// Nearest first.
        pub config_files: Vec<String>,
        /// The socket of the daemon for those files.
        pub socket: String,
        /// Whether a daemon listens on that socket.
        pub running: bool,
        /// The `daemon.endpoint` of those files, which commands use in place of the socket.
        pub endpoint: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewServer {
        pub name: String,
        /// The program to run, unless there is a `url`.
        #[serde(default)]
        pub command: String,
        /// The arguments of the `command`.
        #[serde(default)]
        pub args: Vec<String>,
        /// Variables for the `command`.
        #[serde(default)]
        pub env: BTreeMap<String, String>,
        /// The address of a remote server.
        pub url: Option<String>,
        /// Sent with each request to the `url`.
        #[serde(default)]
        pub headers: BTreeMap<String, String>,
        /// Without it, the nearest of mcpx's own config files.
        pub persist: Option<Place>,
    }

    pub struct Edited {
        /// The config file that was written.
        pub file: String,
    }

    pub struct SettingValue {
        pub key: String,
        pub value: Value,
        pub default: Value,
        /// `default`, `file`, `environment`, `flag`, `request` or `runtime`.
        pub source: String,
        /// The file, variable or flag that gave the value.
        pub origin: Option<String>,
        /// Whose that file is: `user`, `project`, or `named` by `--config`.
        pub owner: Option<String>,
        /// `daemon`, `call`, `client` or `plugin`.
        pub scope: String,
        /// Whether a running daemon takes up a change.
        pub hot: bool,
        #[serde(default)]
        pub variable: String,
        #[serde(default)]
        pub flag: String,
        pub description: String,
    }

    pub struct SettingList {
        pub settings: Vec<SettingValue>,
    }

    #[serde(deny_unknown_fields)]
    pub struct SettingChange {
        pub value: Value,
        /// Write the value to this config file, in place of holding it until the daemon stops.
        pub persist: Option<Place>,
    }

    #[serde(deny_unknown_fields)]
    pub struct Persist {
        /// Also remove the key from this config file.
        pub persist: Option<Place>,
    }
}
