//! `servers import` and `init`: copy the servers of other programs into a config file.

use std::path::{Path, PathBuf};

use mcpx_config::import::{self, Candidate, Imported};
use mcpx_config::merge::Merged;
use mcpx_config::{ConfigFile, edit};
use serde_json::{Value, json};

use super::App;
use crate::error::{Error, Result};
use crate::input;
use crate::output::{self, count, shell_word, summary, table};
use crate::tree::Import;

impl App {
    pub(super) fn import_servers(&self, wanted: &Import) -> Result {
        let sources = &self.context.sources;
        let target = sources.target(wanted.target.persist.map(Into::into))?;
        let found = import::read(&wanted.file, &target)?;
        if found.is_empty() {
            return Err(Error::usage(format!(
                "{} has no servers under `mcpServers`, `servers`, `mcp` or `mcp_servers`, nor any of Zed or Goose",
                wanted.file.display()
            )));
        }
        let imported = import::apply(found, &target, sources, wanted.force)?;
        self.show_imported(&imported, &target)
    }

    /// Prints what was imported. It fails if a server was left out because its name is taken.
    pub(super) fn show_imported(&self, imported: &[Imported], target: &ConfigFile) -> Result {
        let servers: Vec<_> = imported.iter().map(Imported::to_json).collect();
        let report = json!({ "file": target.to_string(), "servers": servers });
        self.show(&report, |_| describe(imported, target))?;
        if !self.is_json {
            for server in imported {
                for note in &server.notes {
                    output::note(format!("{}: {note}", server.name));
                }
            }
        }
        let conflicts: Vec<_> = imported
            .iter()
            .filter(|server| server.merged == Some(Merged::Conflict))
            .map(|server| format!("`{}`", server.name))
            .collect();
        if conflicts.is_empty() {
            return Ok(());
        }
        Err(Error::failure(format!(
            "{target} already has a different server named {}; --force replaces it",
            conflicts.join(", ")
        )))
    }

    pub(super) fn init(&self) -> Result {
        let target = self.context.sources.here();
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
                print_found(file, found);
                self.print_import_hint(file);
            }
            return Err(error.into());
        }
        let offer = |(file, found): &(PathBuf, Vec<_>)| json!({ "file": file.to_string_lossy(), "servers": usable(found) });
        let found: Value = offers.iter().map(offer).collect();
        let report = json!({ "file": target.to_string(), "found": found });
        self.show(&report, |_| format!("created {target}"))?;
        if offers.is_empty() && !self.is_json {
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
        print_found(file, &found);
        let has_user = self.has_user();
        // What is imported is trusted, and a project's file may have come with a clone.
        for candidate in found.iter().filter(|_| has_user) {
            let details = candidate.details(target).join("; ").replace('\n', "\\n");
            output::note(format!("  {}: {details}", candidate.name));
        }
        if !has_user || !input::confirm("Import?")? {
            self.print_import_hint(file);
            return Ok(());
        }
        let imported = import::apply(found, target, &self.context.sources, false)?;
        // The file is made, so a clash between two hosts is no failure of `init`.
        if let Err(clash) = self.show_imported(&imported, target) {
            output::warn(clash);
        }
        Ok(())
    }

    fn print_import_hint(&self, file: &Path) {
        let import = format!("servers import {}", shell_word(&file.to_string_lossy()));
        output::note(format!("  To import: {}", self.command_line(&import)));
    }
}

fn print_found(file: &Path, found: &[Candidate]) {
    let names = usable(found);
    let (number, names) = (count(names.len(), "server"), summary(&names.join(", ")));
    output::note(format!("{} has {number}: {names}", file.display()));
}

fn usable(found: &[Candidate]) -> Vec<&str> {
    let usable = found.iter().filter(|server| server.fields.is_ok());
    usable.map(|server| &*server.name).collect()
}

/// The outcome for each server. It shows no arguments, which in a host's file often hold a secret.
fn describe(imported: &[Imported], target: &ConfigFile) -> String {
    let row = |server: &Imported| [server.outcome().to_owned(), server.name.clone()];
    let is_written =
        |server: &&Imported| matches!(server.merged, Some(Merged::Added | Merged::Replaced));
    let written = match imported.iter().filter(is_written).count() {
        0 => "nothing".to_owned(),
        number => count(number, "server"),
    };
    format!(
        "{}wrote {written} to {target}",
        table(imported.iter().map(row))
    )
}
