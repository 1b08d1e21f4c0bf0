//! Questions for a 2026-07-28 caller, which come as a result and are answered by a retry.

use mcpx_api::Question as Held;
use mcpx_wire::{Object, Question, Revision, Role, RpcError, translate};

use crate::gateway::Gateway;
use crate::jobs::{JobGuard, Retry, require_declared};
use crate::mcp::Answer;
use crate::relay::is_round;

/// The one place where a question goes out to a 2026-07-28 caller.
fn put(requests: &mut Object, key: &str, question: &Question, request: &Object) {
    let set = || requests.set(key, request);
    question.method.perform(Role::Server, Revision::MODERN, set);
}

/// A stored question as its server asked it.
pub(super) fn asked(held: &Held) -> Option<Question> {
    Question::new(&held.method, held.params.clone())
}

/// Builds `inputRequests`, with each question under its id.
pub(super) fn input_requests(questions: &[Held]) -> Object {
    let mut requests = Object::new();
    for held in questions {
        if let Some(question) = asked(held) {
            let question = translate::question_for(Revision::MODERN, &question, &held.id);
            let request = question.to_input_request();
            put(&mut requests, &held.id, &question, &request);
        }
    }
    requests
}

/// Passes on a server's own round unchanged, if the caller declared all that it asks for.
pub(super) fn pass_on(gateway: &Gateway, result: Object) -> Answer {
    let asked = result.get::<Object>("inputRequests");
    let Some(asked) = asked.filter(|_| is_round(&result)) else {
        return Ok(result);
    };
    let mut requests = Object::new();
    for key in asked.keys() {
        let request = asked.get(key).unwrap_or_default();
        let question = Question::from_input_request(&request).ok_or_else(|| {
            let cause = format!("the server's input request `{key}` is no question that MCP has");
            RpcError::new(RpcError::INTERNAL, cause)
        })?;
        require_declared(&gateway.caller, &question)?;
        put(&mut requests, key, &question, &request);
    }
    Ok(result.with("inputRequests", &requests))
}

pub(super) fn park(gateway: &Gateway, job: JobGuard, retry: &Retry, held: &[Held]) -> Answer {
    // Each round declares its own capabilities.
    for open in job.questions() {
        require_declared(&gateway.caller, &open.question)?;
    }
    Ok(Object::new()
        .with("resultType", "input_required")
        .with("inputRequests", &input_requests(held))
        .with("requestState", &gateway.jobs().park(job, retry)?))
}

/// The parked job that this request is a retry of, with the request's answers given to it.
pub(super) fn resume(gateway: &Gateway, retry: &Retry, given: &Object) -> Answer<Option<JobGuard>> {
    let jobs = gateway.jobs();
    let state = given.text("requestState");
    let Some(state) = state.filter(|state| jobs.owns_state(state)) else {
        return Ok(None);
    };
    let answers = given.get("inputResponses").unwrap_or_default();
    let answer = |job: &JobGuard| jobs.answer_all(&job.questions(), &answers);
    Ok(Some(jobs.resume(gateway, &state, retry, answer)?))
}
