//! Notifications that belong to no request, and the subscriptions to them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::exchange::Exchange;
use super::{Server, Sink, tasks};
use crate::revision::Revision;
use crate::rpc::{self, RpcError};

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub(super) enum Notification<'a> {
    /// A change to the list of `tools`, `prompts` or `resources`.
    ListChanged(&'a str),
    Updated(&'a str),
    /// The id and the state of a 2026-07-28 task.
    Task(&'a str, &'a str),
}

/// An open `subscriptions/listen`.
pub(super) struct Subscription {
    filter: Value,
    sink: Arc<dyn Sink>,
}

impl Subscription {
    fn wants(&self, notification: &Notification<'_>) -> bool {
        let names = |key, name: &str| {
            let listed = self.filter[key].as_array();
            listed.is_some_and(|listed| listed.contains(&json!(name)))
        };
        match notification {
            Notification::ListChanged(list) => self.filter[format!("{list}ListChanged")] == true,
            Notification::Updated(uri) => names("resourceSubscriptions", uri),
            Notification::Task(id, _) => names("taskIds", id),
        }
    }

    fn send(&self, id: &str, method: &str, params: &str) {
        let params = rpc::with_meta(params, SUBSCRIPTION_ID, id);
        self.sink.send(rpc::call(None, method, Some(&params)));
    }
}

impl Server {
    pub(super) fn broadcast(&self, notification: &Notification<'_>) {
        let (method, params) = match notification {
            Notification::ListChanged(list) => (format!("notifications/{list}/list_changed"), None),
            Notification::Updated(uri) => (
                "notifications/resources/updated".to_owned(),
                Some(json!({"uri": uri}).to_string()),
            ),
            Notification::Task(_, state) => {
                ("notifications/tasks".to_owned(), Some((*state).to_owned()))
            }
        };
        self.each_session(|state| {
            for (id, subscription) in &state.subscriptions {
                if subscription.wants(notification) {
                    subscription.send(id, &method, params.as_deref().unwrap_or("{}"));
                }
            }
            let is_wanted = match notification {
                Notification::ListChanged(_) => state.client.revision.is_some(),
                Notification::Updated(uri) => state.subscribed_uris.contains(*uri),
                Notification::Task(..) => false,
            };
            if is_wanted {
                state.send(rpc::call(None, &method, params.as_deref()));
            }
        });
    }
}

/// Opens a subscription, for the part of the filter that the server's capabilities cover.
pub(super) fn listen(exchange: &Exchange<'_>) -> Result<(), RpcError> {
    #[derive(Deserialize)]
    struct Params {
        notifications: Map<String, Value>,
    }
    let Params { mut notifications } = exchange.message.params()?;
    if notifications.contains_key("taskIds") {
        tasks::require_extension(exchange)?;
    }
    let declared = Value::from(exchange.session.server.capabilities(Revision::Jul2026));
    notifications.retain(
        |key, _| match (key.as_str(), key.strip_suffix("ListChanged")) {
            (_, Some(list)) => declared[list]["listChanged"] == true,
            ("resourceSubscriptions", _) => declared["resources"]["subscribe"] == true,
            ("taskIds", _) => declared["extensions"][tasks::EXTENSION].is_object(),
            _ => false,
        },
    );
    let subscription = Subscription {
        filter: notifications.into(),
        sink: Arc::clone(&exchange.sink),
    };
    subscription.sink.keep_open();
    let params = json!({"notifications": subscription.filter}).to_string();
    // The lock ensures that no notification precedes the acknowledgement, or is lost after it.
    let mut state = exchange.session.state();
    let method = "notifications/subscriptions/acknowledged";
    subscription.send(exchange.id(), method, &params);
    state
        .subscriptions
        .insert(exchange.id().to_owned(), subscription);
    Ok(())
}
