//! `try`: uses a server that no config has.
//!
//! The command is its own daemon, with a config and a state directory that end with it. So the call
//! takes the usual path, and no process outlives the command.

use std::sync::mpsc;
use std::{env, thread};

use mcpx_api::{Nothing, ServerFilter, ops};
use mcpx_config::{Settings, Source, Sources, StateDir, setting};
use mcpx_script::run::private_directory;

use super::App;
use super::servers::write_launch;
use crate::context::Context;
use crate::error::{Error, Exit, Result};
use crate::identity::Identity;
use crate::tree::{ToolCall, Trial};

/// The server's name, and its namespace.
const NAME: &str = "try";

pub(super) fn run(trial: Trial, identity: Identity, mut given: Settings, is_json: bool) -> Result {
    let folder = private_directory().map_err(Error::cannot("create a temporary directory"))?;
    let config = folder.path().join("config.json");
    let empty = Sources::discover(Some(&config))?;
    write_launch(&empty, &empty.here(), NAME, &trial.launch, || {
        let here = env::current_dir().map_err(Error::cannot("read the current directory"))?;
        Ok(Some(here))
    })?;
    given.unset(setting::DAEMON_PORT);
    let mut context = Context::new(Some(&config), identity, given.clone())?;
    let (sources, state) = (context.sources.clone(), StateDir::at(folder.path()));
    let socket = state.daemon_for(&sources)?.socket;
    let endpoint = socket.to_string_lossy().into();
    let settings = &mut context.settings;
    let chosen = settings.set(setting::DAEMON_ENDPOINT, &endpoint, Source::Flag);
    chosen.map_err(Error::failure)?;

    let (sender, outcome) = mpsc::channel();
    let app = App { context, is_json };
    let command = move || {
        let _ = sender.send(app.use_trial(trial).map_err(with_own_remedy));
        let _ = app.send::<ops::Shutdown>(&Nothing {});
    };
    mcpx_daemon::run(sources, given, &state, |_| drop(thread::spawn(command)))?;
    // With no outcome, a signal has stopped the daemon.
    outcome.try_recv().unwrap_or(Err(Error::Script {
        code: Exit::INTERRUPTED,
        message: String::new(),
    }))
}

/// Replaces the daemon's advice where that needs a server in a config, or a daemon that stays.
fn with_own_remedy(mut error: Error) -> Error {
    if let Error::Daemon { body, .. } = &mut error {
        body.error = body.error.replace(
            &format!("`mcpx auth login {NAME}`"),
            "`mcpx servers add NAME --url URL` to add it, then `mcpx auth login NAME`",
        );
        if let Some((cause, remedy)) = body.error.split_once("` is not set; ")
            && remedy.contains("`envFile`")
        {
            body.error = format!("{cause}` is not set; export it");
        }
    }
    error
}

impl App {
    fn use_trial(&self, trial: Trial) -> Result {
        // The server may have been edited since its tools were cached.
        let server = Some(NAME.to_owned());
        self.send::<ops::Refresh>(&ServerFilter { server })?;
        let Some(tool) = trial.tool else {
            return self.ls(Some(NAME.to_owned()));
        };
        let prefix = format!("{NAME}.");
        let call = ToolCall {
            tool: format!("{prefix}{}", tool.strip_prefix(&prefix).unwrap_or(&tool)),
            arguments: trial.arguments,
        };
        self.call(&call, false, None).map_err(|error| match error {
            // The commands that it names would find no daemon.
            Error::NeedsInput(..) => Error::failure(
                "the server asked a question, which `try` can only have answered at a terminal",
            ),
            other => other,
        })
    }
}
