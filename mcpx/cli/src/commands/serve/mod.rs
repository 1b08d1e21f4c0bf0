//! `mcpx serve`: a bridge from MCP on stdio to the daemon.
//!
//! It uses the HTTP+SSE transport, whose one stream is in order as stdout is, and whose session
//! ends with the connection, however this process ends. It outlives the daemon: the next message
//! starts another, which is first told what the host has set up.

mod link;
mod memory;

use std::io::{self, BufRead, ErrorKind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use coverage_ledger_probe as probe;
use mcpx_wire::{Frame, Lines, Message, RpcError, method};

use self::link::Link;
use self::memory::Memory;
use crate::error::{Error, Result};
use crate::launch::Local;
use crate::output;

/// How often to look for a daemon that someone else has started again.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(super) fn run(local: &Local, is_raw: bool) -> Result {
    let memory = Arc::default();
    let target = format!("/sse?codemode={}", !is_raw);
    let mut bridge = Bridge {
        // A bad config or server name shows now, as an exit code, and not in every request.
        link: Link::open(local, &target, &memory)?,
        target: target + "&resumed=true",
        local,
        memory,
    };
    probe::command_succeeded();

    let (sender, frames) = mpsc::sync_channel(0);
    let reader = thread::spawn(move || for_each_line(|frame| drop(sender.send(frame))));
    loop {
        match frames.recv_timeout(LOOK_EVERY) {
            Ok(frame) => bridge.forward(frame),
            Err(RecvTimeoutError::Timeout) => bridge.rejoin(),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    bridge.link.close(local);
    let read = reader.join().expect("reading does not panic");
    read.map_err(Error::cannot("read stdin"))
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

struct Bridge<'a> {
    local: &'a Local,
    /// Where to open the next link.
    target: String,
    link: Link,
    memory: Arc<Mutex<Memory>>,
}

impl Bridge<'_> {
    fn forward(&mut self, frame: Frame) {
        let bytes = match frame {
            Frame::Whole(bytes) => bytes,
            // The server that waits for this answer is told, in place of the host.
            Frame::TooLarge(Some(Message::Response { id, .. })) => {
                let failure = Message::failure(Some(id), mcpx_wire::too_large());
                failure.to_line().into_bytes()
            }
            Frame::TooLarge(outline) => {
                let id = outline.and_then(Message::into_request_id);
                return say(Message::failure(id, mcpx_wire::too_large()).to_line());
            }
        };
        // The daemon refuses what does not parse.
        let batch = Message::split_batch(&bytes).filter(|_| self.memory().has_batches());
        let parts = batch.map_or(vec![&bytes[..]], |items| {
            items.iter().map(|item| item.get().as_bytes()).collect()
        });
        let messages = Vec::from_iter(parts.into_iter().flat_map(Message::parse));
        let (mut ids, mut listen) = (Vec::new(), None);
        for message in &messages {
            match message {
                Message::Request { id, method, .. } if method == method::LISTEN.name => {
                    listen = Some(id.clone());
                }
                Message::Request { id, .. } => ids.push(id.clone()),
                Message::Notification { method, params } if method == method::CANCELLED.name => {
                    params.raw("requestId").inspect(|id| self.link.settle(id));
                }
                _ => {}
            }
        }
        let send = |bridge: &Self| {
            // Noted first, because a refusal, which undoes that, may come at once.
            (listen.iter()).for_each(|id| bridge.memory().note_listen(id, &bytes));
            let sent = bridge.link.send(bridge.local, &bytes, &ids);
            if let (Some(id), Ok(false) | Err(_)) = (&listen, &sent) {
                bridge.memory().forget(id);
            }
            sent
        };
        let mut sent = send(self);
        if matches!(sent, Ok(false)) {
            sent = self.relink().and_then(|()| send(self));
        }
        let cause = match sent {
            Ok(true) => return messages.into_iter().for_each(|m| self.memory().note(m)),
            Ok(false) => link::ENDED.to_owned(),
            Err(error) => error.message,
        };
        for id in messages.into_iter().filter_map(Message::into_request_id) {
            let error = RpcError::new(RpcError::INTERNAL, &cause);
            say(Message::failure(Some(id), error).to_line());
        }
    }

    /// Starts no daemon, or `mcpx stop` would never last.
    fn rejoin(&mut self) {
        if self.link.has_ended() && matches!(self.local.reach(), Ok(Some(_))) {
            let _ = self.relink();
        }
    }

    fn relink(&mut self) -> Result {
        self.link = Link::open(self.local, &self.target, &self.memory)?;
        Ok(())
    }

    fn memory(&self) -> std::sync::MutexGuard<'_, Memory> {
        self.memory.lock().unwrap()
    }
}

/// A host that cannot be written to has gone, and stdin is about to end.
fn say(line: String) {
    let _ = output::print(line);
}
