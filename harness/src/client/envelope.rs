//! The `_meta` and the HTTP headers of a 2026-07-28 request.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use fakemcp::revision::Revision;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::raw;

pub(super) type Members = BTreeMap<String, Box<RawValue>>;

pub(super) struct Envelope(Members);

impl Envelope {
    pub(super) fn new(revision: Revision, capabilities: Value) -> Self {
        let mut envelope = Self(Members::new());
        envelope.set("protocolVersion", &json!(revision));
        envelope.set("clientCapabilities", &capabilities);
        envelope.set("clientInfo", &client_info());
        envelope
    }

    pub(super) fn set(&mut self, key: &str, value: &Value) {
        self.0
            .insert(format!("io.modelcontextprotocol/{key}"), raw(value));
    }

    /// Adds the envelope to `params`, if that is an object. The test's own `_meta` keys win.
    pub(super) fn wrap(&self, params: &str) -> String {
        let Ok(mut members) = serde_json::from_str::<Members>(params) else {
            return params.to_owned();
        };
        let mut meta = self.0.clone();
        if let Some(given) = members.get("_meta") {
            meta.extend(serde_json::from_str::<Members>(given.get()).expect("_meta is an object"));
        }
        members.insert("_meta".to_owned(), raw(text(&meta)));
        text(&members)
    }
}

pub(super) fn text(members: &Members) -> String {
    serde_json::to_string(members).expect("raw values are JSON")
}

pub(super) fn client_info() -> Value {
    json!({"name": "mcpx-harness", "version": env!("CARGO_PKG_VERSION")})
}

pub(super) fn headers(method: &str, params: &str) -> Vec<(&'static str, String)> {
    let mut headers = vec![("Mcp-Method", method.to_owned())];
    let key = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return headers,
    };
    let members: Members = serde_json::from_str(params).unwrap_or_default();
    let name = members
        .get(key)
        .and_then(|name| serde_json::from_str(name.get()).ok());
    headers.extend(name.map(|name| ("Mcp-Name", encode(name))));
    headers
}

fn encode(text: String) -> String {
    if text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with("=?") {
        return text;
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}
