//! JSON-RPC 2.0 messages.

use std::fmt::Display;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use crate::blocking;
use crate::depth::check_depth;
use crate::error::RpcError;
use crate::json::{Json, Object, is_string_or_number, text_of};
use crate::members::Members;
use crate::method::Method;

/// A request id as a key for maps. A string may be escaped in more than one way, and a number
/// may be too long to parse exactly.
pub fn id_key(id: &RawValue) -> String {
    let quoted = Some(id.get()).filter(|text| text.starts_with('"'));
    let text = quoted.and_then(|text| serde_json::from_str::<String>(text).ok());
    text.map_or_else(|| id.get().to_owned(), |text| format!("\"{text}"))
}

/// The result or the error of a request.
pub type Outcome = Result<Json, RpcError>;

#[derive(Debug)]
pub enum Message {
    Request {
        id: Json,
        method: String,
        params: Object,
    },
    Notification {
        method: String,
        params: Object,
    },
    /// The id is null in the answer to a message whose id could not be read.
    Response {
        id: Json,
        outcome: Outcome,
    },
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_map(None)?;
        members.serialize_entry("jsonrpc", "2.0")?;
        if let Self::Request { id, .. } | Self::Response { id, .. } = self {
            members.serialize_entry("id", id)?;
        }
        match self {
            Self::Request { method, params, .. } | Self::Notification { method, params } => {
                members.serialize_entry("method", method)?;
                if !params.is_empty() {
                    members.serialize_entry("params", params)?;
                }
            }
            Self::Response { outcome, .. } => match outcome {
                Ok(result) => members.serialize_entry("result", result)?,
                Err(error) => members.serialize_entry("error", error)?,
            },
        }
        members.end()
    }
}

impl Message {
    pub fn notification(method: &Method, params: Object) -> Self {
        let method = method.name.to_owned();
        Self::Notification { method, params }
    }

    /// The answer to the request with this id, or to one whose id is unknown.
    pub fn failure(id: Option<Json>, error: RpcError) -> Self {
        let (id, outcome) = (id.unwrap_or_default(), Err(error));
        Self::Response { id, outcome }
    }

    /// The answer to `bytes` that did not parse, under their id if one can be made out.
    pub fn refusal(bytes: &[u8], error: RpcError) -> Self {
        let mut members: Object = serde_json::from_slice(bytes).unwrap_or_default();
        let id = members.take("id").filter(|id| is_string_or_number(id));
        Self::failure(id, error)
    }

    /// Whether `bytes` that did not parse are still a notification to JSON-RPC, and so get no answer.
    pub fn is_meant_as_notification(bytes: &[u8]) -> bool {
        let members: Object = serde_json::from_slice(bytes).unwrap_or_default();
        members.get::<&str>("jsonrpc") == Some("2.0")
            && members.text("method").is_some()
            && members.raw("id").is_none()
    }

    /// The id that an answer must carry, if this message expects one.
    pub fn into_request_id(self) -> Option<Json> {
        match self {
            Self::Request { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The messages of a batch, each yet to be parsed. `None` if `bytes` are not a JSON array.
    pub fn split_batch(bytes: &[u8]) -> Option<Vec<&RawValue>> {
        // Nearly every message is no batch, and a parser's error is costly.
        let is_array = bytes.trim_ascii_start().starts_with(b"[");
        let split = || serde_json::from_slice(bytes).ok();
        is_array.then(|| blocking::if_large(bytes.len(), split))?
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, RpcError> {
        blocking::if_large(bytes.len(), || Self::read(bytes))
    }

    fn read(bytes: &[u8]) -> Result<Self, RpcError> {
        check_depth(bytes)?;
        let invalid = |cause: &str| RpcError::new(RpcError::INVALID_REQUEST, cause);
        let not_json =
            |cause: &dyn Display| RpcError::new(RpcError::PARSE, format!("not JSON: {cause}"));
        let text = str::from_utf8(bytes).map_err(|error| not_json(&error))?;
        let members: Members<'_> = serde_json::from_str(text).map_err(|error| {
            match serde_json::from_str::<&RawValue>(text) {
                Ok(_) => invalid("a message must be one JSON object"),
                Err(_) => not_json(&error),
            }
        })?;
        if members.jsonrpc.map(RawValue::get) != Some(r#""2.0""#) {
            return Err(invalid("`jsonrpc` must be \"2.0\""));
        }
        let id = members.id.map(RawValue::to_owned);
        if let Some(method) = members.method.and_then(text_of) {
            let given = members.params.filter(|params| params.get() != "null");
            let params = given.map_or_else(|| Some(Object::new()), Object::open);
            let params = params.ok_or_else(|| invalid("`params` must be an object"))?;
            return match id {
                None => Ok(Self::Notification { method, params }),
                Some(id) if is_string_or_number(&id) => Ok(Self::Request { id, method, params }),
                Some(_) => Err(invalid("`id` must be a string or a number")),
            };
        }
        let outcome = match (members.error.and_then(Object::open), members.result) {
            (Some(error), _) => Err(RpcError::from_object(error)),
            (None, Some(result)) => Ok(result.to_owned()),
            (None, None) => return Err(invalid("a message needs `method`, `result` or `error`")),
        };
        let id = id.unwrap_or_default();
        Ok(Self::Response { id, outcome })
    }

    /// The bytes of its parameters or its result.
    pub fn payload_size(&self) -> usize {
        match self {
            Self::Request { params, .. } | Self::Notification { params, .. } => params.size(),
            Self::Response { outcome, .. } => outcome.as_ref().map_or(0, |json| json.get().len()),
        }
    }

    /// The message as JSON text with no line break in it.
    pub fn to_line(&self) -> String {
        blocking::if_large(self.payload_size(), || self.write())
    }

    fn write(&self) -> String {
        let text = serde_json::to_string(self).expect("every key is a string");
        // In valid JSON a raw line break is only ever white space.
        match memchr::memchr2(b'\n', b'\r', text.as_bytes()) {
            Some(_) => text.replace(['\n', '\r'], " "),
            None => text,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_not_a_message_is_refused_with_the_matching_code() {
        for (text, code) in [
            ("ready", RpcError::PARSE),
            (r#"{"jsonrpc":"2.0""#, RpcError::PARSE),
            ("[]", RpcError::INVALID_REQUEST),
            (r#"{"id":1,"result":{}}"#, RpcError::INVALID_REQUEST),
            (r#"{"jsonrpc":"2.0","id":1}"#, RpcError::INVALID_REQUEST),
            (
                r#"{"jsonrpc":"2.0","id":null,"method":"a"}"#,
                RpcError::INVALID_REQUEST,
            ),
            (
                r#"{"jsonrpc":"2.0","method":"a","params":[]}"#,
                RpcError::INVALID_REQUEST,
            ),
        ] {
            let error = Message::parse(text.as_bytes()).unwrap_err();
            assert_eq!(error.code(), Some(code), "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_refused_under_its_id() {
        let nested = "[".repeat(100_000) + &"]".repeat(100_000);
        let text = format!(r#"{{"jsonrpc":"2.0","id":7,"method":"m","params":{{"a":{nested}}}}}"#);
        let error = Message::parse(text.as_bytes()).unwrap_err();
        let line = Message::refusal(text.as_bytes(), error).to_line();
        assert!(
            line.contains(r#""id":7"#) && line.contains("512 levels"),
            "{line}"
        );
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn numbers_keep_their_spelling_and_line_breaks_go(
            number in r"-?[1-9][0-9]{0,40}(\.[0-9]{1,9})?(e[0-9]{1,3})?",
            gap in "[ \r\n]{0,3}",
        ) {
            let request = |gap: &str| format!(
                r#"{{"jsonrpc":"2.0","id":{number},"method":"m","params":{{"a":[{gap}{number}]}}}}"#
            );
            let line = Message::parse(request(&gap).as_bytes()).unwrap().to_line();
            prop_assert_eq!(line, request(&" ".repeat(gap.len())));
        }
    }
}
