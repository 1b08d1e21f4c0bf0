//! What is to be guarded: the subject's entries, and the auditors' sentences and findings.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::Target;
use crate::error::Result;
use crate::files;

/// The facet of a flag that a test gives several times. It stands beside the flag as a whole.
const REPEATED: &str = "repeated";
const MAX_HELP_CHARS: usize = 300;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Whether it showed only while the tests ran, so that another shard may lack it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub discovered: bool,
    /// Why it must not be hollowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never_hollow: Option<String>,
    /// Whether `refusing` names it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub refusing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentence: Option<Sentence>,
}

/// A line of the source. The file is named from the workspace's root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The first paragraph of a help text, on one line.
pub fn summary(help: &str) -> Option<String> {
    let lines = help.trim().lines().take_while(|it| !it.trim().is_empty());
    let text = Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ");
    (!text.is_empty()).then(|| format!("{text:.MAX_HELP_CHARS$}"))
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<Holds>,
}

/// How a duty is kept only in part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holds {
    /// The program passes on what others wrote, sound or not.
    Relayed,
    /// It is off by default.
    OptIn,
}

impl fmt::Display for Holds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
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
    /// It is named, and does nothing.
    Absent,
    /// It does the least that earns its name.
    Minimal,
    /// It works in some cases only.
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

fn is_repeated(entry: &str, facet: &str) -> bool {
    facet == REPEATED && kind_of(entry) == "flag"
}

impl Declared {
    pub fn targets<'a>(&'a self, entry: &'a str) -> impl Iterator<Item = Target> + 'a {
        let whole = self.is_whole(entry).then_some(None);
        let facets = self.facets.iter().map(|facet| Some(facet.as_str()));
        (whole.into_iter().chain(facets)).map(move |facet| Target::new(entry, facet))
    }

    /// Its help text or, for a promise or requirement, its sentence.
    pub fn description(&self) -> Option<&str> {
        let sentence = self.sentence.as_ref().map(|it| &*it.text);
        self.help.as_deref().or(sentence)
    }

    /// Whether the entry as a whole is a target.
    pub fn is_whole(&self, entry: &str) -> bool {
        self.facets.iter().all(|facet| is_repeated(entry, facet))
    }

    /// What every shard of a run knows of the entry, whichever tests it has.
    pub(super) fn settled(&self, entry: &str) -> Option<Self> {
        let mut settled = self.clone();
        settled.facets.retain(|facet| !is_repeated(entry, facet));
        (!self.discovered).then_some(settled)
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
    /// Repeats of an entry pool their facets, and keep the same details in whatever order they come.
    pub fn add(&mut self, id: String, new: Declared) {
        fn least<T: Ord>(kept: &mut Option<T>, new: Option<T>) {
            *kept = kept.take().into_iter().chain(new).min();
        }
        match self.entries.entry(id) {
            Entry::Vacant(slot) => _ = slot.insert(new),
            Entry::Occupied(slot) => {
                let kept = slot.into_mut();
                kept.facets.extend(new.facets);
                kept.discovered &= new.discovered;
                least(&mut kept.profile, new.profile);
                least(&mut kept.area, new.area);
                least(&mut kept.help, new.help);
                least(&mut kept.location, new.location);
            }
        }
    }

    /// The entry with this id or, if there is none, those that it matches as a glob.
    pub fn matching<'a>(&'a self, pattern: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let exact = self.entries.get_key_value(pattern).map(|(id, _)| id);
        let glob = exact.is_none().then(|| WildMatch::new(pattern));
        let others = glob
            .into_iter()
            .flat_map(|glob| self.entries.keys().filter(move |id| glob.matches(id)));
        exact.into_iter().chain(others).map(String::as_str)
    }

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

/// Reads one `{"kind":…,"name":…}` a line.
pub fn read_entries(path: &Path) -> Result<Registry> {
    let mut registry = Registry::default();
    add_entries(path, &mut registry, &|_| false).map(|()| registry)
}

/// A global flag for which `is_per_command` holds gets a facet for each command that accepts it.
pub fn add_entries(
    path: &Path,
    registry: &mut Registry,
    is_per_command: &dyn Fn(&str) -> bool,
) -> Result<()> {
    #[derive(Deserialize)]
    struct Line {
        kind: String,
        name: String,
        #[serde(default)]
        facets: BTreeSet<String>,
        #[serde(default)]
        commands: Vec<String>,
        profile: Option<String>,
        area: Option<String>,
        help: Option<String>,
        location: Option<Location>,
    }

    files::for_each_line(path, |text| {
        let mut line: Line = files::parse_line(text)?;
        check_id(&line.kind, &line.name)?;
        let id = format!("{}:{}", line.kind, line.name);
        if is_per_command(&id) {
            line.facets.extend(line.commands);
        }
        let declared = Declared {
            facets: line.facets,
            profile: line.profile,
            area: line.area,
            help: line.help.as_deref().and_then(summary),
            location: line.location,
            ..Declared::default()
        };
        registry.add(id, declared);
        Ok(())
    })
}
