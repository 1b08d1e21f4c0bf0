//! One launch of a server. Callers whose variables or projects differ have different ones.
//!
//! All that follows from a launch is kept here, so that one caller's key, lists or failure never
//! reach another. The pool holds the instances of all, under one `max`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

use mcpx_client::Error;
use mcpx_config::{Launch, Server};
use mcpx_oauth::{Authorizer, LoginId};
use mcpx_secrets::Secrets;

use crate::health::Health;
use crate::schema_cache::SchemaCache;
use crate::shared::Shared;

pub(crate) struct Variant {
    pub(crate) config: Server,
    /// A hash that is the same for the same callers across an edit of the entry, whose watches then
    /// carry over.
    pub(crate) callers: u64,
    pub(crate) schema_cache: Arc<SchemaCache>,
    pub(crate) secrets: Secrets,
    /// The credentials, if the server is remote.
    pub(crate) authorizer: Option<Result<Authorizer, Error>>,
    /// Who was logged in at the last look, once there has been one.
    pub(crate) login: Mutex<Option<Option<LoginId>>>,
    /// Whether an instance has ever asked for roots.
    pub(crate) asks_for_roots: Arc<AtomicBool>,
    health: Mutex<Health>,
}

impl Variant {
    pub(crate) fn new(shared: &Shared, config: &Server) -> Arc<Self> {
        let launch = config.launch.as_ref().ok();
        let secrets = launch.map(|launch| Secrets::of(launch, &config.variables));
        let secrets = secrets.unwrap_or_default();
        let secrets = secrets.with_log(&shared.store, &config.namespace);
        let logins = &shared.state.logins();
        let authorizer = match launch {
            Some(Launch::Remote(remote)) => Some(Authorizer::new(remote, logins, secrets.clone())),
            _ => None,
        };
        let mut callers = DefaultHasher::new();
        if config.depends_on_caller {
            let directory = launch.and_then(Launch::program).map(|program| &program.cwd);
            (&config.variables, directory).hash(&mut callers);
        }
        Arc::new(Self {
            config: config.clone(),
            callers: callers.finish(),
            schema_cache: Arc::new(SchemaCache::of(config, shared.schemas.clone())),
            secrets,
            authorizer: authorizer.map(|made| made.map_err(Error::from)),
            login: Mutex::default(),
            asks_for_roots: Arc::default(),
            health: Mutex::default(),
        })
    }

    pub(crate) fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap()
    }
}
