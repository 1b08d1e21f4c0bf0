//! One incoming message, from its arrival to the last step that it sets off.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::catalog::Entry;
use super::envelope::{self, Client};
use super::methods::{self, Dispatch};
use super::questions::RequestState;
use super::{Session, Sink, headers, results};
use crate::placeholders::{self, Values};
use crate::request::Headers;
use crate::revision::Revision;
use crate::rpc::{self, Incoming, Outcome, RpcError};
use crate::script::Step;

const POLL: Duration = Duration::from_millis(2);

/// The signal to run no more steps: the request was cancelled or has ended, or the session closed.
pub(super) struct Abandoned;

/// The parameters that steps use, whatever the method.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CommonParams {
    pub arguments: Option<Box<RawValue>>,
    pub uri: Option<String>,
    pub task: Option<Box<RawValue>>,
    #[serde(rename = "_meta")]
    pub meta: BTreeMap<String, Box<RawValue>>,
}

pub(crate) struct Exchange<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) message: Incoming,
    pub(super) params: CommonParams,
    pub(super) client: Client,
    pub(super) entry: Option<&'a Entry>,
    pub(super) values: Values,
    pub(super) sink: Arc<dyn Sink>,
    pub(super) request_state: RequestState,
    /// The id of the task that the steps run as, which takes their reply.
    pub(super) task: Option<String>,
    /// The error in the request's envelope or headers, if there is one.
    refusal: Option<RpcError>,
    replied: bool,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        message: Incoming,
        headers: Option<&Headers>,
        sink: Arc<dyn Sink>,
    ) -> Self {
        let params: CommonParams = message.params().unwrap_or_default();
        let arguments = params.arguments.as_deref();
        let mut exchange = Self {
            values: arguments.map(as_text).unwrap_or_default(),
            client: session.state().client.clone(),
            session,
            message,
            params,
            entry: None,
            sink,
            request_state: RequestState::default(),
            task: None,
            refusal: None,
            replied: false,
        };
        if exchange.message.id.is_some() {
            exchange.refusal = exchange.validate(headers).err();
        }
        exchange
    }

    fn validate(&mut self, headers: Option<&Headers>) -> Result<(), RpcError> {
        let Some(client) = envelope::read(self, headers)? else {
            return Ok(());
        };
        self.client = client;
        headers.map_or(Ok(()), |headers| headers::check(self, headers))
    }

    pub(super) fn revision(&self) -> Revision {
        self.client.revision.unwrap_or_default()
    }

    pub(super) fn uri(&self) -> Result<&str, RpcError> {
        let uri = self.params.uri.as_deref();
        uri.ok_or_else(|| RpcError::invalid_params("`uri` must be a string"))
    }

    pub(super) fn may_wait(&self) -> bool {
        let method = &self.message.method;
        methods::may_wait(method) || self.session.server.script.on.contains_key(method)
    }

    pub(crate) fn run(mut self) {
        let _ = self.answer();
    }

    fn answer(&mut self) -> Result<(), Abandoned> {
        let session = self.session;
        if let Some(error) = self.refusal.take() {
            self.respond(rpc::response(self.id(), &Err(error)), 400);
            return Ok(());
        }
        if let Some(steps) = session.server.script.on.get(&self.message.method) {
            self.run_steps(steps)?;
        }
        if self.message.id.is_none() {
            methods::handle_notification(session, &self.message);
        } else if !self.replied {
            match methods::dispatch(self) {
                Ok(Dispatch::Result(result)) => self.reply(Ok(result)),
                Ok(Dispatch::Steps(entry, values)) => self.serve(entry, values)?,
                Ok(Dispatch::TaskResult(task)) => self.await_task(&task)?,
                Ok(Dispatch::Listening) => {}
                Err(error) => self.reply(Err(error)),
            }
        }
        Ok(())
    }

    fn serve(&mut self, entry: &'a Entry, values: Values) -> Result<(), Abandoned> {
        self.entry = Some(entry);
        self.values.extend(values);
        let required = entry.required_arguments();
        if let Some(missing) = required
            .iter()
            .find(|name| !self.values.contains_key(**name))
        {
            self.reply(results::missing_argument(entry.kind, missing));
            return Ok(());
        }
        if let Err(error) = self.check_task_use().and_then(|()| self.resume()) {
            return Err(self.end_with(Err(error)));
        }
        let steps = &entry.item.steps;
        if !steps.iter().any(|step| matches!(step, Step::StartTask)) {
            self.start_task();
        }
        for (index, step) in steps.iter().enumerate().skip(self.request_state.step) {
            self.request_state.step = index;
            self.step(step)?;
        }
        if !self.replied {
            let text = self.request_state.last_answer().unwrap_or(&entry.name);
            self.reply(Ok(results::text(self, text)));
        }
        Ok(())
    }

    pub(super) fn run_steps(&mut self, steps: &[Step]) -> Result<(), Abandoned> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    pub(super) fn fill(&self, text: &str) -> String {
        placeholders::fill(text, &self.values)
    }

    /// Fills the placeholders in the strings of some JSON.
    pub(super) fn fill_json(&self, json: &RawValue) -> String {
        let escaped = self.values.iter().map(|(name, text)| {
            let quoted = serde_json::json!(text).to_string();
            (name.clone(), quoted[1..quoted.len() - 1].to_owned())
        });
        placeholders::fill(&rpc::one_line(json), &escaped.collect())
    }

    pub(super) fn id(&self) -> &str {
        self.message.id.as_deref().map_or("null", RawValue::get)
    }

    pub(super) fn reply(&mut self, outcome: Outcome) {
        if self.task.is_some() {
            self.replied = true;
            return self.change_task(|task| task.finish(outcome));
        }
        let (outcome, status) = envelope::wrap(self, outcome);
        self.respond(rpc::response(self.id(), &outcome), status);
    }

    /// Replies, and skips the remaining steps.
    pub(super) fn end_with(&mut self, outcome: Outcome) -> Abandoned {
        self.reply(outcome);
        Abandoned
    }

    /// Answers the request with a task, which takes the reply of the steps that follow.
    pub(super) fn reply_with_task(&mut self, task: String, result: String) {
        self.reply(Ok(result));
        self.task = Some(task);
        self.replied = false;
    }

    /// Sends a response, unless the request was cancelled. A script may reply twice, to test a
    /// client.
    pub(super) fn respond(&mut self, response: String, status: u16) {
        let Some(id) = &self.message.id else { return };
        self.replied |= self.session.state().running.remove(id.get());
        if self.replied {
            self.sink.respond(response, status);
        }
    }

    pub(super) fn notify(&self, method: &str, params: Option<String>) {
        let message = rpc::call(None, method, params.as_deref());
        self.session.send(&self.sink, message);
    }

    pub(super) fn wait_until(&self, ready: impl Fn() -> bool) -> Result<(), Abandoned> {
        while !ready() {
            if self.is_abandoned() {
                return Err(Abandoned);
            }
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn is_abandoned(&self) -> bool {
        if self.session.state().closed {
            return true;
        }
        let is_wanted = match (&self.task, &self.message.id) {
            (Some(task), _) => !self
                .session
                .server
                .tasks
                .with(task, |task| task.has_ended()),
            (None, Some(id)) => self.session.state().running.contains(id.get()),
            (None, None) => true,
        };
        !is_wanted && !self.replied
    }
}

/// An object's members as placeholder values: a string without its quotes, the rest as written.
pub(super) fn as_text(object: &RawValue) -> Values {
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    rpc::members(object.get())
        .into_iter()
        .map(|(name, value)| (name, text(value.get())))
        .collect()
}
