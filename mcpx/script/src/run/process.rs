//! A run's child process, which never outlives the run.

use std::path::Path;
use std::process::Stdio;
use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::error::RunError;
use crate::protocol::{ENGINE_NAME, own_program};

/// The shell script that leads another runtime's process group. Its input ends when mcpx dies,
/// even by SIGKILL, and then it removes the run's directory and kills the group.
const WATCHDOG: &str = r#"read -r _; command -p rm -rf -- "$1"; kill -KILL 0"#;

pub(super) struct Process {
    pub(super) child: Child,
    /// The group's leader. The engine needs none: it starts nothing, and watches its own input.
    watchdog: Option<Child>,
}

impl Process {
    pub(super) fn engine() -> Result<Self, RunError> {
        let failed = RunError::cannot("start the script engine");
        let mut command = Command::new(own_program().map_err(&failed)?);
        command.arg0(ENGINE_NAME).env_clear().process_group(0);
        let (child, watchdog) = (spawn(command).map_err(&failed)?, None);
        Ok(Self { child, watchdog })
    }

    /// Starts another program. `directory` is the run's temporary one.
    pub(super) fn external(mut command: Command, directory: &Path) -> Result<Self, RunError> {
        let failed = RunError::cannot("start the runtime");
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG, "sh"]).arg(directory);
        shell.env_clear().process_group(0);
        let watchdog = spawn(shell).map_err(&failed)?;
        command.process_group(watchdog.id().expect("nobody has waited for it") as i32);
        let (child, watchdog) = (spawn(command).map_err(&failed)?, Some(watchdog));
        Ok(Self { child, watchdog })
    }

    pub(super) fn is_engine(&self) -> bool {
        self.watchdog.is_none()
    }

    fn kill(&mut self) {
        let leader = self.watchdog.as_ref().and_then(Child::id);
        if let Some(group) = leader.and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.start_kill();
    }

    pub(super) async fn end(&mut self) {
        self.kill();
        let _ = self.child.wait().await;
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.wait().await;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(mut command: Command) -> io::Result<Child> {
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(Stdio::piped()).kill_on_drop(true).spawn()
}

/// The bytes of memory that a process has for itself. Only Linux says.
pub(super) fn memory_of(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let (_, rest) = status.split_once("RssAnon:")?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
