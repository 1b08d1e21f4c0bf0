//! Starts a daemon in the background, for a command that found none.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{self, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use mcpx_config::own_variable::{MCPX_CACHE_DIR, MCPX_STATE_DIR};
use mcpx_config::{DaemonFiles, Scope, Settings, Source, Sources, setting};
use tracing::debug;

use crate::client::Client;
use crate::error::{Error, Exit, Result};
use crate::identity::CALLER_VARIABLES;

/// Longer than a new daemon waits for the last one to end.
const START_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Spawner {
    /// This program's path, read early since an upgrade takes it from a running process.
    executable: Option<PathBuf>,
    /// The flags of a daemon that this command replaces.
    pub(crate) inherited: Settings,
    /// Whether the daemon is another project's, which gets no setting from this command's variables.
    pub(crate) is_for_other_project: bool,
}

impl Spawner {
    pub(crate) fn new() -> Self {
        Self {
            executable: env::current_exe().ok(),
            inherited: Settings::default(),
            is_for_other_project: false,
        }
    }

    /// Starts the daemon and connects by `open`. A lock lets only one of many commands start it.
    pub(crate) fn start(
        &self,
        files: &DaemonFiles,
        sources: &Sources,
        given: &Settings,
        open: impl Fn() -> Option<Client>,
    ) -> Result<Client> {
        let failed = Error::cannot("start the daemon");
        let start_lock = files.start_lock()?;
        start_lock.lock().map_err(&failed)?;
        if let Some(client) = open() {
            debug!(socket = ?files.socket, "another command has just started the daemon");
            return Ok(client);
        }

        let log = files.log().display().to_string();
        let stderr = File::options().append(true).create(true).open(files.log());
        let stderr = stderr.map_err(&failed)?;
        let log_start = stderr.metadata().map_err(&failed)?.len() as usize;
        let daemon = self.command(sources, given).stderr(stderr).spawn();
        let mut daemon = daemon.map_err(&failed)?;
        debug!(pid = daemon.id(), socket = ?files.socket, log, "started the daemon");
        // It prints one line once it is serving.
        let stdout = daemon.stdout.take().expect("it is piped");
        let (sender, first_line) = mpsc::channel();
        thread::spawn(move || sender.send(BufReader::new(stdout).lines().next()));
        let limit = START_TIMEOUT;
        let Ok(ready) = first_line.recv_timeout(limit) else {
            let _ = daemon.kill().and_then(|()| daemon.wait());
            return Err(Error::StartTimeout { limit, log });
        };
        if ready.is_some() {
            // `serve` may outlive the daemon, and must not leave a zombie.
            thread::spawn(move || daemon.wait());
            return open()
                .ok_or_else(|| Error::failure("the daemon stopped as soon as it started"));
        }

        let status = daemon.wait().map_err(&failed)?;
        // It may have lost to a daemon that someone started in the foreground.
        open().ok_or_else(|| {
            let written = fs::read(files.log()).unwrap_or_default();
            let written = String::from_utf8_lossy(written.get(log_start..).unwrap_or_default());
            // With `MCPX_LOG`, lines of logging come before its message.
            match format!("\n{}", written.trim()).split_once("\nmcpx: ") {
                Some((_, cause)) if status.code() == Some(Exit::Usage.code().into()) => {
                    Error::usage(cause)
                }
                Some((_, cause)) => Error::failure(format!("the daemon did not start: {cause}")),
                None => Error::failure(format!("the daemon ended with {status}; see {log}")),
            }
        })
    }

    fn command(&self, sources: &Sources, given: &Settings) -> Command {
        // The daemon would hold its starter's pipes and locks open for hours.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        // A package manager removes the old version's folder, and moves the link on the `PATH`.
        let executable = self.executable.clone().filter(|path| path.exists());
        let executable = executable.or_else(|| env::args_os().next().map(PathBuf::from));
        let mut command = Command::new(executable.unwrap_or_default());
        // Its own process group keeps the terminal's Ctrl-C from it.
        command
            .arg("daemon")
            .env(mcpx_daemon::ON_DEMAND_VARIABLE, "1")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .process_group(0);
        // It may be another project's daemon, in whose directory a relative path means another.
        command
            .current_dir(sources.directory())
            .env_remove("MCPX_CONFIG");
        for (name, variable) in [
            ("MCPX_STATE_DIR", MCPX_STATE_DIR),
            ("MCPX_CACHE_DIR", MCPX_CACHE_DIR),
        ] {
            let absolute = variable.path().and_then(|path| path::absolute(path).ok());
            command.envs(absolute.map(|path| (name, path)));
        }
        if sources.is_named {
            command.arg("--config").arg(&sources.files[0].path);
        }
        // What this command asks for itself must not become every later caller's default.
        for name in CALLER_VARIABLES {
            command.env_remove(name);
        }
        let mut flags = self.inherited.clone();
        for setting in setting::ALL {
            if setting.scope != Scope::Daemon || self.is_for_other_project {
                command.env_remove(setting.variable());
            } else if let (value, Source::Flag) = given.show(setting) {
                let _ = flags.set(setting, &value, Source::Flag);
            }
        }
        for (setting, value) in flags.given() {
            let (flag, value) = (setting.flag(), setting.kind.write(value));
            command.arg(format!("--{flag}={value}"));
        }
        command
    }
}
