//! The syntaxes of other programs' files: JSON with comments, TOML and YAML.

use std::fs::File;
use std::io;
use std::path::Path;

use jsonc_parser::JsonValue;
use jsonc_parser::errors::ParseError;
use serde_json::Value;

use crate::document::SYNTAX;
use crate::error::Error;
use crate::fault::Fault;
use crate::file::IoError;
use crate::{file, yaml};

/// The size limit of a host's file. Claude Code keeps much else beside its servers.
const MAX_FILE_BYTES: usize = 64 << 20;

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    file::read_text(File::open(path)?, MAX_FILE_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => io::Error::other("it is larger than 64 MiB"),
        _ => error,
    })
}

/// A file's text, with any byte-order mark, so that an edit can keep it.
pub(crate) fn read_verbatim(path: &Path) -> Result<String, IoError> {
    File::open(path)
        .and_then(|opened| file::read_verbatim(opened, MAX_FILE_BYTES, |is_over| is_over))
        .map_err(IoError::at(path))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Json,
    Toml,
    Yaml,
}

impl Language {
    /// That of a file. JSON begins with a brace or a comment, which TOML never does.
    pub(crate) fn of(path: &Path, text: &str) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("json" | "jsonc") => Self::Json,
            Some("yaml" | "yml") => Self::Yaml,
            _ if text.trim_start().starts_with(['{', '/']) => Self::Json,
            _ => Self::Toml,
        }
    }
}

pub(crate) fn read_document(path: &Path) -> Result<Value, Error> {
    parse_document(path, &read_text(path).map_err(Error::io(path))?)
}

pub(crate) fn parse_document(path: &Path, text: &str) -> Result<Value, Error> {
    let at = |offset: usize, cause: String| {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|it| *it != '\n').count() + 1;
        Fault::At(path.to_owned(), line, column, Fault::syntax(cause).into()).into()
    };
    match Language::of(path, text) {
        Language::Json => parse_json(&mend_surrogates(text))
            .map_err(|error| at(error.range().start, error.kind().to_string())),
        Language::Toml => toml::from_str(text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            at(offset, error.message().to_owned())
        }),
        Language::Yaml => yaml::parse(text)
            .map_err(|error| Fault::within(path.display(), Fault::syntax(error)).into()),
    }
}

/// Replaces lone surrogates. Claude Code's file holds text that JavaScript has cut inside a
/// surrogate pair. The replacement is as long as the half, so errors keep their places.
pub(crate) fn mend_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, None),
            (Some(0xd800..=0xdfff), _) => (6, Some("\\ufffd")),
            _ => (escape.ceil_char_boundary(2), None),
        };
        mended += before;
        mended += replacement.unwrap_or(&escape[..length]);
        rest = &escape[length..];
    }
    mended + rest
}

pub(crate) fn parse_json(text: &str) -> Result<Value, ParseError> {
    let parsed = jsonc_parser::parse_to_value(text, &SYNTAX)?;
    Ok(parsed.map_or(Value::Null, convert))
}

fn convert(value: JsonValue<'_>) -> Value {
    let member = |(key, value)| (key, convert(value));
    match value {
        JsonValue::Null => Value::Null,
        JsonValue::Boolean(flag) => flag.into(),
        JsonValue::String(text) => text.into(),
        // `1.10` as an argument must not become `1.1`.
        JsonValue::Number(digits) => digits.parse::<i64>().map_or(digits.into(), Value::from),
        JsonValue::Array(items) => items.into_iter().map(convert).collect(),
        JsonValue::Object(members) => members.into_iter().map(member).collect(),
    }
}
