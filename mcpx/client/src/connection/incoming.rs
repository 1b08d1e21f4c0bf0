//! What a server sends: answers, requests, notifications and noise.

use std::sync::Arc;

use mcpx_wire::{
    Frame, Json, Message, Method, Object, Outcome, Revision, Role, RpcError, meta, method,
    outline_of, to_json, whole_number,
};
use serde_json::value::RawValue;

use super::calls::Attribution;
use super::{Connection, ConnectionEvent};
use crate::error::Error;
use crate::list::List;

const MAX_FALSE_STARTS: usize = 4;
/// After this many messages of a burst, callers get a turn to take what is theirs.
const MESSAGES_A_TURN: usize = 16;
/// The size of the largest task. A larger result is not opened twice just to see whether it is a
/// task.
const MAX_TASK_BYTES: usize = 1 << 20;

impl Connection {
    /// Handles frames from the server. `stream` is the request in whose HTTP response they came.
    pub async fn receive(
        self: &Arc<Self>,
        frames: impl IntoIterator<Item = Frame>,
        stream: Option<u64>,
    ) {
        for (count, frame) in (1..).zip(frames) {
            self.unpack(frame, stream);
            if count % MESSAGES_A_TURN == 0 {
                tokio::task::yield_now().await;
            }
        }
    }

    fn unpack(self: &Arc<Self>, frame: Frame, stream: Option<u64>) {
        match frame {
            Frame::Whole(bytes) => {
                let has_batches = !self.is_negotiated() || self.revision().has_batches();
                let Some(batch) = has_batches.then(|| Message::split_batch(&bytes)).flatten()
                else {
                    return self.read(&bytes, stream);
                };
                for message in batch {
                    self.read(message.get().as_bytes(), stream);
                }
            }
            Frame::TooLarge(outline) => {
                let error = mcpx_wire::too_large();
                self.reject(outline, &error, &error.to_string());
            }
        }
    }

    fn read(self: &Arc<Self>, bytes: &[u8], stream: Option<u64>) {
        match Message::parse(bytes) {
            Ok(message) => self.handle(message, stream),
            Err(error) => self.handle_unreadable(&String::from_utf8_lossy(bytes), error, stream),
        }
    }

    fn handle(self: &Arc<Self>, message: Message, stream: Option<u64>) {
        let revision = self.revision();
        match message {
            Message::Response { id, outcome } => match (own_number(&id), outcome) {
                (Some(id), outcome) => self.take_answer(id, outcome),
                (None, Err(error)) => match stream.or_else(|| self.blamed_request(&id)) {
                    Some(id) => self.take_answer(id, Err(error)),
                    None => self.skip(&format!("an error about no request: {error}")),
                },
                (None, Ok(_)) => self.skip(&format!("a result for the unknown id {id}")),
            },
            Message::Request { id, method, .. }
                if method == method::PING.name && method::PING.is_in(revision) =>
            {
                let outcome = Ok(to_json(&Object::new()));
                let answer = || self.send(Message::Response { id, outcome });
                method::PING.perform(Role::Client, revision, answer);
            }
            Message::Request { id, method, params } => {
                self.take_question(id, &method, params, stream);
            }
            Message::Notification { method, params } => {
                if let Some(method) = Method::find(&method, Role::Client, revision) {
                    let handle = || self.handle_notification(method, params, stream);
                    method.perform(Role::Client, revision, handle);
                }
            }
        }
    }

    /// The request that an error with a null id is about, if it can be about nothing else.
    fn blamed_request(&self, id: &RawValue) -> Option<u64> {
        if self.is_streamable || id.get() != "null" {
            return None;
        }
        let mut state = self.state.lock().unwrap();
        // Some servers answer each notification with such an error.
        if state.recent_notifications > 0 {
            state.recent_notifications -= 1;
            return None;
        }
        let mut open = state.waiting.iter().filter(|(_, open)| !open.is_listen);
        let (only, _) = open.next()?;
        open.next().is_none().then_some(*only)
    }

    /// Hands an answer to its request. The calls' state is updated here, and not by the call,
    /// because the next message may depend on them.
    fn take_answer(self: &Arc<Self>, id: u64, outcome: Outcome) {
        let created = outcome.as_ref().ok();
        let created = created.and_then(|result| created_task(self.revision(), result));
        let mut state = self.state.lock().unwrap();
        state.calls.answered(id);
        if id > state.notified_after {
            state.recent_notifications = 0;
        }
        let call = state.call_of(id);
        match (&call, &created) {
            (Some(call), Some(task)) => _ = call.task.set(task.clone()),
            (Some(call), None) if call.task.get().is_none() => state.calls.finish(call),
            _ => {}
        }
        // However late the answer comes, a task that nobody waits for is not left to run.
        let is_late = !state.waiting.contains_key(&id);
        let orphan = created.filter(|task| is_late && state.calls.by_task(task).is_none());
        drop(state);
        if let Some(task) = orphan {
            self.cancel_task(&task);
        }
        if let (Some(call), Err(error)) = (&call, &outcome) {
            let required: Option<Vec<Object>> = error.data().get("elicitations");
            for elicitation in required.iter().flatten() {
                self.expect_url_elicitation(elicitation, call);
            }
        }
        let rejected = |error| Error::Rejected(self.context.secrets.mask_error(error));
        self.settle(id, outcome.map_err(rejected));
    }

    fn handle_notification(&self, method: &Method, params: Object, stream: Option<u64>) {
        let state = || self.state.lock().unwrap();
        let subscription = || own_number(&meta::of(&params).take(meta::SUBSCRIPTION_ID)?);
        match *method {
            // It was on its way when its subscription ended.
            _ if self.revision().is_modern()
                && subscription().is_some_and(|id| !self.awaits(id)) => {}
            method::PROGRESS => {
                let token = params.raw(meta::PROGRESS_TOKEN).and_then(own_number);
                if let Some(call) =
                    token.and_then(|token| state().calls.running.get(&token).cloned())
                {
                    call.report_progress(self.context.secrets.mask_listed(params, "progress"));
                }
            }
            method::LOG => match self.attribute(&params, stream) {
                // A stateless caller may be told only what is known to be about that request.
                Attribution::Known(calls)
                    if calls.len() == 1 || !calls[0].caller.revision.is_modern() =>
                {
                    let params = meta::without(params, &[meta::RELATED_TASK]);
                    let params = self.context.secrets.mask_listed(params, "level");
                    if let Some(missed) = calls[0].report_log(params) {
                        let missed = to_json(&missed);
                        self.warn(&format!("logged faster than its caller read: {missed}"));
                    }
                }
                _ => self.warn(&format!("logged {}", to_json(&params))),
            },
            // This is how a server with no stream to close ends a subscription.
            method::CANCELLED if self.revision().is_modern() => {
                if let Some(id) = params.raw("requestId").and_then(own_number) {
                    self.fail(id, Error::Disconnected("it cancelled the request".into()));
                }
            }
            method::CANCELLED => self.withdraw_question(&params),
            method::ELICITATION_COMPLETE => self.complete_url_elicitation(params),
            method::TASK_STATUS | method::TASK_CHANGED => {
                let task = params.text("taskId");
                if let Some(call) = task.and_then(|task| state().calls.by_task(&task)) {
                    call.task_changed.notify_one();
                }
            }
            method::ACKNOWLEDGED => {
                let id = subscription().or(stream);
                let listener = id.and_then(|id| state().waiting.get_mut(&id)?.acknowledged.take());
                if let Some(listener) = listener {
                    let _ = listener.send(params.get("notifications").unwrap_or_default());
                }
            }
            method::RESOURCE_UPDATED => {
                let params = meta::without(params, &[meta::SUBSCRIPTION_ID]);
                (self.context.on_event)(ConnectionEvent::ResourceUpdated(params));
            }
            _ => self.lists_changed(|list| list.changed() == method),
        }
    }

    pub(crate) fn lists_changed(&self, has_changed: impl Fn(&List) -> bool) {
        let lists: Vec<_> = List::ALL.into_iter().filter(has_changed).collect();
        for list in &lists {
            self.context.cache.forget(*list);
        }
        (self.context.on_event)(ConnectionEvent::ListsChanged(lists));
    }

    /// Handles a line that is no valid message. A broken answer fails its call at once, and a
    /// broken request is refused. The rest is noise.
    fn handle_unreadable(self: &Arc<Self>, line: &str, error: RpcError, stream: Option<u64>) {
        let mut members: Object = serde_json::from_str(line).unwrap_or_default();
        if members.raw("jsonrpc").is_some() {
            return match members.take("id") {
                Some(id) if members.raw("method").is_none() => self.fail_malformed(&id, &error),
                Some(_) => self.send(Message::refusal(line.as_bytes(), error)),
                None => self.skip(&error.to_string()),
            };
        }
        // Noise with no line feed runs into the answer that follows it. A request there is more
        // likely the server's trace of one of ours.
        let starts = line.match_indices("{\"").take(MAX_FALSE_STARTS);
        let mut splits = starts.map(|(at, _)| line.split_at(at));
        let glued =
            splits.find_map(|(noise, rest)| Some((noise, Message::parse(rest.as_bytes()).ok()?)));
        match glued {
            Some((noise, message @ Message::Response { .. })) => {
                self.skip(noise.trim());
                self.handle(message, stream);
            }
            _ => self.reject(outline_of(line.as_bytes()), &error, line.trim()),
        }
    }

    /// Ends the exchange that an unusable message belongs to, if its outline shows which.
    fn reject(&self, outline: Option<Message>, error: &RpcError, noise: &str) {
        match outline {
            Some(Message::Response { id, .. }) => self.fail_malformed(&id, error),
            Some(Message::Request { id, .. }) => {
                self.send(Message::failure(Some(id), error.clone()));
            }
            _ => self.skip(noise),
        }
    }

    fn fail_malformed(&self, id: &Json, error: &RpcError) {
        match own_number(id) {
            Some(id) => self.fail(id, Error::Malformed(error.to_string())),
            None => self.skip(&error.to_string()),
        }
    }

    fn skip(&self, what: &str) {
        self.warn(&format!("skipped output that is no message: {what}"));
    }
}

/// The id of the task that this result stands in for, if it does.
fn created_task(revision: Revision, result: &Json) -> Option<String> {
    let text = result.get();
    if !method::TASKS_GET.is_in(revision) || text.len() > MAX_TASK_BYTES || !text.contains("taskId")
    {
        return None;
    }
    let result = Object::open(result)?;
    let task = match revision.is_modern() {
        true => (result.get::<&str>("resultType") == Some("task")).then_some(result),
        false => result
            .get("task")
            .filter(|_| result.raw("content").is_none()),
    };
    task?.text("taskId")
}

/// An id or a token that this connection may have given. Some servers make a string of it.
pub(crate) fn own_number(json: &RawValue) -> Option<u64> {
    if let Some(quoted) = json.get().strip_prefix('"') {
        return quoted.strip_suffix('"')?.parse().ok();
    }
    whole_number(json)?.try_into().ok()
}
