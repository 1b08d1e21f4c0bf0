//! What is to be guarded: the subject's entries, and the auditors' sentences and findings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Target;
use crate::error::Result;
use crate::files;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registry {
    /// By `kind:name`.
    pub entries: BTreeMap<String, Declared>,
    /// By id.
    pub findings: BTreeMap<String, Finding>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Declared {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub facets: BTreeSet<String>,
    /// The only nextest profile whose tests can exercise it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area: Option<String>,
    /// Why it must not be hollowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never_hollow: Option<String>,
    /// Whether `refusing` names it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refusing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentence: Option<Sentence>,
}

/// A promise or requirement, which tests claim since it cannot be hollowed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentence {
    pub text: String,
    /// The entries that it is about.
    pub touches: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// Why it does not bind the subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inapplicable: Option<String>,
}

/// Something known not to work, backed by a gap test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub state: FindingState,
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area: Option<String>,
    /// The only nextest profile that runs its gap test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// What takes the state `finding`. A feature that is not declared at all has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingState {
    Absent,
    Minimal,
    Partial,
}

pub fn kind_of(entry: &str) -> &str {
    entry.split_once(':').map_or(entry, |(kind, _)| kind)
}

/// Refuses what would make `kind:name` ambiguous or empty.
pub(super) fn check_id(kind: &str, name: &str) -> Result<(), String> {
    if kind.is_empty() || kind.contains(':') || name.is_empty() {
        return Err("`kind` must be a word with no colon, and `name` must not be empty".into());
    }
    Ok(())
}

impl Declared {
    pub fn targets<'a>(&'a self, entry: &'a str) -> impl Iterator<Item = Target> + 'a {
        let whole = self.facets.is_empty().then_some(None);
        let facets = self.facets.iter().map(|facet| Some(facet.as_str()));
        facets
            .chain(whole)
            .map(move |facet| Target::new(entry, facet))
    }

    pub fn belongs_to(&self, profile: &str) -> bool {
        runs_under(self.profile.as_deref(), profile)
    }
}

impl Finding {
    pub fn belongs_to(&self, profile: &str) -> bool {
        runs_under(self.profile.as_deref(), profile)
    }
}

/// `full` runs every test, so nothing is ever elsewhere under it.
fn runs_under(own: Option<&str>, profile: &str) -> bool {
    profile == "full" || own.is_none_or(|own| own == profile)
}

impl Registry {
    /// Whether the entry exists to refuse, so that a test of a refusal proves it.
    pub fn is_refusing(&self, entry: &str) -> bool {
        kind_of(entry) == "rule" || self.entries.get(entry).is_some_and(|it| it.refusing)
    }

    /// Whether the entry exists, and so does the facet if one is named.
    pub fn knows(&self, target: &Target) -> bool {
        self.entries.get(&target.entry).is_some_and(|declared| {
            let facet = target.facet.as_ref();
            facet.is_none_or(|facet| declared.facets.contains(facet))
        })
    }
}

/// Reads one `{"kind":…,"name":…}` a line. Repeats of an entry pool their facets.
pub fn read_entries(path: &Path) -> Result<Registry> {
    #[derive(Deserialize)]
    struct Line {
        kind: String,
        name: String,
        #[serde(default)]
        facets: Vec<String>,
        profile: Option<String>,
        area: Option<String>,
    }

    let mut registry = Registry::default();
    files::for_each_line(path, |text| {
        let line: Line = files::parse_line(text)?;
        check_id(&line.kind, &line.name)?;
        let id = format!("{}:{}", line.kind, line.name);
        let declared = registry.entries.entry(id).or_default();
        declared.facets.extend(line.facets);
        declared.profile = line.profile.or(declared.profile.take());
        declared.area = line.area.or(declared.area.take());
        Ok(())
    })?;
    Ok(registry)
}
