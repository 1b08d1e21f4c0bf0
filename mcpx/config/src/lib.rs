//! Config files, the settings registry, and the places where mcpx keeps things.
//!
//! [`Sources`] finds the files. Each is parsed to a layer, [`trust`] takes out what the user has not
//! approved, and [`Config`] merges the rest. [`edit`] and [`import`] write the files.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod alias;
mod auth;
pub mod ceilings;
mod choices;
mod config;
mod config_file;
mod credentials;
mod daemon_files;
mod declared;
mod digest;
mod directories;
mod document;
pub mod edit;
mod endpoint;
mod entry;
mod env_file;
mod environment;
mod error;
mod expander;
mod fault;
mod fields;
pub mod file;
#[cfg(test)]
mod fuzz;
mod hosts;
pub mod import;
mod keys;
mod kind;
mod launch;
mod layer;
mod ledger;
mod location;
mod mask;
pub mod merge;
mod options;
pub mod own_variable;
mod pooling;
pub mod registration;
mod schema;
pub mod scripts;
mod server;
pub mod setting;
mod setting_type;
mod settings;
mod since;
mod sources;
mod state;
mod timeout;
pub mod tokens;
pub mod trust;
mod variables;
mod watched;
mod working_directory;
pub mod yaml;

pub use choices::{AuthMode, PoolScope, Protocol};
pub use config::{Config, Contents};
pub use config_file::{ConfigFile, Owner};
pub use credentials::{credentials_in, is_credential, names_credential, sounds_secret};
pub use daemon_files::DaemonFiles;
pub use directories::{cache_dir, secrets_directory, xdg_directory_of};
pub use endpoint::{Endpoint, EndpointError};
pub use environment::{Environment, Usage, Variables, own_variables};
pub use error::{Conflict, Error};
pub use fault::Fault;
pub use launch::{
    Adapter, AdapterParam, AdapterTool, Api, Auth, Launch, OAuth, ParamType, PrivateKey, Program,
    Remote, Transport,
};
pub use ledger::declarations;
pub use location::Location;
pub use schema::schema;
pub use server::{Declared, Profiles, Server, ToolGlobs, UnknownProfile, check_profiles};
pub use setting::{Definition, Scope, Setting, SettingError, Side};
pub use settings::{Settings, Source, describe_setting};
pub use since::{SinceError, since, since_ms};
pub use sources::Sources;
pub use state::StateDir;
pub use timeout::{Timeout, TimeoutError};
pub use watched::Watched;
