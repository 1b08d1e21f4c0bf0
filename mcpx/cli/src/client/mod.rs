//! The client of a daemon's HTTP API.
//!
//! It blocks, and makes one request on each connection. That needs no async runtime, whose start-up
//! would be most of the time that a command takes.

pub(crate) mod http;
pub(crate) mod keep_alive;

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{Op, VERSION, VERSION_HEADER, WARNING_HEADER, ops};
use mcpx_config::Endpoint;
use mcpx_wire::{Message, to_json};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rustix::net::{RecvFlags, recv};
use serde::de::DeserializeOwned;
use tracing::{Level, debug};

use self::http::{Body, Head, Socket};
use crate::error::{Error, Result};
use crate::output;

/// The `tracing` target of those lines.
const DAEMON_TARGET: &str = "mcpx_daemon";

/// A connection for one request.
pub(crate) struct Client {
    socket: Socket,
    endpoint: Endpoint,
    headers: String,
    /// How long the daemon may be silent.
    timeout: Option<Duration>,
    /// Whether to wait past the timeout, for as long as the daemon answers a health check.
    waits_while_alive: bool,
    prints_warnings: bool,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) body: Body,
}

pub(crate) fn percent_encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Client {
    pub(crate) fn open(endpoint: Endpoint, timeout: Option<Duration>) -> io::Result<Self> {
        let mut headers = match &endpoint {
            Endpoint::Socket(_) => "host: localhost\r\n".to_owned(),
            Endpoint::Http { host, port } => format!("host: {host}:{port}\r\n"),
        };
        if tracing::enabled!(target: DAEMON_TARGET, Level::DEBUG) {
            headers += &format!("{}: 1\r\n", mcpx_api::DEBUG_HEADER);
        }
        Ok(Self {
            socket: http::connect(&endpoint, timeout)?,
            endpoint,
            headers,
            timeout,
            waits_while_alive: true,
            prints_warnings: true,
        })
    }

    /// Makes the timeout final, for a request that waits on no server.
    pub(crate) fn strict_timeout(mut self) -> Self {
        self.waits_while_alive = false;
        self
    }

    pub(crate) fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self.strict_timeout()
    }

    /// Drops the daemon's warnings, for one that is about to end.
    pub(crate) fn quiet(mut self) -> Self {
        self.prints_warnings = false;
        self
    }

    /// Adds a header, whose value must hold no line break.
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn send<O: Op>(self, request: &O::Request) -> Result<O::Response> {
        self.send_at::<O>(&[], request)
    }

    /// Sends an op whose path has parameters, which `path` fills in order.
    pub(crate) fn send_at<O: Op>(self, path: &[&str], request: &O::Request) -> Result<O::Response> {
        self.stream::<O>(path, request)?.json()
    }

    /// Sends an op whose response is not one JSON value.
    pub(crate) fn stream<O: Op>(self, path: &[&str], request: &O::Request) -> Result<Response> {
        let route = O::ROUTE;
        let mut target = route.path.to_owned();
        for ((_, name), value) in route.parameters().zip(path) {
            target = target.replace(&format!("{{{name}}}"), &percent_encode(value));
        }
        let response = if route.has_body() {
            self.send_raw(route.method, &target, to_json(request).get().as_bytes())
        } else {
            let query = serde_urlencoded::to_string(request).expect("the request is flat");
            self.send_raw(route.method, &format!("{target}?{query}"), &[])
        };
        response?.ok()
    }

    /// Sends any request. It returns once the response's head has come, whatever its status.
    pub(crate) fn send_raw(mut self, method: &str, target: &str, body: &[u8]) -> Result<Response> {
        self.headers += "connection: close\r\n";
        // macOS refuses once the other end has closed, when nothing waits anyway.
        let _ = self.socket.set_write_timeout(self.timeout);
        let _ = self.socket.set_read_timeout(self.timeout);
        let mut unsent = &http::request(method, target, &self.headers, body)[..];
        while !unsent.is_empty() {
            unsent = &unsent[self.retry(|mut socket| socket.write(unsent))?..];
        }
        self.retry(|socket| Ok(recv(socket, &mut [0], RecvFlags::PEEK)?))?;
        let (mut reader, mut head) = (BufReader::with_capacity(64 << 10, self.socket), Vec::new());
        while reader
            .read_until(b'\n', &mut head)
            .map_err(Error::Disconnected)?
            > "\r\n".len()
        {}
        let head = Head::parse(&head).map_err(Error::Disconnected)?;
        log_response(method, target, &head);
        // A streamed body may be quiet for any time.
        if self.waits_while_alive {
            let _ = reader.get_ref().set_read_timeout(None);
        }
        if self.prints_warnings {
            print_warnings(&head);
        }
        let (status, body) = (head.status, Body::new(reader, &head));
        Ok(Response { status, body })
    }

    /// Repeats a read or a write that timed out, while the daemon is only busy.
    fn retry<T>(&self, attempt: impl Fn(&Socket) -> io::Result<T>) -> Result<T> {
        loop {
            match attempt(&self.socket) {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) if is_timeout(&cause) && self.waits_while_alive && self.is_alive() => {}
                Err(cause) if is_timeout(&cause) => {
                    let (endpoint, limit) =
                        (self.endpoint.clone(), self.timeout.unwrap_or_default());
                    return Err(Error::Unresponsive { endpoint, limit });
                }
                done => return done.map_err(Error::Disconnected),
            }
        }
    }

    fn is_alive(&self) -> bool {
        match Self::open(self.endpoint.clone(), self.timeout) {
            Ok(client) => {
                let client = client.strict_timeout().quiet();
                let response = client.send_raw("GET", ops::GetHealth::ROUTE.path, &[]);
                !matches!(response, Err(Error::Unresponsive { .. }))
            }
            // A daemon that is stopping takes no new callers, and still answers the old.
            Err(cause) => !is_timeout(&cause),
        }
    }
}

impl Response {
    /// The response if it is a success, and otherwise the error in its body.
    pub(crate) fn ok(self) -> Result<Self> {
        match self.status {
            200 | 202 => Ok(self),
            status => Err(error_of(status, &self.bytes()?)),
        }
    }

    pub(crate) fn json<T: DeserializeOwned>(self) -> Result<T> {
        parse(&self.bytes()?)
    }

    pub(crate) fn bytes(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.body.read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(Error::Disconnected)
    }
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(Error::cannot("read the daemon's answer"))
}

/// The error in a response of `/v1`, or of an MCP transport.
fn error_of(status: u16, body: &[u8]) -> Error {
    let cause = match (status, parse(body)) {
        (_, Ok(body)) => return Error::Daemon { status, body },
        // The daemon's HTTP library refuses these two, with no body.
        (414, _) => {
            Error::failure("the request's path and query are over the limit of 65534 bytes")
        }
        (431, _) => Error::failure("the request's headers are over the limit of about 400 KiB"),
        (_, Err(unreadable)) => match Message::parse(body) {
            Ok(Message::Response {
                outcome: Err(error),
                ..
            }) => Error::failure(error.to_string()),
            _ => return unreadable,
        },
    };
    let body = cause.into_body().into();
    Error::Daemon { status, body }
}

/// Logs a response, after the lines that the daemon logged while it served the request.
fn log_response(method: &str, target: &str, head: &Head) {
    let logs = head.values(mcpx_api::DEBUG_HEADER);
    for log in logs.flat_map(|encoded| BASE64_STANDARD.decode(encoded)) {
        for line in String::from_utf8_lossy(&log).lines() {
            debug!(target: DAEMON_TARGET, "{line}");
        }
    }
    // A query may hold the user's words, or a session's id.
    let path = target.split('?').next();
    let daemon_version = head.values(VERSION_HEADER).next();
    let status = head.status;
    debug!(method, path, status, daemon_version, "got a response");
}

fn print_warnings(head: &Head) {
    for warning in head.values(WARNING_HEADER) {
        output::warn_once(percent_decode_str(warning).decode_utf8_lossy());
    }
    if let Some(other) = head.values(VERSION_HEADER).find(|other| *other != VERSION) {
        output::warn_once(format!(
            "the daemon is of version {other}, and this command of {VERSION}; \
             `mcpx restart --daemon` replaces it"
        ));
    }
}
