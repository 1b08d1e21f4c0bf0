//! A running command. Threads serve its pipes, so that no call here can block past the deadline.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;
use std::{mem, thread};

use assert_cmd::assert::Assert;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::json::parse_json;
use crate::wait::DEADLINE;

/// A started command. Dropping it closes its stdin, and its world kills it when the test ends.
pub struct Process {
    id: u32,
    description: String,
    stdin: Option<Sender<Vec<u8>>>,
    stdout: Lines,
    stderr: Lines,
    status: Receiver<ExitStatus>,
}

impl Process {
    #[track_caller]
    pub(crate) fn spawn(mut command: Command) -> Self {
        let args: Vec<_> = command.get_args().collect();
        let description = format!("{} {args:?}", command.get_program().display());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {description}: {error}"),
        };
        let (stdin, input) = mpsc::channel::<Vec<u8>>();
        let mut pipe = child.stdin.take().expect("stdin is piped");
        thread::spawn(move || input.iter().try_for_each(|bytes| pipe.write_all(&bytes)));
        let (ended, status) = mpsc::channel();
        let process = Self {
            id: child.id(),
            description,
            stdin: Some(stdin),
            stdout: Lines::of(child.stdout.take().expect("stdout is piped")),
            stderr: Lines::of(child.stderr.take().expect("stderr is piped")),
            status,
        };
        thread::spawn(move || ended.send(child.wait().expect("it is our child")));
        process
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Queues bytes for stdin, as one write. They are lost if the process has stopped reading.
    pub fn write(&self, bytes: impl Into<Vec<u8>>) {
        let stdin = self.stdin.as_ref().expect("stdin is open");
        let _ = stdin.send(bytes.into());
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// The next line of stdout, without its newline.
    #[track_caller]
    pub fn read_line(&mut self) -> String {
        match self.stdout.next(Instant::now() + DEADLINE) {
            Ok(line) => line,
            Err(cause) => self.fail("a line of stdout", cause),
        }
    }

    /// Reads stderr up to the next line that contains `text`, and returns that line.
    #[track_caller]
    pub fn wait_for_stderr(&mut self, text: &str) -> String {
        let deadline = Instant::now() + DEADLINE;
        loop {
            match self.stderr.next(deadline) {
                Ok(line) if line.contains(text) => return line,
                Ok(_) => {}
                Err(cause) => self.fail(&format!("{text:?} on stderr"), cause),
            }
        }
    }

    /// Closes stdin and waits for the exit. The output includes the lines already read.
    #[track_caller]
    pub fn finish(mut self) -> Assert {
        self.close_stdin();
        let status = match self.status.recv_timeout(DEADLINE) {
            Ok(status) => status,
            Err(cause) => self.fail("it to exit", cause),
        };
        let deadline = Instant::now() + DEADLINE;
        if !(self.stdout.reaches_end(deadline) && self.stderr.reaches_end(deadline)) {
            self.fail(
                "its children to close its output",
                RecvTimeoutError::Timeout,
            );
        }
        let stdout = mem::take(&mut self.stdout.seen);
        let stderr = mem::take(&mut self.stderr.seen);
        Assert::new(Output {
            status,
            stdout,
            stderr,
        })
        .append_context("command", self.description)
    }

    /// Waits for the exit, requires success, and returns stdout.
    #[track_caller]
    pub fn stdout(self) -> String {
        let stdout = self.finish().success().get_output().stdout.clone();
        String::from_utf8(stdout).expect("stdout is UTF-8")
    }

    /// Waits for the exit, requires success, and parses stdout as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        parse_json(&self.stdout())
    }

    #[track_caller]
    fn fail(&mut self, what: &str, cause: RecvTimeoutError) -> ! {
        let cause = match cause {
            RecvTimeoutError::Timeout => "timed out",
            RecvTimeoutError::Disconnected => "the output ended while",
        };
        let (stdout, stderr) = (self.stdout.text_so_far(), self.stderr.text_so_far());
        panic!(
            "{cause} waiting for {what}\ncommand: {}\nstdout: {stdout:.4000}\nstderr: {stderr:.4000}",
            self.description
        );
    }
}

/// Sends a signal to a process of the test's world.
#[track_caller]
pub fn signal(id: u32, signal: Signal) {
    let pid = id.try_into().ok().and_then(Pid::from_raw);
    kill_process(pid.expect("a process id"), signal).expect("the process exists");
}

struct Lines {
    incoming: Receiver<Vec<u8>>,
    seen: Vec<u8>,
}

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, incoming) = mpsc::channel();
        thread::spawn(move || {
            let mut pipe = BufReader::new(pipe);
            let mut line = Vec::new();
            while let Ok(1..) = pipe.read_until(b'\n', &mut line) {
                // Reading goes on after the `Process` is dropped, so the command never blocks.
                let _ = sender.send(mem::take(&mut line));
            }
        });
        Self {
            incoming,
            seen: Vec::new(),
        }
    }

    fn next(&mut self, deadline: Instant) -> Result<String, RecvTimeoutError> {
        let left = deadline.checked_duration_since(Instant::now());
        let left = left.ok_or(RecvTimeoutError::Timeout)?;
        let line = self.incoming.recv_timeout(left)?;
        self.seen.extend_from_slice(&line);
        Ok(String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(&line)).into_owned())
    }

    fn reaches_end(&mut self, deadline: Instant) -> bool {
        loop {
            if let Err(cause) = self.next(deadline) {
                return cause == RecvTimeoutError::Disconnected;
            }
        }
    }

    fn text_so_far(&mut self) -> String {
        self.seen.extend(self.incoming.try_iter().flatten());
        String::from_utf8_lossy(&self.seen).into_owned()
    }
}
