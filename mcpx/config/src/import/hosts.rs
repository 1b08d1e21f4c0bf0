//! Where each host keeps its files, and where in them its servers are.

use std::cell::RefCell;
use std::env;
use std::path::{self, Path, PathBuf};

use serde_json::Value;

use super::files::read_document;
use super::references::{Origin, Syntax};
use super::switches::Switches;
use super::{Candidate, entry};
use crate::merge::Fields;
use crate::own_variable::{CLAUDE_CONFIG_DIR, CODEX_HOME, OwnVariable, XDG_CONFIG_HOME, home_dir};
use crate::{ConfigFile, Error};

/// Not `.mcp.json`, which mcpx reads where it is.
const IN_PROJECT: [&str; 8] = [
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".codex/config.toml",
];
const IN_APPLICATION_DATA: [&str; 3] = [
    "Claude/claude_desktop_config.json",
    "Code/User/mcp.json",
    "Code/User/settings.json",
];
const PROJECT_FOLDERS: [&str; 4] = [".cursor", ".vscode", ".opencode", ".codex"];

/// The hosts' files that exist: those of the current directory, then the user's.
pub fn known_files() -> Vec<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let mut files = Vec::from(IN_PROJECT.map(|name| here.join(name)));
    if let Some(home) = home_dir() {
        let place =
            |variable: OwnVariable, usual| variable.path().unwrap_or_else(|| home.join(usual));
        let config = place(XDG_CONFIG_HOME, ".config");
        files.extend([
            place(CLAUDE_CONFIG_DIR, "").join(".claude.json"),
            home.join(".cursor/mcp.json"),
            place(CODEX_HOME, ".codex").join("config.toml"),
            config.join("opencode/opencode.json"),
            config.join("opencode/opencode.jsonc"),
        ]);
        for data in [config, home.join("Library/Application Support")] {
            files.extend(IN_APPLICATION_DATA.map(|name| data.join(name)));
        }
    }
    let mut found = Vec::new();
    for file in files {
        if file.is_file() && !found.contains(&file) {
            found.push(file);
        }
    }
    found
}

/// The servers of a host's file, as they would be written in `target`.
pub fn read(file: &Path, target: &ConfigFile) -> Result<Vec<Candidate>, Error> {
    let here = env::current_dir().map_err(Error::io(Path::new(".")))?;
    let root = read_document(file)?;
    let file = resolve_folder(file).map_err(Error::io(file))?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let copied = RefCell::default();
    let origin = |syntax, inputs| Origin {
        syntax,
        target,
        copied: &copied,
        file: &file,
        project: project_of(&file, &name),
        here: &here,
        inputs,
    };
    // VS Code's settings, alone or in a workspace file.
    let settings = root.get("settings").unwrap_or(&root);
    let mcp = &settings["mcp"];
    let claude = match &*name {
        "claude_desktop_config.json" => Syntax::Plain,
        _ => Syntax::Dollar,
    };
    let mut sections = vec![
        (&root["mcpServers"], origin(claude, &root["inputs"])),
        (&root["servers"], origin(Syntax::Dollar, &root["inputs"])),
        (&root["mcp_servers"], origin(Syntax::Plain, &Value::Null)),
        (
            &settings["mcp.servers"],
            origin(Syntax::Dollar, &settings["mcp.inputs"]),
        ),
    ];
    let is_opencode = |servers: &Value| {
        let is_its_kind = |it: &Value| it["type"] == "local" || it["type"] == "remote";
        members(servers).any(|(_, server)| is_its_kind(server))
    };
    sections.push(match mcp {
        _ if is_opencode(&mcp["servers"]) => {
            (&mcp["servers"], origin(Syntax::Braces, &Value::Null))
        }
        _ if !is_opencode(mcp) && (mcp["servers"].is_object() || mcp["inputs"].is_array()) => {
            (&mcp["servers"], origin(Syntax::Dollar, &mcp["inputs"]))
        }
        _ => (mcp, origin(Syntax::Braces, &Value::Null)),
    });

    let mut found = Vec::new();
    // As in Claude Code, a project's own server wins over the user's.
    let projects = members(&root["projects"]).filter(|(folder, _)| here.starts_with(folder));
    let project = projects.max_by_key(|(folder, _)| folder.len());
    if let Some((folder, project)) = project {
        let local = Origin {
            project: Some(folder.into()),
            ..origin(Syntax::Dollar, &Value::Null)
        };
        sections.insert(0, (&project["mcpServers"], local));
    }
    let switches = Switches::of(&file, &root, project);
    for (servers, origin) in &sections {
        // Gemini CLI keeps its lists of servers under `mcp`, where opencode keeps servers.
        let is_list = |(name, it): &(&String, &Value)| {
            it.is_array() && ["allowed", "excluded"].contains(&name.as_str())
        };
        for (name, server) in members(servers).filter(|it| !is_list(it)) {
            let mut candidate = entry::map(name, server, origin, target);
            if found.iter().any(|it: &Candidate| it.name == *name) {
                candidate.fields = Err("another server of this name in the file wins".to_owned());
            }
            switches.apply(&mut candidate);
            candidate.copied = copied.take();
            found.push(candidate.checked(target));
        }
    }
    for (folder, other) in members(&root["projects"]) {
        if project.is_none_or(|(own, _)| own != folder) {
            found.extend(members(&other["mcpServers"]).map(|(name, _)| Candidate {
                name: name.clone(),
                fields: Err(format!(
                    "it belongs to the project {folder}; import it from there"
                )),
                notes: Vec::new(),
                copied: Vec::new(),
            }));
        }
    }
    Ok(found)
}

/// The file itself may be a link into a repository of dotfiles, which is not its project.
fn resolve_folder(file: &Path) -> std::io::Result<PathBuf> {
    let file = path::absolute(file)?;
    let folder = file.with_file_name("").canonicalize()?;
    Ok(folder.join(file.file_name().unwrap_or_default()))
}

/// `None` for a file that serves every project.
fn project_of(file: &Path, name: &str) -> Option<PathBuf> {
    let folder = file.parent()?;
    let project = if PROJECT_FOLDERS.iter().any(|it| folder.ends_with(it)) {
        folder.parent()?
    } else if name == ".mcp.json"
        || name.ends_with(".code-workspace")
        || (name.starts_with("opencode.") && !folder.ends_with("opencode"))
    {
        folder
    } else {
        return None;
    };
    let home = home_dir().and_then(|home| home.canonicalize().ok());
    (Some(project) != home.as_deref()).then(|| project.to_owned())
}

/// One entry of a `.mcp.json`, as `read` would give it for a file beside that one.
pub(crate) fn in_place(
    name: &str,
    written: &Value,
    file: &ConfigFile,
    switches: &Switches,
) -> Result<Fields, String> {
    let origin = Origin {
        syntax: Syntax::Dollar,
        file: &file.path,
        project: Some(file.base.clone()),
        here: &file.base,
        target: file,
        copied: &RefCell::default(),
        inputs: &Value::Null,
    };
    let mut candidate = entry::map(name, written, &origin, file);
    switches.apply(&mut candidate);
    candidate.fields
}

pub(super) fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
