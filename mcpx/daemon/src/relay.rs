//! The one path by which any caller reaches a tool, a prompt or a resource.

use std::time::Instant;

use mcpx_api::Relayed;
use mcpx_store::{NewRecord, Store};
use mcpx_upstream::{List, Upstream};
use mcpx_wire::{Method, Object, content, method};

use crate::context::Context;
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Call,
    Prompt,
    Read,
}

impl Action {
    fn method(self) -> &'static Method {
        match self {
            Self::Call => &method::TOOLS_CALL,
            Self::Prompt => &method::PROMPTS_GET,
            Self::Read => &method::RESOURCES_READ,
        }
    }

    pub(crate) fn list(self) -> List {
        match self {
            Self::Call => List::Tools,
            Self::Prompt => List::Prompts,
            Self::Read => List::Resources,
        }
    }

    fn kind(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Prompt => "prompt",
            Self::Read => "resource",
        }
    }
}

/// Logs when it is dropped, so that a cancelled request is logged too.
struct Attempt<'a> {
    store: &'a Store,
    began: Instant,
    record: NewRecord,
}

impl Attempt<'_> {
    fn duration_ms(&self) -> f64 {
        self.began.elapsed().as_micros() as f64 / 1000.0
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.record.duration_ms = Some(self.duration_ms());
        self.store.append(std::mem::take(&mut self.record));
    }
}

impl Context {
    /// As `relay_to`, for a server that is yet to be looked up.
    pub(crate) async fn relay(
        &self,
        action: Action,
        server: &str,
        key: &str,
        params: Object,
    ) -> Result<Relayed, Failure> {
        let upstream = self.upstream(server).inspect_err(|failure| {
            self.attempt(action, server, key).record.failure = Some(failure.message.clone());
        })?;
        self.relay_to(action, upstream, key, params).await
    }

    /// `key` is the tool's or prompt's name, or the resource's URI. `params` holds the rest.
    pub(crate) async fn relay_to(
        &self,
        action: Action,
        upstream: &Upstream,
        key: &str,
        params: Object,
    ) -> Result<Relayed, Failure> {
        let mut attempt = self.attempt(action, &upstream.config.namespace, key);
        let result = self.exchange(action, upstream, key, params).await;
        attempt.record.failure = match &result {
            Ok(result) => content::is_error(result).then(|| content::text_of(result)),
            Err(failure) => Some(failure.message.clone()),
        };
        Ok(Relayed {
            result: result?,
            duration_ms: attempt.duration_ms(),
        })
    }

    async fn exchange(
        &self,
        action: Action,
        upstream: &Upstream,
        key: &str,
        mut params: Object,
    ) -> Result<Object, Failure> {
        // A template makes URIs that no list holds, so only the server can judge one.
        if action != Action::Read {
            fill_arguments(&mut params)?;
            self.require(upstream, action.list(), key).await?;
        }
        params.set(action.list().key(), key);
        let result = upstream
            .request(action.method(), params, &self.caller)
            .await;
        result.map_err(Failure::of(upstream))
    }

    fn attempt(&self, action: Action, namespace: &str, key: &str) -> Attempt<'_> {
        Attempt {
            store: &self.daemon.store,
            began: Instant::now(),
            record: NewRecord {
                kind: action.kind(),
                server: Some(namespace.to_owned()),
                name: Some(key.to_owned()),
                failure: Some("cancelled by its caller".to_owned()),
                session: self.caller.session.clone(),
                duration_ms: None,
            },
        }
    }
}

/// Absent arguments become `{}`, because many servers check them against the schema regardless.
fn fill_arguments(params: &mut Object) -> Result<(), Failure> {
    match params.raw("arguments").map(|json| json.get()) {
        None | Some("null") => params.set("arguments", &Object::new()),
        Some(text) if text.starts_with('{') => {}
        Some(_) => return Err(Failure::invalid("the arguments must be a JSON object")),
    }
    Ok(())
}
