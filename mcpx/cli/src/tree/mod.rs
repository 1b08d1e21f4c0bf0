//! The table of commands. Parsing, help, the man page and completions derive from it.
//!
//! Each doc comment on a command or flag is its help. A new command also needs an example in
//! `examples.txt`, and at the top level a heading in `help.rs`. With `defer`, clap builds a command's
//! flags only once it is chosen; a doc comment on an `Args` struct would then replace its summary.

mod calls;
mod host;
mod observe;
mod scripts;
mod setup;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};

pub(crate) use self::calls::*;
pub(crate) use self::host::*;
pub(crate) use self::observe::*;
pub(crate) use self::scripts::*;
pub(crate) use self::setup::*;
use crate::setting_flags;

/// The tree. Only the top-level commands with a name that `is_wanted` get the flags of settings.
pub(crate) fn command(is_wanted: impl Fn(&str) -> bool) -> clap::Command {
    Cli::command().mut_subcommands(|command| {
        if !has_name(&command, &is_wanted) {
            return command;
        }
        // The subcommands of these four are deferred with their flags, and are needed now.
        let augment = match command.get_name() {
            "api" => Api::augment_args,
            "config" => Config::augment_args,
            "log" => Log::augment_args,
            "stats" => Stats::augment_args,
            _ => return setting_flags::add_own(command, &[]),
        };
        setting_flags::add_own(augment(command.defer(|built| built)), &[])
    })
}

/// The tree with only the top-level commands that these arguments name, if there are any.
///
/// Clap copies each global flag into every command, which is a quarter of the work of a `call`.
pub(crate) fn narrowed(args: &[OsString]) -> Option<clap::Command> {
    let is_named = |name: &str| args.iter().any(|arg| arg == name);
    let root = GlobalFlags::augment_args(clap::Command::new("mcpx"));
    let root = match args.get(1).and_then(|first| alone(first.to_str()?)) {
        Some(only) => root.subcommand(setting_flags::add_own(only, &[])),
        None => {
            let whole = command(is_named);
            let commands = whole.get_subcommands();
            root.subcommands(commands.filter(|command| has_name(command, is_named)))
        }
    };
    let root = root.subcommand_required(true).disable_help_subcommand(true);
    Some(root).filter(clap::Command::has_subcommands)
}

/// One of the commands that shell loops and agents run most, made without naming the others.
fn alone(name: &str) -> Option<clap::Command> {
    Some(match name {
        "call" => Call::augment_args(clap::Command::new("call")),
        "exec" => Exec::augment_args(clap::Command::new("exec")),
        "run" => Run::augment_args(clap::Command::new("run")),
        _ => return None,
    })
}

fn has_name(command: &clap::Command, is_wanted: impl Fn(&str) -> bool) -> bool {
    is_wanted(command.get_name()) || command.get_all_aliases().any(is_wanted)
}

const GLOBAL: &str = "Global options";

/// Keeps your MCP servers running in a local daemon, and offers them to the shell, to scripts, over
/// HTTP and as one small MCP server
#[derive(Parser)]
#[command(name = "mcpx", bin_name = "mcpx", version)]
#[command(disable_help_subcommand = true)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) global: GlobalFlags,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
pub(crate) struct GlobalFlags {
    /// Use this config file and no other [env: MCPX_CONFIG]
    #[arg(long, global = true, value_name = "FILE", help_heading = GLOBAL)]
    pub(crate) config: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub(crate) json: bool,
    /// Log what mcpx does, and why, to stderr; MCPX_LOG sets a finer filter
    #[arg(long, short, global = true, help_heading = GLOBAL)]
    pub(crate) verbose: bool,
    #[command(flatten)]
    pub(crate) caller: CallerFlags,
}

#[derive(Args)]
pub(crate) struct CallerFlags {
    /// Run as this session, for server scopes and the log; `log` shows only its records [env: MCPX_SESSION_ID]
    #[arg(long, global = true, value_name = "ID", help_heading = GLOBAL)]
    pub(crate) session: Option<String>,
    /// Also use the servers of these profiles
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',', help_heading = GLOBAL)]
    pub(crate) profile: Vec<String>,
    /// Use only the servers of the profiles in --profile
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub(crate) skip_default: bool,
    /// Use every server, whatever its profiles
    #[arg(long, global = true, help_heading = GLOBAL)]
    pub(crate) all_profiles: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List the namespaces, one for each server, or the tools in one
    #[command(visible_alias = "namespaces")]
    Ls {
        /// The namespace whose tools to list
        namespace: Option<String>,
    },
    /// Search the names and descriptions of tools
    Search {
        /// The words to look for; a tool that matches more of them ranks higher
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Print the TypeScript declarations of tools, as scripts see them
    Types {
        /// Only this namespace or, without --client, this tool
        #[arg(value_name = "NS[.TOOL]")]
        target: Option<String>,
        /// Print a module that calls the tools, for a program that runs outside mcpx
        #[arg(long)]
        client: bool,
    },
    /// Summarize all tools within a token budget
    Catalog,
    /// Call a tool; `call NS.TOOL --help` shows its arguments
    Call(Call),
    /// List or call the tools of a server that is in no config
    Try(Trial),
    /// Run TypeScript that calls tools
    Exec(Exec),
    /// Run a TypeScript file that calls tools
    Run(Run),
    /// List the scripts that `run` finds by name
    Scripts,
    /// Run calls in the background, and get their results
    #[command(subcommand)]
    Task(Task),
    /// List and answer the questions that servers ask during calls
    #[command(subcommand)]
    Elicit(Elicit),
    /// Make a call step by step, for a program that answers the server's questions
    #[command(subcommand)]
    Ask(Ask),
    /// List, get, store and delete the files that scripts make
    #[command(subcommand, visible_alias = "artifacts")]
    Artifact(Artifact),
    /// List the prompts that servers offer, or get one
    Prompts {
        /// A namespace to list, or the prompt to get
        #[arg(value_name = "NS[.PROMPT]")]
        target: Option<String>,
        /// One JSON object, - to read one from stdin, or KEY=VALUE pairs
        arguments: Vec<String>,
    },
    /// List the resources that servers offer, or read one
    Resources(Resources),
    /// Check a script for mistakes, without running it
    Diagnose {
        /// Code, a file, a script's name, or - for stdin, which is the default
        script: Option<String>,
    },
    /// Save, find and run recipes: scripts with typed parameters
    #[command(subcommand)]
    Recipes(Recipes),
    /// Say what you want, and have a recipe picked or a script drafted by a model
    Prompt(Prompt),
    /// Run as an MCP server on stdin and stdout, for an agent or an editor
    Serve {
        /// Offer every server's tools directly, as NS_TOOL, instead of code mode's few tools
        #[arg(long)]
        raw: bool,
    },
    /// Register mcpx with an editor or an agent, or undo that
    #[command(subcommand)]
    Host(HostCommand),
    /// Install the plugin for opencode
    #[command(subcommand)]
    Plugin(Plugin),
    /// Send one request to the daemon's HTTP API, and print the response
    Request(Request),
    /// Run the daemon in the foreground
    Daemon,
    /// Show the state of the daemon and its servers, without starting any
    Status {
        /// Show every running daemon, of any project
        #[arg(long)]
        all: bool,
    },
    /// Fetch the servers' lists of tools, prompts and resources again
    Refresh {
        /// Only this server
        server: Option<String>,
    },
    /// Restart servers, or the daemon
    Restart {
        /// Only this server
        server: Option<String>,
        /// Leave each server stopped until it is next needed
        #[arg(long)]
        lazy: bool,
        /// Replace the daemon itself with one that has this command's version and variables
        #[arg(long, conflicts_with_all = ["server", "lazy"])]
        daemon: bool,
        /// With --daemon, replace every running daemon, of any project
        #[arg(long, requires = "daemon", conflicts_with_all = ["server", "lazy"])]
        all: bool,
    },
    /// Stop the server instances that belong to one session
    #[command(subcommand)]
    Session(Session),
    /// Stop the daemon and its servers
    Stop {
        /// Stop the daemons of other configs too
        #[arg(long)]
        all: bool,
    },
    /// Create a config file here, and offer to import other programs' servers
    Init,
    /// Allow this project's config and scripts to take effect, and show what they do
    Trust(Trust),
    /// Show the config files in use and their merged content, with secrets masked
    Config(Config),
    /// List, show, add, import, disable and remove servers
    #[command(subcommand)]
    Servers(Servers),
    /// Use command-line programs as tools
    #[command(subcommand)]
    Adapter(Adapter),
    /// Use HTTP APIs as tools, from their OpenAPI documents
    Api(Api),
    /// Find servers in the MCP registry, and add them
    #[command(subcommand)]
    Registry(Registry),
    /// Log in to servers, and manage tokens for the daemon's TCP port
    #[command(subcommand)]
    Auth(Auth),
    /// Show and change settings
    #[command(subcommand)]
    Settings(Settings),
    /// Show the latest calls and warnings, oldest first
    #[command(visible_alias = "logs")]
    Log(Log),
    /// Show counts and timings of the calls in the log
    Stats(Stats),
    /// Show how the servers' tools have changed, oldest first
    History(History),
    /// Check the config, the daemon and each server, and say how to fix what fails
    Doctor,
    /// Show the help of mcpx, or of a command
    Help {
        /// The command, such as `servers add`
        command: Vec<String>,
    },
    /// Print the man page
    Man,
    /// Print a completion script for a shell
    Completion {
        /// The shell that will read it
        shell: clap_complete::Shell,
        /// For that script: print the servers, tools or arguments that may complete the last word
        #[arg(last = true)]
        words: Vec<String>,
    },
    /// Print the OpenAPI document of the daemon's HTTP API
    Openapi,
}
