//! Runs a server as a child process, and sees to it that nothing it starts is left behind.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpx_config::Launch;
use mcpx_wire::{Lines, Message};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use crate::connection::Connection;

/// How long a server has after the end of its input, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
const STDERR_TAIL_BYTES: usize = 2048;
/// A shorter value, such as `1` or `debug`, would match all over a message.
const SHORTEST_SECRET: usize = 6;
const READ_BYTES: usize = 64 << 10;

/// Leads the server's process group. Its input ends when the daemon dies, even by SIGKILL, and it
/// then does what the daemon would have done.
const WATCHDOG: &str = "trap '' TERM; read -r _; sleep 1; kill -TERM 0; sleep 1; kill -KILL 0";

/// A handle on a running server. Dropping it stops the server.
pub(crate) struct Process {
    pub(crate) pid: u32,
    stop: watch::Sender<bool>,
    stderr: Tail,
}

impl Process {
    /// `shutdown` stops the server too, and is held until it has ended.
    pub(crate) fn spawn(
        launch: &Launch,
        connection: Arc<Connection>,
        outgoing: mpsc::UnboundedReceiver<Message>,
        mut shutdown: watch::Receiver<bool>,
    ) -> io::Result<Self> {
        let mut group = Group::spawn(launch)?;
        let (stop, mut stop_wanted) = watch::channel(false);
        let stderr = Tail::new(launch);
        let process = Self {
            pid: group.server.id().expect("nobody has waited for it"),
            stop,
            stderr: stderr.clone(),
        };
        let server = &mut group.server;
        let (Some(input), Some(output), Some(errors)) = (
            server.stdin.take(),
            server.stdout.take(),
            server.stderr.take(),
        ) else {
            unreachable!("all three are piped");
        };
        let writer = tokio::spawn(write(input, outgoing));
        let drainer = tokio::spawn(stderr.clone().drain(errors));
        let (reading, mut has_read_all) = watch::channel(());
        let reader = tokio::spawn(read(output, connection.clone(), reading));

        tokio::spawn(async move {
            let was_stopped = tokio::select! {
                _ = stop_wanted.wait_for(|stop| *stop) => true,
                _ = shutdown.wait_for(|stop| *stop) => true,
                _ = group.server.wait() => false,
                _ = has_read_all.changed() => false,
            };
            connection.close();
            let tasks = [
                writer.abort_handle(),
                reader.abort_handle(),
                drainer.abort_handle(),
            ];
            let ending = group
                .stop(async { drop(tokio::join!(reader, drainer)) })
                .await;
            // A process that left the group may hold the pipes open for ever.
            tasks.iter().for_each(tokio::task::AbortHandle::abort);
            connection.end(if was_stopped {
                "it was stopped".to_owned()
            } else {
                stderr.after(&ending)
            });
            drop((stop_wanted, shutdown));
        });
        Ok(process)
    }

    pub(crate) fn begin_to_stop(&self) {
        self.stop.send_replace(true);
    }

    /// Returns once the server has ended.
    pub(crate) async fn stop(&self) {
        self.begin_to_stop();
        self.stop.closed().await;
    }

    /// `cause`, followed by the last that the server wrote to stderr.
    pub(crate) fn explain(&self, cause: &str) -> String {
        self.stderr.after(cause)
    }
}

struct Group {
    id: Pid,
    server: Child,
    watchdog: Child,
}

impl Group {
    fn spawn(launch: &Launch) -> io::Result<Self> {
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "mcpx-watchdog"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let id = watchdog
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let id = id.expect("nobody has waited for it");
        let server = Command::new(&launch.program)
            .args(&launch.args)
            .envs(launch.env.iter().cloned())
            .current_dir(&launch.cwd)
            .process_group(id.as_raw_nonzero().get())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .inspect_err(|_| drop(watchdog.start_kill()))?;
        Ok(Self {
            id,
            server,
            watchdog,
        })
    }

    /// Call it once the server's input is closed. Says how the server ended.
    ///
    /// `pipes_closed` shows that its children have gone too: a wrapper such as `npx` may die of
    /// SIGTERM while the real server is still tidying up.
    async fn stop(mut self, pipes_closed: impl Future<Output = ()>) -> String {
        let _ = timeout(GRACE, self.server.wait()).await;
        let _ = kill_process_group(self.id, Signal::TERM);
        let _ = timeout(GRACE, async {
            tokio::join!(self.server.wait(), pipes_closed)
        })
        .await;
        // The watchdog has not been waited for, so the group's id cannot have been reused.
        let _ = kill_process_group(self.id, Signal::KILL);
        let _ = self.server.start_kill();
        match tokio::join!(self.server.wait(), self.watchdog.wait()) {
            (Ok(status), _) => format!("it ended with {status}"),
            (Err(error), _) => format!("it was lost: {error}"),
        }
    }
}

async fn write(mut input: ChildStdin, mut outgoing: mpsc::UnboundedReceiver<Message>) {
    while let Some(message) = outgoing.recv().await {
        let line = message.to_line() + "\n";
        if input.write_all(line.as_bytes()).await.is_err() {
            return;
        }
    }
}

async fn read(mut output: ChildStdout, connection: Arc<Connection>, _reading: watch::Sender<()>) {
    let mut lines = Lines::default();
    let mut buffer = vec![0; READ_BYTES];
    loop {
        let count = output.read(&mut buffer).await.unwrap_or(0);
        for frame in lines.push(&buffer[..count]) {
            connection.receive(frame);
        }
        if count == 0 {
            return;
        }
    }
}

/// The end of what a server has written to stderr.
#[derive(Clone)]
struct Tail {
    bytes: Arc<Mutex<VecDeque<u8>>>,
    /// The server's `env`, whose values must not reach a message or the log.
    env: Arc<[(String, String)]>,
}

impl Tail {
    fn new(launch: &Launch) -> Self {
        let mut env = launch.env.clone();
        env.retain(|(_, value)| value.len() >= SHORTEST_SECRET);
        Self {
            bytes: Arc::default(),
            env: env.into(),
        }
    }

    async fn drain(self, mut stderr: ChildStderr) {
        let mut buffer = vec![0; READ_BYTES];
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            let mut tail = self.bytes.lock().unwrap();
            tail.extend(&buffer[count.saturating_sub(STDERR_TAIL_BYTES)..count]);
            let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
            tail.drain(..excess);
        }
    }

    fn after(&self, cause: &str) -> String {
        let mut tail =
            String::from_utf8_lossy(self.bytes.lock().unwrap().make_contiguous()).into_owned();
        for (name, value) in self.env.iter() {
            tail = tail.replace(value, &format!("${{{name}}}"));
        }
        match tail.trim() {
            "" => cause.to_owned(),
            tail => format!("{cause}; its stderr ends with:\n{tail}"),
        }
    }
}
