//! Streamable HTTP and HTTP+SSE, on loopback.

mod reply;
mod request;

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use serde_json::{Value, json};

use self::reply::{EVENTS, JSON, Reply};
pub(crate) use self::request::Request;
use crate::oauth::{self, Answer, Authority};
use crate::record::Event;
use crate::script::Revision;
use crate::server::{Headers, Outlet, Server, Session};

const SESSION_ID: &str = "mcp-session-id";
const VERSION: &str = "mcp-protocol-version";
const GATE_POLL: Duration = Duration::from_millis(5);
const MESSAGES: &str = "/messages?session=";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Streamable HTTP that answers with events.
    Streaming,
    /// Streamable HTTP that answers with JSON.
    Json,
    /// The HTTP+SSE of 2024-11-05.
    Sse,
}

impl Style {
    fn path(self) -> &'static str {
        if self == Self::Sse { "/sse" } else { "/mcp" }
    }
}

/// An HTTP status, and why.
type Refusal = (u16, &'static str);

/// Prints its URL, and serves until the process is ended.
pub(crate) fn serve(server: &Server, style: Style) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let (origin, path) = (format!("http://{}", listener.local_addr()?), style.path());
    let guard = |settings| Authority::new(settings, origin.clone(), path);
    let site = &Site {
        server,
        style,
        authority: server.script().oauth.clone().map(guard),
        sessions: Mutex::default(),
    };
    server.record(&Event::Start);
    writeln!(io::stdout(), "{origin}{path}")?;
    let console: Arc<dyn Outlet> = Arc::new(Console);
    Session::new(server).perform(&server.script().on_start, &console);
    thread::scope(|scope| {
        for socket in listener.incoming().flatten() {
            scope.spawn(move || site.accept(socket));
        }
    });
    Ok(())
}

struct Site<'a> {
    server: &'a Server,
    style: Style,
    authority: Option<Authority>,
    sessions: Mutex<HashMap<String, Open<'a>>>,
}

#[derive(Clone)]
struct Open<'a> {
    session: Arc<Session<'a>>,
    stream: Option<Arc<Reply>>,
}

impl<'a> Site<'a> {
    fn accept(&self, socket: TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let request = Request::read(&socket)?;
        let Request {
            verb,
            path,
            headers,
            method,
            body,
            ..
        } = &request;
        let head = json!({"verb": verb, "path": path, "method": method, "headers": headers});
        if let Some(answer) = self.intercept(&request, head) {
            let reply = Reply::new(socket, true, false);
            (answer.headers.iter()).for_each(|(name, value)| reply.add_header(name, value));
            reply.end(answer.status, &answer.body);
            return Ok(());
        }
        if !body.is_empty() {
            let line = String::from_utf8_lossy(body).replace(['\n', '\r'], " ");
            self.server.record(&Event::Received(line));
        }
        let odd_framing = self.server.script().odd_framing;
        let reply = Arc::new(Reply::new(socket, self.style == Style::Json, odd_framing));
        if let Err((status, why)) = self.route(&request, &reply) {
            reply.end(status, why);
        }
        Ok(())
    }

    /// Records the head, and gives the authorization server's answer or the guard's refusal.
    fn intercept(&self, request: &Request, mut head: Value) -> Option<Answer> {
        let endpoint = self.authority.as_ref().and(oauth::endpoint(request));
        if let Some((name, form)) = &endpoint {
            head["method"] = format!("oauth/{name}").into();
            head["form"] = json!(form);
        }
        self.server.record(&Event::Http(head.to_string()));
        let authority = self.authority.as_ref()?;
        let Some((name, form)) = endpoint else {
            return authority.admit(request).err();
        };
        let gate = authority.gate().filter(|_| name == "token");
        let gate = gate.map(|gate| self.server.script().gates.join(gate));
        while gate.as_ref().is_some_and(|gate| !gate.exists()) {
            thread::sleep(GATE_POLL);
        }
        Some(authority.answer(name, &form, request))
    }

    fn route(&self, request: &Request, reply: &Arc<Reply>) -> Result<(), Refusal> {
        if !["host", "origin"]
            .iter()
            .filter_map(|name| request.header(name))
            .all(is_loopback)
        {
            return Err((403, "Host and Origin must be loopback"));
        }
        let verb = request.verb.as_str();
        if verb == "POST" && !request.names("content-type", JSON) {
            return Err((415, "the body must be JSON"));
        }
        if verb == "GET" && !request.names("accept", EVENTS) {
            return Err((406, "Accept must name text/event-stream"));
        }
        if let Some(id) = request
            .path
            .strip_prefix(MESSAGES)
            .filter(|_| verb == "POST")
        {
            return self.post_to_stream(id, request, reply);
        }
        if request.path.split('?').next() != Some(self.style.path()) {
            return Err((404, "there is no such path"));
        }
        let script = self.server.script();
        let has_sessions = self.style != Style::Sse && !self.is_modern_only();
        match verb {
            "GET" if self.style == Style::Sse => self.open_stream(reply),
            "POST" if self.style != Style::Sse => return self.post(request, reply),
            "GET" if has_sessions && !script.no_get_stream => {
                let (id, session) = self.session_of(request)?;
                self.attach(id, &session, reply);
                reply.wait_for_close();
            }
            "DELETE" if has_sessions => {
                self.session_of(request)?.1.close();
                self.end_finished_streams();
                reply.end(200, "");
            }
            _ => return Err((405, "this method is not served here")),
        }
        Ok(())
    }

    fn is_modern_only(&self) -> bool {
        self.server.script().oldest.is_some_and(Revision::is_modern)
    }

    fn post(&self, request: &Request, reply: &Arc<Reply>) -> Result<(), Refusal> {
        if !(request.names("accept", JSON) && request.names("accept", EVENTS)) {
            return Err((406, "Accept must name JSON and text/event-stream"));
        }
        let (script, method) = (self.server.script(), request.method.as_deref());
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
            reply.add_header(SESSION_ID, &id);
            session
        } else {
            self.session_of(request)?.1
        };
        let outlet: Arc<dyn Outlet> = reply.clone();
        thread::scope(|scope| {
            scope.spawn(|| {
                if reply.wait_for_close() {
                    self.server.record(&Event::HangUp);
                    // Only without a session does hanging up cancel the request.
                    if is_stateless {
                        session.close();
                    }
                }
            });
            self.dispatch(&session, request, Some(&request.headers), &outlet, || {
                if !request.needs_response {
                    reply.end(202, "");
                }
            });
            // A cancelled request ends with no response.
            if !(is_stateless && session.is_listening()) {
                reply.stdout(b"");
                reply.end(200, "");
            }
        });
        Ok(())
    }

    /// Calls `accepted` once the message has been taken in, and returns when its work is done.
    fn dispatch(
        &self,
        session: &Session<'a>,
        request: &Request,
        headers: Option<&Headers>,
        outlet: &Arc<dyn Outlet>,
        accepted: impl FnOnce(),
    ) {
        let works = session.receive(&request.body, headers, outlet);
        accepted();
        thread::scope(|scope| {
            for work in works {
                scope.spawn(|| work.run());
            }
        });
        self.end_finished_streams();
    }

    fn open_stream(&self, reply: &Arc<Reply>) {
        let (id, session) = self.open();
        self.attach(&id, &session, reply);
        reply.event("endpoint", &format!("{MESSAGES}{id}"));
        reply.wait_for_close();
        session.close();
    }

    fn post_to_stream(&self, id: &str, request: &Request, reply: &Reply) -> Result<(), Refusal> {
        let Open { session, stream } = self.find(id)?;
        let outlet: Arc<dyn Outlet> = stream.ok_or((404, "the session has no stream"))?;
        self.dispatch(&session, request, None, &outlet, || reply.end(202, ""));
        Ok(())
    }

    fn open(&self) -> (String, Arc<Session<'a>>) {
        let session = Arc::new(Session::new(self.server));
        let mut sessions = self.sessions.lock().unwrap();
        let id = format!("session-{}-{}", process::id(), sessions.len() + 1);
        sessions.insert(
            id.clone(),
            Open {
                session: Arc::clone(&session),
                stream: None,
            },
        );
        (id, session)
    }

    fn attach(&self, id: &str, session: &Session<'a>, reply: &Arc<Reply>) {
        reply.start_lasting();
        session.attach(reply.clone());
        if let Some(open) = self.sessions.lock().unwrap().get_mut(id) {
            open.stream = Some(Arc::clone(reply));
        }
    }

    fn end_finished_streams(&self) {
        for open in self.sessions.lock().unwrap().values_mut() {
            if let Some(stream) = open.stream.take_if(|_| open.session.is_over()) {
                stream.end(200, "");
            }
        }
    }

    fn find(&self, id: &str) -> Result<Open<'a>, Refusal> {
        let open = self.sessions.lock().unwrap().get(id).cloned();
        open.filter(|open| !open.session.is_over())
            .ok_or((404, "there is no such session"))
    }

    fn session_of<'r>(&self, request: &'r Request) -> Result<(&'r str, Arc<Session<'a>>), Refusal> {
        let id = request
            .header(SESSION_ID)
            .ok_or((400, "Mcp-Session-Id is missing"))?;
        let session = self.find(id)?.session;
        let agreed = session.revision().unwrap_or_default();
        let is_right = match request.header(VERSION) {
            Some(named) => named == agreed.as_str(),
            None => agreed < Revision::Jun2025,
        };
        is_right
            .then_some((id, session))
            .ok_or((400, "MCP-Protocol-Version is not the agreed one"))
    }
}

fn is_loopback(host_or_origin: &str) -> bool {
    let authority = host_or_origin.trim_start_matches("http://");
    matches!(authority.split(':').next(), Some("127.0.0.1" | "localhost"))
}

/// The outlet of steps that run before there is a client.
struct Console;

impl Outlet for Console {
    fn send(&self, _message: String) {}

    fn stdout(&self, bytes: &[u8]) {
        let _ = io::stdout().write_all(bytes);
    }
}
