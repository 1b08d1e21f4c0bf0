//! The stdio transport, which passes each line of input to one `server` session.

use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::record::Event;
use crate::revision::Revision;
use crate::server::{Server, Session, Sink};

/// The pause in a split write. It lets a waiting reader take the first part alone.
const SPLIT_PAUSE: Duration = Duration::from_millis(15);

/// The process's output streams and its exit, which tests replace.
pub struct Streams {
    pub stdout: Box<dyn Write + Send>,
    pub stderr: Box<dyn Write + Send>,
    pub exit: Box<dyn Fn(u8) + Send + Sync>,
}

/// Serves one client until its input ends.
pub fn serve(server: &Server, mut input: impl BufRead, streams: Streams) -> io::Result<()> {
    let pipes = Arc::new(Pipes {
        stdout: Mutex::new(streams.stdout),
        stderr: Mutex::new(streams.stderr),
        exit: streams.exit,
        split_writes: server.script().split_writes,
        batches: AtomicBool::new(false),
    });
    let sink: Arc<dyn Sink> = pipes.clone();
    let session = Session::new(server);
    session.attach(Arc::clone(&sink));
    server.record(&Event::Start);
    session.run_steps(&server.script().on_start, &sink);
    thread::scope(|scope| {
        let ending = loop {
            let mut line = Vec::new();
            match input.read_until(b'\n', &mut line) {
                Ok(0) => break Ok(()),
                Err(error) => break Err(error),
                Ok(_) => {}
            }
            let line = line.strip_suffix(b"\n").unwrap_or(&line);
            server.record(&Event::Received(String::from_utf8_lossy(line).into_owned()));
            if line.trim_ascii().is_empty() {
                continue;
            }
            let batches = session.revision().is_some_and(Revision::has_batches);
            let batches = batches && server.script().batch_replies;
            pipes.batches.store(batches, Ordering::SeqCst);
            for exchange in session.receive(line, None, &sink) {
                scope.spawn(|| exchange.run());
            }
        };
        server.record(&Event::EndOfInput);
        session.run_steps(&server.script().on_end_of_input, &sink);
        session.close();
        ending
    })?;
    server.record(&Event::Exit(0));
    Ok(())
}

/// The stdio sink. It ignores write errors, since a client that has gone also closes the input.
struct Pipes {
    stdout: Mutex<Box<dyn Write + Send>>,
    stderr: Mutex<Box<dyn Write + Send>>,
    exit: Box<dyn Fn(u8) + Send + Sync>,
    split_writes: bool,
    batches: AtomicBool,
}

impl Sink for Pipes {
    fn send(&self, mut message: String) {
        if self.batches.load(Ordering::SeqCst) && !message.starts_with('[') {
            message = format!("[{message}]");
        }
        message.push('\n');
        let mut rest = message.as_bytes();
        let mut stdout = self.stdout.lock().unwrap();
        if self.split_writes
            && let Some(first) = rest.iter().position(|byte| !byte.is_ascii())
        {
            write_now(&mut *stdout, &rest[..=first]);
            rest = &rest[first + 1..];
            thread::sleep(SPLIT_PAUSE);
        }
        write_now(&mut *stdout, rest);
    }

    fn stdout(&self, bytes: &[u8]) {
        write_now(&mut *self.stdout.lock().unwrap(), bytes);
    }

    fn stderr(&self, bytes: &[u8]) {
        write_now(&mut *self.stderr.lock().unwrap(), bytes);
    }

    fn exit(&self, code: u8) {
        (self.exit)(code);
    }
}

fn write_now(stream: &mut impl Write, bytes: &[u8]) {
    let _ = stream.write_all(bytes).and_then(|()| stream.flush());
}
