//! The effect of each step of a script.

use std::time::{Duration, Instant};

use serde_json::json;

use super::exchange::{Abandoned, Exchange};
use super::notifications::Notification;
use super::results;
use crate::record::Event;
use crate::rpc::{self, RpcError};
use crate::script::{Step, filler};

impl Exchange<'_> {
    pub(super) fn step(&mut self, step: &Step) -> Result<(), Abandoned> {
        let server = self.session.server;
        match step {
            Step::Text(text) => self.reply(Ok(results::text(self, &self.fill(text)))),
            Step::Result(result) => self.reply(Ok(rpc::one_line(result))),
            Step::FilledResult(result) => self.reply(Ok(self.fill_json(result))),
            Step::Error(error) => self.reply(Err(RpcError(rpc::one_line(error)))),
            Step::ToolError(text) => self.reply(Ok(results::tool_error(&self.fill(text)))),
            Step::Echo => self.reply(Ok(results::echo(self))),
            Step::Big(bytes) => self.reply(Ok(results::text(self, &filler(*bytes)))),
            Step::Process => self.reply(Ok(results::process(self))),
            Step::Sum => self.reply(Ok(results::sum(self))),
            Step::Client => self.reply(Ok(results::client(self))),
            Step::HttpStatus(status) => self.respond(String::new(), *status),

            Step::Progress {
                progress,
                total,
                message,
            } => {
                self.report_progress(*progress, *total, message.as_deref());
            }
            Step::Log { level, data } => {
                if self.client.level.is_some_and(|least| *level >= least) {
                    let params = json!({"level": level, "data": self.fill(data)});
                    self.notify("notifications/message", Some(params.to_string()));
                }
            }
            Step::Notify { method, params } => {
                self.notify(method, params.as_deref().map(rpc::one_line));
            }
            Step::Request { method, params } => {
                let params = params.as_deref().map(rpc::one_line);
                self.request(&self.sink, method, params.as_deref())?;
            }
            Step::Ask(questions) => self.ask(questions)?,
            Step::Updated(uri) => server.broadcast(&Notification::Updated(&self.fill(uri))),
            Step::StartTask => self.start_task(),
            Step::Status(text) => self.change_task(|task| task.message = Some(self.fill(text))),
            Step::ForgetSessions => server.each_session(|state| state.forgotten = true),
            Step::Show(name) => self.change_list(name, true),
            Step::Hide(name) => self.change_list(name, false),

            Step::DelayMs(milliseconds) => self.delay(Duration::from_millis(*milliseconds))?,
            Step::DelayBy(argument) => {
                let seconds = self.values.get(argument).and_then(|text| text.parse().ok());
                let duration = Duration::try_from_secs_f64(seconds.unwrap_or_default());
                self.delay(duration.unwrap_or_default())?;
            }
            Step::Hold(gate) => {
                let gate = server.script.gates.join(self.fill(gate));
                self.wait_until(|| gate.exists())?;
            }
            Step::Hang => self.wait_until(|| false)?,
            Step::Exit(code) => {
                server.record(&Event::Exit(*code));
                self.sink.exit(*code);
                return Err(Abandoned);
            }

            Step::Stdout(line) => self.sink.stdout(format!("{line}\n").as_bytes()),
            Step::StdoutBytes(bytes) => self.sink.stdout(bytes),
            Step::Stderr(text) => self.sink.stderr(text.as_bytes()),
            Step::StderrFlood(bytes) => self.sink.stderr(filler(*bytes).as_bytes()),
        }
        Ok(())
    }

    fn report_progress(&self, progress: u64, total: Option<u64>, message: Option<&str>) {
        if let Some(token) = self.params.meta.get("progressToken") {
            let total = rpc::member("total", total);
            let message = rpc::member("message", message.map(|text| json!(self.fill(text))));
            let params =
                format!(r#"{{"progressToken":{token},"progress":{progress}{total}{message}}}"#);
            self.notify("notifications/progress", Some(params));
        }
    }

    fn change_list(&self, name: &str, visible: bool) {
        let server = self.session.server;
        for entry in server.catalog.named(name) {
            entry.set_visible(visible);
            server.broadcast(&Notification::ListChanged(entry.kind.capability()));
        }
    }

    fn delay(&self, duration: Duration) -> Result<(), Abandoned> {
        let start = Instant::now();
        self.wait_until(|| start.elapsed() >= duration)
    }
}
