//! Turns what other programs say about servers into entries of `mcpServers`.

mod host_file;
pub mod registry;
mod secrets;

use std::path::Path;

use serde_json::{Value, json};

pub use self::host_file::read;
use crate::config::Config;
use crate::config_file::ConfigFile;
use crate::document::SERVERS_KEY;
use crate::error::Error;
use crate::fault::Fault;
use crate::hosts;
pub use crate::hosts::{Candidate, SkipReason, known_files};
use crate::layer::Layer;
use crate::merge::{Merged, merge_servers};
use crate::server::Server;
use crate::sources::Sources;
use crate::trust::Item;

/// What became of a candidate.
#[derive(Debug)]
pub struct Imported {
    pub name: String,
    /// The outcome, or `None` if the server was skipped for the reason in its notes.
    pub merged: Option<Merged>,
    pub notes: Vec<String>,
}

impl Candidate {
    /// What it would run or reach, as `mcpx trust` shows that.
    pub fn details(&self, target: &ConfigFile) -> Vec<String> {
        let fields = self.fields.as_ref().ok();
        let server = fields.and_then(|fields| preview(target, &self.name, fields).ok());
        server.map_or_else(Vec::new, |server| Item::of_server(&server).details)
    }

    /// Leaves out what `target` could not hold, so that one bad entry stops no other.
    fn checked(mut self, target: &ConfigFile) -> Self {
        self.fields = self.fields.and_then(|fields| {
            let command = fields.get("command").and_then(Value::as_str);
            if command.is_some_and(|command| Path::new(command).ends_with("mcpx")) {
                return Err(SkipReason::LaunchesItself);
            }
            preview(target, &self.name, &fields).map(|_| fields)
        });
        self
    }
}

/// The server that these fields would be in `file`, or why that file could not hold them.
fn preview(file: &ConfigFile, name: &str, fields: &hosts::Fields) -> Result<Server, SkipReason> {
    let text = json!({ SERVERS_KEY: { name: fields } }).to_string();
    let mut layer = Layer::parse(file, &text).map_err(Fault::without_position)?;
    layer.servers.pop().ok_or(SkipReason::LaunchesItself)
}

impl Imported {
    pub fn outcome(&self) -> &'static str {
        self.merged.map_or("skipped", Merged::name)
    }

    pub fn to_json(&self) -> Value {
        json!({ "name": self.name, "outcome": self.outcome(), "notes": self.notes })
    }
}

/// Writes the candidates to `target` in one edit.
pub fn apply(
    mut candidates: Vec<Candidate>,
    target: &ConfigFile,
    sources: &Sources,
    replace: bool,
) -> Result<Vec<Imported>, Error> {
    let extract = |candidate| secrets::extract(candidate, target);
    let extracted = candidates.iter_mut().map(extract);
    let secrets = extracted.collect::<Result<Vec<_>, _>>()?;
    // First, so that no entry ever names a file that is not there.
    for secrets in secrets.iter().flatten() {
        secrets.save(replace)?;
    }
    let usable = candidates
        .iter()
        .filter_map(|candidate| Some((&*candidate.name, candidate.fields.as_ref().ok()?)));
    let mut outcomes = merge_servers(target, &usable.collect::<Vec<_>>(), replace)?.into_iter();
    let mut sources = sources.clone();
    sources.rediscover();
    // A fault in another file is for the commands that need that file to report.
    let merged = sources.load().unwrap_or_default();
    let others = sources.files.iter().filter(|file| *file != target);
    let others: Vec<_> = others.filter_map(|file| Layer::read(file).ok()).collect();

    let finish = |(candidate, secrets): (Candidate, Option<secrets::ExtractedSecrets>)| {
        let mut imported = Imported {
            name: candidate.name,
            merged: None,
            notes: candidate.notes,
        };
        if let Err(reason) = candidate.fields {
            imported.notes = vec![reason.to_string()];
            return imported;
        }
        imported.merged = outcomes.next();
        if let Some(secrets) = secrets {
            secrets.report(&mut imported);
        }
        if imported.merged != Some(Merged::Conflict) {
            note_obstacles(&mut imported, target, &merged, &others);
        }
        imported
    };
    Ok(candidates.into_iter().zip(secrets).map(finish).collect())
}

/// Says what keeps the server from working as it did, now that it is among the others.
fn note_obstacles(imported: &mut Imported, target: &ConfigFile, merged: &Config, others: &[Layer]) {
    let is_imported = |server: &&Server| server.name == imported.name;
    let Some(used) = merged.servers.iter().find(is_imported) else {
        return;
    };
    if used.file != target.path {
        let note = format!("the server of this name in {} is used", used.file.display());
        imported.notes.push(note + " in its place");
        return;
    }
    for other_server in others.iter().flat_map(|other| &other.servers) {
        if other_server.name == used.name && other_server.written != used.written {
            let file = other_server.file.display();
            let note = format!("it hides a different server of this name in {file}");
            imported.notes.push(note);
        }
    }
    if used.disabled {
        return;
    }
    if let Err(cause) = &used.launch {
        return imported.notes.push(format!("it cannot start yet: {cause}"));
    }
    let is_displaced = |other: &&Server| {
        let is_rival = other.namespace == used.namespace && other.name != used.name;
        is_rival && other.file != used.file && !other.disabled && other.launch.is_err()
    };
    for displaced in merged.servers.iter().filter(is_displaced) {
        let (name, file) = (&displaced.name, displaced.file.display());
        let note = format!("it takes the namespace of `{name}` in {file}; set `mcpx.namespace`");
        imported.notes.push(note);
    }
}
