//! Commands that take over the servers of other programs: `servers import` and `init`.

use std::io::{self, IsTerminal};
use std::path::Path;

use mcpx_config::import::{self, Candidate, Imported};
use mcpx_config::merge::Merged;
use mcpx_config::{ConfigFile, edit};
use serde_json::{Value, json};

use super::App;
use super::interview::read;
use crate::error::{Error, Result};
use crate::output::{self, count, shell_word, summary, table};
use crate::tree::Import;

impl App {
    pub(super) fn import_servers(&self, wanted: &Import) -> Result {
        let target = self.local.sources.target(wanted.persist.map(Into::into))?;
        let found = import::read(&wanted.file, &target)?;
        if found.is_empty() {
            return Err(Error::usage(format!(
                "{} has no servers under `mcpServers`, `servers`, `mcp` or `mcp_servers`",
                wanted.file.display()
            )));
        }
        let imported = import::apply(found, &target, &self.local.sources, wanted.force)?;
        self.show_imported(&imported, &target)
    }

    /// Fails if a server was left out for its name.
    pub(super) fn show_imported(&self, imported: &[Imported], target: &ConfigFile) -> Result {
        let servers = Vec::from_iter(imported.iter().map(Imported::to_json));
        let report = json!({ "file": target.to_string(), "servers": servers });
        self.format.show(&report, |_| describe(imported, target))?;
        if !self.format.is_json {
            self.show_notes(imported);
        }
        let conflicts = imported
            .iter()
            .filter(|it| it.merged == Some(Merged::Conflict));
        let conflicts = Vec::from_iter(conflicts.map(|it| format!("`{}`", it.name)));
        if conflicts.is_empty() {
            return Ok(());
        }
        Err(Error::failure(format!(
            "{target} already has a different server named {}; --force replaces it",
            conflicts.join(", ")
        )))
    }

    fn show_notes(&self, imported: &[Imported]) {
        let notes = imported
            .iter()
            .flat_map(|it| it.notes.iter().map(|note| (&it.name, note)));
        for (name, note) in notes {
            output::note(format!("{name}: {note}"));
        }
    }

    pub(super) fn init(&self) -> Result {
        let target = self.local.sources.here();
        let created = edit::create(&target);
        let mut offers = Vec::new();
        for file in import::known_files() {
            match import::read(&file, &target) {
                Ok(found) if usable(&found).is_empty() => {}
                Ok(found) => offers.push((file, found)),
                Err(error) => output::warn(format!("cannot look for servers in {error}")),
            }
        }
        if let Err(error) = created {
            // Whoever added a server first has no other way to learn of these.
            for (file, found) in &offers {
                announce(file, found);
                self.name_import(file);
            }
            return Err(error.into());
        }
        let found: Value = (offers.iter())
            .map(
                |(file, found)| json!({ "file": file.to_string_lossy(), "servers": usable(found) }),
            )
            .collect();
        let report = json!({ "file": target.to_string(), "found": found });
        self.format.show(&report, |_| format!("created {target}"))?;
        if offers.is_empty() && !self.format.is_json {
            output::note(
                "No other program's servers were found. \
                 Add one with `mcpx servers add NAME -- COMMAND...`.",
            );
        }
        for (file, found) in offers {
            self.offer(&file, found, &target)?;
        }
        Ok(())
    }

    fn offer(&self, file: &Path, found: Vec<Candidate>, target: &ConfigFile) -> Result {
        announce(file, &found);
        let has_user =
            !self.format.is_json && io::stdin().is_terminal() && io::stderr().is_terminal();
        // What is imported is trusted, and a project's file may have come with a clone.
        for candidate in found.iter().filter(|_| has_user) {
            let details = candidate.details(target).join("; ").replace('\n', "\\n");
            output::note(format!("  {}: {details}", candidate.name));
        }
        let answer = has_user.then(|| read("Import? [y/N] ")).transpose()?;
        let answer = answer.flatten().unwrap_or_default().to_lowercase();
        if !["y", "yes"].contains(&answer.trim()) {
            self.name_import(file);
            return Ok(());
        }
        let imported = import::apply(found, target, &self.local.sources, false)?;
        // The file is made, so a clash between two hosts is no failure of `init`.
        if let Err(clash) = self.show_imported(&imported, target) {
            output::warn(clash.message);
        }
        Ok(())
    }

    fn name_import(&self, file: &Path) {
        let import = format!("servers import {}", shell_word(&file.to_string_lossy()));
        output::note(format!("  To import: {}", self.command(&import)));
    }
}

fn announce(file: &Path, found: &[Candidate]) {
    let names = usable(found);
    let (number, names) = (count(names.len(), "server"), summary(&names.join(", ")));
    output::note(format!("{} has {number}: {names}", file.display()));
}

fn usable(found: &[Candidate]) -> Vec<&str> {
    let usable = found.iter().filter(|it| it.fields.is_ok());
    usable.map(|it| &*it.name).collect()
}

/// Shows no arguments, which in a host's file often hold a secret.
fn describe(imported: &[Imported], target: &ConfigFile) -> String {
    let rows = imported
        .iter()
        .map(|it| [it.outcome().to_owned(), it.name.clone()]);
    let is_written = |it: &Imported| matches!(it.merged, Some(Merged::Added | Merged::Replaced));
    match imported.iter().filter(|it| is_written(it)).count() {
        0 => format!("{}wrote nothing to {target}", table(rows)),
        number => format!(
            "{}wrote {} to {target}",
            table(rows),
            count(number, "server")
        ),
    }
}
