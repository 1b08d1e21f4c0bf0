//! Keeps a POST from overtaking the one that it undoes, since each has a connection of its own.

use std::time::Duration;

use mcpx_wire::{Message, method};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::GRACE;
use crate::connection::Outgoing;

/// The longest that a request which has only just left holds up its own cancellation.
const HEAD_START: Duration = Duration::from_millis(50);

/// The requests that the server is not yet known to have.
#[derive(Default)]
pub(super) struct Order(Vec<PendingPost>);

struct PendingPost {
    id: u64,
    unsubscribes_from: Option<String>,
    sent: Instant,
    /// A channel that closes when its response begins, or it is given up.
    arrived: oneshot::Sender<()>,
    give_up: oneshot::Sender<()>,
}

/// A guard that a request holds until its response begins.
pub(super) type Arrival = oneshot::Receiver<()>;

/// What one message waits for.
pub(super) struct Predecessors {
    behind: Vec<PendingPost>,
    wait: Duration,
    given_up: oneshot::Receiver<()>,
}

impl Order {
    pub(super) fn admit(&mut self, next: &Outgoing) -> (Predecessors, Arrival) {
        self.0.retain(|post| !post.arrived.is_closed());
        let uri_of = |wanted: &str| match &next.message {
            Message::Request { method, params, .. } if method == wanted => params.text("uri"),
            _ => None,
        };
        let subscribes_to = uri_of(method::SUBSCRIBE.name);
        let cancels = next.cancels();
        let is_undone = |post: &mut PendingPost| {
            cancels == Some(post.id)
                || (subscribes_to.is_some() && subscribes_to == post.unsubscribes_from)
        };
        let behind = self.0.extract_if(.., is_undone).collect();
        let ((arrived, arrival), (give_up, given_up)) = (oneshot::channel(), oneshot::channel());
        if let Some((id, _)) = &next.request {
            self.0.push(PendingPost {
                id: *id,
                unsubscribes_from: uri_of(method::UNSUBSCRIBE.name),
                sent: Instant::now(),
                arrived,
                give_up,
            });
        }
        let wait = if cancels.is_some() { HEAD_START } else { GRACE };
        let predecessors = Predecessors {
            behind,
            wait,
            given_up,
        };
        (predecessors, arrival)
    }
}

impl Predecessors {
    /// Delivers a message after its predecessors. A server that answers in JSON shows nothing until
    /// it has finished. So an earlier request is given up after a while: by then it has been
    /// written, or it never will be.
    pub(super) async fn run(self, delivery: impl Future<Output = ()>) {
        for mut earlier in self.behind {
            let arrival = timeout_at(earlier.sent + self.wait, earlier.arrived.closed());
            if arrival.await.is_err() {
                let _ = earlier.give_up.send(());
                earlier.arrived.closed().await;
            }
        }
        tokio::select! {
            biased;
            Ok(()) = self.given_up => {}
            () = delivery => {}
        }
    }
}
