//! `doctor`: checks each thing that mcpx depends on.
//!
//! A check is skipped if one that it needs has failed, so that one cause is one failure.

use std::fs::File;
use std::io::Write;

use mcpx_api::{Check, CheckStatus, Checkup, Namespace, Nothing, Op, ServerFilter, VERSION, ops};
use mcpx_config::Endpoint;

use super::App;
use crate::client::Client;
use crate::error::{Error, Exit, Result};
use crate::output::{self, count};

impl App {
    pub(super) fn doctor(&self) -> Result {
        let mut checks = self.check_config();
        let is_valid = !checks[0].has_failed();
        let state = self.check_state();
        let has_state = !state.has_failed();
        checks.push(state);
        checks.push(if has_state {
            self.check_database()
        } else {
            skipped("database", "it needs the state directory")
        });
        let daemon = self.check_daemon(is_valid && has_state);
        let is_misused = !is_valid || matches!(&daemon, Err(error) if error.exit() == Exit::Usage);
        let as_check = |error| vec![self.daemon_failure(&error)];
        let daemon = daemon.unwrap_or_else(as_check);
        let has_daemon = daemon[0].status == CheckStatus::Ok;
        for check in daemon {
            if checks.iter().all(|earlier| earlier.detail != check.detail) {
                checks.push(check);
            }
        }
        checks.extend(match (is_valid, has_daemon) {
            (false, _) => vec![skipped("server", "servers need a valid config")],
            (_, false) => vec![skipped("server", "servers need the daemon")],
            _ => self.check_servers().unwrap_or_else(as_check),
        });

        let failures = checks.iter().filter(|check| check.has_failed()).count();
        self.show(&Checkup::from(checks), describe)?;
        let failed = count(failures, "check") + " failed";
        match failures {
            0 => Ok(()),
            _ if is_misused => Err(Error::usage(failed)),
            _ => Err(Error::failure(failed)),
        }
    }

    /// The config's check, followed by its warnings.
    fn check_config(&self) -> Vec<Check> {
        let config = match self.context.sources.load() {
            Ok(config) => config,
            Err(error) => {
                let remedy = "correct that file, or name another with --config";
                return vec![Check::failed("config", error, remedy)];
            }
        };
        let files = self.context.sources.paths().join(", ");
        let verdict = match config.servers.len() {
            0 if self.context.endpoint().is_some() => passed("config", "it names another daemon"),
            0 => Check {
                remedy: Some("run `mcpx servers add` or `mcpx servers import`".to_owned()),
                ..Check::new("config", CheckStatus::Warn, "no server is configured")
            },
            number => passed("config", format!("{} in {files}", count(number, "server"))),
        };
        with_warnings(verdict, config.warnings)
    }

    fn check_state(&self) -> Check {
        let database = self.context.state.database();
        let directory = database.parent().expect("a file has a directory");
        let written = self.context.files.start_lock().and_then(|_| {
            let write = |mut file: File| file.write_all(b"mcpx").and_then(|()| file.sync_all());
            let written = tempfile::tempfile_in(directory).and_then(write);
            written.map_err(mcpx_config::Error::io(directory))
        });
        match written {
            Ok(()) => passed("state", directory.display()),
            Err(error) => Check::failed(
                "state",
                error,
                "make it a directory that you can write to, on a disk with room, or set \
                 MCPX_STATE_DIR to another",
            ),
        }
    }

    fn check_database(&self) -> Check {
        let path = self.context.state.database();
        match mcpx_store::check(&path) {
            Ok(()) if path.exists() => passed("database", path.display()),
            Ok(()) => passed("database", "it is created on first use"),
            Err(error) => Check::failed("database", error.problem(), error.remedy()),
        }
    }

    /// The daemon's check, followed by its warnings.
    fn check_daemon(&self, may_start: bool) -> Result<Vec<Check>> {
        if !may_start && matches!(self.context.try_open(), Ok(None)) {
            return Ok(vec![skipped("daemon", "not running, and not started")]);
        }
        let client = || self.context.connect().map(Client::strict_timeout);
        let health = client()?.send::<ops::GetHealth>(&Nothing {})?;
        if let Some(endpoint) = self.limited_endpoint()? {
            let detail = format!("{endpoint}, with a token below admin");
            return Ok(vec![passed("daemon", detail)]);
        }
        let mut status = client()?.send::<ops::GetStatus>(&Nothing {})?;
        if health.version != VERSION {
            status.warnings.push(format!(
                "it is mcpx {}, and this command is {VERSION}; `mcpx restart --daemon` replaces it",
                health.version
            ));
        }
        let detail = format!("pid {}, {}", status.pid.unwrap_or_default(), status.socket);
        Ok(with_warnings(passed("daemon", detail), status.warnings))
    }

    /// `daemon.endpoint`, if the daemon there keeps its status from this command's token.
    fn limited_endpoint(&self) -> Result<Option<Endpoint>> {
        let Some(endpoint) = self.context.endpoint() else {
            return Ok(None);
        };
        let client = self.context.connect()?.strict_timeout();
        let answer = client.send_raw("GET", ops::GetStatus::ROUTE.path, &[])?;
        Ok((answer.status == 403).then_some(endpoint))
    }

    /// A check for each server. Only an admin may probe them, so another token gets their listing.
    fn check_servers(&self) -> Result<Vec<Check>> {
        if self.limited_endpoint()?.is_none() {
            return Ok(self.send::<ops::ProbeServers>(&Nothing {})?.checks);
        }
        let listed = self.send::<ops::ListNamespaces>(&ServerFilter { server: None })?;
        let check = |row: Namespace| Check {
            name: row.server,
            ..match row.error {
                Some(error) => Check::failed("server", error, "tell the daemon's owner"),
                None => passed("server", count(row.tools, "tool")),
            }
        };
        Ok(listed.namespaces.into_iter().map(check).collect())
    }

    fn daemon_failure(&self, error: &Error) -> Check {
        let files = &self.context.files;
        let remedy = match (error.exit(), self.context.open_socket(files)) {
            (Exit::Usage, _) => "correct that flag, variable or setting".to_owned(),
            _ if self.context.endpoint().is_some() => {
                "start the daemon that daemon.endpoint names, or correct that setting or MCPX_TOKEN"
                    .to_owned()
            }
            (Exit::Timeout, _) => "run `mcpx restart --daemon`, which kills a stuck one".to_owned(),
            (_, Some(_)) => "run `mcpx restart --daemon`, and try again".to_owned(),
            (_, None) => format!(
                "remove that cause, and run `mcpx daemon` to watch it start; its messages are in {}",
                files.log().display()
            ),
        };
        Check::failed("daemon", error, remedy)
    }
}

fn passed(kind: &str, detail: impl ToString) -> Check {
    Check::new(kind, CheckStatus::Ok, detail)
}

fn skipped(kind: &str, reason: &str) -> Check {
    Check::new(kind, CheckStatus::Skip, reason)
}

fn with_warnings(verdict: Check, warnings: Vec<String>) -> Vec<Check> {
    let kind = verdict.kind.clone();
    let warn = |warning| Check::new(&kind, CheckStatus::Warn, warning);
    let warnings = warnings.into_iter().map(warn);
    [verdict].into_iter().chain(warnings).collect()
}

fn describe(checkup: &Checkup) -> String {
    let rows = checkup.checks.iter().flat_map(|check| {
        let status = match check.status {
            CheckStatus::Ok => "ok",
            CheckStatus::Warn => "warn",
            CheckStatus::Fail => "FAIL",
            CheckStatus::Skip => "skip",
        };
        let name = match &*check.kind {
            "server" if check.name != "server" => format!("server {}", check.name),
            kind => kind.to_owned(),
        };
        let remedy = check.remedy.as_ref().map(|text| format!("remedy: {text}"));
        let mut head = [status.to_owned(), name];
        let lines = check.detail.lines().map(str::to_owned).chain(remedy);
        lines.map(move |line| {
            let [status, name] = std::mem::take(&mut head);
            [status, name, line]
        })
    });
    output::table(rows)
}
