//! `subscriptions/listen`: a request that stays open, and carries the changes that it asked for.

use std::future::pending;
use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use mcpx_wire::{Json, Method, Object, Outcome, Revision, Role, RpcError};
use mcpx_wire::{meta, method, to_json, translate};

use super::changes::{Changes, Subscriptions, check_subscriptions};
use super::feed::notification;
use super::inbound::Receiver;
use super::reply::Outgoing;
use super::surface::{Surface, member};
use super::{Answer, jobs};
use crate::gateway::Gateway;

const URIS: &str = "resourceSubscriptions";
const LISTS: [(&str, &Method); 3] = [
    ("toolsListChanged", &method::TOOLS_CHANGED),
    ("promptsListChanged", &method::PROMPTS_CHANGED),
    ("resourcesListChanged", &method::RESOURCES_CHANGED),
];

/// Serves the request. It returns only if that is refused, or when the daemon stops.
pub(super) async fn serve(receiver: Receiver, id: &Json, params: &Object) -> Outcome {
    let (gateway, session, out) = (receiver.gateway, receiver.session, receiver.out);
    let revision = Revision::MODERN;
    let tagged = |params| meta::with(params, meta::SUBSCRIPTION_ID, id);
    let mut begun = None;
    let beginning = async {
        if !receiver.accepts_stream {
            let cause = "the Accept header must name text/event-stream";
            return Err(RpcError::new(RpcError::INVALID_REQUEST, cause));
        }
        let (mut granted, changes) = begin(&gateway, params).await?;
        let tasks = jobs::listen(&gateway, params, &mut granted).await?;
        begun = Some((granted, changes, tasks));
        let result = translate::result_for(revision, &method::LISTEN, tagged(Object::new()));
        Ok(to_json(&result))
    };
    let ending = (method::LISTEN.exchange(Role::Server, revision, beginning)).await?;
    let Some((granted, mut changes, mut tasks)) = begun else {
        return Ok(ending);
    };
    if session.as_ref().is_some_and(|session| session.is_resumed) {
        changes.assume_all_changed();
    }
    let daemon = gateway.daemon.clone();
    drop(gateway);

    let send = async |method: &'static Method, params| {
        if let Some(message) = notification(method, revision, tagged(params)) {
            let _ = out.send(Outgoing::One(message)).await;
        }
    };
    let acknowledgment = Object::new().with("notifications", &granted);
    send(&method::ACKNOWLEDGED, acknowledgment).await;
    // As a stream, it keeps its place when a task's change comes first.
    let next = |mut changes: Changes| async move { Some((changes.next().await, changes)) };
    let mut changes = stream::unfold(changes, next).boxed();
    loop {
        let (method, params) = tokio::select! {
            Some(change) = changes.next() => change,
            Some(task) = tasks.next() => (&method::TASK_CHANGED, task),
            () = daemon.until_stopping() => break,
        };
        let list = LISTS.iter().find(|(_, list)| *list == method);
        if list.is_none_or(|(key, _)| granted.raw(key).is_some()) {
            send(method, params).await;
        }
    }
    // Over a channel it has no end: `serve` carries it on to the next daemon.
    if session.is_some() {
        pending::<()>().await;
    }
    send(&method::CANCELLED, Object::new().with("requestId", id)).await;
    Ok(ending)
}

/// Subscribes, and returns the part of the filter that will be honoured.
async fn begin(gateway: &Gateway, params: &Object) -> Answer<(Object, Changes)> {
    let filter: Object = member(params, "notifications", "an object")?;
    let uris: Vec<String> = match filter.raw(URIS) {
        None => Vec::new(),
        Some(_) => member(&filter, URIS, "an array of strings")?,
    };
    check_subscriptions(uris.len())?;
    let surface = Surface::of(gateway)?;
    let subscriptions = Arc::new(Subscriptions::default());
    let changes = Changes::watch(gateway, subscriptions.clone());

    let mut granted = Object::new();
    for (key, _) in LISTS {
        if filter.get(key) == Some(true) {
            granted.set(key, &true);
        }
    }
    let added = join_all(uris.iter().map(|uri| subscriptions.add(&surface, uri))).await;
    let added = uris.iter().zip(added).filter(|(_, added)| added.is_ok());
    let added: Vec<_> = added.map(|(uri, _)| uri).collect();
    if !added.is_empty() {
        granted.set(URIS, &added);
    }
    Ok((granted, changes))
}
