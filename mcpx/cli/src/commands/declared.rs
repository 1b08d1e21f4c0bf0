//! `adapter` and `api`: the namespaces that a config declares for programs and HTTP APIs.

use mcpx_api::{Namespace, Nothing, ServerFilter, ServerState, ServerStatus, Tools, ops};
use mcpx_config::Declared;

use super::{App, tool_filter};
use crate::error::{Error, Result};
use crate::output::count;
use crate::tree::{Adapter, Api, ApiStep, Command, DeclaredCall, SpecFlags, ToolCall};

impl App {
    pub(super) fn adapter(&self, command: Adapter) -> Result {
        let kind = Declared::Adapter;
        match command {
            Adapter::List => self.list_declared(kind, None).map(drop),
            Adapter::Check { name } => match self.list_declared(kind, name.as_deref())? {
                0 => Ok(()),
                failed => Err(Error::failure(count(failed, "adapter") + " failed")),
            },
            Adapter::Tools { name } => self.declared_tools(kind, name.as_deref()),
            Adapter::Call(call) => self.call_declared(kind, call),
        }
    }

    pub(super) fn api(&self, Api { flags, step }: Api) -> Result {
        let kind = Declared::Api;
        match step {
            Some(ApiStep::Tools { name: Some(_) }) if flags.spec.is_some() => Err(Error::usage(
                "give either the name of a declared API or --spec",
            )),
            _ if flags.spec.is_some() => self.use_spec(&flags, step),
            _ if flags != SpecFlags::default() => Err(Error::usage(
                "these flags need --spec; a declared API has its own options in its file",
            )),
            None | Some(ApiStep::List) => self.list_declared(kind, None).map(drop),
            Some(ApiStep::Tools { name }) => self.declared_tools(kind, name.as_deref()),
            Some(ApiStep::Call(call)) => self.call_declared(kind, call),
        }
    }

    /// The servers of this kind, or the named one. It starts none.
    fn declared(&self, kind: Declared, name: Option<&str>) -> Result<Vec<ServerStatus>> {
        let mut servers = self.send::<ops::ListServers>(&Nothing {})?.servers;
        servers.retain(|server| {
            let is_wanted = match name {
                Some(name) => server.name == name || server.namespace == name,
                None => server.state != ServerState::Disabled,
            };
            is_wanted && server.kind.as_deref() == Some(kind.name())
        });
        match (name, kind.name()) {
            (Some(name), kind) if servers.is_empty() => Err(Error::failure(format!(
                "unknown {kind} `{name}`; `mcpx {kind} list` shows them"
            ))),
            _ => Ok(servers),
        }
    }

    /// Prints the namespaces of this kind, and returns how many have failed.
    fn list_declared(&self, kind: Declared, name: Option<&str>) -> Result<usize> {
        let row = |server: ServerStatus| {
            let filter = ServerFilter {
                server: Some(server.name.clone()),
            };
            match self.send::<ops::ListNamespaces>(&filter) {
                Ok(found) => found.namespaces,
                Err(error) => vec![Namespace {
                    namespace: server.namespace,
                    server: server.name,
                    error: Some(error.to_string()),
                    ..Namespace::default()
                }],
            }
        };
        let servers = self.declared(kind, name)?;
        let rows: Vec<_> = servers.into_iter().flat_map(row).collect();
        let key = kind.setting().key;
        let none =
            format!("None is declared. The setting {key} lists the files that declare them.");
        self.show_namespaces(&rows, &none)?;
        Ok(rows.iter().filter(|row| row.error.is_some()).count())
    }

    fn declared_tools(&self, kind: Declared, name: Option<&str>) -> Result {
        let mut all = Tools::default();
        for ServerStatus { name: server, .. } in self.declared(kind, name)? {
            let filter = tool_filter(Some(server.clone()), None);
            match self.send::<ops::ListTools>(&filter) {
                Ok(found) => all.tools.extend(found.tools),
                Err(error) if name.is_some() => return Err(error),
                Err(error) => {
                    let error = error.to_string();
                    all.failures.push(mcpx_api::Failure { server, error });
                }
            }
        }
        self.show_tools(&all, "No tools.")
    }

    fn call_declared(&self, kind: Declared, call: DeclaredCall) -> Result {
        let (mut tool, mut arguments) = (call.tool, call.arguments);
        let is_name = |word: &String| word != "-" && !word.contains(['=', '{']);
        if !tool.contains('.') && arguments.first().is_some_and(is_name) {
            tool = format!("{tool}.{}", arguments.remove(0));
        }
        if let Some((namespace, _)) = tool.split_once('.') {
            self.declared(kind, Some(namespace))?;
        }
        self.call(&ToolCall { tool, arguments }, false, None)
    }
}

/// Whether a command lists adapters or APIs, which it does whatever their profiles.
pub(super) fn is_listing(command: &Command) -> bool {
    match command {
        Command::Adapter(command) => !matches!(command, Adapter::Call(_)),
        Command::Api(api) => !matches!(api.step, Some(ApiStep::Call(_))),
        _ => false,
    }
}
