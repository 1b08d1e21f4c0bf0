//! `plugin install`: installs the opencode plugin, whose sources are a part of this executable.

use std::path::Path;
use std::{env, fs, io};

use coverage_ledger_probe::Declaration;
use include_dir::{Dir, include_dir};
use mcpx_config::own_variable::XDG_CONFIG_HOME;
use mcpx_config::{edit, xdg_directory_of};
use serde_json::json;

use crate::error::{Error, Result};
use crate::output;
use crate::tree::Plugin;

static SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/plugin");

/// The one file in `plugins`. opencode loads each file there, so the sources are kept elsewhere.
const LOADER: &str = "// Written by `mcpx plugin install`.\n\
                      export { default } from \"../mcpx-plugin/index.ts\";\n";
const PICKER: &str = "./mcpx-plugin/picker.ts";

const HOOKS: [(&str, &str); 6] = [
    ("event", "Logs a tool of opencode that has failed"),
    (
        "experimental.chat.system.transform",
        "Adds a paragraph on mcpx to the system prompt",
    ),
    (
        "shell.env",
        "Gives the shell the session and the daemon's endpoint",
    ),
    (
        "tool.definition",
        "Tells the model which arguments it may leave out",
    ),
    (
        "tool.execute.after",
        "Logs how long a tool of opencode took",
    ),
    ("tool.execute.before", "Notes when a tool of opencode began"),
];
const TOOLS: [(&str, &str); 6] = [
    ("mcpx_daemon_forget", "Forgets which daemon was chosen"),
    (
        "mcpx_daemon_select",
        "Uses the daemon that the user has chosen",
    ),
    (
        "mcpx_daemon_status",
        "Says which daemon is in use and why, and lists those that run",
    ),
    (
        "mcpx_discover",
        "Gives the catalog, a search, or the signatures of tools",
    ),
    ("mcpx_exec", "Runs a script that calls tools"),
    (
        "mcpx_observe",
        "Shows the latest calls and warnings, or sums them up",
    ),
];

/// The entries that the plugin reports. Its options are settings.
pub(crate) fn declarations() -> impl Iterator<Item = Declaration> {
    let hooks = HOOKS.map(|(name, about)| Declaration::new("hook", name).help(about));
    let tools = TOOLS.map(|(name, about)| Declaration::new("plugin-tool", name).help(about));
    let all = hooks.into_iter().chain(tools);
    all.chain([Declaration::new("plugin-ui", "picker").help("Lets the user choose a daemon")])
        .map(|entry| entry.profile("full").area("plugin"))
}

pub(super) fn run(Plugin::Install { project }: Plugin, is_json: bool) -> Result {
    let directory = if project {
        let here = env::current_dir().map_err(Error::cannot("find the directory"))?;
        here.join(".opencode")
    } else {
        xdg_directory_of("opencode", XDG_CONFIG_HOME, ".config")
            .ok_or_else(|| Error::usage("neither XDG_CONFIG_HOME nor HOME is set"))?
    };
    // First, since the user's own file is the likeliest thing to refuse.
    let commented = Some(directory.join("tui.jsonc")).filter(|file| file.exists());
    let terminal = commented.unwrap_or_else(|| directory.join("tui.json"));
    edit::list_once(&terminal, "plugin", PICKER)?;
    let action = format!("install the plugin in {}", directory.display());
    write(&directory).map_err(Error::cannot(&action))?;

    let directory = directory.display().to_string();
    let text = format!("Installed the plugin in {directory}. Restart opencode to load it.");
    output::show(is_json, &json!({ "directory": directory }), |_| text)
}

fn write(directory: &Path) -> io::Result<()> {
    let (sources, plugins) = (directory.join("mcpx-plugin"), directory.join("plugins"));
    fs::create_dir_all(&sources)?;
    SOURCES.extract(sources)?;
    fs::create_dir_all(&plugins)?;
    fs::write(plugins.join("mcpx.ts"), LOADER)
}
