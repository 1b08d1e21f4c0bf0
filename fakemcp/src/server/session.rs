//! One client's conversation: what it negotiated, and what is in flight each way.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use super::exchange::Exchange;
use super::{Outlet, Server};
use crate::rpc::{self, Incoming};
use crate::script::{Level, Revision, Step};

pub(crate) struct Session<'a> {
    pub(super) server: &'a Server,
    state: Mutex<State>,
}

/// Ids are kept as their JSON text.
#[derive(Default)]
pub(super) struct State {
    /// Set by `initialize`.
    pub revision: Option<Revision>,
    pub level: Level,
    /// The client's requests that are neither answered nor cancelled.
    pub running: HashSet<String>,
    /// The server's requests that the client has yet to answer.
    pub awaited: HashSet<String>,
    pub requests_sent: u64,
    pub closed: bool,
}

impl<'a> Session<'a> {
    pub(crate) fn new(server: &'a Server) -> Self {
        Self {
            server,
            state: Mutex::default(),
        }
    }

    /// Takes one message. Scripted work may wait, so it is handed back to run on its own thread;
    /// the rest is done at once, which keeps it in order.
    pub(crate) fn receive<'s>(
        &'s self,
        message: &[u8],
        outlet: &'s dyn Outlet,
    ) -> Option<Exchange<'s>> {
        let message = match Incoming::parse(message) {
            Ok(message) => message,
            Err(failure) => {
                outlet.send(rpc::response("null", &Err(failure)));
                return None;
            }
        };
        if let Some(id) = &message.id {
            if message.method.is_empty() {
                self.state().awaited.remove(id.get());
                return None;
            }
            self.state().running.insert(id.get().to_owned());
        }
        let exchange = Exchange::new(self, message, outlet);
        if exchange.is_scripted() {
            return Some(exchange);
        }
        exchange.run();
        None
    }

    /// Runs steps that belong to no message.
    pub(crate) fn perform(&self, steps: &[Step], outlet: &dyn Outlet) {
        let _ = Exchange::new(self, Incoming::default(), outlet).perform(steps);
    }

    /// Abandons each request at its present or next wait.
    pub(crate) fn close(&self) {
        self.state().closed = true;
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}
