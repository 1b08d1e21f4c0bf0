//! What 2026-07-28 wraps around each request and result, in place of a handshake.

use serde_json::json;

use super::{content, tools};
use crate::{Level, Method, Object, Revision, RpcError, meta, method};

/// For whom the gateway sends a request.
pub struct Sender<'a> {
    pub capabilities: &'a Object,
    pub log_level: Option<Level>,
}

fn identity() -> serde_json::Value {
    json!({ "name": "mcpx", "version": env!("CARGO_PKG_VERSION") })
}

/// A caller's parameters, without what describes that caller.
pub fn request_from(params: Object) -> Object {
    use meta::{CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROTOCOL_VERSION};
    meta::without(
        params,
        &[
            PROTOCOL_VERSION,
            CLIENT_INFO,
            CLIENT_CAPABILITIES,
            LOG_LEVEL,
        ],
    )
}

/// Parameters for a server of this revision.
pub fn request_for(revision: Revision, params: Object, sender: &Sender<'_>) -> Object {
    if !revision.is_modern() {
        return params;
    }
    let mut envelope = meta::of(&params)
        .with(meta::PROTOCOL_VERSION, revision.as_str())
        .with(meta::CLIENT_INFO, &identity())
        .with(meta::CLIENT_CAPABILITIES, sender.capabilities);
    if let Some(level) = sender.log_level {
        envelope.set(meta::LOG_LEVEL, &level);
    }
    params.with("_meta", &envelope)
}

/// A server's result, without what describes that server. Only an unfinished one keeps `resultType`.
pub fn result_from(revision: Revision, mut result: Object) -> Object {
    if !revision.is_modern() || result.get::<&str>("resultType") == Some("complete") {
        result.take("resultType");
    }
    meta::without(result, &[meta::SERVER_INFO])
}

/// A result of `method`, for a caller of this revision.
pub fn result_for(revision: Revision, method: &Method, result: Object) -> Object {
    let mut result = match *method {
        method::TOOLS_LIST => {
            result.map_each("tools", |tool| tools::definition_for(revision, tool))
        }
        method::TOOLS_CALL => tools::result_for(revision, result),
        method::PROMPTS_GET => result.map_each("messages", |message| {
            message.map("content", |block| content::block_for(revision, block))
        }),
        _ => result,
    };
    if !revision.is_modern() {
        return result;
    }
    if result.raw("resultType").is_none() {
        result.set("resultType", "complete");
        if is_cacheable(method) {
            // With no hint from a server, nothing is known to stay fresh, or to be fit to share.
            result.set("ttlMs", &result.get::<u64>("ttlMs").unwrap_or(0));
            let is_public = result.get::<&str>("cacheScope") == Some("public");
            result.set("cacheScope", if is_public { "public" } else { "private" });
        }
    }
    meta::with(result, meta::SERVER_INFO, &identity())
}

fn is_cacheable(method: &Method) -> bool {
    use method::*;
    [
        DISCOVER,
        TOOLS_LIST,
        PROMPTS_LIST,
        RESOURCES_LIST,
        TEMPLATES_LIST,
        RESOURCES_READ,
        SKILLS_LIST,
        SKILLS_GET,
    ]
    .contains(method)
}

/// 2026-07-28 has no code of its own for a missing resource. Inside the gateway, there is one.
pub fn error_from(revision: Revision, method: &Method, error: RpcError) -> RpcError {
    let is_missing = revision.is_modern()
        && *method == method::RESOURCES_READ
        && error.code() == Some(RpcError::INVALID_PARAMS);
    if is_missing {
        error.with_code(RpcError::RESOURCE_NOT_FOUND)
    } else {
        error
    }
}

pub fn error_for(revision: Revision, error: RpcError) -> RpcError {
    match error.code() {
        Some(RpcError::RESOURCE_NOT_FOUND) if revision.is_modern() => {
            error.with_code(RpcError::INVALID_PARAMS)
        }
        Some(RpcError::URL_VISIT_REQUIRED) => super::questions::visits_error_for(revision, error),
        _ => error,
    }
}
