//! Where each host keeps its files, which is where `init` looks.

use std::env;
use std::path::PathBuf;

use coverage_ledger_probe::{self as probe, Declaration};

use crate::own_variable::{CLAUDE_CONFIG_DIR, CODEX_HOME, OwnVariable, XDG_CONFIG_HOME, home_dir};

/// The places that are searched, the project's first. `.mcp.json` is not among them, since mcpx
/// reads it where it is.
const PLACES: [Place; 19] = [
    Place(Folder::Here, ".cursor/mcp.json", "Cursor"),
    Place(Folder::Here, ".vscode/mcp.json", "VS Code"),
    Place(Folder::Here, ".vscode/settings.json", "VS Code"),
    Place(Folder::Here, "opencode.json", "opencode"),
    Place(Folder::Here, "opencode.jsonc", "opencode"),
    Place(Folder::Here, ".opencode/opencode.json", "opencode"),
    Place(Folder::Here, ".opencode/opencode.jsonc", "opencode"),
    Place(Folder::Here, ".codex/config.toml", "Codex"),
    Place(Folder::Claude, ".claude.json", "Claude Code"),
    Place(Folder::Home, ".cursor/mcp.json", "Cursor"),
    Place(Folder::Codex, "config.toml", "Codex"),
    Place(Folder::Config, "opencode/opencode.json", "opencode"),
    Place(Folder::Config, "opencode/opencode.jsonc", "opencode"),
    Place(Folder::Config, CLAUDE_DESKTOP, "Claude Desktop"),
    Place(Folder::Config, "Code/User/mcp.json", "VS Code"),
    Place(Folder::Config, "Code/User/settings.json", "VS Code"),
    Place(Folder::Library, CLAUDE_DESKTOP, "Claude Desktop"),
    Place(Folder::Library, "Code/User/mcp.json", "VS Code"),
    Place(Folder::Library, "Code/User/settings.json", "VS Code"),
];
const CLAUDE_DESKTOP: &str = "Claude/claude_desktop_config.json";

/// A file's folder, its path from there, and the host whose it is.
struct Place(Folder, &'static str, &'static str);

/// A directory under which hosts keep files.
#[derive(Clone, Copy)]
enum Folder {
    Here,
    Home,
    Claude,
    Codex,
    Config,
    Library,
}

impl Folder {
    /// Where it usually is, and the variable that moves it.
    fn usual_place(self) -> (&'static str, Option<OwnVariable>) {
        match self {
            Self::Here => ("./", None),
            Self::Home => ("~/", None),
            Self::Claude => ("~/", Some(CLAUDE_CONFIG_DIR)),
            Self::Codex => ("~/.codex/", Some(CODEX_HOME)),
            Self::Config => ("~/.config/", Some(XDG_CONFIG_HOME)),
            Self::Library => ("~/Library/Application Support/", None),
        }
    }

    fn path(self) -> Option<PathBuf> {
        let (usual, variable) = self.usual_place();
        let usual = || match usual.strip_prefix("~/") {
            Some(rest) => home_dir().map(|home| home.join(rest)),
            None => env::current_dir().ok(),
        };
        variable.and_then(OwnVariable::path).or_else(usual)
    }
}

impl Place {
    fn name(&self) -> String {
        let Self(folder, path, _) = self;
        format!("{}{path}", folder.usual_place().0)
    }

    /// The file at this place, if there is one.
    fn file(&self) -> Option<PathBuf> {
        let Self(folder, path, _) = self;
        let file = folder.path()?.join(path);
        (file.is_file() && !probe::entry("place", &self.name()).is_dropped()).then_some(file)
    }
}

/// The hosts' files that exist: those of the current directory, then the user's.
pub fn known_files() -> Vec<PathBuf> {
    let mut found = Vec::new();
    for file in PLACES.iter().filter_map(Place::file) {
        if !found.contains(&file) {
            found.push(file);
        }
    }
    found
}

pub(super) fn declarations() -> impl Iterator<Item = Declaration> {
    PLACES.iter().map(|place @ Place(_, _, host)| {
        let help = format!("Where `init` looks for the servers of {host}");
        Declaration::new("place", place.name())
            .area("init")
            .help(help)
    })
}
