//! The way from a connection to its transport.

use std::sync::Arc;

use mcpx_wire::{Message, Revision, method};
use tokio::sync::{mpsc, oneshot};

/// The messages that a transport is to deliver.
pub type Outbox = mpsc::UnboundedReceiver<Outgoing>;

/// A message for the transport to deliver.
pub struct Outgoing {
    pub message: Message,
    /// The negotiated revision, or `None` in a handshake.
    pub revision: Option<Revision>,
    pub(crate) headers: Vec<(String, String)>,
    /// A request's id, and a channel that yields to hang up on it, or closes when it is settled.
    pub request: Option<(u64, oneshot::Receiver<()>)>,
    /// Counts it among the undelivered replies, if it is one.
    pub(super) _reply: Option<Arc<()>>,
    /// Counts it among the undelivered messages, once it is queued.
    pub(super) _queued: Option<Arc<()>>,
}

impl Outgoing {
    /// The id of the request that it cancels, if it is a cancellation.
    pub(crate) fn cancels(&self) -> Option<u64> {
        match &self.message {
            Message::Notification { method, params } if method == method::CANCELLED.name => {
                params.get("requestId")
            }
            _ => None,
        }
    }
}

/// A transport's way to deliver a message at once. It returns whether it did, and must not wait.
pub(crate) type Shortcut = Box<dyn Fn(&Message) -> bool + Send>;

/// The connection's end of an [`Outbox`].
pub(super) struct Outlet {
    queue: mpsc::UnboundedSender<Outgoing>,
    /// A count of the queued messages, each of which holds a clone until it is delivered.
    queued: Arc<()>,
    pub(super) shortcut: Option<Shortcut>,
}

impl Outlet {
    pub(super) fn new() -> (Self, Outbox) {
        let (queue, outbox) = mpsc::unbounded_channel();
        let outlet = Self {
            queue,
            queued: Arc::default(),
            shortcut: None,
        };
        (outlet, outbox)
    }

    /// Delivers a message by the shortcut, unless it would overtake another, or else queues it. A
    /// failure to deliver needs no report here: the transport is about to end the connection.
    pub(super) fn send(&self, mut outgoing: Outgoing) {
        let is_next = Arc::strong_count(&self.queued) == 1;
        let shortcut = self.shortcut.as_ref().filter(|_| is_next);
        if shortcut.is_some_and(|deliver| deliver(&outgoing.message)) {
            return;
        }
        outgoing._queued = Some(self.queued.clone());
        let _ = self.queue.send(outgoing);
    }
}

#[cfg(test)]
mod tests {
    use mcpx_wire::Object;

    use super::*;

    #[test]
    fn no_message_takes_the_shortcut_past_one_that_is_undelivered() {
        let (mut outlet, mut outbox) = Outlet::new();
        outlet.shortcut = Some(Box::new(|message| message.to_line().contains("short")));
        let send = |size: &str| {
            let params = Object::new().with("size", size);
            let message = Message::notification(&method::PROGRESS, params);
            outlet.send(Outgoing {
                message,
                revision: None,
                headers: Vec::new(),
                request: None,
                _reply: None,
                _queued: None,
            });
        };

        send("short");
        assert!(outbox.is_empty());
        send("long");
        let being_written = outbox.try_recv().unwrap();
        send("short");
        drop((being_written, outbox.try_recv().unwrap()));
        send("short");
        assert!(outbox.is_empty());
    }
}
