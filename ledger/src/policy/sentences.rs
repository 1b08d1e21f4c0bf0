//! Files of promises and requirements, each of which becomes an entry.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlFile;
use crate::error::{AtPath, Result};
use crate::format::{Declared, Holds, Registry, Sentence};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// What the program says of itself.
    #[serde(default)]
    promise: Vec<Row>,
    /// What a specification asks of it.
    #[serde(default)]
    requirement: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    id: Spanned<String>,
    text: String,
    /// The entries that it is about.
    #[serde(default)]
    touches: BTreeSet<String>,
    /// The cases that each need a claim.
    #[serde(default)]
    facets: BTreeSet<String>,
    /// The heading under which it is listed.
    area: Option<String>,
    /// The only nextest profile whose tests claim it.
    profile: Option<String>,
    /// Where its source states it.
    link: Option<String>,
    /// Why it does not bind the program.
    inapplicable: Option<String>,
    /// How it is kept only in part.
    holds: Option<Holds>,
}

/// Reads one file, or each `.toml` file in a directory.
pub(super) fn add_sentences(path: &Path, registry: &mut Registry) -> Result<()> {
    if !path.is_dir() {
        return add_file(path, registry);
    }
    let listing = fs::read_dir(path).at(path)?;
    let paths: Result<BTreeSet<PathBuf>> = listing.map(|file| Ok(file.at(path)?.path())).collect();
    let is_toml = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "toml");
    let paths = paths?;
    let mut toml_files = paths.iter().filter(is_toml);
    toml_files.try_for_each(|path| add_file(path, registry))
}

fn add_file(path: &Path, registry: &mut Registry) -> Result<()> {
    let file = TomlFile::open(path)?;
    let rows: File = file.parse()?;
    let promises = rows.promise.into_iter().map(|row| ("promise", row));
    let requirements = rows.requirement.into_iter().map(|row| ("requirement", row));
    for (kind, row) in promises.chain(requirements) {
        let place = file.place(row.id.span().start);
        let id = format!("{kind}:{}", row.id);
        let fault = match &row.inapplicable {
            _ if registry.entries.contains_key(&id) => Some("is listed twice"),
            _ if row.text.trim().is_empty() => Some("has no text"),
            Some(_) if kind == "promise" => Some("is a promise, so it cannot be inapplicable"),
            Some(reason) if reason.trim().is_empty() => Some("is inapplicable for no reason"),
            Some(_) if row.holds.is_some() => Some("is inapplicable, so it cannot have `holds`"),
            _ => None,
        };
        if let Some(fault) = fault {
            return Err(place.error(format!("{id} {fault}")));
        }
        let declared = Declared {
            facets: row.facets,
            profile: row.profile,
            area: row.area,
            location: Some(place.location()),
            sentence: Some(Sentence {
                text: row.text.trim().replace("\r\n", "\n"),
                touches: row.touches,
                link: row.link,
                inapplicable: row.inapplicable,
                holds: row.holds,
            }),
            ..Declared::default()
        };
        registry.entries.insert(id, declared);
    }
    Ok(())
}
