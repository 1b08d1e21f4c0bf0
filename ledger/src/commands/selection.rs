//! Entries, as people name them on the command line.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::format::Registry;

const MOST_SUGGESTIONS: usize = 5;

/// Each pattern is an id, or a glob with `*` and `?`, and must match something.
pub(super) fn select(registry: &Registry, patterns: &[String]) -> Result<BTreeSet<String>> {
    let mut selected = BTreeSet::new();
    for pattern in patterns {
        let mut matching = registry.matching(pattern).peekable();
        if matching.peek().is_none() {
            return Err(no_match(registry, pattern));
        }
        selected.extend(matching.map(str::to_owned));
    }
    Ok(selected)
}

fn no_match(registry: &Registry, pattern: &str) -> Error {
    let (_, name) = pattern.split_once(':').unwrap_or(("", pattern));
    let similar = registry.entries.keys().filter(|id| id.contains(name));
    let similar: Vec<&str> = similar.take(MOST_SUGGESTIONS).map(String::as_str).collect();
    Error::Usage(match &similar[..] {
        [] => format!("no entry matches `{pattern}`; an id is kind:name"),
        _ => format!(
            "no entry matches `{pattern}`; similar: {}",
            similar.join(", ")
        ),
    })
}
