//! Commands that end a daemon, also one that does not answer.

use std::thread;
use std::time::{Duration, Instant};

use mcpx_api::{Nothing, Stopped, ops};
use mcpx_config::{DaemonFiles, Setting, Source};
use rustix::process::{Signal, kill_process};

use super::App;
use crate::client::Client;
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
            self.ask::<ops::Shutdown>(&Nothing {})?.stopped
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
        self.local.sources.load()?;
        let list = |old: Client| {
            old.promptly()
                .quietly()
                .ask::<ops::ListSettings>(&Nothing {})
                .ok()
        };
        let held = self
            .local
            .reach()?
            .and_then(list)
            .unwrap_or_default()
            .settings;
        let mut flags = mcpx_config::Settings::default();
        for row in held.iter().filter(|row| row.source == Source::Flag.name()) {
            if let Ok(setting) = Setting::find(&row.key)
                && self.local.given.show(setting).1 == Source::Default
            {
                let _ = flags.set(setting, &row.value, Source::Flag);
            }
        }
        self.end(&self.local.files)?;
        self.local.inherited = flags;
        let status = self.ask::<ops::GetStatus>(&Nothing {})?;
        self.show_status(&status)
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
