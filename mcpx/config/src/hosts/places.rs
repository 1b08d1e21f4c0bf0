//! Where each host keeps its files, which is where `init` looks.

use std::collections::HashSet;
use std::env;
use std::path::PathBuf;

use coverage_ledger_probe::{self as probe, Declaration};

use crate::own_variable::{
    CLAUDE_CONFIG_DIR, CLINE_DIR, CODEX_HOME, COPILOT_HOME, GEMINI_CLI_HOME, OwnVariable,
    XDG_CONFIG_HOME, home_dir,
};

/// The places that are searched, the project's first. `.mcp.json` is not among them, since mcpx
/// reads it where it is.
const PLACES: [Place; 31] = [
    Place(Folder::HERE, ".cursor/mcp.json", "Cursor"),
    Place(Folder::HERE, ".vscode/mcp.json", "VS Code"),
    Place(Folder::HERE, ".vscode/settings.json", "VS Code"),
    Place(Folder::HERE, "opencode.json", "opencode"),
    Place(Folder::HERE, "opencode.jsonc", "opencode"),
    Place(Folder::HERE, ".opencode/opencode.json", "opencode"),
    Place(Folder::HERE, ".opencode/opencode.jsonc", "opencode"),
    Place(Folder::HERE, ".codex/config.toml", "Codex"),
    Place(Folder::HERE, ".github/mcp.json", "Copilot CLI"),
    Place(Folder::HERE, ".gemini/settings.json", "Gemini CLI"),
    Place(Folder::HERE, ".zed/settings.json", "Zed"),
    Place(Folder::CLAUDE, ".claude.json", "Claude Code"),
    Place(Folder::HOME, ".cursor/mcp.json", "Cursor"),
    Place(Folder::CODEX, "config.toml", "Codex"),
    Place(Folder::CONFIG, "opencode/opencode.json", "opencode"),
    Place(Folder::CONFIG, "opencode/opencode.jsonc", "opencode"),
    Place(Folder::CONFIG, CLAUDE_DESKTOP, "Claude Desktop"),
    Place(Folder::CONFIG, "Code/User/mcp.json", "VS Code"),
    Place(Folder::CONFIG, "Code/User/settings.json", "VS Code"),
    Place(Folder::LIBRARY, CLAUDE_DESKTOP, "Claude Desktop"),
    Place(Folder::LIBRARY, "Code/User/mcp.json", "VS Code"),
    Place(Folder::LIBRARY, "Code/User/settings.json", "VS Code"),
    Place(
        Folder::COPILOT,
        "mcp-config.json",
        "Copilot CLI and VS Code",
    ),
    Place(Folder::GEMINI, ".gemini/settings.json", "Gemini CLI"),
    Place(Folder::CONFIG, "devin/mcp_config.json", "Windsurf"),
    Place(Folder::HOME, WINDSURF, "Windsurf"),
    Place(Folder::CONFIG, "zed/settings.json", "Zed"),
    Place(Folder::CONFIG, "goose/config.yaml", "Goose"),
    Place(Folder::CLINE, CLINE, "Cline"),
    Place(Folder::CONFIG, CLINE_3, "Cline 3"),
    Place(Folder::LIBRARY, CLINE_3, "Cline 3"),
];
pub(crate) const CLAUDE_DESKTOP: &str = "Claude/claude_desktop_config.json";
pub(crate) const CLINE: &str = "data/settings/cline_mcp_settings.json";
pub(crate) const CLINE_3: &str =
    "Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json";
pub(crate) const WINDSURF: &str = ".codeium/windsurf/mcp_config.json";

/// A file's folder, its path from there, and the host whose it is.
struct Place(Folder, &'static str, &'static str);

/// A directory under which hosts keep files: where it usually is, and the variable that moves it.
pub(crate) struct Folder(&'static str, Option<OwnVariable>);

impl Folder {
    pub(crate) const HERE: Self = Self("./", None);
    pub(crate) const HOME: Self = Self("~/", None);
    pub(crate) const CLAUDE: Self = Self("~/", Some(CLAUDE_CONFIG_DIR));
    pub(crate) const CLINE: Self = Self("~/.cline/", Some(CLINE_DIR));
    pub(crate) const CODEX: Self = Self("~/.codex/", Some(CODEX_HOME));
    pub(crate) const CONFIG: Self = Self("~/.config/", Some(XDG_CONFIG_HOME));
    pub(crate) const COPILOT: Self = Self("~/.copilot/", Some(COPILOT_HOME));
    pub(crate) const GEMINI: Self = Self("~/", Some(GEMINI_CLI_HOME));
    pub(crate) const LIBRARY: Self = Self("~/Library/Application Support/", None);

    pub(crate) fn path(&self) -> Option<PathBuf> {
        let Self(usual, variable) = self;
        let usual = || match usual.strip_prefix("~/") {
            Some(rest) => home_dir().map(|home| home.join(rest)),
            None => env::current_dir().ok(),
        };
        variable.and_then(OwnVariable::path).or_else(usual)
    }
}

impl Place {
    fn name(&self) -> String {
        let Self(Folder(usual, _), path, _) = self;
        format!("{usual}{path}")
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
    let mut seen = HashSet::new();
    let files = PLACES.iter().filter_map(Place::file);
    files.filter(|file| seen.insert(file.clone())).collect()
}

pub(crate) fn declarations() -> impl Iterator<Item = Declaration> {
    PLACES.iter().map(|place @ Place(_, _, host)| {
        let help = format!("Where `init` looks for the servers of {host}");
        let declared = Declaration::new("place", place.name());
        declared.area("init").help(help)
    })
}
