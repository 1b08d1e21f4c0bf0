//! Checks a server's skill files against the entries that callers were given.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_wire::{Object, Rule, rule};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Refuses a skill's file whose size, digest or frontmatter contradicts its listing.
pub(crate) const FILE_MATCHES_ENTRY: Rule = rule!("skills.file-matches-entry");

/// The size of the cache. Past it, all entries are forgotten until the next listing.
const MAX_FILES: usize = 100_000;

/// The last entry that named each file, by namespace and the server's own URI.
#[derive(Default)]
pub(crate) struct SkillEntries(Mutex<HashMap<(String, String), Arc<Object>>>);

impl SkillEntries {
    pub(crate) fn hold(&self, namespace: &str, skill: &Object) {
        let mut held = self.0.lock().unwrap();
        if held.len() > MAX_FILES {
            held.clear();
        }
        let entry = Arc::new(skill.clone());
        for uri in files_of(skill).chain(skill.text("uri")) {
            held.insert((namespace.to_owned(), uri), entry.clone());
        }
    }

    pub(crate) fn of(&self, namespace: &str, uri: &str) -> Option<Arc<Object>> {
        let key = (namespace.to_owned(), uri.to_owned());
        self.0.lock().unwrap().get(&key).cloned()
    }
}

pub(crate) fn files_of(skill: &Object) -> impl Iterator<Item = String> + use<> {
    let files: Vec<Object> = skill.get("resources").unwrap_or_default();
    files.into_iter().filter_map(|file| file.text("uri"))
}

/// What differs between a skill's entry and the result of reading its file `uri`.
pub(crate) fn mismatch(skill: &Object, uri: &str, result: &Object) -> Option<&'static str> {
    let part = result.get::<Vec<Object>>("contents")?.into_iter().next()?;
    let blob = || BASE64_STANDARD.decode(part.text("blob")?).ok();
    let bytes = part.text("text").map(String::into_bytes).or_else(blob)?;

    let files: Vec<Object> = skill.get("resources").unwrap_or_default();
    let is_named = |item: &Object| item.text("uri").as_deref() == Some(uri);
    if let Some(file) = files.into_iter().find(is_named) {
        let (size, promised) = (file.get::<usize>("size"), file.text("digest"));
        if size.is_some_and(|size| size != bytes.len()) {
            return Some("size");
        }
        if promised.is_some_and(|promised| promised != digest(&bytes)) {
            return Some("digest");
        }
    }
    let differs = || frontmatter(&String::from_utf8_lossy(&bytes)) != skill.get("frontmatter");
    (is_named(skill) && differs()).then_some("frontmatter")
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", mcpx_api::hex(&Sha256::digest(bytes)))
}

pub(crate) fn frontmatter(text: &str) -> Option<Value> {
    let mut lines = mcpx_wire::strip_bom(text).lines();
    lines.next().filter(|first| first.trim_end() == "---")?;
    let yaml = lines.take_while(|line| line.trim_end() != "---");
    mcpx_config::yaml::parse(&yaml.flat_map(|line| [line, "\n"]).collect::<String>()).ok()
}
