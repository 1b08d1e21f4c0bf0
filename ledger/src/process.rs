//! Child processes that end on time, and on Ctrl-C.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::error::{AtPath, Error, Result};

pub const RECORDS_VARIABLE: &str = "COVERAGE_LEDGER_DIR";
const POLL: Duration = Duration::from_millis(50);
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
    let (pid, ended) = spawn(command)?;
    let status = wait(&ended, None);
    if status.is_none() {
        stop(&ended, |signal| _ = kill_process(pid, signal));
    }
    check_interrupt()?;
    status.ok_or(Error::Interrupted)?.at(command.get_program())
}

/// Runs a command in a process group of its own, which does not outlive it. `None` on a timeout.
pub fn run_contained(command: &mut Command, limit: Duration) -> Result<Option<ExitStatus>> {
    let (pid, ended) = spawn(command.process_group(0))?;
    let status = wait(&ended, Some(Instant::now() + limit));
    if status.is_none() {
        stop(&ended, |signal| _ = kill_process_group(pid, signal));
    }
    let _ = kill_process_group(pid, Signal::KILL);
    check_interrupt()?;
    status.transpose().at(command.get_program())
}

type Ended = Receiver<io::Result<ExitStatus>>;

fn spawn(command: &mut Command) -> Result<(Pid, Ended)> {
    check_interrupt()?;
    let mut child = command.spawn().at(command.get_program())?;
    let pid = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    Ok((pid, ended))
}

fn wait(ended: &Ended, deadline: Option<Instant>) -> Option<io::Result<ExitStatus>> {
    while check_interrupt().is_ok() && deadline.is_none_or(|at| Instant::now() < at) {
        if let Ok(status) = ended.recv_timeout(POLL) {
            return Some(status);
        }
    }
    None
}

/// nextest passes the first signal on to its tests, and kills them on the second.
fn stop(ended: &Ended, send: impl Fn(Signal)) {
    for signal in [Signal::TERM, Signal::INT, Signal::KILL] {
        send(signal);
        if ended.recv_timeout(GRACE).is_ok() {
            return;
        }
    }
}

pub fn is_alive(pid: i32) -> bool {
    Pid::from_raw(pid).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

/// Ends what tests left behind, such as a daemon whose `stop` was hollowed.
///
/// Only our own descendants can have a records directory under the private `scratch`.
pub fn end_strays(scratch: &Path) {
    let marker = format!("{RECORDS_VARIABLE}={}", scratch.display());
    let deadline = Instant::now() + GRACE;
    let wanted = ProcessRefreshKind::nothing().without_tasks();
    let wanted = wanted.with_environ(UpdateKind::Always);
    loop {
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let is_marker = |variable: &OsString| variable.to_string_lossy().starts_with(&marker);
        let mut strays: Vec<_> = system.processes().values().collect();
        strays.retain(|process| process.environ().iter().any(is_marker));
        if strays.is_empty() || Instant::now() > deadline + GRACE {
            return;
        }
        if Instant::now() > deadline {
            strays.iter().for_each(|process| _ = process.kill());
        }
        thread::sleep(POLL / 5);
    }
}
