//! What the tools of adapters and of APIs share: results, input schemas and faults in arguments.

use mcpx_client::Error;
use mcpx_wire::{Object, RpcError, Rule};

/// A fault in a call's arguments. Its text is for a model, which can then try again.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ArgumentError {
    #[error("unknown argument `{name}`: it takes {}", if known.is_empty() { "none".to_owned() } else { known.join(", ") })]
    Unknown { name: String, known: Vec<String> },
    #[error("the required argument `{0}` is missing")]
    Missing(String),
    #[error("argument `{absent}` is missing, and the program would take `{name}` for it")]
    Gap { absent: String, name: String },
    #[error("argument `{0}` cannot hold a NUL character")]
    Nul(String),
    #[error(
        "argument `{0}` cannot begin with `-`, since the program would take it for an option; \
         write a file's name as ./NAME, or declare the tool with `endOfOptions`"
    )]
    LikeOption(String),
    #[error("argument `{name}` must be {expected}")]
    Mismatch { name: String, expected: String },
    #[error("argument `{0}` cannot be empty, `.` or `..`")]
    PathSegment(String),
    #[error("argument `{0}` cannot be an object")]
    Object(String),
    #[error(
        "argument `{name}` cannot have the key `{key}`, which names another parameter or a credential"
    )]
    TakenKey { name: String, key: String },
    #[error("`body.{field}`: `{media}` is not a media type")]
    MediaType { field: String, media: String },
    #[error("argument `{name}.base64` is not base64: {source}")]
    Base64 {
        name: String,
        source: base64::DecodeError,
    },
    #[error("argument `{path}` does not fit its schema: {cause}")]
    Schema { path: String, cause: String },
}

impl ArgumentError {
    pub(crate) fn mismatch(name: &str, expected: impl Into<String>) -> Self {
        Self::Mismatch {
            name: name.to_owned(),
            expected: expected.into(),
        }
    }
}

/// Fails with the fault, if there is one and the rule is enforced.
pub(crate) fn refuse(rule: Rule, fault: Option<ArgumentError>) -> Result<(), ArgumentError> {
    let is_refused = rule.refuses(fault.is_some());
    fault.filter(|_| is_refused).map_or(Ok(()), Err)
}

pub(crate) fn unknown_tool(name: &str) -> Error {
    let cause = format!("unknown tool `{name}`");
    Error::Rejected(RpcError::new(RpcError::INVALID_PARAMS, cause))
}

pub(crate) fn text_result(text: &str) -> Object {
    let block = Object::new().with("type", "text").with("text", text);
    Object::new().with("content", &[block])
}

/// A failed tool result. It is no protocol error, so that a model gets to read it and try again.
pub(crate) fn failure(cause: &str) -> Object {
    text_result(cause).with("isError", &true)
}

/// The first argument that is not among `known`, as an error.
pub(crate) fn unknown_argument(arguments: &Object, known: &[&str]) -> Option<ArgumentError> {
    let unknown = arguments
        .keys()
        .find(|name| !known.contains(&name.as_str()))?;
    Some(ArgumentError::Unknown {
        name: unknown.clone(),
        known: known.iter().map(ToString::to_string).collect(),
    })
}

/// The schema of a tool's arguments, which are these and no others.
pub(crate) fn input_schema(properties: &Object, required: &[&str]) -> Object {
    let schema = Object::new().with("type", "object");
    let mut schema = schema.with("properties", properties);
    if !required.is_empty() {
        schema.set("required", required);
    }
    schema.with("additionalProperties", &false)
}
