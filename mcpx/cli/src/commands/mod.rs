//! What each command does.

mod artifact;
mod call;
mod configure;
mod daemon;
mod declared;
mod diagnose;
mod discover;
mod doctor;
mod elicit;
mod history;
mod import;
mod interrupt;
mod interview;
mod log;
mod login;
mod opencode;
pub(crate) mod plugin;
mod pools;
mod prompt;
mod recipes;
mod reference;
mod registry;
mod request;
mod script;
mod serve;
mod settings;
mod spec;
mod stats;
mod stop;
mod task;
mod token;
mod trust;

use mcpx_api::Op;
use serde::Serialize;

use crate::error::Result;
use crate::identity::Identity;
use crate::launch::Local;
use crate::output;
use crate::tree::{Auth, Cli, Command, Config, Servers, Session, Settings};

pub(crate) fn run(mut cli: Cli, given: mcpx_config::Settings) -> Result {
    cli.caller.all_profiles |= declared::is_listing(&cli.command);
    let format = Format { is_json: cli.json };
    let manner = trust::Manner::of(&cli);
    // Commands that only describe mcpx must work with no home and no config.
    let app = || -> Result<App> {
        let local = Local::new(cli.config.as_deref(), Identity::new(&cli.caller), given)?;
        let mut app = App { local, format };
        app.mention_untrusted(manner)?;
        Ok(app)
    };
    match cli.command {
        Command::Ls { namespace } => app()?.ls(namespace),
        Command::Search { words } => app()?.search(&words),
        Command::Types {
            target,
            client: true,
        } => app()?.client(target),
        Command::Types { target, .. } => app()?.types(target.as_deref()),
        Command::Catalog => app()?.catalog(),
        Command::Call(call) => app()?.call(&call),
        Command::Exec {
            source,
            args,
            script,
        } => app()?.exec(source, args, script),
        Command::Run { file, args, script } => app()?.run_file(&file, args, script),
        Command::Scripts => app()?.scripts(),
        Command::Task(task) => app()?.task(task),
        Command::Elicit(elicit) => app()?.elicit(elicit),
        Command::Ask(step) => app()?.step(step),
        Command::Artifact(command) => app()?.artifact(command),
        Command::Prompts { target, arguments } => app()?.prompts(target, &arguments),
        Command::Resources(resources) => app()?.resources(resources),
        Command::Diagnose { script } => app()?.diagnose(script.as_deref()),
        Command::Recipes(recipes) => app()?.recipes(recipes),
        Command::Prompt(prompt) => app()?.prompt(prompt),
        Command::Serve { raw } => serve::run(&app()?.local, raw),
        Command::Plugin(command) => plugin::run(command, format),
        Command::Request(request) => app()?.request(request),
        Command::Daemon => app()?.daemon(),
        Command::Status => app()?.status(),
        Command::Refresh { server } => app()?.refresh(server),
        Command::Restart { daemon: true, .. } => app()?.restart_daemon(),
        Command::Restart { server, lazy, .. } => app()?.restart(server, lazy),
        Command::Session(Session::Release { id }) => app()?.release_session(id),
        Command::Stop { all } => app()?.stop(all),
        Command::Init => app()?.init(),
        Command::Trust(wanted) => app()?.trust(&wanted),
        Command::Config { part: None } => app()?.show_config(),
        Command::Config {
            part: Some(Config::Schema),
        } => output::print(format!("{:#}", mcpx_config::schema())),
        Command::Adapter(command) => app()?.adapter(command),
        Command::Api(command) => app()?.api(command),
        Command::Servers(Servers::List) => app()?.list_servers(),
        Command::Servers(Servers::Add(server)) => app()?.add_server(&server),
        Command::Servers(Servers::Remove { name }) => app()?.remove_server(&name),
        Command::Servers(Servers::Import(wanted)) => app()?.import_servers(&wanted),
        Command::Registry(command) => app()?.registry(command),
        Command::Auth(Auth::Login {
            server,
            no_browser,
            scope,
        }) => app()?.log_in(&server, no_browser, &scope),
        Command::Auth(Auth::Logout { server }) => app()?.log_out(&server),
        Command::Auth(Auth::Status { server }) => app()?.login_status(server.as_deref()),
        Command::Auth(Auth::Token(command)) => app()?.token(command),
        Command::Settings(Settings::List) => app()?.list_settings(),
        Command::Settings(Settings::Get { key }) => app()?.get_setting(&key),
        Command::Settings(Settings::Set {
            key,
            value,
            persist,
        }) => app()?.change_setting(&key, Some(value.into()), persist),
        Command::Settings(Settings::Unset { key, persist }) => {
            app()?.change_setting(&key, None, persist)
        }
        Command::Log(log) => app()?.log(log, cli.caller.session),
        Command::Stats(stats) => app()?.stats(stats),
        Command::History(history) => app()?.history(history),
        Command::Doctor => app()?.doctor(),
        Command::Help { command } => format.document(reference::help(&command)?),
        Command::Man => format.document(reference::man()),
        Command::Completion { shell } => format.document(reference::completion(shell)),
        Command::Openapi => output::print(format!(
            "{:#}",
            serde_json::Value::from(mcpx_api::document())
        )),
    }
}

struct App {
    local: Local,
    format: Format,
}

impl App {
    fn ask<O: Op>(&self, request: &O::Request) -> Result<O::Response> {
        self.local.connect()?.ask::<O>(request)
    }

    fn ask_about<O: Op>(&self, parameters: &[&str], request: &O::Request) -> Result<O::Response> {
        self.local.connect()?.ask_at::<O>(parameters, request)
    }
}

#[derive(Clone, Copy)]
struct Format {
    is_json: bool,
}

impl Format {
    fn show<T: Serialize>(self, value: &T, as_text: impl FnOnce(&T) -> String) -> Result {
        if self.is_json {
            output::print_json(value)
        } else {
            output::print(as_text(value))
        }
    }

    /// An empty list prints nothing as text, so `if_empty` says on stderr that all went well.
    fn list<T: Serialize, const COLUMNS: usize>(
        self,
        rows: &[T],
        if_empty: &str,
        cells: impl Fn(&T) -> [String; COLUMNS],
    ) -> Result {
        if rows.is_empty() && !self.is_json {
            output::note(if_empty);
        }
        self.show(&rows, |rows| output::table(rows.iter().map(cells)))
    }

    fn document(self, text: String) -> Result {
        self.show(&serde_json::json!({ "text": text }), |_| text)
    }
}
