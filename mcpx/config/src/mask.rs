//! Masks the secrets in a config, so that a listing is safe to paste anywhere.
//!
//! The module `credentials` says what is a secret. A listing errs towards hiding.

use mcpx_wire::value::members;
use serde_json::Value;

use crate::credentials::{self, is_key_in_path, is_token, names_credential, sounds_secret};
use crate::variables::is_made_of;

const MASK: &str = "***";
/// The keys of a server whose values hold no secret.
const PLAIN_KEYS: [&str; 8] = [
    "aliasOf", "cwd", "disabled", "enabled", "envFile", "mcpx", "protocol", "type",
];

pub(crate) fn mask_server(entry: &Value) -> Value {
    let field = |(key, value): (&String, &Value)| {
        let masked = match (key.as_str(), value) {
            (key, _) if PLAIN_KEYS.contains(&key) => value.clone(),
            ("command", Value::String(text)) => mask_words(text).into(),
            ("url", Value::String(text)) => mask_address(text).into(),
            ("args", Value::Array(args)) => mask_args(args),
            ("auth", Value::Object(auth)) if auth.contains_key("type") => {
                let mut masked = mask_all(value);
                masked["type"] = auth["type"].clone();
                masked
            }
            _ => mask_all(value),
        };
        (key.clone(), masked)
    };
    members(entry).map(field).collect()
}

pub(crate) fn mask_setting(value: &Value) -> Value {
    match value {
        Value::String(text) if text.contains("://") => mask_words(text).into(),
        _ => value.clone(),
    }
}

fn mask_all(value: &Value) -> Value {
    let member = |(key, value): (&String, _)| (key.clone(), mask_all(value));
    match value {
        Value::Null | Value::Bool(_) => value.clone(),
        Value::Number(_) => MASK.into(),
        Value::String(text) => mask(text).into(),
        Value::Array(items) => items.iter().map(mask_all).collect(),
        Value::Object(members) => members.iter().map(member).collect(),
    }
}

/// Masks any text but a bare reference to a variable. A reference's default may be a secret.
fn mask(text: &str) -> &str {
    let reference = text.strip_prefix("Bearer ").unwrap_or(text);
    let inner = reference.strip_prefix("${");

    match inner.and_then(|inner| inner.strip_suffix('}')) {
        Some(name) if is_made_of(name, "_:") => text,
        _ => MASK,
    }
}

/// Whether the next word is a secret, as after `--token`, `X-Api-Key:` or `Bearer`.
fn announces_secret(word: &str) -> bool {
    let is_flag = word.starts_with('-') && !word.contains('=');
    (is_flag || word.ends_with(':') || word.eq_ignore_ascii_case("bearer"))
        && names_credential(word)
}

/// Masks the secrets in a program's name and arguments.
pub(crate) fn mask_command(words: &[String]) -> Vec<String> {
    let args: Vec<_> = words.iter().map(|word| word.as_str().into()).collect();
    serde_json::from_value(mask_args(&args)).expect("each word stays a string")
}

fn mask_args(args: &[Value]) -> Value {
    let mut is_announced = false;
    let masked = args.iter().map(|arg| {
        let masked = match arg.as_str() {
            _ if is_announced => mask_all(arg),
            Some(text) => mask_words(text).into(),
            None => arg.clone(),
        };
        let word = arg.as_str().filter(|text| !text.contains(' '));
        is_announced = word.is_some_and(announces_secret);
        masked
    });
    masked.collect()
}

/// Masks the secrets in one argument, which may be a header or a whole line for a shell.
fn mask_words(text: &str) -> String {
    let mut is_announced = false;
    let words = text.split(' ').map(|word| {
        let masked = match secret_start(word) {
            _ if is_announced => mask(word).to_owned(),
            _ if word.starts_with("${") && mask(word) == word => word.to_owned(),
            Some(start) => mask_url(&word[..start]) + mask(&word[start..]),
            None if is_token(word) => MASK.to_owned(),
            None => mask_url(word),
        };
        is_announced = announces_secret(word.rsplit_once(':').map_or(word, |(_, last)| last))
            || announces_secret(word)
            || (is_announced && word.eq_ignore_ascii_case("basic"));
        masked
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Where the first value with a telling name starts, in a pair, a connection string or JSON.
fn secret_start(word: &str) -> Option<usize> {
    let later = word.match_indices([';', ',', '"']).map(|(at, _)| at + 1);
    [0].into_iter().chain(later).find_map(|at| {
        let (name, value) = word[at..].split_once(['=', ':'])?;
        (sounds_secret(name) && !value.is_empty()).then_some(at + name.len() + 1)
    })
}

fn mask_path(place: &str) -> String {
    let mut parts: Vec<_> = place.split('/').collect();
    for part in parts.iter_mut().skip(1).filter(|part| is_key_in_path(part)) {
        *part = mask(part);
    }
    parts.join("/")
}

/// Hides the user and password, a key in the path, and the values of the query.
pub(crate) fn mask_url(word: &str) -> String {
    let is_mistyped = word.to_ascii_lowercase().starts_with("http") && word.contains('/');
    match word.contains("://") || is_mistyped || word.contains("@tcp(") {
        true => mask_address(word),
        false => word.to_owned(),
    }
}

/// Masks text that is meant as a URL, however it is mistyped.
pub(crate) fn mask_address(text: &str) -> String {
    let after_letters = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let rest = match text.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('?') => rest,
        _ if after_letters.trim_start_matches(':').starts_with('/') => {
            after_letters.trim_start_matches([':', '/'])
        }
        _ => text,
    };
    let scheme = &text[..text.len() - rest.len()];
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut url = match credentials::split_userinfo(place) {
        Some((user, host)) => format!("{scheme}{}@{}", mask(user), mask_path(host)),
        None => format!("{scheme}{}", mask_path(place)),
    };
    for (index, pair) in query.split('&').filter(|it| !it.is_empty()).enumerate() {
        url.push(if index == 0 { '?' } else { '&' });
        url += &match pair.split_once('=') {
            Some((name, value)) => format!("{name}={}", mask(value)),
            None => mask(pair).to_owned(),
        };
    }
    url
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::mask_args;

    #[test]
    fn an_argument_that_looks_like_a_secret_is_masked_and_the_others_are_not() {
        for (args, shown) in [
            ("--db|notes.db|--api-key|s3", "--db|notes.db|--api-key|***"),
            (
                "--token=s3|--token=${T}|${env:KEY}",
                "--token=***|--token=${T}|${env:KEY}",
            ),
            (
                "-e|DB_PASSWORD=s3|${KEY:-s3}",
                "-e|DB_PASSWORD=***|${KEY:***",
            ),
            ("Authorization: Basic s3", "Authorization: *** ***"),
            ("Authorization:Bearer s3", "Authorization:*** ***"),
            (
                "https:/h/a?key=s3|http//me:s3@h",
                "https:/h/a?key=***|http//***@h",
            ),
            ("run --token s3 now", "run --token *** now"),
            ("pg://me:s3@db/a?x=s3&y=${Y}", "pg://***@db/a?x=***&y=${Y}"),
        ] {
            let args = Vec::from_iter(args.split('|').map(|arg| json!(arg)));
            assert_eq!(mask_args(&args), json!(Vec::from_iter(shown.split('|'))));
        }
    }
}
