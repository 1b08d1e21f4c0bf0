//! What both modes do to a process: fork it, take away its privileges, and measure it.

use std::{fs, io};

use rustix::process::Pid;
use rustix::thread::{
    CapabilitySet, capabilities, remove_capability_from_bounding_set, set_capabilities,
};

use crate::confine::spec::Spec;
use crate::confine::watch::Usage;
use crate::error::{AtPath, Result};

/// What root keeps, so that tests see the file permissions that they are used to. None of these
/// reaches past a mount, a namespace or a Landlock rule.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

/// The child's id in the parent, and `None` in the child. The process must have one thread.
#[allow(unsafe_code, reason = "the standard library cannot fork")]
pub(super) fn fork() -> Result<Option<Pid>> {
    // SAFETY: a supervisor forks before it starts any thread, so the child may do anything.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()).at("fork"),
        pid => Ok(Pid::from_raw(pid)),
    }
}

/// Limits the programs that this process starts, and makes them the kernel's first choice when
/// memory runs out.
pub(super) fn limit_descendants() -> Result<()> {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    let mut own = capabilities(None).at("capget")?;
    if own.effective.contains(CapabilitySet::SETPCAP) {
        let all = (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit));
        for capability in all.filter(|capability| !KEPT.contains(*capability)) {
            // It fails for the numbers that this kernel does not have.
            let _ = remove_capability_from_bounding_set(capability);
        }
    }
    own.inheritable = CapabilitySet::empty();
    set_capabilities(None, own).at("capset")
}

/// What these processes hold. An id of a thread other than its process's first counts for nothing.
pub(super) fn measure(spec: &Spec, ids: &[i32]) -> Usage {
    let mut usage = Usage::default();
    for id in ids {
        let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        let number = |key: &str| {
            let (_, rest) = status.split_once(key)?;
            rest.split_whitespace().next()?.parse::<u64>().ok()
        };
        if number("\nTgid:") != u64::try_from(*id).ok() {
            continue;
        }
        // Pages of programs and libraries are left out, since processes share them.
        let kilobytes = ["\nRssAnon:", "\nRssShmem:", "\nVmSwap:"].map(number);
        usage.memory += kilobytes.iter().flatten().sum::<u64>() * 1024;
        usage.threads += number("\nThreads:").unwrap_or(1) as usize;
        usage.processes += 1;
        if usage.processes > spec.max_processes {
            break;
        }
    }
    usage
}
