//! Conversions of JSON text, which panic on text that is not JSON.

use std::fmt::Display;

use serde_json::Value;
use serde_json::value::RawValue;

/// JSON that is to reach the wire exactly as written.
#[track_caller]
pub fn raw(json: impl Display) -> Box<RawValue> {
    RawValue::from_string(json.to_string()).expect("valid JSON")
}

#[track_caller]
pub(crate) fn parse_json(text: &str) -> Value {
    match serde_json::from_str(text) {
        Ok(value) => value,
        Err(error) => panic!("expected JSON ({error}), but got: {text:.4000}"),
    }
}
