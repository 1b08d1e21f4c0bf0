//! Decides what each waiter may do next. None overtakes an earlier one that wants the same thing.

use mcpx_client::List;
use mcpx_config::PoolScope;
use mcpx_wire::{Rule, rule};

use super::State;
use super::member::{InstanceId, Member};
use crate::spec::{InstanceSpec, Key};

/// Starts no more instances of a server than its `max`.
pub(crate) const INSTANCE_LIMIT: Rule = rule!("pool.instance-limit");
/// Has calls take turns on an exclusive instance.
pub(crate) const ONE_AT_A_TIME: Rule = rule!("pool.one-at-a-time");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Call,
    Watch,
    /// To read a list, or just the handshake, which leaves no state behind.
    Inspect(Option<List>),
}

impl Purpose {
    /// Whether the instance becomes the caller's. Otherwise it stays a spare.
    pub(super) fn claims(self, spec: &InstanceSpec) -> bool {
        // The daemon lists from no directory, and must not take the place of one.
        let is_stray = spec.key == Key::Global && spec.scope != PoolScope::Global;
        !matches!(self, Self::Inspect(_)) || !(spec.key.is_personal() || is_stray)
    }
}

pub(super) struct Waiter {
    pub(super) id: u64,
    pub(super) spec: InstanceSpec,
    pub(super) purpose: Purpose,
    pub(super) wait: Option<Wait>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wait {
    /// For a start that another has begun.
    Start,
    /// For a process to end, since many servers cannot run beside a copy of themselves.
    Exit,
    /// For the pool to fall below `max`.
    Room,
    /// For the calls ahead on an exclusive instance.
    Turn,
    Backoff,
}

pub(super) enum Step {
    Use(InstanceId),
    /// Use another's instance, only to inspect it.
    Borrow(InstanceId),
    /// Stop this one, which does not suit and is nobody's, to make room.
    Evict(InstanceId),
    Start,
    Wait(Wait),
}

impl State {
    pub(super) fn next_step(&self, id: u64, spec: &InstanceSpec, purpose: Purpose) -> Step {
        let earlier = || self.queue.iter().take_while(|waiter| waiter.id != id);
        let is_rival =
            |waiter: &Waiter| waiter.purpose == Purpose::Call && waiter.spec.competes_with(spec);
        let takes_turns = self.policy.is_exclusive && purpose == Purpose::Call;
        let is_taken = |calls: usize| calls > 0 || earlier().any(is_rival);
        let in_turn = |calls, step| match ONE_AT_A_TIME.refuses(takes_turns && is_taken(calls)) {
            true => Step::Wait(Wait::Turn),
            false => step,
        };
        let take = |member: &Member| in_turn(member.calls, Step::Use(member.id));
        if let Some(member) = self.own(spec) {
            return take(member);
        }

        let fitting = || self.members.iter().filter(|member| member.is_for(spec));
        let own = || fitting().filter(|member| member.key.as_ref() == Some(&spec.key));
        let spares = || fitting().filter(|member| member.key.is_none());
        if own().any(Member::is_starting) {
            return Step::Wait(Wait::Start);
        }
        let is_behind = earlier().any(|waiter| waiter.wait == Some(Wait::Room));
        let watched = self.watched.get(&spec.watchers());
        let is_watched = watched.is_some_and(|uris| !uris.is_empty());
        // A spare knows of no watch.
        if !(purpose.claims(spec) && (is_behind || is_watched)) {
            if let Some(spare) = spares().find(|spare| spare.suits(spec)) {
                return take(spare);
            }
            if spares().any(|spare| spare.is_starting() && spare.setup == spec.setup) {
                return Step::Wait(Wait::Start);
            }
        }
        let is_leaving = |member: &Member| member.is_ending() && member.setup == spec.setup;
        if own().chain(spares()).any(is_leaving) {
            return Step::Wait(Wait::Exit);
        }
        if !INSTANCE_LIMIT.refuses(is_behind || self.members.len() >= self.policy.max) {
            return in_turn(0, Step::Start);
        }

        // Better to go without sampling than without the server.
        let running = own().find(|member| member.serving().is_some());
        if let Some(member) = running.filter(|_| spec.setup.era.is_none()) {
            return take(member);
        }
        if let Some(member) = fitting().find(|member| can_lend(member, purpose)) {
            return Step::Borrow(member.id);
        }
        let unused = self.members.iter().filter(|member| member.is_unused());
        let evictable = unused.filter(|member| can_be_evicted(member, spec));
        match evictable.min_by_key(|member| (member.key.is_some(), member.used)) {
            Some(spare) if !is_behind && !self.members.iter().any(Member::is_ending) => {
                Step::Evict(spare.id)
            }
            _ => Step::Wait(Wait::Room),
        }
    }
}

/// Whether a member may be stopped to make room. A spare may, and so may a `global` instance for
/// other variables, or for other roots, which would otherwise hold its place until it has been idle
/// for long. One that is watched may not.
fn can_be_evicted(member: &Member, spec: &InstanceSpec) -> bool {
    let is_anothers =
        |key: &Key| *key == Key::Global && !member.is_for(spec) && member.wanted.is_empty();
    member.key.as_ref().is_none_or(is_anothers)
}

/// Whether another caller may inspect it: what it would show must be the server's, and not its
/// holder's.
fn can_lend(member: &Member, purpose: Purpose) -> bool {
    let (Purpose::Inspect(list), Some(instance)) = (purpose, member.serving()) else {
        return false;
    };
    list.is_none_or(|list| member.cache.is_unchanged(list) && !instance.is_data(list))
}
