//! The names of tools, as scripts spell and misspell them.

use std::cmp::Reverse;

/// Comparing costs the product of two lengths.
const MAX_COMPARED_CHARS: usize = 128;

/// The nearest thing to `name` that can follow a dot.
pub fn identifier(name: &str) -> String {
    let is_kept = |it: char| it.is_ascii_alphanumeric() || it == '$';
    let identifier = name.replace(|it| !is_kept(it), "_");
    match identifier.chars().next() {
        None | Some('0'..='9') => format!("_{identifier}"),
        Some(_) => identifier,
    }
}

/// The tool that a script means by `spelt`: the one of that name, or else the only one whose
/// [`identifier`] it is.
pub fn tool_spelt<'a>(
    spelt: &str,
    tools: impl Iterator<Item = &'a str> + Clone,
) -> Option<&'a str> {
    let mut alike = tools.clone().filter(|name| identifier(name) == spelt);
    let only_alike = || alike.next().filter(|_| alike.next().is_none());
    tools
        .into_iter()
        .find(|name| *name == spelt)
        .or_else(only_alike)
}

/// All of `known`, those most like `wanted` first.
pub fn most_alike<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let fold = |text: &str| {
        let letters = text.chars().filter(|it| it.is_alphanumeric());
        String::from_iter(letters.take(MAX_COMPARED_CHARS)).to_lowercase()
    };
    let (wanted, mut known) = (fold(wanted), Vec::from_iter(known));
    known.sort_by_cached_key(|name| {
        Reverse((strsim::sorensen_dice(&wanted, &fold(name)) * 1000.0) as u32)
    });
    known
}
