//! Runs a script in a child of this command, with the daemon for its tools.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use std::{process, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{
    CallRequest, DiagnoseRequest, ExecFrame, ExecRequest, NewArtifact, Nothing, OutsideRecord,
    Question, QuestionStatus, RecordKind, SearchQuery, ServerFilter, Task, ToolFilter, ops,
};
use mcpx_config::{Definition, Settings, Source, setting};
use mcpx_script::run::{self, Artifact, Host, Output, Pauses, Plan};
use mcpx_wire::{Json, Object, to_json};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use super::calls::Line;
use super::{App, Screen};
use crate::error::{Error, Exit, Result};
use crate::tree::LogFormat;

/// As a shell reports a command that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;
const QUEUE_POLL: Duration = Duration::from_millis(200);

struct Terminal<'a> {
    app: Arc<App>,
    plan: &'a Plan,
    waits: bool,
    screen: Mutex<Screen>,
    idle: Mutex<Vec<Line>>,
    pauses: Pauses,
    /// A user is asked one question at a time.
    user: tokio::sync::Mutex<()>,
    /// The calls that have become tasks, and so outlive their connections.
    tasks: Mutex<BTreeSet<String>>,
    unanswered: Mutex<Option<Task>>,
    has_stopped: Notify,
}

fn new_runtime() -> Result<Runtime> {
    let runtime = Builder::new_current_thread().enable_all().build();
    runtime.map_err(Error::cannot("run the script"))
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
        screen: Screen,
        waits: bool,
    ) -> Result {
        let runtime = new_runtime()?;
        let engine = runtime.block_on(async { run::Engine::start() });
        let plan = self.plan(request, self.settings_in_force()?, &|it| self.confirms(it))?;
        // The daemon need not agree with this command on what it does not act on.
        for setting in setting::ON_BOTH_SIDES {
            self.local.given.unset(setting);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let trace = format!("{:x}{:x}", now.as_micros(), process::id());
        let (parent, began) = (self.local.trace.replace(trace.clone()), Instant::now());

        let host = Terminal::new(self, &plan, screen, waits);
        let (end, failure, task) = block_on(runtime, host.run(engine));
        host.tidy(
            task.as_ref(),
            &OutsideRecord {
                kind: Some(RecordKind::Exec),
                name: plan.label(),
                duration_ms: Some(began.elapsed().as_micros() as f64 / 1000.0),
                message: failure,
                trace: Some(trace),
                parent,
                ..OutsideRecord::default()
            },
        );
        let mut screen = host.screen.into_inner().unwrap();
        screen.show(end);
        screen.finish(task)
    }

    /// This command's, under its own running daemon's ceiling, and what `settings set` has put there.
    fn settings_in_force(&self) -> Result<Settings> {
        let mut settings = self.local.sources.load().map_or_else(
            |cause| match self.local.reach()? {
                // The broken file may hold a ceiling, which only its own daemon remembers.
                Some(_) if self.local.endpoint().is_none() => Ok(self.local.sources.settings()),
                _ => Err(Error::from(cause)),
            },
            |config| Ok(config.settings),
        )?;
        settings.overlay(&self.local.given);
        // Another machine has no say in what runs on this one.
        if self.local.endpoint().is_none() {
            for row in self.local.held_settings()?.unwrap_or_default() {
                if let (Ok(setting), true) = (
                    Definition::find(&row.key),
                    row.source == Source::Runtime.name() || row.key == setting::AUTONOMY_MAX.key,
                ) {
                    let _ = settings.set(setting, &row.value, Source::Runtime);
                }
            }
        }
        Ok(settings)
    }

    /// What the daemon must be sent with the script.
    pub(super) fn imported_files(
        self,
        request: &ExecRequest,
    ) -> Result<(Arc<Self>, BTreeMap<String, String>)> {
        // The daemon may know a profile or a runtime that this command does not.
        let Ok(plan) = self.plan(request.clone(), self.local.settings(), &|_| false) else {
            return Ok((Arc::new(self), BTreeMap::new()));
        };
        let host = Terminal::new(self, &plan, Screen::new(true, LogFormat::default()), false);
        let files = block_on(new_runtime()?, run::imported_files(&plan, &host));
        Ok((host.app, files))
    }
}

impl<'a> Terminal<'a> {
    fn new(app: App, plan: &'a Plan, screen: Screen, waits: bool) -> Self {
        Self {
            app: Arc::new(app),
            plan,
            waits,
            screen: Mutex::new(screen),
            idle: Mutex::default(),
            pauses: Pauses::default(),
            user: tokio::sync::Mutex::default(),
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
            _ = interrupted => stopped(INTERRUPTED, "the script was interrupted".to_owned()),
            () = self.has_stopped.notified() => {
                let task = self.unanswered.lock().unwrap().clone().unwrap_or_default();
                let cause = self.app.how_to_go_on("call", &task)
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
    fn tidy(&self, waiting: Option<&Task>, record: &OutsideRecord) {
        let local = &self.app.local;
        if !matches!(local.reach(), Ok(Some(_))) {
            return;
        }
        let connect = || local.connect().map(|client| client.promptly());
        for id in self.tasks.lock().unwrap().iter() {
            if waiting.is_none_or(|task| task.id != *id) {
                let _ = connect().and_then(|it| it.ask_about::<ops::CancelTask>(id, &Nothing {}));
            }
        }
        let _ = connect().and_then(|client| client.ask::<ops::AddRecord>(record));
    }

    fn show(&self, frame: ExecFrame) {
        self.screen.lock().unwrap().show(frame);
    }

    async fn with_app<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let app = self.app.clone();
        let done = tokio::task::spawn_blocking(move || work(&app)).await;
        done.map_err(Error::failure)?
    }

    async fn line(&self) -> Result<Line> {
        loop {
            let Some(mut line) = self.idle.lock().unwrap().pop() else {
                let client = self.with_app(|app| app.local.connect()).await?;
                return Line::new(client).map_err(Error::cannot("reach the daemon"));
            };
            if line.is_open().await {
                return Ok(line);
            }
        }
    }

    async fn call_through(&self, request: &CallRequest) -> Result<Object> {
        let mut line = self.line().await?;
        let mut outcome = line.call(request).await;
        self.idle.lock().unwrap().push(line);
        while let Some(task) = outcome.as_ref().err().and_then(Error::task).cloned() {
            let id = task.id.clone();
            self.tasks.lock().unwrap().insert(id.clone());
            self.attend(task).await?;
            outcome = self.with_app(move |app| app.task_result(&id)).await;
        }
        self.app.see_through(outcome)
    }

    /// Returns once the task's first question is settled, or else stops the run.
    async fn attend(&self, task: Task) -> Result {
        if !self.waits {
            self.unanswered.lock().unwrap().get_or_insert(task);
            self.has_stopped.notify_one();
            return pending().await;
        }
        let _pause = self.pauses.begin();
        // The task ends with this command, so the user need not hear of it.
        let first = task.questions.into_iter().next().unwrap_or_default();
        let (id, question) = (
            first.id.clone(),
            Question {
                task: None,
                ..first
            },
        );
        let user = self.user.lock().await;
        self.with_app(move |app| {
            if !app.has_answered(&question)? {
                app.announce(&question);
            }
            Ok(())
        })
        .await?;
        drop(user);
        self.with_app(move |app| {
            let now = || app.ask_about::<ops::GetQuestion>(&[&id], &Nothing {});
            while now().is_ok_and(|it| it.status == QuestionStatus::Open) {
                thread::sleep(QUEUE_POLL);
            }
            Ok(())
        })
        .await
    }
}

type Thrown<T> = std::result::Result<T, String>;

impl Host for Terminal<'_> {
    type Error = String;

    async fn prepare(&self) -> Thrown<()> {
        for message in self.plan.notices.clone() {
            self.show(ExecFrame::Warning { message });
        }
        if self.plan.preflight {
            let (source, ns) = (self.plan.source.clone(), self.plan.namespaces.clone());
            let (request, label) = (DiagnoseRequest { source, ns }, self.plan.label());
            let message = self
                .with_app(move |app| app.preflight(&request, &label))
                .await?;
            if !message.is_empty() {
                self.show(ExecFrame::Warning { message });
            }
        }
        Ok(())
    }

    async fn declarations(&self) -> Thrown<String> {
        let all = ServerFilter::default();
        let body =
            self.with_app(move |app| app.local.connect()?.body::<ops::GetGlobals>(&[], &all));
        Ok(String::from_utf8_lossy(&body.await?).into_owned())
    }

    async fn call(&self, namespace: &str, tool: &str, args: Json) -> Thrown<Object> {
        let request = CallRequest {
            server: namespace.to_owned(),
            tool: tool.to_owned(),
            args: Some(args),
            stop_at_question: true,
        };
        Ok(self.call_through(&request).await?)
    }

    async fn tools(&self, namespace: Option<&str>) -> Thrown<Vec<Object>> {
        let filter = ToolFilter {
            server: namespace.map(str::to_owned),
            ..ToolFilter::default()
        };
        Ok(self
            .with_app(move |app| app.ask::<ops::ListTools>(&filter))
            .await?
            .tools)
    }

    async fn search(&self, words: &str, limit: Option<u32>) -> Thrown<Vec<Object>> {
        let query = SearchQuery {
            q: words.to_owned(),
            limit,
        };
        Ok(self
            .with_app(move |app| app.ask::<ops::Search>(&query))
            .await?
            .tools)
    }

    async fn artifact(&self, it: Artifact) -> Thrown<Json> {
        let new = NewArtifact {
            name: it.name,
            mime_type: it.media_type,
            text: None,
            base64: Some(BASE64_STANDARD.encode(it.bytes)),
        };
        let artifact = self
            .with_app(move |app| app.ask::<ops::AddArtifact>(&new))
            .await?;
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
