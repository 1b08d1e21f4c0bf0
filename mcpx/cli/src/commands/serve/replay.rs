//! The messages with which the host has set up its session, to be replayed to a new daemon.

use std::collections::BTreeMap;

use mcpx_wire::{Message, Revision, id_key, method};
use serde_json::value::RawValue;

/// What a message sets up, in the order of the replay.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Handshake,
    Initialized,
    LogLevel,
    Subscription(String),
    Listen(String),
}

/// The host's last message on each topic.
#[derive(Default)]
pub(super) struct ReplayLog(BTreeMap<Topic, Message>);

impl ReplayLog {
    pub(super) fn record(&mut self, message: Message) {
        let topic = match &message {
            Message::Request { method, params, .. } => {
                let subscription = || Topic::Subscription(params.text("uri").unwrap_or_default());
                match method {
                    name if name == method::INITIALIZE.name => Topic::Handshake,
                    name if name == method::SET_LEVEL.name => Topic::LogLevel,
                    name if name == method::SUBSCRIBE.name => subscription(),
                    name if name == method::UNSUBSCRIBE.name => {
                        return drop(self.0.remove(&subscription()));
                    }
                    _ => return,
                }
            }
            Message::Notification { method, .. } if method == method::INITIALIZED.name => {
                Topic::Initialized
            }
            Message::Notification { method, params } if method == method::CANCELLED.name => {
                return params.raw("requestId").map_or((), |id| self.forget(id));
            }
            _ => return,
        };
        self.0.insert(topic, message);
    }

    pub(super) fn record_listen(&mut self, id: &RawValue, request: &[u8]) {
        if let Ok(request) = Message::parse(request) {
            self.0.insert(Topic::Listen(id_key(id)), request);
        }
    }

    /// Drops the subscription, if any, of a request that has ended.
    pub(super) fn forget(&mut self, id: &RawValue) {
        self.0.remove(&Topic::Listen(id_key(id)));
    }

    pub(super) fn has_batches(&self) -> bool {
        let Some(Message::Request { params, .. }) = self.0.get(&Topic::Handshake) else {
            return false;
        };
        let asked = params.get("protocolVersion").and_then(Revision::named);
        asked.is_some_and(Revision::has_batches)
    }

    pub(super) fn messages(&self) -> impl Iterator<Item = &Message> {
        self.0.values()
    }
}
