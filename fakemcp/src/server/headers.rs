//! The HTTP headers that must mirror the body of a 2026-07-28 request.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::catalog::Kind;
use super::exchange::Exchange;
use crate::request::Headers;
use crate::rpc::{HEADER_MISMATCH, RpcError};

pub(super) const VERSION: &str = "mcp-protocol-version";

pub(super) fn check(exchange: &Exchange<'_>, headers: &Headers) -> Result<(), RpcError> {
    let method = exchange.message.method.as_str();
    require(headers, "mcp-method", Some(method))?;
    let key = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return Ok(()),
    };
    let params: Value = exchange.message.params()?;
    let name = params[key].as_str();
    require(headers, "mcp-name", name)?;
    let catalog = &exchange.session.server.catalog;
    match name.and_then(|name| catalog.find(Kind::Tool, name)) {
        Some(tool) if method == "tools/call" => {
            check_arguments(headers, &tool.listing["inputSchema"], &params["arguments"])
        }
        _ => Ok(()),
    }
}

fn check_arguments(headers: &Headers, schema: &Value, value: &Value) -> Result<(), RpcError> {
    if let Some(name) = schema["x-mcp-header"].as_str() {
        let text = match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let name = format!("mcp-param-{}", name.to_lowercase());
        require(headers, &name, text.as_deref())?;
    }
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    properties.try_for_each(|(name, schema)| check_arguments(headers, schema, &value[name]))
}

/// Requires a header to hold this text, or to be absent.
pub(super) fn require(
    headers: &Headers,
    name: &str,
    expected: Option<&str>,
) -> Result<(), RpcError> {
    let sent = headers.get(name);
    if sent.map(|sent| decode(sent)) == expected.map(|text| Some(text.to_owned())) {
        return Ok(());
    }
    let message = format!("the header {name} is {sent:?}, but the body says {expected:?}");
    Err(RpcError::new(HEADER_MISMATCH, message))
}

fn decode(value: &str) -> Option<String> {
    let wrapped = value.strip_prefix("=?base64?");
    match wrapped.and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => value.is_ascii().then(|| value.to_owned()),
    }
}
