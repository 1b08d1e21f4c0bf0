//! Keeps a server running and subscribed for a caller that watches its resources.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use mcpx_client::{Backoff, Caller, Error, UriWatch, in_time};
use tokio_util::task::AbortOnDropHandle;

use crate::pool::{Pool, Purpose, Timeouts};
use crate::upstream::Upstream;
use crate::variant::Variant;

/// The pause before a watched server is started again doubles between these.
const RESTART_DELAYS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// A watch's URIs, which move to each instance that replaces the first.
type Held = Mutex<Option<UriWatch>>;

/// A guard that keeps a server running, and subscribed to some URIs.
pub struct Watch {
    _held: Option<(Arc<Held>, AbortOnDropHandle<()>)>,
}

impl Upstream {
    /// Watches resources. While the watch lives, updates to these of the server's own URIs arrive
    /// as notices. Changes to the lists of a running server always do, so with no URI nothing is
    /// started.
    pub async fn watch(&self, uris: &[String], caller: &Caller) -> Result<Watch, Error> {
        if uris.is_empty() {
            return Ok(Watch { _held: None });
        }
        let timeouts = self.timeouts(caller);
        let attempt = async || {
            let lease = self.lease(caller, Purpose::Watch).await?;
            let interest = lease.watch(uris);
            let subscribed = lease.instance.subscriptions.catch_up(uris);
            in_time(timeouts.shorter(), subscribed).await?;
            Ok((interest, lease.instance.connection.closed()))
        };
        let (interest, closed) = match attempt().await {
            Err(Error::SessionLost) => attempt().await?,
            outcome => outcome?,
        };
        let held = Arc::new(Mutex::new(interest));
        let restarter = Restarter {
            pool: Arc::downgrade(&self.pool),
            variant: self.variant.clone(),
            held: Arc::downgrade(&held),
            uris: uris.to_vec(),
            caller: caller.without_events(),
            timeouts,
        };
        Ok(Watch {
            _held: Some((
                held,
                AbortOnDropHandle::new(tokio::spawn(restarter.run(closed))),
            )),
        })
    }
}

struct Restarter {
    pool: Weak<Pool>,
    variant: Arc<Variant>,
    held: Weak<Held>,
    uris: Vec<String>,
    caller: Caller,
    timeouts: Timeouts,
}

impl Restarter {
    /// Starts the server again whenever it ends, until it leaves the config.
    async fn run(self, closed: impl Future<Output = ()>) {
        closed.await;
        let mut backoff = Backoff::new(RESTART_DELAYS.0, RESTART_DELAYS.1);
        loop {
            backoff.wait().await;
            let Some(pool) = self.pool.upgrade().filter(|pool| !pool.is_superseded()) else {
                return;
            };

            let lease = pool
                .lease(&self.variant, &self.caller, Purpose::Watch, self.timeouts)
                .await;
            drop(pool);
            let closed = lease.map(|lease| {
                if let Some(held) = self.held.upgrade() {
                    *held.lock().unwrap() = lease.watch(&self.uris);
                }
                lease.instance.connection.closed()
            });
            if let Ok(closed) = closed {
                closed.await;
            }
        }
    }
}
