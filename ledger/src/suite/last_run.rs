//! Finds the last run, whether `run` made it or plain `cargo nextest run` did.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::baseline::keep_if_whole;
use super::junit::read_verdicts;
use super::nextest_config::NextestConfig;
use super::stamps::{self, Stamps};
use super::{Build, Lock, Recorder, Selection};
use crate::error::{AtPath, Error, Result};
use crate::format::{Evidence, Ledger, load};
use crate::policy::Workspace;
use crate::{files, process};

/// Points at the last run's ledger. It describes this checkout's binaries, so it is never shared.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Marker {
    /// `None` while a run is under way, and after one that did not finish.
    pub ledger: Option<PathBuf>,
    pub is_plain: bool,
    pub archive: Option<PathBuf>,
    #[serde(default)]
    pub cargo_flags: Vec<String>,
    pub stamps: Stamps,
    /// See [`Workspace::policy`].
    pub policy: String,
}

impl Marker {
    fn path(workspace: &Workspace) -> PathBuf {
        workspace.ledger_dir().join("last-run.json")
    }

    /// `workspace`, to be built as its last run built it.
    pub fn restore(workspace: Workspace) -> Result<Workspace> {
        let marker: Self = files::read_json(&Self::path(&workspace)).unwrap_or_default();
        workspace.with_cargo_flags(marker.cargo_flags)
    }

    /// Whether the run's binaries were built here, so that a build shows any change to the source.
    pub fn is_of_own_build(&self) -> bool {
        self.archive.is_none() && !self.stamps.is_empty()
    }

    /// For a run of `build` whose ledger goes to `path`.
    pub fn of(build: &Build<'_>, path: &Path) -> Result<Self> {
        Ok(Self {
            ledger: Some(std::path::absolute(path).at(path)?),
            is_plain: false,
            archive: build.archive.clone(),
            cargo_flags: build.workspace.cargo_flags.clone(),
            stamps: build.stamps.clone(),
            policy: build.workspace.policy()?,
        })
    }

    /// Writes the run's ledger, and makes it the last run.
    pub fn publish(&self, workspace: &Workspace, ledger: &Ledger) -> Result<()> {
        if let Some(path) = &self.ledger {
            files::write_with(path, |out| ledger.write(out))?;
            keep_if_whole(workspace, ledger, path)?;
        }
        self.save(workspace)
    }

    pub fn save(&self, workspace: &Workspace) -> Result<()> {
        files::write_json(&Self::path(workspace), self)
    }
}

pub struct LastRun<'a> {
    pub ledger: Ledger,
    pub flaws: Vec<String>,
    pub marker: Marker,
    /// Present if finding the run took a build.
    build: Option<Build<'a>>,
}

impl<'a> LastRun<'a> {
    /// The lock keeps a run that is under way from being taken for one that did not finish.
    pub fn find(workspace: &'a Workspace, _lock: &Lock) -> Result<Self> {
        let (marker_path, default_ledger) = (Marker::path(workspace), workspace.default_ledger());
        let saved_at = modified(&marker_path).max(modified(&default_ledger));
        let reports = NextestConfig::read(&workspace.root)?.junit_reports();
        let newest = reports.into_iter().max_by_key(|(_, path)| modified(path));
        if let Some((profile, report)) = newest.filter(|(_, path)| modified(path) > saved_at) {
            return Self::from_plain_run(workspace, &profile, &report);
        }
        if saved_at.is_none() {
            return Err(no_run(workspace));
        }

        let mut marker: Marker = files::read_json(&marker_path).unwrap_or_default();
        let is_replaced = modified(&default_ledger) > modified(&marker_path);
        if is_replaced && marker.ledger.as_ref() != Some(&default_ledger) {
            marker = Marker {
                ledger: Some(default_ledger),
                ..Marker::default()
            };
        }
        Self::from_marker(workspace, marker)
    }

    fn from_marker(workspace: &Workspace, marker: Marker) -> Result<Self> {
        let path = match &marker.ledger {
            Some(path) if path.is_file() => path,
            Some(path) => {
                let path = path.display();
                return Err(Error::Incomplete(format!(
                    "no evidence at all: {path} is gone"
                )));
            }
            None => return Err(Error::Incomplete("the last run did not finish".into())),
        };
        let loaded = load(&[path])?;
        let Evidence::Recorded(ledger) = loaded.evidence else {
            let path = path.display();
            return Err(Error::Incomplete(format!("{path} holds no recorded run")));
        };
        let mut flaws = loaded.flaws;
        flaws.extend(
            stamps::verify(&marker.stamps)
                .err()
                .map(|error| error.to_string()),
        );
        if !marker.stamps.is_empty() && marker.policy != workspace.policy()? {
            let what = "the ledger's configuration, sentences or findings";
            flaws.push(format!(
                "{what} have changed since the run: run the tests again"
            ));
        }
        Ok(Self {
            ledger,
            flaws,
            marker,
            build: None,
        })
    }

    /// A plain build has no hooks, so its tests are run again in the ledger's.
    fn from_plain_run(workspace: &'a Workspace, profile: &str, report: &Path) -> Result<Self> {
        process::catch_interrupts();
        eprintln!("{:>12} the tests of the last nextest run", "Recording");
        let build = Build::new(workspace, Selection::of(profile, None))?;
        let (verdicts, mut recorder) = (read_verdicts(report)?, Recorder::new(&build)?);
        let marker = Marker {
            is_plain: true,
            ..Marker::of(&build, &workspace.ledger_dir().join("plain-run.jsonl"))?
        };
        let mut ledger = recorder.blank()?;
        let all = ledger.tests.clone();
        let ran = BTreeSet::from_iter(verdicts.by_listed_name(&all).into_keys());
        recorder.add(&mut ledger, &ran)?;
        marker.publish(workspace, &ledger)?;
        Ok(Self {
            ledger,
            flaws: Vec::new(),
            marker,
            build: Some(build),
        })
    }

    /// Builds, and adds a flaw if the source has moved on since the run.
    pub fn check_source(&mut self, workspace: &'a Workspace) -> Result<()> {
        if self.flaws.is_empty() && self.marker.is_of_own_build() {
            process::catch_interrupts();
            self.build(workspace)?;
        }
        Ok(())
    }

    /// Builds as this run did, and adds a flaw unless the binaries are still those of the run.
    pub fn build(&mut self, workspace: &'a Workspace) -> Result<Build<'a>> {
        let build = match self.build.take() {
            Some(build) => build,
            None => {
                let selection = Selection::of(&self.ledger.profile, self.marker.archive.as_deref());
                Build::new(workspace, selection)?
            }
        };
        let mut paths = build.stamps.keys();
        let added = paths.find(|path| !self.marker.stamps.contains_key(*path));
        let changed = stamps::verify(&self.marker.stamps).err();
        let flaw = changed.or(added.map(|path| stamps::changed(path)));
        self.flaws.extend(flaw.map(|error| error.to_string()));
        Ok(build)
    }
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
}

fn no_run(workspace: &Workspace) -> Error {
    Error::Incomplete(format!(
        "no evidence at all: start with `{} run`. A plain nextest run counts too, once \
         .config/nextest.toml has it keep its verdicts: [profile.default.junit] path = \"junit.xml\"",
        workspace.command()
    ))
}
