//! Keeps a server running and subscribed for a caller that watches its resources.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crate::pool::{Patience, Pool, Purpose, Variant};
use crate::subscriptions::Interest;
use crate::{Background, Caller, Error, Upstream, in_time};

/// The pause before a watched server is started again doubles between these.
const REVIVAL_PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

/// It moves to each instance that replaces the first.
type Held = Mutex<Option<Interest>>;

/// Keeps a server running, and subscribed to some URIs, while it lives.
pub struct Watch {
    _held: Option<(Arc<Held>, Background)>,
}

impl Upstream {
    /// While the watch lives, updates to these of the server's own URIs arrive as notices. Changes
    /// to the lists of a running server always do, so with no URI nothing is started.
    pub async fn watch(&self, uris: &[String], caller: &Caller) -> Result<Watch, Error> {
        if uris.is_empty() {
            return Ok(Watch { _held: None });
        }
        let patience = self.patience(caller);
        let attempt = async || {
            let lease = self.lease(caller, Purpose::Watch).await?;
            let interest = lease.watch(uris);
            let subscribed = lease.instance.subscriptions.catch_up(uris);
            in_time(patience.shorter(), subscribed).await?;
            Ok((interest, lease.instance.connection.closed()))
        };
        let (interest, closed) = match attempt().await {
            Err(Error::SessionLost) => attempt().await?,
            outcome => outcome?,
        };
        let held = Arc::new(Mutex::new(interest));
        let reviver = Reviver {
            pool: Arc::downgrade(&self.pool),
            variant: self.variant.clone(),
            held: Arc::downgrade(&held),
            uris: uris.to_vec(),
            caller: caller.unheard(),
            patience,
        };
        Ok(Watch {
            _held: Some((held, Background::spawn(reviver.run(closed)))),
        })
    }
}

struct Reviver {
    pool: Weak<Pool>,
    variant: Arc<Variant>,
    held: Weak<Held>,
    uris: Vec<String>,
    caller: Caller,
    patience: Patience,
}

impl Reviver {
    /// Starts the server again whenever it ends, until it leaves the config.
    async fn run(self, closed: impl Future<Output = ()>) {
        closed.await;
        let (shortest, longest) = REVIVAL_PAUSES;
        let mut pause = shortest;
        loop {
            tokio::time::sleep(pause).await;
            let Some(pool) = self.pool.upgrade().filter(|pool| !pool.is_superseded()) else {
                return;
            };
            let began = Instant::now();
            let lease =
                (pool.lease(&self.variant, &self.caller, Purpose::Watch, self.patience)).await;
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
            let was_steady = began.elapsed() > longest;
            pause = if was_steady {
                shortest
            } else {
                longest.min(pause * 2)
            };
        }
    }
}
