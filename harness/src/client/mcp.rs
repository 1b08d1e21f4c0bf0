//! An MCP client, the same over Streamable HTTP and stdio.

use std::fmt::Display;
use std::time::Instant;

use coverage_ledger_probe::testing::setup;
use fakemcp::revision::Revision;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::envelope::{self, Envelope};
use super::http::Http;
use super::message::Message;
use super::transport::{HttpTransport, Transport};
use crate::process::Process;
use crate::wait::DEADLINE;

/// One MCP session. Parameters are a `json!` value, or text that is sent as written.
pub struct Mcp {
    pub(super) transport: Transport,
    /// The `_meta` that each request carries, at 2026-07-28.
    pub(super) envelope: Option<Envelope>,
    requests_sent: u64,
    /// Messages that arrived while the test waited for another.
    inbox: Vec<Message>,
}

impl Mcp {
    /// A client on Streamable HTTP that has sent nothing yet.
    pub fn over_http(http: Http, path: &str) -> Self {
        Self::new(Transport::Http(HttpTransport::new(&http, path)))
    }

    /// A client on stdio that has sent nothing yet.
    pub fn over_stdio(server: Process) -> Self {
        Self::new(Transport::Stdio(server))
    }

    /// A client on HTTP+SSE that has opened its stream, and sent nothing yet.
    #[track_caller]
    pub fn over_sse(http: Http, path: &str) -> Self {
        Self::new(Transport::Http(HttpTransport::sse(&http, path)))
    }

    fn new(transport: Transport) -> Self {
        Self {
            transport,
            envelope: None,
            requests_sent: 0,
            inbox: Vec::new(),
        }
    }

    /// Does the whole handshake as set-up, for a test that is about something else.
    #[must_use]
    pub fn ready(self) -> Self {
        self.ready_at(Revision::Nov2025, json!({}))
    }

    /// Does the handshake of any revision. At 2026-07-28 it only sets up each request's envelope.
    #[must_use]
    pub fn ready_at(mut self, revision: Revision, capabilities: Value) -> Self {
        if revision.is_modern() {
            self.set_header("MCP-Protocol-Version", revision.as_str());
            self.envelope = Some(Envelope::new(revision, capabilities));
            return self;
        }
        setup(|| {
            let reply = self.initialize(revision.as_str(), capabilities);
            assert_eq!(reply.result()["protocolVersion"], revision.as_str());
            self.notify("notifications/initialized", "{}");
        });
        self
    }

    /// Sends `initialize` alone. Later HTTP requests name the session and the agreed revision.
    #[track_caller]
    pub fn initialize(&mut self, revision: &str, capabilities: Value) -> Message {
        let client = envelope::client_info();
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client});
        let reply = self.request("initialize", params);
        if let Some(agreed) = reply.json["result"]["protocolVersion"].as_str() {
            self.set_header("MCP-Protocol-Version", agreed);
        }
        reply
    }

    /// Sends a request, and waits for its response.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: impl Display) -> Message {
        let id = self.begin_next(method, params);
        self.response(id)
    }

    #[track_caller]
    pub(super) fn begin_next(&mut self, method: &str, params: impl Display) -> Value {
        self.requests_sent += 1;
        // The id is a string, so that it cannot clash with the numbers that tests give to `begin`.
        let id = json!(format!("auto-{}", self.requests_sent));
        self.begin(id.clone(), method, params);
        id
    }

    /// Calls a tool, and waits for its response.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: impl Display) -> Message {
        let params = format!(r#"{{"name":{},"arguments":{arguments}}}"#, json!(tool));
        self.request("tools/call", params)
    }

    /// The entries under `field` of a list method, from all its pages.
    #[track_caller]
    pub fn list(&mut self, method: &str, field: &str) -> Vec<Value> {
        let mut entries = Vec::new();
        let mut cursors = Vec::new();
        let mut params = json!({});
        loop {
            let page = self.request(method, &params);
            let listed = page.result()[field].as_array();
            entries.extend_from_slice(listed.unwrap_or_else(|| panic!("no {field} in {page:?}")));
            let Some(cursor) = page.result().get("nextCursor") else {
                return entries;
            };
            assert!(
                !cursors.contains(cursor),
                "{method} repeats the cursor {cursor}"
            );
            cursors.push(cursor.clone());
            params = json!({"cursor": cursor});
        }
    }

    /// Sends a request under the test's own id, and does not wait.
    #[track_caller]
    pub fn begin(&mut self, id: impl Into<Value>, method: &str, params: impl Display) {
        let id = id.into().to_string();
        let params = params.to_string();
        let (headers, params) = match &self.envelope {
            Some(envelope) => (envelope::headers(method, &params), envelope.wrap(&params)),
            None => (Vec::new(), params),
        };
        let method = json!(method);
        let message =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{method},"params":{params}}}"#);
        self.transport.send_request(&id, &message, &headers);
    }

    #[track_caller]
    pub fn notify(&mut self, method: &str, params: impl Display) {
        let method = json!(method);
        let message = format!(r#"{{"jsonrpc":"2.0","method":{method},"params":{params}}}"#);
        self.transport.send_one_way(&message);
    }

    /// Answers a request from the server.
    #[track_caller]
    pub fn answer(&mut self, request: &Message, result: impl Display) {
        let id = &request.json["id"];
        let message = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
        self.transport.send_one_way(&message);
    }

    /// Answers a request from the server with an error.
    #[track_caller]
    pub fn refuse(&mut self, request: &Message, code: i64) {
        let error = json!({"code": code, "message": "the test refuses"});
        let message = json!({"jsonrpc": "2.0", "id": request.json["id"], "error": error});
        self.transport.send_one_way(&message.to_string());
    }

    /// Sends this header with every later HTTP request, in place of any of the same name.
    pub fn set_header(&mut self, name: &str, value: impl Display) {
        if let Transport::Http(transport) = &mut self.transport {
            transport.http = transport.http.header(name, value);
        }
    }

    /// Sends any text as one message, and does not wait.
    #[track_caller]
    pub fn send(&mut self, message: &str) {
        self.transport.send(message);
    }

    /// Waits for the response with this id, or for an error about a message with no readable id.
    #[track_caller]
    pub fn response(&mut self, id: impl Into<Value>) -> Message {
        let id = id.into();
        self.take(|message| {
            message.is_response() && (message.json["id"] == id || message.json["id"].is_null())
        })
    }

    /// Waits for a notification or request of this method.
    #[track_caller]
    pub fn wait_for(&mut self, method: &str) -> Message {
        self.take(|message| message.json["method"] == method)
    }

    /// Waits for the next message of any kind.
    #[track_caller]
    pub fn receive(&mut self) -> Message {
        self.take(|_| true)
    }

    /// Takes the messages of this method that came before an awaited one. It never waits, so a
    /// missing notification fails a test at once.
    pub fn drain(&mut self, method: &str) -> Vec<Message> {
        self.inbox
            .extract_if(.., |message| message.json["method"] == method)
            .collect()
    }

    /// Opens the HTTP stream for messages that belong to no request. On stdio they come anyway.
    #[track_caller]
    pub fn listen(&mut self) {
        if let Transport::Http(transport) = &mut self.transport {
            transport.listen();
        }
    }

    /// The HTTP client underneath, with the session's headers.
    #[track_caller]
    pub fn http(&self) -> &Http {
        match &self.transport {
            Transport::Http(transport) => &transport.http,
            Transport::Stdio(_) => panic!("this client is on stdio"),
        }
    }

    /// The server's process, to end it or to read its stderr.
    #[track_caller]
    pub fn into_process(self) -> Process {
        match self.transport {
            Transport::Stdio(process) => process,
            Transport::Http(_) => panic!("this client is on HTTP"),
        }
    }

    #[track_caller]
    pub(super) fn take(&mut self, wanted: impl Fn(&Message) -> bool) -> Message {
        let start = Instant::now();
        loop {
            if let Some(index) = self.inbox.iter().position(&wanted) {
                return self.inbox.remove(index);
            }
            assert!(
                start.elapsed() < DEADLINE,
                "timed out, with only {:?}",
                self.inbox
            );
            let text = self.transport.receive();
            match serde_json::from_str::<Vec<&RawValue>>(&text) {
                Ok(batch) => self
                    .inbox
                    .extend(batch.iter().map(|one| Message::parse(one.to_string()))),
                Err(_) => self.inbox.push(Message::parse(text)),
            }
        }
    }
}
