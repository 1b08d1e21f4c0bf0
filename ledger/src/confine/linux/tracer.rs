//! Holds a command's processes together with ptrace, where there is no pid namespace.
//!
//! Each new process or thread waits until the supervisor lets it run. So the count is exact, also
//! for root, and none can get away by `setsid` or by forking faster than it is killed.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{process, thread};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};

use super::broker::Broker;
use super::process::{fork, measure};
use crate::confine::spec::Spec;
use crate::confine::{Ending, watch};
use crate::error::{AtPath, Result};

const INTERVAL: Duration = Duration::from_millis(20);
const OPTIONS: libc::c_int = libc::PTRACE_O_EXITKILL
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK;
const STOP_SIGNALS: [libc::c_int; 4] = [libc::SIGSTOP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

/// The traced threads, and the ending once there is one.
#[derive(Default)]
struct Tracees {
    ids: BTreeSet<i32>,
    ending: Option<Ending>,
}

impl Tracees {
    fn end(&mut self, ending: Ending) {
        if self.ending.is_none() {
            self.ending = Some(ending);
            self.ids.iter().copied().for_each(kill);
        }
    }
}

/// Calls `exec` in a traced child. It returns only if the command did not start, with the cause.
pub(super) fn run(spec: &Spec, broker: Broker, exec: impl FnOnce() -> String) -> Result<Ending> {
    set_child_subreaper(Some(getpid())).at("becoming a subreaper")?;
    let (mut go, mut starter) = io::pipe().at("pipe")?;
    let Some(child) = fork()? else {
        drop(starter);
        if go.read_exact(&mut [0]).is_ok() {
            eprintln!("{}", exec());
        }
        process::exit(1);
    };
    let child = child.as_raw_pid();
    ptrace(Request::Seize, child, OPTIONS as usize).at("ptrace")?;
    thread::spawn(move || broker.serve());
    starter.write_all(&[0]).at("pipe")?;

    let tracees = Arc::new(Mutex::new(Tracees::default()));
    lock(&tracees).ids.insert(child);
    let (watched, caps) = (Arc::clone(&tracees), spec.clone());
    thread::spawn(move || {
        let ending = watch::until_stop(&caps, INTERVAL, || {
            let ids = Vec::from_iter(lock(&watched).ids.iter().copied());
            measure(&caps, &ids)
        });
        lock(&watched).end(ending);
    });
    follow(spec, child, &tracees);
    let ending = lock(&tracees).ending;
    Ok(ending.unwrap_or(Ending::Failed))
}

/// Lets each stopped thread go on, until no descendant is left.
fn follow(spec: &Spec, child: i32, tracees: &Mutex<Tracees>) {
    let mut has_started = false;
    loop {
        let (id, status) = match wait(WaitOptions::from_bits_retain(libc::__WALL as u32)) {
            Ok(Some((pid, status))) => (pid.as_raw_pid(), status),
            Ok(None) | Err(Errno::INTR) => continue,
            Err(_) => return,
        };
        let mut tracees = lock(tracees);
        let Some(signal) = status.stopping_signal() else {
            tracees.ids.remove(&id);
            if id == child {
                tracees.end(match has_started {
                    true => Ending::of_success(status.exit_status() == Some(0)),
                    false => Ending::NotStarted,
                });
            }
            continue;
        };
        let event = status.as_raw() >> 16;
        if event == libc::PTRACE_EVENT_EXEC {
            has_started = true;
            // A thread that starts a program takes its process's id, and reports no exit of its own.
            let mut former: libc::c_ulong = 0;
            let address = (&raw mut former).expose_provenance();
            let _ = ptrace(Request::EventMessage, id, address);
            tracees.ids.remove(&(former as i32));
        }
        tracees.ids.insert(id);
        if tracees.ids.len() > spec.max_threads() {
            tracees.end(Ending::TooManyProcesses);
        }
        if tracees.ending.is_some() {
            kill(id);
            continue;
        }
        // It fails for a thread that was killed meanwhile.
        let _ = match event {
            0 => ptrace(Request::Continue, id, signal as usize),
            libc::PTRACE_EVENT_STOP if STOP_SIGNALS.contains(&signal) => {
                ptrace(Request::Listen, id, 0)
            }
            _ => ptrace(Request::Continue, id, 0),
        };
    }
}

fn lock(tracees: &Mutex<Tracees>) -> MutexGuard<'_, Tracees> {
    tracees.lock().unwrap_or_else(PoisonError::into_inner)
}

fn kill(id: i32) {
    if let Some(pid) = Pid::from_raw(id) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

#[derive(Clone, Copy)]
enum Request {
    Seize,
    Continue,
    /// Leaves a thread stopped, as job control asked, until it gets SIGCONT.
    Listen,
    /// Writes a `c_ulong` at the address given.
    EventMessage,
}

#[allow(unsafe_code, reason = "rustix lacks ptrace")]
fn ptrace(request: Request, id: i32, data: usize) -> io::Result<()> {
    let request = match request {
        Request::Seize => libc::PTRACE_SEIZE,
        Request::Continue => libc::PTRACE_CONT,
        Request::Listen => libc::PTRACE_LISTEN,
        Request::EventMessage => libc::PTRACE_GETEVENTMSG,
    };
    // SAFETY: only `EventMessage` writes through `data`, and its one caller passes a valid address.
    match unsafe { libc::ptrace(request, id, 0_usize, data) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
