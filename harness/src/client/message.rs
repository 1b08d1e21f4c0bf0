//! One JSON-RPC message that a test can look at.

use std::fmt;

use serde_json::Value;

use crate::json::parse_json;

/// A message, both as it arrived and parsed. Only `raw` keeps numbers exact.
#[derive(Clone)]
pub struct Message {
    pub raw: String,
    pub json: Value,
}

impl Message {
    #[track_caller]
    pub(crate) fn parse(raw: String) -> Self {
        Self {
            json: parse_json(&raw),
            raw,
        }
    }

    pub fn is_response(&self) -> bool {
        self.json.get("method").is_none()
    }

    /// The message's `params`, or null.
    pub fn params(&self) -> &Value {
        &self.json["params"]
    }

    /// The message's `result`, which must be present.
    #[track_caller]
    pub fn result(&self) -> &Value {
        self.required("/result")
    }

    /// The message's `error`, which must be present.
    #[track_caller]
    pub fn error(&self) -> &Value {
        self.required("/error")
    }

    /// The first text block of a tool result, which must not be an `isError` one.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_ne!(self.result()["isError"], true, "the tool failed: {self:?}");
        self.required("/result/content/0/text")
            .as_str()
            .expect("text is a string")
    }

    #[track_caller]
    fn required(&self, pointer: &str) -> &Value {
        match self.json.pointer(pointer) {
            Some(value) => value,
            None => panic!("there is no {pointer} in {self:?}"),
        }
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.4000}", self.raw)
    }
}
