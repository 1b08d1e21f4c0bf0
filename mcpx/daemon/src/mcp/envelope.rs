//! What a request says about its sender: in `_meta` at 2026-07-28, and in HTTP headers.

use axum::http::HeaderMap;
use mcpx_upstream::Caller;
use mcpx_wire::headers::{self, HeaderParam};
use mcpx_wire::{Object, Revision, RpcError, Rule, meta, method, rule};
use serde_json::json;

use super::Answer;
use crate::http::header;

/// Refuses a protocol version that the gateway does not speak.
pub(super) const KNOWN_REVISION: Rule = rule!("mcp.known-revision");
/// Refuses a 2026-07-28 request whose `_meta` lacks a member that it must have.
pub(super) const WHOLE_ENVELOPE: Rule = rule!("mcp.whole-envelope");
/// Refuses a request whose MCP headers are missing, or differ from its body.
pub(super) const HEADERS_MIRROR: Rule = rule!("mcp.headers-mirror-body");

/// The supported revisions, newest first.
pub(super) fn supported() -> Vec<&'static str> {
    let newest_first = Revision::ALL.into_iter().rev();
    newest_first.map(Revision::name).collect()
}

/// Whether a request stands alone, with no handshake before it.
pub(super) fn is_modern(method: &str, meta: &Object, headers: Option<&HeaderMap>) -> bool {
    if let Some(version) = meta.text(meta::PROTOCOL_VERSION) {
        return Revision::parse_legacy(&version).is_none();
    }
    // With no header to go by, a part of an envelope shows that a whole one was meant.
    let keys = [meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES];
    let has_part = keys.iter().any(|key| meta.raw(key).is_some());
    let named = headers.and_then(|headers| Revision::named(header(headers, headers::VERSION)?));
    method == method::DISCOVER.name
        || (method != method::INITIALIZE.name && named.map_or(has_part, Revision::is_modern))
}

/// Checks a request, and notes in `caller` what a stateless one says of it.
pub(super) fn read(
    method: &str,
    params: &Object,
    headers: Option<&HeaderMap>,
    caller: &mut Caller,
) -> Answer<()> {
    let meta = meta::of(params);
    let is_modern = is_modern(method, &meta, headers);
    if is_modern {
        read_meta(&meta, headers, caller)?;
    } else if let Some(named) = headers.and_then(|headers| header(headers, headers::VERSION)) {
        require_known(named)?;
    }
    let Some(headers) = headers else {
        return Ok(());
    };
    let name = headers::name_of(method, params);
    let version = meta.text(meta::PROTOCOL_VERSION);
    let mirrored = [
        (headers::VERSION, version.as_deref()),
        (headers::METHOD, Some(method)),
        (headers::NAME, name.as_deref()),
    ];
    // Before 2026-07-28 these headers are optional, but one that is sent must still be true.
    for (key, value) in mirrored {
        if value.is_some() && (is_modern || header(headers, key).is_some()) {
            require_mirror(headers, key, value, str::eq)?;
        }
    }
    Ok(())
}

fn read_meta(meta: &Object, headers: Option<&HeaderMap>, caller: &mut Caller) -> Answer<()> {
    let require = |is_there: bool, key: &str, kind: &str| {
        if WHOLE_ENVELOPE.refuses(!is_there) {
            let cause = format!("`_meta` must have `{key}` as {kind}");
            return Err(RpcError::new(RpcError::INVALID_PARAMS, cause));
        }
        Ok(())
    };
    let version = meta.text(meta::PROTOCOL_VERSION);
    require(version.is_some(), meta::PROTOCOL_VERSION, "a string")?;
    if let Some(version) = &version {
        if let Some(headers) = headers {
            require_mirror(headers, headers::VERSION, Some(version), str::eq)?;
        }
        require_known(version)?;
    }
    let capabilities = meta.get::<Object>(meta::CLIENT_CAPABILITIES);
    let key = meta::CLIENT_CAPABILITIES;
    require(capabilities.is_some(), key, "an object")?;
    let level = meta.get(meta::LOG_LEVEL);
    let is_level = level.is_some() || meta.raw(meta::LOG_LEVEL).is_none();
    require(is_level, meta::LOG_LEVEL, "a log level, if at all")?;
    caller.revision = Revision::MODERN;
    caller.capabilities = capabilities.unwrap_or_default();
    caller.log_level = level;
    let client = meta.get::<Object>(meta::CLIENT_INFO);
    caller.host = client.and_then(|client| client.text("name"));
    Ok(())
}

pub(super) fn require_known(version: &str) -> Answer<()> {
    if KNOWN_REVISION.refuses(Revision::named(version).is_none()) {
        let cause = format!("the protocol version `{version}` is not supported");
        let data = json!({ "supported": supported(), "requested": version });
        return Err(RpcError::new(RpcError::UNSUPPORTED_VERSION, cause).with_data(&data));
    }
    Ok(())
}

/// Checks the `Mcp-Param-*` headers of a call of this tool.
pub(super) fn check_arguments(headers: &HeaderMap, tool: &Object, params: &Object) -> Answer<()> {
    for mirrored in HeaderParam::of(tool).unwrap_or_default() {
        let value = mirrored.value(&params.get("arguments").unwrap_or_default());
        let is_same = |sent: &str, value: &str| sent == value || is_same_integer(sent, value);
        require_mirror(headers, &mirrored.header, value.as_deref(), is_same)?;
    }
    Ok(())
}

/// Whether two texts are the same integer, as `42.0` and `42` are.
fn is_same_integer(left: &str, right: &str) -> bool {
    fn digits(text: &str) -> Option<&str> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        (whole.parse::<i64>().is_ok() && fraction.bytes().all(|digit| digit == b'0'))
            .then_some(whole)
    }
    digits(left).is_some_and(|whole| Some(whole) == digits(right))
}

/// Checks that a header comes once and matches if the body has a value, and is otherwise absent.
fn require_mirror(
    headers: &HeaderMap,
    key: &str,
    value: Option<&str>,
    is_same: impl Fn(&str, &str) -> bool,
) -> Answer<()> {
    let sent: Vec<_> = headers.get_all(key).iter().collect();
    let fault = match (&sent[..], value) {
        ([], None) => None,
        ([], Some(_)) => Some("is missing"),
        // These two have no Base64 form.
        ([sent], Some(value)) if [headers::VERSION, headers::METHOD].contains(&key) => {
            (sent.as_bytes() != value.as_bytes()).then_some("does not match the body")
        }
        ([sent], Some(value)) => match headers::decode(sent.as_bytes()) {
            None => Some("is not ASCII, or is bad Base64"),
            Some(sent) => (!is_same(&sent, value)).then_some("does not match the body"),
        },
        _ => Some("does not match the body"),
    };
    if HEADERS_MIRROR.refuses(fault.is_some()) {
        let cause = format!("the {key} header {}", fault.unwrap_or_default());
        return Err(RpcError::new(RpcError::HEADER_MISMATCH, cause));
    }
    Ok(())
}
