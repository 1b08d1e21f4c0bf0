//! Runs a server as a child process, and sees to it that nothing it starts is left behind.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use mcpx_config::Program;
use mcpx_wire::{Lines, Message, blocking};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{Mutex, oneshot, watch};
use tokio::time::timeout;

use crate::connection::{Connection, ConnectionEvent, Outbox};
use crate::error::Error;
use crate::link::{Link, TransportEnds};
use crate::send_queue::SendQueue;
use crate::stderr::Stderr;

/// How long a server has after the end of its input, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

const READ_BYTES: usize = 64 << 10;

/// The script that leads the server's process group. Its input ends when the daemon dies, even by
/// SIGKILL, and it then does what the daemon would have done.
const WATCHDOG: &str = "trap '' TERM; read -r _; sleep 1; kill -TERM 0; sleep 1; kill -KILL 0";

/// Starts the program, and carries the connection over its stdin and stdout.
pub fn spawn(program: &Program, ends: TransportEnds) -> io::Result<Link> {
    let connection = ends.connection;

    let mut group = Group::spawn(program)?;
    let stderr = Stderr::new(connection.context.secrets.clone());
    let pid = group.server.id().expect("nobody has waited for it");
    let (link, mut stop) = Link::with_process(Some((pid, stderr.clone())), ends.shutdown);
    let (input, output, errors) = group.take_pipes();
    let (on_closed, input_closed) = oneshot::channel();
    let input = Arc::new(Mutex::new(input));
    let shared = Arc::downgrade(&input);
    connection.set_shortcut(Box::new(move |message| {
        write_now(&shared, message).is_some()
    }));
    let writer = tokio::spawn(write(input, ends.outgoing, on_closed));
    let on_event = connection.context.on_event.clone();
    let log = move |line| on_event(ConnectionEvent::Stderr(line));
    let drainer = tokio::spawn(stderr.clone().drain(errors, log));
    let (reading, mut has_read_all) = watch::channel(());
    let reader = tokio::spawn(read(output, connection.clone(), reading));

    tokio::spawn(async move {
        let mut preface = "";
        let was_stopped = tokio::select! {
            () = stop.wanted() => true,
            _ = group.server.wait() => false,
            _ = has_read_all.changed() => false,
            Ok(()) = input_closed => {
                preface = "it closed its input, and then ";
                false
            }
        };
        connection.close();
        let tasks = [
            writer.abort_handle(),
            reader.abort_handle(),
            drainer.abort_handle(),
        ];
        let pipes_closed = async { drop(tokio::join!(reader, drainer)) };
        let ending = group.stop(pipes_closed).await;
        // A process that left the group may hold the pipes open for ever.
        tasks.iter().for_each(tokio::task::AbortHandle::abort);
        connection.end(if was_stopped {
            Error::stopped()
        } else if connection.is_negotiated() {
            Error::Disconnected(stderr.after(&format!("{preface}{ending}")))
        } else {
            Error::Disconnected(stderr.after_start(&format!("{preface}{ending}")))
        });
        drop(stop);
    });
    Ok(link)
}

/// A program in a process group of its own, which a watchdog leads.
pub struct Group {
    id: Pid,
    pub server: Child,
    watchdog: Child,
}

impl Group {
    pub fn spawn(program: &Program) -> io::Result<Self> {
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "mcpx-watchdog"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let id = watchdog.id().expect("nobody has waited for it");
        let id = Pid::from_raw(id.cast_signed()).expect("a child's id is positive");
        let mut command = Command::new(&program.path);
        command
            .args(&program.args)
            .env_clear()
            .envs(program.env.iter().cloned())
            .current_dir(&program.cwd)
            .process_group(id.as_raw_nonzero().get())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // It returns once the program has been found and has entered its directory.
        let server =
            blocking::run(|| command.spawn()).inspect_err(|_| drop(watchdog.start_kill()))?;
        Ok(Self {
            id,
            server,
            watchdog,
        })
    }

    /// Takes the program's stdin, stdout and stderr, which can be done only once.
    pub fn take_pipes(&mut self) -> (ChildStdin, ChildStdout, ChildStderr) {
        let child = &mut self.server;
        let mut take = || {
            Some((
                child.stdin.take()?,
                child.stdout.take()?,
                child.stderr.take()?,
            ))
        };
        take().expect("all three are piped")
    }

    /// Stops the group, once the server's input is closed, and says how the server ended.
    ///
    /// `pipes_closed` shows that its children have gone too: a wrapper such as `npx` may die of
    /// SIGTERM while the real server is still tidying up.
    async fn stop(mut self, pipes_closed: impl Future<Output = ()>) -> String {
        let _ = timeout(GRACE, self.server.wait()).await;
        self.terminate();
        let all_gone = async { tokio::join!(self.server.wait(), pipes_closed) };
        let _ = timeout(GRACE, all_gone).await;
        match self.kill().await {
            Ok(status) => format!("it ended with {status}"),
            Err(error) => format!("it was lost: {error}"),
        }
    }

    /// Sends SIGTERM to the whole group.
    pub fn terminate(&self) {
        let _ = kill_process_group(self.id, Signal::TERM);
    }

    /// Kills the whole group, and gives the program's status.
    pub async fn kill(mut self) -> io::Result<ExitStatus> {
        // The watchdog has not been waited for, so the group's id cannot have been reused.
        let _ = kill_process_group(self.id, Signal::KILL);
        let _ = self.server.start_kill();
        tokio::join!(self.server.wait(), self.watchdog.wait()).0
    }
}

/// Writes a message to the server's stdin if that takes no wait. A pipe takes a short line whole
/// or not at all.
fn write_now(input: &Weak<Mutex<ChildStdin>>, message: &Message) -> Option<usize> {
    let is_short = |bytes: usize| bytes <= libc::PIPE_BUF;
    let line = is_short(message.payload_size()).then(|| message.to_line() + "\n");
    let (line, input) = (line.filter(|line| is_short(line.len()))?, input.upgrade()?);
    let written = input.try_lock().ok()?.write(line.as_bytes()).now_or_never();
    written?.ok()
}

/// Writes the other messages. `on_closed` fires if the server can be sent nothing more.
async fn write(input: Arc<Mutex<ChildStdin>>, outbox: Outbox, on_closed: oneshot::Sender<()>) {
    let mut queue = SendQueue::new(outbox);
    while let Some(outgoing) = queue.next().await {
        let (line, mut input) = (outgoing.message.to_line() + "\n", input.lock().await);
        let written = tokio::select! {
            biased;
            written = input.write_all(line.as_bytes()) => written,
            never = queue.gather() => match never {},
        };
        if written.is_err() {
            let _ = on_closed.send(());
            return;
        }
    }
}

async fn read(mut output: ChildStdout, connection: Arc<Connection>, _reading: watch::Sender<()>) {
    let mut lines = Lines::default();
    let mut buffer = vec![0; READ_BYTES];
    loop {
        let count = output.read(&mut buffer).await.unwrap_or(0);
        connection.receive(lines.push(&buffer[..count]), None).await;
        if count == 0 {
            return;
        }
        // An answer goes on to its caller before the next read, and a flood holds up nobody.
        tokio::task::yield_now().await;
    }
}
