//! Runs the steps that one incoming message sets off.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::catalog::Offer;
use super::methods::{self, Answer};
use super::{Outlet, Session, results};
use crate::placeholders::{self, Values};
use crate::record::Event;
use crate::rpc::{self, Failure, Incoming, Outcome};
use crate::script::{Step, filler};

const POLL: Duration = Duration::from_millis(2);

/// The request was cancelled, or the server is ending.
pub(super) struct Abandoned;

/// The parameters that steps use, whatever the method.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    pub arguments: Option<Box<RawValue>>,
    pub uri: Option<String>,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    progress_token: Option<Box<RawValue>>,
}

pub(crate) struct Exchange<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) message: Incoming,
    pub(super) context: Context,
    pub(super) offer: Option<&'a Offer>,
    values: Values,
    outlet: &'a dyn Outlet,
    replied: bool,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(session: &'a Session<'a>, message: Incoming, outlet: &'a dyn Outlet) -> Self {
        let context: Context = message.params().unwrap_or_default();
        Self {
            values: context
                .arguments
                .as_deref()
                .map(as_text)
                .unwrap_or_default(),
            session,
            message,
            context,
            offer: None,
            outlet,
            replied: false,
        }
    }

    pub(super) fn is_scripted(&self) -> bool {
        let method = &self.message.method;
        methods::uses_an_item(method) || self.session.server.script.on.contains_key(method)
    }

    pub(crate) fn run(mut self) {
        let _ = self.answer();
    }

    fn answer(&mut self) -> Result<(), Abandoned> {
        let session = self.session;
        if let Some(steps) = session.server.script.on.get(&self.message.method) {
            self.perform(steps)?;
        }
        if self.message.id.is_none() {
            methods::notice(session, &self.message);
        } else if !self.replied {
            match methods::answer(session, &self.message) {
                Ok(Answer::Result(result)) => self.reply(Ok(result)),
                Ok(Answer::Steps(offer, values)) => self.serve(offer, values)?,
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
        self.perform(&offer.item.steps)?;
        if !self.replied {
            self.reply(Ok(results::text(self, &offer.name)));
        }
        Ok(())
    }

    pub(super) fn perform(&mut self, steps: &[Step]) -> Result<(), Abandoned> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Result<(), Abandoned> {
        let server = self.session.server;
        match step {
            Step::Text(text) => self.reply(Ok(results::text(self, &self.fill(text)))),
            Step::Result(result) => self.reply(Ok(rpc::one_line(result))),
            Step::Error(error) => self.reply(Err(Failure(rpc::one_line(error)))),
            Step::ToolError(text) => self.reply(Ok(results::tool_error(&self.fill(text)))),
            Step::Echo => self.reply(Ok(results::echo(self))),
            Step::Big(bytes) => self.reply(Ok(results::text(self, &filler(*bytes)))),
            Step::Process => self.reply(Ok(results::process(self))),
            Step::Sum => self.reply(Ok(results::sum(self))),

            Step::Progress {
                progress,
                total,
                message,
            } => {
                self.report_progress(*progress, *total, message.as_deref());
            }
            Step::Log { level, data } => {
                if *level >= self.session.state().level {
                    let params = json!({"level": level, "data": self.fill(data)});
                    self.notify("notifications/message", Some(params.to_string()));
                }
            }
            Step::Notify { method, params } => {
                self.notify(method, params.as_deref().map(rpc::one_line));
            }
            Step::Request { method, params } => {
                self.ask(method, params.as_deref().map(rpc::one_line))?;
            }
            Step::Show(name) => self.change_list(name, true),
            Step::Hide(name) => self.change_list(name, false),

            Step::DelayMs(milliseconds) => {
                let start = Instant::now();
                self.wait_until(|| start.elapsed() >= Duration::from_millis(*milliseconds))?;
            }
            Step::Hold(gate) => {
                let gate = server.script.gates.join(self.fill(gate));
                self.wait_until(|| gate.exists())?;
            }
            Step::Hang => self.wait_until(|| false)?,
            Step::Exit(code) => {
                server.record(&Event::Exit(*code));
                self.outlet.exit(*code);
                return Err(Abandoned);
            }

            Step::Stdout(line) => self.outlet.stdout(format!("{line}\n").as_bytes()),
            Step::StdoutBytes(bytes) => self.outlet.stdout(bytes),
            Step::Stderr(text) => self.outlet.stderr(text.as_bytes()),
            Step::StderrFlood(bytes) => self.outlet.stderr(filler(*bytes).as_bytes()),
        }
        Ok(())
    }

    fn fill(&self, text: &str) -> String {
        placeholders::fill(text, &self.values)
    }

    /// A script may reply twice, to test a client; a cancelled request gets no reply at all.
    fn reply(&mut self, outcome: Outcome) {
        let Some(id) = &self.message.id else { return };
        self.replied |= self.session.state().running.remove(id.get());
        if self.replied {
            self.outlet.send(rpc::response(id.get(), &outcome));
        }
    }

    fn notify(&self, method: &str, params: Option<String>) {
        self.outlet.send(rpc::call(None, method, params.as_deref()));
    }

    fn report_progress(&self, progress: u64, total: Option<u64>, message: Option<&str>) {
        if let Some(token) = &self.context.meta.progress_token {
            let total = rpc::member("total", total);
            let message = rpc::member("message", message.map(|text| json!(self.fill(text))));
            let params =
                format!(r#"{{"progressToken":{token},"progress":{progress}{total}{message}}}"#);
            self.notify("notifications/progress", Some(params));
        }
    }

    fn ask(&self, method: &str, params: Option<String>) -> Result<(), Abandoned> {
        let id = {
            let mut state = self.session.state();
            state.requests_sent += 1;
            let id = state.requests_sent.to_string();
            state.awaited.insert(id.clone());
            id
        };
        self.outlet
            .send(rpc::call(Some(&id), method, params.as_deref()));
        self.wait_until(|| !self.session.state().awaited.contains(&id))
    }

    fn change_list(&self, name: &str, visible: bool) {
        for offer in self.session.server.catalog.named(name) {
            offer.set_visible(visible);
            let list = offer.kind.capability();
            self.notify(&format!("notifications/{list}/list_changed"), None);
        }
    }

    fn wait_until(&self, ready: impl Fn() -> bool) -> Result<(), Abandoned> {
        while !ready() {
            if self.is_abandoned() {
                return Err(Abandoned);
            }
            thread::sleep(POLL);
        }
        Ok(())
    }

    fn is_abandoned(&self) -> bool {
        let state = self.session.state();
        let id = self.message.id.as_deref();
        state.closed || (!self.replied && id.is_some_and(|id| !state.running.contains(id.get())))
    }
}

/// Each argument as placeholder text: a string without its quotes, anything else as written.
fn as_text(arguments: &RawValue) -> Values {
    let members: BTreeMap<String, &RawValue> =
        serde_json::from_str(arguments.get()).unwrap_or_default();
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    members
        .into_iter()
        .map(|(name, value)| (name, text(value.get())))
        .collect()
}
