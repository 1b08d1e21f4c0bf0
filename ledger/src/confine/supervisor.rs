//! The supervisor's entry point: `coverage-ledger supervise SPEC COMMAND…`.
//!
//! Its standard input is a pipe from the ledger, and its exit code is an [`Ending`].

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use super::spec::Spec;
use super::{Ending, portable, seatbelt};
use crate::error::{AtPath, Error, Result};
use crate::format::Confinement;
use crate::process::RECORDS_VARIABLE;

pub const SUBCOMMAND: &str = "supervise";

/// Runs as a supervisor, if the ledger started this process as one. It must have no other thread.
pub fn run_if_asked() -> Option<ExitCode> {
    let args: Vec<OsString> = env::args_os().skip(1).collect();
    let [subcommand, spec, program, arguments @ ..] = &args[..] else {
        return None;
    };
    (subcommand == SUBCOMMAND).then(|| {
        let spec = serde_json::from_slice(spec.as_encoded_bytes()).at(SUBCOMMAND);
        let kills = out_of_memory_kills();
        let ending = spec.and_then(|spec| supervise(&spec, program, arguments));
        ExitCode::from(match or_not_started(ending) {
            // A small machine runs out before the cap is reached, and then kills a replay first.
            Ending::Failed if out_of_memory_kills() > kills => Ending::TooMuchMemory,
            ending => ending,
        } as u8)
    })
}

/// How many processes Linux has killed for want of memory.
fn out_of_memory_kills() -> Option<u64> {
    let counters = fs::read_to_string("/proc/vmstat").ok()?;
    let mut lines = counters.lines();
    lines.find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

pub(super) fn or_not_started(ending: Result<Ending>) -> Ending {
    ending.unwrap_or_else(|error| {
        eprintln!("{error}");
        Ending::NotStarted
    })
}

fn supervise(spec: &Spec, program: &OsString, arguments: &[OsString]) -> Result<Ending> {
    let prepare = |mut command: Command, tmp: Option<&Path>| {
        command.args(arguments).stdin(Stdio::null());
        command.env(RECORDS_VARIABLE, spec.records());
        command.envs(tmp.map(|path| ("TMPDIR", path)));
        command
    };
    match spec.mode {
        Confinement::Unconfined => portable::run(spec, prepare(Command::new(program), None)),
        Confinement::SandboxExec => with_own_tmp(spec, |tmp, writable| {
            let command = seatbelt::command(program, writable, spec.has_host_network);
            portable::run(spec, prepare(command, Some(tmp)))
        }),
        #[cfg(target_os = "linux")]
        Confinement::Landlock => with_own_tmp(spec, |tmp, writable| {
            let command = prepare(Command::new(program), Some(tmp));
            super::linux::run_with_landlock(spec, writable, command)
        }),
        #[cfg(target_os = "linux")]
        Confinement::Namespaces => {
            super::linux::run_in_namespaces(spec, prepare(Command::new(program), None))
        }
        #[cfg(not(target_os = "linux"))]
        mode => Err(Error::Usage(format!("{mode} needs Linux"))),
    }
}

/// For the modes that deny writes: gives `run` a temporary directory, and all that may be written.
fn with_own_tmp(
    spec: &Spec,
    run: impl FnOnce(&Path, &[PathBuf]) -> Result<Ending, Error>,
) -> Result<Ending> {
    // A short name leaves room in the path of a socket.
    let tmp = TempDir::with_prefix("ledger-").at(env::temp_dir())?;
    let own = [tmp.path(), &spec.records(), &spec.target_tmp].map(Path::to_owned);
    let all = own.iter().chain(&spec.write);
    let writable: Vec<PathBuf> = all.filter_map(|path| path.canonicalize().ok()).collect();
    run(tmp.path(), &writable)
}
