//! The schema cache: what a server listed last, for use while it does not run.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use mcpx_client::{Item, List, Listed, cache_file, launch_key};
use mcpx_config::{Launch, Server};
use mcpx_wire::{Object, blocking, to_json};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::setup::Setup;

const VERSION: u32 = 1;
/// The limit on lists in memory. Callers in ever new directories must not fill the memory.
const MAX_SETUPS: usize = 64;

/// The cached tool, prompt and resource lists of one server.
pub(crate) struct SchemaCache {
    directory: Option<PathBuf>,
    /// Whether nothing is cached. An adapter or an API starts no process to be listed, and a copy
    /// could hide an edit.
    is_off: bool,
    /// The start of each file's name. It is a digest, since a launch may hold secrets.
    prefix: String,
    secrets: Vec<String>,
    lists: [Mutex<CachedList>; List::ALL.len()],
}

#[derive(Default)]
struct CachedList {
    /// The list for each setup, or `None` where the disk is known to have nothing.
    by_setup: HashMap<Setup, Option<Arc<Listed>>>,
    /// Whether no file has been written since they were all removed.
    is_cleared: bool,
}

/// The directory of the cache's files.
pub(crate) fn directory() -> Option<PathBuf> {
    mcpx_config::cache_dir().map(|cache| cache.join("schemas"))
}

/// The tools that a server listed last, to any caller. It reads only the disk.
pub fn cached_tools(config: &Server) -> Option<Vec<Object>> {
    let (cache, list) = (SchemaCache::of(config, directory()), List::Tools);
    let path = cache_file::newest_prefixed(cache.directory.as_ref()?, &cache.lead(list))?;
    let items = cache.read(&path, list)?.items;
    Some(items.iter().map(|item| item.definition.clone()).collect())
}

impl SchemaCache {
    pub(crate) fn of(config: &Server, directory: Option<PathBuf>) -> Self {
        let launch = config.launch.as_ref().ok().map(launch_key);
        let identity = json!([config.name, launch, config.protocol as u8]);
        let is_off = !matches!(config.launch, Ok(Launch::Program(_) | Launch::Remote(_)));
        Self {
            directory: directory.filter(|_| !is_off),
            is_off,
            prefix: digest(&identity),
            secrets: config.launch.as_ref().map(secrets).unwrap_or_default(),
            lists: Default::default(),
        }
    }

    /// The cached list, from memory or the disk. `on_read` is given a list that has just come from
    /// the disk.
    pub(crate) fn get(
        &self,
        setup: &Setup,
        list: List,
        on_read: impl FnOnce(&Listed),
    ) -> Option<Arc<Listed>> {
        let mut cached = self.lists[list as usize].lock().unwrap();
        if let Some(known) = cached.by_setup.get(setup) {
            return known.clone();
        }
        let stored = self
            .path(setup, list)
            .and_then(|path| self.read(&path, list));
        let stored = stored.inspect(on_read).map(Arc::new);
        cached.put(setup, stored.clone());
        stored
    }

    pub(crate) fn keep(&self, setup: &Setup, list: List, listed: &Arc<Listed>) -> io::Result<()> {
        let mut cached = self.lists[list as usize].lock().unwrap();
        let before = cached.by_setup.get(setup).cloned().flatten();
        if self.is_off || before.as_ref().is_some_and(|old| Arc::ptr_eq(old, listed)) {
            return Ok(());
        }
        cached.put(setup, Some(listed.clone()));
        let Some(path) = self.path(setup, list) else {
            return Ok(());
        };
        if listed.is_data {
            // The server may have offered no resources before.
            cache_file::remove(&path);
            return Ok(());
        }
        let text = stored_form(listed);
        if before.is_some_and(|old| !old.is_stored && !old.is_data && stored_form(&old) == text) {
            return Ok(());
        }
        cached.is_cleared = false;
        blocking::run(|| cache_file::write(&path, &seal(text, &self.secrets)))
    }

    pub(crate) fn forget(&self, list: List) {
        let mut cached = self.lists[list as usize].lock().unwrap();
        cached.by_setup.clear();
        if !std::mem::replace(&mut cached.is_cleared, true)
            && let Some(directory) = &self.directory
        {
            cache_file::remove_prefixed(directory, &self.lead(list));
        }
    }

    /// The start of the name of each of a list's files.
    fn lead(&self, list: List) -> String {
        format!("{}-{}-", self.prefix, list.name())
    }

    fn path(&self, setup: &Setup, list: List) -> Option<PathBuf> {
        let name = self.lead(list) + &digest(&setup.cache_key());
        Some(self.directory.as_ref()?.join(name))
    }

    /// Reads a list's file. One that is old, torn or of another version only costs a start.
    fn read(&self, path: &Path, list: List) -> Option<Listed> {
        let text = unseal(cache_file::read(path)?, &self.secrets);
        let stored: Object = serde_json::from_str(&text).ok()?;
        let stored = Some(stored).filter(|stored| stored.get("version") == Some(VERSION))?;
        let definitions = stored.get::<Vec<Object>>("items")?.into_iter();
        let items = definitions.map(|definition| Item::new(list, definition));
        let mut listed = Listed::stored(items.collect::<Option<_>>()?);
        listed.instructions = stored.text("instructions");
        Some(listed)
    }
}

impl CachedList {
    fn put(&mut self, setup: &Setup, listed: Option<Arc<Listed>>) {
        if self.by_setup.len() >= MAX_SETUPS {
            self.by_setup.clear();
        }
        self.by_setup.insert(setup.clone(), listed);
    }
}

fn stored_form(listed: &Listed) -> String {
    let definitions: Vec<_> = listed.items.iter().map(|item| &item.definition).collect();
    let mut stored = Object::new().with("version", &VERSION);
    stored.set("items", &definitions);
    if let Some(instructions) = &listed.instructions {
        stored.set("instructions", instructions);
    }
    to_json(&stored).get().to_owned()
}

fn digest(key: &Value) -> String {
    mcpx_api::hex(&Sha256::digest(key.to_string())[..16])
}

/// Each value that a server is given, and each part of one, as it would be spelled in JSON.
fn secrets(launch: &Launch) -> Vec<String> {
    let (plain, named) = match launch {
        Launch::Program(program) => (&program.args[..], &program.env),
        Launch::Remote(remote) => (std::slice::from_ref(&remote.url), &remote.headers),
        // Their lists are never cached.
        Launch::Adapter(_) | Launch::Api(_) => return Vec::new(),
    };
    let values = plain.iter().chain(named.iter().map(|(_, value)| value));
    let parts = values.flat_map(|value| {
        std::iter::once(value.as_str()).chain(value.split([' ', '=', '&', '/', ':', '@']))
    });
    let long = parts.filter(|part| part.len() >= mcpx_store::Mask::SHORTEST_SECRET);
    long.map(mcpx_secrets::escape_json).collect()
}

/// Takes the secrets out of a list. A server may quote its configuration in a description. Each
/// quotation becomes a number between NULs, which JSON never holds, so that the same launch can put
/// it back.
fn seal(text: String, secrets: &[String]) -> String {
    let marks = secrets.iter().enumerate();
    marks.fold(text, |text, (at, secret)| {
        text.replace(secret, &format!("\0{at}\0"))
    })
}

fn unseal(text: String, secrets: &[String]) -> String {
    let parts = text.split('\0').enumerate().map(|(place, part)| {
        let secret = || secrets.get(part.parse::<usize>().ok()?).map(String::as_str);
        match place % 2 {
            0 => part,
            _ => secret().unwrap_or("\0"),
        }
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{seal, unseal};

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn sealed_text_holds_no_secret_and_is_restored(
            text in "[01]{0,80}",
            secrets in prop::collection::vec("[01]{6,7}", 0..14),
        ) {
            let sealed = seal(text.clone(), &secrets);
            prop_assert!(secrets.iter().all(|secret| !sealed.contains(secret)));
            prop_assert_eq!(unseal(sealed, &secrets), text);
        }
    }
}
