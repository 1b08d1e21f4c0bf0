//! The one path by which any caller reaches a tool, a prompt or a resource.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use mcpx_api::{ErrorCode, Relayed};
use mcpx_config::setting;
use mcpx_secrets::{hide_quoted, mask_arguments};
use mcpx_store::{Span, Store};
use mcpx_upstream::{Ask, Caller, List, Upstream};
use mcpx_wire::{
    Method, Object, Question, Revision, RpcError, Rule, content, meta, method, named_enum, rule,
};
use tokio::sync::oneshot;

use crate::access::Permission;
use crate::catalog::Catalog;
use crate::consent;
use crate::failure::{Failure, Result};
use crate::jobs::Job;
use crate::rates::{self, Allowances};

/// Fails a call whose server still asks after too many rounds.
pub(crate) const ROUND_LIMIT: Rule = rule!("questions.round-limit");
/// The arguments of a tool or a prompt reach its server only as a JSON object.
pub(crate) const ARGUMENTS_ARE_OBJECT: Rule = rule!("calls.arguments-are-object");

const MAX_ROUNDS: usize = 100;
/// The pause after a round that asks nothing, which means "not yet".
const IDLE_ROUND_PAUSE: Duration = Duration::from_millis(250);

named_enum! {
    /// What a request does. Its name is the kind of its record in the log.
    Action {
        Call = "call",
        Prompt = "prompt",
        Read = "resource",
    }
}

impl Action {
    pub(crate) fn method(self) -> &'static Method {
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
}

/// The call path, for one caller.
#[derive(Clone, Copy)]
pub(crate) struct Relay<'a> {
    pub(crate) catalog: Catalog<'a>,
    pub(crate) store: &'a Store,
    pub(crate) allowances: &'a Allowances,
    /// The job that takes the questions of a call.
    pub(crate) job: Option<&'a Arc<Job>>,
    /// Whether the calls are a script's, so that none gives the result of the job.
    pub(crate) is_script: bool,
}

impl Relay<'_> {
    /// As `send_to`, for a server that is yet to be looked up.
    pub(crate) async fn send(
        self,
        action: Action,
        server: &str,
        key: &str,
        params: Object,
    ) -> Result<Relayed> {
        let found = self.catalog.context.upstream(server);
        let upstream =
            found.inspect_err(|failure| self.log_refusal(action, server, key, failure))?;
        self.send_to(action, upstream, key, params).await
    }

    /// Sends a request and logs it. `key` is the tool's or prompt's name, or the resource's URI.
    pub(crate) async fn send_to(
        self,
        action: Action,
        upstream: &Upstream,
        key: &str,
        mut params: Object,
    ) -> Result<Relayed> {
        let mut attempt = self.attempt(action, &upstream.config.namespace, key);
        let settings = &self.catalog.context.caller.settings;
        if settings.get(setting::LOG_ARGUMENTS)
            && let Some(arguments) = arguments_for_log(&params)
        {
            attempt.keep_arguments(arguments);
        }
        let result = self.exchange(action, upstream, key, &mut params).await;
        let duration_ms = attempt.duration_ms();
        let failure = match &result {
            Ok(result) => content::is_error(result).then(|| content::text_of(result)),
            Err(failure) => Some(failure.message.clone()),
        };
        if let (Some(failure), Some(arguments)) = (&failure, params.raw("arguments"))
            && let Ok(arguments) = serde_json::from_str(arguments.get())
        {
            hide_quoted("", &arguments, failure, self.store);
        }
        let (server, ok) = (&upstream.config.namespace, failure.is_none());
        tracing::debug!(server, duration_ms, ok, "the {} ended", action.name());
        attempt.end(failure);
        Ok(Relayed {
            result: result?,
            duration_ms,
        })
    }

    async fn exchange(
        self,
        action: Action,
        upstream: &Upstream,
        key: &str,
        params: &mut Object,
    ) -> Result<Object> {
        let context = self.catalog.context;
        if action == Action::Call {
            context.permit(Permission::Call)?;
            self.allowances.spend(&context.caller, &rates::CALLS)?;
        }
        context.permit(Permission::item(upstream, action.list(), key))?;
        // A template makes URIs that no list holds, so only the server can judge one.
        if action != Action::Read {
            fill_arguments(params)?;
            self.catalog.require(upstream, action.list(), key).await?;
        }
        let has_asked = action == Action::Call
            && Box::pin(consent::obtain(context, self.job, upstream, key, params)).await?;
        params.set(action.list().key(), key);
        let caller = self.caller_taking_tasks();
        let in_flight = self.job.map(|job| job.at_server(upstream.pool_namespace()));
        let _in_flight = in_flight.transpose()?;
        let (mut call, mut rounds) = (upstream.pinned_call(), 0);
        loop {
            let result = call.request(action.method(), params.clone(), &caller).await;
            let mut result = result.map_err(Failure::of(upstream))?;
            // A round that is passed on comes back as a new call, which would ask the user again.
            let job = self.job.filter(|_| !self.is_script && !has_asked);
            if !is_round(&result) || job.is_some_and(|job| job.takes_round()) {
                return Ok(result);
            }
            rounds += 1;
            if ROUND_LIMIT.refuses(rounds > MAX_ROUNDS) {
                let cause = format!("it still wants input after {MAX_ROUNDS} rounds");
                return Err(unusable(upstream, &cause));
            }
            params.take("inputResponses");
            params.take("requestState");
            let asked = result.get::<Object>("inputRequests");
            if let Some(asked) = asked.filter(|asked| !asked.is_empty()) {
                let answers = Box::pin(self.answer_round(upstream, &asked)).await?;
                params.set("inputResponses", &answers);
            } else {
                tokio::time::sleep(IDLE_ROUND_PAUSE).await;
            }
            if let Some(state) = result.take("requestState") {
                params.set("requestState", &state);
            }
        }
    }

    /// The caller with the tasks extension added, since the gateway waits for a server's task on
    /// its behalf. Only pass-through, which is to look like the server itself, leaves a 2026-07-28
    /// caller with what it declared.
    fn caller_taking_tasks(self) -> Caller {
        let mut caller = self.catalog.context.caller.clone();
        if !caller.revision.is_modern()
            || self.catalog.context.is_raw
            || caller.settings.get(setting::MCP_PASSTHROUGH).is_empty()
        {
            caller.capabilities = with_tasks_extension(caller.capabilities);
        }
        caller
    }

    /// Asks all of a round's questions at once, as if the server had pushed them.
    async fn answer_round(self, upstream: &Upstream, asked: &Object) -> Result<Object> {
        let answer = async |key: &String| {
            let request = asked.get(key);
            let question = request.as_ref().and_then(Question::from_input_request);
            let question = question.ok_or_else(|| {
                let cause = format!("its input request `{key}` is no question that MCP has");
                unusable(upstream, &cause)
            })?;
            let (server, (reply, answer)) = (upstream.config.namespace.clone(), oneshot::channel());
            let cause = "it asked for input, but this caller cannot answer";
            let job = self.job.ok_or_else(|| unusable(upstream, cause))?;
            job.ask(Ask {
                server: server.clone(),
                question: question.clone(),
                reply,
            });
            let cause = match answer.await {
                Ok(Ok(answer)) => {
                    let answer = Object::open(&answer).unwrap_or_default();
                    let answer =
                        mcpx_wire::translate::answer_for(Revision::MODERN, &question, answer);
                    return Ok((key.clone(), answer));
                }
                Ok(Err(refusal)) => refusal.to_string(),
                Err(_) => "the call is over".to_owned(),
            };
            let method = question.method.name;
            let cause = format!("`{server}` got no answer to its {method}: {cause}");
            Err(Failure::new(ErrorCode::Unanswered, cause))
        };
        let mut asking: FuturesUnordered<_> = asked.keys().map(&answer).collect();
        let mut answers = Object::new();
        while let Some((key, answer)) = asking.next().await.transpose()? {
            answers.set(&key, &answer);
        }
        Ok(answers)
    }

    /// Fails, and logs it, as the call would before it reached its server.
    pub(crate) async fn check_call(self, ns: &str, tool: &str, params: &mut Object) -> Result<()> {
        let found = self.catalog.context.upstream(ns);
        let known = found.as_ref().ok().copied();
        let namespace = known.map_or(ns, |upstream| &upstream.config.namespace);
        let checked = match fill_arguments(params).and(found) {
            Ok(upstream) => self.catalog.require(upstream, List::Tools, tool).await,
            Err(failure) => Err(failure),
        };
        checked.inspect_err(|failure| self.log_refusal(Action::Call, namespace, tool, failure))
    }

    /// Asks a server for completions. A server that does not know the method has nothing to suggest.
    pub(crate) async fn complete(self, upstream: &Upstream, params: Object) -> Result<Object> {
        let context = self.catalog.context;
        context.permit(Permission::WholeServer(&upstream.config.namespace))?;
        self.allowances
            .spend(&context.caller, &rates::COMPLETIONS)?;
        let result = upstream.request(&method::COMPLETE, params, &context.caller);
        match result.await {
            Err(mcpx_upstream::Error::Rejected(error))
                if error.code() == Some(RpcError::METHOD_NOT_FOUND) =>
            {
                Ok(Object::new().with("completion", &serde_json::json!({ "values": [] })))
            }
            result => result.map_err(Failure::of(upstream)),
        }
    }

    /// Logs a request that failed before it could be sent.
    fn log_refusal(self, action: Action, namespace: &str, key: &str, failure: &Failure) {
        let attempt = self.attempt(action, namespace, key);
        attempt.end(Some(failure.message.clone()));
    }

    fn attempt(self, action: Action, namespace: &str, key: &str) -> Span {
        let context = self.catalog.context;
        context.record(self.store, action.name(), Some(namespace), key)
    }
}

/// A request's arguments as JSON, with their credentials masked.
fn arguments_for_log(params: &Object) -> Option<String> {
    let mut arguments = params.get::<Option<serde_json::Value>>("arguments")??;
    mcpx_wire::blocking::if_large(params.size(), || {
        mask_arguments("", &mut arguments);
        Some(arguments.to_string())
    })
}

/// Whether a 2026-07-28 server wants input before it gives its result.
pub(crate) fn is_round(result: &Object) -> bool {
    result.get::<&str>("resultType") == Some("input_required")
}

pub(crate) fn with_tasks_extension(capabilities: Object) -> Object {
    static ALONE: LazyLock<Object> = LazyLock::new(|| add(Object::new()));
    fn add(capabilities: Object) -> Object {
        let extensions: Object = capabilities.get("extensions").unwrap_or_default();
        let extensions = extensions.with(meta::TASKS_EXTENSION, &Object::new());
        capabilities.with("extensions", &extensions)
    }
    // Each call comes here, and most callers declare nothing.
    match capabilities.is_empty() {
        true => ALONE.clone(),
        false => add(capabilities),
    }
}

fn unusable(upstream: &Upstream, cause: &str) -> Failure {
    Failure::of(upstream)(mcpx_upstream::Error::Malformed(cause.to_owned()))
}

/// Turns absent arguments into `{}`, because many servers check them against the schema regardless.
fn fill_arguments(params: &mut Object) -> Result<()> {
    match params.raw("arguments").map(|json| json.get()) {
        None | Some("null") => params.set("arguments", &Object::new()),
        Some(text) if ARGUMENTS_ARE_OBJECT.refuses(!text.starts_with('{')) => {
            return Err(Failure::invalid("the arguments must be a JSON object"));
        }
        Some(_) => {}
    }
    Ok(())
}
