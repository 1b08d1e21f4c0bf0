//! Commands that run, inspect and stop the daemon.

use coverage_ledger_probe as probe;
use mcpx_api::{Nothing, RestartRequest, ServerState, ServerStatus, Status, Stopped, ops};
use mcpx_config::DaemonFiles;

use super::App;
use super::discover::NO_SERVERS;
use crate::error::{Error, Result};
use crate::launch::reach;
use crate::output::{self, count, table};

impl App {
    pub(super) fn daemon(self) -> Result {
        let Self { local, format } = self;
        Ok(mcpx_daemon::run(
            local.sources,
            local.given,
            &local.state,
            |status| {
                probe::command_succeeded();
                status.warnings.iter().for_each(output::warn);
                // Whoever started it may be gone, and it serves others all the same.
                let _ = format.show(status, |status| {
                    let tcp = status.endpoint.as_ref().map(|url| format!(" and {url}"));
                    format!("listening on {}{}", status.socket, tcp.unwrap_or_default())
                });
            },
        )?)
    }

    pub(super) fn status(&self) -> Result {
        let status = match reach(&self.local.files) {
            Some(client) => client.ask::<ops::GetStatus>(&Nothing {})?,
            None => Status {
                socket: self.local.files.socket.display().to_string(),
                config_files: self.local.sources.paths(),
                ..Status::default()
            },
        };
        self.format.show(&status, |status| {
            let daemon = status.pid.map_or("not running".to_owned(), |pid| {
                format!("running, pid {pid}")
            });
            let facts = [("daemon", &daemon), ("socket", &status.socket)]
                .into_iter()
                .chain(status.endpoint.iter().map(|url| ("endpoint", url)))
                .chain(status.token_file.iter().map(|path| ("token", path)))
                .chain(status.config_files.iter().map(|path| ("config", path)));
            let facts = table(facts.map(|(name, value)| [name.to_owned(), value.clone()]));
            let servers = table(status.servers.iter().map(server_cells));
            format!("{facts}\n{servers}").trim_end().to_owned()
        })
    }

    pub(super) fn list_servers(&self) -> Result {
        let servers = self.ask::<ops::ListServers>(&Nothing {})?.servers;
        self.format.list(&servers, NO_SERVERS, server_cells)
    }

    pub(super) fn restart(&self, server: Option<String>, lazy: bool) -> Result {
        let servers = self
            .ask::<ops::Restart>(&RestartRequest { server, lazy })?
            .servers;
        self.format.list(&servers, NO_SERVERS, server_cells)?;
        let errors: Vec<_> = servers
            .into_iter()
            .filter_map(|server| server.error)
            .collect();
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Error::failure(errors.join("\n")))
        }
    }

    pub(super) fn stop(&self, all: bool) -> Result {
        let daemons = if all {
            self.local.state.daemons()?
        } else {
            vec![self.local.files.clone()]
        };
        // One that fails must not keep the others running.
        let outcomes: Vec<_> = daemons.iter().map(stop_daemon).collect();
        let stopped = outcomes.into_iter().collect::<Result<Vec<_>>>()?.concat();
        let others = self.local.state.daemons()?.iter().filter_map(reach).count();
        if others > 0 {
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
}

/// Returns once the process has ended, and gives its id if it was running.
fn stop_daemon(files: &DaemonFiles) -> Result<Vec<u32>> {
    if !files.socket.exists() {
        return Ok(Vec::new());
    }
    // Until this is dropped, no command can start a successor that would take the lock first.
    let turn = files.start_lock()?;
    turn.lock().map_err(Error::cannot("stop the daemon"))?;
    let answer = reach(files).map(|client| client.ask::<ops::Shutdown>(&Nothing {}));
    let stopped = answer.transpose()?.unwrap_or_default().stopped;
    if !stopped.is_empty() {
        files
            .life_lock()?
            .lock()
            .map_err(Error::cannot("wait for the daemon"))?;
    }
    Ok(stopped)
}

fn server_cells(server: &ServerStatus) -> [String; 3] {
    let state = match (server.state, server.pids.first()) {
        (_, Some(pid)) => format!("running, pid {pid}"),
        (ServerState::Failed, _) => "failed".to_owned(),
        (ServerState::Disabled, _) => "disabled".to_owned(),
        _ => "stopped".to_owned(),
    };
    let detail = server
        .error
        .clone()
        .unwrap_or_else(|| server.command.join(" "));
    [server.name.clone(), state, detail]
}
