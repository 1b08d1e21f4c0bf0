//! Reads the servers of a host's file.

use std::cell::RefCell;
use std::env;
use std::path::{self, Path, PathBuf};

use mcpx_wire::value::members;

use crate::config_file::ConfigFile;
use crate::error::Error;
use crate::hosts::files::read_document;
use crate::hosts::formats::HostFile;
use crate::hosts::places::Folder;
use crate::hosts::references::Origin;
use crate::hosts::{self, Candidate, SkipReason, Switches};

const PROJECT_FOLDERS: [&str; 7] = [
    ".codex",
    ".cursor",
    ".gemini",
    ".github",
    ".opencode",
    ".vscode",
    ".zed",
];

/// The servers of a host's file, as they would be written in `target`.
pub fn read(file: &Path, target: &ConfigFile) -> Result<Vec<Candidate>, Error> {
    let here = env::current_dir().map_err(Error::io(Path::new(".")))?;
    let root = read_document(file)?;
    let file = resolve_folder(file).map_err(Error::io(file))?;
    let name = file.file_name().unwrap_or_default().to_string_lossy();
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
        let named = section.project.map(PathBuf::from);
        let origin = Origin {
            syntax,
            target,
            copied: RefCell::default(),
            file: &file,
            project: named.or_else(|| project_of(&file, &name)),
            here: &here,
            inputs: section.inputs,
        };
        // Gemini CLI keeps its lists of servers under `mcp`, where opencode keeps servers.
        let is_no_server = |(name, it): &(&String, &serde_json::Value)| {
            *name == "$schema" || it.is_array() && ["allowed", "excluded"].contains(&name.as_str())
        };
        for (name, server) in members(section.servers).filter(|it| !is_no_server(it)) {
            let mapped = match found.iter().any(|other: &Candidate| other.name == *name) {
                true => Err(SkipReason::Shadowed),
                false => hosts::entry::map(server, &origin).map_err(SkipReason::from),
            };
            let mut candidate = match mapped {
                Ok((mut fields, mut notes)) => {
                    switches.apply(name, &mut fields, &mut notes);
                    Candidate::new(name, Ok(fields), notes)
                }
                Err(reason) => Candidate::new(name, Err(reason), Vec::new()),
            };
            candidate.copied = origin.copied.take();
            found.push(candidate.checked(target));
        }
    }
    for (folder, other) in members(&root["projects"]) {
        if project.is_none_or(|(own, _)| own != folder) {
            for (name, _) in members(&other["mcpServers"]) {
                let reason = SkipReason::OtherProject(folder.clone());
                found.push(Candidate::new(name, Err(reason), Vec::new()));
            }
        }
    }
    Ok(found)
}

/// Resolves a file's folder only. The file may link to a repository of dotfiles.
fn resolve_folder(file: &Path) -> std::io::Result<PathBuf> {
    let file = path::absolute(file)?;
    let folder = file.with_file_name("").canonicalize()?;
    Ok(folder.join(file.file_name().unwrap_or_default()))
}

/// The project of a host's file, or `None` if the file serves every project.
fn project_of(file: &Path, name: &str) -> Option<PathBuf> {
    let folder = file.parent()?;
    let is_opencode = name.starts_with("opencode.") && !folder.ends_with("opencode");
    let is_at_top = is_opencode || name == ".mcp.json" || name.ends_with(".code-workspace");
    let project = match PROJECT_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        true => folder.parent()?,
        false => is_at_top.then_some(folder)?,
    };
    let homes = [Folder::HOME, Folder::GEMINI].into_iter();
    let mut homes = homes.filter_map(|home| home.path()?.canonicalize().ok());
    homes
        .all(|home| home != project)
        .then(|| project.to_owned())
}
