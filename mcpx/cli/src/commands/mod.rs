//! The commands. `run` dispatches to a method of `App`, and each module holds those of one topic.

mod artifact;
mod ask_user;
mod call;
mod complete;
mod daemon;
mod declared;
mod diagnose;
mod discover;
mod doctor;
mod elicit;
mod history;
mod host;
mod import;
mod log;
mod login;
mod opencode;
pub(crate) mod plugin;
mod prompt;
mod recipes;
mod registry;
mod request;
mod save;
mod script;
mod serve;
mod servers;
mod settings;
mod spec;
mod stats;
mod stop;
mod task;
mod token;
mod trial;
mod trust;

use mcpx_api::{Op, ToolFilter};
use serde::Serialize;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::identity::Identity;
use crate::tree::{Auth, Cli, Command, Servers, Session};
use crate::{help, output};

pub(crate) fn run(mut cli: Cli, given: mcpx_config::Settings) -> Result {
    cli.global.caller.all_profiles |= declared::is_listing(&cli.command);
    let is_json = cli.global.json;
    // A daemon gives its warnings once it has started.
    let skips_trust = matches!(
        cli.command,
        Command::Trust(_) | Command::Stop { .. } | Command::Daemon
    );
    // The stdin of `serve` belongs to the host.
    let may_ask = !is_json && !matches!(cli.command, Command::Serve { .. });
    // Commands that only describe mcpx must work with no home and no config.
    let app = || -> Result<App> {
        let context = Context::new(
            cli.global.config.as_deref(),
            Identity::new(&cli.global.caller),
            given.clone(),
        )?;
        let mut app = App { context, is_json };
        if !skips_trust {
            app.handle_untrusted(may_ask)?;
        }
        Ok(app)
    };
    match cli.command {
        Command::Ls { namespace } => app()?.ls(namespace),
        Command::Search { words } => app()?.search(&words),
        Command::Types { target, client } if client => app()?.typed_client(target),
        Command::Types { target, .. } => app()?.types(target),
        Command::Catalog => app()?.catalog(),
        Command::Call(it) if it.help => app()?.tool_help(it.call.tool),
        Command::Call(it) => app()?.call(&it.call, it.raw, it.save.as_deref()),
        Command::Try(wanted) => {
            trial::run(wanted, Identity::new(&cli.global.caller), given, is_json)
        }
        Command::Exec(it) => app()?.exec(&it.source, it.flags),
        Command::Run(it) => app()?.run_file(&it.file, it.flags),
        Command::Scripts => app()?.scripts(),
        Command::Task(task) => app()?.task(task),
        Command::Elicit(elicit) => app()?.elicit(elicit),
        Command::Ask(step) => app()?.ask(step),
        Command::Artifact(command) => app()?.artifact(command),
        Command::Prompts { target, arguments } => app()?.prompts(target, &arguments),
        Command::Resources(resources) => app()?.resources(resources),
        Command::Diagnose { script } => app()?.diagnose(script.as_deref()),
        Command::Recipes(recipes) => app()?.recipes(recipes),
        Command::Prompt(prompt) => app()?.prompt(prompt),
        Command::Serve { raw } => serve::run(&app()?.context, raw),
        Command::Host(command) => host::run(command, is_json),
        Command::Plugin(command) => plugin::run(command, is_json),
        Command::Request(request) => app()?.request(request),
        Command::Daemon => app()?.daemon(),
        Command::Status { all: true } => app()?.status_of_all(),
        Command::Status { .. } => app()?.status(),
        Command::Refresh { server } => app()?.refresh(server),
        Command::Restart {
            daemon: true,
            all: true,
            ..
        } => app()?.restart_all_daemons(),
        Command::Restart { daemon: true, .. } => app()?.restart_daemon(),
        Command::Restart { server, lazy, .. } => app()?.restart(server, lazy),
        Command::Session(Session::Release { id }) => app()?.release_session(id),
        Command::Stop { all } => app()?.stop(all),
        Command::Init => app()?.init(),
        Command::Trust(wanted) => app()?.trust(&wanted),
        Command::Config(config) if config.part.is_none() => app()?.show_config(),
        Command::Config(_) => output::print(format!("{:#}", mcpx_config::schema())),
        Command::Adapter(command) => app()?.adapter(command),
        Command::Api(command) => app()?.api(command),
        Command::Servers(Servers::List) => app()?.list_servers(),
        Command::Servers(Servers::Add(server)) => app()?.add_server(&server),
        Command::Servers(Servers::Show(server)) => app()?.show_server(&server.name),
        Command::Servers(Servers::Disable(server)) => app()?.set_disabled(&server.name, true),
        Command::Servers(Servers::Enable(server)) => app()?.set_disabled(&server.name, false),
        Command::Servers(Servers::Remove { name }) => app()?.remove_server(&name),
        Command::Servers(Servers::Import(wanted)) => app()?.import_servers(&wanted),
        Command::Registry(command) => app()?.registry(command),
        Command::Auth(Auth::Login(login)) => app()?.log_in(&login),
        Command::Auth(Auth::Logout { server }) => app()?.log_out(&server),
        Command::Auth(Auth::Status { server }) => app()?.login_status(server.as_deref()),
        Command::Auth(Auth::Token(command)) => app()?.token(command),
        Command::Settings(command) => app()?.settings(command),
        Command::Log(log) => app()?.log(log, cli.global.caller.session),
        Command::Stats(stats) => app()?.stats(stats),
        Command::History(history) => app()?.history(history),
        Command::Doctor => app()?.doctor(),
        Command::Help { command } => output::document(is_json, help::of_command(&command)?),
        Command::Man => output::document(is_json, help::man()),
        Command::Completion { shell, words } => {
            let text = match words.is_empty() {
                true => help::completion(shell),
                false => complete::candidates(&words, given).join("\n"),
            };
            output::document(is_json, text)
        }
        Command::Openapi => output::print(format!("{:#}", Value::from(mcpx_api::document()))),
    }
}

/// An async runtime, for the few commands that need one.
fn new_runtime() -> Result<Runtime> {
    let runtime = Builder::new_current_thread().enable_all().build();
    runtime.map_err(Error::cannot("start a runtime"))
}

/// Splits `NS[.TOOL]` at the first dot: a namespace holds none, and a tool's name may.
fn split_target(target: Option<String>) -> (Option<String>, Option<String>) {
    match target.as_deref().and_then(|target| target.split_once('.')) {
        Some((namespace, name)) => (Some(namespace.to_owned()), Some(name.to_owned())),
        None => (target, None),
    }
}

/// The filter for tools that are only listed, and not about to be called.
fn tool_filter(server: Option<String>, tool: Option<String>) -> ToolFilter {
    ToolFilter {
        server,
        tool,
        for_call: false,
    }
}

/// What every command has: its config and caller, and the format of its output.
struct App {
    context: Context,
    is_json: bool,
}

impl App {
    /// Sends an op to the daemon, which it starts if need be.
    fn send<O: Op>(&self, request: &O::Request) -> Result<O::Response> {
        self.context.connect()?.send::<O>(request)
    }

    fn send_at<O: Op>(&self, parameters: &[&str], request: &O::Request) -> Result<O::Response> {
        self.context.connect()?.send_at::<O>(parameters, request)
    }

    fn show<T: Serialize>(&self, value: &T, as_text: impl FnOnce(&T) -> String) -> Result {
        output::show(self.is_json, value, as_text)
    }

    /// Prints a table. An empty one prints nothing, so `if_empty` goes to stderr in its place.
    fn list<T: Serialize, const COLUMNS: usize>(
        &self,
        rows: &[T],
        if_empty: &str,
        cells: impl Fn(&T) -> [String; COLUMNS],
    ) -> Result {
        if rows.is_empty() && !self.is_json {
            output::note(if_empty);
        }
        self.show(&rows, |rows| output::table(rows.iter().map(cells)))
    }
}
