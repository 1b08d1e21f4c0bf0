//! Notifications that belong to no request, and who has asked for them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::exchange::Exchange;
use super::{Outlet, Server, tasks};
use crate::rpc::{self, Failure};
use crate::script::Revision;

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub(super) enum Notice<'a> {
    /// The list of `tools`, `prompts` or `resources`.
    ListChanged(&'a str),
    Updated(&'a str),
    /// The id and the state of a 2026-07-28 task.
    Task(&'a str, &'a str),
}

/// An open `subscriptions/listen`.
pub(super) struct Listener {
    filter: Value,
    outlet: Arc<dyn Outlet>,
}

impl Listener {
    fn wants(&self, notice: &Notice<'_>) -> bool {
        let names = |key, name: &str| {
            self.filter[key]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name)))
        };
        match notice {
            Notice::ListChanged(list) => self.filter[format!("{list}ListChanged")] == true,
            Notice::Updated(uri) => names("resourceSubscriptions", uri),
            Notice::Task(id, _) => names("taskIds", id),
        }
    }

    fn send(&self, id: &str, method: &str, params: &str) {
        let params = rpc::with_meta(params, SUBSCRIPTION_ID, id);
        self.outlet.send(rpc::call(None, method, Some(&params)));
    }
}

impl Server {
    pub(super) fn announce(&self, notice: &Notice<'_>) {
        let (method, params) = match notice {
            Notice::ListChanged(list) => (format!("notifications/{list}/list_changed"), None),
            Notice::Updated(uri) => (
                "notifications/resources/updated".to_owned(),
                Some(json!({"uri": uri}).to_string()),
            ),
            Notice::Task(_, state) => ("notifications/tasks".to_owned(), Some((*state).to_owned())),
        };
        self.each_session(|state| {
            for (id, listener) in &state.listeners {
                if listener.wants(notice) {
                    listener.send(id, &method, params.as_deref().unwrap_or("{}"));
                }
            }
            let is_wanted = match notice {
                Notice::ListChanged(_) => state.client.revision.is_some(),
                Notice::Updated(uri) => state.subscribed.contains(*uri),
                Notice::Task(..) => false,
            };
            if is_wanted {
                state.send(rpc::call(None, &method, params.as_deref()));
            }
        });
    }
}

/// Acknowledges the part of the filter that the server's capabilities cover.
pub(super) fn listen(exchange: &Exchange<'_>) -> Result<(), Failure> {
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
    let listener = Listener {
        filter: notifications.into(),
        outlet: Arc::clone(&exchange.outlet),
    };
    listener.outlet.keep_open();
    let params = json!({"notifications": listener.filter}).to_string();
    // Under the lock, so that no notice comes before the acknowledgement or is lost after it.
    let mut state = exchange.session.state();
    listener.send(
        exchange.id(),
        "notifications/subscriptions/acknowledged",
        &params,
    );
    state.listeners.insert(exchange.id().to_owned(), listener);
    Ok(())
}
