//! The description of the instance that a caller needs, by which the pool finds or starts one.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use mcpx_client::{Caller, Era, Instance, RootsOwner, SessionKey, capabilities};
use mcpx_config::{Launch, Location, PoolScope, Protocol};
use mcpx_oauth::LoginId;
use mcpx_wire::to_json;

use crate::setup::Setup;
use crate::variant::Variant;

static CALLS: AtomicU64 = AtomicU64::new(1);

/// The owner of an instance, within its pool's scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Global,
    Directory(PathBuf),
    Session(SessionKey),
    Pid(u32),
    Call(u64),
}

/// The instance that a caller needs.
#[derive(Clone)]
pub(crate) struct InstanceSpec {
    pub(crate) scope: PoolScope,
    pub(crate) key: Key,
    pub(crate) setup: Setup,
    pub(crate) variant: Arc<Variant>,
    pub(crate) roots: RootsOwner,
}

impl Key {
    /// A caller's key in a scope. One that lacks its scope's key gets a narrower one, so that
    /// strangers share no state.
    fn of(scope: PoolScope, caller: &Caller) -> Self {
        let origin = &caller.origin;
        let call = || Self::Call(CALLS.fetch_add(1, Ordering::Relaxed));
        let named = |name: &str| Self::Session(caller.pool_session(name));
        // A token's process and directory may well be on another machine.
        let program = || {
            origin.pid.map(|pid| match caller.tenant() {
                Some(_) => named(&format!("pid:{pid}")),
                None => Self::Pid(pid),
            })
        };
        let session = || caller.session.as_deref().map(named);
        let parent = || origin.parent_session.as_deref().map(named);
        let directory = |root: fn(&Location) -> &PathBuf| match caller.location() {
            _ if caller.tenant().is_some() => named(""),
            Some(location) => Self::Directory(root(location).clone()),
            None => Self::Global,
        };
        match scope {
            PoolScope::Global => Self::Global,
            PoolScope::Repo => directory(|location| &location.repository),
            PoolScope::Worktree => directory(|location| &location.worktree),
            PoolScope::Cwd => directory(|location| &location.directory),
            PoolScope::Session => session().or_else(program).unwrap_or_else(call),
            PoolScope::ParentSession => {
                parent().unwrap_or_else(|| Self::of(PoolScope::Session, caller))
            }
            PoolScope::Pid => program().or_else(session).unwrap_or_else(call),
            PoolScope::Call => call(),
        }
    }

    /// Whether it stands for one caller, whose state is then its own.
    pub(crate) fn is_personal(&self) -> bool {
        !matches!(self, Self::Global | Self::Directory(_))
    }

    pub(crate) fn label(&self, scope: PoolScope) -> String {
        match self {
            Self::Global => "global".to_owned(),
            Self::Directory(path) => format!("{}:{}", scope.name(), path.display()),
            Self::Session(name) => format!("session:{name}"),
            Self::Pid(pid) => format!("pid:{pid}"),
            Self::Call(number) => format!("call:{number}"),
        }
    }
}

impl InstanceSpec {
    pub(crate) fn of(
        variant: &Arc<Variant>,
        scope: PoolScope,
        caller: &Caller,
        login: Option<LoginId>,
    ) -> Self {
        let (config, key) = (&variant.config, Key::of(scope, caller));
        let directory = match (&key, config.launch.as_ref().map(Launch::program)) {
            (Key::Directory(path), Ok(Some(program))) if !config.has_cwd => {
                (*path != program.cwd).then(|| path.clone())
            }
            _ => None,
        };
        let (era, capabilities) = match config.protocol {
            Protocol::Follow => {
                let followed = to_json(&capabilities::followed(caller));
                (Some(Era::of(caller.revision)), Some(followed))
            }
            _ if caller.capabilities.raw("sampling").is_none() => (None, None),
            _ => (None, capabilities::questions(caller).take("sampling")),
        };
        let setup = Setup {
            directory,
            era,
            login,
            root: None,
            capabilities: capabilities.map(|json| json.get().to_owned()),
        };
        Self {
            scope,
            key,
            setup,
            variant: variant.clone(),
            roots: caller.roots_owner(),
        }
    }

    /// The key of the callers whose subscriptions its instance follows.
    pub(crate) fn watchers(&self) -> (Key, u64) {
        (self.key.clone(), self.variant.callers)
    }

    /// Whether an instance that was set up so will do. A modern one is told capabilities afresh
    /// with each request.
    pub(crate) fn accepts(&self, setup: &Setup, instance: &Instance) -> bool {
        let own = &self.setup;
        let is_enough = own.capabilities.is_none() || instance.connection.revision().is_modern();
        let is_alike = own.directory == setup.directory && own.login == setup.login;
        own == setup || (own.era.is_none() && is_alike && is_enough)
    }

    /// Whether the two may end up on one instance.
    pub(crate) fn competes_with(&self, other: &Self) -> bool {
        self.key == other.key
            && Arc::ptr_eq(&self.variant, &other.variant)
            && (self.setup.era.is_none() || self.setup == other.setup)
    }
}
