//! What 2026-07-28 wraps around each request and result, in place of a handshake.

use serde_json::json;

use super::{content, tools};
use crate::error::RpcError;
use crate::json::{Object, is_string_or_number};
use crate::level::Level;
use crate::method::{self, Method};
use crate::revision::Revision;
use crate::{Rule, rule};
use crate::{blocking, meta};

/// A 2026-07-28 caller gets no error code that its revision has retired, or keeps for another use.
pub const RESERVED_CODES: Rule = rule!("mcp.reserved-codes");

/// The caller on whose behalf the gateway sends a request.
pub struct Sender<'a> {
    pub capabilities: &'a Object,
    pub log_level: Option<Level>,
}

fn identity() -> serde_json::Value {
    json!({ "name": "mcpx", "version": env!("CARGO_PKG_VERSION") })
}

/// A caller's parameters, without what describes that caller, or a progress token that is none.
pub fn request_from(mut params: Object) -> Object {
    use meta::{CLIENT_CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROGRESS_TOKEN, PROTOCOL_VERSION};
    let token = meta::of(&params).take(PROGRESS_TOKEN);
    if token.is_some_and(|token| !is_string_or_number(&token)) {
        params = meta::without(params, &[PROGRESS_TOKEN]);
    }
    let of_caller = [
        PROTOCOL_VERSION,
        CLIENT_INFO,
        CLIENT_CAPABILITIES,
        LOG_LEVEL,
    ];
    meta::without(params, &of_caller)
}

/// Parameters for a server of this revision.
pub fn request_for(revision: Revision, params: Object, sender: &Sender<'_>) -> Object {
    if !revision.is_modern() {
        return params;
    }
    let mut envelope = meta::of(&params)
        .with(meta::PROTOCOL_VERSION, revision.name())
        .with(meta::CLIENT_INFO, &identity())
        .with(meta::CLIENT_CAPABILITIES, sender.capabilities);
    if let Some(level) = sender.log_level {
        envelope.set(meta::LOG_LEVEL, &level);
    }
    params.with("_meta", &envelope)
}

/// A server's result, without what describes that server. Only an unfinished one keeps `resultType`.
pub fn result_from(revision: Revision, mut result: Object) -> Object {
    let kind = result.get::<Option<String>>("resultType");
    if !revision.is_modern() || kind.is_some_and(|kind| kind.is_none_or(|it| it == "complete")) {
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
        method::TOOLS_CALL => {
            blocking::if_large(result.size(), || tools::result_for(revision, result))
        }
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

/// A server's error, with the code for a missing resource that 2026-07-28 lacks.
pub fn error_from(revision: Revision, method: &Method, error: RpcError) -> RpcError {
    let is_read = revision.is_modern() && *method == method::RESOURCES_READ;
    match error.code() {
        Some(RpcError::INVALID_PARAMS) if is_read => error.with_code(RpcError::RESOURCE_NOT_FOUND),
        _ => error,
    }
}

/// The error of a method, for a caller of this revision. The caller's own headers and version have
/// passed by then, so a code about those is a server's complaint of the gateway.
pub fn error_for(revision: Revision, error: RpcError) -> RpcError {
    match error.code() {
        _ if !RESERVED_CODES.refuses(revision.is_modern() && has_reserved_code(&error)) => error,
        Some(RpcError::URL_VISIT_REQUIRED) => error.with_code(RpcError::INTERNAL),
        Some(RpcError::RESOURCE_NOT_FOUND) => error.with_code(RpcError::INVALID_PARAMS),
        _ => error.into_internal(),
    }
}

fn has_reserved_code(error: &RpcError) -> bool {
    match error.code() {
        // An older server may mean anything by this code, and then names no capability.
        Some(RpcError::MISSING_CAPABILITY) => {
            error.data().get::<Object>("requiredCapabilities").is_none()
        }
        Some(RpcError::RESOURCE_NOT_FOUND | -32099..=-32020) => true,
        _ => false,
    }
}
