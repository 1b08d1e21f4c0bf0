//! Finds the daemon for the present config, and starts it if need be.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;
use std::{env, thread};

use mcpx_api::{CWD_HEADER, ENV_HEADER, Nothing, SETTINGS_HEADER, SettingValue, ops};
use mcpx_config::trust::Review;
use mcpx_config::{DaemonFiles, Endpoint, Scope, Settings, Source, Sources, StateDir, setting};
use mcpx_daemon::ON_DEMAND_VARIABLE;
use mcpx_wire::Rule;
use serde_json::{Map, Value};

use crate::client::{Client, encode};
use crate::error::{Error, Exit, Result};
use crate::identity::{self, Identity, TOKEN_VARIABLE};
use crate::output;

/// Sends a command's variables only to a daemon of its own state directory.
pub(crate) const VARIABLES_STAY_HERE: Rule = Rule("env.own-daemon-only");

/// Over the time that a new daemon waits for the last one to end.
const START_WAIT: Duration = Duration::from_secs(30);

static VARIABLES_HEADER: LazyLock<String> = LazyLock::new(identity::variables_header);

/// What a command knows before it has asked any daemon.
#[derive(Clone)]
pub(crate) struct Local {
    pub(crate) sources: Sources,
    pub(crate) state: StateDir,
    pub(crate) files: DaemonFiles,
    /// From this command's variables and flags.
    pub(crate) given: Settings,
    /// The flags of a daemon that this command replaces.
    pub(crate) inherited: Settings,
    /// From the files and `given`, as the command began.
    own: Settings,
    pub(crate) identity: Identity,
    /// The trace that its calls are a part of.
    pub(crate) trace: Option<String>,
    /// What the project's files ask for, as the command began.
    pub(crate) reviews: Arc<[Review]>,
    /// As the command began, since an upgrade takes the path from a running program.
    executable: Option<PathBuf>,
}

/// A connection to that daemon, if it is running, whatever this command's settings are.
pub(crate) fn reach(files: &DaemonFiles) -> Option<Client> {
    open_socket(files, &Settings::default())
}

fn open_socket(files: &DaemonFiles, settings: &Settings) -> Option<Client> {
    let limit = settings.get(setting::DAEMON_TIMEOUT).duration();
    Client::open(Endpoint::Socket(files.socket.clone()), limit).ok()
}

impl Local {
    pub(crate) fn new(config: Option<&Path>, identity: Identity, given: Settings) -> Result<Self> {
        let sources = Sources::discover(config)?;
        for file in &sources.foreign {
            output::warn(format!(
                "{file} is not used, since it belongs to another user; --config would use it"
            ));
        }
        let state = StateDir::locate()?;
        let files = state.daemon_for(&sources)?;
        let (mut own, reviews) = sources.review();
        own.overlay(&given);
        Ok(Self {
            reviews: reviews.into(),
            executable: env::current_exe().ok(),
            inherited: Settings::default(),
            own,
            sources,
            state,
            files,
            given,
            identity,
            trace: env::var(mcpx_api::TRACE_VARIABLE).ok(),
        })
    }

    /// Takes in what has been trusted since the command began.
    pub(crate) fn review_again(&mut self) {
        (self.own, self.reviews) = (self.settings(), self.sources.review().1.into());
    }

    /// What the files say now, under this command's variables and flags.
    pub(crate) fn settings(&self) -> Settings {
        let mut settings = self.sources.settings();
        settings.overlay(&self.given);
        settings
    }

    /// The daemon that is to be used in place of this config's own.
    pub(crate) fn endpoint(&self) -> Option<Endpoint> {
        let endpoint = self.own.get(setting::DAEMON_ENDPOINT);
        endpoint.filter(|it| !matches!(it, Endpoint::Socket(path) if *path == self.files.socket))
    }

    /// A bare connection to this command's daemon, if it is running. It starts none.
    pub(crate) fn reach(&self) -> Result<Option<Client>> {
        match self.endpoint() {
            Some(endpoint) => match self.reach_endpoint(endpoint) {
                Err(error) if error.exit == Exit::Failure => Ok(None),
                reached => reached.map(Some),
            },
            None => Ok(self.reach_own(&self.files_now()?)),
        }
    }

    pub(crate) fn reach_own(&self, files: &DaemonFiles) -> Option<Client> {
        open_socket(files, &self.own)
    }

    /// A command that runs for long follows a config file that appears or goes away.
    fn files_now(&self) -> Result<DaemonFiles> {
        let mut sources = self.sources.clone();
        sources.rediscover();
        Ok(self.state.daemon_for(&sources)?)
    }

    fn reach_endpoint(&self, endpoint: Endpoint) -> Result<Client> {
        let limit = self.own.get(setting::DAEMON_TIMEOUT).duration();
        let client = Client::open(endpoint.clone(), limit).map_err(|cause| {
            Error::failure(format!("cannot reach daemon.endpoint, {endpoint}: {cause}"))
        })?;
        if matches!(endpoint, Endpoint::Socket(_)) {
            return Ok(client);
        }
        // The owner's token is never sent to another machine unasked.
        let owners = || fs::read_to_string(self.state.token()).ok();
        let token = env::var(TOKEN_VARIABLE).ok().filter(|it| !it.is_empty());
        let token = token.or_else(|| endpoint.is_on_this_machine().then(owners)?);
        match token.as_deref().map(str::trim) {
            None => Ok(client),
            Some(_) if let Some(file) = self.own.untrusted_origin(setting::DAEMON_ENDPOINT) => {
                output::warn(format!(
                    "{file}: no token is sent to a project's `daemon.endpoint`; \
                     set MCPX_DAEMON_ENDPOINT={endpoint} if you trust it"
                ));
                Ok(client)
            }
            Some(token) if token.contains(char::is_control) => {
                Err(Error::usage(format!("{TOKEN_VARIABLE} must be one line")))
            }
            Some(token) => Ok(client.header("authorization", &format!("Bearer {token}"))),
        }
    }

    /// The running daemon's settings.
    pub(crate) fn held_settings(&self) -> Result<Option<Vec<SettingValue>>> {
        let list = |client: Client| client.promptly().ask::<ops::ListSettings>(&Nothing {});
        Ok(self
            .reach()?
            .map(list)
            .transpose()?
            .map(|list| list.settings))
    }

    /// For a command that starts no daemon, and so cannot apply a daemon's setting. A variable is
    /// set for all commands, and must not keep one from looking at the daemon or stopping it.
    pub(crate) fn check_daemon_settings(&self) -> Result {
        let given = self
            .given
            .given()
            .filter(|(it, _)| it.scope == Scope::Daemon);
        let given = Vec::from_iter(given);
        if given.is_empty() {
            return Ok(());
        }
        let held = self.held_settings()?.unwrap_or_default();
        for (setting, value) in given {
            if held.is_empty() && self.given.show(setting).1 == Source::Flag {
                let flag = setting.flag();
                output::warn(format!(
                    "no daemon is running or started, so none has --{flag}"
                ));
            }
            let row = held.iter().find(|row| row.key == setting.key);
            let Some(row) = row.filter(|row| !setting.kind.same(&row.value, value)) else {
                continue;
            };
            match self.given.show(setting).1 {
                Source::Flag => return Err(Error::usage(setting.describe_mismatch(&row.value))),
                _ => output::warn(setting.describe_mismatch(&row.value)),
            }
        }
        Ok(())
    }

    /// A connection to the daemon that carries this command's settings and session.
    pub(crate) fn connect(&self) -> Result<Client> {
        let mut client = match self.endpoint() {
            Some(endpoint) => self.reach_endpoint(endpoint)?,
            None => {
                let files = self.files_now()?;
                self.reach_own(&files)
                    .map_or_else(|| self.start(&files), Ok)?
            }
        };
        let given = (self.given.given())
            .filter(|(setting, _)| setting.scope.reaches_daemon())
            .map(|(setting, value)| (setting.key.to_owned(), value.clone()));
        let given: Map<String, Value> = given.collect();
        if !given.is_empty() {
            // The one character that JSON may hold as it is, and a header may not.
            let text = Value::Object(given).to_string().replace('\x7f', "\\u007f");
            client = client.header(SETTINGS_HEADER, &text);
        }
        for (name, value) in self.identity.headers() {
            client = client.header(name, value);
        }
        if let Some(parent) = &self.trace {
            client = client.header(mcpx_api::TRACE_HEADER, &encode(parent));
        }
        Ok(self.with_variables(client))
    }

    /// Has a bare connection see the servers as this command would.
    pub(crate) fn with_environment(&self, client: Client) -> Client {
        let directory = (self.identity.headers().iter()).filter(|(name, _)| *name == CWD_HEADER);
        self.with_variables(
            directory.fold(client, |client, (name, value)| client.header(name, value)),
        )
    }

    /// Only a daemon of this state directory gets them. Any other may be on another machine.
    fn with_variables(&self, client: Client) -> Client {
        let is_own = self.endpoint().is_none_or(|endpoint| {
            let mut daemons = self.state.daemons().unwrap_or_default().into_iter();
            daemons.any(|it| Endpoint::Socket(it.socket) == endpoint)
        });
        match VARIABLES_STAY_HERE.refuses(!is_own) {
            true => client,
            false => client.header(ENV_HEADER, &VARIABLES_HEADER),
        }
    }

    /// Commands take turns here, so that of many first ones only one starts a daemon.
    fn start(&self, files: &DaemonFiles) -> Result<Client> {
        let failed = Error::cannot("start the daemon");
        let turn = files.start_lock()?;
        turn.lock().map_err(&failed)?;
        if let Some(client) = self.reach_own(files) {
            return Ok(client);
        }

        let log_path = files.log();
        let log = File::options()
            .append(true)
            .create(true)
            .open(&log_path)
            .map_err(&failed)?;
        let log_start = log.metadata().map_err(&failed)?.len();
        let mut daemon = self.daemon_command().stderr(log).spawn().map_err(&failed)?;
        // It prints one line once it is serving.
        let stdout = daemon.stdout.take().expect("it is piped");
        let (sender, first_line) = mpsc::channel();
        thread::spawn(move || sender.send(BufReader::new(stdout).lines().next()));
        let Ok(ready) = first_line.recv_timeout(START_WAIT) else {
            let _ = daemon.kill().and_then(|()| daemon.wait());
            let log = log_path.display();
            let message = format!("the daemon did not start within {START_WAIT:?}; see {log}");
            return Err(Error::new(Exit::Timeout, message));
        };
        if ready.is_some() {
            // `serve` may outlive the daemon, and must not leave a zombie.
            thread::spawn(move || daemon.wait());
            return self
                .reach_own(files)
                .ok_or_else(|| Error::failure("the daemon stopped as soon as it started"));
        }

        let status = daemon.wait().map_err(&failed)?;
        // It may have lost to a daemon that someone started in the foreground.
        self.reach_own(files).ok_or_else(|| {
            let log = fs::read(&log_path).unwrap_or_default();
            let said = String::from_utf8_lossy(log.get(log_start as usize..).unwrap_or_default());
            match said.trim().strip_prefix("mcpx: ") {
                Some(cause) if status.code() == Some(Exit::Usage.code().into()) => {
                    Error::usage(cause)
                }
                Some(cause) => Error::failure(format!("the daemon did not start: {cause}")),
                None => Error::failure(format!(
                    "the daemon ended with {status}; see {}",
                    log_path.display()
                )),
            }
        })
    }

    fn daemon_command(&self) -> Command {
        // The daemon would hold its starter's pipes and locks open for hours.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        // A package manager removes the old version's folder, and moves the link on the `PATH`.
        let executable = self.executable.clone().filter(|path| path.exists());
        let mut command = Command::new(
            executable
                .or_else(|| env::args_os().next().map(PathBuf::from))
                .unwrap_or_default(),
        );
        // Its own process group keeps the terminal's Ctrl-C from it.
        command
            .arg("daemon")
            .env(ON_DEMAND_VARIABLE, "1")
            .env_remove(TOKEN_VARIABLE)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .process_group(0);
        if self.sources.is_named {
            command.arg("--config").arg(&self.sources.files[0].path);
        }
        // What this command asks for itself must not become every later caller's default.
        for name in identity::VARIABLES {
            command.env_remove(name);
        }
        command.env_remove(mcpx_api::TRACE_VARIABLE);
        let mut flags = self.inherited.clone();
        for setting in setting::ALL {
            match (setting.scope, self.given.show(setting)) {
                (Scope::Daemon, (value, Source::Flag)) => {
                    let _ = flags.set(setting, &value, Source::Flag);
                }
                (Scope::Daemon, _) => {}
                _ => {
                    command.env_remove(setting.variable());
                }
            }
        }
        for (setting, value) in flags.given() {
            command.arg(format!(
                "--{}={}",
                setting.flag(),
                setting.kind.write(value)
            ));
        }
        command
    }
}
