//! The HTTP transports, on loopback. A request passes `oauth`, then goes to a `server` session.

mod response;

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use serde_json::json;

use self::response::{EVENT_STREAM, JSON, ResponseWriter};
use crate::oauth::{self, AuthorizationServer, OAuthResponse};
use crate::record::Event;
use crate::request::{Headers, Request};
use crate::revision::Revision;
use crate::server::{Server, Session, Sink};

const SESSION_ID: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
const GATE_POLL: Duration = Duration::from_millis(5);
const MESSAGES_PATH: &str = "/messages?session=";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HttpTransport {
    /// Streamable HTTP that answers with events.
    Streaming,
    /// Streamable HTTP that answers with JSON.
    Json,
    /// The HTTP+SSE of 2024-11-05.
    Sse,
}

impl HttpTransport {
    fn path(self) -> &'static str {
        if self == Self::Sse { "/sse" } else { "/mcp" }
    }
}

/// An HTTP error status, and the reason to send as the body.
type Refusal = (u16, &'static str);

/// Prints the server's URL, and serves until the process is ended.
pub(crate) fn serve(server: &Server, transport: HttpTransport) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let origin = format!("http://{}", listener.local_addr()?);
    let path = transport.path();
    let new_oauth = |settings| AuthorizationServer::new(settings, origin.clone(), path);
    let http_server = &HttpServer {
        server,
        transport,
        oauth: server.script().oauth.clone().map(new_oauth),
        sessions: Mutex::default(),
    };
    server.record(&Event::Start);
    writeln!(io::stdout(), "{origin}{path}")?;
    let console: Arc<dyn Sink> = Arc::new(Console);
    Session::new(server).run_steps(&server.script().on_start, &console);
    thread::scope(|scope| {
        for socket in listener.incoming().flatten() {
            scope.spawn(move || http_server.accept(socket));
        }
    });
    Ok(())
}

struct HttpServer<'a> {
    server: &'a Server,
    transport: HttpTransport,
    oauth: Option<AuthorizationServer>,
    sessions: Mutex<HashMap<String, OpenSession<'a>>>,
}

#[derive(Clone)]
struct OpenSession<'a> {
    session: Arc<Session<'a>>,
    stream: Option<Arc<ResponseWriter>>,
}

impl<'a> HttpServer<'a> {
    fn accept(&self, socket: TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let request = Request::read(&socket)?;
        if let Some(answer) = self.intercept(&request) {
            let response = ResponseWriter::new(socket, true, false);
            for (name, value) in &answer.headers {
                response.add_header(name, value);
            }
            response.end(answer.status, &answer.body);
            return Ok(());
        }
        if !request.body.is_empty() {
            let line = String::from_utf8_lossy(&request.body).replace(['\n', '\r'], " ");
            self.server.record(&Event::Received(line));
        }
        let odd_framing = self.server.script().odd_framing;
        let response = Arc::new(ResponseWriter::new(
            socket,
            self.transport == HttpTransport::Json,
            odd_framing,
        ));
        if let Err((status, reason)) = self.route(&request, &response) {
            response.end(status, reason);
        }
        Ok(())
    }

    /// Records the request's head, and returns an OAuth endpoint's response or an access refusal.
    fn intercept(&self, request: &Request) -> Option<OAuthResponse> {
        let mut head = json!({
            "verb": request.verb,
            "path": request.path,
            "method": request.method,
            "headers": request.headers,
        });
        let endpoint = self.oauth.as_ref().and(oauth::endpoint(request));
        if let Some((name, form)) = &endpoint {
            head["method"] = format!("oauth/{name}").into();
            head["form"] = json!(form);
        }
        self.server.record(&Event::Http(head.to_string()));
        let oauth = self.oauth.as_ref()?;
        let Some((name, form)) = endpoint else {
            return oauth.check_access(request).err();
        };
        let gate = oauth.gate().filter(|_| name == "token");
        let gate = gate.map(|gate| self.server.script().gates.join(gate));
        while gate.as_ref().is_some_and(|gate| !gate.exists()) {
            thread::sleep(GATE_POLL);
        }
        Some(oauth.handle(name, &form, request))
    }

    fn route(&self, request: &Request, response: &Arc<ResponseWriter>) -> Result<(), Refusal> {
        let hosts = ["host", "origin"].map(|name| request.header(name));
        if !hosts.into_iter().flatten().all(is_loopback) {
            return Err((403, "Host and Origin must be loopback"));
        }
        let verb = request.verb.as_str();
        if verb == "POST" && !request.has_media_type("content-type", JSON) {
            return Err((415, "the body must be JSON"));
        }
        if verb == "GET" && !request.has_media_type("accept", EVENT_STREAM) {
            return Err((406, "Accept must name text/event-stream"));
        }
        if let ("POST", Some(id)) = (verb, request.path.strip_prefix(MESSAGES_PATH)) {
            return self.post_to_stream(id, request, response);
        }
        if request.path.split('?').next() != Some(self.transport.path()) {
            return Err((404, "there is no such path"));
        }
        let script = self.server.script();
        let has_sessions = self.transport != HttpTransport::Sse && !self.is_modern_only();
        match verb {
            "GET" if self.transport == HttpTransport::Sse => self.open_stream(response),
            "POST" if self.transport != HttpTransport::Sse => return self.post(request, response),
            "GET" if has_sessions && !script.no_get_stream => {
                let (id, session) = self.session_of(request)?;
                self.attach(id, &session, response);
                response.wait_for_close();
            }
            "DELETE" if has_sessions => {
                self.session_of(request)?.1.close();
                self.end_finished_streams();
                response.end(200, "");
            }
            _ => return Err((405, "this method is not served here")),
        }
        Ok(())
    }

    fn is_modern_only(&self) -> bool {
        self.server.script().oldest.is_some_and(Revision::is_modern)
    }

    fn post(&self, request: &Request, response: &Arc<ResponseWriter>) -> Result<(), Refusal> {
        if !(request.has_media_type("accept", JSON)
            && request.has_media_type("accept", EVENT_STREAM))
        {
            return Err((406, "Accept must name JSON and text/event-stream"));
        }
        let script = self.server.script();
        let method = request.method.as_deref();
        let named = request.header(VERSION).and_then(Revision::parse);
        let has_session = request.header(SESSION_ID).is_some();
        let is_stateless = self.is_modern_only()
            || (script.revision.is_modern() && named.is_some_and(Revision::is_modern))
            || (script.revision.is_modern() && !has_session && method != Some("initialize"))
            || (method == Some("server/discover") && script.on.contains_key("server/discover"));
        let session = if is_stateless {
            Arc::new(Session::new(self.server))
        } else if method == Some("initialize") && !has_session {
            let (id, session) = self.open();
            response.add_header(SESSION_ID, &id);
            session
        } else {
            self.session_of(request)?.1
        };
        let sink: Arc<dyn Sink> = response.clone();
        thread::scope(|scope| {
            scope.spawn(|| {
                if response.wait_for_close() {
                    self.server.record(&Event::HangUp);
                    // A disconnect cancels the request only if there is no session.
                    if is_stateless {
                        session.close();
                    }
                }
            });
            self.dispatch(&session, request, Some(&request.headers), &sink, || {
                if !request.needs_response {
                    response.end(202, "");
                }
            });
            // A cancelled request ends with no response.
            if !(is_stateless && session.is_listening()) {
                response.stdout(b"");
                response.end(200, "");
            }
        });
        Ok(())
    }

    /// Passes the body to a session, calls `accepted`, and returns when all its steps have run.
    fn dispatch(
        &self,
        session: &Session<'a>,
        request: &Request,
        headers: Option<&Headers>,
        sink: &Arc<dyn Sink>,
        accepted: impl FnOnce(),
    ) {
        let exchanges = session.receive(&request.body, headers, sink);
        accepted();
        thread::scope(|scope| {
            for exchange in exchanges {
                scope.spawn(|| exchange.run());
            }
        });
        self.end_finished_streams();
    }

    fn open_stream(&self, response: &Arc<ResponseWriter>) {
        let (id, session) = self.open();
        self.attach(&id, &session, response);
        response.event("endpoint", &format!("{MESSAGES_PATH}{id}"));
        response.wait_for_close();
        session.close();
    }

    fn post_to_stream(
        &self,
        id: &str,
        request: &Request,
        response: &ResponseWriter,
    ) -> Result<(), Refusal> {
        let OpenSession { session, stream } = self.find(id)?;
        let sink: Arc<dyn Sink> = stream.ok_or((404, "the session has no stream"))?;
        self.dispatch(&session, request, None, &sink, || response.end(202, ""));
        Ok(())
    }

    fn open(&self) -> (String, Arc<Session<'a>>) {
        let session = Arc::new(Session::new(self.server));
        let mut sessions = self.sessions.lock().unwrap();
        let id = format!("session-{}-{}", process::id(), sessions.len() + 1);
        let open = OpenSession {
            session: Arc::clone(&session),
            stream: None,
        };
        sessions.insert(id.clone(), open);
        (id, session)
    }

    fn attach(&self, id: &str, session: &Session<'a>, response: &Arc<ResponseWriter>) {
        response.start_persistent_stream();
        session.attach(response.clone());
        if let Some(open) = self.sessions.lock().unwrap().get_mut(id) {
            open.stream = Some(Arc::clone(response));
        }
    }

    fn end_finished_streams(&self) {
        for open in self.sessions.lock().unwrap().values_mut() {
            if let Some(stream) = open.stream.take_if(|_| open.session.has_ended()) {
                stream.end(200, "");
            }
        }
    }

    fn find(&self, id: &str) -> Result<OpenSession<'a>, Refusal> {
        let open = self.sessions.lock().unwrap().get(id).cloned();
        open.filter(|open| !open.session.has_ended())
            .ok_or((404, "there is no such session"))
    }

    fn session_of<'r>(&self, request: &'r Request) -> Result<(&'r str, Arc<Session<'a>>), Refusal> {
        let id = request
            .header(SESSION_ID)
            .ok_or((400, "Mcp-Session-Id is missing"))?;
        let session = self.find(id)?.session;
        let agreed = session.revision().unwrap_or_default();
        let is_valid = match request.header(VERSION) {
            Some(named) => named == agreed.as_str(),
            None => agreed < Revision::Jun2025,
        };
        is_valid
            .then_some((id, session))
            .ok_or((400, "MCP-Protocol-Version is not the agreed one"))
    }
}

fn is_loopback(host_or_origin: &str) -> bool {
    let host = host_or_origin.trim_start_matches("http://");
    matches!(host.split(':').next(), Some("127.0.0.1" | "localhost"))
}

/// The sink for steps that run before there is a client.
struct Console;

impl Sink for Console {
    fn send(&self, _message: String) {}

    fn stdout(&self, bytes: &[u8]) {
        let _ = io::stdout().write_all(bytes);
    }
}
