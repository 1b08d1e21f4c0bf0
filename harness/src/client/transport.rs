//! The ways in which an MCP client's messages travel.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use rustix::net::{Shutdown, shutdown};

use super::{Http, Response};
use crate::{DEADLINE, Process};

/// Stands for the id of a request whose connection the test has closed. No JSON is spelt so.
const HUNG_UP: &str = "hung up";

pub(super) enum Transport {
    Stdio(Process),
    Http(Streamable),
}

impl Transport {
    #[track_caller]
    pub(super) fn send(&mut self, message: &str) {
        self.send_request("", message, &[]);
    }

    /// On Streamable HTTP it gets these headers, unless the test has set them itself.
    #[track_caller]
    pub(super) fn send_request(&mut self, id: &str, message: &str, headers: &[(&str, String)]) {
        match self {
            Self::Stdio(process) => process.write(format!("{message}\n")),
            Self::Http(streamable) if streamable.is_sse => self.send_one_way(message),
            Self::Http(streamable) => streamable.post(id, message, headers),
        }
    }

    /// Sends a notification or a response, so that it arrives before whatever is sent next.
    #[track_caller]
    pub(super) fn send_one_way(&mut self, message: &str) {
        match self {
            Self::Stdio(_) => self.send(message),
            Self::Http(Streamable { http, path, .. }) => {
                http.post(path, message).assert_status(202);
            }
        }
    }

    #[track_caller]
    pub(super) fn receive(&mut self) -> String {
        match self {
            Self::Stdio(process) => process.read_line(),
            Self::Http(streamable) => streamable.receive(),
        }
    }
}

/// Streamable HTTP or HTTP+SSE. A thread reads each response, so that requests can overlap.
pub(super) struct Streamable {
    pub http: Http,
    pub is_sse: bool,
    /// Where messages are posted.
    path: String,
    /// By the request's id, for each response that is still to be read.
    sockets: Vec<(String, OwnedFd)>,
    sender: Sender<Arrival>,
    arrivals: Receiver<Arrival>,
}

enum Arrival {
    Session(String),
    Message(String),
    End(RawFd, io::Result<()>),
}

impl Streamable {
    pub(super) fn new(http: &Http, path: &str) -> Self {
        let (sender, arrivals) = mpsc::channel();
        Self {
            http: http.header("Accept", "application/json, text/event-stream"),
            is_sse: false,
            path: path.to_owned(),
            sockets: Vec::new(),
            sender,
            arrivals,
        }
    }

    /// Opens the one stream of HTTP+SSE, whose first event says where to post.
    #[track_caller]
    pub(super) fn sse(http: &Http, path: &str) -> Self {
        let mut streamable = Self::new(http, path);
        streamable.listen();
        streamable.is_sse = true;
        streamable.path = streamable.receive();
        streamable
    }

    #[track_caller]
    pub(super) fn listen(&mut self) {
        if !self.is_sse {
            let http = self.http.header("Accept", "text/event-stream");
            let request = http.send("GET", &self.path, "");
            let socket = request.socket();
            let response = request.response().assert_status(200);
            self.follow("", socket, || Ok(response));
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
            .or_headers(headers)
            .send("POST", &self.path, message);
        self.follow(id, request.socket(), || request.try_response());
    }

    fn follow(
        &mut self,
        id: &str,
        socket: OwnedFd,
        response: impl FnOnce() -> io::Result<Response> + Send + 'static,
    ) {
        let (sender, number) = (self.sender.clone(), socket.as_raw_fd());
        self.sockets.push((id.to_owned(), socket));
        thread::spawn(move || {
            let ending = response().and_then(|response| forward(response, &sender));
            sender.send(Arrival::End(number, ending))
        });
    }

    #[track_caller]
    fn receive(&mut self) -> String {
        loop {
            assert!(
                !self.sockets.is_empty(),
                "every response has ended, so no message can come"
            );
            match self.arrivals.recv_timeout(DEADLINE) {
                Ok(Arrival::Message(message)) => return message,
                Ok(Arrival::Session(id)) => self.http = self.http.header("Mcp-Session-Id", id),
                Ok(Arrival::End(number, ending)) => {
                    let ended = self
                        .sockets
                        .extract_if(.., |(_, socket)| socket.as_raw_fd() == number)
                        .next();
                    if let (Err(error), Some((id, _))) = (ending, ended) {
                        assert!(id == HUNG_UP, "{error}");
                    }
                }
                Err(_) => panic!("timed out waiting for an MCP message"),
            }
        }
    }
}

/// A client that is dropped has gone, as far as the server can tell.
impl Drop for Streamable {
    fn drop(&mut self) {
        for (_, socket) in &self.sockets {
            let _ = shutdown(socket, Shutdown::Both);
        }
    }
}

fn forward(response: Response, sender: &Sender<Arrival>) -> io::Result<()> {
    let deliver = |arrival| {
        sender
            .send(arrival)
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    };
    if let Some(id) = response.header("Mcp-Session-Id") {
        deliver(Arrival::Session(id.to_owned()))?;
    }
    let status = response.status;
    let media_type = response
        .header("Content-Type")
        .and_then(|value| value.split(';').next());
    match media_type {
        Some("text/event-stream") => response
            .events()
            .try_for_each(|data| deliver(Arrival::Message(data?))),
        Some("application/json") => deliver(Arrival::Message(io::read_to_string(response.body)?)),
        _ if status == 202 => Ok(()),
        _ => {
            let body = io::read_to_string(response.body)?;
            Err(io::Error::other(format!(
                "HTTP {status} with no message: {body:.4000}"
            )))
        }
    }
}
