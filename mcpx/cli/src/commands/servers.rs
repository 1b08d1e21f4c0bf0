//! `servers show`, and the commands that edit a server. A running daemon notices an edit by itself.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use mcpx_api::{Edited, Nothing, ServerState, ServerStatus, ops};
use mcpx_config::{ConfigFile, Owner, Server, Sources, edit};
use mcpx_wire::{Object, to_json};

use super::App;
use super::daemon::state_of;
use crate::error::{Error, Result};
use crate::tree::{Launch, NewServer};
use crate::{arguments, output};

impl App {
    pub(super) fn add_server(&self, server: &NewServer) -> Result {
        let (sources, launch) = (&self.context.sources, &server.launch);
        let file = sources.target(server.target.persist.map(Into::into))?;
        // A relative path means something else beside the config file. In the user's file, `.` is
        // the project of each caller.
        let is_local_path = |word: &String| {
            let is_project = file.owner == Owner::User && Path::new(word) == Path::new(".");
            Path::new(word).is_relative() && Path::new(word).exists() && !is_project
        };
        let cwd = env::current_dir().ok().filter(|cwd| *cwd != file.base);
        let cwd = cwd.filter(|_| launch.command.iter().any(is_local_path));
        write_launch(sources, &file, &server.name, launch, || Ok(cwd))?;
        self.show_edit(&format!("added `{}` to", server.name), file)
    }

    pub(super) fn remove_server(&self, name: &str) -> Result {
        let file = edit::remove_server(&self.context.sources, name)?;
        self.show_edit(&format!("removed `{name}` from"), file)
    }

    pub(super) fn set_disabled(&self, name: &str, is_disabled: bool) -> Result {
        let server = self.configured_server(name)?;
        edit::set_disabled(&self.context.sources, &server, is_disabled)?;
        let state = if is_disabled { "disabled" } else { "enabled" };
        let done = format!("`{}` is {state} in", server.name);
        self.show_edit(&done, server.file.display())
    }

    /// Shows one server. It starts no daemon.
    pub(super) fn show_server(&self, name: &str) -> Result {
        let (context, server) = (&self.context, self.configured_server(name)?);
        let client = context.try_open()?;
        let client = client.map(|client| context.with_environment(client).strict_timeout());
        let listed = client.map(|client| client.send::<ops::ListServers>(&Nothing {}));
        let mut rows = listed.transpose()?.unwrap_or_default().servers.into_iter();
        let status = rows.find(|row| row.name == server.name);
        let status = status.unwrap_or_else(|| status_at_rest(&server));
        let (config, _) = context.sources.masked()?;
        let entry = &config["mcpServers"][&server.name];
        let whole = Object::open(&to_json(&status)).unwrap_or_default();
        self.show(&whole.with("entry", entry), |_| {
            let facts = [
                ("name", status.name.clone()),
                ("namespace", status.namespace.clone()),
                ("file", status.file.clone()),
                ("state", state_of(&status)),
            ];
            let facts = output::table(facts.map(|(name, value)| [name.to_owned(), value]));
            let entry = (!entry.is_null()).then(|| format!("{entry:#}\n"));
            let parts = [facts].into_iter().chain(entry).chain(status.error.clone());
            output::inert(&output::join(parts, "\n"))
        })
    }

    /// The server in force that `name` means.
    fn configured_server(&self, name: &str) -> Result<Server> {
        let config = self.context.sources.load()?;
        match find_by_name(&config.servers, name) {
            Some(server) => Ok(server.clone()),
            None if config.untrusted.iter().any(|other| other == name) => Err(Error::failure(
                format!("`{name}` is not trusted; `mcpx trust` shows and allows it"),
            )),
            None => Err(mcpx_config::Error::NoSuchServer(name.to_owned()).into()),
        }
    }

    fn show_edit(&self, done: &str, file: impl ToString) -> Result {
        let file = file.to_string();
        let text = format!("{done} {file}");
        self.show(&Edited { file }, |_| text)
    }
}

/// The server that has this name, or else this namespace.
pub(super) fn find_by_name<'a>(servers: &'a [Server], name: &str) -> Option<&'a Server> {
    let named = servers.iter().find(|server| server.name == name);
    named.or_else(|| servers.iter().find(|server| server.namespace == name))
}

/// Adds a server to a file. `directory` gives a program's `cwd`, and is not called for a URL.
pub(super) fn write_launch(
    sources: &Sources,
    file: &ConfigFile,
    name: &str,
    launch: &Launch,
    directory: impl FnOnce() -> Result<Option<PathBuf>>,
) -> Result {
    if let Some(url) = &launch.url {
        edit::add_remote_server(sources, file, name, url, &pairs(&launch.header)?)?;
    } else if let Some((program, args)) = launch.command.split_first() {
        let (env, directory) = (pairs(&launch.env)?, directory()?);
        let cwd = directory.as_deref().and_then(Path::to_str);
        edit::add_server(sources, file, name, (program, args), &env, cwd)?;
    } else {
        return Err(Error::usage("give a command after `--`, or `--url`"));
    }
    Ok(())
}

/// The status of a server for which no daemon runs.
fn status_at_rest(server: &Server) -> ServerStatus {
    let fault = server.launch.as_ref().err().filter(|_| !server.disabled);
    ServerStatus {
        name: server.name.clone(),
        namespace: server.namespace.clone(),
        state: match fault {
            Some(_) => ServerState::Failed,
            None if server.disabled => ServerState::Disabled,
            None => ServerState::Stopped,
        },
        kind: server.declared.map(|kind| kind.name().to_owned()),
        command: server.written.clone(),
        file: server.file.display().to_string(),
        error: fault.map(ToString::to_string),
        ..ServerStatus::default()
    }
}

fn pairs(words: &[String]) -> Result<BTreeMap<String, String>> {
    let pair = |word: &String| {
        arguments::split_pair(word).map(|(name, value)| (name.to_owned(), value.to_owned()))
    };
    words.iter().map(pair).collect()
}
