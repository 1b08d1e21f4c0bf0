//! Acts on the events of one instance's connection: it logs them, keeps the schema cache current,
//! and broadcasts notices.

use std::sync::{Arc, Mutex};

use mcpx_client::{Connected, ConnectionEvent, Error, ListCache};
use mcpx_store::{NewRecord, Span};

use crate::schema_cache::SchemaCache;
use crate::shared::{Notice, Shared};
use crate::variant::Variant;

pub(super) struct Observer {
    shared: Arc<Shared>,
    /// The server's namespace.
    server: String,
    cache: Arc<ListCache>,
    schema_cache: Arc<SchemaCache>,
    /// The log's record of the instance's end, open from its handshake on.
    lifetime: Mutex<Option<Span>>,
}

impl Observer {
    pub(super) fn new(shared: &Arc<Shared>, variant: &Variant, cache: &Arc<ListCache>) -> Self {
        Self {
            shared: shared.clone(),
            server: variant.config.namespace.clone(),
            cache: cache.clone(),
            schema_cache: variant.schema_cache.clone(),
            lifetime: Mutex::default(),
        }
    }

    pub(super) fn on_event(&self, event: ConnectionEvent) {
        let (shared, own) = (&self.shared, &self.server);
        match event {
            ConnectionEvent::ListsChanged(lists) => {
                let is_shared = !self.cache.is_personal();
                let stale = lists.iter().filter(|_| is_shared);
                stale.for_each(|list| self.schema_cache.forget(*list));
                for list in lists {
                    shared.announce(own, |server| Notice::ListChanged { server, list });
                }
            }
            ConnectionEvent::ResourceUpdated(params) => {
                shared.announce(own, |server| Notice::ResourceUpdated {
                    server,
                    params: params.clone(),
                });
            }
            ConnectionEvent::Warning(message) => shared.store.warn(Some(own), &message),
            ConnectionEvent::Stderr(line) => shared.store.append(NewRecord::stderr(own, line)),
            ConnectionEvent::Ended(error) => {
                if let Some(lifetime) = self.lifetime.lock().unwrap().take() {
                    lifetime.end(match error {
                        _ if error.is_stopped() => None,
                        Error::Disconnected(cause) => Some(cause),
                        other => Some(format!("it {other}")),
                    });
                }
            }
        }
    }

    /// Runs a handshake, and logs how it went.
    pub(super) async fn log_start(
        &self,
        handshake: impl Future<Output = Result<Connected, Error>>,
    ) -> Result<Connected, Error> {
        let record = |name: &str| NewRecord {
            kind: "server",
            server: Some(self.server.clone()),
            name: Some(name.to_owned()),
            ..NewRecord::default()
        };
        let start = self.shared.store.span(NewRecord {
            failure: Some("its start was given up".to_owned()),
            ..record("start")
        });
        let connected = handshake.await;
        if connected.is_ok() {
            let lifetime = self.shared.store.span(NewRecord {
                parent: Some(start.trace().to_owned()),
                ..record("end")
            });
            *self.lifetime.lock().unwrap() = Some(lifetime);
        }
        start.end(connected.as_ref().err().map(|error| format!("it {error}")));
        connected
    }
}
