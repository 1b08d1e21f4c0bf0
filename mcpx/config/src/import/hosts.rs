//! Where each host keeps its files, and where in them its servers are.

use std::env;
use std::path::{self, Path, PathBuf};

use serde_json::{Value, json};

use super::files::read_document;
use super::references::{Origin, Syntax};
use super::text::escape;
use super::{Candidate, entry};
use crate::sources::path_from;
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
    if let Some(home) = env::home_dir() {
        let place = |variable, usual| path_from(variable).unwrap_or_else(|| home.join(usual));
        let config = place("XDG_CONFIG_HOME", ".config");
        files.extend([
            place("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            home.join(".cursor/mcp.json"),
            place("CODEX_HOME", ".codex").join("config.toml"),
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
    let origin = |syntax, inputs| Origin {
        syntax,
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
    for (servers, origin) in &sections {
        for (name, server) in members(servers) {
            let mut candidate = entry::map(name, server, origin, target);
            if found.iter().any(|it: &Candidate| it.name == *name) {
                candidate.fields = Err("another server of this name in the file wins".to_owned());
            }
            if project.is_some_and(|(_, it)| lists(&it["disabledMcpServers"], name))
                && let Ok(fields) = &mut candidate.fields
            {
                fields.insert("disabled".to_owned(), true.into());
            }
            if origin.syntax == Syntax::Braces {
                switch_off_tools(&mut candidate, &root["tools"]);
            }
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
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    (Some(project) != home.as_deref()).then(|| project.to_owned())
}

/// opencode turns tools off apart from their server, by patterns of `SERVER_TOOL`.
fn switch_off_tools(candidate: &mut Candidate, switches: &Value) {
    let Ok(fields) = &mut candidate.fields else {
        return;
    };
    let mut excluded = Vec::new();
    for (pattern, is_on) in members(switches) {
        let tool = match pattern.strip_prefix(&candidate.name) {
            Some("*") => Some("*"),
            rest => rest.and_then(|rest| rest.strip_prefix('_')),
        };
        match tool {
            Some(tool) if *is_on == false => excluded.push(escape(tool)),
            Some(_) => (candidate.notes).push(format!("`tools.{pattern}` cannot be mapped")),
            None => {}
        }
    }
    if !excluded.is_empty() {
        fields.entry("mcpx").or_insert(Value::Null)["excludeTools"] = json!(excluded);
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn lists(names: &Value, name: &str) -> bool {
    names.as_array().into_iter().flatten().any(|it| it == name)
}
