//! Reads a child's messages and writes its replies, within the limits of memory and output.
//! Requests go to the `Handler`, and output to the host.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::future::{AbortHandle, AbortRegistration, Abortable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use mcpx_api::ScriptLog;
use mcpx_wire::{Json, MAX_MESSAGE_BYTES, Object, blocking, to_json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::entries::{IN_FLIGHT_LIMIT, OUTPUT_LIMIT, TRANSFER_LIMIT, is_hollow};
use super::error::{Result, RunError};
use super::host::{Host, Output};
use super::memory::{self, Reservation};
use super::plan::Plan;
use super::process::{Process, memory_of};
use super::requests::Handler;
use super::source_maps::SourceMaps;
use super::thrown::Thrown;
use crate::protocol::MARK;

/// The most requests that are served at once. Further ones wait their turn.
const MAX_IN_FLIGHT: usize = 64;
/// The approximate cost of holding a message, beyond its own bytes.
const MESSAGE_OVERHEAD_BYTES: usize = 2048;
/// The least that an emit or a log counts for, since a host may hold each apart.
const MIN_ITEM_BYTES: usize = 16;
const MEMORY_CHECK_PERIOD: Duration = Duration::from_millis(25);
/// The wait for the end of stderr, which a process that has left the group may hold open for ever.
const STDERR_TIMEOUT: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 64 << 10;

type Queued<'a> = (Object, Reservation<'a>);
type Queue<'a> = mpsc::UnboundedSender<Queued<'a>>;
type Requests<'a> = mpsc::UnboundedReceiver<Queued<'a>>;

pub(super) struct Supervisor<'a, H> {
    plan: &'a Plan,
    host: &'a H,
    pub(super) handler: Handler<'a, H>,
    pub(super) source_maps: SourceMaps<'a>,
    /// The bytes of output so far.
    printed: AtomicU64,
    /// The bytes that this process holds on the child's behalf.
    reserved: AtomicU64,
}

impl<'run, H: Host> Supervisor<'run, H> {
    pub(super) fn new(plan: &'run Plan, host: &'run H) -> Self {
        Self {
            plan,
            host,
            handler: Handler::new(plan, host),
            source_maps: SourceMaps {
                directory: &plan.directory,
                modules: Default::default(),
            },
            printed: AtomicU64::default(),
            reserved: AtomicU64::default(),
        }
    }

    /// Serves a child until it has gone, and gives its last message.
    pub(super) async fn run(&self, mut process: Process, start: &Json) -> Result<Object> {
        let child = &mut process.child;
        let id = child.id().expect("it has just started");
        let input = Mutex::new(child.stdin.take().expect("it is piped"));
        let output = child.stdout.take().expect("it is piped");
        let errors = child.stderr.take().expect("it is piped");
        let is_engine = process.is_engine();
        let (queue, queued) = mpsc::unbounded_channel();
        let mut errors = pin!(self.read_errors(errors, is_engine));
        let mut stderr = None;
        let end = {
            let mut exchange = pin!(async {
                tokio::select! {
                    biased;
                    () = self.reply(start, &input, queued) => unreachable!("the queue is open"),
                    error = self.watch_memory(id) => Err(error),
                    end = self.read(output, &queue) => end,
                }
            });
            loop {
                tokio::select! {
                    end = &mut exchange => break end,
                    text = &mut errors, if stderr.is_none() => stderr = Some(text?),
                }
            }
        };
        let end = end.and_then(|end| self.check_memory(id).map(|()| end));
        let status = match end {
            Ok(None) => process.child.wait().await.ok(),
            _ => None,
        };
        process.end().await;
        let end = end?;
        let rest = async { timeout(STDERR_TIMEOUT, errors).await };
        let stderr = match stderr {
            Some(stderr) => stderr,
            None => rest.await.unwrap_or(Ok(String::new()))?,
        };
        let out_of_memory = RunError::OutOfMemory(ByteSize(self.plan.limits.memory));
        let code = status.and_then(|status| status.code());
        let status = status.map(|status| status.to_string()).unwrap_or_default();
        match (end, code) {
            (Some(end), _) if is_out_of_memory(&end) => Err(out_of_memory),
            (Some(end), _) => Ok(end),
            (None, Some(code)) if !is_engine => Ok(Object::new().with("exitCode", &code)),
            (None, _) if stderr.contains("out of memory") => Err(out_of_memory),
            (None, _) if stderr.contains("overflow") => Err(RunError::StackOverflow),
            (None, _) => Err(RunError::Crashed(status, stderr.trim().to_owned())),
        }
    }

    /// Reads the child's output up to its last message. `None` if the output ends before that.
    async fn read<'a>(&'a self, output: ChildStdout, queue: &Queue<'a>) -> Result<Option<Object>> {
        let mut output = BufReader::with_capacity(READ_BYTES, output);
        let mut modules = self.reservation();
        while let Some(line) = next_line(&mut output, MAX_MESSAGE_BYTES + 1).await {
            if TRANSFER_LIMIT.refuses(line.len() > MAX_MESSAGE_BYTES) {
                return Err(RunError::MessageTooLarge);
            }
            let (own, json) = line.split_once(MARK).unwrap_or((&line, "{}"));
            if !own.is_empty() {
                self.print(Output::Stdout(own.to_owned()), own.len())
                    .await?;
            }
            let malformed = RunError::cannot("read the script's message");
            let message: Object = serde_json::from_str(json).map_err(&malformed)?;
            let cost = json.len() + MESSAGE_OVERHEAD_BYTES;
            match message.get::<&str>("op") {
                Some("end") => {
                    self.count_output(message.raw("result").map_or(0, |raw| raw.get().len()))?;
                    return Ok(Some(message));
                }
                Some("module") => {
                    modules.add(cost)?;
                    let module = serde_json::from_str(json).map_err(malformed)?;
                    self.source_maps.insert(module);
                }
                Some(_) if message.raw("id").is_some() => {
                    let mut memory = self.reservation();
                    memory.add(cost)?;
                    let _ = queue.send((message, memory));
                    // So that the host hears of a request before the output that followed it.
                    tokio::task::yield_now().await;
                }
                _ => {
                    let text = message.text("text").unwrap_or_default();
                    let text = self.source_maps.with_places(text);
                    if let Some((output, bytes)) = output_in(&message, text) {
                        self.print(output, bytes).await?;
                    }
                }
            }
        }
        Ok(None)
    }

    /// Reads stderr. Another runtime's is printed; the engine's, on why it crashed, is returned.
    async fn read_errors(&self, errors: ChildStderr, is_engine: bool) -> Result<String> {
        let (mut errors, mut stderr) = (BufReader::new(errors), String::new());
        while let Some(line) = next_line(&mut errors, READ_BYTES).await {
            if !is_engine {
                let bytes = line.len();
                self.print(Output::Stderr(line), bytes).await?;
            } else if stderr.len() < READ_BYTES {
                stderr += &line;
            }
        }
        Ok(stderr)
    }

    async fn reply(&self, start: &Json, input: &Mutex<ChildStdin>, mut queued: Requests<'_>) {
        send(input, start).await;
        let permits = [MAX_IN_FLIGHT, 1].map(Semaphore::new);
        let mut serving = FuturesUnordered::new();
        let mut aborters: HashMap<Option<u64>, AbortHandle> = HashMap::new();
        loop {
            tokio::select! {
                biased;
                Some(request) = queued.recv() => {
                    let id = request.0.get::<u64>("id");
                    if request.0.get("op") != Some("abort") {
                        let (aborter, aborted) = AbortHandle::new_pair();
                        aborters.insert(id, aborter);
                        serving.push(self.serve(request, aborted, &permits, input));
                    } else if let Some(aborter) = aborters.get(&id) {
                        aborter.abort();
                    }
                }
                Some(id) = serving.next() => drop(aborters.remove(&id)),
                else => return,
            }
        }
    }

    /// Answers a request, and gives its id. Even an aborted one, since a runtime may wait for that.
    async fn serve(
        &self,
        (request, mut memory): Queued<'_>,
        aborted: AbortRegistration,
        [many, one]: &[Semaphore; 2],
        input: &Mutex<ChildStdin>,
    ) -> Option<u64> {
        // Files take turns, so that writes keep their order and one file is in memory at a time.
        // A request that blocks the script must not wait behind its calls.
        let (id, op) = (request.get::<u64>("id"), request.get::<&str>("op"));
        let _permit = if id == Some(0) || matches!(op, Some("fs" | "import" | "artifact")) {
            one.acquire().await.ok()
        } else {
            match many.try_acquire() {
                Err(_) if IN_FLIGHT_LIMIT.is_enforced() => many.acquire().await.ok(),
                permit => permit.ok(),
            }
        };
        let answer = Abortable::new(self.handler.answer(&request, &mut memory), aborted).await;
        let mut answer = answer.unwrap_or_else(|cause| Err(Thrown::new("AbortError", cause)));
        // A result is held until the script reads it. A fetch has counted its own.
        let held = answer.as_ref();
        let size = held.map_or_else(Thrown::size, |json| json.get().len());
        if matches!(op, Some("tools" | "call" | "readResource")) && memory.add(size).is_err() {
            memory = self.reservation();
            let limit = ByteSize(self.plan.limits.memory);
            let cause = format!(
                "the call ran, but its result is dropped: the results that wait for the script \
                 passed the limit of {limit} (exec.maxMemory)"
            );
            answer = Err(Thrown::new("RangeError", cause));
        }
        let reply = Object::new().with("id", &id);
        let reply = match answer {
            Ok(value) => reply.with("value", &value),
            Err(thrown) => reply.with("error", &thrown),
        };
        let line = to_json(&reply);
        drop(reply);
        send(input, &line).await;
        drop(memory);
        id
    }

    fn reservation(&self) -> Reservation<'_> {
        Reservation {
            total: &self.reserved,
            limit: self.plan.limits.memory,
            own: 0,
        }
    }

    async fn print(&self, output: Output, bytes: usize) -> Result<()> {
        self.count_output(bytes)?;
        self.host.output(output).await;
        Ok(())
    }

    fn count_output(&self, bytes: usize) -> Result<()> {
        let total = self.printed.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        let limit = self.plan.limits.output;
        if OUTPUT_LIMIT.refuses(limit > 0 && total > limit) {
            return Err(RunError::TooMuchOutput(ByteSize(limit)));
        }
        Ok(())
    }

    async fn watch_memory(&self, id: u32) -> RunError {
        loop {
            sleep(MEMORY_CHECK_PERIOD).await;
            if let Err(error) = self.check_memory(id) {
                return error;
            }
        }
    }

    fn check_memory(&self, id: u32) -> Result<()> {
        memory::check(memory_of(id).unwrap_or(0), self.plan.limits.memory)
    }
}

fn is_out_of_memory(end: &Object) -> bool {
    let error: Object = end.get("error").unwrap_or_default();
    error.get("name") == Some("InternalError") && error.get("message") == Some("out of memory")
}

/// The output that a message carries, and the bytes that it counts for.
fn output_in(message: &Object, text: String) -> Option<(Output, usize)> {
    let value = message.raw("value");
    let op = message.get::<&str>("op")?;
    let bytes = text.len() + value.map_or(0, |json| json.get().len());
    let is_item = matches!(op, "emit" | "log");
    let bytes = bytes.max(if is_item { MIN_ITEM_BYTES } else { 1 });
    let output = match op {
        "stdout" if !is_hollow("console") => Output::Stdout(text),
        "stderr" if !is_hollow("console") => Output::Stderr(text),
        "emit" if !is_hollow("emit") => Output::Emit(value?.to_owned()),
        "log" if !is_hollow("log") => {
            let level = message.get::<&str>("level");
            let level = level.filter(|level| matches!(*level, "debug" | "warn" | "error"));
            Output::Log(ScriptLog {
                level: level.unwrap_or("info").to_owned(),
                message: text,
                fields: message.get("value"),
            })
        }
        _ => return None,
    };
    Some((output, bytes))
}

/// A line with its end, or its first `limit` bytes.
async fn next_line(from: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Option<String> {
    let mut line = Vec::new();
    let mut limited = from.take(limit as u64);
    limited.read_until(b'\n', &mut line).await.ok()?;
    let text = String::from_utf8(line);
    let text = text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Some(text).filter(|text| !text.is_empty())
}

/// Writes one line. A child that has stopped reading is noticed where its output ends.
async fn send(input: &Mutex<ChildStdin>, json: &Json) {
    let mut input = input.lock().await;
    // In JSON, a line feed can only be white space.
    let line = blocking::if_large(json.get().len(), || json.get().replace('\n', " ") + "\n");
    let _ = input.write_all(line.as_bytes()).await;
}
