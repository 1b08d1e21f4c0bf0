//! The two ways in which an MCP client's messages travel.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use super::{Http, Response};
use crate::{DEADLINE, Process};

pub(super) enum Transport {
    Stdio(Process),
    Http(Streamable),
}

impl Transport {
    #[track_caller]
    pub(super) fn send(&mut self, message: &str) {
        match self {
            Self::Stdio(process) => process.write(format!("{message}\n")),
            Self::Http(streamable) => streamable.post(message),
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

/// Streamable HTTP. A thread reads each response, so that requests can overlap.
pub(super) struct Streamable {
    pub http: Http,
    path: String,
    open_responses: usize,
    sender: Sender<Arrival>,
    arrivals: Receiver<Arrival>,
}

enum Arrival {
    Session(String),
    Message(String),
    End(io::Result<()>),
}

impl Streamable {
    pub(super) fn new(http: &Http, path: &str) -> Self {
        let (sender, arrivals) = mpsc::channel();
        Self {
            http: http.header("Accept", "application/json, text/event-stream"),
            path: path.to_owned(),
            open_responses: 0,
            sender,
            arrivals,
        }
    }

    #[track_caller]
    pub(super) fn listen(&mut self) {
        let response = self.http.get(&self.path).assert_status(200);
        self.follow(|| Ok(response));
    }

    #[track_caller]
    fn post(&mut self, message: &str) {
        let request = self.http.send("POST", &self.path, message);
        self.follow(|| request.try_response());
    }

    fn follow(&mut self, response: impl FnOnce() -> io::Result<Response> + Send + 'static) {
        self.open_responses += 1;
        let sender = self.sender.clone();
        thread::spawn(move || {
            let ending = response().and_then(|response| forward(response, &sender));
            sender.send(Arrival::End(ending))
        });
    }

    #[track_caller]
    fn receive(&mut self) -> String {
        loop {
            assert!(
                self.open_responses > 0,
                "every response has ended, so no message can come"
            );
            match self.arrivals.recv_timeout(DEADLINE) {
                Ok(Arrival::Message(message)) => return message,
                Ok(Arrival::Session(id)) => self.http = self.http.header("Mcp-Session-Id", id),
                Ok(Arrival::End(Ok(()))) => self.open_responses -= 1,
                Ok(Arrival::End(Err(error))) => panic!("{error}"),
                Err(_) => panic!("timed out waiting for an MCP message"),
            }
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
