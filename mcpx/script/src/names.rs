//! The names of tools, as scripts write and mistype them.

use std::cmp::Reverse;

/// The most characters that are compared, since that costs the product of two lengths.
const MAX_COMPARED_CHARS: usize = 128;
/// The least similarity at which one name is taken for a typo of another.
const MIN_SIMILARITY: f64 = 0.5;

/// The JavaScript identifier that is nearest to `name`.
pub fn identifier(name: &str) -> String {
    let identifier = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '$', "_");
    match identifier.chars().next() {
        None | Some('0'..='9') => format!("_{identifier}"),
        Some(_) => identifier,
    }
}

/// The tool that a script means by `written`: the one of that name, or else the only one whose
/// [`identifier`] it is.
pub fn resolve_tool<'a>(
    written: &str,
    mut tools: impl Iterator<Item = &'a str> + Clone,
) -> Option<&'a str> {
    let mut alike = tools.clone().filter(|name| identifier(name) == written);
    let only_alike = || alike.next().filter(|_| alike.next().is_none());
    tools.find(|name| *name == written).or_else(only_alike)
}

/// A name's letters and digits, in lower case.
fn normalize(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    let start: String = letters.take(MAX_COMPARED_CHARS).collect();
    start.to_lowercase()
}

/// All of `known`, those most like `wanted` first.
pub fn most_alike<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted = normalize(wanted);
    let mut known: Vec<_> = known.collect();
    known.sort_by_cached_key(|name| {
        Reverse((strsim::sorensen_dice(&wanted, &normalize(name)) * 1000.0) as u32)
    });
    known
}

/// The name that `wanted` is most likely a typo of, if any is near.
pub fn closest_name<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = normalize(wanted);
    let similarity = |name| {
        let name = normalize(name);
        let by_edits = strsim::normalized_damerau_levenshtein(&wanted, &name);
        by_edits.max(strsim::sorensen_dice(&wanted, &name))
    };
    let scored = known.map(|name| (similarity(name), name));
    let near = scored.filter(|(similarity, _)| *similarity >= MIN_SIMILARITY);
    Some(near.min_by(|a, b| b.0.total_cmp(&a.0))?.1)
}
