//! What a server sends: answers, requests, notifications and noise.

use std::sync::Arc;

use mcpx_wire::{
    Frame, Json, Message, Method, Object, Outcome, Role, RpcError, meta, method, to_json,
};

use super::Connection;
use super::calls::Origin;
use crate::{Error, List, Notice, task};

const MAX_FALSE_STARTS: usize = 4;

impl Connection {
    /// `stream` is the request in whose HTTP response the frame came.
    pub(crate) fn receive(self: &Arc<Self>, frame: Frame, stream: Option<u64>) {
        let too_large = mcpx_wire::too_large;
        match frame {
            Frame::Whole(bytes) => {
                let has_batches = self.revision.get().is_none_or(|it| it.has_batches());
                let is_batch = has_batches && bytes.trim_ascii_start().starts_with(b"[");
                match is_batch.then(|| Message::split_batch(&bytes)).flatten() {
                    Some(batch) => batch
                        .iter()
                        .for_each(|one| self.read(one.get().as_bytes(), stream)),
                    None => self.read(&bytes, stream),
                }
            }
            Frame::TooLarge(Some(Message::Response { id, .. })) => self.spoil(&id, &too_large()),
            Frame::TooLarge(Some(Message::Request { id, .. })) => {
                self.send(Message::failure(Some(id), too_large()));
            }
            Frame::TooLarge(_) => self.skip(&too_large().to_string()),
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
            Message::Response { id, outcome } => match (id.get().parse().ok(), outcome) {
                (Some(id), outcome) => self.take_answer(id, outcome),
                (None, Err(error)) => match stream {
                    Some(id) => self.take_answer(id, Err(error)),
                    None => self.skip(&format!("an error about no request: {error}")),
                },
                (None, Ok(_)) => {}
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
                    method.perform(Role::Client, revision, || self.heed(method, params, stream));
                }
            }
        }
    }

    /// The books are kept here, and not by the call, because the next message may depend on them.
    fn take_answer(self: &Arc<Self>, id: u64, outcome: Outcome) {
        let created = outcome.as_ref().ok();
        let created = created.and_then(|result| task::created_by(self.revision(), result));
        let mut state = self.state.lock().unwrap();
        let is_late = state.calls.answered_late(id);
        let call = state.waiting.get(&id).and_then(|it| it.call.clone());
        match (&call, &created) {
            (Some(call), Some(task)) => _ = call.task.set(task.clone()),
            (Some(call), None) if call.task.get().is_none() => state.calls.finish(call),
            _ => {}
        }
        drop(state);
        if let Some(task) = created.filter(|_| is_late) {
            task::cancel(self, &task);
        }
        if let (Some(call), Err(error)) = (&call, &outcome) {
            let required: Option<Vec<Object>> = error.data().get("elicitations");
            for elicitation in required.iter().flatten() {
                self.expect_visit(elicitation, call);
            }
        }
        let rejected = |error| Error::Rejected(self.around.secrets.mask_error(error));
        self.settle(id, outcome.map_err(rejected));
    }

    fn heed(&self, method: &Method, params: Object, stream: Option<u64>) {
        let state = || self.state.lock().unwrap();
        match *method {
            method::PROGRESS => {
                let token = params.get("progressToken");
                if let Some(call) = token.and_then(|token| state().calls.by_token(token)) {
                    call.report_progress(params);
                }
            }
            method::LOG => match self.trace(&params, stream) {
                Origin::Traced(calls) => {
                    calls[0].report_log(meta::without(params, &[meta::RELATED_TASK]));
                }
                Origin::Unknown(_) => self.warn(&format!("logged {}", to_json(&params))),
            },
            method::CANCELLED => self.withdraw_question(&params),
            method::ELICITATION_COMPLETE => self.complete_visit(params),
            method::TASK_STATUS | method::TASK_CHANGED => {
                let task = params.text("taskId");
                if let Some(call) = task.and_then(|task| state().calls.by_task(&task)) {
                    call.task_changed.notify_one();
                }
            }
            method::ACKNOWLEDGED => {
                let id = meta::of(&params).get(meta::SUBSCRIPTION_ID).or(stream);
                let listener = id.and_then(|id| state().waiting.get_mut(&id)?.acknowledged.take());
                if let Some(listener) = listener {
                    let _ = listener.send(params.get("notifications").unwrap_or_default());
                }
            }
            method::RESOURCE_UPDATED => self.announce(Notice::ResourceUpdated {
                server: self.around.server.clone(),
                params: meta::without(params, &[meta::SUBSCRIPTION_ID]),
            }),
            _ => self.lists_changed(|list| list.changed() == method),
        }
    }

    pub(crate) fn lists_changed(&self, has_changed: impl Fn(&List) -> bool) {
        let lists = || List::ALL.into_iter().filter(&has_changed);
        lists().for_each(|list| self.around.cache.forget(list));
        for list in lists() {
            let server = self.around.server.clone();
            self.announce(Notice::ListChanged { server, list });
        }
    }

    fn announce(&self, notice: Notice) {
        // It is no failure that nobody listens.
        let _ = self.around.pools.notices.send(notice);
    }

    /// A broken answer fails its call at once, and a broken request is refused. The rest is noise.
    fn handle_unreadable(self: &Arc<Self>, line: &str, error: RpcError, stream: Option<u64>) {
        let mut members: Object = serde_json::from_str(line).unwrap_or_default();
        let is_message = members.raw("jsonrpc").is_some();
        match members.take("id").filter(|_| is_message) {
            Some(id) if members.raw("method").is_none() => return self.spoil(&id, &error),
            Some(_) => return self.send(Message::refusal(line.as_bytes(), error)),
            None if is_message => return self.skip(&error.to_string()),
            None => {}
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
            _ => self.skip(line.trim()),
        }
    }

    fn spoil(&self, id: &Json, error: &RpcError) {
        if let Ok(id) = id.get().parse() {
            self.fail(id, Error::Malformed(error.to_string()));
        }
    }

    fn skip(&self, what: &str) {
        self.warn(&format!("skipped output that is no message: {what}"));
    }
}
