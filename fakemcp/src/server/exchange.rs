//! One incoming message, from its arrival to the last step that it sets off.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::catalog::Offer;
use super::envelope::{self, Client};
use super::methods::{self, Answer};
use super::questions::Progress;
use super::{Headers, Outlet, Session, headers, results};
use crate::placeholders::{self, Values};
use crate::rpc::{self, Failure, INVALID_PARAMS, Incoming, Outcome};
use crate::script::{Revision, Step};

const POLL: Duration = Duration::from_millis(2);

/// No more steps run: the request was cancelled or cut short, or the server is ending.
pub(super) struct Abandoned;

/// The parameters that steps use, whatever the method.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    pub arguments: Option<Box<RawValue>>,
    pub uri: Option<String>,
    pub task: Option<Box<RawValue>>,
    #[serde(rename = "_meta")]
    pub meta: BTreeMap<String, Box<RawValue>>,
}

pub(crate) struct Exchange<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) message: Incoming,
    pub(super) context: Context,
    pub(super) client: Client,
    pub(super) offer: Option<&'a Offer>,
    pub(super) values: Values,
    pub(super) outlet: Arc<dyn Outlet>,
    pub(super) progress: Progress,
    /// The task that the steps run as, which takes their reply.
    pub(super) task: Option<String>,
    /// What is wrong with the request's envelope or headers.
    refusal: Option<Failure>,
    replied: bool,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        message: Incoming,
        headers: Option<&Headers>,
        outlet: Arc<dyn Outlet>,
    ) -> Self {
        let context: Context = message.params().unwrap_or_default();
        let arguments = context.arguments.as_deref();
        let mut exchange = Self {
            values: arguments.map(as_text).unwrap_or_default(),
            client: session.state().client.clone(),
            session,
            message,
            context,
            offer: None,
            outlet,
            progress: Progress::default(),
            task: None,
            refusal: None,
            replied: false,
        };
        if exchange.message.id.is_some() {
            exchange.refusal = exchange.admit(headers).err();
        }
        exchange
    }

    fn admit(&mut self, headers: Option<&Headers>) -> Result<(), Failure> {
        let Some(client) = envelope::read(self, headers)? else {
            return Ok(());
        };
        self.client = client;
        headers.map_or(Ok(()), |headers| headers::check(self, headers))
    }

    pub(super) fn revision(&self) -> Revision {
        self.client.revision.unwrap_or_default()
    }

    pub(super) fn uri(&self) -> Result<&str, Failure> {
        let uri = self.context.uri.as_deref();
        uri.ok_or_else(|| Failure::new(INVALID_PARAMS, "`uri` must be a string"))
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
        if let Some(failure) = self.refusal.take() {
            self.respond(rpc::response(self.id(), &Err(failure)), 400);
            return Ok(());
        }
        if let Some(steps) = session.server.script.on.get(&self.message.method) {
            self.perform(steps)?;
        }
        if self.message.id.is_none() {
            methods::notice(session, &self.message);
        } else if !self.replied {
            match methods::answer(self) {
                Ok(Answer::Result(result)) => self.reply(Ok(result)),
                Ok(Answer::Steps(offer, values)) => self.serve(offer, values)?,
                Ok(Answer::TaskResult(task)) => self.await_task(&task)?,
                Ok(Answer::Listening) => {}
                Err(failure) => self.reply(Err(failure)),
            }
        }
        Ok(())
    }

    fn serve(&mut self, offer: &'a Offer, values: Values) -> Result<(), Abandoned> {
        self.offer = Some(offer);
        self.values.extend(values);
        let required = offer.required_arguments();
        if let Some(missing) = required
            .iter()
            .find(|name| !self.values.contains_key(**name))
        {
            self.reply(results::missing_argument(offer.kind, missing));
            return Ok(());
        }
        if let Err(failure) = self.check_task_use().and_then(|()| self.resume()) {
            return Err(self.end_with(Err(failure)));
        }
        let steps = &offer.item.steps;
        if !steps.iter().any(|step| matches!(step, Step::StartTask)) {
            self.start_task();
        }
        for (index, step) in steps.iter().enumerate().skip(self.progress.step) {
            self.progress.step = index;
            self.step(step)?;
        }
        if !self.replied {
            let text = self.progress.last_answer().unwrap_or(&offer.name);
            self.reply(Ok(results::text(self, text)));
        }
        Ok(())
    }

    pub(super) fn perform(&mut self, steps: &[Step]) -> Result<(), Abandoned> {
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

    /// Replies, and leaves the other steps out.
    pub(super) fn end_with(&mut self, outcome: Outcome) -> Abandoned {
        self.reply(outcome);
        Abandoned
    }

    /// Answers the request with a task, which takes the reply of the steps that follow.
    pub(super) fn hand_over(&mut self, task: String, result: String) {
        self.reply(Ok(result));
        self.task = Some(task);
        self.replied = false;
    }

    /// A script may reply twice, to test a client; a cancelled request gets no reply at all.
    pub(super) fn respond(&mut self, response: String, status: u16) {
        let Some(id) = &self.message.id else { return };
        self.replied |= self.session.state().running.remove(id.get());
        if self.replied {
            self.outlet.respond(response, status);
        }
    }

    pub(super) fn notify(&self, method: &str, params: Option<String>) {
        let message = rpc::call(None, method, params.as_deref());
        self.session.send(&self.outlet, message);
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
            (Some(task), _) => !self.session.server.tasks.look(task, |task| task.is_over()),
            (None, Some(id)) => self.session.state().running.contains(id.get()),
            (None, None) => true,
        };
        !is_wanted && !self.replied
    }
}

/// Each member as placeholder text: a string without its quotes, anything else as written.
pub(super) fn as_text(object: &RawValue) -> Values {
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    rpc::members(object.get())
        .into_iter()
        .map(|(name, value)| (name, text(value.get())))
        .collect()
}
