//! A command's config and caller, and the daemon that they lead to.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{env, fs};

use mcpx_api::{CWD_HEADER, ENV_HEADER, Nothing, SETTINGS_HEADER, SettingValue, ops};
use mcpx_config::trust::Review;
use mcpx_config::{DaemonFiles, Endpoint, Scope, Settings, Source, Sources, StateDir, setting};
use mcpx_wire::{Rule, rule};
use serde_json::Value;
use tracing::debug;

use crate::client::{Client, percent_encode};
use crate::error::{Error, Result};
use crate::identity::{self, Identity, TOKEN_VARIABLE};
use crate::output;
use crate::spawn::Spawner;

/// Sends a command's variables only to a daemon of its own state directory.
pub(crate) const OWN_DAEMON_ONLY: Rule = rule!("env.own-daemon-only");

/// How long a command goes by the config files that it found as it began.
const SHORT_COMMAND: Duration = Duration::from_millis(10);

static VARIABLES_HEADER: LazyLock<String> = LazyLock::new(identity::variables_header);

/// What a command knows before it has asked any daemon. The config files are read once, for this.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) sources: Sources,
    pub(crate) state: StateDir,
    pub(crate) files: DaemonFiles,
    /// The settings from this command's variables and flags.
    pub(crate) given: Settings,
    /// The settings from the config files, with `given` on top.
    pub(crate) settings: Settings,
    pub(crate) identity: Identity,
    /// The trace that the command's calls belong to.
    pub(crate) trace: Option<String>,
    /// What the project's files need trust for.
    pub(crate) reviews: Arc<[Review]>,
    pub(crate) spawner: Spawner,
    /// When the command first looked for its config files.
    began: Instant,
}

impl Context {
    pub(crate) fn new(config: Option<&Path>, identity: Identity, given: Settings) -> Result<Self> {
        let (began, sources) = (Instant::now(), Sources::discover(config)?);
        for file in &sources.foreign {
            output::warn(format!(
                "{file} is not used, since it belongs to another user; --config would use it"
            ));
        }
        let state = StateDir::locate()?;
        let (mut settings, reviews) = sources.review();
        settings.overlay(&given);
        Ok(Self {
            files: state.daemon_for(&sources)?,
            trace: env::var(mcpx_api::TRACE_VARIABLE).ok(),
            reviews: reviews.into(),
            spawner: Spawner::new(),
            sources,
            state,
            given,
            settings,
            identity,
            began,
        })
    }

    /// Reads the config again, after this command has edited or trusted a file.
    pub(crate) fn reload(&mut self) -> Result {
        self.sources.rediscover();
        self.files = self.state.daemon_for(&self.sources)?;
        let (settings, reviews) = self.sources.review();
        (self.settings, self.reviews) = (settings, reviews.into());
        self.settings.overlay(&self.given);
        Ok(())
    }

    /// The daemon that is to be used in place of this config's own.
    pub(crate) fn endpoint(&self) -> Option<Endpoint> {
        let own = Endpoint::Socket(self.files.socket.clone());
        let endpoint = self.settings.get(setting::DAEMON_ENDPOINT);
        endpoint.filter(|endpoint| *endpoint != own)
    }

    /// A connection to the daemon with these files, if it is running.
    pub(crate) fn open_socket(&self, files: &DaemonFiles) -> Option<Client> {
        let timeout = self.settings.get(setting::DAEMON_TIMEOUT).duration();
        Client::open(Endpoint::Socket(files.socket.clone()), timeout).ok()
    }

    /// A connection to the daemon that says nothing of this command, if the daemon is running.
    pub(crate) fn try_open(&self) -> Result<Option<Client>> {
        match self.endpoint().map(|endpoint| self.open_endpoint(endpoint)) {
            Some(Err(Error::Cannot { .. })) => Ok(None),
            Some(opened) => opened.map(Some),
            None => Ok(self.open_socket(&self.current_files()?)),
        }
    }

    /// A connection with this command's settings and session, if the daemon is running.
    pub(crate) fn try_connect(&self) -> Result<Option<Client>> {
        Ok(self.try_open()?.map(|client| self.with_caller(client)))
    }

    /// A connection with this command's settings and session. It starts the daemon if need be.
    pub(crate) fn connect(&self) -> Result<Client> {
        if let Some(endpoint) = self.endpoint() {
            return Ok(self.with_caller(self.open_endpoint(endpoint)?));
        }
        let files = self.current_files()?;
        let open = || self.open_socket(&files);
        if let Some(client) = open() {
            debug!(socket = ?files.socket, "found the daemon running");
            return Ok(self.with_caller(client));
        }
        let started = self.spawner.start(&files, &self.sources, &self.given, open);
        Ok(self.with_caller(started?))
    }

    /// The files of the daemon to use. A long command looks for its config files again, since one
    /// may appear or go away meanwhile.
    fn current_files(&self) -> Result<DaemonFiles> {
        if self.began.elapsed() < SHORT_COMMAND {
            return Ok(self.files.clone());
        }
        let mut sources = self.sources.clone();
        sources.rediscover();
        Ok(self.state.daemon_for(&sources)?)
    }

    fn open_endpoint(&self, endpoint: Endpoint) -> Result<Client> {
        debug!(%endpoint, "using the daemon that daemon.endpoint names");
        let timeout = self.settings.get(setting::DAEMON_TIMEOUT).duration();
        let action = format!("reach daemon.endpoint, {endpoint}");
        let client = Client::open(endpoint.clone(), timeout).map_err(Error::cannot(&action))?;
        if matches!(endpoint, Endpoint::Socket(_)) {
            return Ok(client);
        }
        // The owner's token is never sent to another machine unasked.
        let owner_token = || fs::read_to_string(self.state.token()).ok();
        let token = env::var(TOKEN_VARIABLE)
            .ok()
            .filter(|text| !text.is_empty());
        let token = token.or_else(|| endpoint.is_on_this_machine().then(owner_token)?);
        match token.as_deref().map(str::trim) {
            None => Ok(client),
            Some(_)
                if let Some(file) = self.settings.untrusted_origin(setting::DAEMON_ENDPOINT) =>
            {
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

    /// The settings of the running daemon, or `None` if there is none.
    pub(crate) fn daemon_settings(&self) -> Result<Option<Vec<SettingValue>>> {
        let client = self.try_open()?.map(Client::strict_timeout);
        let list = client.map(|client| client.send::<ops::ListSettings>(&Nothing {}));
        Ok(list.transpose()?.map(|list| list.settings))
    }

    /// Checks the daemon's settings among `given`, for a command that starts no daemon.
    ///
    /// A flag that differs is an error. A variable is only a warning: it is set for all commands,
    /// and must not keep one from looking at the daemon or stopping it.
    pub(crate) fn check_daemon_settings(&self) -> Result {
        let mut given: Vec<_> = self.given.given().collect();
        given.retain(|(setting, _)| setting.scope == Scope::Daemon);
        if given.is_empty() {
            return Ok(());
        }
        let running = self.daemon_settings()?.unwrap_or_default();
        for (setting, value) in given {
            let is_flag = self.given.show(setting).1 == Source::Flag;
            match running.iter().find(|row| row.key == setting.key) {
                Some(row) if setting.kind.same(&row.value, value) => {}
                Some(row) if is_flag => {
                    return Err(Error::usage(setting.describe_mismatch(&row.value)));
                }
                Some(row) => output::warn(setting.describe_mismatch(&row.value)),
                None if is_flag && running.is_empty() => output::warn(format!(
                    "no daemon is running and this command starts none, so none has --{}",
                    setting.flag()
                )),
                None => {}
            }
        }
        Ok(())
    }

    fn with_caller(&self, mut client: Client) -> Client {
        let given = self.given.given();
        let given: serde_json::Map<_, _> = given
            .filter(|(setting, _)| setting.scope.reaches_daemon())
            .map(|(setting, value)| (setting.key.to_owned(), value.clone()))
            .collect();
        if !given.is_empty() {
            // DEL is the one character that JSON may hold unescaped and a header may not.
            let text = Value::Object(given).to_string().replace('\x7f', "\\u007f");
            client = client.header(SETTINGS_HEADER, &text);
        }
        for (name, value) in &self.identity.headers {
            client = client.header(name, value);
        }
        if let Some(parent) = &self.trace {
            client = client.header(mcpx_api::TRACE_HEADER, &percent_encode(parent));
        }
        self.with_environment(client)
    }

    /// Adds this command's directory and variables, with which the daemon reads the config.
    pub(crate) fn with_environment(&self, mut client: Client) -> Client {
        if !self.identity.directory.is_empty() {
            client = client.header(CWD_HEADER, &self.identity.directory);
        }
        // A daemon of another state directory may be on another machine.
        let is_own = self.endpoint().is_none_or(|endpoint| {
            let mut daemons = self.state.daemons().unwrap_or_default().into_iter();
            daemons.any(|files| Endpoint::Socket(files.socket) == endpoint)
        });
        match OWN_DAEMON_ONLY.refuses(!is_own) {
            true => client,
            false => client.header(ENV_HEADER, &VARIABLES_HEADER),
        }
    }
}
