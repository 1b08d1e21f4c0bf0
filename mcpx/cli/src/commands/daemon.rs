//! `daemon`, `status`, `restart`, `servers list` and `session release`: the daemon and its servers.

use coverage_ledger_probe as probe;
use mcpx_api::{
    InstanceStatus, Nothing, PROFILE_HEADER, ReleaseRequest, Released, RestartRequest, ServerState,
    ServerStatus, Status, ops,
};
use mcpx_config::Endpoint;

use super::App;
use super::discover::NO_SERVERS;
use crate::error::{Error, Result};
use crate::identity::profile_header;
use crate::output::{self, count, table};

impl App {
    pub(super) fn daemon(self) -> Result {
        let Self { context, is_json } = self;
        let on_ready = |status: &Status| {
            probe::command_succeeded();
            status.warnings.iter().for_each(output::warn_once);
            let tcp = status.endpoint.as_ref().map(|url| format!(" and {url}"));
            let text = format!("listening on {}{}", status.socket, tcp.unwrap_or_default());
            // Whoever started it may be gone, and it serves others all the same.
            let _ = output::show(is_json, status, |_| text);
        };
        mcpx_daemon::run(context.sources, context.given, &context.state, on_ready)?;
        Ok(())
    }

    pub(super) fn status(&self) -> Result {
        self.context.check_daemon_settings()?;
        let status = match self.context.try_open()? {
            Some(client) => {
                let profiles = profile_header(&self.context.identity.profiles);
                let client = self.context.with_environment(client);
                let client = client.header(PROFILE_HEADER, &profiles).strict_timeout();
                client.send::<ops::GetStatus>(&Nothing {})?
            }
            None => self.status_without_daemon()?,
        };
        self.show_status(&status)
    }

    fn status_without_daemon(&self) -> Result<Status> {
        let context = &self.context;
        let warnings = match context.sources.load() {
            // Another daemon's profiles are not in these files.
            Ok(config) if context.endpoint().is_some() => config.warnings,
            Ok(config) => {
                mcpx_config::check_profiles(&context.identity.profiles, config.servers.iter())
                    .map_err(Error::usage)?;
                config.warnings
            }
            Err(error) => vec![format!("{error}; no daemon can start")],
        };
        warnings.iter().for_each(output::warn_once);
        let (socket, url) = match context.endpoint() {
            Some(Endpoint::Socket(path)) => (path, None),
            url => (context.files.socket.clone(), url),
        };
        Ok(Status {
            socket: socket.display().to_string(),
            endpoint: url.map(|url| url.to_string()),
            config_files: context.sources.paths(),
            warnings,
            ..Status::default()
        })
    }

    /// Shows each running daemon. One that does not answer is only warned of.
    pub(super) fn status_of_all(&self) -> Result {
        let mut all = Vec::new();
        for files in self.context.state.daemons()? {
            let client = self.context.open_socket(&files);
            let client = client.map(|client| client.strict_timeout());
            match client.map(|client| client.send::<ops::GetStatus>(&Nothing {})) {
                Some(Ok(status)) => all.push(status),
                Some(Err(error)) => output::warn(error),
                None => {}
            }
        }
        self.show_statuses(all)
    }

    pub(super) fn show_status(&self, status: &Status) -> Result {
        self.show(status, describe)
    }

    pub(super) fn show_statuses(&self, mut all: Vec<Status>) -> Result {
        all.sort_by(|one, other| one.config_files.cmp(&other.config_files));
        if all.is_empty() && !self.is_json {
            output::note("No daemon is running.");
        }
        self.show(&all, |all| output::join(all.iter().map(describe), "\n\n"))
    }

    pub(super) fn list_servers(&self) -> Result {
        let servers = self.send::<ops::ListServers>(&Nothing {})?.servers;
        self.list(&servers, NO_SERVERS, server_cells)
    }

    pub(super) fn restart(&self, server: Option<String>, lazy: bool) -> Result {
        let request = RestartRequest { server, lazy };
        let servers = self.send::<ops::Restart>(&request)?.servers;
        let if_empty = self.empty_message(&servers);
        self.list(&servers, if_empty, server_cells)?;
        let errors: Vec<_> = servers.into_iter().flat_map(|row| row.error).collect();
        if !errors.is_empty() {
            return Err(Error::failure(errors.join("\n")));
        }
        Ok(())
    }

    /// Stops a session's instances. It starts no daemon, since a new one would have none.
    pub(super) fn release_session(&self, id: Option<String>) -> Result {
        let session = id.or_else(|| self.context.identity.session.clone());
        if session.is_none() {
            return Err(Error::usage("name a session, or set MCPX_SESSION_ID"));
        }
        let released = match self.context.try_connect()? {
            Some(client) => client.send::<ops::ReleaseSession>(&ReleaseRequest { session })?,
            None => Released::default(),
        };
        let text = format!("released {}", count(released.released, "instance"));
        self.show(&released, |_| text)
    }
}

fn describe(status: &Status) -> String {
    let daemon = status.pid.map(|pid| format!("running, pid {pid}"));
    let daemon = daemon.unwrap_or("not running".to_owned());
    let facts = [("daemon", &daemon), ("socket", &status.socket)]
        .into_iter()
        .chain(status.endpoint.iter().map(|url| ("endpoint", url)))
        .chain(status.token_file.iter().map(|path| ("token", path)))
        .chain(status.config_files.iter().map(|path| ("config", path)));
    let facts = table(facts.map(|(name, value)| [name.to_owned(), value.clone()]));
    let rows = |server| std::iter::once(server_cells(server)).chain(instance_rows(server));
    let servers = table(status.servers.iter().flat_map(rows));
    format!("{facts}\n{servers}").trim_end().to_owned()
}

pub(super) fn state_of(server: &ServerStatus) -> String {
    match (server.state, server.pids.first()) {
        (_, Some(pid)) => format!("running, pid {pid}"),
        (ServerState::Running, None) => "running".to_owned(),
        (ServerState::Failed, _) => "failed".to_owned(),
        (ServerState::Disabled, _) => "disabled".to_owned(),
        _ => "stopped".to_owned(),
    }
}

fn server_cells(server: &ServerStatus) -> [String; 3] {
    let command = server.command.join(" ");
    let detail = server.error.clone().unwrap_or(command);
    [server.name.clone(), state_of(server), detail]
}

/// The rows that follow a server's own in `status`.
fn instance_rows(server: &ServerStatus) -> impl Iterator<Item = [String; 3]> {
    let row = |instance: &InstanceStatus| {
        let pid = instance.pid.map(|pid| format!("pid {pid}"));
        let place = pid
            .as_ref()
            .or(server.kind.as_ref())
            .map_or("remote", String::as_str);
        let calls = (instance.calls > 0).then(|| format!(", {}", count(instance.calls, "call")));
        let draining = if instance.draining { ", draining" } else { "" };
        let state = format!("{place}{}{draining}", calls.unwrap_or_default());
        [String::new(), state, instance.key.clone()]
    };
    let waiting = (server.waiting > 0).then(|| format!("{} waiting", server.waiting));
    let waiting = waiting.map(|text| [String::new(), text, String::new()]);
    // The server's own row says all that there is to say of its one shared, idle process.
    let is_plain = matches!(&server.instances[..], [only]
        if only.key == "global" && only.pid.is_some() && only.calls == 0 && !only.draining);
    let shown = server.instances.iter().filter(move |_| !is_plain);
    shown.map(row).chain(waiting)
}
