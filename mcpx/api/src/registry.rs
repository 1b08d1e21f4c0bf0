//! Types for the servers that an MCP registry lists.

use serde_json::{Map, Value};

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct RegistryQuery {
        /// The words to look for. The longest must be in a server's name, and the others in its
        /// name or description.
        #[serde(default)]
        pub q: String,
        /// The most servers to return. Defaults to 100.
        pub limit: Option<u32>,
    }

    pub struct RegistryServer {
        pub name: String,
        pub version: String,
        pub description: String,
        /// `active` or `deprecated`.
        pub status: String,
        /// The kinds of its packages, and `remote` if it has a URL.
        pub via: Vec<String>,
    }

    pub struct RegistryServers {
        pub servers: Vec<RegistryServer>,
        /// Whether the limit may have left some out.
        pub more: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct RegistryName {
        pub name: String,
        /// The version. Defaults to the latest.
        pub version: Option<String>,
    }

    pub struct RegistryEntry {
        /// The server's `server.json`.
        pub server: Map<String, Value>,
        /// `active`, `deprecated` or `deleted`.
        pub status: String,
    }
}
