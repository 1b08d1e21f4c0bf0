//! Entries, as people name them on the command line.

use std::collections::BTreeSet;

use wildmatch::WildMatch;

use crate::error::{Error, Result};
use crate::format::{Registry, Target};

const MOST_SUGGESTIONS: usize = 5;
/// On the scale of Jaro-Winkler, from 0 to 1.
const LEAST_SIMILARITY: f64 = 0.85;

/// Each pattern must match something. It is an id, a name with no kind, the last words of a name, or a
/// glob of any of these; the first of those readings that matches is taken.
pub(super) fn select(registry: &Registry, patterns: &[String]) -> Result<BTreeSet<String>> {
    let mut selected = BTreeSet::new();
    for pattern in patterns {
        let mut matching = Vec::from_iter(registry.matching(pattern));
        let name = pattern.strip_prefix(':').unwrap_or(pattern);
        for glob in [name.to_owned(), format!("* {name}")].map(|it| WildMatch::new(&it)) {
            if matching.is_empty() {
                let ids = registry.entries.keys().map(String::as_str);
                matching.extend(ids.filter(|id| glob.matches(name_of(id))));
            }
        }
        if matching.is_empty() {
            return Err(no_match(registry, name));
        }
        selected.extend(matching.into_iter().map(str::to_owned));
    }
    Ok(selected)
}

/// The targets of the selected entries, or of every entry if there is no pattern.
pub(super) fn select_targets(registry: &Registry, patterns: &[String]) -> Result<BTreeSet<Target>> {
    let selected = select(registry, patterns)?;
    let entries = registry.entries.iter();
    let entries = entries.filter(|(id, _)| patterns.is_empty() || selected.contains(*id));
    Ok(entries
        .flat_map(|(id, declared)| declared.targets(id))
        .collect())
}

fn name_of(id: &str) -> &str {
    id.split_once(':').map_or(id, |(_, name)| name)
}

fn no_match(registry: &Registry, pattern: &str) -> Error {
    let wanted = name_of(pattern);
    let is_similar = |id: &&str| {
        let name = name_of(id);
        let forms = [name, name.rsplit(' ').next().unwrap_or_default()];
        name.contains(wanted)
            || forms
                .iter()
                .any(|it| strsim::jaro_winkler(it, wanted) > LEAST_SIMILARITY)
    };
    let ids = registry.entries.keys().map(String::as_str);
    let similar = Vec::from_iter(ids.filter(is_similar).take(MOST_SUGGESTIONS));
    Error::Usage(match &similar[..] {
        [] => format!("no entry matches `{pattern}`; the command `list` shows them all"),
        _ => format!(
            "no entry matches `{pattern}`; similar: {}",
            similar.join(", ")
        ),
    })
}
