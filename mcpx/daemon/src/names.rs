//! The names of servers' tools and prompts where they share one list: `<namespace>_<name>`.

use std::sync::Mutex;

use foldhash::HashMap;
use mcpx_store::{MAX_NAMES, OfferedName, Store};
use mcpx_upstream::List;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use crate::context::Context;

/// What the APIs of models take as the name of a tool, less the longest prefix that a host adds.
const MAX_LENGTH: usize = 64 - "mcp__mcpx__".len();
const DIGEST_DIGITS: usize = 8;
/// What is left of a name before `-` and a digest.
const MAX_STEM: usize = MAX_LENGTH - 1 - DIGEST_DIGITS;

/// A namespace, and the server's own name for something.
type Holder = (String, String);
/// By list and name, each holder and whether the store has it as this daemon's.
type Holders = Mutex<HashMap<(String, String), (Holder, bool)>>;

/// Who holds each name. A name is never taken from its holder, so none changes when a server is
/// added: `c` of `a_b` keeps `a_b_c` when `a` comes with `b_c`. No function of the config alone
/// can do that, since each has that name by itself, so holders are stored. Those of other daemons
/// count where this one has none, because a server that comes in a new file makes a new daemon.
#[derive(Default)]
pub(crate) struct Names(OnceCell<Holders>);

/// Gives out names, and stores the new ones when it is dropped.
pub(crate) struct Namer<'a> {
    context: &'a Context,
    store: &'a Store,
    list: List,
    holders: &'a Holders,
    unsaved: Vec<OfferedName>,
}

impl<'a> Namer<'a> {
    pub(crate) async fn new(
        names: &'a Names,
        store: &'a Store,
        context: &'a Context,
        list: List,
    ) -> Self {
        let load = || async {
            // Tools must work while the store does not, which each write to it then reports.
            let stored = store.names().await.unwrap_or_default();
            let entries = stored.into_iter().map(|(held, is_own)| {
                ((held.list, held.name), ((held.namespace, held.own), is_own))
            });
            Mutex::new(entries.collect())
        };
        Self {
            context,
            store,
            list,
            holders: names.0.get_or_init(load).await,
            unsaved: Vec::new(),
        }
    }

    pub(crate) fn offer(&mut self, namespace: &str, own: &str) -> String {
        let mut holders = self.holders.lock().unwrap();
        if holders.len() > 2 * MAX_NAMES {
            holders.clear();
        }
        let plain = format!("{namespace}_{own}");
        let fits =
            self.list != List::Tools || (plain.len() <= MAX_LENGTH && plain.chars().all(is_safe));
        let digested = (0..).map(|attempt| with_digest(namespace, own, attempt));
        let claimant = (namespace.to_owned(), own.to_owned());
        // Also a server that this caller's profiles leave out, since other callers use its names.
        let servers = self.context.upstreams.iter().map(|server| &server.config);
        let enabled = servers.filter(|server| !server.disabled);
        let exists = |other: &str| enabled.clone().any(|server| server.namespace == other);
        let mut choices = fits.then_some(plain).into_iter().chain(digested);
        let free = choices.find(|name| {
            let held = holders.get(&self.key(name));
            held.is_none_or(|(holder, _)| *holder == claimant || !exists(&holder.0))
        });
        let name = free.expect("the choices have no end");
        let (key, held) = (self.key(&name), (claimant, true));
        if holders.get(&key) != Some(&held) {
            holders.insert(key, held);
            self.unsaved.push(OfferedName {
                list: self.list.name().to_owned(),
                name: name.clone(),
                namespace: namespace.to_owned(),
                own: own.to_owned(),
            });
        }
        name
    }

    pub(crate) fn holder(&self, name: &str) -> Option<Holder> {
        let holders = self.holders.lock().unwrap();
        Some(holders.get(&self.key(name))?.0.clone())
    }

    /// Whether the store has this holder of `name`, as this daemon's.
    pub(crate) fn has_saved(&self, name: &str, namespace: &str, own: &str) -> bool {
        let holders = self.holders.lock().unwrap();
        let saved = holders.get(&self.key(name)).filter(|(_, is_own)| *is_own);
        saved.is_some_and(|(holder, _)| (&*holder.0, &*holder.1) == (namespace, own))
    }

    fn key(&self, name: &str) -> (String, String) {
        (self.list.name().to_owned(), name.to_owned())
    }
}

impl Drop for Namer<'_> {
    fn drop(&mut self) {
        if !self.unsaved.is_empty() {
            self.store.save_names(std::mem::take(&mut self.unsaved));
        }
    }
}

fn is_safe(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn with_digest(namespace: &str, own: &str, attempt: u32) -> String {
    let stem = format!("{namespace}_{own}").replace(|character| !is_safe(character), "_");
    let digest = Sha256::digest(format!("{attempt} {namespace} {own}"));
    let digits = mcpx_api::hex(&digest[..DIGEST_DIGITS / 2]);
    format!("{stem:.MAX_STEM$}-{digits}")
}

/// Whether `name` could be one of this namespace's.
pub(crate) fn may_be_of(namespace: &str, name: &str) -> bool {
    let mut given = name.chars();
    let mut stem = namespace.chars().chain(['_']).take(MAX_STEM);
    stem.all(|character| given.next() == Some(character))
}

/// Whether the server's own name may not be read off `name`.
pub(crate) fn may_have_digest(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(_, digits)| {
        digits.len() == DIGEST_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}
