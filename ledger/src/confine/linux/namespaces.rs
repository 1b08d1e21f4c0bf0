//! Runs a command in mount, pid, network, IPC and UTS namespaces of its own.
//!
//! The supervisor forks the first process of the pid namespace. When that one exits, the kernel ends
//! all the others.

use std::os::fd::AsRawFd;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, io, mem};

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{
    Pid, Resource, Rlimit, WaitOptions, getegid, geteuid, setpriority_process, setrlimit, setsid,
    waitpid,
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
    // With no controlling terminal, nothing can write to the user's.
    setsid().at("setsid")?;
    limit_descendants()?;

    // As under nextest, the test leads a process group.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let child = command.env(RECORDS_VARIABLE, view::RECORDS).spawn();
    let child = Pid::from_child(&child.at(command.get_program())?);
    // Where it may, the watch stays ahead of a crowd of busy processes.
    let _ = setpriority_process(None, -20);
    let caps = spec.clone();
    Ok(watch::until_ending(spec, child, INTERVAL, move || {
        usage(&caps)
    }))
}

/// Puts a hard limit well above the cap, so that the watch sees the cap passed before a fork fails.
fn limit_tasks(spec: &Spec, view: &View, is_privileged: bool, supervisor: usize) {
    let hard = spec.max_threads() * 2;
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

fn usage(spec: &Spec) -> Usage {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let ids: Vec<i32> = ids.filter(|id| *id != 1).collect();
    if ids.len() > spec.max_processes {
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
