//! Turns what other programs say about servers into entries of `mcpServers`.

mod entry;
mod files;
mod formats;
mod hosts;
mod places;
mod references;
pub mod registry;
mod secrets;
mod switches;
mod text;

use std::path::Path;

use serde_json::{Value, json};

pub(crate) use self::files::parse_json;
pub(crate) use self::hosts::in_place;
pub use self::hosts::read;
pub use self::places::known_files;
pub(crate) use self::secrets::NO_SECRET_IN_PROJECT;
pub(crate) use self::switches::{Switches, is_tool_filter};
use crate::merge::{Fields, Merged, merge_servers, preview};
use crate::{Config, ConfigFile, Error, Sources};

/// A server that was found, as mcpx would write it.
#[derive(Debug)]
pub struct Candidate {
    pub name: String,
    /// Or why it is left out.
    pub fields: Result<Fields, String>,
    /// What could not be carried over, and what the user must still supply.
    pub notes: Vec<String>,
    /// The texts in it that were copied from other files, and so may be secrets.
    copied: Vec<String>,
}

/// What became of a candidate.
#[derive(Debug)]
pub struct Imported {
    pub name: String,
    /// `None` if it was skipped, for the reason in its notes.
    pub merged: Option<Merged>,
    pub notes: Vec<String>,
}

impl Candidate {
    /// What it would run or reach, as `mcpx trust` shows that.
    pub fn details(&self, target: &ConfigFile) -> Vec<String> {
        let server =
            (self.fields.as_ref().ok()).and_then(|it| preview(target, &self.name, it).ok());
        server.map_or_else(Vec::new, |it| crate::trust::Item::of_server(&it).details)
    }

    /// Leaves out what `target` could not hold, so that one bad entry stops no other.
    fn checked(mut self, target: &ConfigFile) -> Self {
        self.fields = self.fields.and_then(|fields| {
            let command = fields.get("command").and_then(Value::as_str);
            if command.is_some_and(|command| Path::new(command).ends_with("mcpx")) {
                return Err("it launches mcpx itself".to_owned());
            }
            preview(target, &self.name, &fields).map(|_| fields)
        });
        self
    }
}

impl Imported {
    pub fn outcome(&self) -> &'static str {
        match self.merged {
            Some(Merged::Added) => "added",
            Some(Merged::Replaced) => "replaced",
            Some(Merged::Unchanged) => "unchanged",
            Some(Merged::Conflict) => "conflict",
            None => "skipped",
        }
    }

    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "outcome": self.outcome(),
            "notes": self.notes,
        })
    }
}

/// The ledger's entries for the formats that are read and the places that are searched.
pub(crate) fn declarations() -> impl Iterator<Item = coverage_ledger_probe::Declaration> {
    formats::declarations().chain(places::declarations())
}

/// Writes the candidates to `target` in one edit.
pub fn apply(
    mut candidates: Vec<Candidate>,
    target: &ConfigFile,
    sources: &Sources,
    replace: bool,
) -> Result<Vec<Imported>, Error> {
    let set_aside = candidates
        .iter_mut()
        .map(|it| secrets::set_aside(it, target));
    let secrets = set_aside.collect::<Result<Vec<_>, _>>()?;
    // First, so that no entry ever names a file that is not there.
    for secrets in secrets.iter().flatten() {
        secrets.save(replace)?;
    }
    let usable = (candidates.iter()).filter_map(|it| Some((&*it.name, it.fields.as_ref().ok()?)));
    let mut outcomes = merge_servers(target, &Vec::from_iter(usable), replace)?.into_iter();
    let mut sources = sources.clone();
    sources.rediscover();
    // A fault in another file is for the commands that need that file to report.
    let merged = sources.load().unwrap_or_default();
    let others = sources.files.iter().filter(|file| *file != target);
    let others = others.filter_map(|file| crate::document::parse(file, &file.read().ok()?).ok());
    let others = Vec::from_iter(others);

    let settle = |(candidate, secrets): (Candidate, Option<secrets::SetAside>)| {
        let mut imported = Imported {
            name: candidate.name,
            merged: None,
            notes: candidate.notes,
        };
        match candidate.fields {
            Err(reason) => imported.notes = vec![reason],
            Ok(_) => {
                imported.merged = outcomes.next();
                if let Some(secrets) = secrets {
                    secrets.report(&mut imported);
                }
                if imported.merged != Some(Merged::Conflict) {
                    note_obstacles(&mut imported, target, &merged, &others);
                }
            }
        }
        imported
    };
    Ok(candidates.into_iter().zip(secrets).map(settle).collect())
}

/// Says what keeps the server from working as it did, now that it is among the others.
fn note_obstacles(
    imported: &mut Imported,
    target: &ConfigFile,
    merged: &Config,
    others: &[Config],
) {
    let Some(used) = merged.servers.iter().find(|it| it.name == imported.name) else {
        return;
    };
    if used.file != target.path {
        let note = format!("the server of this name in {} is used", used.file.display());
        imported.notes.push(note + " in its place");
        return;
    }
    for rival in others.iter().flat_map(|other| &other.servers) {
        if rival.name == used.name && rival.written != used.written {
            let file = rival.file.display();
            let note = format!("it hides a different server of this name in {file}");
            imported.notes.push(note);
        }
    }
    let ousted = merged.servers.iter().filter(|it| {
        it.namespace == used.namespace
            && it.name != used.name
            && it.file != used.file
            && !it.disabled
    });
    for ousted in ousted.filter(|it| it.launch.is_err() && used.launch.is_ok() && !used.disabled) {
        let (name, file) = (&ousted.name, ousted.file.display());
        let note = format!("it takes the namespace of `{name}` in {file}; set `mcpx.namespace`");
        imported.notes.push(note);
    }
    if let (Err(cause), false) = (&used.launch, used.disabled) {
        imported.notes.push(format!("it cannot start yet: {cause}"));
    }
}
