//! Finds the last run, whether `run` made it or plain `cargo nextest run` did.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::collect::{Collector, records_dir, records_of_run};
use super::junit::{Verdicts, read_verdicts};
use super::nextest_config::NextestConfig;
use super::records::{Records, read_records};
use super::stamps::{self, Stamps};
use super::{Build, Lock, Selection};
use crate::error::{AtPath, Error, Result};
use crate::format::{Evidence, Ledger, Shard, load};
use crate::policy::Workspace;
use crate::{files, process};

/// A file among a nextest run's records, which says that the run was a confined hollow run.
const HOLLOW_MARK: &str = "hollow";

/// Keeps a hollow run that nextest makes under `confine` from being taken for the last run.
pub fn mark_hollow_run(workspace: &Workspace, run_id: &str) -> Result<()> {
    let directory = records_of_run(workspace, run_id);
    let made = fs::create_dir_all(&directory);
    made.and_then(|()| fs::write(directory.join(HOLLOW_MARK), ""))
        .at(&directory)
}

/// Points at the last run's ledger. It describes this checkout's binaries, so it is never shared.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Marker {
    /// `None` while a run is under way, and after one that did not finish.
    pub ledger: Option<PathBuf>,
    pub is_plain: bool,
    pub archive: Option<PathBuf>,
    pub stamps: Stamps,
    /// See [`Workspace::policy`].
    pub policy: String,
}

impl Marker {
    fn path(workspace: &Workspace) -> PathBuf {
        workspace.ledger_dir().join("last-run.json")
    }

    /// Whether the run's binaries were built here, so that a build shows any change to the source.
    pub fn is_of_own_build(&self) -> bool {
        self.archive.is_none() && !self.stamps.is_empty()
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
        let mut reports = NextestConfig::read(&workspace.root)?.junit_reports();
        reports.retain(|(_, path)| modified(path) > saved_at);
        reports.sort_by_key(|(_, path)| Reverse(modified(path)));
        for (profile, report) in reports {
            let verdicts = read_verdicts(&report)?;
            let directory = records_of_run(workspace, &verdicts.run_id);
            let records = read_records(&directory)?;
            // A hollow run that somebody replayed by hand is no evidence.
            if !directory.join(HOLLOW_MARK).exists() && !records.iter().any(Records::fired) {
                return Self::from_plain_run(workspace, &profile, &report, &verdicts, &records);
            }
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

    fn from_plain_run(
        workspace: &'a Workspace,
        profile: &str,
        report: &Path,
        verdicts: &Verdicts,
        records: &[Records],
    ) -> Result<Self> {
        process::catch_interrupts();
        let selection = Selection {
            profile,
            archive: None,
            run_ignored: None,
        };
        let build = Build::new(workspace, selection)?;
        let subject = &build.subject;
        let writers = records.iter().map(|records| &records.writer);
        let stamps = writers.filter(|writer| writer.is_at(subject));
        let stamps = BTreeSet::from_iter(stamps.filter_map(|writer| writer.stamp.as_deref()));
        let is_gone = |then: &str| {
            stamps::stamp(&subject.path) != then && subject.build_with_stamp(then).is_none()
        };
        let is_other_subject =
            stamps.into_iter().any(is_gone) || modified(&subject.artifact) > modified(report);
        let suites = build.listing.rust_suites.iter();
        let ran = suites.filter(|(binary, _)| {
            let prefix = format!("{binary} ");
            verdicts.tests.keys().any(|test| test.starts_with(&prefix))
        });
        let mut binaries = ran.map(|(_, suite)| suite.binary.binary_path.as_std_path());
        let changed = binaries.find(|binary| modified(binary) > modified(report));
        let changed = is_other_subject.then_some(&*subject.path).or(changed);

        Ok(Self {
            flaws: Vec::from_iter(changed.map(|path| stamps::changed(path).to_string())),
            ledger: Collector::new(&build, &Shard::default())?.collect(verdicts, records),
            marker: Marker {
                ledger: Some(workspace.ledger_dir().join("plain-run.jsonl")),
                is_plain: true,
                archive: None,
                stamps: build.stamps.clone(),
                policy: workspace.policy()?,
            },
            build: Some(build),
        })
    }

    /// Builds, and adds a flaw if the source has moved on since the run.
    pub fn check_source(&mut self, workspace: &'a Workspace) -> Result<()> {
        if self.flaws.is_empty() && self.marker.is_of_own_build() {
            process::catch_interrupts();
            match self.take_build(workspace) {
                Err(Error::Incomplete(flaw)) => self.flaws.push(flaw),
                built => drop(built?),
            }
        }
        Ok(())
    }

    /// The binaries of this run. It builds, so that an edit since the run is not overlooked.
    pub fn take_build(&mut self, workspace: &'a Workspace) -> Result<Build<'a>> {
        if self.marker.stamps.is_empty() {
            return Err(Error::Incomplete(
                "the last ledger was not recorded here".into(),
            ));
        }
        let build = match self.build.take() {
            Some(build) => build,
            None => {
                let selection = Selection {
                    profile: &self.ledger.profile,
                    archive: self.marker.archive.as_deref(),
                    run_ignored: None,
                };
                Build::new(workspace, selection)?
            }
        };
        stamps::verify(&self.marker.stamps)?;
        match build
            .stamps
            .keys()
            .find(|path| !self.marker.stamps.contains_key(*path))
        {
            Some(path) => Err(stamps::changed(path)),
            None => Ok(build),
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
}

fn no_run(workspace: &Workspace) -> Error {
    let mut message = format!(
        "no evidence at all: start with `{} run`",
        workspace.command()
    );
    if fs::read_dir(records_dir(workspace)).is_ok_and(|mut runs| runs.next().is_some()) {
        message += ". A plain nextest run counts too, once .config/nextest.toml has it keep its \
                    verdicts: [profile.default.junit] path = \"junit.xml\"";
    }
    Error::Incomplete(message)
}
