//! HTTP/1.1 over a Unix socket or TCP, a connection for each request.
//!
//! Tests send bodies and `Host` headers that a full client would correct or refuse.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use serde_json::Value;

use super::body::{Body, Events};
use crate::json::parse_json;
use crate::wait::DEADLINE;

/// An HTTP client: an address, and the headers that every request gets.
#[derive(Clone)]
pub struct Http {
    address: Address,
    /// The headers, by lower-case name.
    headers: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
enum Address {
    Unix(PathBuf),
    Tcp(String),
    KeptAlive(Arc<File>),
}

impl Http {
    pub fn unix(socket: impl Into<PathBuf>) -> Self {
        Self::new(Address::Unix(socket.into()), "localhost")
    }

    /// A client of `HOST:PORT` or `http://HOST:PORT`.
    pub fn tcp(endpoint: &str) -> Self {
        let host = endpoint.trim_start_matches("http://").trim_end_matches('/');
        Self::new(Address::Tcp(host.to_owned()), host)
    }

    fn new(address: Address, host: &str) -> Self {
        let http = Self {
            address,
            headers: BTreeMap::new(),
        };
        http.header("Host", host).header("Connection", "close")
    }

    /// A client that also sends this header, in place of any of the same name.
    #[must_use]
    pub fn header(&self, name: &str, value: impl Display) -> Self {
        let mut http = self.clone();
        http.headers.insert(name.to_lowercase(), value.to_string());
        http
    }

    /// A client that also sends each of these headers, unless it already has a value for it.
    pub(super) fn with_default_headers(&self, headers: &[(&str, String)]) -> Self {
        let mut http = self.clone();
        for (name, value) in headers {
            http.headers
                .entry(name.to_lowercase())
                .or_insert_with(|| value.clone());
        }
        http
    }

    /// A client that connects now, and sends all its requests on that connection. Each response
    /// must be read to its end before the next request.
    #[must_use]
    #[track_caller]
    pub fn kept_alive(&self) -> Self {
        let socket = self.connect().expect("the server takes a connection");
        Self {
            address: Address::KeptAlive(socket.into()),
            ..self.header("Connection", "keep-alive")
        }
    }

    /// A client that also sends this token.
    #[must_use]
    pub fn bearer(&self, token: &str) -> Self {
        self.header("Authorization", format!("Bearer {token}"))
    }

    /// The client's `Host` header.
    pub fn host(&self) -> &str {
        &self.headers["host"]
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, "").response()
    }

    /// Posts a `json!` value, or any text.
    #[track_caller]
    pub fn post(&self, path: &str, body: impl Display) -> Response {
        self.send("POST", path, body.to_string()).response()
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: impl Display) -> Response {
        self.send("PUT", path, body.to_string()).response()
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Response {
        self.send("DELETE", path, "").response()
    }

    /// Sends a request and does not wait. A body is labelled JSON unless a header says otherwise.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Request {
        let body = body.as_ref();
        let mut request = self.begin(method, path, body.len());
        request.write(body);
        request
    }

    /// Sends only the head of a request, whose body of this length is to follow.
    #[track_caller]
    pub fn begin(&self, method: &str, path: &str, length: usize) -> Request {
        let mut headers = self.headers.clone();
        headers.insert("content-length".into(), length.to_string());
        if length > 0 {
            headers
                .entry("content-type".into())
                .or_insert("application/json".into());
        }
        let headers: String = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut request = match self.connect() {
            Ok(connection) => Request {
                connection,
                line: format!("{method} {path}"),
            },
            Err(error) => panic!("cannot connect to {:?}: {error}", self.address),
        };
        request.write(format!("{method} {path} HTTP/1.1\r\n{headers}\r\n").as_bytes());
        request
    }

    /// Opens a socket of either kind, as a `File` so that both have one type.
    fn connect(&self) -> io::Result<File> {
        let socket: OwnedFd = match &self.address {
            Address::Unix(path) => UnixStream::connect(path)?.into(),
            Address::Tcp(host) => {
                let stream = TcpStream::connect(host)?;
                stream.set_nodelay(true)?;
                stream.into()
            }
            Address::KeptAlive(socket) => return socket.try_clone(),
        };
        set_socket_timeout(&socket, Timeout::Recv, Some(DEADLINE))?;
        set_socket_timeout(&socket, Timeout::Send, Some(DEADLINE))?;
        Ok(socket.into())
    }
}

/// A request in flight. Dropping it closes the connection.
pub struct Request {
    connection: File,
    line: String,
}

impl Request {
    /// Sends more of the body.
    pub fn write(&mut self, bytes: &[u8]) {
        // A server may respond and disconnect before it has read the body, so errors are ignored.
        let _ = self.connection.write_all(bytes);
    }

    /// A second handle on the connection, with which to hang up while another thread reads.
    pub(super) fn socket(&self) -> OwnedFd {
        let socket = self.connection.try_clone();
        socket.expect("a free descriptor").into()
    }

    /// Waits for the head of the response.
    #[track_caller]
    pub fn response(self) -> Response {
        match self.try_response() {
            Ok(response) => response,
            Err(error) => panic!("{error}"),
        }
    }

    pub(super) fn try_response(self) -> io::Result<Response> {
        let line = self.line;
        Response::read(BufReader::new(self.connection))
            .map_err(|error| io::Error::other(format!("no response to {line}: {error}")))
    }
}

/// A response, whose body is read on demand.
pub struct Response {
    pub status: u16,
    headers: BTreeMap<String, String>,
    pub body: Body,
}

impl Response {
    fn read(mut connection: BufReader<File>) -> io::Result<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if connection.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut slots = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Response::new(&mut slots);
        parsed.parse(&head).map_err(io::Error::other)?;
        let mut headers = BTreeMap::new();
        for header in parsed.headers.iter() {
            let value = String::from_utf8_lossy(header.value).into_owned();
            headers.insert(header.name.to_lowercase(), value);
        }
        let body = if headers.contains_key("transfer-encoding") {
            Body::chunked(connection)
        } else {
            let length = headers.get("content-length");
            Body::plain(connection, length.and_then(|length| length.parse().ok()))
        };
        let status = parsed.code.ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self {
            status,
            headers,
            body,
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(&name.to_lowercase()).map(String::as_str)
    }

    /// Requires this status, and shows the body if it is another.
    #[track_caller]
    pub fn assert_status(self, expected: u16) -> Self {
        let status = self.status;
        assert!(
            status == expected,
            "expected {expected}, got {status}: {:.4000}",
            self.text()
        );
        self
    }

    /// Requires 200, and parses the body.
    #[track_caller]
    pub fn ok(self) -> Value {
        self.assert_status(200).json()
    }

    #[track_caller]
    pub fn text(self) -> String {
        io::read_to_string(self.body).expect("the whole body arrives, as UTF-8")
    }

    #[track_caller]
    pub fn json(self) -> Value {
        parse_json(&self.text())
    }

    /// Reads the body as server-sent events.
    pub fn events(self) -> Events {
        Events::new(self.body)
    }
}
