//! The encodings in which a secret is sent, and so may be quoted back.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_store::Mask;
use mcpx_wire::to_json;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The credentials of a `Basic` header.
pub fn basic(username: &str, password: &str) -> String {
    BASE64_STANDARD.encode(format!("{username}:{password}"))
}

/// The text as it stands in a URL or a form.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_URLS).to_string()
}

/// Each way in which a server may quote a value, with its name.
pub fn encodings(name: &str, value: &str) -> Vec<(String, String)> {
    // A short value would be long enough to count once it is escaped.
    let is_long = value.len() >= Mask::SHORTEST_SECRET;
    let escaped = is_long.then(|| [escape_json(value), escape(value)]);
    let all = escaped.into_iter().flatten().chain([value.to_owned()]);
    all.map(|encoded| (name.to_owned(), encoded)).collect()
}

pub(crate) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The text as it stands inside a JSON string.
pub fn escape_json(text: &str) -> String {
    let quoted = to_json(text);
    quoted.get()[1..quoted.get().len() - 1].to_owned()
}
