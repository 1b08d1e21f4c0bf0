//! One client's conversation: what it negotiated, and what is in flight each way.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::value::RawValue;

use super::envelope::Client;
use super::exchange::Exchange;
use super::notices::Listener;
use super::{Headers, Outlet, Server};
use crate::rpc::{self, Failure, INVALID_REQUEST, Incoming};
use crate::script::{Revision, Step};

pub(crate) struct Session<'a> {
    pub(super) server: &'a Server,
    state: Arc<Mutex<State>>,
}

/// Ids are kept as their JSON text.
#[derive(Default)]
pub(super) struct State {
    /// Set by `initialize`.
    pub client: Client,
    /// The client's requests that are neither answered nor cancelled.
    pub running: HashSet<String>,
    /// The result or error with which the client has answered each of the server's requests.
    pub answers: HashMap<String, Box<RawValue>>,
    pub requests_sent: u64,
    pub subscribed: HashSet<String>,
    pub listeners: HashMap<String, Listener>,
    pub closed: bool,
    pub forgotten: bool,
    /// For messages that belong to no open request. They wait in the backlog until there is one.
    stream: Option<Arc<dyn Outlet>>,
    backlog: Vec<String>,
}

impl State {
    pub(super) fn send(&mut self, message: String) {
        match self.stream.as_ref().filter(|stream| stream.is_open()) {
            Some(stream) => stream.send(message),
            None => self.backlog.push(message),
        }
    }

    pub(super) fn cancel(&mut self, id: &str) {
        self.running.remove(id);
        self.listeners.remove(id);
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(server: &'a Server) -> Self {
        let state = Arc::default();
        server.sessions.lock().unwrap().push(Arc::downgrade(&state));
        Self { server, state }
    }

    /// Gives it the stream for messages that belong to no request.
    pub(crate) fn attach(&self, stream: Arc<dyn Outlet>) {
        let mut state = self.state();
        state
            .backlog
            .drain(..)
            .for_each(|message| stream.send(message));
        state.stream = Some(stream);
    }

    /// Sends a message with a request's response if it can, and otherwise on the session's stream.
    pub(super) fn send(&self, outlet: &Arc<dyn Outlet>, message: String) {
        if outlet.is_open() {
            outlet.send(message);
        } else {
            self.state().send(message);
        }
    }

    /// Takes a message or a batch. Work that may wait is handed back to run on its own thread; the
    /// rest is done at once, which keeps it in order.
    pub(crate) fn receive<'s>(
        &'s self,
        text: &[u8],
        headers: Option<&Headers>,
        outlet: &Arc<dyn Outlet>,
    ) -> Vec<Exchange<'s>> {
        let Ok(batch) = serde_json::from_slice::<Vec<&RawValue>>(text) else {
            return Vec::from_iter(self.receive_one(text, headers, outlet));
        };
        if batch.is_empty() || !self.revision().is_some_and(Revision::has_batches) {
            let failure = Failure::new(INVALID_REQUEST, "a batch needs 2025-03-26, and a message");
            outlet.respond(rpc::response("null", &Err(failure)), 400);
            return Vec::new();
        }
        let outlet: Arc<dyn Outlet> = Arc::new(Batch {
            outlet: Arc::clone(outlet),
            responses: Mutex::default(),
        });
        let receive =
            |message: &RawValue| self.receive_one(message.get().as_bytes(), headers, &outlet);
        batch.into_iter().filter_map(receive).collect()
    }

    fn receive_one<'s>(
        &'s self,
        text: &[u8],
        headers: Option<&Headers>,
        outlet: &Arc<dyn Outlet>,
    ) -> Option<Exchange<'s>> {
        let message = match Incoming::parse(text) {
            Ok(message) => message,
            Err(failure) => {
                outlet.respond(rpc::response("null", &Err(failure)), 400);
                return None;
            }
        };
        if let Some(id) = message.id.as_deref().map(|id| id.get().to_owned()) {
            if message.method.is_empty() {
                let answer = message.result.or(message.error).unwrap_or_default();
                self.state().answers.insert(id, answer);
                return None;
            }
            self.state().running.insert(id);
        }
        let exchange = Exchange::new(self, message, headers, Arc::clone(outlet));
        if exchange.may_wait() {
            return Some(exchange);
        }
        exchange.run();
        None
    }

    /// Runs steps that belong to no message.
    pub(crate) fn perform(&self, steps: &[Step], outlet: &Arc<dyn Outlet>) {
        let _ = Exchange::new(self, Incoming::default(), None, Arc::clone(outlet)).perform(steps);
    }

    /// Abandons each request at its present or next wait.
    pub(crate) fn close(&self) {
        self.state().closed = true;
    }

    /// Whether it was closed, or a step has forgotten it.
    pub(crate) fn is_over(&self) -> bool {
        let state = self.state();
        state.closed || state.forgotten
    }

    pub(crate) fn is_listening(&self) -> bool {
        !self.state().listeners.is_empty()
    }

    /// The revision of the handshake, if there was one.
    pub(crate) fn revision(&self) -> Option<Revision> {
        self.state().client.revision
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// Holds the responses to a batch back, until the last of its requests has ended.
struct Batch {
    outlet: Arc<dyn Outlet>,
    responses: Mutex<Vec<String>>,
}

impl Outlet for Batch {
    fn send(&self, message: String) {
        self.outlet.send(message);
    }

    fn respond(&self, message: String, _status: u16) {
        self.responses.lock().unwrap().push(message);
    }

    fn is_open(&self) -> bool {
        self.outlet.is_open()
    }

    fn stdout(&self, bytes: &[u8]) {
        self.outlet.stdout(bytes);
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let responses = self.responses.get_mut().unwrap();
        if !responses.is_empty() {
            self.outlet
                .respond(format!("[{}]", responses.join(",")), 200);
        }
    }
}
