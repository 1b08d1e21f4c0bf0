//! Finds the daemon for the present config, and starts it if need be.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, thread};

use mcpx_api::{SESSION_HEADER, SETTINGS_HEADER};
use mcpx_config::{DaemonFiles, Scope, Setting, Settings, Source, Sources, StateDir, setting};
use serde_json::{Map, Value};

use crate::client::{Client, encode};
use crate::error::{Error, Exit, Result};

/// Past this, the daemon's log starts afresh with the next daemon.
const MAX_LOG_BYTES: u64 = 1 << 20;

/// What a command knows before it has asked any daemon.
pub(crate) struct Local {
    pub(crate) sources: Sources,
    pub(crate) state: StateDir,
    pub(crate) files: DaemonFiles,
    /// From this command's variables and flags.
    pub(crate) given: Settings,
    session: Option<String>,
}

/// A connection to that daemon, if it is running.
pub(crate) fn reach(files: &DaemonFiles) -> Option<Client> {
    UnixStream::connect(&files.socket).ok().map(Client::new)
}

impl Local {
    pub(crate) fn new(
        config: Option<&Path>,
        session: Option<String>,
        given: Settings,
    ) -> Result<Self> {
        let sources = Sources::discover(config)?;
        let state = StateDir::locate()?;
        let files = state.daemon_for(&sources)?;
        let session = session
            .or_else(|| env::var("MCPX_SESSION_ID").ok())
            .filter(|id| !id.is_empty());
        Ok(Self {
            sources,
            state,
            files,
            given,
            session,
        })
    }

    /// A connection to the daemon that carries this command's settings and session.
    pub(crate) fn connect(&self) -> Result<Client> {
        let mut client = reach(&self.files).map_or_else(|| self.start(), Ok)?;
        let given = self
            .given
            .given()
            .map(|(setting, value)| (setting.key.to_owned(), value.clone()));
        let given: Map<String, Value> = given.collect();
        if !given.is_empty() {
            client = client.header(SETTINGS_HEADER, &Value::Object(given).to_string());
        }
        if let Some(session) = &self.session {
            client = client.header(SESSION_HEADER, &encode(session));
        }
        if let Ok(parent) = env::var(mcpx_api::TRACE_VARIABLE) {
            client = client.header(mcpx_api::TRACE_HEADER, &encode(&parent));
        }
        Ok(client)
    }

    /// Commands take turns here, so that of many first ones only one starts a daemon.
    fn start(&self) -> Result<Client> {
        let failed = Error::cannot("start the daemon");
        let turn = self.files.start_lock()?;
        turn.lock().map_err(&failed)?;
        if let Some(client) = reach(&self.files) {
            return Ok(client);
        }

        let log_path = self.files.log();
        let log = File::options()
            .append(true)
            .create(true)
            .open(&log_path)
            .map_err(&failed)?;
        let mut log_start = log.metadata().map_err(&failed)?.len();
        if log_start > MAX_LOG_BYTES {
            log_start = 0;
            log.set_len(0).map_err(&failed)?;
        }
        let mut daemon = self
            .daemon_command()
            .and_then(|mut command| command.stderr(log).spawn())
            .map_err(&failed)?;
        // It prints one line once it is serving.
        let mut ready = String::new();
        let stdout = daemon.stdout.take().expect("it is piped");
        BufReader::new(stdout)
            .read_line(&mut ready)
            .map_err(&failed)?;
        if !ready.is_empty() {
            // `serve` may outlive the daemon, and must not leave a zombie.
            thread::spawn(move || daemon.wait());
            return reach(&self.files)
                .ok_or_else(|| Error::failure("the daemon stopped as soon as it started"));
        }

        let status = daemon.wait().map_err(&failed)?;
        // It may have lost to a daemon that someone started in the foreground.
        reach(&self.files).ok_or_else(|| {
            let log = fs::read(&log_path).unwrap_or_default();
            let said = String::from_utf8_lossy(log.get(log_start as usize..).unwrap_or_default());
            match said.trim().strip_prefix("mcpx: ") {
                Some(cause) if status.code() == Some(Exit::Usage as i32) => Error::usage(cause),
                Some(cause) => Error::failure(format!("the daemon did not start: {cause}")),
                None => Error::failure(format!(
                    "the daemon ended with {status}; see {}",
                    log_path.display()
                )),
            }
        })
    }

    fn daemon_command(&self) -> std::io::Result<Command> {
        // The daemon would hold its starter's pipes and locks open for hours.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let mut command = Command::new(env::current_exe()?);
        // Its own process group keeps the terminal's Ctrl-C from it.
        command
            .arg("daemon")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .process_group(0);
        if self.sources.is_named {
            command.arg("--config").arg(&self.sources.files[0].path);
        }
        // What this command asks for itself must not become every later caller's default.
        command.env_remove("MCPX_SESSION_ID");
        command.env_remove(mcpx_api::TRACE_VARIABLE);
        for setting in setting::ALL {
            match (setting.scope, self.given.show(setting)) {
                (Scope::Call, _) => command.env_remove(setting.variable()),
                (_, (value, Source::Flag)) => {
                    command.arg(format!("--{}={}", setting.flag(), Setting::spell(&value)))
                }
                _ => continue,
            };
        }
        Ok(command)
    }
}
