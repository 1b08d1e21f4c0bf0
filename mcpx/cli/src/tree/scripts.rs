//! The commands and flags for scripts, recipes and artifacts.

use std::env::{self, VarError};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

#[derive(Args)]
pub(crate) struct Exec {
    /// The TypeScript, or - to read it from stdin
    pub(crate) source: String,
    #[command(flatten)]
    pub(crate) flags: ScriptFlags,
}

#[derive(Args)]
pub(crate) struct Run {
    /// A file, or a name that `mcpx scripts` shows
    #[arg(value_name = "FILE|NAME")]
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) flags: ScriptFlags,
}

// The flags that `recipes run` and `prompt` share with `exec` and `run`.
#[derive(Args, Default)]
pub(crate) struct RunFlags {
    /// Run the script in the daemon, instead of in this command
    #[arg(long)]
    pub(crate) remote: bool,
    /// Give the script this environment variable; with no value, pass on the current one
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable)]
    pub(crate) env: Vec<(String, String)>,
    /// Let the script use only these namespaces
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) ns: Option<Vec<String>>,
    /// If a server asks a question and there is no terminal, wait for `mcpx elicit answer` instead of exiting 75
    #[arg(long)]
    pub(crate) wait: bool,
}

#[derive(Args, Default)]
pub(crate) struct ScriptFlags {
    /// The script's arguments; put those that begin with - after --
    pub(crate) args: Vec<String>,
    #[command(flatten)]
    pub(crate) common: RunFlags,
    /// Call this exported function of the script
    #[arg(long, value_name = "NAME")]
    pub(crate) export: Option<String>,
    /// Keep the generated files
    #[arg(long)]
    pub(crate) keep: bool,
    /// The format of the script's log lines
    #[arg(long, value_enum, default_value_t)]
    pub(crate) format: LogFormat,
    /// Check the script's types first, with tsc or deno
    #[arg(long)]
    pub(crate) typecheck: bool,
    /// Run this code first, before the script's globals exist
    #[arg(long, value_name = "CODE")]
    pub(crate) before: Vec<String>,
    /// Run this code after the script has succeeded
    #[arg(long, value_name = "CODE")]
    pub(crate) on_success: Vec<String>,
    /// Run this code after the script has thrown an error
    #[arg(long, value_name = "CODE")]
    pub(crate) on_error: Vec<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
    Bare,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}; give NAME=VALUE")]
struct MissingValue(#[from] VarError);

fn variable(word: &str) -> Result<(String, String), MissingValue> {
    match word.split_once('=') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Ok((word.to_owned(), env::var(word)?)),
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Recipes {
    /// List the recipes
    List,
    /// Show a recipe: its parameters, the tools that it calls, and its source
    Show {
        /// The recipe's name, as `recipes list` shows it
        name: String,
    },
    /// Save a script as a recipe, in the project if there is one and else for the user
    Save(NewRecipe),
    /// Search the recipes, best match first
    Match {
        /// What the recipe should do
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Run a recipe with values for its parameters; with --autonomy propose, only print it
    Run(RecipeRun),
}

#[derive(Args)]
pub(crate) struct NewRecipe {
    /// The recipe's name: letters, digits, dots, _ and -
    pub(crate) name: String,
    /// Code, a file, a script's name, or - for stdin, which is the default
    pub(crate) script: Option<String>,
    /// Save it for the user, even inside a project
    #[arg(long)]
    pub(crate) user: bool,
    /// Replace a script of that name
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Args)]
pub(crate) struct RecipeRun {
    /// The recipe's name, as `recipes list` shows it
    pub(crate) name: String,
    /// One JSON object, - to read one from stdin, or KEY=VALUE pairs
    pub(crate) values: Vec<String>,
    #[command(flatten)]
    pub(crate) common: RunFlags,
}

#[derive(Args)]
pub(crate) struct Prompt {
    /// What you want, then any KEY=VALUE pairs for the recipe that is picked
    #[arg(required = true)]
    pub(crate) words: Vec<String>,
    #[command(flatten)]
    pub(crate) common: RunFlags,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Artifact {
    /// List the artifacts, newest first
    List,
    /// Print an artifact's content
    Get {
        /// Its id or URI, or a name to get the newest artifact of that name
        id: String,
        /// Write it to this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Store a file, and print its id
    Put {
        /// The file, or - for stdin
        file: PathBuf,
        /// Its name [default: that of the file]
        #[arg(long)]
        name: Option<String>,
    },
    /// Delete an artifact
    #[command(visible_alias = "rm")]
    Delete {
        /// Its id or URI
        id: String,
    },
}
