//! Where a command's evidence comes from: the files that it names, or the last run.

use std::path::{Path, PathBuf};

use crate::error::{Error, Exit, Result};
use crate::format::{Evidence, Ledger, Loaded, load};
use crate::guard::{Assessment, Level, Standard, assess};
use crate::policy::Workspace;
use crate::render::escape::terminal;
use crate::suite::LastRun;

const PLAIN_RUN: &str = "The last run was a plain nextest run, which proves nothing by itself, so \
    the level is `reached`.";

pub(super) struct Source {
    pub(super) loaded: Loaded,
    pub(super) standard: Standard,
    notes: Vec<String>,
}

impl Source {
    /// For commands that only show a ledger.
    pub(super) fn open(file: &Option<PathBuf>, exemptions: Option<&Path>) -> Result<Self> {
        Self::read(Workspace::find()?, file.as_slice(), None, exemptions, false)
    }

    /// `as_guard` builds, so that an edit since the last run cannot pass on that run's evidence.
    pub(super) fn read(
        workspace: Option<Workspace>,
        files: &[PathBuf],
        level: Option<Level>,
        exemptions: Option<&Path>,
        as_guard: bool,
    ) -> Result<Self> {
        let asked = level.unwrap_or(Level::Proven);
        let mut standard = Standard::of(workspace.as_ref(), asked, exemptions)?;
        let (loaded, is_plain) = match &workspace {
            _ if !files.is_empty() => (load(files)?, false),
            Some(workspace) => {
                let mut last = LastRun::find(workspace)?;
                if as_guard {
                    last.check_source(workspace)?;
                }
                let (evidence, flaws) = (Evidence::Recorded(last.ledger), last.flaws);
                (Loaded { evidence, flaws }, last.marker.is_plain)
            }
            None => {
                let advice = "name a ledger file, or run this inside a Cargo workspace";
                return Err(Error::Incomplete(format!("no evidence at all: {advice}")));
            }
        };
        let is_lowered = is_plain && level.is_none();
        if is_lowered {
            standard.level = Level::Reached;
        }
        Ok(Self {
            loaded,
            standard,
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
