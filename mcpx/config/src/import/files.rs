//! The syntaxes of other programs' files: JSON with comments, TOML, and lines of `NAME=VALUE`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use jsonc_parser::JsonValue;
use jsonc_parser::errors::ParseError;
use serde_json::Value;

use crate::Error;
use crate::document::{BYTE_ORDER_MARK, SYNTAX};

/// Claude Code keeps much else beside its servers.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    (File::open(path)?.take(MAX_FILE_BYTES + 1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 64 MiB"));
    }
    let text = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))?;
    Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned())
}

/// A JSON file begins with a brace or a comment, which TOML never does.
pub(super) fn read_document(path: &Path) -> Result<Value, Error> {
    let text = read_text(path).map_err(Error::io(path))?;
    let at = |offset: usize, cause: String| {
        let before = &text[..text.floor_char_boundary(offset)];
        Error::At {
            file: path.to_owned(),
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|it| *it != '\n').count() + 1,
            cause,
        }
    };
    let is_named_json = (path.extension()).is_some_and(|it| it == "json" || it == "jsonc");
    if is_named_json || text.trim_start().starts_with(['{', '/']) {
        return parse_json(&mend_surrogates(&text))
            .map_err(|it| at(it.range().start, it.kind().to_string()));
    }
    toml::from_str(&text).map_err(|error| {
        let offset = error.span().unwrap_or_default().start;
        at(offset, error.message().to_owned())
    })
}

/// Claude Code's file holds text that JavaScript has cut inside a surrogate pair. The replacement
/// is as long as the half, so errors keep their places.
fn mend_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        let (length, is_half) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, false),
            (Some(0xd800..=0xdfff), _) => (6, true),
            _ => (escape.ceil_char_boundary(2), false),
        };
        mended += before;
        mended += if is_half {
            "\\ufffd"
        } else {
            &escape[..length]
        };
        rest = &escape[length..];
    }
    mended + rest
}

pub(crate) fn parse_json(text: &str) -> Result<Value, ParseError> {
    let parsed = jsonc_parser::parse_to_value(text, &SYNTAX)?;
    Ok(parsed.map_or(Value::Null, convert))
}

fn convert(value: JsonValue<'_>) -> Value {
    match value {
        JsonValue::Null => Value::Null,
        JsonValue::Boolean(flag) => flag.into(),
        JsonValue::String(text) => text.into(),
        // `1.10` as an argument must not become `1.1`.
        JsonValue::Number(digits) => match digits.parse::<i64>() {
            Ok(whole) => whole.into(),
            Err(_) => digits.into(),
        },
        JsonValue::Array(items) => items.into_iter().map(convert).collect(),
        JsonValue::Object(members) => {
            let members = members.into_iter();
            members.map(|(key, it)| (key, convert(it))).collect()
        }
    }
}

/// The pairs of a `.env` file, or the number of a line that is none.
pub(super) fn parse_env(text: &str) -> Result<Vec<(String, String)>, usize> {
    let mut pairs = Vec::new();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = text.lines().zip(1_usize..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) = line.split_once('=').ok_or(number)?;
        let ([name] | ["export", name]) = Vec::from_iter(name.split_whitespace())[..] else {
            return Err(number);
        };
        let value = match value.trim_start().chars().next() {
            Some(quote @ ('"' | '\'' | '`')) => {
                let rest = lines.by_ref().map(|(line, _)| line);
                unquote(quote, &value.trim_start()[1..], rest).ok_or(number)?
            }
            _ => {
                let comment = [" #", "\t#"].into_iter().filter_map(|it| value.find(it));
                value[..comment.min().unwrap_or(value.len())]
                    .trim()
                    .to_owned()
            }
        };
        pairs.push((name.to_owned(), value));
    }
    Ok(pairs)
}

/// Reads on to the closing quote, which may be on a later line.
fn unquote<'a>(quote: char, first: &'a str, rest: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut value = String::new();
    for line in [first].into_iter().chain(rest) {
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            match character {
                _ if character == quote => return Some(value),
                '\\' if quote == '"' => match characters.next() {
                    Some('n') => value.push('\n'),
                    Some(escaped @ ('"' | '\\')) => value.push(escaped),
                    other => value.extend(['\\'].into_iter().chain(other)),
                },
                _ => value.push(character),
            }
        }
        value.push('\n');
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::parse_env;

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn a_quoted_value_comes_back_whole(value in "[a é#='\"\\\\\n]{0,10}", end in "\r?\n{1,2}") {
            let quoted = value.replace('\\', r"\\").replace('"', "\\\"");
            let text = format!("# c{end}export A = \"{quoted}\" # c{end}B=b # c{end}");
            let expected = vec![("A".to_owned(), value), ("B".to_owned(), "b".to_owned())];
            prop_assert_eq!(parse_env(&text), Ok(expected));
        }
    }
}
