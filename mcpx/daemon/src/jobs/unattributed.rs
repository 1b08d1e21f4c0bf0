//! Questions that a legacy server pushes without saying which call they are about.

use std::sync::Arc;

use mcpx_api::ErrorCode;
use mcpx_config::{Settings, setting};
use mcpx_upstream::{Ask, Busy};
use mcpx_wire::{Rule, rule};

use super::{Job, Jobs, Responder};
use crate::failure::{Failure, Result};

/// Refuses a call, prompt or read while `daemon.maxCalls` are in flight.
pub(super) const CALL_LIMIT: Rule = rule!("calls.running-limit");
/// Makes no guess at whose a question is while a token has a call at its server.
pub(super) const NO_GUESS_FOR_TOKENS: Rule = rule!("auth.no-guessed-questions");

/// Counts a job as being at a server while it lives.
pub(crate) struct InFlight<'a>(&'a Jobs, u64);

/// Each request in flight with its server's namespace, by a number that rises.
pub(super) type Requests = std::collections::BTreeMap<u64, (String, Arc<Job>)>;

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.requests.lock().unwrap().remove(&self.1);
    }
}

impl Job {
    pub(crate) fn at_server(self: &Arc<Self>, namespace: &str) -> Result<InFlight<'_>> {
        let limit = self.caller.settings.get(setting::DAEMON_MAX_CALLS);
        let mut requests = self.jobs.requests.lock().unwrap();
        if CALL_LIMIT.refuses(requests.len() >= limit as usize) {
            let cause = format!("too many calls are in flight (daemon.maxCalls is {limit})");
            return Err(Failure::new(ErrorCode::RateLimited, cause));
        }
        let number = requests.last_key_value().map_or(0, |(last, _)| last + 1);
        requests.insert(number, (namespace.to_owned(), self.clone()));
        Ok(InFlight(&self.jobs, number))
    }
}

impl Jobs {
    /// The latest call to this server that has no question yet. The guess is made only among calls
    /// whose questions go to the queue anyway, and that are all the owner's, so a wrong one shows
    /// nobody what is another's.
    fn likeliest_asker(&self, server: &str) -> Option<Arc<Job>> {
        let requests = self.requests.lock().unwrap();
        let at_server = requests.values().filter(|(own, _)| own == server);
        let mut jobs: Vec<_> = at_server.map(|(_, job)| job.clone()).collect();
        drop(requests);
        if NO_GUESS_FOR_TOKENS.refuses(jobs.iter().any(|job| job.caller.token.is_some())) {
            return None;
        }
        jobs.retain(|job| !job.has_stopped());
        let is_safe = jobs.iter().all(|job| job.responder == Responder::Queue);
        jobs.pop().filter(|_| is_safe)
    }

    /// Gives a question to the call that most likely asked it, or else to the queue.
    pub(crate) fn attribute(
        self: &Arc<Self>,
        ask: Ask,
        settings: impl FnOnce() -> Settings,
        busy: Busy,
    ) {
        if let Some(job) = self.likeliest_asker(&ask.server) {
            return job.ask(ask);
        }
        let ttl = settings().get(setting::ELICIT_TTL).duration();
        self.hold(ask, None, true, ttl, Some(busy));
    }
}
