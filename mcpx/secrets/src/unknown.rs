//! Masks the credentials that no config holds, which only their names and shapes give away.

use mcpx_config::{credentials_in, is_credential, names_credential};
use mcpx_store::Mask;
use serde_json::Value;

use crate::pem::KeyMask;

const NAME: &str = "secret";
/// The members that say what the `value` beside them is, as in a list of headers.
const LABELS: [&str; 2] = ["key", "name"];
/// How much of a text is searched and kept, which is more than the log keeps.
const MAX_TEXT_BYTES: usize = 5 << 10;

/// Masks private keys, what follows `Bearer` or a name such as `token=`, and each word that looks
/// like a key. A text that has one of the last two loses its colours.
pub(crate) fn mask_text(text: &str, keys: &mut KeyMask) -> String {
    let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    let text = keys.apply(text, &placeholder());
    let plain = without_colours(&text);
    let mut found: Vec<_> = plain.lines().flat_map(named_in).collect();
    found.extend(
        keys_in(&plain)
            .chain(labelled_in(&plain))
            .map(str::to_owned),
    );
    // `${NAME}` stands for a secret that is masked already.
    found.retain(|value| !value.contains("${"));
    if found.is_empty() {
        return text;
    }
    let named = found.into_iter().map(|value| (NAME.to_owned(), value));
    Mask::of_words(named).apply_to_whole(&plain)
}

fn placeholder() -> String {
    format!("${{{NAME}}}")
}

/// A text without ANSI's control sequences, whose last letter would join the next word.
fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';');
        plain += rest
            .strip_prefix(|it: char| it.is_ascii_alphabetic())
            .unwrap_or(rest);
    }
    plain
}

/// The credentials in a line, which may have tabs, and spaces around a `=` or a `:`.
fn named_in(line: &str) -> Vec<String> {
    let words: Vec<_> = line.split_whitespace().collect();
    let line = words.join(" ");
    let joined = line.replace(" = ", "=").replace(" : ", ": ");
    [credentials_in(&[line]), credentials_in(&[joined])].concat()
}

/// The words that look like keys, whatever punctuation is around them. A path is one word.
fn keys_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_.+/".contains(it));
    let words = words.map(|word| word.trim_matches('.'));
    words.filter(|word| is_credential("", word))
}

/// The credentials that are written as in `{"name": "X-Api-Key", "value": "K"}`.
fn labelled_in(text: &str) -> Vec<&str> {
    let is_syntax = |it: char| it.is_whitespace() || "{}[]:,\\".contains(it);
    let parts = text
        .split(['"', '\''])
        .map(|part| part.trim_matches(is_syntax));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let values = parts.windows(4).filter_map(|window| match *window {
        [label, name, "value", value] | ["value", value, label, name]
            if LABELS.contains(&label) && is_credential(name, value) =>
        {
            Some(value)
        }
        _ => None,
    });
    values.collect()
}

/// Masks the credentials in a call's arguments, at any depth. `name` is that of the value's member.
pub fn mask_arguments(name: &str, value: &mut Value) {
    let is_secret = match &*value {
        Value::String(text) => is_credential(name, text),
        Value::Bool(_) | Value::Null => false,
        _ => names_credential(name),
    };
    match value {
        _ if is_secret => *value = placeholder().into(),
        Value::String(text) => *text = mask_text(text, &mut KeyMask::default()),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_arguments(name, item)),
        Value::Object(members) => {
            let labels = LABELS.iter().filter_map(|key| members.get(*key)?.as_str());
            let label = labels.map(str::to_owned).find(|it| names_credential(it));
            for (name, member) in members {
                let name = label.as_ref().filter(|_| name == "value").unwrap_or(name);
                mask_arguments(name, member);
            }
        }
        _ => {}
    }
}
