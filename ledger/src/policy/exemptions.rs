//! The exemptions file. Whether an exemption is acceptable is the guard's question.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use jiff::civil::Date;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::toml_file::{Place, TomlFile, VERSION};
use crate::error::{AtPath, Result};
use crate::files;
use crate::format::{Registry, Target};

#[derive(Clone, Debug)]
pub struct Exemption {
    pub target: Target,
    /// Empty if the file gives none.
    pub reason: String,
    /// The last day on which it holds.
    pub until: Option<Date>,
    /// Whether the entry's verdict differs from run to run, so that no verdict ends the exemption.
    pub is_unstable: bool,
    pub place: Place,
}

impl Exemption {
    /// Each entry that its id or glob names, with its facet.
    pub fn targets<'a>(&'a self, registry: &'a Registry) -> impl Iterator<Item = Target> + 'a {
        let named = registry.matching(&self.target.entry);
        named.map(|id| Target::new(id, self.target.facet.as_deref()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// The exemptions.
    #[serde(default)]
    exempt: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    entry: Spanned<String>,
    /// The only facet that is exempt.
    facet: Option<String>,
    /// Why no test notices the entry.
    #[serde(default)]
    reason: String,
    /// The last day on which it holds.
    until: Option<Spanned<Value>>,
    /// Whether the program is random with the entry switched off.
    #[serde(default)]
    unstable: bool,
}

pub fn read_exemptions(path: &Path) -> Result<Vec<Exemption>> {
    let file = TomlFile::open(path)?;
    let read = |row: Row| {
        let until = row.until.map(|until| {
            let text = match until.get_ref() {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            text.trim().parse::<Date>().map_err(|_| {
                let cause = format!("`until` must be a date such as 2027-03-01, not `{text}`");
                file.place(until.span().start).error(cause)
            })
        });
        Ok(Exemption {
            place: file.place(row.entry.span().start),
            target: Target::new(row.entry.into_inner(), row.facet.as_deref()),
            reason: row.reason.trim().to_owned(),
            until: until.transpose()?,
            is_unstable: row.unstable,
        })
    };
    file.parse::<File>()?.exempt.into_iter().map(read).collect()
}

/// Adds a row for each target, reason and last day, and keeps what the file holds.
pub fn append_exemptions(path: &Path, gaps: &[(&Target, String, Date)]) -> Result<()> {
    let mut text = if fs::exists(path).at(path)? {
        files::read_text(path)?.trim_end().to_owned() + "\n"
    } else {
        format!("version = {VERSION}\n")
    };
    for (target, reason, until) in gaps {
        let _ = writeln!(
            text,
            "\n[[exempt]]\nentry = {}",
            Value::from(&*target.entry)
        );
        if let Some(facet) = &target.facet {
            let _ = writeln!(text, "facet = {}", Value::from(&**facet));
        }
        let _ = writeln!(
            text,
            "reason = {}\nuntil = \"{until}\"",
            Value::from(&**reason)
        );
    }
    files::write_text(path, &text)
}
