//! Masks the credentials that no config holds, which only their names and shapes give away.

use mcpx_config::{credentials_in, is_credential, names_credential};
use mcpx_store::Mask;
use serde_json::Value;

const NAME: &str = "secret";
/// How much of a text is searched and kept, which is more than the log keeps.
const MAX_TEXT_BYTES: usize = 5 << 10;

/// Masks what follows `Bearer` or a name such as `token=`, and each word that looks like a key.
pub(crate) fn mask_text(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
    let mut found = credentials_in(&[text.to_owned()]);
    // `${NAME}` stands for a secret that is masked already.
    found.retain(|value| !value.contains("${"));
    let named = found.into_iter().map(|value| (NAME.to_owned(), value));
    Mask::of_words(named).apply_to_whole(text)
}

/// Masks the credentials in a call's arguments, at any depth. `name` is that of the value's member.
pub fn mask_arguments(name: &str, value: &mut Value) {
    let is_secret = match &*value {
        Value::String(text) => is_credential(name, text),
        Value::Bool(_) | Value::Null => false,
        _ => names_credential(name),
    };
    match value {
        _ if is_secret => *value = format!("${{{NAME}}}").into(),
        Value::String(text) => *text = mask_text(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_arguments(name, item)),
        Value::Object(members) => {
            for (name, member) in members {
                mask_arguments(name, member);
            }
        }
        _ => {}
    }
}
