//! Commands that run, inspect and stop the daemon.

use coverage_ledger_probe as probe;
use mcpx_api::{Nothing, PROFILE_HEADER, RestartRequest, ServerState, ServerStatus, Status, ops};
use mcpx_config::Endpoint;

use super::App;
use super::discover::NO_SERVERS;
use super::pools::instance_rows;
use crate::error::{Error, Result};
use crate::identity::profile_header;
use crate::output::{self, table};

impl App {
    pub(super) fn daemon(self) -> Result {
        let Self { local, format } = self;
        Ok(mcpx_daemon::run(
            local.sources,
            local.given,
            &local.state,
            |status| {
                probe::command_succeeded();
                status.warnings.iter().for_each(output::warn_once);
                // Whoever started it may be gone, and it serves others all the same.
                let _ = format.show(status, |status| {
                    let tcp = status.endpoint.as_ref().map(|url| format!(" and {url}"));
                    format!("listening on {}{}", status.socket, tcp.unwrap_or_default())
                });
            },
        )?)
    }

    pub(super) fn status(&self) -> Result {
        self.local.check_daemon_settings()?;
        let status = match self.local.reach()? {
            Some(client) => {
                let profiles = profile_header(&self.local.identity.profiles);
                let client = self.local.with_environment(client);
                let client = client.header(PROFILE_HEADER, &profiles).promptly();
                client.ask::<ops::GetStatus>(&Nothing {})?
            }
            None => self.status_without_daemon()?,
        };
        self.show_status(&status)
    }

    fn status_without_daemon(&self) -> Result<Status> {
        let local = &self.local;
        let warnings = match local.sources.load() {
            // Another daemon's profiles are not in these files.
            Ok(config) if local.endpoint().is_some() => config.warnings,
            Ok(config) => {
                mcpx_config::check_profiles(&local.identity.profiles, config.servers.iter())
                    .map_err(Error::usage)?;
                config.warnings
            }
            Err(error) => vec![format!("{error}; no daemon can start")],
        };
        warnings.iter().for_each(output::warn_once);
        let (socket, endpoint) = match local.endpoint() {
            Some(Endpoint::Socket(path)) => (path, None),
            other => (local.files.socket.clone(), other.map(|url| url.to_string())),
        };
        Ok(Status {
            socket: socket.display().to_string(),
            endpoint,
            config_files: local.sources.paths(),
            warnings,
            ..Status::default()
        })
    }

    pub(super) fn show_status(&self, status: &Status) -> Result {
        self.format.show(status, |status| {
            let daemon = status.pid.map_or("not running".to_owned(), |pid| {
                format!("running, pid {pid}")
            });
            let facts = [("daemon", &daemon), ("socket", &status.socket)]
                .into_iter()
                .chain(status.endpoint.iter().map(|url| ("endpoint", url)))
                .chain(status.token_file.iter().map(|path| ("token", path)))
                .chain(status.config_files.iter().map(|path| ("config", path)));
            let facts = table(facts.map(|(name, value)| [name.to_owned(), value.clone()]));
            let rows = |server| {
                [server_cells(server)]
                    .into_iter()
                    .chain(instance_rows(server))
            };
            let servers = table(status.servers.iter().flat_map(rows));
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
        (self.format).list(&servers, self.why_none(&servers), server_cells)?;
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
}

fn server_cells(server: &ServerStatus) -> [String; 3] {
    let state = match (server.state, server.pids.first()) {
        (_, Some(pid)) => format!("running, pid {pid}"),
        (ServerState::Running, None) => "running".to_owned(),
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
