//! `host add` and `host remove`: register mcpx with an editor or an agent, and undo that.

use std::env;
use std::path::PathBuf;

use mcpx_config::registration::Registration;
use serde_json::json;

use crate::error::{Error, Result};
use crate::output;
use crate::tree::HostCommand;

pub(super) fn run(command: HostCommand, is_json: bool) -> Result {
    let (HostCommand::Add { target, .. } | HostCommand::Remove(target)) = &command;
    let registration = Registration::of(target.host, target.project)?;
    let (file, title) = (registration.file.display().to_string(), target.host.title);
    let (outcome, text) = match &command {
        HostCommand::Add { arguments, .. } => {
            // A project's file may be committed, and others have mcpx in other places.
            let program = if target.project {
                "mcpx".into()
            } else {
                own_path()?
            };
            let args = [&["serve".to_owned()], &arguments[..]].concat();
            match registration.add(&program.to_string_lossy(), &args)? {
                true => (
                    "added",
                    format!("added mcpx to {file}; restart {title} to load it"),
                ),
                false => ("unchanged", format!("{file} has mcpx already")),
            }
        }
        HostCommand::Remove(_) => match registration.remove()? {
            true => ("removed", format!("removed mcpx from {file}")),
            false => ("unchanged", format!("{file} has no entry named `mcpx`")),
        },
    };
    output::show(
        is_json,
        &json!({ "file": file, "outcome": outcome }),
        |_| text,
    )
}

/// This program's whole path, since a host that was started from a desktop lacks the shell's
/// `PATH`. A link on `PATH` is preferred, because that outlasts an upgrade.
fn own_path() -> Result<PathBuf> {
    let own = env::current_exe().map_err(Error::cannot("find mcpx's own path"))?;
    let is_own = |found: &PathBuf| {
        found.is_absolute() && found.canonicalize().ok() == own.canonicalize().ok()
    };
    let on_path = which::which("mcpx").ok().filter(is_own);
    Ok(on_path.unwrap_or(own))
}
