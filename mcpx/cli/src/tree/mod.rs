//! The table of commands. Parsing, help, the man page and completions derive from it.

mod artifact;
mod auth;
mod caller;
mod declared;
mod observe;
mod plugin;
mod recipes;
mod registry;
mod scripts;
mod servers;
mod settings;
mod token;
mod trust;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};

pub(crate) use self::artifact::*;
pub(crate) use self::auth::*;
pub(crate) use self::caller::*;
pub(crate) use self::declared::*;
pub(crate) use self::observe::*;
pub(crate) use self::plugin::*;
pub(crate) use self::recipes::*;
pub(crate) use self::registry::*;
pub(crate) use self::scripts::*;
pub(crate) use self::servers::*;
pub(crate) use self::settings::*;
pub(crate) use self::token::*;
pub(crate) use self::trust::*;
pub(crate) use self::waiting::*;
use crate::setting_flags;

/// The tree, with each command's own settings among its flags.
pub(crate) fn command() -> clap::Command {
    Cli::command().mut_subcommands(setting_flags::list_in_help)
}

/// Enough of it to parse `args`. Listing every command's settings would double the time for that.
pub(crate) fn command_for(args: &[OsString]) -> clap::Command {
    Cli::command().mut_subcommands(|command| {
        let is_named = (command.get_all_aliases().chain([command.get_name()]))
            .any(|name| args.iter().any(|arg| arg == name));
        match is_named {
            true => setting_flags::list_in_help(command),
            false => command,
        }
    })
}

/// Runs your MCP servers once, in a local daemon, and offers them to the shell, to scripts, over
/// HTTP and as one small MCP server
#[derive(Parser)]
#[command(
    name = "mcpx",
    bin_name = "mcpx",
    version,
    disable_help_subcommand = true
)]
pub(crate) struct Cli {
    /// Use this config file and no other [env: MCPX_CONFIG]
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        help_heading = "Global options"
    )]
    pub(crate) config: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    pub(crate) json: bool,
    #[command(flatten)]
    pub(crate) caller: CallerFlags,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the namespaces, or the tools of one
    #[command(visible_alias = "namespaces")]
    Ls {
        /// The namespace whose tools to list
        namespace: Option<String>,
    },
    /// Find tools by words of their names and descriptions
    Search {
        /// A tool needs only one of them, and ranks higher with more
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Declare tools in TypeScript, as scripts see them
    Types {
        /// Only this namespace or, without --client, this tool
        #[arg(value_name = "NS[.TOOL]")]
        target: Option<String>,
        /// Print a module that calls them, for a program that runs outside mcpx
        #[arg(long)]
        client: bool,
    },
    /// Say as much of all tools as fits in a number of tokens
    Catalog,
    /// Call a tool
    Call(Call),
    /// Run TypeScript that calls tools
    Exec {
        /// The TypeScript, or - to read it from stdin
        source: String,
        /// The script's arguments; after --, they may begin with -
        args: Vec<String>,
        #[command(flatten)]
        script: Script,
    },
    /// Run a file of TypeScript that calls tools
    Run {
        /// A file, or a name that `mcpx scripts` shows
        #[arg(value_name = "FILE|NAME")]
        file: PathBuf,
        /// The script's arguments; after --, they may begin with -
        args: Vec<String>,
        #[command(flatten)]
        script: Script,
    },
    /// List the scripts that `run` knows by name
    Scripts,
    /// Run calls in the background, and get their results
    #[command(subcommand)]
    Task(Task),
    /// See and answer the questions that servers wait on
    #[command(subcommand)]
    Elicit(Elicit),
    /// Make a call in steps, for a program that answers its questions
    #[command(subcommand)]
    Ask(Ask),
    /// List, get, store and delete the files that scripts make
    #[command(subcommand, visible_alias = "artifacts")]
    Artifact(Artifact),
    /// List prompts, or get one
    Prompts {
        /// A namespace to list, or the prompt to get
        #[arg(value_name = "NS[.PROMPT]")]
        target: Option<String>,
        /// One JSON object, - to read one from stdin, or KEY=VALUE pairs
        arguments: Vec<String>,
    },
    /// List resources, or read one
    Resources(Resources),
    /// Find what is wrong with a script, without running it
    Diagnose {
        /// Code, a file, a script's name, or - for stdin, which is the default
        script: Option<String>,
    },
    /// Save, find and run scripts with typed holes
    #[command(subcommand)]
    Recipes(Recipes),
    /// Pick a recipe for some words, or have a model draft a script
    Prompt(Prompt),
    /// Be an MCP server on stdin and stdout
    Serve {
        /// Offer each server's tools as NS_TOOL, in place of code mode
        #[arg(long)]
        raw: bool,
    },
    /// Install the plugin for opencode
    #[command(subcommand)]
    Plugin(Plugin),
    /// Send one request to /v1, and print the answer as it comes
    Request(Request),
    /// Run the daemon in the foreground
    Daemon,
    /// Show the daemon and its servers, and start nothing
    Status,
    /// Ask servers afresh what they offer
    Refresh {
        /// Only this server
        server: Option<String>,
    },
    /// Stop servers and start them again
    Restart {
        /// Only this server
        server: Option<String>,
        /// Leave each stopped until it is next needed
        #[arg(long)]
        lazy: bool,
        /// Replace the daemon itself with one that has this command's version and variables
        #[arg(long, conflicts_with_all = ["server", "lazy"])]
        daemon: bool,
    },
    /// Free the instances of a session
    #[command(subcommand)]
    Session(Session),
    /// Stop the daemon and its servers
    Stop {
        /// Stop the daemons of other configs too
        #[arg(long)]
        all: bool,
    },
    /// Write a config file in this directory, and offer to import the servers of other programs
    Init,
    /// Show what this project's files run, reach and loosen, and allow it
    Trust(Trust),
    /// Show the config files in force and what they say together, with secrets masked
    Config {
        #[command(subcommand)]
        part: Option<Config>,
    },
    /// List, add, import and remove servers
    #[command(subcommand)]
    Servers(Servers),
    /// Use programs that are declared as tools
    #[command(subcommand)]
    Adapter(Adapter),
    /// Use HTTP APIs as tools: the declared ones, or with --spec any that has an OpenAPI document
    Api(Api),
    /// Find servers in the MCP registry, and add them
    #[command(subcommand)]
    Registry(Registry),
    /// Log in to servers, and make tokens for the daemon's port
    #[command(subcommand)]
    Auth(Auth),
    /// Show and change settings
    #[command(subcommand)]
    Settings(Settings),
    /// Show the latest calls and warnings, oldest first
    #[command(visible_alias = "logs")]
    Log(Log),
    /// Count and time the calls in the log
    Stats(Stats),
    /// Show how the servers' tools have changed, oldest first
    History(History),
    /// Try the config, the state, the daemon and each server, and say how to mend what fails
    Doctor,
    /// Show the help of mcpx, or of a command
    Help {
        /// Its words, as in `servers add`
        command: Vec<String>,
    },
    /// Print the man page
    Man,
    /// Print a completion script for a shell
    Completion {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the OpenAPI document of /v1
    Openapi,
}

#[derive(Args)]
pub(crate) struct ToolCall {
    /// The namespace and the tool
    #[arg(value_name = "NS.TOOL")]
    pub(crate) tool: String,
    /// One JSON object, - to read one from stdin, or KEY=VALUE pairs typed by the tool's schema
    pub(crate) arguments: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Call {
    #[command(flatten)]
    pub(crate) call: ToolCall,
    /// Print the server's whole result
    #[arg(long)]
    pub(crate) raw: bool,
}

#[derive(Args)]
pub(crate) struct Resources {
    /// A namespace to list, or mcpx://NS/URI to read
    #[arg(value_name = "NS")]
    pub(crate) target: Option<String>,
    /// A resource of that namespace to read
    pub(crate) uri: Option<String>,
    /// List the resource templates
    #[arg(long, conflicts_with = "uri")]
    pub(crate) templates: bool,
}
