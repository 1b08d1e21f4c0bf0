//! `mcpx serve`: a bridge from MCP on stdio to the daemon.
//!
//! It uses the HTTP+SSE transport, whose one stream is in order as stdout is, and whose session
//! ends with the connection, however this process ends. It outlives the daemon: the next message
//! starts another, which is first told what the host has set up.

mod replay;
mod session;

use std::io::{self, BufRead, ErrorKind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use coverage_ledger_probe as probe;
use mcpx_wire::{Frame, Lines, Message, RpcError, method};

use self::replay::ReplayLog;
use self::session::Session;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::output;

/// How often to look for a daemon that someone else has started again.
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn run(context: &Context, is_raw: bool) -> Result {
    let replay = Arc::default();
    let target = format!("/sse?codemode={}", !is_raw);
    let mut bridge = Bridge {
        // A bad config or server name shows now, as an exit code, and not in every request.
        session: Session::open(context, &target, &replay)?,
        target: target + "&resumed=true",
        context,
        replay,
    };
    probe::command_succeeded();

    let (sender, frames) = mpsc::sync_channel(0);
    let reader = thread::spawn(move || for_each_line(|frame| drop(sender.send(frame))));
    loop {
        match frames.recv_timeout(RECONNECT_INTERVAL) {
            Ok(frame) => bridge.forward(frame),
            Err(RecvTimeoutError::Timeout) => bridge.reconnect_if_running(),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    bridge.session.close(context);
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
    context: &'a Context,
    /// Where to open the next session.
    target: String,
    session: Session,
    replay: Arc<Mutex<ReplayLog>>,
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
                return send_to_host(Message::failure(id, mcpx_wire::too_large()).to_line());
            }
        };
        // The daemon refuses what does not parse.
        let batch = Message::split_batch(&bytes).filter(|_| self.replay().has_batches());
        let parts = batch.map_or(vec![&bytes[..]], |items| {
            items.iter().map(|item| item.get().as_bytes()).collect()
        });
        let messages: Vec<_> = parts.into_iter().flat_map(Message::parse).collect();
        let (mut ids, mut listen) = (Vec::new(), None);
        for message in &messages {
            match message {
                Message::Request { id, method, .. } if method == method::LISTEN.name => {
                    listen = Some(id.clone());
                }
                Message::Request { id, .. } => ids.push(id.clone()),
                Message::Notification { method, params } if method == method::CANCELLED.name => {
                    params
                        .raw("requestId")
                        .inspect(|id| self.session.abandon(id));
                }
                _ => {}
            }
        }
        let send = |bridge: &Self| {
            // Recorded first, because a refusal, which undoes that, may come at once.
            listen
                .iter()
                .for_each(|id| bridge.replay().record_listen(id, &bytes));
            let sent = bridge.session.send(bridge.context, &bytes, &ids);
            if let (Some(id), Ok(false) | Err(_)) = (&listen, &sent) {
                bridge.replay().forget(id);
            }
            sent
        };
        let mut sent = send(self);
        if matches!(sent, Ok(false)) {
            sent = self.reconnect().and_then(|()| send(self));
        }
        let cause = match sent {
            Ok(true) => {
                return messages
                    .into_iter()
                    .for_each(|message| self.replay().record(message));
            }
            Ok(false) => session::ENDED.to_owned(),
            Err(error) => error.to_string(),
        };
        for id in messages.into_iter().filter_map(Message::into_request_id) {
            let error = RpcError::new(RpcError::INTERNAL, &cause);
            send_to_host(Message::failure(Some(id), error).to_line());
        }
    }

    /// Joins a daemon that another command has started. Starting one here would undo `mcpx stop`.
    fn reconnect_if_running(&mut self) {
        if self.session.has_ended() && matches!(self.context.try_open(), Ok(Some(_))) {
            let _ = self.reconnect();
        }
    }

    fn reconnect(&mut self) -> Result {
        self.session = Session::open(self.context, &self.target, &self.replay)?;
        Ok(())
    }

    fn replay(&self) -> std::sync::MutexGuard<'_, ReplayLog> {
        self.replay.lock().unwrap()
    }
}

/// Writes a message to stdout. If that fails the host has gone, and stdin is about to end.
fn send_to_host(line: String) {
    let _ = output::print(line);
}
