//! The envelope of 2026-07-28: the `_meta` of each request, and the extra members of each result.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::exchange::Exchange;
use super::headers;
use crate::request::Headers;
use crate::revision::Revision;
use crate::rpc::{
    self, INVALID_REQUEST, METHOD_NOT_FOUND, MISSING_CAPABILITY, Outcome, RpcError,
    UNSUPPORTED_VERSION,
};
use crate::script::{Level, Script};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

/// A client's description of itself, from its handshake or from one request.
#[derive(Clone, Serialize)]
pub(super) struct Client {
    pub revision: Option<Revision>,
    pub capabilities: Value,
    /// The lowest level of the log messages that the client gets.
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

/// Reads the client's description from a modern request. A legacy request has none.
pub(super) fn read(
    exchange: &Exchange<'_>,
    headers: Option<&Headers>,
) -> Result<Option<Client>, RpcError> {
    let script = &exchange.session.server.script;
    let meta = &exchange.params.meta;
    let method = exchange.message.method.as_str();
    let has_envelope = [VERSION, CAPABILITIES, LOG_LEVEL]
        .iter()
        .any(|key| meta.contains_key(*key));
    if !script.revision.is_modern() {
        if has_envelope && method != "server/discover" {
            let message = "this server takes no per-request envelope";
            return Err(RpcError::new(INVALID_REQUEST, message));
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

fn field<T: DeserializeOwned>(exchange: &Exchange<'_>, key: &str) -> Result<T, RpcError> {
    let value = exchange.params.meta.get(key);
    serde_json::from_str(value.map_or("null", |value| value.get()))
        .map_err(|error| RpcError::invalid_params(format!("{key} in _meta: {error}")))
}

pub(super) fn unsupported(script: &Script, requested: &str) -> RpcError {
    let supported: Value = script.revisions().map(Revision::as_str).collect();
    let message = format!("this server speaks {supported}");
    let data = json!({"supported": supported, "requested": requested});
    RpcError::with_data(UNSUPPORTED_VERSION, message, &data)
}

pub(super) fn missing_capability(required: &Value) -> RpcError {
    let message = format!("the client did not declare {required}");
    let data = json!({"requiredCapabilities": required});
    RpcError::with_data(MISSING_CAPABILITY, message, &data)
}

pub(super) fn server_info() -> Value {
    json!({"name": "fakemcp", "version": env!("CARGO_PKG_VERSION")})
}

/// Adds the members that the revision requires and the script left out, and picks the HTTP status.
pub(super) fn wrap(exchange: &Exchange<'_>, outcome: Outcome) -> (Outcome, u16) {
    let is_modern = exchange.revision().is_modern();
    match outcome {
        Ok(result) if is_modern => (Ok(wrap_result(exchange, &result)), 200),
        Ok(result) => (Ok(result), 200),
        Err(error) => {
            let status = match error.code() {
                Some(METHOD_NOT_FOUND) if is_modern => 404,
                Some(MISSING_CAPABILITY) if is_modern => 400,
                Some(UNSUPPORTED_VERSION) => 400,
                _ => 200,
            };
            (Err(error), status)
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
