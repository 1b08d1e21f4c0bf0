//! Takes a server's questions to the caller that they belong to, and the answers back.

use std::sync::Arc;

use mcpx_wire::{
    Json, Message, Object, Outcome, Question, Revision, Role, RpcError, Rule, meta, method, rule,
    to_json, translate,
};
use tokio::sync::oneshot;

use super::Connection;
use super::calls::Attribution;
use crate::call::Call;
use crate::caller::{Ask, Event};
use crate::roots;

/// Refuses a question of an instance that has too many open.
pub(crate) const QUESTION_LIMIT: Rule = rule!("upstream.question-limit");
const MAX_OPEN_QUESTIONS: usize = 256;
const MIXED_ROOTS: &str =
    "callers with different roots have calls open, and this request names none; call again";
/// The limit on open URL elicitations. Many are never reported complete, so the oldest are
/// forgotten.
const MAX_URL_ELICITATIONS: usize = 256;

impl Connection {
    pub(super) fn take_question(
        self: &Arc<Self>,
        id: Json,
        name: &str,
        mut params: Object,
        stream: Option<u64>,
    ) {
        let revision = self.revision();
        let attribution = self.attribute(&params, stream);
        let capability = name.split('/').next().unwrap_or_default();
        let is_declared = !revision.is_modern() && self.context.declared.raw(capability).is_some();
        // The gateway declares no tasks to servers, so it answers at once in any case.
        params.take("task");
        let task = meta::of(&params).take(meta::RELATED_TASK);
        let question = Question::new(name, meta::without(params, &[meta::RELATED_TASK]));
        let Some(question) = question.filter(|asked| is_declared && asked.method.is_in(revision))
        else {
            return self.send(Message::failure(Some(id), RpcError::method_not_found(name)));
        };
        // The handshake was made in the preferred revision's terms, whichever it settled on.
        if let Err(missing) = question.require(Revision::PREFERRED, &self.context.declared) {
            let error = missing.with_code(RpcError::INVALID_PARAMS);
            return self.send(Message::failure(Some(id), error));
        }
        let (call, candidates) = match attribution {
            Attribution::Known(calls) => {
                // A call that waits on a question is unlikely to be asking another.
                let open = |call: &&Arc<Call>| Arc::strong_count(&call.questions);
                (calls.iter().min_by_key(open).cloned(), calls)
            }
            Attribution::Unknown(calls) => (None, calls),
        };
        let is_for_roots = *question.method == method::ROOTS_LIST;
        if let Some(call) = &call {
            self.expect_url_elicitation(&question.params, call);
            if is_for_roots {
                self.context.roots.bind_to(&call.caller);
            }
        }
        let mut state = self.state.lock().unwrap();
        if QUESTION_LIMIT.refuses(state.questions.len() >= MAX_OPEN_QUESTIONS) {
            drop(state);
            let cause = format!("{MAX_OPEN_QUESTIONS} questions are open already");
            let error = RpcError::new(RpcError::INTERNAL, cause);
            return self.send(Message::failure(Some(id), error));
        }
        let pauses: Vec<_> = candidates.iter().map(Call::pause).collect();
        let share = call.as_ref().map(|call| call.questions.clone());
        let (connection, key) = (self.clone(), id.get().to_owned());
        let callers = candidates.iter().map(|call| &call.caller);
        let stray = (is_for_roots && call.is_none()).then(|| self.context.roots.request(callers));
        let asking = tokio::spawn(async move {
            let outcome = match &stray {
                Some(None) => Err(RpcError::new(RpcError::INTERNAL, MIXED_ROOTS)),
                Some(Some(request)) => connection.ask_for_roots(question, request).await,
                None => connection.ask(question, call.as_deref()).await,
            };
            // The answer names the task that the question named.
            let outcome = outcome.map(|answer| match task {
                Some(task) if let Some(opened) = Object::open(&answer) => {
                    to_json(&meta::with(opened, meta::RELATED_TASK, &task))
                }
                _ => answer,
            });
            drop((pauses, share));
            connection.state.lock().unwrap().questions.remove(id.get());
            connection.send(Message::Response { id, outcome });
        });
        if let Some(earlier) = state.questions.insert(key, asking.abort_handle()) {
            earlier.abort();
        }
    }

    /// Asks the caller of `call`, or else whoever takes the unattributed questions.
    pub(crate) async fn ask(&self, question: Question, call: Option<&Call>) -> Outcome {
        let (ask, answer) = self.prepare_ask(&question);
        let answered = async {
            // A question that nobody takes is dropped, and so is its `reply`.
            match call.and_then(|call| call.caller.events.as_ref()) {
                Some(events) => _ = events.send(Event::Ask(ask)).await,
                None => _ = self.context.unattributed.send(ask).await,
            }
            answer.await.ok()
        };
        let exchange = async {
            let outcome = match call {
                Some(call) => call.abandoned.run_until_cancelled(answered).await.flatten(),
                None => answered.await,
            };
            let unanswered = || RpcError::new(RpcError::INTERNAL, "nobody is there to answer");
            let answer = outcome.ok_or_else(unanswered)??;
            Ok(Object::open(&answer).map_or(answer, |answer| self.checked(&question, answer)))
        };
        let (method, revision) = (question.method, self.revision());
        method.exchange(Role::Client, revision, exchange).await
    }

    fn prepare_ask(&self, question: &Question) -> (Ask, oneshot::Receiver<Outcome>) {
        let (reply, answer) = oneshot::channel();
        let ask = Ask {
            server: self.context.server.clone(),
            question: question.clone(),
            reply,
        };
        (ask, answer)
    }

    /// An answer as the server may be given it.
    fn checked(&self, question: &Question, answer: Object) -> Json {
        let answer = self.without_traversing_roots(answer);
        to_json(&translate::answer_for(self.revision(), question, answer))
    }

    /// Asks the host whose roots the instance has. A caller that is no such host has its worktree.
    async fn ask_for_roots(&self, question: Question, request: &roots::Request) -> Outcome {
        let (method, revision) = (question.method, self.revision());
        let exchange = async {
            let mut outcome = Ok(to_json(&request.directory_roots()));
            for events in request.channels() {
                let (ask, answer) = self.prepare_ask(&question);
                let _ = events.send(Event::Ask(ask)).await;
                drop(events);
                if let Ok(Ok(roots)) = answer.await {
                    return Ok(self.checked(&question, Object::open(&roots).unwrap_or_default()));
                }
                // A host that has roots of its own must not be given others.
                outcome = Err(RpcError::new(RpcError::INTERNAL, "the host named no roots"));
            }
            outcome.inspect_err(|_| request.note_refusal())
        };
        method.exchange(Role::Client, revision, exchange).await
    }

    /// A 2026-07-28 request, with each of its answers checked as one to a pushed question is.
    pub(super) fn with_checked_answers(&self, params: Object) -> Object {
        params.map("inputResponses", |answers| {
            answers.map_members(|answer| self.without_traversing_roots(answer))
        })
    }

    /// Removes the roots that have `..`. Any answer may be given, since only one to `roots/list`
    /// has `roots`.
    fn without_traversing_roots(&self, answer: Object) -> Object {
        let Some(mut listed) = answer.get::<Vec<Json>>("roots") else {
            return answer;
        };
        listed.retain(|root| {
            let uri = Object::open(root).and_then(|root| root.text("uri"));
            let refused = uri.filter(|uri| roots::NO_TRAVERSAL.refuses(roots::has_traversal(uri)));
            let warn = |uri| self.warn(&format!("left out the root {uri:?}, which has `..`"));
            refused.map(warn).is_none()
        });
        answer.with("roots", &listed)
    }

    pub(super) fn withdraw_question(&self, cancellation: &Object) {
        let questions = &mut self.state.lock().unwrap().questions;
        let id = cancellation.raw("requestId");
        if let Some(asking) = id.and_then(|id| questions.remove(id.get())) {
            asking.abort();
        }
    }

    /// Notes whom to tell when a URL elicitation completes, which may be long after the call.
    pub(super) fn expect_url_elicitation(&self, elicitation: &Object, call: &Call) {
        if let (Some(id), Some(events)) = (elicitation.text("elicitationId"), &call.caller.events)
            && method::ELICITATION_COMPLETE.is_in(self.revision())
        {
            let url_elicitations = &mut self.state.lock().unwrap().url_elicitations;
            url_elicitations.retain(|(other, events)| *other != id && !events.is_closed());
            if url_elicitations.len() == MAX_URL_ELICITATIONS {
                url_elicitations.pop_front();
            }
            url_elicitations.push_back((id, events.clone()));
        }
    }

    pub(super) fn complete_url_elicitation(&self, params: Object) {
        let id = params.text("elicitationId");
        let open = &mut self.state.lock().unwrap().url_elicitations;
        let at = open.iter().position(|(own, _)| Some(own) == id.as_ref());
        if let Some((_, events)) = at.and_then(|at| open.remove(at)) {
            let _ = events.try_send(Event::ElicitationComplete(params));
        }
    }
}
