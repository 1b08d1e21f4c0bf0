//! Child processes that end on Ctrl-C.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, io, thread};

use rustix::process::{Pid, Signal, kill_process};

use crate::error::{AtPath, Error, Result};

pub const RECORDS_VARIABLE: &str = "COVERAGE_LEDGER_DIR";
pub const POLL: Duration = Duration::from_millis(50);
/// How long a process gets to clean up after itself before it is killed.
const GRACE: Duration = Duration::from_secs(1);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From here on, Ctrl-C and SIGTERM unwind through `Error::Interrupted`.
pub fn catch_interrupts() {
    let _ = ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed));
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Error::Interrupted);
    }
    Ok(())
}

/// A path that starts this very program, even after a build has replaced its file.
pub fn own_exe() -> Result<PathBuf> {
    let link = PathBuf::from(format!("/proc/{}/exe", process::id()));
    if link.exists() {
        return Ok(link);
    }
    env::current_exe().at("the ledger's own executable")
}

/// A command without the variables that describe this program's own package or run.
///
/// `cargo run` sets the former, and build scripts that watch them would be rebuilt each time.
pub fn command(program: impl Into<OsString>) -> Command {
    let mut command = Command::new(program.into());
    for (name, _) in env::vars_os() {
        let prefixes = ["CARGO_PKG_", "CARGO_MANIFEST_", "COVERAGE_LEDGER_"];
        if prefixes
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a command in our own process group, where it can use the terminal.
pub fn run(command: &mut Command) -> Result<ExitStatus> {
    // The environment is left out, since it may hold secrets.
    let args: Vec<_> = command.get_args().collect();
    tracing::debug!(program = ?command.get_program(), ?args, "starting");
    let child = spawn(command)?;
    let pid = Pid::from_child(&child);
    let ended = on_exit(child);
    let status = wait(&ended);
    if status.is_none() {
        // nextest passes the first signal on to its tests, and kills them on the second.
        let _ = [Signal::TERM, Signal::INT, Signal::KILL]
            .iter()
            .any(|signal| {
                let _ = kill_process(pid, *signal);
                ended.recv_timeout(GRACE).is_ok()
            });
    }
    check_interrupt()?;
    status.ok_or(Error::Interrupted)?.at(command.get_program())
}

/// Runs a command that ends when its input closes, as it does on Ctrl-C or when we are killed.
///
/// `read` gets its standard error. Its result is missing if a process that got away holds that open.
pub fn run_tied<Output: Send + 'static>(
    command: &mut Command,
    read: impl FnOnce(ChildStderr) -> Output + Send + 'static,
) -> Result<(ExitStatus, Option<Output>)> {
    // In a group of its own, it lives to clean up after a signal to ours.
    command.process_group(0);
    let mut child = spawn(command.stdin(Stdio::piped()).stderr(Stdio::piped()))?;
    let (lifeline, stderr) = (child.stdin.take(), child.stderr.take());
    let (sender, output) = mpsc::channel();
    thread::spawn(move || stderr.map(|stderr| sender.send(read(stderr))));
    let ended = on_exit(child);
    let Some(status) = wait(&ended) else {
        drop(lifeline);
        let _ = ended.recv();
        return Err(Error::Interrupted);
    };
    let status = status.at(command.get_program())?;
    Ok((status, output.recv_timeout(GRACE * 5).ok()))
}

type Ended = Receiver<io::Result<ExitStatus>>;

fn spawn(command: &mut Command) -> Result<Child> {
    check_interrupt()?;
    command.spawn().at(command.get_program())
}

fn on_exit(mut child: Child) -> Ended {
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    ended
}

/// `None` after an interrupt.
fn wait(ended: &Ended) -> Option<io::Result<ExitStatus>> {
    while check_interrupt().is_ok() {
        if let Ok(status) = ended.recv_timeout(POLL) {
            return Some(status);
        }
    }
    None
}
