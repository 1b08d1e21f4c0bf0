//! The files that the probe writes, one for each process.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Build;
use crate::error::{AtPath, Result};
use crate::files;
use crate::format::{Target, TestId};

const VERSION: u32 = 1;

pub struct Records {
    pub writer: Writer,
    pub events: Vec<Event>,
}

/// The first line of a record file.
#[derive(Deserialize)]
pub struct Writer {
    probe: u32,
    pub test: TestId,
    pub attempt: usize,
    pub pid: Option<i32>,
    pub exe: Option<PathBuf>,
    pub stamp: Option<String>,
    /// The name of a program that reports without being the subject.
    reporter: Option<String>,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Exercised(Named),
    Refused(Named),
    Set(Named),
    Default(Named),
    Fired(Named),
    Unhollowable,
    Panicked,
    Setup,
    SetupDone,
    Claim {
        id: String,
        site: String,
    },
    Gap {
        id: String,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize, PartialEq, Eq)]
pub struct Named {
    kind: String,
    name: String,
    facet: Option<String>,
}

impl Named {
    pub fn target(&self) -> Target {
        Target::new(
            format!("{}:{}", self.kind, self.name),
            self.facet.as_deref(),
        )
    }
}

impl Records {
    pub fn fired(&self) -> bool {
        self.events
            .iter()
            .any(|event| matches!(event, Event::Fired(_)))
    }
}

impl Writer {
    pub fn is_at(&self, path: &Path) -> bool {
        let exe = self.exe.as_ref();
        exe.is_some_and(|exe| exe == path || exe.canonicalize().is_ok_and(|exe| exe == path))
    }

    /// Whether this is the subject, a test's copy of it, or a declared reporter.
    pub fn gives_credit(&self, build: &Build<'_>) -> bool {
        let is_copy = || {
            let size = self
                .stamp
                .as_ref()?
                .split_once('@')?
                .0
                .parse::<u64>()
                .ok()?;
            let same_name = self.exe.as_ref()?.file_name() == build.subject.file_name();
            Some(same_name && size == build.subject.metadata().ok()?.len())
        };
        match &self.reporter {
            Some(name) => build.workspace.config.reporters.contains(name),
            None => self.is_at(&build.subject) || is_copy() == Some(true),
        }
    }
}

/// The record files of one run's directory, or of each run in `directory`. It need not exist.
pub fn read_records(directory: &Path) -> Result<Vec<Records>> {
    let mut all = Vec::new();
    if !fs::exists(directory).at(directory)? {
        return Ok(all);
    }
    for child in fs::read_dir(directory).at(directory)? {
        let path = child.at(directory)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("run-") {
            all.extend(read_records(&path)?);
        } else if name.ends_with(".jsonl") {
            all.extend(read_file(&path)?);
        }
    }
    Ok(all)
}

/// `None` for a process that was killed before its first line.
fn read_file(path: &Path) -> Result<Option<Records>> {
    let mut records: Option<Records> = None;
    files::for_each_line(path, |line| {
        if let Some(records) = &mut records {
            records.events.push(files::parse_line(line)?);
            return Ok(());
        }
        let writer: Writer = files::parse_line(line)?;
        if writer.probe != VERSION {
            let version = writer.probe;
            return Err(format!(
                "the probe writes version {version}: upgrade coverage-ledger"
            ));
        }
        let events = Vec::new();
        records = Some(Records { writer, events });
        Ok(())
    })?;
    Ok(records)
}
