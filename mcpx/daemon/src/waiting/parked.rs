//! Jobs that wait for the next round of a 2026-07-28 request.

use std::sync::Arc;

use axum::http::StatusCode;
use mcpx_config::setting;
use mcpx_wire::{Method, Rule};
use tokio::sync::oneshot;

use super::tasks::{MAX_RUNNING, RUNNING_LIMIT};
use super::{Held, Waiting, sleep};
use crate::access::{Need, Thing};
use crate::context::Context;
use crate::failure::Failure;

pub(super) const SAME_REQUEST: Rule = Rule("questions.state-bound");

pub(super) struct Parked {
    job: Held,
    /// Dropping it stops the timer.
    _expiry: oneshot::Sender<()>,
}

impl Waiting {
    /// Gives the `requestState` that resumes the job, once, within `elicit.ttl`.
    pub(crate) fn park(self: &Arc<Self>, job: Held) -> Result<String, Failure> {
        let mut parked = self.parked.lock().unwrap();
        if RUNNING_LIMIT.refuses(parked.len() >= MAX_RUNNING) {
            let cause =
                format!("{MAX_RUNNING} calls wait for their next round, which is the limit");
            return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, cause));
        }
        job.listen(None, None);
        let ttl = job.caller.settings.limit(setting::ELICIT_TTL).duration();
        let state = format!("{}{}", self.state_prefix, crate::random_token());
        let (_expiry, resumed) = oneshot::channel();
        parked.insert(state.clone(), Parked { job, _expiry });
        let (waiting, key) = (self.clone(), state.clone());
        tokio::spawn(async move {
            tokio::select! {
                _ = resumed => {}
                () = sleep(ttl) => drop(waiting.parked.lock().unwrap().remove(&key)),
            }
        });
        Ok(state)
    }

    /// Any other `requestState` is a server's.
    pub(crate) fn owns_state(&self, state: &str) -> bool {
        state.starts_with(&self.state_prefix)
    }

    /// The job stays parked unless `answer` succeeds.
    pub(crate) fn resume(
        &self,
        context: &Context,
        state: &str,
        method: &Method,
        name: &str,
        answer: impl FnOnce(&Held) -> Result<(), Failure>,
    ) -> Result<Held, Failure> {
        let mut parked = self.parked.lock().unwrap();
        let unknown = || {
            Failure::invalid("`requestState` is unknown, used or expired; make the request afresh")
        };
        let job = &parked.get(state).ok_or_else(unknown)?.job;
        (context.permit(Need::Made(Thing::Round, job.caller.token.as_deref())))
            .map_err(|_| unknown())?;
        if SAME_REQUEST.refuses(job.subject.method != method || job.subject.name != name) {
            return Err(Failure::invalid(
                "`requestState` belongs to another request",
            ));
        }
        answer(job)?;
        Ok(parked.remove(state).ok_or_else(unknown)?.job)
    }
}
