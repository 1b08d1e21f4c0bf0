//! The files that the hooks write, one for each process.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Build;
use super::subject::Subject;
use crate::error::{AtPath, Result};
use crate::files;
use crate::format::{Target, TestId};
use crate::identity::Identity;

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
    exe: Option<PathBuf>,
    stamp: Option<String>,
    fingerprint: Option<String>,
    #[serde(rename = "cargo-bin")]
    cargo_bin: Option<String>,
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
    StandIn,
    /// A use in a replay, by the request with this number or, for 0, by the process.
    Used {
        #[serde(flatten)]
        entry: Named,
        request: u64,
        /// Nanoseconds since 1970.
        at: u64,
    },
    Answered {
        request: u64,
        ok: bool,
        /// From a router: the status, an empty body of the same shape, and two headers.
        answer: Option<String>,
    },
    Exit {
        status: i32,
    },
    Panicked,
    Crashed,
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
    #[serde(default)]
    pub(super) hooked: bool,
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
    fn is_at(&self, subject: &Subject) -> bool {
        self.exe.as_ref().is_some_and(|exe| subject.is_at(exe))
    }

    /// Whether this is a subject, wherever a test put it, or a declared reporter.
    pub fn gives_credit(&self, build: &Build<'_>) -> bool {
        match &self.reporter {
            Some(name) => build.workspace.config.reporters.contains(name),
            None => build.subjects.iter().any(|subject| self.is(subject)),
        }
    }

    fn is(&self, subject: &Subject) -> bool {
        let identity = self.fingerprint.clone().map(|fingerprint| Identity {
            fingerprint,
            cargo_bin: self.cargo_bin.clone(),
        });
        match identity {
            Some(own) => own.is_subject(&subject.fingerprint, &subject.name) || self.is_at(subject),
            None => self.is_at(subject) || self.has_name_and_size_of(subject) == Some(true),
        }
    }

    /// Whether a Rust probe wrote this with no fingerprint, and so reports no uses or endings.
    pub(super) fn is_outdated(&self) -> bool {
        self.reporter.is_none() && self.fingerprint.is_none()
    }

    fn has_name_and_size_of(&self, subject: &Subject) -> Option<bool> {
        let (size, _) = self.stamp.as_ref()?.split_once('@')?;
        let is_same_size = size.parse() == Ok(subject.path.metadata().ok()?.len());
        Some(is_same_size && self.exe.as_ref()?.file_name() == subject.path.file_name())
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
