//! The engine's end of its pipes to the parent.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{process, thread};

use mcpx_wire::{Object, to_json};

use crate::protocol::MARK;

/// The start of the reply to a request that blocks the script.
const BLOCKING_REPLY: &str = r#"{"id":0,"#;

pub(super) struct Channel {
    lines: Receiver<String>,
    /// Replies that came while the script was blocked on another.
    deferred: RefCell<VecDeque<String>>,
}

/// Feeds the channel from this thread. The input ends when the parent dies, and so does the
/// process, whatever the script is doing.
pub(super) fn listen(hand_over: impl FnOnce(Channel)) -> ! {
    let (sender, lines) = mpsc::channel();
    let deferred = RefCell::default();
    hand_over(Channel { lines, deferred });
    for line in io::stdin().lines().map_while(Result::ok) {
        let _ = sender.send(line);
    }
    process::exit(1)
}

impl Channel {
    pub(super) fn send(&self, json: &str) {
        let line = [MARK, json, "\n"].concat();
        if io::stdout().write_all(line.as_bytes()).is_err() {
            process::exit(1);
        }
    }

    pub(super) fn receive(&self, timeout: Option<Duration>) -> Option<String> {
        let deferred = self.deferred.borrow_mut().pop_front();
        deferred.or_else(|| {
            self.lines
                .recv_timeout(timeout.unwrap_or(Duration::MAX))
                .ok()
        })
    }

    /// Sends a request whose id is 0, and waits for its reply.
    pub(super) fn ask(&self, json: &str) -> String {
        self.send(json);
        for line in &self.lines {
            if line.starts_with(BLOCKING_REPLY) {
                return line;
            }
            self.deferred.borrow_mut().push_back(line);
        }
        process::exit(1)
    }

    /// Sends the last message, and waits to be killed.
    pub(super) fn finish(&self, message: &Object) -> ! {
        self.send(to_json(message).get());
        loop {
            thread::park();
        }
    }
}
