//! Where a command's evidence comes from: the files that it names, or the last run.

use std::path::{Path, PathBuf};

use super::options::ManifestArgs;
use crate::error::{Error, Exit, Result};
use crate::format::{Evidence, Ledger, Loaded, load};
use crate::guard::{Assessment, Standard, assess};
use crate::policy::{Level, Workspace};
use crate::render::escape::terminal;
use crate::suite::{LastRun, Lock, Marker, revision_flaw};

const PLAIN_RUN: &str = "The last run was a plain nextest run, which proves nothing by itself, so \
    the level is `reached`.";

/// How a command wants its evidence read.
#[derive(Clone, Copy, Default)]
pub(super) struct Wanted<'a> {
    pub(super) level: Option<Level>,
    pub(super) exemptions: Option<&'a Path>,
    /// Whether to build, so that an edit since the last run cannot pass on that run's evidence.
    pub(super) checks_source: bool,
    /// Whether a ledger that was not recorded from these binaries must be of this revision.
    pub(super) checks_revision: bool,
}

pub(super) struct Source {
    pub(super) loaded: Loaded,
    pub(super) standard: Standard,
    /// Cargo's options in the last run.
    pub(super) cargo_flags: Vec<String>,
    notes: Vec<String>,
}

impl Source {
    /// For commands that only show a ledger.
    pub(super) fn open(
        manifest: &ManifestArgs,
        file: &Option<PathBuf>,
        exemptions: Option<&Path>,
    ) -> Result<Self> {
        let wanted = Wanted {
            exemptions,
            ..Wanted::default()
        };
        Self::read(manifest.find()?, file.as_slice(), wanted)
    }

    pub(super) fn read(
        workspace: Option<Workspace>,
        files: &[PathBuf],
        wanted: Wanted<'_>,
    ) -> Result<Self> {
        let Wanted {
            level, exemptions, ..
        } = wanted;
        let mut standard = Standard::of(workspace.as_ref(), level, exemptions)?;
        let (mut loaded, marker) = match &workspace {
            _ if !files.is_empty() => (load(files)?, Marker::default()),
            Some(workspace) => {
                let lock = Lock::take(workspace)?;
                let mut last = LastRun::find(workspace, &lock)?;
                if wanted.checks_source {
                    last.check_source(workspace)?;
                }
                let (evidence, flaws) = (Evidence::Recorded(last.ledger), last.flaws);
                (Loaded { evidence, flaws }, last.marker)
            }
            None => {
                let advice = "name a ledger file, or run this inside a Cargo workspace";
                return Err(Error::Incomplete(format!("no evidence at all: {advice}")));
            }
        };
        if let (Some(workspace), Evidence::Recorded(ledger)) = (&workspace, &loaded.evidence)
            && wanted.checks_revision
            && !marker.is_of_own_build()
        {
            loaded.flaws.extend(revision_flaw(workspace, ledger));
        }
        let is_lowered = marker.is_plain && level.is_none();
        if is_lowered {
            standard.levels = Level::Reached.into();
        }
        Ok(Self {
            loaded,
            standard,
            cargo_flags: marker.cargo_flags,
            notes: Vec::from_iter(is_lowered.then(|| PLAIN_RUN.to_owned())),
        })
    }

    pub(super) fn ledger(&self) -> Result<&Ledger> {
        self.loaded.recorded()
    }

    pub(super) fn assess(&self) -> Result<Assessment<'_>> {
        let mut assessment = assess(self.ledger()?, &self.loaded.flaws, &self.standard);
        assessment.notes.extend(self.notes.iter().cloned());
        Ok(assessment)
    }

    /// For commands that print no problems of their own.
    pub(super) fn assess_with_warnings(&self) -> Result<Assessment<'_>> {
        let assessment = self.assess()?;
        warn_of_faulty_run(&assessment, "");
        Ok(assessment)
    }
}

/// Says what makes the states doubtful: a failed test, or evidence that is missing.
pub(super) fn warn_of_faulty_run(assessment: &Assessment<'_>, prefix: &str) {
    let problems = assessment.problems.iter();
    for problem in problems.filter(|problem| problem.exit > Exit::GuardFailed) {
        eprintln!("warning: {prefix}{}", terminal(&problem.message));
    }
}

/// One recorded ledger, which must not be cut short.
pub(super) fn read_ledger(path: &Path) -> Result<Ledger> {
    load(&[path])?.sound()?.recorded().cloned()
}
