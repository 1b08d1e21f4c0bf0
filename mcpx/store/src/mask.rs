//! Replaces secrets in a text with their names.

use std::cmp::Reverse;

use serde_json::value::RawValue;

/// The most bytes of a URL that are searched for its `@`.
const MAX_CREDENTIALS_BYTES: usize = 4096;

/// A set of secrets to replace. The longest is first, so that one that holds another goes whole.
#[derive(Clone, Debug, Default)]
pub struct Mask(Vec<Secret>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Secret {
    value: String,
    shown: String,
    /// Whether it counts only where no letter or digit touches it.
    is_word: bool,
}

/// A function that gives the length of a secret at the start of a text, and what stands for it.
type Finder = fn(&str) -> Option<(usize, &'static str)>;

impl Mask {
    /// The least length of a secret. A value such as `1` or `debug` would match all over a message.
    pub const SHORTEST_SECRET: usize = 6;

    /// A mask from pairs of a name and its value. Short values are left out.
    pub fn of(named: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::new(named, false)
    }

    /// A mask for values of any length, each of which counts only as a word of its own.
    pub fn of_words(named: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::new(named, true)
    }

    fn new(named: impl IntoIterator<Item = (String, String)>, is_word: bool) -> Self {
        let shortest = if is_word { 1 } else { Self::SHORTEST_SECRET };
        let secrets = named.into_iter().map(|(name, value)| Secret {
            value,
            shown: format!("${{{name}}}"),
            is_word,
        });
        let mut mask = Self::default();
        mask.extend(secrets.filter(|secret| secret.value.len() >= shortest));
        mask
    }

    pub fn remove(&mut self, other: &Self) {
        self.0.retain(|secret| !other.0.contains(secret));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, other: &Self) {
        self.extend(other.0.iter().cloned());
    }

    fn extend(&mut self, secrets: impl Iterator<Item = Secret>) {
        for new in secrets {
            let is_same = |known: &Secret| known.value == new.value && known.is_word == new.is_word;
            if !self.0.iter().any(is_same) {
                self.0.push(new);
            }
        }
        self.0.sort_by_key(|secret| Reverse(secret.value.len()));
    }

    /// Masks a text, which may be the tail of a longer one and so begin inside a secret.
    pub fn apply(&self, text: &str) -> String {
        let cut_short = self.0.iter().filter_map(|secret| {
            let value = &secret.value;
            let ends = value.char_indices().map(|(start, _)| &value[start..]);
            let mut ends = ends.take_while(|end| end.len() >= Self::SHORTEST_SECRET);
            let end = ends.find(|end| text.starts_with(end))?;
            Some((end.len(), &*secret.shown))
        });
        let longest = cut_short.min_by_key(|(length, _)| Reverse(*length));
        let (skipped, name) = longest.unwrap_or_default();
        name.to_owned() + &self.replace(&text[skipped..], usize::MAX, |_| None)
    }

    /// Masks a text that is no tail of another.
    pub fn apply_to_whole(&self, text: &str) -> String {
        self.replace(text, usize::MAX, |_| None)
    }

    /// Masks JSON, unless a secret is also a part of its syntax, such as a number.
    pub fn apply_to_json(&self, json: &mut String) {
        if self.is_in(json) {
            let masked = self.replace(json, usize::MAX, |_| None);
            if serde_json::from_str::<&RawValue>(&masked).is_ok() {
                *json = masked;
            }
        }
    }

    /// Masks the strings of some JSON that are, or are items of, a member whose key is wanted.
    pub fn apply_to_strings(&self, json: &mut String, is_wanted: impl Fn(&str) -> bool) {
        let (mut masked, mut key, mut rest) = (String::new(), String::new(), json.as_str());
        while let Some(start) = rest.find('"') {
            let mut strings =
                serde_json::Deserializer::from_str(&rest[start..]).into_iter::<&RawValue>();
            let Some(Ok(literal)) = strings.next() else {
                return;
            };
            let (literal, before) = (literal.get(), &rest[..start]);
            rest = &rest[start + literal.len()..];
            masked += before;
            let text = serde_json::from_str::<String>(literal).unwrap_or_default();
            if rest.trim_start().starts_with(':') {
                key = text;
            } else if is_wanted(&key) && self.is_in(&text) {
                masked += mcpx_wire::to_json(&self.replace(&text, usize::MAX, |_| None)).get();
                continue;
            }
            masked += literal;
        }
        *json = masked + rest;
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(&secret.value))
    }

    /// The start of a text, with its secrets and the credentials of any URL masked.
    pub(crate) fn for_log(&self, text: &str, max_bytes: usize) -> String {
        let mut masked = self.replace(text, max_bytes, url_credentials);
        masked.truncate(masked.floor_char_boundary(max_bytes));
        masked
    }

    /// Masks a text in one pass, which reads past `max_bytes` only to finish a secret.
    fn replace(&self, mut rest: &str, max_bytes: usize, other: Finder) -> String {
        let mut masked = String::new();
        while let Some(next) = rest.chars().next().filter(|_| masked.len() < max_bytes) {
            let known = self.0.iter().find(|secret| {
                let is_apart = |after: &str| {
                    !masked.ends_with(char::is_alphanumeric)
                        && !after.starts_with(char::is_alphanumeric)
                };
                rest.strip_prefix(&secret.value)
                    .is_some_and(|after| !secret.is_word || is_apart(after))
            });
            let known = known.map(|secret| (secret.value.len(), &*secret.shown));
            let plain = (next.len_utf8(), &rest[..next.len_utf8()]);
            let (length, shown) = known.or(other(rest)).unwrap_or(plain);
            masked += shown;
            rest = &rest[length..];
        }
        masked
    }
}

/// The length of `://user:password@` at the start of the text, and what stands for it.
fn url_credentials(text: &str) -> Option<(usize, &'static str)> {
    let rest = text.strip_prefix("://")?;
    let rest = &rest[..rest.floor_char_boundary(MAX_CREDENTIALS_BYTES)];
    let mut parts = rest.split(|next: char| next.is_whitespace() || "/?#\"".contains(next));
    let at = parts.next()?.rfind('@')?;
    Some(("://@".len() + at, "://***@"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Mask;

    #[test]
    fn a_tail_that_begins_inside_a_secret_does_not_show_its_end() {
        let mask = Mask::of([("KEY".to_owned(), "first-half-second-half".to_owned())]);
        assert_eq!(mask.apply("second-half is wrong"), "${KEY} is wrong");
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn no_part_of_a_secret_is_left_wherever_the_text_is_cut(
            secret in "[0-9ß]{6,12}",
            filler in prop::collection::vec("[aé :/]{0,6}", 2..6),
            max_bytes in 0..60_usize,
        ) {
            let mask = Mask::of([("K".to_owned(), secret.clone())]);
            let masked = mask.for_log(&filler.join(&secret), max_bytes);
            prop_assert!(filler.join("${K}").starts_with(&masked), "{}", masked);
            prop_assert!(masked.len() <= max_bytes);
        }
    }
}
