//! `stop` and `restart --daemon`: end a daemon, even one that does not answer.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use mcpx_api::{Nothing, Op, Persist, SettingValue, Status, Stopped, ops};
use mcpx_config::{DaemonFiles, Definition, Scope, Settings, Source, Sources, setting};
use rustix::process::{Signal, kill_process};

use super::App;
use crate::client::Client;
use crate::error::{Error, Exit, Result};
use crate::output::{self, count};

/// How long to wait for a daemon to end: well over the time that it gives its servers.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(15);

impl App {
    pub(super) fn stop(&self, all: bool) -> Result {
        let context = &self.context;
        match context.check_daemon_settings() {
            Err(refusal) if refusal.exit() == Exit::Usage => return Err(refusal),
            // A daemon that does not answer is to be stopped all the more.
            _ => {}
        }
        let stopped = if all {
            // One that fails must not keep the others running.
            let daemons = context.state.daemons()?.into_iter();
            let outcomes: Vec<_> = daemons.map(|files| self.stop_daemon(&files)).collect();
            outcomes.into_iter().collect::<Result<Vec<_>>>()?.concat()
        } else if context.endpoint().is_some() {
            match context.try_open()? {
                Some(client) => client.send::<ops::Shutdown>(&Nothing {})?.stopped,
                None => Vec::new(),
            }
        } else {
            self.stop_daemon(&context.files)?
        };
        let daemons = context.state.daemons()?.into_iter();
        let others = daemons
            .flat_map(|files| context.open_socket(&files))
            .count();
        if others > 0 && (all || context.endpoint().is_none()) {
            let others = count(others, "daemon");
            output::warn(format!(
                "{others} of other config files still running; `mcpx stop --all` ends them"
            ));
        }
        self.show(&Stopped { stopped }, |done| match done.stopped.len() {
            0 => "not running".to_owned(),
            number => format!("stopped {}", count(number, "daemon")),
        })
    }

    pub(super) fn restart_daemon(mut self) -> Result {
        if let Some(endpoint) = self.context.endpoint() {
            return Err(Error::usage(format!(
                "daemon.endpoint is {endpoint}, and only this config's own daemon can be restarted"
            )));
        }
        let status = self.replace_daemon()?;
        self.show_status(&status)
    }

    /// Replaces each running daemon. One that fails does not keep the others as they are.
    pub(super) fn restart_all_daemons(&self) -> Result {
        let mut daemons = self.context.state.daemons()?;
        daemons.retain(|files| files.process().is_some());
        let (mut replaced, mut failures) = (Vec::new(), Vec::new());
        for files in daemons {
            match self.replace_other_daemon(&files) {
                Ok(status) => replaced.extend(status),
                Err(error) => failures.push(error.to_string()),
            }
        }
        if failures.is_empty() || !replaced.is_empty() {
            self.show_statuses(replaced)?;
        }
        match failures.is_empty() {
            true => Ok(()),
            false => Err(Error::failure(failures.join("\n"))),
        }
    }

    /// Replaces a daemon as a command in its directory would, or stops it if none could.
    fn replace_other_daemon(&self, files: &DaemonFiles) -> Result<Option<Status>> {
        let Some(sources) = self.sources_of(files) else {
            self.stop_daemon(files)?;
            output::warn(format!(
                "the daemon at {} was only stopped, since its config files are not known or no \
                 longer apply; a command that needs it starts it",
                files.socket.display()
            ));
            return Ok(None);
        };
        let mut context = self.context.clone();
        context.sources = sources;
        if files.id != self.context.files.id {
            // What this shell sets for its own daemon, such as a port, is not meant for others.
            for setting in setting::ALL.iter().filter(|it| it.scope == Scope::Daemon) {
                context.given.unset(setting);
            }
            context.spawner.is_for_other_project = true;
        }
        context.reload()?;
        context.settings.unset(setting::DAEMON_ENDPOINT);
        // This command's directory and profiles mean nothing to another project.
        context.identity.directory.clear();
        context.identity.headers.clear();
        let is_json = self.is_json;
        App { context, is_json }.replace_daemon().map(Some)
    }

    /// The config files with which a daemon was started, if they would lead to that daemon again.
    fn sources_of(&self, files: &DaemonFiles) -> Option<Sources> {
        let client = self.context.open_socket(files)?.strict_timeout().quiet();
        let status = client.send::<ops::GetStatus>(&Nothing {}).ok()?;
        let directory = PathBuf::from(status.directory?);
        let mut sources = Sources::at(directory.is_dir().then_some(directory)?);
        if status.is_config_named {
            sources = sources
                .named(Path::new(status.config_files.first()?))
                .ok()?;
        }
        let found = self.context.state.daemon_for(&sources).ok()?;
        (found.id == files.id).then_some(sources)
    }

    /// Replaces the daemon with one that has this program and its variables, and the old flags.
    fn replace_daemon(&mut self) -> Result<Status> {
        // A working daemon is not given up for one that cannot start.
        let mut next = self.context.sources.load()?.settings;
        let mut flags = Settings::default();
        if let Some(old) = self.send_to_old::<ops::GetStatus>(&[], &Nothing {}) {
            let running = self.send_to_old::<ops::ListSettings>(&[], &Nothing {});
            let running = running.unwrap_or_default().settings;
            running.iter().for_each(|row| self.inherit(row, &mut flags));
            next.overlay(&self.context.given);
            next.overlay(&flags);
            let port = old
                .endpoint
                .and_then(|url| url.rsplit(':').next()?.parse().ok());
            mcpx_daemon::check_tcp(&next, port)?;
            // A runtime value ends with its daemon, and may hide a flag that does not.
            let uncovered = running
                .iter()
                .filter(|row| row.source == Source::Runtime.name())
                .filter_map(|row| {
                    self.send_to_old::<ops::UnsetSetting>(&[&row.key], &Persist::default())
                });
            uncovered.for_each(|row| self.inherit(&row, &mut flags));
        }
        self.stop_daemon(&self.context.files)?;
        self.context.spawner.inherited = flags;
        self.send::<ops::GetStatus>(&Nothing {})
    }

    /// Sends an op to the daemon that is being replaced. `None` if there is none, or it fails.
    fn send_to_old<O: Op>(&self, parameters: &[&str], request: &O::Request) -> Option<O::Response> {
        let old = self.context.open_socket(&self.context.files)?;
        let old = old.strict_timeout().quiet();
        old.send_at::<O>(parameters, request).ok()
    }

    /// Keeps a flag of the old daemon, unless this command gives that setting.
    fn inherit(&self, row: &SettingValue, flags: &mut Settings) {
        if let Ok(setting) = Definition::find(&row.key)
            && row.source == Source::Flag.name()
            && self.context.given.show(setting).1 == Source::Default
        {
            let _ = flags.set(setting, &row.value, Source::Flag);
        }
    }

    /// Stops a daemon and waits for it to end. It returns the process id, if one was running.
    fn stop_daemon(&self, files: &DaemonFiles) -> Result<Vec<u32>> {
        if !files.socket.exists() && files.process().is_none() {
            return Ok(Vec::new());
        }
        // Until this is dropped, no command can start a successor that would take the lock first.
        let start_lock = files.start_lock()?;
        wait_until(|| start_lock.try_lock().is_ok());
        let life = files.life_lock()?;
        let has_ended = || wait_until(|| life.try_lock().is_ok());
        let shut_down = || {
            let open = || self.context.open_socket(files).map(Client::quiet);
            let Some(client) = open().map(Client::strict_timeout) else {
                return Ok(None);
            };
            client.send::<ops::GetHealth>(&Nothing {})?;
            let client = open().map(|client| client.with_timeout(SHUTDOWN_TIMEOUT));
            let stopped = client.map(|client| client.send::<ops::Shutdown>(&Nothing {}));
            stopped.transpose()
        };
        match shut_down() {
            Ok(Some(Stopped { stopped })) if stopped.is_empty() || has_ended() => {
                return Ok(stopped);
            }
            // With no socket, it is on its way out.
            Ok(None) if has_ended() => return Ok(Vec::new()),
            Err(error) if error.exit() != Exit::Timeout && has_ended() => return Ok(Vec::new()),
            _ => {}
        }
        let socket = files.socket.display();
        let stuck = format!("the daemon at {socket} is stuck; end it with `kill -9`");
        let process = files.process().ok_or_else(|| Error::failure(&*stuck))?;
        kill_process(process, Signal::KILL).map_err(Error::cannot("kill the daemon"))?;
        if !has_ended() {
            return Err(Error::failure(stuck));
        }
        let id = process.as_raw_nonzero().get().unsigned_abs();
        output::warn(format!(
            "the daemon, pid {id}, was stuck, and has been killed"
        ));
        Ok(vec![id])
    }
}

fn wait_until(condition: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() > SHUTDOWN_TIMEOUT {
            return false;
        }
        thread::sleep(Duration::from_millis(2));
    }
    true
}
