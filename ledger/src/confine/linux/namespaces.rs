//! Runs a command in mount, pid, network, IPC and UTS namespaces of its own.
//!
//! The supervisor forks the first process of the pid namespace. When that one exits, the kernel ends
//! all the others.

use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, io, mem};

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getegid, geteuid, getpid, kill_process_group,
    setrlimit, setsid, waitpid,
};
use rustix::thread::UnshareFlags;

use super::process::{fork, limit_descendants, measure};
use super::view::{self, View};
use crate::confine::Ending;
use crate::confine::spec::Spec;
use crate::confine::supervisor::or_not_started;
use crate::confine::watch::{self, Usage};
use crate::error::{AtPath, Result};
use crate::process::RECORDS_VARIABLE;

const INTERVAL: Duration = Duration::from_millis(20);
/// How many processes an ordinary test adds in one interval, at most.
const STEADY_GROWTH: usize = 16;
/// After it wraps around, the kernel gives no lower process id.
const FIRST_REUSED_PID: usize = 300;

pub(in crate::confine) fn run(spec: &Spec, command: Command) -> Result<Ending> {
    let supervisor = process::id() as usize;
    let is_privileged = enter(spec)?;
    let Some(init) = fork()? else {
        let ending = run_as_init(spec, command, is_privileged, supervisor);
        process::exit(or_not_started(ending) as i32);
    };
    let ended = waitpid(Some(init), WaitOptions::empty()).at("waitpid")?;
    let status = ended.map_or(0, |(_, status)| status.as_raw());
    let status = std::os::unix::process::ExitStatusExt::from_raw(status);
    Ok(Ending::of_supervisor(status))
}

/// Makes the namespaces, and says whether that took no user namespace. Without one, a single overlay
/// can cover a whole file system, and files keep their owners.
fn enter(spec: &Spec) -> Result<bool> {
    let mut flags =
        UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    flags.set(UnshareFlags::NEWNET, !spec.has_host_network);
    if unshare(flags).is_ok() {
        return Ok(true);
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(flags | UnshareFlags::NEWUSER).at("unshare")?;
    for (file, text) in [
        ("/proc/self/setgroups", "deny".to_owned()),
        ("/proc/self/uid_map", format!("{user} {user} 1")),
        ("/proc/self/gid_map", format!("{group} {group} 1")),
    ] {
        fs::write(file, text).at(file)?;
    }
    Ok(false)
}

#[allow(unsafe_code, reason = "it is unsafe only with the flag FILES")]
fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
    // SAFETY: the table of descriptors is not among the flags.
    unsafe { rustix::thread::unshare_unsafe(flags) }
}

fn run_as_init(
    spec: &Spec,
    mut command: Command,
    is_privileged: bool,
    supervisor: usize,
) -> Result<Ending> {
    let directory = env::current_dir().at(".")?;
    let view = View::build(spec, is_privileged)?;
    if !spec.has_host_network {
        start_loopback().at("the loopback interface")?;
    }
    limit_tasks(spec, &view, is_privileged, supervisor);
    view.enter()?;
    env::set_current_dir(&directory).at(&directory)?;
    setsid().at("setsid")?;
    limit_descendants()?;

    start_in_own_session(&mut command);
    let child = command.env(RECORDS_VARIABLE, view::RECORDS).spawn();
    let child = Pid::from_child(&child.at(command.get_program())?);
    stay_ahead();
    let (caps, mut last_count) = (spec.clone(), 0);
    let measure = move || {
        let usage = usage(&caps, last_count);
        last_count = usage.processes;
        usage
    };
    let ending = watch::until_ending(spec, child, INTERVAL, measure, kill_all);
    kill_all();
    Ok(ending)
}

/// With no controlling terminal, the test cannot write to the user's. And the scheduler shares time
/// between sessions, so the test's processes do not crowd out the watch.
#[allow(unsafe_code, reason = "the standard library's `setsid` is unstable")]
fn start_in_own_session(command: &mut Command) {
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
}

/// Asks for the shortest time slice, with which a thread that wakes is the next to run.
#[allow(unsafe_code, reason = "rustix lacks sched_setattr")]
fn stay_ahead() {
    // SAFETY: all zeroes are a valid `sched_attr`, and the call only reads it.
    unsafe {
        let mut attributes: libc::sched_attr = mem::zeroed();
        attributes.size = size_of::<libc::sched_attr>() as u32;
        attributes.sched_runtime = 100_000;
        libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
    }
}

/// Kills the rest of the pid namespace. Our own exit would too, but only after it has taken the view down.
fn kill_all() {
    assert!(getpid().is_init(), "this is the namespace's first process");
    // To the group 1 means to every process that the caller can see.
    let _ = kill_process_group(Pid::INIT, Signal::KILL);
}

/// Puts a hard limit above the cap, so that the watch sees the cap passed before a fork fails.
fn limit_tasks(spec: &Spec, view: &View, is_privileged: bool, supervisor: usize) {
    let hard = spec.max_threads() + spec.max_processes;
    // In a user namespace this counts our processes alone. It does not bind root.
    if !is_privileged {
        let (current, maximum) = (Some(hard as u64), Some(hard as u64));
        let _ = setrlimit(Resource::Nproc, Rlimit { current, maximum });
    }
    let set = |name: &str, value: usize| {
        let path = view.path("/proc/sys/kernel".as_ref()).join(name);
        let _ = fs::write(path, value.to_string());
    };
    // Before Linux 6.14, this would be the limit of the whole machine.
    if kernel_version() >= Some((6, 14)) {
        set("pid_max", FIRST_REUSED_PID + hard);
    }
    // Tests name things after their process id, so it must differ from one replay to the next.
    set("ns_last_pid", FIRST_REUSED_PID + supervisor % hard);
}

fn kernel_version() -> Option<(u32, u32)> {
    let system = rustix::system::uname();
    let mut numbers = system.release().to_str().ok()?.split(['.', '-']);
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// While the processes multiply, they are only counted. The scheduler makes the watch wait in
/// proportion to the time that it last took, and in a crowd a full measure would cost it minutes.
fn usage(spec: &Spec, last_count: usize) -> Usage {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let ids = ids.filter(|id| *id != 1).take(spec.max_processes + 1);
    let ids: Vec<i32> = ids.collect();
    if ids.len() > spec.max_processes.min(last_count + STEADY_GROWTH) {
        return Usage {
            processes: ids.len(),
            ..Usage::default()
        };
    }
    let mut usage = measure(spec, &ids);
    usage.memory += view::written_bytes();
    usage
}

#[allow(unsafe_code, reason = "no safe call brings an interface up")]
fn start_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeroes are a valid `ifreq`, which is what this request reads.
    let result = unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    match result {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
