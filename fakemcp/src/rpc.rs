//! JSON-RPC envelopes. They are built as text, since `serde_json::Value` would rewrite numbers.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const RESOURCE_NOT_FOUND: i32 = -32002;
pub(crate) const HEADER_MISMATCH: i32 = -32020;
pub(crate) const MISSING_CAPABILITY: i32 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i32 = -32022;

/// The JSON text of a result, or of an error object.
pub(crate) type Outcome = Result<String, RpcError>;

/// The JSON text of an error object.
#[derive(Clone, Debug)]
pub(crate) struct RpcError(pub String);

impl RpcError {
    pub(crate) fn new(code: i32, message: impl Display) -> Self {
        Self(json!({"code": code, "message": message.to_string()}).to_string())
    }

    pub(crate) fn invalid_params(message: impl Display) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub(crate) fn with_data(code: i32, message: impl Display, data: &Value) -> Self {
        Self(json!({"code": code, "message": message.to_string(), "data": data}).to_string())
    }

    pub(crate) fn code(&self) -> Option<i32> {
        members(&self.0).get("code")?.get().parse().ok()
    }
}

/// A request, a notification (no id) or a response (no method).
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Incoming {
    jsonrpc: String,
    pub id: Option<Box<RawValue>>,
    #[serde(default)]
    pub method: String,
    params: Option<Box<RawValue>>,
    pub result: Option<Box<RawValue>>,
    pub error: Option<Box<RawValue>>,
}

impl Incoming {
    pub(crate) fn parse(line: &[u8]) -> Result<Self, RpcError> {
        let message: Self = serde_json::from_slice(line).map_err(|error| {
            let code = if error.is_data() {
                INVALID_REQUEST
            } else {
                PARSE_ERROR
            };
            RpcError::new(code, error)
        })?;
        if message.jsonrpc != "2.0" {
            return Err(RpcError::new(INVALID_REQUEST, "jsonrpc must be \"2.0\""));
        }
        Ok(message)
    }

    pub(crate) fn params<T: DeserializeOwned>(&self) -> Result<T, RpcError> {
        serde_json::from_str(self.params.as_deref().map_or("{}", RawValue::get))
            .map_err(RpcError::invalid_params)
    }
}

pub(crate) fn response(id: &str, outcome: &Outcome) -> String {
    match outcome {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
        Err(RpcError(error)) => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#),
    }
}

/// The text of a request, or of a notification if there is no id.
pub(crate) fn call(id: Option<&str>, method: &str, params: Option<&str>) -> String {
    let id = member("id", id);
    let params = member("params", params);
    format!(
        r#"{{"jsonrpc":"2.0"{id},"method":{}{params}}}"#,
        json!(method)
    )
}

/// A further member of an object, with its leading comma; nothing if there is no value.
pub(crate) fn member(key: &str, value: Option<impl Display>) -> String {
    value.map_or_else(String::new, |value| format!(r#","{key}":{value}"#))
}

/// The members of an object; none for any other JSON.
pub(crate) fn members(object: &str) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(object).unwrap_or_default()
}

/// An object with these keys and JSON texts, in order.
pub(crate) fn object(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Display)>) -> String {
    let add = |object: String, (key, value)| with(&object, AsRef::as_ref(&key), value);
    pairs.into_iter().fold("{}".to_owned(), add)
}

/// Appends a member to an object that lacks it, and leaves the other bytes alone.
pub(crate) fn with(object: &str, key: &str, value: impl Display) -> String {
    let present = members(object);
    match object.trim_end().strip_suffix('}') {
        Some(start) if !present.contains_key(key) => {
            let comma = if present.is_empty() { "" } else { "," };
            format!("{start}{comma}{}:{value}}}", json!(key))
        }
        _ => object.to_owned(),
    }
}

/// Adds a key to an object's `_meta`.
pub(crate) fn with_meta(object: &str, key: &str, value: impl Display) -> String {
    let mut present = members(object);
    let Some(meta) = present.remove("_meta") else {
        return with(object, "_meta", with("{}", key, value));
    };
    let rest = serde_json::to_string(&present).expect("raw values are JSON");
    with(&rest, "_meta", with(meta.get(), key, value))
}

/// Puts JSON from a script on one line. In JSON a line break can only be layout.
pub(crate) fn one_line(json: &RawValue) -> String {
    json.get()
        .split(['\n', '\r'])
        .map(str::trim_start)
        .collect()
}
