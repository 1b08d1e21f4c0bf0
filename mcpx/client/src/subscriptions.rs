//! Keeps each instance subscribed to what callers watch.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mcpx_wire::{Object, Role, RpcError, method};
use tokio::sync::{Mutex, oneshot, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::backoff::Backoff;
use crate::connection::{Connection, RequestOptions};
use crate::error::Error;
use crate::list::List;

/// The timeout of a subscription. It serves many callers, so its limit is none of theirs.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
/// A start waits this long to hear that list changes will be reported.
const ACKNOWLEDGEMENT_GRACE: Duration = Duration::from_millis(500);

/// How many watches want each URI of one server.
#[derive(Clone, Default)]
pub struct WatchedUris(watch::Sender<BTreeMap<String, usize>>);

/// A guard that counts as one watch on some URIs.
pub struct UriWatch(WatchedUris, Vec<String>);

impl WatchedUris {
    pub fn add(&self, uris: &[String]) -> UriWatch {
        self.0.send_modify(|counts| {
            for uri in uris {
                *counts.entry(uri.clone()).or_default() += 1;
            }
        });
        UriWatch(self.clone(), uris.to_vec())
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

impl Drop for UriWatch {
    fn drop(&mut self) {
        let Self(WatchedUris(counts), uris) = self;
        counts.send_modify(|counts| {
            for uri in uris.drain(..) {
                counts.entry(uri).and_modify(|count| *count -= 1);
            }
            counts.retain(|_, count| *count > 0);
        });
    }
}

/// A subscription to one URI. At 2026-07-28, each has a stream of its own, so that a change to one
/// loses no other's news.
type Subscription = Result<Option<AbortOnDropHandle<()>>, Error>;

/// The resource subscriptions of one instance.
pub struct Subscriptions {
    connection: Arc<Connection>,
    wanted: WatchedUris,
    held: Mutex<HashMap<String, Subscription>>,
}

impl Subscriptions {
    /// Makes subscriptions that follow `wanted` for as long as the second value lives.
    pub(crate) fn follow(
        connection: Arc<Connection>,
        wanted: &WatchedUris,
    ) -> (Arc<Self>, AbortOnDropHandle<()>) {
        let subscriptions = Arc::new(Self {
            connection,
            wanted: wanted.clone(),
            held: Mutex::default(),
        });
        let (follower, mut changes) = (subscriptions.clone(), wanted.0.subscribe());
        let following = AbortOnDropHandle::new(tokio::spawn(async move {
            let mut backoff = Backoff::default();
            loop {
                // Each watch reports its own refusals.
                let _ = follower.catch_up(&[]).await;
                tokio::select! {
                    // It cannot fail, since `follower` holds a sender.
                    _ = changes.changed() => {}
                    () = follower.forget_transient_failures(&mut backoff) => {}
                }
            }
        }));
        (subscriptions, following)
    }

    /// Returns when there are failed subscriptions to try again: no watch hears that its renewal
    /// has failed.
    async fn forget_transient_failures(&self, backoff: &mut Backoff) {
        let has_failed = |held: &Subscription| held.as_ref().is_err_and(Error::is_transient);
        if !self.connection.is_open() || !self.held.lock().await.values().any(has_failed) {
            return std::future::pending().await;
        }
        backoff.wait().await;
        self.held.lock().await.retain(|_, held| !has_failed(held));
    }

    /// Brings the server up to date, and gives its refusal of any of `uris`.
    pub async fn catch_up(&self, uris: &[String]) -> Result<(), Error> {
        let mut held = self.held.lock().await;
        let wanted = self.wanted.0.borrow().clone();
        for (uri, subscription) in held.extract_if(|uri, _| !wanted.contains_key(uri)) {
            if let Ok(None) = subscription {
                let params = Object::new().with("uri", &uri);
                self.connection
                    .request_detached(&method::UNSUBSCRIBE, params);
            }
        }
        for uri in wanted.into_keys() {
            if let Entry::Vacant(slot) = held.entry(uri) {
                let subscription = timeout(ANSWER_LIMIT, self.subscribe(slot.key())).await;
                let silent = || Error::Disconnected("it did not confirm the subscription".into());
                slot.insert(subscription.unwrap_or_else(|_| Err(silent())));
            }
        }
        let refusal = uris.iter().find_map(|uri| held.get(uri)?.as_ref().err());
        refusal.cloned().map_or(Ok(()), Err)
    }

    async fn subscribe(&self, uri: &str) -> Subscription {
        let connection = &self.connection;
        if !connection.revision().is_modern() {
            let params = Object::new().with("uri", uri);
            let request = connection.request(&method::SUBSCRIBE, params, RequestOptions::default());
            return request.await.map(|_| None);
        }
        let filter = Object::new().with("resourceSubscriptions", &[uri]);
        let (stream, granted) = keep_listening(connection.clone(), filter, |_| {});
        let granted = granted.await.map_err(|_| Error::stopped())??;
        let granted: Option<Vec<String>> = granted.get("resourceSubscriptions");
        if granted.is_none_or(|uris| uris.is_empty()) {
            let cause = format!("it reports no updates to `{uri}`");
            let refusal = RpcError::new(RpcError::INVALID_PARAMS, cause);
            return Err(Error::Rejected(refusal));
        }
        Ok(Some(stream))
    }
}

/// Has a 2026-07-28 server report changes to the lists for which it offers that.
pub(crate) async fn follow_lists(
    connection: &Arc<Connection>,
    capabilities: &Object,
) -> Option<AbortOnDropHandle<()>> {
    let mut filter = Object::new();
    for name in List::ALL.map(List::capability) {
        let declared: Object = capabilities.get(name).unwrap_or_default();
        if declared.get("listChanged") == Some(true) {
            filter.set(&format!("{name}ListChanged"), &true);
        }
    }
    if filter.is_empty() || !connection.revision().is_modern() {
        return None;
    }
    let after_a_gap = |connection: &Connection| connection.lists_changed(|_| true);
    let (stream, granted) = keep_listening(connection.clone(), filter, after_a_gap);
    let _ = timeout(ACKNOWLEDGEMENT_GRACE, granted).await;
    Some(stream)
}

/// A channel that gives what the server first granted.
type Granted = oneshot::Receiver<Result<Object, Error>>;

/// Opens a stream, and again whenever it breaks.
fn keep_listening(
    connection: Arc<Connection>,
    filter: Object,
    after_a_gap: fn(&Connection),
) -> (AbortOnDropHandle<()>, Granted) {
    let (report, granted) = oneshot::channel();
    let stream = AbortOnDropHandle::new(tokio::spawn(async move {
        let (mut report, mut backoff) = (Some(report), Backoff::default());
        while connection.is_open() {
            let ending = listen(&connection, &filter, |granted| match report.take() {
                Some(report) => _ = report.send(Ok(granted)),
                None => after_a_gap(&connection),
            })
            .await;
            if let Some(report) = report.take() {
                let is_final = !ending.is_transient();
                let _ = report.send(Err(ending));
                if is_final {
                    return;
                }
            }
            backoff.wait().await;
        }
    }));
    (stream, granted)
}

/// One `subscriptions/listen`, until it ends for the reason given.
pub(crate) async fn listen(
    connection: &Arc<Connection>,
    filter: &Object,
    on_granted: impl FnOnce(Object),
) -> Error {
    let (acknowledged, granted) = oneshot::channel();
    let options = RequestOptions {
        acknowledged: Some(acknowledged),
        ..RequestOptions::default()
    };
    let params = Object::new().with("notifications", filter);
    let mut request = pin!(connection.request(&method::LISTEN, params, options));
    let ended = tokio::select! {
        biased;
        Ok(granted) = granted => {
            // The response comes only when the stream ends, so this is the answer that counts.
            method::LISTEN.note_granted(Role::Client, connection.revision());
            on_granted(granted);
            request.await
        }
        ended = &mut request => ended,
    };
    let orderly = || Error::Disconnected("it ended the subscription".into());
    ended.err().unwrap_or_else(orderly)
}
