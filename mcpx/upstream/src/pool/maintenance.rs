//! What a pool does unasked: it lets instances expire, and keeps `min` of them running.

use std::sync::Arc;
use std::time::Duration;

use mcpx_client::{Caller, Roots, RootsOwner};
use mcpx_config::{PoolScope, setting};
use mcpx_oauth::LoginId;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::member::Member;
use super::queue::Wait;
use super::{Pool, State};
use crate::spec::{InstanceSpec, Key};

/// How long a call-scoped instance that was started to list waits for the call that often follows.
const LINGER: Duration = Duration::from_secs(2);
/// How often to look for a holder that has gone, while another needs its place.
const WHILE_CROWDED: Duration = Duration::from_millis(50);

impl Pool {
    /// Expires and starts instances, and gives the time until that is due again.
    pub(crate) fn maintain(self: &Arc<Self>) -> Duration {
        let login = self.follow_login(&self.own);
        let (policy, is_crowded) = self.change(|state| {
            state.watched.retain(|_, wanted| !wanted.is_empty());
            let mut waits = state.queue.iter().map(|waiter| waiter.wait);
            let is_crowded = waits.any(|wait| wait == Some(Wait::Room));
            state.expire(is_crowded);
            (state.policy.clone(), is_crowded)
        });
        let limits = [policy.idle_timeout, policy.lease_ttl].into_iter();
        let pauses = limits.filter_map(|limit| Some(limit.duration()? / 4));
        let pauses = pauses.chain(is_crowded.then_some(WHILE_CROWDED));
        let pauses = pauses.chain(self.start_spares(login.as_ref()));
        pauses.min().unwrap_or(Duration::MAX)
    }

    /// Starts spares, or else says how long that must wait.
    fn start_spares(self: &Arc<Self>, login: Option<&LoginId>) -> Option<Duration> {
        loop {
            let mut state = self.state();
            if !state.lacks_instances() {
                return None;
            }
            if let Some(remaining) = self.own.health().backoff.remaining() {
                return Some(remaining);
            }
            let policy = state.policy.clone();
            let caller = Caller::new(policy.settings.clone(), None);
            let spec = InstanceSpec::of(&self.own, policy.scope, &caller, login.cloned());
            let starting = self.reserve(&mut state, &spec, false);
            drop(state);
            let by_default = || policy.settings.get(setting::POOL_START_TIMEOUT);
            let limit = policy.config.start_timeout.unwrap_or_else(by_default);
            // Its status reports a failure.
            tokio::spawn(async move { starting.run(&caller, limit, |_, _| ()).await });
        }
    }
}

impl State {
    fn kept(&self) -> usize {
        let members = self.members.iter();
        members.filter(|member| member.is_kept()).count()
    }

    /// Whether a spare should be started. A waiter has the first right to a free place.
    fn lacks_instances(&self) -> bool {
        let policy = &self.policy;
        let is_usable = !policy.config.disabled && policy.config.launch.is_ok();
        let mut waits = self.queue.iter().map(|waiter| waiter.wait);
        let has_room = self.members.len() < policy.max
            && !self.members.iter().any(Member::is_ending)
            && waits.all(|wait| wait == Some(Wait::Turn));
        is_usable && !self.is_superseded && has_room && self.kept() < policy.min
    }

    fn expire(&mut self, is_crowded: bool) {
        let (policy, mut kept) = (self.policy.clone(), self.kept());
        let mut unused: Vec<_> = self.members.iter_mut().collect();
        unused.retain(|member| member.is_unused());
        // Spares go first, since they hold no state.
        unused.sort_by_key(|member| (member.key.is_some(), member.used));
        for member in unused {
            let (idle, is_watched) = (member.used.elapsed(), !member.wanted.is_empty());
            let session = member.session.as_ref();
            let is_silent = session.is_some_and(|own| own.has_been_idle_for(policy.lease_ttl));
            let owner = member.roots().and_then(Roots::owner);
            let is_for_one_request = matches!(owner, Some(RootsOwner::Request(_))) && !is_watched;
            let is_abandoned = match member.key {
                Some(Key::Pid(pid)) => has_exited(pid),
                _ if is_for_one_request => idle >= LINGER,
                _ => is_silent && (is_crowded || !is_watched),
            };
            let has_lingered = policy.scope == PoolScope::Call && idle >= LINGER;
            let is_surplus = member.key.is_none() && (kept > policy.max || has_lingered);
            let is_idle = !is_watched && policy.idle_timeout.is_reached_by(idle);
            if is_abandoned {
                member.stop("its holder has gone");
            } else if kept > policy.min && (is_idle || is_surplus) {
                member.stop("idle");
            }
            kept -= usize::from(member.is_stopped);
        }
    }
}

fn has_exited(pid: u32) -> bool {
    let pid = pid.try_into().ok().and_then(Pid::from_raw);
    pid.is_none_or(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}
