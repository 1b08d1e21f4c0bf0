//! Reads a child's messages and writes its replies, within the run's limits.

use std::collections::HashMap;
use std::future::pending;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::future::{AbortHandle, AbortRegistration, Abortable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use mcpx_wire::{Json, MAX_MESSAGE_BYTES, Object, slow, to_json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::ending::{FAILED, Module, Stop};
use super::entries::{IN_FLIGHT_LIMIT, MEMORY_LIMIT, OUTPUT_LIMIT, TRANSFER_LIMIT, is_hollow};
use super::holding::Holding;
use super::process::{Process, memory_of};
use super::requests::Thrown;
use super::{Host, Output, Run};
use crate::protocol::MARK;

/// Further requests wait their turn.
const MAX_IN_FLIGHT: usize = 64;
/// What holding a message costs beyond its own bytes, roughly.
const MESSAGE_OVERHEAD_BYTES: usize = 2048;
/// A host may hold each emit and log apart, so very short ones must not be nearly free.
const LEAST_ITEM_BYTES: usize = 16;
const MEMORY_CHECK_PERIOD: Duration = Duration::from_millis(25);
/// A process that has left the run's group may hold its pipes open for ever.
const LAST_WORDS: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 64 << 10;

type Queued<'a> = (Object, Holding<'a>);

impl<H: Host> Run<'_, H> {
    /// Gives the child's last message, once the child has gone.
    pub(super) async fn converse(
        &self,
        mut process: Process,
        start: &Json,
    ) -> Result<Object, Stop> {
        let child = &mut process.child;
        let (Some(id), Some(input), Some(output), Some(errors)) = (
            child.id(),
            child.stdin.take(),
            child.stdout.take(),
            child.stderr.take(),
        ) else {
            unreachable!("it has just started, with three pipes");
        };
        let is_engine = process.is_engine();
        let input = Mutex::new(input);
        let (queue, queued) = mpsc::unbounded_channel();
        let mut errors = pin!(self.read_errors(errors, is_engine));
        let mut said = None;
        let end = {
            let mut talk = pin!(async {
                tokio::select! {
                    biased;
                    () = self.reply(start, &input, queued) => unreachable!("the queue is open"),
                    stop = self.watch_memory(id) => Err(stop),
                    end = self.read(output, &queue) => end,
                }
            });
            loop {
                tokio::select! {
                    end = &mut talk => break end,
                    text = &mut errors, if said.is_none() => said = Some(text?),
                }
            }
        };
        let end = end.and_then(|end| self.check_memory(memory_of(id).unwrap_or(0)).map(|()| end));
        let status = match end {
            Ok(None) => process.child.wait().await.ok(),
            _ => None,
        };
        process.end().await;
        let end = end?;
        let said = match said {
            Some(said) => said,
            None => timeout(LAST_WORDS, errors)
                .await
                .unwrap_or(Ok(String::new()))?,
        };
        match (end, status.and_then(|status| status.code())) {
            (Some(end), _) if is_out_of_memory(&end) => Err(self.out_of_memory()),
            (Some(end), _) => Ok(end),
            (None, Some(code)) if !is_engine => Ok(Object::new().with("exitCode", &code)),
            (None, _) if said.contains("out of memory") => Err(self.out_of_memory()),
            (None, _) if said.contains("overflow") => {
                Err(Stop::new(FAILED, "the script or its data nests too deeply"))
            }
            (None, _) => {
                let status = status.map(|status| status.to_string()).unwrap_or_default();
                let message = format!("the script's runtime crashed ({status}) {}", said.trim());
                Err(Stop::new(FAILED, message.trim_end()))
            }
        }
    }

    /// Nothing if the output ends before the script has.
    async fn read<'a>(
        &'a self,
        output: ChildStdout,
        queue: &mpsc::UnboundedSender<Queued<'a>>,
    ) -> Result<Option<Object>, Stop> {
        let mut output = BufReader::with_capacity(READ_BYTES, output);
        let mut modules = self.holding();
        while let Some(line) = next_line(&mut output, MAX_MESSAGE_BYTES + 1).await {
            if TRANSFER_LIMIT.refuses(line.len() > MAX_MESSAGE_BYTES) {
                let limit = ByteSize(MAX_MESSAGE_BYTES as u64);
                return Err(Stop::new(
                    FAILED,
                    format!("the script sent over {limit} at once"),
                ));
            }
            let (own, json) = line.split_once(MARK).unwrap_or((&line, "{}"));
            if !own.is_empty() {
                self.print(Output::Stdout(own.to_owned()), own.len())
                    .await?;
            }
            let message: Object =
                serde_json::from_str(json).map_err(Stop::cannot("read the script's message"))?;
            let cost = json.len() + MESSAGE_OVERHEAD_BYTES;
            match message.get::<&str>("op") {
                Some("end") => {
                    self.count_output(message.raw("result").map_or(0, |it| it.get().len()))?;
                    return Ok(Some(message));
                }
                Some("module") => {
                    self.hold(&mut modules, cost)?;
                    let module: Module = serde_json::from_str(json)
                        .map_err(Stop::cannot("read the script's message"))?;
                    self.modules.lock().unwrap().insert(module.index, module);
                }
                Some(_) if message.raw("id").is_some() => {
                    let mut holding = self.holding();
                    self.hold(&mut holding, cost)?;
                    let _ = queue.send((message, holding));
                    // So that the host hears of a request before the output that followed it.
                    tokio::task::yield_now().await;
                }
                _ => {
                    let text = self.with_places(message.text("text").unwrap_or_default());
                    if let Some((output, bytes)) = output_in(&message, text) {
                        self.print(output, bytes).await?;
                    }
                }
            }
        }
        Ok(None)
    }

    /// Another runtime's is the script's output. The engine's is why it crashed, which this gives.
    async fn read_errors(&self, errors: ChildStderr, is_engine: bool) -> Result<String, Stop> {
        let (mut errors, mut said) = (BufReader::new(errors), String::new());
        while let Some(line) = next_line(&mut errors, READ_BYTES).await {
            if !is_engine {
                let bytes = line.len();
                self.print(Output::Stderr(line), bytes).await?;
            } else if said.len() < READ_BYTES {
                said += &line;
            }
        }
        Ok(said)
    }

    async fn reply(
        &self,
        start: &Json,
        input: &Mutex<ChildStdin>,
        mut queued: mpsc::UnboundedReceiver<Queued<'_>>,
    ) {
        send(input, start).await;
        let turns = [MAX_IN_FLIGHT, 1].map(Semaphore::new);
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
                        serving.push(self.serve(request, aborted, &turns, input));
                    } else if let Some(aborter) = aborters.get(&id) {
                        aborter.abort();
                    }
                }
                Some(id) = serving.next() => drop(aborters.remove(&id)),
                else => return,
            }
        }
    }

    /// Gives the request's id. An aborted one is answered too: another runtime may be reading for it.
    async fn serve(
        &self,
        (request, mut holding): Queued<'_>,
        aborted: AbortRegistration,
        [many, one]: &[Semaphore; 2],
        input: &Mutex<ChildStdin>,
    ) -> Option<u64> {
        // Files take turns, so that writes keep their order and one file is in memory at a time.
        // What blocks a script must not wait behind its calls.
        let id = request.get::<u64>("id");
        let _turn =
            if id == Some(0) || matches!(request.get("op"), Some("fs" | "import" | "artifact")) {
                one.acquire().await.ok()
            } else {
                match many.try_acquire() {
                    Err(_) if IN_FLIGHT_LIMIT.is_enforced() => many.acquire().await.ok(),
                    turn => turn.ok(),
                }
            };
        let reply = Object::new().with("id", &id);
        let answer = Abortable::new(self.answer(&request, &mut holding), aborted).await;
        let answer = answer.unwrap_or_else(|cause| Err(Thrown::new("AbortError", cause)));
        // It waits here for as long as the script is too busy to read it. A fetch has counted its own.
        let size = answer
            .as_ref()
            .map_or_else(Thrown::size, |it| it.get().len());
        let is_call = matches!(request.get("op"), Some("tools" | "call"));
        let answer = match is_call && !holding.add(size) {
            true => {
                holding = self.holding();
                let limit = ByteSize(self.plan.limits.memory);
                let cause = format!(
                    "the call ran, but its result is dropped: the results that wait for the script \
                     passed the limit of {limit} (exec.maxMemory)"
                );
                Err(Thrown::new("RangeError", cause))
            }
            false => answer,
        };
        let reply = match answer {
            Ok(value) => reply.with("value", &value),
            Err(thrown) => reply.with("error", &thrown),
        };
        let line = to_json(&reply);
        drop(reply);
        send(input, &line).await;
        drop(holding);
        id
    }

    fn hold(&self, holding: &mut Holding<'_>, bytes: usize) -> Result<(), Stop> {
        holding
            .add(bytes)
            .then_some(())
            .ok_or_else(|| self.out_of_memory())
    }

    async fn print(&self, output: Output, bytes: usize) -> Result<(), Stop> {
        self.count_output(bytes)?;
        self.host.output(output).await;
        Ok(())
    }

    fn count_output(&self, bytes: usize) -> Result<(), Stop> {
        let total = self.printed.fetch_add(bytes as u64, Relaxed) + bytes as u64;
        let limit = self.plan.limits.output;
        if OUTPUT_LIMIT.refuses(limit > 0 && total > limit) {
            let limit = ByteSize(limit);
            let message =
                format!("the script's output passed the limit of {limit} (exec.maxOutput)");
            return Err(Stop::new(FAILED, message));
        }
        Ok(())
    }

    async fn watch_memory(&self, id: u32) -> Stop {
        loop {
            sleep(MEMORY_CHECK_PERIOD).await;
            match memory_of(id).map(|bytes| self.check_memory(bytes)) {
                Some(Err(stop)) => return stop,
                Some(Ok(())) => {}
                None => return pending().await,
            }
        }
    }

    fn check_memory(&self, bytes: u64) -> Result<(), Stop> {
        let limit = self.plan.limits.memory;
        if MEMORY_LIMIT.refuses(limit > 0 && bytes > limit) {
            return Err(self.out_of_memory());
        }
        Ok(())
    }

    fn out_of_memory(&self) -> Stop {
        let limit = ByteSize(self.plan.limits.memory);
        let message =
            format!("the script ran out of memory at the limit of {limit} (exec.maxMemory)");
        Stop::new(FAILED, message)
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
    let least = if matches!(op, "emit" | "log") {
        LEAST_ITEM_BYTES
    } else {
        1
    };
    let bytes = (text.len() + value.map_or(0, |json| json.get().len())).max(least);
    let output = match op {
        "stdout" if !is_hollow("console") => Output::Stdout(text),
        "stderr" if !is_hollow("console") => Output::Stderr(text),
        "emit" if !is_hollow("emit") => Output::Emit(value?.to_owned()),
        "log" if !is_hollow("log") => {
            let mut levels = ["debug", "warn", "error"].into_iter();
            Output::Log {
                level: levels
                    .find(|it| message.get("level") == Some(*it))
                    .unwrap_or("info"),
                message: text,
                fields: message.get("value"),
            }
        }
        _ => return None,
    };
    Some((output, bytes))
}

/// A line with its end, or its first `limit` bytes.
async fn next_line(from: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Option<String> {
    let mut line = Vec::new();
    from.take(limit as u64)
        .read_until(b'\n', &mut line)
        .await
        .ok()?;
    let text = String::from_utf8(line);
    let text = text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Some(text).filter(|text| !text.is_empty())
}

/// A child that has stopped reading is noticed where its output ends.
async fn send(input: &Mutex<ChildStdin>, json: &Json) {
    let mut input = input.lock().await;
    // In JSON, a line feed can only be white space.
    let line = slow::if_large(json.get().len(), || json.get().replace('\n', " ") + "\n");
    let _ = input.write_all(line.as_bytes()).await;
}
