//! One run of a program, within limits, of which no process is left.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use mcpx_client::stdio::Group;
use mcpx_client::until;
use mcpx_config::{Program, Timeout};
use mcpx_wire::{Rule, rule};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Handle;
use tokio::time::{Instant, timeout};

/// Stops an adapter's program that writes too much.
pub(crate) const OUTPUT_LIMIT: Rule = rule!("adapter.output-limit");
/// Stops an adapter's program at its `timeout`.
pub(crate) const TIME_LIMIT: Rule = rule!("adapter.time-limit");

/// The limit on stdout, and on stderr.
pub(super) const MAX_OUTPUT_BYTES: usize = 4 << 20;
/// How long a program has after SIGTERM, and its children have to close its pipes after its end.
const GRACE: Duration = Duration::from_millis(500);
/// What is added to a signal's number, as a shell reports a program that a signal has ended.
const SIGNALLED: i32 = 128;

pub(super) struct Output {
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
    pub(super) code: i32,
    pub(super) ending: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Exited,
    TimedOut,
    Overflowed,
}

/// Runs the program to its end. Dropping the future ends the program.
pub(super) async fn run(program: &Program, input: String, limit: Timeout) -> io::Result<Output> {
    let mut running = Running(None);
    let group = running.0.insert(Group::spawn(program)?);
    let (mut stdin, out, err) = group.take_pipes();
    let child = &mut group.server;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let feed = async move {
        // A program need not read its input.
        let _ = stdin.write_all(input.as_bytes()).await;
        drop(stdin);
        std::future::pending::<Ending>().await
    };
    let gather = async {
        let both = async { tokio::try_join!(read(out, &mut stdout), read(err, &mut stderr)) };
        let mut both = std::pin::pin!(both);
        let read = tokio::select! {
            read = &mut both => read.map(drop),
            _ = child.wait() => timeout(GRACE, both).await.map_or(Ok(()), |read| read.map(drop)),
        };
        if read.is_ok() {
            let _ = child.wait().await;
        }
        read.err().unwrap_or(Ending::Exited)
    };
    let length = limit.duration().filter(|_| TIME_LIMIT.is_enforced());
    let work = async {
        tokio::select! {
            ending = feed => ending,
            ending = gather => ending,
        }
    };
    let ending = until(length.map(|length| Instant::now() + length), work).await;
    // In a task, so that the group ends even if this is dropped meanwhile.
    let group = running.0.take().expect("it was inserted");
    let code = tokio::spawn(end(group)).await??;
    Ok(Output {
        stdout,
        stderr,
        code,
        ending: ending.unwrap_or(Ending::TimedOut),
    })
}

async fn read(mut pipe: impl AsyncRead + Unpin, kept: &mut Vec<u8>) -> Result<(), Ending> {
    while let Ok(1..) = pipe.read_buf(kept).await {
        if OUTPUT_LIMIT.refuses(kept.len() > MAX_OUTPUT_BYTES) {
            kept.truncate(MAX_OUTPUT_BYTES);
            return Err(Ending::Overflowed);
        }
    }
    Ok(())
}

/// Stops the group, and gives the program's exit code.
async fn end(mut group: Group) -> io::Result<i32> {
    group.terminate();
    let _ = timeout(GRACE, group.server.wait()).await;
    let status = group.kill().await?;
    let by_signal = SIGNALLED + status.signal().unwrap_or_default();
    Ok(status.code().unwrap_or(by_signal))
}

struct Running(Option<Group>);

impl Drop for Running {
    fn drop(&mut self) {
        // If the daemon ends first, the group's watchdog does the same.
        if let (Some(group), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(end(group));
        }
    }
}
