//! Jobs that wait for the next round of a 2026-07-28 request.

use std::sync::Arc;

use axum::http::StatusCode;
use mcpx_config::setting;
use mcpx_wire::{Json, Method, Object, Rule};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use super::tasks::{MAX_RUNNING, RUNNING_LIMIT};
use super::{Held, Waiting, sleep};
use crate::access::{Need, Thing};
use crate::context::Context;
use crate::failure::Failure;

/// Refuses a `requestState` that comes with another request than its own.
pub(super) const SAME_REQUEST: Rule = Rule("questions.state-bound");

/// What every round of one request has in common.
pub(crate) struct Retry {
    pub(crate) method: &'static Method,
    name: String,
    arguments: Option<Json>,
}

impl Retry {
    pub(crate) fn of(method: &'static Method, name: &str, params: &Object) -> Self {
        Self {
            method,
            name: name.to_owned(),
            arguments: params.raw("arguments").map(ToOwned::to_owned),
        }
    }

    /// The same however the arguments are ordered, spaced or escaped.
    fn digest(&self) -> [u8; 32] {
        let given = self.arguments.as_ref().map(|json| json.get());
        let given = given.filter(|text| *text != "null").unwrap_or("{}");
        // What is too deep or too odd for a `Value` must be spelt the same.
        let arguments = serde_json::from_str(given).map_or_else(
            |_| given.to_owned(),
            |mut value: Value| {
                value.sort_all_objects();
                value.to_string()
            },
        );
        let (method, name) = (self.method.name, &self.name);
        Sha256::digest(format!("{method} {name:?} {arguments}")).into()
    }
}

pub(super) struct Parked {
    job: Held,
    request: [u8; 32],
    /// Dropping it stops the timer.
    _expiry: oneshot::Sender<()>,
}

impl Waiting {
    /// Gives the `requestState` that resumes the job, once, within `elicit.ttl`.
    pub(crate) fn park(self: &Arc<Self>, job: Held, retry: &Retry) -> Result<String, Failure> {
        let request = retry.digest();
        let mut parked = self.parked.lock().unwrap();
        if RUNNING_LIMIT.refuses(parked.len() >= MAX_RUNNING) {
            let cause =
                format!("{MAX_RUNNING} calls wait for their next round, which is the limit");
            return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, cause));
        }
        job.listen(None, None);
        let ttl = job.caller.settings.get(setting::ELICIT_TTL).duration();
        let state = format!("{}{}", self.state_prefix, crate::random_token());
        let (_expiry, resumed) = oneshot::channel();
        parked.insert(
            state.clone(),
            Parked {
                job,
                request,
                _expiry,
            },
        );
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
        retry: &Retry,
        answer: impl FnOnce(&Held) -> Result<(), Failure>,
    ) -> Result<Held, Failure> {
        let presented = retry.digest();
        let mut parked = self.parked.lock().unwrap();
        let unknown = || {
            Failure::invalid("`requestState` is unknown, used or expired; make the request afresh")
        };
        let Parked { job, request, .. } = parked.get(state).ok_or_else(unknown)?;
        (context.permit(Need::Made(Thing::Round, job.caller.token.as_deref())))
            .map_err(|_| unknown())?;
        if SAME_REQUEST.refuses(*request != presented) {
            return Err(Failure::invalid(
                "`requestState` belongs to another request; a retry has the same method, name and arguments",
            ));
        }
        answer(job)?;
        Ok(parked.remove(state).ok_or_else(unknown)?.job)
    }
}
