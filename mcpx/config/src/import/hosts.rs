//! Reads the servers of a host's file.

use std::cell::RefCell;
use std::env;
use std::path::{self, Path, PathBuf};

use serde_json::Value;

use super::files::read_document;
use super::formats::HostFile;
use super::references::{Origin, Syntax};
use super::switches::Switches;
use super::{Candidate, entry};
use crate::merge::Fields;
use crate::own_variable::home_dir;
use crate::{ConfigFile, Error};

const PROJECT_FOLDERS: [&str; 4] = [".cursor", ".vscode", ".opencode", ".codex"];

/// The servers of a host's file, as they would be written in `target`.
pub fn read(file: &Path, target: &ConfigFile) -> Result<Vec<Candidate>, Error> {
    let here = env::current_dir().map_err(Error::io(Path::new(".")))?;
    let root = read_document(file)?;
    let file = resolve_folder(file).map_err(Error::io(file))?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let copied = RefCell::default();
    let projects = members(&root["projects"]).filter(|(folder, _)| here.starts_with(folder));
    let project = projects.max_by_key(|(folder, _)| folder.len());
    let switches = Switches::of(&file, &root, project);
    let parsed = HostFile {
        name: &name,
        root: &root,
        project,
    };
    let mut found = Vec::new();
    for (section, syntax) in parsed.sections() {
        let origin = Origin {
            syntax,
            target,
            copied: &copied,
            file: &file,
            project: (section.project.map(PathBuf::from)).or_else(|| project_of(&file, &name)),
            here: &here,
            inputs: section.inputs,
        };
        // Gemini CLI keeps its lists of servers under `mcp`, where opencode keeps servers.
        let is_list = |(name, it): &(&String, &Value)| {
            it.is_array() && ["allowed", "excluded"].contains(&name.as_str())
        };
        for (name, server) in members(section.servers).filter(|it| !is_list(it)) {
            let mut candidate = entry::map(name, server, &origin, target);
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
