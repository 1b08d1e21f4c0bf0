//! The results that reply steps give, in the shape that the method and the revision need.

use std::collections::BTreeMap;
use std::{env, process};

use serde_json::value::RawValue;
use serde_json::{Number, json};

use super::catalog::Kind;
use super::exchange::Exchange;
use crate::revision::Revision;
use crate::rpc::{self, Outcome, RpcError};

pub(super) fn text(exchange: &Exchange<'_>, text: &str) -> String {
    text_result(exchange, text, None)
}

pub(super) fn tool_error(text: &str) -> String {
    json!({"content": [{"type": "text", "text": text}], "isError": true}).to_string()
}

/// The reply for a missing argument. A tool puts it in its result, where a model can read it.
pub(super) fn missing_argument(kind: Kind, name: &str) -> Outcome {
    let message = format!("the argument `{name}` is required");
    match kind {
        Kind::Tool => Ok(tool_error(&message)),
        _ => Err(RpcError::invalid_params(message)),
    }
}

pub(super) fn echo(exchange: &Exchange<'_>) -> String {
    structured(exchange, arguments(exchange))
}

pub(super) fn process(exchange: &Exchange<'_>) -> String {
    let variables: BTreeMap<_, _> = env::vars_os()
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
        .collect();
    let report = json!({
        "pid": process::id(),
        "cwd": env::current_dir().ok().map(|cwd| cwd.display().to_string()),
        "args": env::args_os().map(|arg| arg.display().to_string()).collect::<Vec<_>>(),
        "env": variables,
    });
    structured(exchange, &report.to_string())
}

pub(super) fn client(exchange: &Exchange<'_>) -> String {
    structured(exchange, &json!(exchange.client).to_string())
}

pub(super) fn sum(exchange: &Exchange<'_>) -> String {
    let Ok(terms) = serde_json::from_str::<BTreeMap<String, Number>>(arguments(exchange)) else {
        return tool_error("every argument must be a number");
    };
    let whole: Option<i128> = terms.values().map(Number::as_i128).sum();
    let sum = whole
        .and_then(Number::from_i128)
        .or_else(|| Number::from_f64(terms.values().filter_map(Number::as_f64).sum()));
    match sum {
        Some(sum) => structured(exchange, &json!({"sum": sum}).to_string()),
        None => tool_error("the sum is too large"),
    }
}

fn arguments<'a>(exchange: &'a Exchange<'_>) -> &'a str {
    let arguments = exchange.params.arguments.as_deref();
    arguments.map_or("{}", RawValue::get)
}

fn structured(exchange: &Exchange<'_>, object: &str) -> String {
    let understood = exchange.revision() >= Revision::Jun2025;
    text_result(exchange, object, understood.then_some(object))
}

fn text_result(exchange: &Exchange<'_>, text: &str, structured: Option<&str>) -> String {
    let text = json!(text);
    let block = format!(r#"{{"type":"text","text":{text}}}"#);
    match exchange.message.method.as_str() {
        "prompts/get" => format!(r#"{{"messages":[{{"role":"user","content":{block}}}]}}"#),
        "resources/read" => {
            let uri = json!(exchange.params.uri);
            let mime_type = exchange
                .entry
                .and_then(|entry| entry.listing.get("mimeType"));
            let mime_type = rpc::member("mimeType", mime_type);
            format!(r#"{{"contents":[{{"uri":{uri}{mime_type},"text":{text}}}]}}"#)
        }
        _ => {
            let structured = rpc::member("structuredContent", structured);
            format!(r#"{{"content":[{block}]{structured}}}"#)
        }
    }
}
