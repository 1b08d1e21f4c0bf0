//! Works out which call a server's question or log message belongs to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use mcpx_wire::{Object, meta};
use tokio::time::Instant;

use super::Connection;
use crate::call::Call;
use crate::caller::Caller;

/// How long a server may go on talking about a call that was cancelled.
const LATE_MESSAGE_WINDOW: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Calls {
    last_token: u64,
    /// The calls in flight, by the progress token that the server knows.
    pub(super) running: BTreeMap<u64, Arc<Call>>,
    abandoned: Vec<Abandoned>,
}

struct Abandoned {
    when: Instant,
    /// The call's request, whose answer shows that the server has finished.
    request: Option<u64>,
    caller: Caller,
}

/// A guard that counts a call as in flight.
pub(crate) struct RegisteredCall<'a> {
    connection: &'a Connection,
    pub(crate) token: u64,
}

impl Drop for RegisteredCall<'_> {
    fn drop(&mut self) {
        let mut state = self.connection.state.lock().unwrap();
        state.calls.running.remove(&self.token);
    }
}

pub(super) enum Attribution {
    /// One or more calls, all of one caller. The likeliest is first.
    Known(Vec<Arc<Call>>),
    /// Any of these calls, or none.
    Unknown(Vec<Arc<Call>>),
}

impl Calls {
    pub(super) fn by_task(&self, task: &str) -> Option<Arc<Call>> {
        let is_it = |call: &&Arc<Call>| call.task.get().is_some_and(|own| own == task);
        self.running.values().find(is_it).cloned()
    }

    /// Ends a call, so that nothing more that the server says is attributed to it.
    pub(super) fn finish(&mut self, call: &Arc<Call>) {
        self.running.retain(|_, other| !Arc::ptr_eq(call, other));
    }

    /// Notes an answer. If it is to an abandoned call, the server has finished with that.
    pub(super) fn answered(&mut self, request: u64) {
        self.abandoned.retain(|call| call.request != Some(request));
    }

    fn prune_abandoned(&mut self) {
        self.abandoned
            .retain(|call| call.when.elapsed() < LATE_MESSAGE_WINDOW);
    }

    fn by_elimination(&mut self) -> Attribution {
        self.prune_abandoned();
        let calls: Vec<_> = self.running.values().rev().cloned().collect();
        let abandoned = self.abandoned.iter().map(|call| &call.caller);
        let mut callers = calls.iter().map(|call| &call.caller).chain(abandoned);
        match callers.next() {
            Some(latest) if !calls.is_empty() && callers.all(|other| other.is(latest)) => {
                Attribution::Known(calls)
            }
            _ => Attribution::Unknown(calls),
        }
    }
}

impl Connection {
    pub(crate) fn register(&self, call: &Arc<Call>) -> RegisteredCall<'_> {
        let calls = &mut self.state.lock().unwrap().calls;
        calls.last_token += 1;
        calls.running.insert(calls.last_token, call.clone());
        RegisteredCall {
            connection: self,
            token: calls.last_token,
        }
    }

    pub(crate) fn abandon(&self, call: &Call, request: Option<u64>) {
        if call.abandoned.is_cancelled() {
            return;
        }
        call.abandoned.cancel();
        let calls = &mut self.state.lock().unwrap().calls;
        calls.prune_abandoned();
        calls.abandoned.push(Abandoned {
            when: Instant::now(),
            request,
            caller: call.caller.without_events(),
        });
    }

    /// Finds the call that a message is about. `stream` is the request in whose HTTP response it
    /// came.
    pub(super) fn attribute(&self, params: &Object, stream: Option<u64>) -> Attribution {
        let related = meta::of(params).get::<Object>(meta::RELATED_TASK);
        let task = related.and_then(|task| task.text("taskId"));
        let mut state = self.state.lock().unwrap();
        let of_task = task.as_ref().and_then(|task| state.calls.by_task(task));
        let of_stream = stream.and_then(|id| state.call_of(id));
        match of_task.or(of_stream) {
            Some(call) => Attribution::Known(vec![call]),
            None if task.is_some() || stream.is_some() => Attribution::Unknown(Vec::new()),
            None => state.calls.by_elimination(),
        }
    }
}
