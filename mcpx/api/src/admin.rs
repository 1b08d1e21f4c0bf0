//! Types for the daemon's status, its servers with their instances, and its settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// An OpenAPI document.
pub type Document = Map<String, Value>;

/// A config file to write to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    /// The user's config file.
    User,
    /// The project's config file.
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
        /// The paths of the config files, nearest first.
        pub config_files: Vec<String>,
        /// The directory in which the daemon was started.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub directory: Option<String>,
        /// Whether `--config` or `MCPX_CONFIG` named the daemon's one config file.
        #[serde(default)]
        pub is_config_named: bool,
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
        /// The process id of each running instance.
        pub pids: Vec<u32>,
        #[serde(default)]
        pub instances: Vec<InstanceStatus>,
        /// How many callers wait for an instance, or for their turn on one.
        #[serde(default)]
        pub waiting: usize,
        /// `adapter` or `api`. Absent for an MCP server.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub kind: Option<String>,
        /// The command and its arguments, or the URL, with variables unexpanded.
        pub command: Vec<String>,
        /// The config file that defines the server.
        pub file: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
    }

    pub struct InstanceStatus {
        /// The instance's owner: `global`, `spare`, or a kind and a value, as in `session:a`.
        pub key: String,
        /// The process id. Null for a server over HTTP.
        pub pid: Option<u32>,
        /// The number of calls in flight.
        pub calls: usize,
        /// Whether the instance takes no new calls, and stops after its last.
        pub draining: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct ReleaseRequest {
        /// The session to release. Defaults to the caller's.
        pub session: Option<String>,
    }

    pub struct Released {
        /// How many instances the session had.
        pub released: usize,
    }

    pub struct Servers {
        pub servers: Vec<ServerStatus>,
    }

    #[serde(deny_unknown_fields)]
    pub struct RestartRequest {
        /// A namespace or a server's name. Defaults to all servers.
        pub server: Option<String>,
        /// Only stop the servers; each starts when it is next needed.
        #[serde(default)]
        pub lazy: bool,
    }

    pub struct Stopped {
        /// The process ids of the daemons that stopped.
        pub stopped: Vec<u32>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ResolveQuery {
        /// The absolute path of the directory.
        pub dir: String,
    }

    pub struct Resolved {
        /// The directory, with symbolic links resolved.
        pub dir: String,
        /// The paths of the config files, nearest first.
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
        /// Environment variables for the `command`.
        #[serde(default)]
        pub env: BTreeMap<String, String>,
        /// The address of a remote server.
        pub url: Option<String>,
        /// HTTP headers to send with each request to the `url`.
        #[serde(default)]
        pub headers: BTreeMap<String, String>,
        /// The config file to write to. Defaults to the nearest of mcpx's own.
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
        /// The kind of that file: `user`, `project`, or `named` (by `--config`).
        pub owner: Option<String>,
        /// `daemon`, `call`, `client` or `plugin`.
        pub scope: String,
        /// Whether a change takes effect without a restart of the daemon.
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
        /// The config file to write to. By default the value lasts only until the daemon stops.
        pub persist: Option<Place>,
    }

    #[serde(deny_unknown_fields)]
    pub struct Persist {
        /// Also remove the key from this config file.
        pub persist: Option<Place>,
    }
}
