//! What 2026-07-28 puts around each request and each result.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::exchange::Exchange;
use super::{Headers, headers};
use crate::rpc::{
    self, Failure, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, MISSING_CAPABILITY, Outcome,
    UNSUPPORTED_VERSION,
};
use crate::script::{Level, Revision, Script};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

/// What a client has said of itself, in its handshake or in one request.
#[derive(Clone, Serialize)]
pub(super) struct Client {
    pub revision: Option<Revision>,
    pub capabilities: Value,
    /// The least severe log message that it gets.
    pub level: Option<Level>,
}

impl Default for Client {
    fn default() -> Self {
        Self {
            revision: None,
            capabilities: Value::Null,
            level: Some(Level::default()),
        }
    }
}

/// The sender of a modern request, or `None` for a legacy one.
pub(super) fn read(
    exchange: &Exchange<'_>,
    headers: Option<&Headers>,
) -> Result<Option<Client>, Failure> {
    let script = &exchange.session.server.script;
    let (meta, method) = (&exchange.context.meta, exchange.message.method.as_str());
    let has_envelope = [VERSION, CAPABILITIES, LOG_LEVEL]
        .iter()
        .any(|key| meta.contains_key(*key));
    if !script.revision.is_modern() {
        if has_envelope && method != "server/discover" {
            return Err(Failure::new(
                INVALID_REQUEST,
                "this server takes no per-request envelope",
            ));
        }
        return Ok(None);
    }
    let header = headers.and_then(|headers| headers.get(headers::VERSION));
    let is_modern = has_envelope
        || method == "server/discover"
        || header.is_some_and(|header| header == Revision::Jul2026.as_str())
        || (method != "initialize" && script.oldest.is_some_and(Revision::is_modern));
    if !is_modern {
        return Ok(None);
    }
    let version: String = field(exchange, VERSION)?;
    let capabilities: Map<String, Value> = field(exchange, CAPABILITIES)?;
    if let Some(headers) = headers {
        headers::require(headers, headers::VERSION, Some(&version))?;
    }
    let revision = Revision::parse(&version).filter(|revision| revision.is_modern());
    Ok(Some(Client {
        revision: Some(revision.ok_or_else(|| unsupported(script, &version))?),
        capabilities: capabilities.into(),
        level: field(exchange, LOG_LEVEL)?,
    }))
}

fn field<T: DeserializeOwned>(exchange: &Exchange<'_>, key: &str) -> Result<T, Failure> {
    let value = exchange.context.meta.get(key);
    serde_json::from_str(value.map_or("null", |value| value.get()))
        .map_err(|error| Failure::new(INVALID_PARAMS, format!("{key} in _meta: {error}")))
}

pub(super) fn unsupported(script: &Script, requested: &str) -> Failure {
    let supported = Value::from_iter(script.revisions().map(Revision::as_str));
    let message = format!("this server speaks {supported}");
    let data = json!({"supported": supported, "requested": requested});
    Failure::with_data(UNSUPPORTED_VERSION, message, &data)
}

pub(super) fn missing_capability(required: &Value) -> Failure {
    let message = format!("the client did not declare {required}");
    let data = json!({"requiredCapabilities": required});
    Failure::with_data(MISSING_CAPABILITY, message, &data)
}

pub(super) fn server_info() -> Value {
    json!({"name": "fakemcp", "version": env!("CARGO_PKG_VERSION")})
}

/// Adds what the revision requires and the script left out, and gives the HTTP status too.
pub(super) fn wrap(exchange: &Exchange<'_>, outcome: Outcome) -> (Outcome, u16) {
    let is_modern = exchange.revision().is_modern();
    match outcome {
        Ok(result) if is_modern => (Ok(wrap_result(exchange, &result)), 200),
        Ok(result) => (Ok(result), 200),
        Err(failure) => {
            let status = match failure.code() {
                Some(METHOD_NOT_FOUND) if is_modern => 404,
                Some(MISSING_CAPABILITY) if is_modern => 400,
                Some(UNSUPPORTED_VERSION) => 400,
                _ => 200,
            };
            (Err(failure), status)
        }
    }
}

fn wrap_result(exchange: &Exchange<'_>, result: &str) -> String {
    let method = exchange.message.method.as_str();
    let is_final = !rpc::members(result).contains_key("resultType");
    let mut result = rpc::with(result, "resultType", json!("complete"));
    let is_cacheable = method.ends_with("/list")
        || matches!(method, "resources/read" | "server/discover" | "skills/get");
    if is_final && is_cacheable {
        let script = &exchange.session.server.script;
        let scope = script.cache_scope.as_deref().unwrap_or("private");
        result = rpc::with(&result, "ttlMs", script.ttl_ms);
        result = rpc::with(&result, "cacheScope", json!(scope));
    }
    rpc::with_meta(&result, SERVER_INFO, server_info())
}
