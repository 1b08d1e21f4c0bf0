//! What the ledger tells a supervisor, and what it hears back.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::format::Confinement;

/// How to run one command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Spec {
    pub(super) mode: Confinement,
    pub(super) has_host_network: bool,
    /// Paths whose writes are real.
    pub(super) write: Vec<PathBuf>,
    /// The workspace's root, and where its binaries are.
    pub(super) project: Vec<PathBuf>,
    /// Cargo's scratch directory for tests, which stays writable where writes are denied.
    pub(super) target_tmp: PathBuf,
    pub(super) max_memory: u64,
    pub(super) max_processes: usize,
    /// An empty directory of this run's own.
    pub(super) directory: PathBuf,
    pub(super) time_limit: Option<Duration>,
}

impl Spec {
    /// Where the probe's records come out.
    pub(super) fn records(&self) -> PathBuf {
        self.directory.join("records")
    }

    pub(super) fn max_threads(&self) -> usize {
        self.max_processes * 4
    }
}

/// How a supervised command ended. Each is an exit code of the supervisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Passed = 0,
    Failed = 1,
    /// The ledger has gone, or was interrupted.
    Abandoned = 121,
    TooManyProcesses = 122,
    TooMuchMemory = 123,
    TimedOut = 124,
    /// The command did not start. The supervisor has printed why.
    NotStarted = 125,
}

impl Ending {
    pub(super) fn of_success(succeeded: bool) -> Self {
        if succeeded {
            Self::Passed
        } else {
            Self::Failed
        }
    }

    /// Reads a supervisor's exit status.
    pub fn of_supervisor(status: ExitStatus) -> Self {
        let known = [
            Self::Passed,
            Self::Failed,
            Self::Abandoned,
            Self::TooManyProcesses,
            Self::TooMuchMemory,
            Self::TimedOut,
            Self::NotStarted,
        ];
        let mut known = known.into_iter();
        let found = known.find(|ending| status.code() == Some(*ending as i32));
        // What kills a supervisor is the kernel, when it runs out of memory.
        found.unwrap_or(match status.code() {
            Some(_) => Self::NotStarted,
            None => Self::TooMuchMemory,
        })
    }

    /// Why the supervisor ended the command, if it did.
    pub fn describe(self) -> Option<&'static str> {
        match self {
            Self::TooManyProcesses => Some("it passed the cap `confine.processes`"),
            Self::TooMuchMemory => {
                Some("it passed the cap `confine.memory`, or the machine's memory")
            }
            Self::TimedOut => Some("it ran out of time, to which `hollow-timeout` adds"),
            Self::Passed | Self::Failed | Self::Abandoned | Self::NotStarted => None,
        }
    }
}
