//! Keeps a server running and subscribed for a caller that watches its resources.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpx_client::{Backoff, Caller, Error, UriWatch, in_time};
use tokio_util::task::AbortOnDropHandle;

use crate::pool::Purpose;
use crate::upstream::Upstream;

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
        let (pool, variant) = (Arc::downgrade(&self.pool), self.variant.clone());
        let slot = Arc::downgrade(&held);
        let (uris, caller) = (uris.to_vec(), caller.without_events());
        // Starts the server again whenever it ends, until it leaves the config.
        let restarting = AbortOnDropHandle::new(tokio::spawn(async move {
            closed.await;
            let mut backoff = Backoff::new(RESTART_DELAYS.0, RESTART_DELAYS.1);
            loop {
                backoff.wait().await;
                let Some(pool) = pool.upgrade().filter(|pool| !pool.is_superseded()) else {
                    return;
                };
                let leasing = pool.lease(&variant, &caller, Purpose::Watch, timeouts);
                let Ok(lease) = leasing.await else { continue };
                if let Some(held) = slot.upgrade() {
                    *held.lock().unwrap() = lease.watch(&uris);
                }
                let closed = lease.instance.connection.closed();
                drop((lease, pool));
                closed.await;
            }
        }));
        let _held = Some((held, restarting));
        Ok(Watch { _held })
    }
}
