//! The transports of the `Mcp` client: a process's stdio, or HTTP.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, thread};

use rustix::net::{Shutdown, shutdown};

use super::http::{Http, Response};
use crate::process::Process;
use crate::wait::DEADLINE;

/// The marker that replaces the id of a request whose connection the test closed. It is not JSON.
const HUNG_UP: &str = "hung up";

pub(super) enum Transport {
    Stdio(Process),
    Http(HttpTransport),
}

impl Transport {
    #[track_caller]
    pub(super) fn send(&mut self, message: &str) {
        self.send_request("", message, &[]);
    }

    /// Sends a request. On Streamable HTTP it gets these headers, unless the test has set them.
    #[track_caller]
    pub(super) fn send_request(&mut self, id: &str, message: &str, headers: &[(&str, String)]) {
        match self {
            Self::Stdio(process) => process.write(format!("{message}\n")),
            Self::Http(transport) if transport.is_sse => self.send_one_way(message),
            Self::Http(transport) => transport.post(id, message, headers),
        }
    }

    /// Sends a notification or a response, so that it arrives before whatever is sent next.
    #[track_caller]
    pub(super) fn send_one_way(&mut self, message: &str) {
        match self {
            Self::Stdio(_) => self.send(message),
            Self::Http(HttpTransport { http, path, .. }) => {
                http.post(path, message).assert_status(202);
            }
        }
    }

    #[track_caller]
    pub(super) fn receive(&mut self) -> String {
        match self {
            Self::Stdio(process) => process.read_line(),
            Self::Http(transport) => transport.receive(),
        }
    }
}

/// Streamable HTTP or HTTP+SSE. A thread reads each response, so that requests can overlap.
pub(super) struct HttpTransport {
    pub http: Http,
    pub is_sse: bool,
    /// The path to which messages are posted.
    path: String,
    /// The request id and the socket of each response that is still to be read.
    sockets: Vec<(String, OwnedFd)>,
    sender: Sender<Incoming>,
    receiver: Receiver<Incoming>,
}

enum Incoming {
    Session(String),
    Message(String),
    End(RawFd, io::Result<()>),
}

impl HttpTransport {
    pub(super) fn new(http: &Http, path: &str) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            http: http.header("Accept", "application/json, text/event-stream"),
            is_sse: false,
            path: path.to_owned(),
            sockets: Vec::new(),
            sender,
            receiver,
        }
    }

    /// Opens the one stream of HTTP+SSE, whose first event says where to post.
    #[track_caller]
    pub(super) fn sse(http: &Http, path: &str) -> Self {
        let mut transport = Self::new(http, path);
        transport.listen();
        transport.is_sse = true;
        transport.path = transport.receive();
        transport
    }

    #[track_caller]
    pub(super) fn listen(&mut self) {
        if !self.is_sse {
            let http = self.http.header("Accept", "text/event-stream");
            let request = http.send("GET", &self.path, "");
            let socket = request.socket();
            let response = request.response().assert_status(200);
            self.read_in_background("", socket, || Ok(response));
        }
    }

    /// Closes the connection of one request.
    pub(super) fn hang_up(&mut self, id: &str) {
        for (request, socket) in &mut self.sockets {
            if request == id {
                HUNG_UP.clone_into(request);
                let _ = shutdown(socket, Shutdown::Both);
            }
        }
    }

    #[track_caller]
    fn post(&mut self, id: &str, message: &str, headers: &[(&str, String)]) {
        let request = self
            .http
            .with_default_headers(headers)
            .send("POST", &self.path, message);
        self.read_in_background(id, request.socket(), || request.try_response());
    }

    fn read_in_background(
        &mut self,
        id: &str,
        socket: OwnedFd,
        response: impl FnOnce() -> io::Result<Response> + Send + 'static,
    ) {
        let sender = self.sender.clone();
        let descriptor = socket.as_raw_fd();
        self.sockets.push((id.to_owned(), socket));
        thread::spawn(move || {
            let result = response().and_then(|response| forward(response, &sender));
            sender.send(Incoming::End(descriptor, result))
        });
    }

    #[track_caller]
    fn receive(&mut self) -> String {
        loop {
            assert!(
                !self.sockets.is_empty(),
                "every response has ended, so no message can come"
            );
            match self.receiver.recv_timeout(DEADLINE) {
                Ok(Incoming::Message(message)) => return message,
                Ok(Incoming::Session(id)) => self.http = self.http.header("Mcp-Session-Id", id),
                Ok(Incoming::End(descriptor, result)) => {
                    let ended = self
                        .sockets
                        .extract_if(.., |(_, socket)| socket.as_raw_fd() == descriptor)
                        .next();
                    if let (Err(error), Some((id, _))) = (result, ended) {
                        assert!(id == HUNG_UP, "{error}");
                    }
                }
                Err(_) => panic!("timed out waiting for an MCP message"),
            }
        }
    }
}

/// Dropping a client closes its connections, so that the server sees it leave.
impl Drop for HttpTransport {
    fn drop(&mut self) {
        for (_, socket) in &self.sockets {
            let _ = shutdown(socket, Shutdown::Both);
        }
    }
}

fn forward(response: Response, sender: &Sender<Incoming>) -> io::Result<()> {
    let deliver = |incoming| sender.send(incoming).map_err(io::Error::other);
    if let Some(id) = response.header("Mcp-Session-Id") {
        deliver(Incoming::Session(id.to_owned()))?;
    }
    let status = response.status;
    let content_type = response.header("Content-Type").unwrap_or_default();
    match content_type.split(';').next() {
        Some("text/event-stream") => response
            .events()
            .try_for_each(|data| deliver(Incoming::Message(data?))),
        Some("application/json") => deliver(Incoming::Message(io::read_to_string(response.body)?)),
        _ if status == 202 => Ok(()),
        _ => {
            let body = io::read_to_string(response.body)?;
            Err(io::Error::other(format!(
                "HTTP {status} with no message: {body:.4000}"
            )))
        }
    }
}
