//! The daemon as the host of one run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::convert::Infallible;
use std::future::pending;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mcpx_api::{ErrorCode, ExecFrame, ExecResult, ScriptCall};
use mcpx_config::setting;
use mcpx_config::tokens::random_token;
use mcpx_script::run::{self, Artifact, Ending, Host, Output, Pauses, TIMED_OUT};
use mcpx_upstream::{Event, List};
use mcpx_wire::{Json, Object, Rule, blocking, content, meta, method, rule, to_json};
use tokio::sync::mpsc;

use super::{Frames, Permit, Script};
use crate::consent::confirm;
use crate::context::Context;
use crate::diagnose::Diagnoser;
use crate::failure::{Failure, Result};
use crate::jobs::Job;
use crate::relay::{Action, Relay};

/// Holds back each call of a run with `approve` unless it is approved.
pub(super) const APPROVED_ONLY: Rule = rule!("exec.approved-only");
pub(super) const EVENT_BACKLOG: usize = 1024;

/// Marks a question as an approval. Its value is random, so that no server can ask one.
const APPROVAL_KEY: &str = "mcpx/approval";
const MAX_SHOWN_CHARS: usize = 2000;

pub(super) struct DaemonHost<'a> {
    script: &'a Script,
    context: &'a Context,
    job: &'a Arc<Job>,
    stream: Option<Frames>,
    transcript: Mutex<ExecResult>,
    permit: Mutex<Option<Permit<'a>>>,
    pauses: Pauses,
    last_call: AtomicU64,
    /// Each call that has started and not ended.
    running: Mutex<BTreeMap<u64, (String, String, Instant)>>,
    unapproved: Mutex<HashMap<String, ScriptCall>>,
}

impl<'a> DaemonHost<'a> {
    pub(super) fn new(script: &'a Script, job: &'a Arc<Job>, stream: Option<Frames>) -> Self {
        Self {
            script,
            context: &script.context,
            job,
            stream,
            transcript: Mutex::default(),
            permit: Mutex::default(),
            pauses: Pauses::default(),
            last_call: AtomicU64::default(),
            running: Mutex::default(),
            unapproved: Mutex::default(),
        }
    }

    /// Runs the script, and forwards the `events` of its calls to the job's `listener`.
    pub(super) async fn run(
        &self,
        mut events: mpsc::Receiver<Event>,
        listener: Option<mpsc::Sender<Event>>,
    ) -> Ending {
        // The progress of all calls is renumbered, since it must only rise.
        let mut steps = 0_u64;
        let mut renumber = |mut event| {
            if let Event::Progress(progress) = &mut event {
                steps += 1;
                progress.take("total");
                progress.set("progress", &steps);
            }
            event
        };
        let forward = async |event| {
            if let Some(listener) = &listener {
                let _ = listener.send(event).await;
            }
        };
        let relaying = async {
            while let Some(event) = events.recv().await {
                forward(renumber(event)).await;
            }
            pending().await
        };
        let ending = tokio::select! {
            biased;
            never = self.watch_questions() => match never {},
            ending = run::run(run::Engine::start(), &self.script.plan, self) => ending,
            ending = relaying => ending,
            ending = self.too_old() => ending,
        };
        self.permit.lock().unwrap().take();
        while let Ok(event) = events.try_recv() {
            forward(renumber(event)).await;
        }
        let unfinished: Vec<_> = self.running.lock().unwrap().keys().copied().collect();
        for id in unfinished {
            self.end_call(id, Some("cancelled, since the script has ended".into()))
                .await;
        }
        ending
    }

    /// Waits for `exec.maxAge`, which unlike `exec.timeout` no caller can lift or pause.
    async fn too_old(&self) -> Ending {
        let limit = self.context.caller.settings.get(setting::EXEC_MAX_AGE);
        tokio::time::sleep(limit.length()).await;
        Ending {
            error: Some(format!("the script timed out after {limit} (exec.maxAge)")),
            exit_code: TIMED_OUT,
            ..Ending::default()
        }
    }

    pub(super) fn into_transcript(self) -> ExecResult {
        self.transcript.into_inner().unwrap()
    }

    /// Sends a frame to the stream, or else to the transcript. A task's frames go to both.
    pub(super) async fn emit(&self, frame: ExecFrame) {
        let Some(stream) = &self.stream else {
            return self.transcript.lock().unwrap().add(frame);
        };
        if self.job.is_task() {
            self.transcript.lock().unwrap().add(frame.clone());
        }
        let _ = stream.send(frame).await;
    }

    /// Reports progress, unless that would leave the channel no room for a question.
    fn report(&self, message: &str) {
        let events = self.context.caller.events.as_ref();
        if let Some(events) = events.filter(|events| events.capacity() > EVENT_BACKLOG / 2) {
            let message = &message[..message.floor_char_boundary(MAX_SHOWN_CHARS)];
            let _ = events.try_send(Event::Progress(Object::new().with("message", message)));
        }
    }

    /// Stops the clock while a question is open, and tells the stream of each.
    async fn watch_questions(&self) -> Infallible {
        let (job, mut known, mut pause) = (self.job, HashSet::new(), None);
        let ids = |job: &Job| -> HashSet<String> {
            job.questions().iter().map(|open| open.id.clone()).collect()
        };
        loop {
            job.until(|job| ids(job) != known).await;
            let open = job.questions();
            pause = (!open.is_empty()).then(|| pause.unwrap_or_else(|| self.pauses.begin()));
            if self.script.options.stop_at_question && self.stream.is_some() && !job.is_task() {
                // If it cannot be kept, it still waits for as long as its stream is open.
                let _ = job.keep(None).await;
            }
            for open in open.iter().filter(|open| !known.contains(&open.id)) {
                let question = open.describe();
                let key = meta::of(&question.params).text(APPROVAL_KEY);
                let call = key.and_then(|key| self.unapproved.lock().unwrap().get(&key).cloned());
                self.emit(ExecFrame::Question { question, call }).await;
            }
            known = open.iter().map(|open| open.id.clone()).collect();
        }
    }

    async fn is_approved(&self, call: &ScriptCall) -> bool {
        let key = random_token();
        let (namespace, tool, args) = (&call.namespace, &call.tool, &call.args);
        let shown = match args.get().char_indices().nth(MAX_SHOWN_CHARS) {
            Some((end, _)) => format!("{}…", &args.get()[..end]),
            None => args.to_string(),
        };
        let message = format!("Let the script call {namespace}.{tool} with {shown}?");
        let params = meta::with(Object::new().with("message", &message), APPROVAL_KEY, &key);
        let unapproved = || self.unapproved.lock().unwrap();
        unapproved().insert(key.clone(), call.clone());
        let is_approved = confirm(self.job, namespace, params).await;
        unapproved().remove(&key);
        is_approved
    }

    async fn relay(&self, action: Action, ns: &str, key: &str, params: Object) -> Result<Object> {
        let scripts = &self.script.scripts;
        let relay = Relay {
            catalog: self.script.catalog(),
            store: &scripts.store,
            allowances: &scripts.allowances,
            job: Some(self.job),
            is_script: true,
        };
        let relayed = relay.send(action, ns, key, params).await;
        if let Err(failure) = &relayed {
            self.job.fail_if_lacking(failure);
        }
        Ok(relayed?.result)
    }

    async fn end_call(&self, id: u64, error: Option<String>) {
        let Some((namespace, tool, began)) = self.running.lock().unwrap().remove(&id) else {
            return;
        };
        self.emit(ExecFrame::CallEnd {
            id,
            namespace,
            tool,
            ok: error.is_none(),
            error,
            duration_ms: mcpx_api::milliseconds(began.elapsed()),
        })
        .await;
    }
}

impl Host for DaemonHost<'_> {
    type Error = Failure;

    async fn prepare(&self) -> Result<()> {
        let (context, plan) = (self.context, &self.script.plan);
        let limit = context.caller.settings.get(setting::EXEC_MAX_RUNNING);
        if self.script.scripts.permits.is_full(limit) {
            let message =
                format!("the script had to wait for its turn (exec.maxRunning is {limit})");
            self.emit(ExecFrame::Warning { message }).await;
        }
        let permit = self.script.scripts.permits.take(limit).await;
        *self.permit.lock().unwrap() = Some(permit);
        for message in plan.notices.clone() {
            self.emit(ExecFrame::Warning { message }).await;
        }
        if plan.preflight {
            let (catalog, store) = (self.script.catalog(), &self.script.scripts.store);
            let message = Diagnoser { catalog, store }.preflight(plan).await?;
            if !message.is_empty() {
                self.emit(ExecFrame::Warning { message }).await;
            }
        }
        Ok(())
    }

    async fn declarations(&self) -> Result<String> {
        self.script.catalog().globals(None).await
    }

    async fn call(&self, namespace: &str, tool: &str, args: Json) -> Result<Object> {
        let check = || mcpx_wire::check_depth(args.get().as_bytes());
        blocking::if_large(args.get().len(), check).map_err(Failure::invalid)?;
        // Whoever approves calls has rules about namespaces, and a server's name works too.
        let named = self.context.upstream(namespace);
        let namespace = named.map_or(namespace, |upstream| &upstream.config.namespace);
        let copy = blocking::if_large(args.get().len(), || args.clone());
        let params = Object::new().with_raw("arguments", copy);
        let params = meta::with(params, meta::PROGRESS_TOKEN, &0);
        let call = ScriptCall {
            id: self.last_call.fetch_add(1, Relaxed) + 1,
            namespace: namespace.to_owned(),
            tool: tool.to_owned(),
            args,
        };
        if self.script.options.approve && APPROVED_ONLY.refuses(!self.is_approved(&call).await) {
            let cause = format!("the call of {namespace}.{tool} was not approved");
            return Err(Failure::new(ErrorCode::Forbidden, cause));
        }
        let id = call.id;
        let entry = (call.namespace.clone(), call.tool.clone(), Instant::now());
        self.emit(ExecFrame::CallStart(call)).await;
        self.running.lock().unwrap().insert(id, entry);
        self.report(&format!("{namespace}.{tool}"));
        let outcome = self.relay(Action::Call, namespace, tool, params).await;
        let error = match &outcome {
            Ok(result) => content::is_error(result).then(|| content::text_of(result)),
            Err(cause) => Some(cause.to_string()),
        };
        self.end_call(id, error).await;
        outcome
    }

    fn is_refusal(failure: &Failure) -> bool {
        use ErrorCode::{Forbidden, Invalid, NotFound, RateLimited};
        matches!(failure.code, Forbidden | Invalid | NotFound | RateLimited)
    }

    async fn tools(&self, namespace: Option<&str>) -> Result<Vec<Object>> {
        Ok(self.script.catalog().tools(namespace, None).await?.tools)
    }

    async fn search(&self, words: &str, limit: Option<u32>) -> Result<Vec<Object>> {
        Ok(self.script.catalog().search(words, limit).await?.tools)
    }

    async fn read_resource(&self, namespace: Option<&str>, uri: &str) -> Result<Object> {
        let Some(namespace) = namespace else {
            return self.script.artifacts().read(uri).await;
        };
        let namespace = &self.context.upstream(namespace)?.config.namespace;
        // Otherwise a script could read by URI what its overseer denies it by a tool.
        if self.script.options.approve {
            let call = ScriptCall {
                id: self.last_call.fetch_add(1, Relaxed) + 1,
                namespace: namespace.clone(),
                tool: method::RESOURCES_READ.name.to_owned(),
                args: to_json(&Object::new().with("uri", uri)),
            };
            if APPROVED_ONLY.refuses(!self.is_approved(&call).await) {
                let cause = format!("reading {uri} from {namespace} was not approved");
                return Err(Failure::new(ErrorCode::Forbidden, cause));
            }
        }
        let reading = self.relay(Action::Read, namespace, uri, Object::new());
        reading.await
    }

    async fn resources(&self, namespace: Option<&str>) -> Result<Vec<Object>> {
        let catalog = self.script.catalog();
        let mut rows = catalog.listing(List::Resources, namespace).await?.rows();
        rows.extend(catalog.listing(List::Templates, namespace).await?.rows());
        Ok(rows)
    }

    async fn artifact(&self, new: Artifact) -> Result<Json> {
        let artifacts = self.script.artifacts();
        let adding = artifacts.add(&new.name, new.media_type.as_deref(), new.bytes);
        let artifact = adding.await?;
        let json = to_json(&artifact);
        self.emit(ExecFrame::Artifact { artifact }).await;
        Ok(json)
    }

    async fn output(&self, output: Output) {
        if let Output::Log(log) = &output {
            self.report(&log.message);
        }
        self.emit(output.into()).await;
    }

    fn paused(&self) -> Duration {
        self.pauses.total()
    }
}
