//! The names of servers' tools and prompts where they share one list: `<namespace>_<name>`.

use std::collections::HashMap;
use std::sync::Mutex;

use mcpx_upstream::List;
use sha2::{Digest, Sha256};

/// What the APIs of models take as the name of a tool.
const MAX_LENGTH: usize = 64;
const DIGEST_DIGITS: usize = 8;
/// What is left of a name before `-` and a digest.
const MAX_STEM: usize = MAX_LENGTH - 1 - DIGEST_DIGITS;
/// Servers that keep making up tools must not fill the memory.
const MAX_REMEMBERED: usize = 200_000;

/// A namespace, and the server's own name for something.
type Holder = (String, String);

/// Who holds each name. A name is never taken from its holder, so none changes when a server is
/// added: `c` of `a_b` keeps `a_b_c` when `a` comes with `b_c`.
#[derive(Default)]
pub(crate) struct Names(Mutex<HashMap<(&'static str, String), Holder>>);

impl Names {
    /// `exists` says whether a namespace is still in the config.
    pub(super) fn offer(
        &self,
        list: List,
        namespace: &str,
        own: &str,
        exists: impl Fn(&str) -> bool,
    ) -> String {
        let mut holders = self.0.lock().unwrap();
        if holders.len() > MAX_REMEMBERED {
            holders.clear();
        }
        let plain = format!("{namespace}_{own}");
        let fits = list != List::Tools || (plain.len() <= MAX_LENGTH && plain.chars().all(is_safe));
        let digested = (0..).map(|attempt| with_digest(namespace, own, attempt));
        let claimant = (namespace.to_owned(), own.to_owned());
        let mut choices = fits.then_some(plain).into_iter().chain(digested);
        let free = choices.find(|name| {
            let holder = holders.get(&(list.member(), name.clone()));
            holder.is_none_or(|holder| *holder == claimant || !exists(&holder.0))
        });
        let name = free.expect("the choices have no end");
        holders.insert((list.member(), name.clone()), claimant);
        name
    }

    pub(super) fn holder(&self, list: List, name: &str) -> Option<Holder> {
        let key = (list.member(), name.to_owned());
        self.0.lock().unwrap().get(&key).cloned()
    }
}

fn is_safe(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn with_digest(namespace: &str, own: &str, attempt: u32) -> String {
    let stem = format!("{namespace}_{own}").replace(|character| !is_safe(character), "_");
    let digest = Sha256::digest(format!("{attempt} {namespace} {own}"));
    let digits = digest[..DIGEST_DIGITS / 2].iter();
    let digits = String::from_iter(digits.map(|byte| format!("{byte:02x}")));
    format!("{stem:.MAX_STEM$}-{digits}")
}

/// Whether `name` could be one of this namespace's.
pub(super) fn may_be_of(namespace: &str, name: &str) -> bool {
    name.starts_with(&format!("{:.MAX_STEM$}", format!("{namespace}_")))
}

/// Whether the server's own name may not be read off `name`.
pub(super) fn may_have_digest(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(_, digits)| {
        digits.len() == DIGEST_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}
