//! `mcpx serve`: a bridge from MCP on stdio to the daemon's `/mcp`.
//!
//! It outlives the daemon: the next message starts another, and repeats the host's handshake.

use std::collections::HashSet;
use std::io::{self, BufRead, ErrorKind};
use std::sync::Mutex;
use std::thread;

use coverage_ledger_probe as probe;
use mcpx_api::{MCP_SESSION_HEADER, Nothing, ops};
use mcpx_wire::{Frame, Json, Lines, Message, RpcError, method};

use crate::client::Response;
use crate::error::{Error, Result};
use crate::launch::{Local, reach};
use crate::output;

pub(super) fn run(local: &Local) -> Result {
    // A bad config shows now, as an exit code, and not as an error in every request.
    local.connect()?.ask::<ops::GetHealth>(&Nothing {})?;
    probe::command_succeeded();

    let mut bridge = Bridge {
        local,
        handshake: None,
        session: None,
    };
    let unanswered = &Unanswered::default();
    let served = thread::scope(|scope| {
        for_each_line(|frame| {
            if let Some((id, response)) = bridge.forward(frame, unanswered) {
                scope.spawn(move || relay(response, id, unanswered));
            }
        })
    });
    if let (Some(session), Some(client)) = (&bridge.session, reach(&local.files)) {
        let _ = client
            .header(MCP_SESSION_HEADER, session)
            .send("DELETE", "/mcp", &[]);
    }
    served.map_err(Error::cannot("read stdin"))
}

fn for_each_line(mut act: impl FnMut(Frame)) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    let mut lines = Lines::default();
    loop {
        let read = match stdin.fill_buf() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read?,
        };
        let count = read.len();
        lines.push(read).into_iter().for_each(&mut act);
        if count == 0 {
            return Ok(());
        }
        stdin.consume(count);
    }
}

/// The ids of the requests whose answers the host still waits for.
type Unanswered = Mutex<HashSet<String>>;

struct Bridge<'a> {
    local: &'a Local,
    /// The host's `initialize`.
    handshake: Option<Vec<u8>>,
    session: Option<String>,
}

impl Bridge<'_> {
    /// Gives the response to a request, whose body is yet to be read. The daemon has taken the
    /// request by then, so a cancellation that follows cannot overtake it.
    fn forward(&mut self, frame: Frame, unanswered: &Unanswered) -> Option<(Json, Response)> {
        let bytes = match frame {
            Frame::Whole(bytes) => bytes,
            Frame::TooLarge(outline) => {
                fail(
                    outline.and_then(Message::into_request_id),
                    mcpx_wire::too_large(),
                );
                return None;
            }
        };
        let message = Message::parse(&bytes)
            .map_err(|error| say(&Message::refusal(&bytes, error)))
            .ok()?;
        match &message {
            Message::Request { method, .. } if method == method::INITIALIZE.name => {
                (self.handshake, self.session) = (Some(bytes.clone()), None);
            }
            Message::Notification { method, params } if method == method::CANCELLED.name => {
                unanswered
                    .lock()
                    .unwrap()
                    .remove(params.raw("requestId")?.get());
            }
            _ => {}
        }
        let sent = self.post_in_session(&bytes);
        let id = message.into_request_id()?;
        match sent {
            Ok(response) => {
                unanswered.lock().unwrap().insert(id.get().to_owned());
                Some((id, response))
            }
            Err(error) => {
                fail(Some(id), RpcError::new(RpcError::INTERNAL, error.message));
                None
            }
        }
    }

    fn post_in_session(&mut self, message: &[u8]) -> Result<Response> {
        let response = self.post(message)?;
        let Some(handshake) = self.handshake.clone().filter(|_| response.status == 404) else {
            return Ok(response);
        };
        self.session = None;
        self.post(&handshake)?;
        self.post(message)
    }

    fn post(&mut self, message: &[u8]) -> Result<Response> {
        // Asking for a stream alone makes the head of the response come at once.
        let mut client = self.local.connect()?.header("accept", "text/event-stream");
        if let Some(session) = &self.session {
            client = client.header(MCP_SESSION_HEADER, session);
        }
        let response = client.send("POST", "/mcp", message)?;
        if let Some(session) = response.headers(MCP_SESSION_HEADER).next() {
            self.session = Some(session.to_owned());
        }
        Ok(response)
    }
}

/// The daemon writes each message on one line: as an event's data or, in a refusal, bare.
fn relay(response: Response, id: Json, unanswered: &Unanswered) {
    let settle = || unanswered.lock().unwrap().remove(id.get());
    for line in response.body.lines().map_while(io::Result::ok) {
        match Message::parse(line.strip_prefix("data: ").unwrap_or(&line).as_bytes()) {
            Ok(answer @ Message::Response { .. }) => {
                settle();
                return say(&answer);
            }
            Ok(notification) => say(&notification),
            Err(_) => {}
        }
    }
    if settle() {
        fail(
            Some(id),
            RpcError::new(RpcError::INTERNAL, "the daemon ended without an answer"),
        );
    }
}

fn fail(id: Option<Json>, error: RpcError) {
    say(&Message::failure(id, error));
}

/// A host that cannot be written to has gone, and stdin is about to end.
fn say(message: &Message) {
    let _ = output::print(message.to_line());
}
