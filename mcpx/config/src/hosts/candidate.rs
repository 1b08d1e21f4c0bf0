//! A server from another program's file or from a registry, before it is written.

use serde_json::{Map, Value};

use crate::fault::Fault;

/// The fields of an entry of `mcpServers`.
pub type Fields = Map<String, Value>;

/// A server that was found, as mcpx would write it.
#[derive(Debug)]
pub struct Candidate {
    pub name: String,
    /// Its entry, or why it is left out.
    pub fields: Result<Fields, SkipReason>,
    /// What could not be carried over, and what the user must still supply.
    pub notes: Vec<String>,
    /// The texts in it that were copied from other files, and so may be secrets.
    pub(crate) copied: Vec<String>,
}

impl Candidate {
    pub(crate) fn new(name: &str, fields: Result<Fields, SkipReason>, notes: Vec<String>) -> Self {
        Self {
            name: name.to_owned(),
            fields,
            notes,
            copied: Vec::new(),
        }
    }
}

/// Why a server is not imported.
#[derive(Debug, thiserror::Error)]
pub enum SkipReason {
    #[error(transparent)]
    Invalid(#[from] Fault),
    #[error("it launches mcpx itself")]
    LaunchesItself,
    #[error("another server of this name in the file wins")]
    Shadowed,
    #[error("it belongs to the project {0}; import it from there")]
    OtherProject(String),
    #[error("mcpx does not speak its transport, `{0}`")]
    UnknownTransport(String),
    #[error("mcpx cannot run this kind of package")]
    UnknownPackageKind,
    #[error("it serves HTTP; start it yourself, and use `servers add --url`")]
    ServesHttp,
    #[error("its options are for `{0}`, which mcpx does not run")]
    UnknownRunner(String),
    #[error("its `registryBaseUrl` is no URL")]
    InvalidRegistryUrl,
    #[error("`{text}` is not a valid {what}")]
    InvalidName { text: String, what: &'static str },
    #[error("its option `{option}` would run `{other}` in its place")]
    RunsOtherPackage { option: String, other: String },
    #[error("its option `{0}` would take the package for its value")]
    OptionWithoutValue(String),
}
