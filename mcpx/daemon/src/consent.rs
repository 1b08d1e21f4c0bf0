//! Holds a call to what its tool is marked as: read-only, or destructive.

use std::sync::Arc;

use mcpx_upstream::{Ask, Upstream};
use mcpx_wire::{Effect, Object, Question, Rule, method, rule};
use serde_json::json;
use tokio::sync::oneshot;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::jobs::Job;

/// Refuses a read-only call of a tool that is not marked read-only.
const READ_ONLY: Rule = rule!("calls.read-only");
/// Refuses a call of a destructive tool in code mode that the host's user has not accepted.
const DESTRUCTIVE_ASKS: Rule = rule!("calls.destructive-asks");

/// The limit is for each argument, so that a long one hides no other.
const MAX_SHOWN_BYTES: usize = 500;

/// Fails unless the call may go ahead. Returns whether the user was asked.
pub(crate) async fn obtain(
    context: &Context,
    job: Option<&Arc<Job>>,
    upstream: &Upstream,
    tool: &str,
    params: &Object,
) -> Result<bool> {
    // On the other surfaces, the host sees the tool's annotations and has rules of its own.
    let job = job.filter(|job| job.can_ask_user() && context.is_code_mode());
    if job.is_none() && !context.only_reads {
        return Ok(false);
    }
    let effect = upstream.effect(tool, &context.caller).await;
    let effect = effect.map_err(Failure::of(upstream))?;
    let namespace = &upstream.config.namespace;
    let name = format!("{namespace}.{}", tool.escape_debug());
    if context.only_reads && READ_ONLY.refuses(effect != Effect::ReadOnly) {
        let cause = format!("`{name}` is not marked read-only; call it with mcpx_call");
        return Err(Failure::invalid(cause));
    }
    let Some(job) = job.filter(|_| effect == Effect::Destructive) else {
        return Ok(false);
    };
    let message = describe(&name, &params.get("arguments").unwrap_or_default());
    let is_accepted = confirm(job, namespace, Object::new().with("message", &message)).await;
    if DESTRUCTIVE_ASKS.refuses(!is_accepted) {
        let cause =
            format!("`{name}` is destructive and the user did not allow it; it did not run");
        return Err(Failure::invalid(cause));
    }
    Ok(true)
}

/// Whether the user accepts a form with no fields, which hosts show as a yes or a no.
pub(crate) async fn confirm(job: &Arc<Job>, server: &str, params: Object) -> bool {
    let schema = json!({ "type": "object", "properties": {} });
    let (reply, answer) = oneshot::channel();
    job.ask(Ask {
        server: server.to_owned(),
        question: Question {
            method: &method::ELICIT,
            params: params.with("requestedSchema", &schema),
        },
        reply,
    });
    let answer = answer.await.ok().and_then(Result::ok);
    let answer = answer.and_then(|json| Object::open(&json));
    answer.is_some_and(|answer| answer.get("action") == Some("accept"))
}

fn describe(name: &str, arguments: &Object) -> String {
    let mut message = format!("Allow {name}? It may delete or overwrite data.");
    for key in arguments.keys() {
        let value = arguments.raw(key).map_or("", |json| json.get());
        let line = format!("{key}: {value}").replace(char::is_control, " ");
        let (shown, rest) = line.split_at(line.floor_char_boundary(MAX_SHOWN_BYTES));
        message.extend(["\n", shown]);
        if !rest.is_empty() {
            message += &format!("… ({} more bytes)", rest.len());
        }
    }
    message
}
