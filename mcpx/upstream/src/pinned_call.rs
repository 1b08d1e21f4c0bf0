//! A request to a server, on an instance that it leases.

use mcpx_client::{Call, Caller, Error, Instance, List};
use mcpx_config::Launch;
use mcpx_wire::{Method, Object, RpcError, content, method};

use crate::pool::{Lease, Purpose};
use crate::upstream::Upstream;

const CALL_AGAIN: &str = "it can ask its questions only in an older revision of MCP, which it gets \
                          from now on; this call may have run in part, so repeat it if that is safe";

/// One call, which has the same instance for all its rounds.
pub struct PinnedCall<'a> {
    upstream: &'a Upstream,
    lease: Option<Lease>,
}

impl PinnedCall<'_> {
    pub async fn request(
        &mut self,
        method: &Method,
        params: Object,
        caller: &Caller,
    ) -> Result<Object, Error> {
        let is_call = *method == method::TOOLS_CALL;
        let name = params.text("name").unwrap_or_default();
        if is_call && self.upstream.hides(List::Tools, &name) {
            return Err(Error::Config(format!("its config leaves out `{name}`")));
        }
        // Only a server over HTTP refuses a request in a way that shows that it has not run.
        if !matches!(self.upstream.require_launch(caller)?, Launch::Remote(_)) {
            return self.attempt(method, params, caller).await;
        }
        match self.attempt(method, params.clone(), caller).await {
            Err(Error::SessionLost) => self.attempt(method, params, caller).await,
            outcome => outcome,
        }
    }

    async fn attempt(
        &mut self,
        method: &Method,
        params: Object,
        caller: &Caller,
    ) -> Result<Object, Error> {
        let held = self.lease.take();
        let lease = match held.filter(|lease| lease.instance.connection.is_open()) {
            Some(lease) => lease,
            None => self.upstream.lease_for(method, caller).await?,
        };
        let lease = self.lease.insert(lease);
        let instance = &lease.instance;
        let copy = instance.has_left_modern_era().then(|| params.clone());
        let outcome = self.upstream.call(instance, method, params, caller).await;
        let outcome = outcome.inspect(|_| lease.note_answer());
        if !(instance.needs_other_era(&outcome) && lease.switch_era()) {
            return outcome;
        }
        self.lease = None;
        // Only a call that ended in a round is made to be sent again.
        let Some(params) = copy else {
            return with_advice(outcome);
        };
        let lease = Box::pin(self.upstream.lease_for(method, caller)).await?;
        let instance = &self.lease.insert(lease).instance;
        Box::pin(self.upstream.call(instance, method, params, caller)).await
    }
}

/// The failure of a call that could not ask its question, with what to do about it.
fn with_advice(outcome: Result<Object, Error>) -> Result<Object, Error> {
    let result = outcome.map_err(|_| Error::Disconnected(CALL_AGAIN.to_owned()))?;
    let mut blocks = content::blocks(&result);
    blocks.push(content::text_block(&format!("mcpx: {CALL_AGAIN}")));
    Ok(result.with("content", &blocks))
}

impl Upstream {
    pub fn pinned_call(&self) -> PinnedCall<'_> {
        PinnedCall {
            upstream: self,
            lease: None,
        }
    }

    pub async fn request(
        &self,
        method: &Method,
        params: Object,
        caller: &Caller,
    ) -> Result<Object, Error> {
        self.pinned_call().request(method, params, caller).await
    }

    /// An instance that is ready for this caller's request: with no roots, or with the caller's.
    async fn lease_for(&self, method: &Method, caller: &Caller) -> Result<Lease, Error> {
        let mut may_restart = true;
        loop {
            let lease = self.lease(caller, Purpose::Call).await?;
            if *method == method::TOOLS_CALL {
                self.renew_cache(&lease.instance, caller).await;
            }
            if lease.instance.prefers_handshake() && lease.switch_era() {
                continue;
            }
            let roots = lease.instance.roots();
            if !roots.serve(&caller.roots_owner()) {
                continue;
            }
            if roots.owner().is_some() {
                Box::pin(roots.until_settled()).await;
            }
            if roots.begin_call(std::mem::take(&mut may_restart)) {
                return Ok(lease);
            }
        }
    }

    async fn call(
        &self,
        instance: &Instance,
        method: &Method,
        params: Object,
        caller: &Caller,
    ) -> Result<Object, Error> {
        let attempt = async |params: Object| {
            let mut tools = None;
            if *method == method::TOOLS_CALL && instance.needs_tool_definitions() {
                tools = Some(self.listed_by(instance, List::Tools, caller).await?);
            }
            let name = params.text("name");
            let mut tools = tools.iter().flat_map(|tools| tools.items.iter());
            let tool = tools.find(|tool| Some(&tool.key) == name.as_ref());
            let (call, limit) = (Call::new(caller, &params), self.timeouts(caller).call);
            let outcome = tokio::select! {
                biased;
                outcome = instance.call(method, params, &call, tool) => outcome,
                () = call.timed_out(limit) => Err(Error::Timeout(limit)),
            };
            Ok::<_, Error>((outcome, call.task.get().is_some()))
        };
        // Anywhere else, and from a task, that code is the server's own, and the call has run.
        let copy = instance.mirrors_headers().then(|| params.clone());
        match (attempt(params).await?, copy) {
            ((Err(Error::Rejected(error)), false), Some(params))
                if error.code() == Some(RpcError::HEADER_MISMATCH) =>
            {
                // The tool's marked parameters may have changed since it was listed.
                instance.cache().expire(List::Tools);
                attempt(params).await?.0
            }
            ((outcome, _), _) => outcome,
        }
    }
}
