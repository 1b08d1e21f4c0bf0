//! The commands that edit and show the config: servers, logins, tokens, trust and settings.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};
use mcpx_api::Level;
use mcpx_config::Timeout;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Servers {
    /// List the configured servers, without starting any
    List,
    /// Show a server's file, state and entry, with secrets masked
    Show(ServerName),
    /// Add a server to a config file
    Add(NewServer),
    /// Import the servers in a config file of an editor or an agent
    Import(Import),
    /// Keep a server from being used, and leave its entry in the config
    Disable(ServerName),
    /// Undo `servers disable`
    Enable(ServerName),
    /// Remove a server from the nearest config file that has it
    Remove {
        /// Its name in the config file
        name: String,
    },
}

#[derive(Args)]
pub(crate) struct NewServer {
    /// The server's name, which also gives its namespace
    pub(crate) name: String,
    #[command(flatten)]
    pub(crate) launch: Launch,
    #[command(flatten)]
    pub(crate) target: Target,
}

// The flag of the commands that add servers.
#[derive(Args)]
pub(crate) struct Target {
    /// The config file to write to [default: the nearest mcpx config, else ./.mcpx.json]
    #[arg(long, value_name = "PLACE")]
    pub(crate) persist: Option<Place>,
}

#[derive(Args)]
pub(crate) struct ServerName {
    /// The server's name or namespace
    pub(crate) name: String,
}

// The flags that `servers add` shares with `try`.
#[derive(Args)]
pub(crate) struct Launch {
    /// Give the server an environment variable; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) env: Vec<String>,
    /// Connect to the server at this URL, instead of running a command
    #[arg(long, conflicts_with_all = ["command", "env"])]
    pub(crate) url: Option<String>,
    /// Send a header with each request to the URL; may be repeated
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "command")]
    pub(crate) header: Vec<String>,
    /// The program and its arguments
    #[arg(last = true)]
    pub(crate) command: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Import {
    /// The other program's file, which is only read
    pub(crate) file: PathBuf,
    /// Replace a different server of the same name
    #[arg(long)]
    pub(crate) force: bool,
    #[command(flatten)]
    pub(crate) target: Target,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Registry {
    /// Find servers by name, the best matches first
    Search {
        /// The words to look for: the longest in the name, the others in the name or the description
        words: Vec<String>,
        /// The most servers to show [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Show how a server can be run, and what it needs
    Show(Published),
    /// Add a server to a config file
    Add(FromRegistry),
}

#[derive(Args)]
pub(crate) struct Published {
    /// The server's full name, as `registry search` shows it
    #[arg(value_name = "NAME[@VERSION]")]
    pub(crate) server: String,
}

#[derive(Args)]
pub(crate) struct FromRegistry {
    #[command(flatten)]
    pub(crate) published: Published,
    /// Its name in the config [default: the end of its name in the registry]
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// How to run it [default: its first usable package, else its URL]
    #[arg(long, value_name = "KIND", value_parser = ["npm", "pypi", "oci", "nuget", "remote"])]
    pub(crate) via: Option<String>,
    /// Replace a different server of the same name
    #[arg(long)]
    pub(crate) force: bool,
    #[command(flatten)]
    pub(crate) target: Target,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Auth {
    /// Log in to a server that uses OAuth, or ask it for more scopes
    Login(Login),
    /// Revoke and delete a server's tokens
    Logout {
        /// The server's name or namespace
        server: String,
    },
    /// Show which servers you are logged in to, without contacting them
    Status {
        /// Only this server
        server: Option<String>,
    },
    /// Create, list and revoke tokens for the daemon's TCP port
    #[command(subcommand)]
    Token(TokenCommand),
}

#[derive(Args)]
pub(crate) struct Login {
    /// The server's name or namespace
    pub(crate) server: String,
    /// Print the login URL instead of opening a browser, and read the redirect URL from stdin
    #[arg(long)]
    pub(crate) no_browser: bool,
    /// Log in with a code that you enter on any other device, if the issuer offers that
    #[arg(long)]
    pub(crate) device: bool,
    /// Ask for this scope too; may be repeated
    #[arg(long)]
    pub(crate) scope: Vec<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum TokenCommand {
    /// Create a token and print it; it is not shown again
    Create {
        /// What to call it in lists and in the log
        name: String,
        /// What it may do; each level allows all that those before it do
        #[arg(long, default_value = "call", value_parser = level())]
        level: Level,
        /// Only the tools that match these globs, such as 'notes.*,*.get_*'
        #[arg(long, value_name = "NS.TOOL,...", value_delimiter = ',')]
        tools: Option<Vec<String>>,
        /// How long it is valid, such as 12h or 30d [default: until it is revoked]
        #[arg(long, value_name = "DURATION")]
        expires: Option<Timeout>,
    },
    /// List the tokens, without their secrets
    List,
    /// Revoke a token, and cancel all that it has running
    Revoke {
        /// Its name, or the token itself
        name: String,
    },
}

fn level() -> impl TypedValueParser<Value = Level> {
    let names = PossibleValuesParser::new(Level::NAMES);
    names.map(|name| Level::named(&name).expect("clap has checked the name"))
}

#[derive(Args)]
pub(crate) struct Trust {
    /// The project's directory [default: the current one]; with --revoke, also a file that --list shows
    #[arg(conflicts_with = "list")]
    pub(crate) path: Option<PathBuf>,
    /// List the files that are trusted, in all projects
    #[arg(long, conflicts_with = "revoke")]
    pub(crate) list: bool,
    /// Stop trusting the project's files
    #[arg(long)]
    pub(crate) revoke: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Settings {
    /// List the settings with their values and sources
    List,
    /// Print a setting's value
    Get {
        /// The setting, such as pool.callTimeout
        key: String,
    },
    /// Change a setting until the daemon stops, or in a config file
    Set {
        /// The setting, such as pool.callTimeout
        key: String,
        /// The new value, such as 30s
        value: String,
        /// Write it to this config file
        #[arg(long, value_name = "PLACE")]
        persist: Option<Place>,
    },
    /// Undo `settings set`
    Unset {
        /// The setting, such as pool.callTimeout
        key: String,
        /// Also remove it from this config file
        #[arg(long, value_name = "PLACE")]
        persist: Option<Place>,
    },
}

#[derive(Args)]
pub(crate) struct Config {
    #[command(subcommand)]
    pub(crate) part: Option<ConfigPart>,
}

#[derive(Subcommand)]
pub(crate) enum ConfigPart {
    /// Print the JSON Schema of a config file, for editors
    Schema,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Place {
    User,
    Project,
}

impl From<Place> for mcpx_api::Place {
    fn from(place: Place) -> Self {
        match place {
            Place::User => Self::User,
            Place::Project => Self::Project,
        }
    }
}
