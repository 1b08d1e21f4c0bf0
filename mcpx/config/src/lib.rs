//! Config files, the settings registry, and the places where mcpx keeps things.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod alias;
mod auth;
mod auth_schema;
mod cache;
pub mod ceilings;
mod credentials;
mod declared;
mod document;
pub mod edit;
mod endpoint;
mod entry;
mod env_file;
mod environment;
mod expander;
pub mod file;
#[cfg(test)]
mod fuzz;
pub mod import;
mod keys;
mod kind;
mod launch;
mod location;
pub mod merge;
pub mod own_variable;
mod pooling;
mod schema;
pub mod scripts;
mod server;
pub mod setting;
mod settings;
mod shown;
mod sources;
mod state;
mod timeout;
pub mod trust;
mod typed;
mod user_directory;
mod variables;
mod visibility;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

pub use auth::{Auth, OAuth, PrivateKey};
pub use cache::cache_dir;
pub use credentials::{credentials_in, is_credential, sounds_secret};
pub use declared::{Adapter, AdapterParam, AdapterTool, Api, Declared, ParamType, Watched};
pub use endpoint::Endpoint;
pub use environment::{Environment, Usage, Variables};
pub use launch::{Launch, Program, Remote, Transport};
pub use location::Location;
pub use pooling::{PoolScope, Pooling};
pub use schema::schema;
pub use server::{Protocol, Server};
pub use setting::{Definition, Scope, Setting};
pub use settings::{Settings, Side, Source};
pub use sources::{
    ConfigFile, Contents, Owner, Place, Sources, secrets_directory, xdg_directory_of,
};
pub use state::{DaemonFiles, StateDir};
pub use timeout::Timeout;
pub use typed::AuthMode;
pub use visibility::{Profiles, ToolGlobs};

pub fn rules() -> impl Iterator<Item = mcpx_wire::Rule> {
    let own = [
        alias::CHAIN_LIMIT,
        entry::OPTIONS_IN_BLOCK,
        environment::BASE_ONLY,
        expander::PROJECT_STEERS_NOTHING,
        import::NO_SECRET_IN_PROJECT,
        sources::SIZE_LIMIT,
    ];
    (ceilings::RULES.into_iter().chain(trust::RULES)).chain(own)
}

/// The ledger's entries for the keys of servers, adapters and APIs, and for what is imported.
pub fn declarations() -> impl Iterator<Item = coverage_ledger_probe::Declaration> {
    let tables = [entry::KEYS, server::OPTIONS].into_iter();
    let keys = tables
        .chain(declared::TABLES)
        .flat_map(keys::Keys::declarations);
    let credentials = [auth::OF_SERVER, auth::OF_API].into_iter();
    keys.chain(credentials.flat_map(auth::Types::declarations))
        .chain(import::declarations())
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
#[derive(Clone, Default)]
pub struct Config {
    /// The nearest file's first.
    pub servers: Vec<Server>,
    pub settings: Settings,
    pub warnings: Vec<String>,
    /// The names of the servers that are left out until they are trusted.
    pub untrusted: Vec<String>,
    /// The other files that it was read from, such as those of adapters and `envFile`.
    pub watched: Watched,
    /// What it took from its caller.
    pub usage: Usage,
    /// Of one file, before it is merged: its settings with their variables unexpanded.
    written_settings: Vec<(&'static Definition, serde_json::Value)>,
}

impl Config {
    /// Merges files, nearest first, for one caller. `stronger` settings may name other files of
    /// adapters and APIs.
    pub fn parse(
        files: &[ConfigFile],
        contents: &[Contents],
        stronger: &Settings,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let lookup = environment::Lookup::new(environment, files);
        let parse = |(file, it): (&ConfigFile, &Contents)| match document::parse_with(
            file, &it.text, &lookup,
        ) {
            // A clone's file for other hosts must not keep the user from the user's own servers.
            Err(fault) if file.is_of_hosts() && it.approvals.are_none() => Ok(Self {
                warnings: vec![format!("{fault}; the file is not trusted, and is left out")],
                ..Self::default()
            }),
            parsed => parsed,
        };
        let layers = files.iter().zip(contents).map(parse);
        let layers = layers.collect::<Result<Vec<_>, _>>()?;
        let mut merged = Self::default();
        for ((file, contents), layer) in files.iter().zip(contents).zip(layers).rev() {
            let review = merged.lay(file, layer, &contents.approvals);
            (merged.warnings).extend(review.and_then(|review| review.warning()));
        }
        let mut settings = merged.settings.clone();
        settings.overlay(stronger);
        declared::add_to(&mut merged, &settings, &lookup, |kind, server| {
            let naming = settings.file_of(kind.setting());
            let mut all = files.iter().zip(contents);
            let found = all.find(|(file, _)| Some(*file) == naming);
            found.is_none_or(|(_, contents)| contents.approvals.allow_declared(server))
        });
        alias::resolve(&mut merged.servers);
        merged.fail_clashing_namespaces();
        (merged.usage, merged.watched) = (lookup.usage(), lookup.watched.take());
        Ok(merged)
    }

    #[cfg(test)]
    fn of_trusted(files: &[ConfigFile], texts: &[String]) -> Result<Self, Error> {
        let contents = Vec::from_iter(texts.iter().map(|text| Contents {
            text: text.clone(),
            approvals: trust::Approvals::All,
        }));
        Self::parse(
            files,
            &contents,
            &Settings::default(),
            &Environment::default(),
        )
    }

    /// Lays the trusted part of a nearer file over this. Gives the review of a project's file.
    fn lay(
        &mut self,
        file: &ConfigFile,
        mut nearer: Self,
        approvals: &trust::Approvals,
    ) -> Option<trust::Review> {
        let review = (file.owner == Owner::Project)
            .then(|| trust::Review::gate(file, &mut nearer, approvals, self));
        let names = HashSet::<&String>::from_iter(nearer.servers.iter().map(|it| &it.name));
        self.servers.retain(|far| !names.contains(&far.name));
        self.servers.splice(..0, nearer.servers);
        self.warnings.splice(..0, nearer.warnings);
        self.untrusted.append(&mut nearer.untrusted);
        (self.warnings).extend(self.settings.lay_file(file, nearer.settings));
        review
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
