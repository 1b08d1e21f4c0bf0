//! One caller, on one of the ways into the daemon. It requires exactly one answer to each call.

use std::path::Path;

use mcpx_harness::{Http, Mcp, Revision, Value, json};

/// Callers fall into this many sessions, parent sessions and directories.
pub(super) const GROUPS: usize = 3;

const CODE_MODE: &str = "/mcp";
const RAW: &str = "/mcp?codemode=false";

pub(super) enum Caller {
    V1(Http),
    /// Code mode, in a session of Streamable HTTP that is never ended.
    Legacy(Http),
    /// Raw tools, with no session.
    Modern(Http),
    /// Raw tools, on the one stream of HTTP+SSE, as `mcpx serve` has.
    Channel(Mcp),
}

impl Caller {
    pub(super) fn v1(http: &Http, root: &Path, index: usize) -> Self {
        Self::V1(identified(http, root, index).kept_alive())
    }

    pub(super) fn any(http: &Http, root: &Path, index: usize) -> Self {
        let known = identified(http, root, index);
        match index % 8 {
            0..3 => Self::v1(http, root, index),
            3..5 => Self::Legacy(Mcp::over_http(known, CODE_MODE).ready().http().kept_alive()),
            5..7 => {
                let modern = Mcp::over_http(known, RAW).ready_at(Revision::Jul2026, json!({}));
                Self::Modern(
                    modern
                        .http()
                        .header("Mcp-Method", "tools/call")
                        .kept_alive(),
                )
            }
            _ => Self::Channel(Mcp::over_sse(known, RAW).ready_at(Revision::Nov2024, json!({}))),
        }
    }

    /// The text of the result, or of the error. All callers use the same few ids, so that the
    /// daemon cannot tell calls apart by them.
    pub(super) fn echo(&mut self, server: &str, args: &str, id: usize) -> Result<String, String> {
        let raw = |rest: &str| format!(r#"{{"name":"{server}_echo","arguments":{args}{rest}}}"#);
        let answer = match self {
            Self::V1(http) => {
                let call = format!(r#"{{"server":"{server}","tool":"echo","args":{args}}}"#);
                let response = http.post("/v1/call", call);
                let (status, body) = (response.status, response.json());
                return match (status, body["error"].as_str()) {
                    (200, None) => outcome(&body["result"]),
                    (502, Some(error)) => Err(error.to_owned()),
                    _ => panic!("{status}: {body}"),
                };
            }
            Self::Legacy(http) => {
                let call =
                    format!(r#"{{"namespace":"{server}","tool":"echo","arguments":{args}}}"#);
                let params = format!(r#"{{"name":"mcpx_call","arguments":{call}}}"#);
                post(http, CODE_MODE, id, &params)
            }
            Self::Modern(http) => {
                let envelope = concat!(
                    r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","#,
                    r#""io.modelcontextprotocol/clientCapabilities":{}}"#
                );
                let http = http.header("Mcp-Name", format!("{server}_echo"));
                post(&http, RAW, id, &raw(envelope))
            }
            Self::Channel(mcp) => {
                mcp.begin(id, "tools/call", raw(""));
                next_response(mcp)
            }
        };
        assert_eq!(answer["id"], id, "{answer}");
        match answer["error"]["message"].as_str() {
            Some(error) => Err(error.to_owned()),
            None => outcome(&answer["result"]),
        }
    }

    /// A second answer to its last call would come before that to a ping.
    pub(super) fn finish(self) {
        if let Self::Channel(mut mcp) = self {
            mcp.begin("last", "ping", "{}");
            assert_eq!(next_response(&mut mcp)["id"], "last");
        }
    }
}

fn identified(http: &Http, root: &Path, index: usize) -> Http {
    let group = index % GROUPS;
    (http.header("X-Mcpx-Session", format!("session-{group}")))
        .header("X-Mcpx-Parent-Session", format!("parent-{group}"))
        .header("X-Mcpx-Cwd", root.join(group.to_string()).display())
}

fn post(http: &Http, path: &str, id: usize, params: &str) -> Value {
    let call = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
    let response = http.post(path, call);
    if response.header("Content-Type") != Some("text/event-stream") {
        return response.json();
    }
    let events = Vec::from_iter(response.events().map(Result::unwrap));
    assert_eq!(events.len(), 1, "{events:?}");
    serde_json::from_str(&events[0]).unwrap()
}

/// A change of config is announced between answers.
fn next_response(mcp: &mut Mcp) -> Value {
    let mut messages = std::iter::repeat_with(|| mcp.receive());
    messages.find(|it| it.is_response()).unwrap().json
}

fn outcome(result: &Value) -> Result<String, String> {
    match result["content"][0]["text"].as_str() {
        Some(text) if result["isError"] == true => Err(text.to_owned()),
        Some(text) => Ok(text.to_owned()),
        None => panic!("no text in {result}"),
    }
}
