//! The roots that an instance was told, and whose they are.
//!
//! A server keeps the roots that it was told, so an instance that has asked for them serves only
//! callers with those roots from then on. One that never asks is shared as before.

use std::path::PathBuf;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mcpx_config::Location;
use mcpx_config::own_variable::home_dir;
use mcpx_wire::{Object, Rule, method, rule};
use percent_encoding::percent_decode_str;
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use crate::caller::{Caller, Event, SessionKey};

/// Keeps an instance that has been told roots from callers with other roots.
pub(crate) const OWN_ROOTS: Rule = rule!("roots.own-instance");
/// Gives no server the home directory, or one that holds it, as a caller's root.
pub(crate) const NO_HOME: Rule = rule!("roots.no-home");
/// A root that a host names reaches no server if its path climbs with `..`.
pub(crate) const NO_TRAVERSAL: Rule = rule!("roots.no-traversal");
/// A caller's directory is a root only for as long as it exists.
pub(crate) const STILL_THERE: Rule = rule!("roots.still-there");

/// How long a call waits for a host to name its roots.
const ANSWER_WAIT: Duration = Duration::from_secs(5);
/// How long a call waits after roots were sent. A server takes in its roots in the background, and
/// MCP has no way to say that it has.
const ROOTS_DELAY: Duration = Duration::from_millis(100);

/// The owner of some roots. It is equal for callers that are known to have the same roots.
#[derive(Clone)]
pub enum RootsOwner {
    /// A caller with no roots of its own has its worktree, if any.
    Directory(Option<PathBuf>),
    Host(mpsc::Sender<Event>),
    /// A host with no MCP session, known by the name that it gives.
    Named(SessionKey),
    /// A host that is known for one request.
    Request(u64),
}

impl PartialEq for RootsOwner {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Directory(own), Self::Directory(other)) => own == other,
            (Self::Host(own), Self::Host(other)) => own.same_channel(other),
            (Self::Named(own), Self::Named(other)) => own == other,
            (Self::Request(own), Self::Request(other)) => own == other,
            _ => false,
        }
    }
}

impl Caller {
    pub fn has_roots(&self) -> bool {
        self.capabilities.raw("roots").is_some() && method::ROOTS_LIST.is_in(self.revision)
    }

    pub fn roots_owner(&self) -> RootsOwner {
        match (&self.session_events, &self.session) {
            _ if !self.has_roots() => RootsOwner::Directory(self.root()),
            (Some(events), _) => RootsOwner::Host(events.clone()),
            (None, Some(name)) => RootsOwner::Named(self.pool_session(name)),
            (None, None) => RootsOwner::Request(self.id),
        }
    }

    /// The answer to `roots/list` for a caller that cannot be asked.
    pub fn directory_roots(&self) -> Object {
        let root = self.root().and_then(|path| {
            let name = path.file_name()?.to_string_lossy();
            Some(json!({ "uri": Url::from_file_path(&path).ok()?.as_str(), "name": name }))
        });
        Object::new().with("roots", root.as_slice())
    }

    /// The caller's worktree, if it may be a root. Roots replace what a server was configured to
    /// serve. A desktop starts hosts in `/` or at home, which must not open all of that.
    pub(crate) fn root(&self) -> Option<PathBuf> {
        let is_there = |location: &&Location| !STILL_THERE.refuses(!location.exists);
        let worktree = &self.location().filter(is_there)?.worktree;
        let holds_home = home_dir().is_some_and(|home| home.starts_with(worktree));
        (!NO_HOME.refuses(holds_home)).then(|| worktree.clone())
    }
}

/// Whether a server could read a part of this URI as `..`. Some decode a path before they split
/// it, take a backslash for a slash, or drop tabs and line breaks.
pub(crate) fn has_traversal(uri: &str) -> bool {
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    let plain = decoded.replace(|c: char| c.is_ascii_control(), "");
    let mut parts = plain.trim_end().split(['/', '\\', ':', '?', '#']);
    parts.any(|part| part == "..")
}

/// One instance's roots.
pub struct Roots {
    state: watch::Sender<State>,
    /// Whether any instance of the launch has asked for roots.
    are_asked_for: Arc<AtomicBool>,
}

struct State {
    /// Who answers a request that belongs to no call: at first, whoever started the instance.
    caller: Caller,
    /// That caller's request, for as long as it lasts.
    events: Option<mpsc::WeakSender<Event>>,
    /// The owners whose roots the server has been told.
    owners: Vec<RootsOwner>,
    /// Whether it has asked for roots that nobody could name, so that it takes no new call.
    is_unusable: bool,
    /// Whether it was refused its roots before its first call.
    was_refused: bool,
    has_had_call: bool,
    unanswered: usize,
    settled_at: Option<Instant>,
}

/// A request for roots that belongs to no call. Calls wait while it lives.
pub(crate) struct Request(Arc<Roots>);

impl Roots {
    pub fn new(starter: &Caller, are_asked_for: Arc<AtomicBool>) -> Arc<Self> {
        let state = watch::Sender::new(State {
            caller: starter.without_events(),
            events: starter.events.as_ref().map(mpsc::Sender::downgrade),
            owners: Vec::new(),
            is_unusable: false,
            was_refused: false,
            has_had_call: false,
            unanswered: 0,
            settled_at: None,
        });
        Arc::new(Self {
            state,
            are_asked_for,
        })
    }

    pub fn serve(&self, owner: &RootsOwner) -> bool {
        let state = self.state.borrow();
        !OWN_ROOTS.refuses(state.is_unusable || state.owners.iter().any(|told| told != owner))
    }

    pub fn owner(&self) -> Option<RootsOwner> {
        self.state.borrow().owners.first().cloned()
    }

    /// Whether nobody is left whom the instance may serve.
    pub fn are_abandoned(&self) -> bool {
        let state = self.state.borrow();
        match &state.owners[..] {
            _ if state.is_unusable => true,
            [RootsOwner::Host(events)] => events.is_closed(),
            owners => owners.len() > 1,
        }
    }

    /// Notes that the server is about to be told this caller's roots.
    pub fn bind_to(&self, caller: &Caller) {
        self.are_asked_for.store(true, Ordering::Relaxed);
        let owner = caller.roots_owner();
        // Any caller with that directory gives the same answer.
        if !caller.has_roots() && self.state.borrow().owners == slice::from_ref(&owner) {
            return;
        }
        self.state.send_modify(|state| {
            if !state.owners.contains(&owner) {
                state.owners.push(owner);
            }
            if state.caller.id != caller.id || caller.events.is_some() {
                state.events = caller.events.as_ref().map(mpsc::Sender::downgrade);
                state.caller = caller.without_events();
            }
        });
    }

    /// Begins a request for roots. Gives `None` if it may be for any of these callers, whose roots
    /// differ. The instance then ends, and later ones of its launch are one caller's from their
    /// first call.
    pub(crate) fn request<'a>(
        self: &Arc<Self>,
        mut callers: impl Iterator<Item = &'a Caller>,
    ) -> Option<Request> {
        let first = callers.next();
        if first.is_some_and(|one| callers.any(|other| one.roots_owner() != other.roots_owner())) {
            self.are_asked_for.store(true, Ordering::Relaxed);
            self.state.send_modify(|state| state.is_unusable = true);
            return None;
        }
        let usual = || self.state.borrow().caller.clone();
        self.bind_to(&first.cloned().unwrap_or_else(usual));
        self.state.send_modify(|state| state.unanswered += 1);
        Some(Request(self.clone()))
    }

    /// Notes that a call is about to be sent, unless the server was refused its roots as it started
    /// and `may_restart`. The instance then ends, so that the next one asks again.
    pub fn begin_call(&self, may_restart: bool) -> bool {
        let mut is_fit = true;
        self.state.send_if_modified(|state| {
            is_fit = state.has_had_call || !state.was_refused || !may_restart;
            state.is_unusable |= !is_fit;
            !std::mem::replace(&mut state.has_had_call, true)
        });
        is_fit
    }

    /// Returns once the server has had the roots that it asked for, and a moment to take them in.
    pub async fn until_settled(&self) {
        if self.state.borrow().unanswered > 0 {
            let mut changes = self.state.subscribe();
            let _ = timeout(ANSWER_WAIT, changes.wait_for(|state| state.unanswered == 0)).await;
        }
        let settled_at = self.state.borrow().settled_at;
        if let Some(time) = settled_at.filter(|time| *time > Instant::now()) {
            sleep_until(time).await;
        }
    }
}

impl Request {
    /// The channels to the host that has the roots, the surest first.
    pub(crate) fn channels(&self) -> Vec<mpsc::Sender<Event>> {
        let state = self.0.state.borrow();
        let request = state.events.as_ref().and_then(mpsc::WeakSender::upgrade);
        let session = state.caller.session_events.clone();
        let all = request.into_iter().chain(session);
        all.filter(|_| state.caller.has_roots()).collect()
    }

    pub(crate) fn note_refusal(&self) {
        self.0.state.send_modify(|state| state.was_refused = true);
    }

    pub(crate) fn directory_roots(&self) -> Object {
        self.0.state.borrow().caller.directory_roots()
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| {
            state.unanswered -= 1;
            state.settled_at = Some(Instant::now() + ROOTS_DELAY);
        });
    }
}
