//! Jobs that wait for the next round of a 2026-07-28 request.

use std::sync::Arc;

use mcpx_api::ErrorCode;
use mcpx_config::setting;
use mcpx_config::tokens::random_token;
use mcpx_wire::{Json, Method, Object, Rule, rule, to_json};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::tasks::{MAX_RUNNING, RUNNING_LIMIT};
use super::{JobGuard, Jobs};
use crate::access::{Owned, Permission};
use crate::context::Context;
use crate::failure::{Failure, Result};

/// Refuses a `requestState` that comes with another request than its own.
pub(super) const SAME_REQUEST: Rule = rule!("questions.state-bound");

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

    /// A digest that is the same however the arguments are ordered, spaced or escaped.
    fn digest(&self) -> [u8; 32] {
        let given = self.arguments.as_ref().map(|json| json.get());
        let given = given.filter(|text| *text != "null").unwrap_or("{}");
        // What is too deep or too odd for a `Value` must be spelt the same.
        let arguments = match serde_json::from_str::<Value>(given) {
            Ok(mut value) => {
                value.sort_all_objects();
                value.to_string()
            }
            Err(_) => given.to_owned(),
        };
        Sha256::digest(to_json(&(self.method.name, &self.name, arguments)).get()).into()
    }
}

pub(super) struct Parked {
    job: JobGuard,
    request: [u8; 32],
    _expiry: AbortOnDropHandle<()>,
}

impl Jobs {
    /// Gives the `requestState` that resumes the job, once, within `elicit.ttl`.
    pub(crate) fn park(self: &Arc<Self>, job: JobGuard, retry: &Retry) -> Result<String> {
        let request = retry.digest();
        let mut parked = self.parked.lock().unwrap();
        if RUNNING_LIMIT.refuses(parked.len() >= MAX_RUNNING) {
            let cause =
                format!("{MAX_RUNNING} calls wait for their next round, which is the limit");
            return Err(Failure::new(ErrorCode::Unavailable, cause));
        }
        job.listen(None, None);
        let ttl = job.caller.settings.get(setting::ELICIT_TTL).length();
        let state = format!("{}{}", self.state_prefix, random_token());
        let (jobs, key) = (self.clone(), state.clone());
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            sleep(ttl).await;
            jobs.parked.lock().unwrap().remove(&key);
        }));
        let entry = Parked {
            job,
            request,
            _expiry,
        };
        parked.insert(state.clone(), entry);
        Ok(state)
    }

    /// Whether a `requestState` is this daemon's. Any other is a server's.
    pub(crate) fn owns_state(&self, state: &str) -> bool {
        state.starts_with(&self.state_prefix)
    }

    /// Takes the parked job of a `requestState`. It stays parked unless `answer` succeeds.
    pub(crate) fn resume(
        &self,
        context: &Context,
        state: &str,
        retry: &Retry,
        answer: impl FnOnce(&JobGuard) -> Result<()>,
    ) -> Result<JobGuard> {
        let presented = retry.digest();
        let mut parked = self.parked.lock().unwrap();
        let unknown = || {
            Failure::invalid("`requestState` is unknown, used or expired; make the request afresh")
        };
        let Parked { job, request, .. } = parked.get(state).ok_or_else(unknown)?;
        let permission = Permission::MadeBy(Owned::Round, job.caller.token.as_deref());
        context.permit(permission).map_err(|_| unknown())?;
        if SAME_REQUEST.refuses(*request != presented) {
            let cause = "`requestState` belongs to another request; a retry has the same method, name and arguments";
            return Err(Failure::invalid(cause));
        }
        answer(job)?;
        Ok(parked.remove(state).ok_or_else(unknown)?.job)
    }
}
