//! Supervises a command where the system cannot hold its processes together.
//!
//! They are found in the list of all processes: by descent, or by a variable that they inherit.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Ending;
use super::spec::Spec;
use super::watch::{self, Usage};
use crate::error::{AtPath, Result};
use crate::process::RECORDS_VARIABLE;

/// Longer than elsewhere, since each look reads every process of the machine.
const INTERVAL: Duration = Duration::from_millis(100);
/// How long to go on killing processes that will not end.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn run(spec: &Spec, mut command: Command) -> Result<Ending> {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let child = command.process_group(0).spawn();
    let child = Pid::from_child(&child.at(command.get_program())?);
    let mut marker = OsString::from(format!("{RECORDS_VARIABLE}="));
    marker.push(spec.records());

    let measured = marker.clone();
    let measure = move || {
        let mut usage = Usage::default();
        for_each_member(&measured, |member| {
            usage.processes += 1;
            usage.memory += member.memory();
        });
        usage
    };
    let kill_group = move || _ = kill_process_group(child, Signal::KILL);
    let ending = watch::until_ending(spec, child, INTERVAL, measure, kill_group);
    kill_group();
    let start = Instant::now();
    loop {
        let mut is_any_left = false;
        for_each_member(&marker, |member| is_any_left |= member.kill());
        if !is_any_left || start.elapsed() > PATIENCE {
            return Ok(ending);
        }
        thread::sleep(Duration::from_millis(2));
    }
}

fn for_each_member(marker: &OsString, visit: impl FnMut(&Process)) {
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
    let wanted = wanted.with_environ(UpdateKind::Always);
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let is_member = |process: &&Process| {
        let parent_of = |pid: &sysinfo::Pid| system.process(*pid)?.parent();
        let ancestors = std::iter::successors(process.parent(), parent_of);
        let mut ancestors = ancestors.take(system.processes().len());
        process.status() != ProcessStatus::Zombie
            && (process.environ().contains(marker)
                || ancestors.any(|pid| pid.as_u32() == process::id()))
    };
    system
        .processes()
        .values()
        .filter(is_member)
        .for_each(visit);
}
