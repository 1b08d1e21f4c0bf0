//! The response to one HTTP request: a JSON body, or a stream of events.

use std::io::{self, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Mutex, MutexGuard};

use crate::server::Sink;

pub(super) const JSON: &str = "application/json";
pub(super) const EVENT_STREAM: &str = "text/event-stream";

/// The writer of one response. It ignores write errors: `wait_for_close` detects a disconnect.
pub(super) struct ResponseWriter {
    socket: TcpStream,
    odd_framing: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Extra header lines.
    headers: String,
    prefers_json: bool,
    /// The stream stays open after a JSON-RPC response, as on HTTP+SSE.
    is_persistent: bool,
    is_streaming: bool,
    is_ended: bool,
}

impl ResponseWriter {
    pub(super) fn new(socket: TcpStream, prefers_json: bool, odd_framing: bool) -> Self {
        let state = Mutex::new(State {
            prefers_json,
            ..State::default()
        });
        Self {
            socket,
            odd_framing,
            state,
        }
    }

    pub(super) fn add_header(&self, name: &str, value: &str) {
        self.state().headers += &format!("{name}: {value}\r\n");
    }

    /// Starts a stream that only the end of its session ends.
    pub(super) fn start_persistent_stream(&self) {
        let mut state = self.state();
        state.is_persistent = true;
        state.prefers_json = false;
        self.stream(&mut state, b"");
    }

    pub(super) fn event(&self, name: &str, data: &str) {
        self.stream(&mut self.state(), self.frame(name, data).as_bytes());
    }

    /// Ends the response, with this body unless a stream has started.
    pub(super) fn end(&self, status: u16, body: &str) {
        self.finish(&mut self.state(), status, body);
    }

    /// Waits for either side to close, and returns whether the client was first.
    pub(super) fn wait_for_close(&self) -> bool {
        let _ = io::copy(&mut &self.socket, &mut io::sink());
        !std::mem::replace(&mut self.state().is_ended, true)
    }

    fn finish(&self, state: &mut State, status: u16, body: &str) {
        if !state.is_streaming && !state.is_ended {
            let media_type = if body.starts_with(['{', '[']) {
                JSON
            } else {
                "text/plain"
            };
            state.headers += &format!("Content-Length: {}\r\n", body.len());
            self.write_head(state, status, media_type);
            let _ = (&self.socket).write_all(body.as_bytes());
        }
        state.is_ended = true;
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn stream(&self, state: &mut State, bytes: &[u8]) {
        if !std::mem::replace(&mut state.is_streaming, true) {
            self.write_head(state, 200, EVENT_STREAM);
        }
        let _ = (&self.socket).write_all(bytes);
    }

    fn write_head(&self, state: &State, status: u16, media_type: &str) {
        let headers = &state.headers;
        let head = format!(
            "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Type: {media_type}\r\n{headers}\r\n"
        );
        let _ = (&self.socket).write_all(head.as_bytes());
    }

    fn frame(&self, name: &str, data: &str) -> String {
        if !self.odd_framing {
            return format!("event: {name}\ndata: {data}\n\n");
        }
        // A message's first comma follows `"jsonrpc":"2.0"`, where a line break is only layout.
        let data = data.replacen(',', ",\r\n: within an event\r\ndata: ", 1);
        let name = if name == "message" {
            String::new()
        } else {
            format!("event:{name}\r\n")
        };
        format!(": comment\r\n\r\ndata:\r\n\r\nevent: other\ndata: x\n\n{name}data:{data}\r\n\r\n")
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Sink for ResponseWriter {
    fn send(&self, message: String) {
        self.event("message", &message);
    }

    fn respond(&self, message: String, status: u16) {
        let mut state = self.state();
        if state.is_streaming || (status == 200 && !state.prefers_json) {
            self.stream(&mut state, self.frame("message", &message).as_bytes());
        }
        if !state.is_persistent {
            self.finish(&mut state, status, &message);
        }
    }

    fn is_open(&self) -> bool {
        let state = self.state();
        !state.is_ended && !state.prefers_json
    }

    fn keep_open(&self) {
        self.state().prefers_json = false;
    }

    fn stdout(&self, bytes: &[u8]) {
        self.stream(&mut self.state(), bytes);
    }
}
