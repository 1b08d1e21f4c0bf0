//! One launch of a server. Callers whose variables or projects differ have different ones.
//!
//! All that follows from a launch is kept here, so that one caller's key, lists or failure never
//! reach another. The pool holds the instances of all, under one `max`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

use mcpx_config::{Launch, Server};
use mcpx_wire::Rule;

use super::backoff::Backoff;
use super::{Failure, Pool};
use crate::auth::Authorizer;
use crate::secrets::Secrets;
use crate::shelves::Shelves;
use crate::{Error, List, Pools};

/// Gives callers whose variables make another launch instances of their own.
pub(crate) const OWN_LAUNCH: Rule = Rule("env.own-instance");

pub(crate) struct Variant {
    pub(crate) config: Server,
    /// The same for the same callers across an edit of the entry, whose watches then carry over.
    pub(crate) callers: u64,
    pub(super) shelves: Arc<Shelves>,
    pub(super) secrets: Secrets,
    /// A remote server has one.
    pub(super) authorizer: Option<Result<Authorizer, Error>>,
    /// Who was logged in at the last look, once there has been one.
    pub(super) login: Mutex<Option<Option<String>>>,
    /// Whether an instance has ever asked for roots.
    pub(crate) asks_for_roots: Arc<AtomicBool>,
    health: Mutex<Health>,
}

#[derive(Default)]
pub(crate) struct Health {
    pub(super) backoff: Backoff,
    /// Of the last start.
    pub(crate) failure: Option<Failure>,
    pub(crate) slow_failures: [Option<Failure>; List::ALL.len()],
}

impl Variant {
    pub(super) fn new(shared: &Pools, config: &Server) -> Arc<Self> {
        let launch = config.launch.as_ref().ok();
        let secrets = launch.map(|it| Secrets::of(it, &config.variables));
        let secrets = (secrets.unwrap_or_default()).kept_from(&shared.store, &config.namespace);
        let authorizer = match launch {
            Some(Launch::Remote(remote)) => {
                Some(Authorizer::new(remote, &shared.logins, secrets.clone()))
            }
            _ => None,
        };
        let mut callers = DefaultHasher::new();
        if config.depends_on_caller {
            let directory = launch.and_then(Launch::program).map(|it| &it.cwd);
            (&config.variables, directory).hash(&mut callers);
        }
        Arc::new(Self {
            config: config.clone(),
            callers: callers.finish(),
            shelves: Arc::new(Shelves::of(config, shared.schemas.clone())),
            secrets,
            authorizer,
            login: Mutex::default(),
            asks_for_roots: Arc::default(),
            health: Mutex::default(),
        })
    }

    pub(crate) fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap()
    }
}

impl Pool {
    /// The variant for an entry as some caller reads it.
    pub(crate) fn variant(&self, config: &Server) -> Arc<Variant> {
        let mut known = self.variants.lock().unwrap();
        known.retain(|variant| variant.strong_count() > 0);
        let mut live = known.iter().filter_map(std::sync::Weak::upgrade);
        let same = live.find(|it| !OWN_LAUNCH.refuses(it.config.launch != config.launch));
        same.unwrap_or_else(|| {
            let variant = Variant::new(&self.shared, config);
            known.push(Arc::downgrade(&variant));
            variant
        })
    }
}
