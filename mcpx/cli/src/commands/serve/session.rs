//! One HTTP+SSE session with a daemon: its event stream, and the requests that are open on it.

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mcpx_wire::{Json, Message, RpcError, id_key, meta, method};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::replay::ReplayLog;
use super::send_to_host;
use crate::context::Context;
use crate::error::{Error, Result};

pub(super) const ENDED: &str = "the daemon ended without an answer";
const CUT_SHORT: &str =
    "cancelled, because the input of `mcpx serve` ended; keep it open until the answer";
/// How long requests may go on after the input has ended, for those who pipe them in.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Session {
    endpoint: String,
    shared: Arc<(Mutex<State>, Condvar)>,
    relay: JoinHandle<()>,
}

#[derive(Default)]
struct State {
    /// Each unanswered id, and whether the daemon has taken its request. Until it has, the
    /// request may yet go to another daemon, so the end of this one does not fail it.
    open: HashMap<String, (Json, bool)>,
    has_ended: bool,
    is_closing: bool,
}

impl State {
    fn fail_if_ended(&mut self) {
        let has_ended = self.has_ended;
        let cause = if self.is_closing { CUT_SHORT } else { ENDED };
        for (_, (id, _)) in self.open.extract_if(|_, (_, taken)| has_ended && *taken) {
            let error = RpcError::new(RpcError::INTERNAL, cause);
            send_to_host(Message::failure(Some(id), error).to_line());
        }
    }
}

impl Session {
    /// Opens a session and replays the host's set-up to it. It starts a daemon if need be.
    pub(super) fn open(
        context: &Context,
        target: &str,
        replay: &Arc<Mutex<ReplayLog>>,
    ) -> Result<Self> {
        let response = context.connect()?.send_raw("GET", target, &[])?.ok()?;
        // The daemon writes each event's data on one line.
        let lines = response.body.lines().map_while(io::Result::ok);
        let mut events = lines.filter_map(|mut line| {
            let data = "data: ".len();
            line.starts_with("data: ").then(|| line.split_off(data))
        });
        let endpoint = events.next().ok_or_else(|| Error::failure(ENDED))?;
        for message in replay.lock().unwrap().messages() {
            post(context, &endpoint, message.to_line().as_bytes())?;
            if let Message::Request { id, .. } = message {
                // The host has had its answer.
                let others = events.by_ref().take_while(|line| !confirms(line, id));
                others.for_each(send_to_host);
            }
        }

        let shared = Arc::<(Mutex<State>, Condvar)>::default();
        let (for_relay, replay) = (shared.clone(), replay.clone());
        let relay = thread::spawn(move || {
            let (state, changed) = &*for_relay;
            for line in events {
                for id in response_ids(&line) {
                    replay.lock().unwrap().forget(id);
                    state.lock().unwrap().open.remove(&id_key(id));
                }
                send_to_host(line);
                changed.notify_all();
            }
            let mut state = state.lock().unwrap();
            state.has_ended = true;
            state.fail_if_ended();
            changed.notify_all();
        });
        Ok(Self {
            endpoint,
            shared,
            relay,
        })
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state().has_ended
    }

    /// Sends a message, whose requests have these ids. It returns false if the session is gone.
    /// Once the daemon has taken it, nothing that is sent later can overtake it.
    pub(super) fn send(&self, context: &Context, message: &[u8], ids: &[Json]) -> Result<bool> {
        let untaken = ids.iter().map(|id| (id_key(id), (id.clone(), false)));
        self.state().open.extend(untaken);
        let sent = post(context, &self.endpoint, message);
        let mut state = self.state();
        state.open.retain(|_, (_, taken)| {
            *taken |= matches!(sent, Ok(true));
            *taken
        });
        state.fail_if_ended();
        sent
    }

    /// Stops waiting for the response to a request that the host has cancelled.
    pub(super) fn abandon(&self, id: &RawValue) {
        self.state().open.remove(&id_key(id));
    }

    /// Ends the session, which cancels what is still running, and prints all that came before.
    pub(super) fn close(self, context: &Context) {
        let is_busy = |state: &mut State| !state.open.is_empty();
        let (_, changed) = &*self.shared;
        drop(changed.wait_timeout_while(self.state(), GRACE, is_busy));
        self.state().is_closing = true;
        let client = context.try_open().ok().flatten();
        let ended = client.map(|client| client.send_raw("DELETE", &self.endpoint, &[]));
        if matches!(ended, Some(Ok(response)) if response.status == 200) {
            let _ = self.relay.join();
        }
        // Exiting now would cut short a line that is being written.
        drop(io::stdout().lock());
    }
}

/// Posts a message, and returns false if the session is gone.
fn post(context: &Context, endpoint: &str, message: &[u8]) -> Result<bool> {
    let response = context.connect()?.send_raw("POST", endpoint, message)?;
    match response.status {
        404 => Ok(false),
        _ => response.ok().map(|_| true),
    }
}

/// The ids of the responses in a message or a batch.
fn response_ids(line: &str) -> Vec<&RawValue> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(borrow)]
        id: Option<&'a RawValue>,
        method: Option<&'a RawValue>,
    }
    let heads: Vec<Head> = match line.starts_with('[') {
        true => serde_json::from_str(line).unwrap_or_default(),
        false => Vec::from_iter(serde_json::from_str(line).ok()),
    };
    let responses = heads.into_iter().filter(|head| head.method.is_none());
    responses.filter_map(|head| head.id).collect()
}

/// Whether `line` is the response to this request, or acknowledges it as a subscription.
fn confirms(line: &str, request: &RawValue) -> bool {
    let is_it = |id: &RawValue| id_key(id) == id_key(request);
    match Message::parse(line.as_bytes()) {
        Ok(Message::Response { id, .. }) => is_it(&id),
        Ok(Message::Notification { method, params }) => {
            let meta = meta::of(&params);
            method == method::ACKNOWLEDGED.name
                && meta.raw(meta::SUBSCRIPTION_ID).is_some_and(is_it)
        }
        _ => false,
    }
}
