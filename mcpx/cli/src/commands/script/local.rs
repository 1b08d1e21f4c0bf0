//! Runs a script in a child of this command, with the daemon for its tools.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use std::{process, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{
    CallRequest, DiagnoseRequest, ExecFrame, ExecRequest, NewArtifact, Nothing, Op, OutsideRecord,
    QuestionStatus, RecordKind, Relayed, ResourceRequest, SearchQuery, ServerFilter, Task, ops,
};
use mcpx_config::{Definition, Settings, Source, setting};
use mcpx_script::run::{self, Artifact, Host, Output, Pauses, Plan};
use mcpx_wire::{Json, Object, to_json};
use serde::Deserialize;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use super::{App, Printer};
use crate::client::keep_alive::KeepAlive;
use crate::commands::{new_runtime, tool_filter};
use crate::error::{Error, Exit, Result};
use crate::tree::LogFormat;

const QUEUE_POLL: Duration = Duration::from_millis(200);

/// The part of a `SettingList` that a script needs. Reading the rest would slow each one's start.
#[derive(Deserialize)]
struct SettingRows {
    settings: Vec<SettingRow>,
}

#[derive(Deserialize)]
struct SettingRow {
    key: String,
    value: serde_json::Value,
    source: String,
}

/// The gateway as a script sees it, by way of the daemon's HTTP API.
struct LocalHost<'a> {
    app: Arc<App>,
    plan: &'a Plan,
    waits: bool,
    printer: Mutex<Printer>,
    idle: Mutex<Vec<KeepAlive>>,
    pauses: Pauses,
    /// The lock that has the user asked one question at a time.
    prompt_lock: tokio::sync::Mutex<()>,
    /// The calls that have become tasks, and so outlive their connections.
    tasks: Mutex<BTreeSet<String>>,
    unanswered: Mutex<Option<Task>>,
    has_stopped: Notify,
}

fn block_on<T>(runtime: Runtime, work: impl Future<Output = T>) -> T {
    let outcome = runtime.block_on(work);
    // A thread may still wait for the user or the daemon.
    runtime.shutdown_background();
    outcome
}

impl App {
    pub(super) fn run_locally(
        mut self,
        request: ExecRequest,
        printer: Printer,
        waits: bool,
    ) -> Result {
        let runtime = new_runtime()?;
        let engine = runtime.block_on(async { run::Engine::start() });
        let plan = self.plan(request, self.effective_settings()?, &|question| {
            self.confirms(question)
        })?;
        // The daemon need not agree with this command on what it does not act on.
        for setting in setting::ON_BOTH_SIDES {
            self.context.given.unset(setting);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let trace = format!("{:x}{:x}", now.as_micros(), process::id());
        let (parent, began) = (self.context.trace.replace(trace.clone()), Instant::now());

        let host = LocalHost::new(self, &plan, printer, waits);
        let (end, failure, task) = block_on(runtime, host.run(engine));
        let record = OutsideRecord {
            kind: Some(RecordKind::Exec),
            name: plan.label(),
            duration_ms: Some(mcpx_api::milliseconds(began.elapsed())),
            message: failure,
            trace: Some(trace),
            parent,
            ..OutsideRecord::default()
        };
        host.clean_up(task.as_ref(), &record);
        let mut printer = host.printer.into_inner().unwrap();
        printer.show(end);
        printer.finish(task)
    }

    /// This command's settings, with the daemon's ceiling and its values from `settings set`.
    fn effective_settings(&self) -> Result<Settings> {
        let mut settings = self.context.sources.load().map_or_else(
            |cause| match self.context.try_open()? {
                // The broken file may hold a ceiling, which only its own daemon remembers.
                Some(_) if self.context.endpoint().is_none() => Ok(self.context.settings.clone()),
                _ => Err(Error::from(cause)),
            },
            |config| Ok(config.settings),
        )?;
        settings.overlay(&self.context.given);
        // Another machine has no say in what runs on this one.
        if self.context.endpoint().is_none()
            && let Some(client) = self.context.try_open()?
        {
            let client = client.strict_timeout();
            let list: SettingRows = client
                .stream::<ops::ListSettings>(&[], &Nothing {})?
                .json()?;
            for row in list.settings {
                let prevails =
                    row.source == Source::Runtime.name() || row.key == setting::AUTONOMY_MAX.key;
                if prevails && let Ok(setting) = Definition::find(&row.key) {
                    let _ = settings.set(setting, &row.value, Source::Runtime);
                }
            }
        }
        Ok(settings)
    }

    /// The files that a script imports, which the daemon must be sent with it.
    pub(super) fn imported_files(
        self,
        request: &ExecRequest,
    ) -> Result<(Arc<Self>, BTreeMap<String, String>)> {
        // The daemon may know a profile or a runtime that this command does not.
        let Ok(plan) = self.plan(request.clone(), self.context.settings.clone(), &|_| false) else {
            return Ok((Arc::new(self), BTreeMap::new()));
        };
        let host = LocalHost::new(self, &plan, Printer::new(true, LogFormat::default()), false);
        let files = block_on(new_runtime()?, run::imported_files(&plan, &host));
        Ok((host.app, files))
    }
}

impl<'a> LocalHost<'a> {
    fn new(app: App, plan: &'a Plan, printer: Printer, waits: bool) -> Self {
        Self {
            app: Arc::new(app),
            plan,
            waits,
            printer: Mutex::new(printer),
            idle: Mutex::default(),
            pauses: Pauses::default(),
            prompt_lock: tokio::sync::Mutex::default(),
            tasks: Mutex::default(),
            unanswered: Mutex::default(),
            has_stopped: Notify::new(),
        }
    }

    /// The last frame, the failure for the log, and the task that is left waiting.
    async fn run(&self, engine: run::Engine) -> (ExecFrame, Option<String>, Option<Task>) {
        let interrupted = async {
            match signal(SignalKind::interrupt()) {
                Ok(mut interrupts) => interrupts.recv().await,
                Err(_) => pending().await,
            }
        };
        let stopped = |code, cause: String| (ExecFrame::stopped(code, &cause), Some(cause));
        let (end, failure) = tokio::select! {
            biased;
            _ = interrupted => stopped(Exit::INTERRUPTED, "the script was interrupted".to_owned()),
            () = self.has_stopped.notified() => {
                let task = self.unanswered.lock().unwrap().clone().unwrap_or_default();
                let cause = self.app.resume_hint("call", &task)
                    + "\nThe script has ended here, so an answer finishes that call alone. \
                       With --remote or --wait, a script goes on after the answer.";
                stopped(Exit::Question.code(), cause)
            }
            ending = run::run(engine, self.plan, self) => {
                let failure = ending.failure();
                (ending.into(), failure)
            }
        };
        self.idle.lock().unwrap().clear();
        (end, failure, self.unanswered.lock().unwrap().take())
    }

    /// Cancels the calls that nobody waits for any more, and logs the run. It starts no daemon.
    fn clean_up(&self, waiting: Option<&Task>, record: &OutsideRecord) {
        let connect = || Some(self.app.context.try_connect().ok()??.strict_timeout());
        for id in self.tasks.lock().unwrap().iter() {
            if waiting.is_none_or(|task| task.id != *id) {
                connect().map(|client| client.send_at::<ops::CancelTask>(&[id], &Nothing {}));
            }
        }
        connect().map(|client| client.send::<ops::AddRecord>(record));
    }

    fn show(&self, frame: ExecFrame) {
        self.printer.lock().unwrap().show(frame);
    }

    /// Runs blocking work, such as a request to the daemon, on another thread.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.app.clone();
        let done = tokio::task::spawn_blocking(move || work(&app)).await;
        done.map_err(Error::failure)?
    }

    async fn send<O: Op>(&self, request: O::Request) -> Result<O::Response>
    where
        O::Request: Send + 'static,
        O::Response: Send + 'static,
    {
        self.blocking(move |app| app.send::<O>(&request)).await
    }

    async fn connection(&self) -> Result<KeepAlive> {
        loop {
            let Some(mut connection) = self.idle.lock().unwrap().pop() else {
                let client = self.blocking(|app| app.context.connect()).await?;
                return KeepAlive::new(client).map_err(Error::cannot("reach the daemon"));
            };
            if connection.is_open().await {
                return Ok(connection);
            }
        }
    }

    /// The result of a request, once the questions at which it stops are answered.
    async fn settle(&self, mut outcome: Result<Relayed>) -> Result<Object> {
        while let Some(task) = outcome.as_ref().err().and_then(Error::task).cloned() {
            let id = task.id.clone();
            self.tasks.lock().unwrap().insert(id.clone());
            self.wait_for_answer(task).await?;
            outcome = self.blocking(move |app| app.task_result(&id)).await;
        }
        self.app.finish_call(outcome)
    }

    /// Returns once the task's first question is settled, or else stops the run.
    async fn wait_for_answer(&self, task: Task) -> Result {
        if !self.waits {
            self.unanswered.lock().unwrap().get_or_insert(task);
            self.has_stopped.notify_one();
            return pending().await;
        }
        let _pause = self.pauses.begin();
        // The task ends with this command, so the user need not hear of it.
        let mut question = task.questions.into_iter().next().unwrap_or_default();
        question.task = None;
        let id = question.id.clone();
        let prompt = self.prompt_lock.lock().await;
        self.blocking(move |app| {
            if !app.try_ask_user(&question)? {
                app.print_question(&question);
            }
            Ok(())
        })
        .await?;
        drop(prompt);
        self.blocking(move |app| {
            let now = || app.send_at::<ops::GetQuestion>(&[&id], &Nothing {});
            while now().is_ok_and(|current| current.status == QuestionStatus::Open) {
                thread::sleep(QUEUE_POLL);
            }
            Ok(())
        })
        .await
    }
}

impl Host for LocalHost<'_> {
    type Error = Error;

    async fn prepare(&self) -> Result<()> {
        for message in self.plan.notices.clone() {
            self.show(ExecFrame::Warning { message });
        }
        if self.plan.preflight {
            let (source, ns) = (self.plan.source.clone(), self.plan.namespaces.clone());
            let (request, label) = (DiagnoseRequest { source, ns }, self.plan.label());
            let preflight = self.blocking(move |app| app.preflight(&request, &label));
            let message = preflight.await?;
            if !message.is_empty() {
                self.show(ExecFrame::Warning { message });
            }
        }
        Ok(())
    }

    async fn declarations(&self) -> Result<String> {
        let body = self.blocking(|app| {
            let (client, all) = (app.context.connect()?, ServerFilter::default());
            client.stream::<ops::GetGlobals>(&[], &all)?.bytes()
        });
        Ok(String::from_utf8_lossy(&body.await?).into_owned())
    }

    async fn call(&self, namespace: &str, tool: &str, args: Json) -> Result<Object> {
        let request = CallRequest {
            server: namespace.to_owned(),
            tool: tool.to_owned(),
            args: Some(args),
            stop_at_question: true,
        };
        let mut connection = self.connection().await?;
        let outcome = connection.call(&request).await;
        self.idle.lock().unwrap().push(connection);
        self.settle(outcome).await
    }

    async fn tools(&self, namespace: Option<&str>) -> Result<Vec<Object>> {
        let filter = tool_filter(namespace.map(str::to_owned), None);
        Ok(self.send::<ops::ListTools>(filter).await?.tools)
    }

    async fn search(&self, words: &str, limit: Option<u32>) -> Result<Vec<Object>> {
        let query = SearchQuery {
            q: words.to_owned(),
            limit,
        };
        Ok(self.send::<ops::Search>(query).await?.tools)
    }

    async fn read_resource(&self, namespace: Option<&str>, uri: &str) -> Result<Object> {
        let request = ResourceRequest {
            server: namespace.map(str::to_owned),
            uri: uri.to_owned(),
            stop_at_question: true,
        };
        let outcome = self.send::<ops::ReadResource>(request).await;
        self.settle(outcome).await
    }

    async fn resources(&self, namespace: Option<&str>) -> Result<Vec<Object>> {
        let filter = ServerFilter {
            server: namespace.map(str::to_owned),
        };
        let listed = self.send::<ops::ListResources>(filter.clone()).await?;
        let templates = self.send::<ops::ListTemplates>(filter).await?;
        Ok([listed.resources, templates.resource_templates].concat())
    }

    async fn artifact(&self, file: Artifact) -> Result<Json> {
        let new = NewArtifact {
            name: file.name,
            mime_type: file.media_type,
            text: None,
            base64: Some(BASE64_STANDARD.encode(file.bytes)),
        };
        let artifact = self.send::<ops::AddArtifact>(new).await?;
        let json = to_json(&artifact);
        self.show(ExecFrame::Artifact { artifact });
        Ok(json)
    }

    async fn output(&self, output: Output) {
        self.show(output.into());
    }

    fn paused(&self) -> Duration {
        self.pauses.total()
    }
}
