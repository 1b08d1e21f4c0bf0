//! The variables that name mcpx's places, and others that it reads through a helper.
//!
//! The ledger finds only a read by a literal name, so this table declares these to it.

use std::env;
use std::path::PathBuf;

use coverage_ledger_probe::{self as probe, Declaration};

/// A variable of this process, as opposed to one that a caller brings.
#[derive(Clone, Copy)]
pub struct OwnVariable(&'static str);

macro_rules! table {
    ($($name:ident: $help:literal,)*) => {
        $(
            #[doc = $help]
            pub const $name: OwnVariable = OwnVariable(stringify!($name));
        )*

        pub fn declarations() -> impl IntoIterator<Item = Declaration> {
            [$(Declaration::new("env", $name.0).help($help)),*]
        }
    };
}

table! {
    CLAUDE_CONFIG_DIR: "The folder of Claude Code's files",
    CLINE_DIR: "The folder of Cline's files",
    CODEX_HOME: "The folder of Codex's files",
    COPILOT_HOME: "The folder of the files that Copilot CLI and VS Code share",
    GEMINI_CLI_HOME: "The folder that holds Gemini CLI's `.gemini`",
    HOME: "What `~` means, and the base of each folder that no other variable names",
    MCPX_CACHE_DIR: "The folder of the cache",
    MCPX_CONFIG: "The only config file",
    MCPX_DEBUG_FILE_USER: "In a debug build, the user whose files are not foreign",
    MCPX_DEBUG_SOCKET_USER: "In a debug build, the user who may use the daemon's socket",
    MCPX_STATE_DIR: "The folder of the state",
    TMPDIR: "The folder of a script's generated files",
    XDG_CACHE_HOME: "The base of the cache's folder",
    XDG_CONFIG_HOME: "The base of the user's config, and of other programs' configs",
    XDG_DATA_HOME: "The base of opencode's database",
    XDG_STATE_HOME: "The base of the state's folder",
}

impl OwnVariable {
    /// The variable's value as a path, or `None` if it is unset or empty.
    pub fn path(self) -> Option<PathBuf> {
        let value = env::var_os(self.0).filter(|value| !value.is_empty());
        value.map(PathBuf::from)
    }

    pub(crate) fn text(self) -> Option<String> {
        env::var(self.0).ok()
    }
}

/// The user's home. std reads `HOME` where the ledger cannot see it, so this reports the read.
pub fn home_dir() -> Option<PathBuf> {
    env::home_dir().filter(|_| !probe::entry("env", HOME.0).is_dropped())
}
