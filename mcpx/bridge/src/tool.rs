//! What the tools of adapters and of APIs share: results, input schemas and faults in arguments.

use mcpx_client::Error;
use mcpx_wire::{Object, RpcError, Rule, content};

/// A fault in a call's arguments. Its text is for a model, which can then try again.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ArgumentError {
    #[error("unknown argument `{name}`: it takes {}", if known.is_empty() { "none".to_owned() } else { known.join(", ") })]
    Unknown { name: String, known: Vec<String> },
    #[error("the required argument `{0}` is missing")]
    Missing(String),
    #[error("argument `{name}` {problem}")]
    Invalid { name: String, problem: String },
    #[error("`body.{0}`: `{1}` is not a media type")]
    MediaType(String, String),
}

impl ArgumentError {
    pub(crate) fn invalid(name: &str, problem: impl Into<String>) -> Self {
        let (name, problem) = (name.to_owned(), problem.into());
        Self::Invalid { name, problem }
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
    Object::new().with("content", &[content::text_block(text)])
}

/// A failed tool result. It is no protocol error, so that a model gets to read it and try again.
pub(crate) fn failure(cause: &str) -> Object {
    text_result(cause).with("isError", &true)
}

/// The first argument that is not among `known`, as an error.
pub(crate) fn unknown_argument(arguments: &Object, known: &[&str]) -> Option<ArgumentError> {
    let mut names = arguments.keys();
    let unknown = names.find(|name| !known.contains(&name.as_str()))?;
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
