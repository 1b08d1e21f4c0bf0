//! Trust in a project's files, which may have come with someone else's repository.
//!
//! Each part of a file that launches, connects or loosens is an [`Item`]. It counts only once its
//! digest is approved, so a change to one part needs trust again, and leaves the others working.

mod items;
mod store;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use mcpx_wire::{Rule, rule};
use tracing::debug;

pub use self::items::Item;
pub use self::store::TrustStore;
use crate::config_file::{ConfigFile, Owner};
use crate::directories::is_in_user_directory;
use crate::error::Error;
use crate::layer::Layer;
use crate::server::Server;
use crate::settings::Settings;

/// Leaves out a project's server until the user has trusted it as it is.
const SERVERS: Rule = rule!("trust.servers");
/// Leaves out a project's adapter or API until the user has trusted it as it is.
const DECLARED: Rule = rule!("trust.declared");
/// Ignores a project's setting that needs trust until the user has trusted its value.
const SETTINGS: Rule = rule!("trust.settings");
/// Keeps an untrusted project's scripts from shadowing the user's, or being run by `prompt` unasked.
pub(crate) const SCRIPTS: Rule = rule!("trust.scripts");

const MAX_NAMED_IN_WARNING: usize = 5;

/// The digests that are approved for one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Approvals {
    /// The file is the user's own, or the user named it.
    All,
    Only(BTreeSet<String>),
}

impl Approvals {
    /// What the user has trusted of a config file.
    pub(crate) fn of(file: &ConfigFile) -> Self {
        match file.owner {
            Owner::Project => TrustStore::approvals_of(&file.path),
            Owner::User | Owner::Named => Self::All,
        }
    }

    pub(crate) fn cover(&self, item: &Item) -> bool {
        match self {
            Self::All => true,
            Self::Only(digests) => digests.contains(&item.digest),
        }
    }

    pub(crate) fn are_none(&self) -> bool {
        matches!(self, Self::Only(names) if !names.iter().any(|name| store::is_approval(name)))
    }

    /// Whether an adapter or API is trusted. One with no definition only stands for a fault.
    pub(crate) fn allow_declared(&self, server: &Server) -> bool {
        *self == Self::All
            || server.definition.is_null()
            || !DECLARED.refuses(!self.cover(&Item::of_server(server)))
    }
}

/// What one file of a project asks for.
pub struct Review {
    pub path: PathBuf,
    pub items: Vec<Item>,
}

impl Review {
    /// Takes out of `layer` what is not trusted. It is to override `servers` and `settings`.
    pub(crate) fn remove_untrusted(
        file: &ConfigFile,
        layer: &mut Layer,
        approvals: &Approvals,
        servers: &[Server],
        settings: &Settings,
    ) -> Self {
        let mut items = items::of_declared(layer);
        for item in &mut items {
            item.is_pending = !approvals.cover(item);
        }
        let mut by_name = HashMap::new();
        for server in servers.iter().filter(|own| is_in_user_directory(&own.file)) {
            by_name.extend([(&server.name, server), (&server.namespace, server)]);
        }
        for server in std::mem::take(&mut layer.servers) {
            let mut item = Item::of_server(&server);
            item.is_pending = SERVERS.refuses(!approvals.cover(&item));
            let own = by_name.get(&server.name).or(by_name.get(&server.namespace));
            let is_same =
                |own: &Server| own.definition == server.definition && own.tools == server.tools;
            let shadowed = own.filter(|own| !is_same(own) || own.disabled != server.disabled);
            let notice = shadowed.map(|own| {
                let (name, own_name, own_file) = (&server.name, &own.name, own.file.display());
                item.details
                    .push(format!("It shadows your own `{own_name}`, of {own_file}."));
                format!("`{name}` of {file} shadows your own server `{own_name}`")
            });
            if item.is_pending {
                layer.untrusted.extend([server.name, server.namespace]);
            } else {
                layer.warnings.extend(notice);
                layer.servers.push(server);
            }
            items.push(item);
        }
        for (setting, written) in &layer.written_settings {
            let Some(mut item) = Item::of_setting(setting, written) else {
                continue;
            };
            let is_loose = items::loosens(setting, &layer.settings, settings);
            item.is_pending = SETTINGS.refuses(is_loose && !approvals.cover(&item));
            if item.is_pending {
                layer.settings.unset(setting);
            }
            items.push(item);
        }
        for item in items.iter().filter(|item| item.is_pending) {
            debug!(%file, item = item.label, "left out until it is trusted as it is now");
        }
        let path = file.path.clone();
        Self { path, items }
    }

    pub fn pending(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.is_pending)
    }

    /// Says what is left out, if anything is.
    pub fn warning(&self) -> Option<String> {
        let mut labels: Vec<_> = self.pending().map(|item| item.label.clone()).collect();
        if labels.len() > MAX_NAMED_IN_WARNING {
            let rest = labels.split_off(MAX_NAMED_IN_WARNING);
            labels.push(format!("{} more", rest.len()));
        }
        let (path, labels) = (self.path.display(), labels.join(", "));
        let remedy = "`mcpx trust` shows and allows them";
        (!labels.is_empty())
            .then(|| format!("{path} is not trusted, so mcpx leaves out {labels}; {remedy}"))
    }
}

/// Approves what an edit of mcpx's own adds to a project's file, and nothing that was there.
pub(crate) fn approve_edit(file: &ConfigFile, before: &str, after: &str) -> Result<(), Error> {
    if file.owner != Owner::Project {
        return Ok(());
    }
    let items = |text| {
        // An edit may mend a broken file, whose other parts stay as untrusted as they were.
        let mut layer = Layer::parse_loosely(file, text);
        Review::remove_untrusted(file, &mut layer, &Approvals::All, &[], &Settings::default()).items
    };
    let known = BTreeSet::from_iter(items(before).into_iter().map(|item| item.digest));
    let mut added = items(after);
    added.retain(|item| !known.contains(&item.digest));
    TrustStore::locate()?.approve(&file.path, &added)
}
