//! Merges the trusted parts of config files into the config of one caller.

use std::collections::{HashMap, HashSet};

use crate::config_file::{ConfigFile, Owner};
use crate::environment::{Environment, Lookup, Usage};
use crate::error::Error;
use crate::fault::Fault;
use crate::layer::Layer;
use crate::server::Server;
use crate::settings::Settings;
use crate::trust::{Approvals, Review};
use crate::watched::Watched;
use crate::{alias, declared};

/// A config file as it was read. The config may change whenever this does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    pub text: String,
    pub(crate) approvals: Approvals,
}

/// What a set of config files says, merged.
#[derive(Clone, Default)]
pub struct Config {
    /// The servers, those of the nearest file first.
    pub servers: Vec<Server>,
    pub settings: Settings,
    pub warnings: Vec<String>,
    /// The names of the servers that are left out until they are trusted.
    pub untrusted: Vec<String>,
    /// The other files that it was read from, such as those of adapters and `envFile`.
    pub watched: Watched,
    /// What it took from its caller.
    pub usage: Usage,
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
        let lookup = Lookup::new(environment, files);
        let mut layers = Vec::new();
        for (file, contents) in files.iter().zip(contents) {
            let mut layer = Layer::default();
            match Layer::parse_with(file, &contents.text, &lookup) {
                // A clone's file for other hosts must not keep the user from the user's own servers.
                Err(fault) if file.is_shared_with_hosts() && contents.approvals.are_none() => {
                    layer.warnings =
                        vec![format!("{fault}; the file is not trusted, and is left out")];
                }
                parsed => layer = parsed?,
            }
            layers.push((file, layer, &contents.approvals));
        }
        let mut merged = Self::default();
        for (file, layer, approvals) in layers.into_iter().rev() {
            let review = merged.overlay(file, layer, approvals);
            let warning = review.and_then(|review| review.warning());
            merged.warnings.extend(warning);
        }
        let mut settings = merged.settings.clone();
        settings.overlay(stronger);
        declared::add_to(&mut merged.servers, &settings, &lookup, |kind, server| {
            let naming = settings.file_of(kind.setting());
            let mut all = files.iter().zip(contents);
            let found = all.find(|(file, _)| Some(*file) == naming);
            found.is_none_or(|(_, contents)| contents.approvals.allow_declared(server))
        });
        alias::resolve(&mut merged.servers);
        merged.fail_clashing_namespaces();
        (merged.usage, merged.watched) = (lookup.usage.take(), lookup.watched.take());
        Ok(merged)
    }

    /// Applies the trusted part of a file of higher precedence. Gives the review of a project's.
    pub(crate) fn overlay(
        &mut self,
        file: &ConfigFile,
        mut layer: Layer,
        approvals: &Approvals,
    ) -> Option<Review> {
        let review = (file.owner == Owner::Project).then(|| {
            Review::remove_untrusted(file, &mut layer, approvals, &self.servers, &self.settings)
        });
        let names = HashSet::<&String>::from_iter(layer.servers.iter().map(|it| &it.name));
        self.servers.retain(|old| !names.contains(&old.name));
        self.servers.splice(..0, layer.servers);
        self.warnings.splice(..0, layer.warnings);
        self.untrusted.append(&mut layer.untrusted);
        self.warnings
            .extend(self.settings.overlay_file(file, layer.settings));
        review
    }

    fn fail_clashing_namespaces(&mut self) {
        let mut owners = HashMap::new();
        for server in self.servers.iter_mut().filter(|server| !server.disabled) {
            let entry = owners.entry(server.namespace.clone());
            let owner = entry.or_insert_with(|| server.name.clone());
            if *owner != server.name {
                let what = format!("its namespace `{}`", server.namespace);
                let problem = format!("belongs to `{owner}`; set `mcpx.namespace`");
                server.launch = Err(Fault::rejected(what, problem));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Config {
        /// Merges files with these texts, all of which are trusted.
        pub(crate) fn of_trusted(files: &[ConfigFile], texts: &[String]) -> Result<Self, Error> {
            let contents = Vec::from_iter(texts.iter().map(|text| Contents {
                text: text.clone(),
                approvals: Approvals::All,
            }));
            Self::parse(
                files,
                &contents,
                &Settings::default(),
                &Environment::default(),
            )
        }
    }
}
