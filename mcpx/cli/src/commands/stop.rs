//! Commands that end a daemon, also one that does not answer.

use std::thread;
use std::time::{Duration, Instant};

use mcpx_api::{Nothing, Op, Persist, SettingValue, Stopped, ops};
use mcpx_config::{DaemonFiles, Definition, Settings, Source};
use rustix::process::{Signal, kill_process};

use super::App;
use crate::error::{Error, Exit, Result};
use crate::launch::reach;
use crate::output::{self, count};

/// Well over the time that a stopping daemon gives its servers.
const SHUTDOWN_WAIT: Duration = Duration::from_secs(15);

impl App {
    pub(super) fn stop(&self, all: bool) -> Result {
        let local = &self.local;
        match local.check_daemon_settings() {
            Err(refusal) if refusal.exit == Exit::Usage => return Err(refusal),
            // A daemon that does not answer is to be stopped all the more.
            _ => {}
        }
        let stopped = if all {
            // One that fails must not keep the others running.
            let daemons = local.state.daemons()?;
            let outcomes = Vec::from_iter(daemons.iter().map(|files| self.end(files)));
            outcomes.into_iter().collect::<Result<Vec<_>>>()?.concat()
        } else if local.endpoint().is_some() {
            match local.reach()? {
                Some(client) => client.ask::<ops::Shutdown>(&Nothing {})?.stopped,
                None => Vec::new(),
            }
        } else {
            self.end(&local.files)?
        };
        let others = local.state.daemons()?.iter().filter_map(reach).count();
        if others > 0 && (all || local.endpoint().is_none()) {
            let others = count(others, "daemon");
            output::warn(format!(
                "{others} of other config files still running; `mcpx stop --all` ends them"
            ));
        }
        self.format
            .show(&Stopped { stopped }, |done| match done.stopped.len() {
                0 => "not running".to_owned(),
                number => format!("stopped {}", count(number, "daemon")),
            })
    }

    /// The new daemon has this command's program and variables, and the old one's flags too.
    pub(super) fn restart_daemon(mut self) -> Result {
        if let Some(endpoint) = self.local.endpoint() {
            return Err(Error::usage(format!(
                "daemon.endpoint is {endpoint}, and only this config's own daemon can be restarted"
            )));
        }
        // A working daemon is not given up for one that cannot start.
        let mut next = self.local.sources.load()?.settings;
        let mut flags = Settings::default();
        if let Some(old) = self.ask_old::<ops::GetStatus>(&[], &Nothing {}) {
            let held = self.ask_old::<ops::ListSettings>(&[], &Nothing {});
            let held = held.unwrap_or_default().settings;
            held.iter().for_each(|row| self.inherit(row, &mut flags));
            next.overlay(&self.local.given);
            next.overlay(&flags);
            let port = (old.endpoint).and_then(|url| url.rsplit(':').next()?.parse().ok());
            mcpx_daemon::check_tcp(&next, port)?;
            // A runtime value ends with its daemon, and may hide a flag that does not.
            let uncovered = (held.iter())
                .filter(|row| row.source == Source::Runtime.name())
                .filter_map(|row| {
                    self.ask_old::<ops::UnsetSetting>(&[&row.key], &Persist::default())
                });
            uncovered.for_each(|row| self.inherit(&row, &mut flags));
        }
        self.end(&self.local.files)?;
        self.local.inherited = flags;
        let status = self.ask::<ops::GetStatus>(&Nothing {})?;
        self.show_status(&status)
    }

    /// `None` if there is no daemon to replace, or it does not answer.
    fn ask_old<O: Op>(&self, parameters: &[&str], request: &O::Request) -> Option<O::Response> {
        let old = self.local.reach_own(&self.local.files)?;
        let old = old.promptly().quietly();
        old.ask_at::<O>(parameters, request).ok()
    }

    /// Keeps a flag of the old daemon, unless this command gives that setting.
    fn inherit(&self, row: &SettingValue, flags: &mut Settings) {
        if let Ok(setting) = Definition::find(&row.key)
            && row.source == Source::Flag.name()
            && self.local.given.show(setting).1 == Source::Default
        {
            let _ = flags.set(setting, &row.value, Source::Flag);
        }
    }

    /// Returns once the process has ended, and gives its id if it was running.
    fn end(&self, files: &DaemonFiles) -> Result<Vec<u32>> {
        if !files.socket.exists() && files.process().is_none() {
            return Ok(Vec::new());
        }
        // Until this is dropped, no command can start a successor that would take the lock first.
        let turn = files.start_lock()?;
        comes_true(|| turn.try_lock().is_ok());
        let life = files.life_lock()?;
        let has_ended = || comes_true(|| life.try_lock().is_ok());
        let shut_down = || {
            let Some(client) = self.local.reach_own(files) else {
                return Ok(None);
            };
            client
                .promptly()
                .quietly()
                .ask::<ops::GetHealth>(&Nothing {})?;
            let client = reach(files).map(|client| client.within(SHUTDOWN_WAIT).quietly());
            client
                .map(|it| it.ask::<ops::Shutdown>(&Nothing {}))
                .transpose()
        };
        match shut_down() {
            Ok(Some(Stopped { stopped })) if stopped.is_empty() || has_ended() => {
                return Ok(stopped);
            }
            // With no socket, it is on its way out.
            Ok(None) if has_ended() => return Ok(Vec::new()),
            Err(error) if error.exit != Exit::Timeout && has_ended() => return Ok(Vec::new()),
            _ => {}
        }
        let socket = files.socket.display();
        let stuck = || {
            Error::failure(format!(
                "the daemon at {socket} is stuck; end it with `kill -9`"
            ))
        };
        let process = files.process().ok_or_else(stuck)?;
        kill_process(process, Signal::KILL).map_err(Error::cannot("kill the daemon"))?;
        if !has_ended() {
            return Err(stuck());
        }
        let id = process.as_raw_nonzero().get().unsigned_abs();
        output::warn(format!(
            "the daemon, pid {id}, was stuck, and has been killed"
        ));
        Ok(vec![id])
    }
}

fn comes_true(condition: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() > SHUTDOWN_WAIT {
            return false;
        }
        thread::sleep(Duration::from_millis(2));
    }
    true
}
