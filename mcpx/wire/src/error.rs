//! The error object of a JSON-RPC response.

use std::fmt;

use serde::Serialize;

use crate::json::{Object, to_json, whole_number};

/// The error object of a response, whole.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct RpcError {
    object: Object,
    #[serde(skip)]
    is_forbidden: bool,
}

impl RpcError {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const URL_VISIT_REQUIRED: i64 = -32042;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;

    pub fn new(code: i64, message: impl fmt::Display) -> Self {
        let error = Object::new().with("code", &code);
        Self::of(error.with("message", &message.to_string()))
    }

    fn of(object: Object) -> Self {
        Self {
            object,
            is_forbidden: false,
        }
    }

    fn with(self, key: &str, value: &impl Serialize) -> Self {
        let object = self.object.with(key, value);
        Self { object, ..self }
    }

    /// The gateway's refusal of what a caller's token may not do. No peer's error is ever one.
    pub fn forbidden(message: impl fmt::Display) -> Self {
        Self {
            is_forbidden: true,
            ..Self::new(Self::INVALID_PARAMS, message)
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.is_forbidden
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(Self::METHOD_NOT_FOUND, format!("unknown method `{method}`"))
    }

    pub fn missing_capability(required: &impl Serialize) -> Self {
        let required = to_json(required);
        let cause = format!("the client did not declare the capabilities {required}");
        let data = Object::new().with("requiredCapabilities", &required);
        Self::new(Self::MISSING_CAPABILITY, cause).with_data(&data)
    }

    /// A peer's error, or a stored one. If it lacks a whole-number code or a message, it becomes
    /// the `data` of one that has both.
    pub fn from_object(error: Object) -> Self {
        let code = error.get::<i64>("code");
        match (code, error.text("message")) {
            (Some(_), Some(_)) => Self::of(error),
            (_, message) => {
                let code = code.or_else(|| whole_number(error.raw("code")?));
                let message = message.unwrap_or_else(|| "an error with no message".to_owned());
                Self::new(code.unwrap_or(Self::INTERNAL), message).with_data(&error)
            }
        }
    }

    /// Moves the code into the message, for a receiver to which it would mean something else.
    #[must_use]
    pub(crate) fn into_internal(self) -> Self {
        let message = self.to_string();
        self.with("message", &message).with_code(Self::INTERNAL)
    }

    #[must_use]
    pub fn with_code(self, code: i64) -> Self {
        self.with("code", &code)
    }

    #[must_use]
    pub fn with_data(self, data: &impl Serialize) -> Self {
        self.with("data", data)
    }

    pub fn data(&self) -> Object {
        self.object.get("data").unwrap_or_default()
    }

    pub fn code(&self) -> Option<i64> {
        self.object.get("code")
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.object.text("message").as_deref().unwrap_or("an error"))?;
        self.code().map_or(Ok(()), |code| write!(out, " ({code})"))
    }
}
