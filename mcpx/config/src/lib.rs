//! Config files, the settings registry, and the places where mcpx keeps things.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod alias;
mod auth;
mod auth_schema;
mod cache;
mod declared;
mod document;
mod duration;
pub mod edit;
mod endpoint;
#[cfg(test)]
mod fuzz;
pub mod import;
mod kind;
mod launch;
pub mod merge;
mod pooling;
mod schema;
pub mod scripts;
mod server;
pub mod setting;
mod settings;
mod shown;
mod sources;
mod state;
pub mod trust;
mod variables;
mod visibility;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

pub use auth::{Auth, OAuth, PrivateKey};
pub use cache::cache_dir;
pub use declared::{Adapter, AdapterParam, AdapterTool, Api, Declared, ParamType, Watched};
pub use duration::Limit;
pub use endpoint::Endpoint;
pub use launch::{Launch, Program, Remote, Transport};
pub use pooling::{PoolScope, Pooling};
pub use schema::schema;
pub use server::{Protocol, Server};
pub use setting::{Scope, Setting};
pub use settings::{Settings, Side, Source};
pub use shown::sounds_secret;
pub use sources::{ConfigFile, Owner, Place, Sources, xdg_directory_of};
pub use state::{DaemonFiles, StateDir};
pub use visibility::{Profiles, ToolGlobs};

pub fn rules() -> impl Iterator<Item = mcpx_wire::Rule> {
    (trust::RULES.into_iter()).chain([alias::CHAIN_LIMIT, sources::SIZE_LIMIT])
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}:{line}:{column}: {cause}", file.display())]
    At {
        file: PathBuf,
        line: usize,
        column: usize,
        cause: String,
    },
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{0}")]
    Invalid(String),
    /// An edit that the config as it stands does not allow.
    #[error("{0}")]
    Conflict(String),
    #[error("no config file has a server named `{0}`")]
    NoSuchServer(String),
    #[error("{0}")]
    NoSuchScript(String),
}

impl Error {
    /// For `map_err`: names the path that an I/O error is about.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Io {
            path: path.to_owned(),
            cause,
        }
    }
}

/// What a set of config files says, merged.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The nearest file's first.
    pub servers: Vec<Server>,
    pub settings: Settings,
    pub warnings: Vec<String>,
    /// What its adapters and APIs were read from.
    pub watched: Watched,
}

impl Config {
    /// Merges files, nearest first, whose contents are `texts`.
    pub fn parse(files: &[ConfigFile], texts: &[String]) -> Result<Self, Error> {
        Self::parse_under(files, texts, &Settings::default())
    }

    /// As `parse`, where `stronger` settings may name other files of adapters and APIs.
    pub fn parse_under(
        files: &[ConfigFile],
        texts: &[String],
        stronger: &Settings,
    ) -> Result<Self, Error> {
        let (mut merged, mut layers) = (Self::default(), Vec::new());
        for (file, text) in files.iter().zip(texts) {
            let mut farther = document::parse(file, text)?;
            layers.push((file, farther.settings));
            farther
                .servers
                .retain(|far| merged.servers.iter().all(|near| near.name != far.name));
            merged.servers.append(&mut farther.servers);
            merged.warnings.append(&mut farther.warnings);
        }
        for (file, settings) in layers.into_iter().rev() {
            (merged.warnings).extend(merged.settings.lay_file(file, settings));
        }
        let mut settings = merged.settings.clone();
        settings.overlay(stronger);
        declared::add_to(&mut merged, &settings);
        alias::resolve(&mut merged.servers);
        merged.fail_clashing_namespaces();
        Ok(merged)
    }

    fn fail_clashing_namespaces(&mut self) {
        let mut owners = HashMap::new();
        for server in self.servers.iter_mut().filter(|server| !server.disabled) {
            let owner = owners
                .entry(server.namespace.clone())
                .or_insert_with(|| server.name.clone());
            if *owner != server.name {
                server.launch = Err(format!(
                    "its namespace `{}` belongs to `{owner}`; set `mcpx.namespace`",
                    server.namespace
                ));
            }
        }
    }
}
