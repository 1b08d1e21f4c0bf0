//! The auditors' file of what is known not to work.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::toml_file::TomlFile;
use crate::error::Result;
use crate::format::{Finding, FindingState, Registry, Target};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// The findings.
    #[serde(default)]
    finding: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    id: Spanned<String>,
    state: FindingState,
    summary: String,
    /// The heading under which it is listed.
    area: Option<String>,
    /// The only nextest profile that runs its gap test.
    profile: Option<String>,
    /// The entry that takes the state `finding`.
    entry: Option<String>,
    /// The only facet of that entry which does.
    facet: Option<String>,
}

pub(super) fn add_findings(path: &Path, registry: &mut Registry) -> Result<()> {
    let file = TomlFile::open(path)?;
    for row in file.parse::<File>()?.finding {
        let place = file.place(row.id.span().start);
        let id = row.id.into_inner();
        let fault = if registry.findings.contains_key(&id) {
            Some("is listed twice")
        } else if row.summary.trim().is_empty() {
            Some("has no summary")
        } else {
            (row.entry.is_none() && row.facet.is_some()).then_some("has a facet and no entry")
        };
        if let Some(fault) = fault {
            return Err(place.error(format!("the finding {id} {fault}")));
        }
        let finding = Finding {
            state: row.state,
            summary: row.summary.trim().replace("\r\n", "\n"),
            area: row.area,
            profile: row.profile,
            about: row.entry.map(|id| Target::new(id, row.facet.as_deref())),
        };
        registry.findings.insert(id, finding);
    }
    Ok(())
}
