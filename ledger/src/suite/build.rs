//! The built test binaries and the subject. Once built, nextest is told to reuse them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use nextest_metadata::{
    BinaryListSummary, NextestExitCode, RustNonTestBinaryKind, TestListSummary,
};
use tempfile::TempDir;

use super::nextest_config::NextestConfig;
use super::stamps::{Stamps, stamp, verify};
use crate::error::{AtPath, Error, Result};
use crate::format::{Registry, Shard, TestId, read_entries};
use crate::policy::Workspace;
use crate::{files, process};

const REGISTRY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Build<'a> {
    pub workspace: &'a Workspace,
    pub profile: String,
    pub nextest_config: NextestConfig,
    pub subject: PathBuf,
    /// Of the subject and the test binaries, or of the archive that holds them.
    pub stamps: Stamps,
    pub listing: TestListSummary,
    pub cargo_metadata: PathBuf,
    /// Private to this process, so that two runs at once share nothing.
    scratch: TempDir,
    reuse_args: Vec<OsString>,
}

impl<'a> Build<'a> {
    /// Builds the workspace, or unpacks `archive`.
    pub fn new(workspace: &'a Workspace, profile: &str, archive: Option<&Path>) -> Result<Self> {
        let subject_name = workspace.subject()?;
        let parent = workspace.ledger_dir();
        fs::create_dir_all(&parent).at(&parent)?;
        let scratch = TempDir::with_prefix_in("scratch-", &parent).at(&parent)?;
        let dir = scratch.path();
        require_nextest(workspace)?;
        let nextest_config = NextestConfig::read(&workspace.root)?;
        let config_file = dir.join("nextest.toml");
        let config = nextest_config.with_junit(profile, &dir.join("junit.xml"))?;
        files::write_text(&config_file, &config)?;

        let metadata_dir = dir.join("target/nextest");
        let binaries = match archive {
            Some(archive) => unpack(workspace, archive, dir)?,
            None => compile(workspace, &metadata_dir)?,
        };
        let subject = find_subject(&binaries, subject_name)?;
        let cargo_metadata = metadata_dir.join("cargo-metadata.json");
        let mut reuse = vec![
            ("--config-file", config_file),
            ("--profile", profile.into()),
            (
                "--binaries-metadata",
                metadata_dir.join("binaries-metadata.json"),
            ),
            ("--cargo-metadata", cargo_metadata.clone()),
        ];
        let test_binaries = binaries.rust_binaries.values();
        let mut stamped: Vec<PathBuf> = test_binaries
            .map(|b| b.binary_path.clone().into())
            .collect();
        stamped.push(subject.clone());
        if let Some(archive) = archive {
            reuse.push(("--target-dir-remap", dir.join("target")));
            reuse.push(("--workspace-remap", workspace.root.clone()));
            stamped = vec![archive.to_owned()];
        }
        let pairs = reuse
            .into_iter()
            .map(|(flag, value)| [flag.into(), value.into()]);
        let reuse_args: Vec<OsString> = pairs.flatten().collect();
        let listing = list(nextest(workspace, "list").args(&reuse_args), dir)?;
        Ok(Self {
            workspace,
            profile: profile.to_owned(),
            nextest_config,
            subject,
            stamps: stamped
                .into_iter()
                .map(|path| (path.clone(), stamp(&path)))
                .collect(),
            listing,
            cargo_metadata,
            scratch,
            reuse_args,
        })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// A rebuild in mid-run would mix the evidence of two programs.
    pub fn verify_unchanged(&self) -> Result<()> {
        verify(&self.stamps)
    }

    /// Where [`Self::nextest`] runs leave their verdicts.
    pub fn junit(&self) -> PathBuf {
        self.scratch().join("junit.xml")
    }

    /// `cargo nextest SUBCOMMAND` on this build, for the tests of `shard`.
    pub fn nextest(&self, subcommand: &str, shard: &Shard) -> Command {
        let mut command = nextest(self.workspace, subcommand);
        command.args(&self.reuse_args);
        command.args(shard.partition.iter().map(|p| format!("--partition={p}")));
        command.args(shard.filter.iter().map(|f| format!("--filterset={f}")));
        command
    }

    pub fn tests(&self, shard: &Shard) -> Result<BTreeSet<TestId>> {
        if *shard == Shard::default() {
            return Ok(selected(&self.listing));
        }
        Ok(selected(&list(
            &mut self.nextest("list", shard),
            self.scratch(),
        )?))
    }

    /// Asks the subject for its entries. With `--help`, one that has no probe does no harm.
    pub fn registry(&self) -> Result<Registry> {
        let path = self.scratch().join("registry.jsonl");
        File::create(&path).at(&path)?;
        let mut subject = process::command(&self.subject);
        subject.arg("--help").env("COVERAGE_LEDGER_REGISTRY", &path);
        subject
            .current_dir(self.scratch())
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let status = process::run_contained(&mut subject, REGISTRY_TIMEOUT)?;
        let mut registry = read_entries(&path)?;
        let name = self.subject.display();
        if registry.entries.is_empty() {
            return Err(Error::Usage(format!(
                "the registry is empty: {name} declares no entry. It must call \
                 coverage_ledger_probe::parse() or declare(), and be built with debug assertions"
            )));
        }
        if !status.is_some_and(|status| status.success()) {
            let fault = "did not exit with 0, so its registry may be partial";
            return Err(Error::Usage(format!("`{name} --help` {fault}")));
        }
        self.workspace.complete(&mut registry)?;
        // An entry of a mistyped profile would be elsewhere in every run.
        let of_entries = registry.entries.values().map(|entry| &entry.profile);
        let of_findings = registry.findings.values().map(|finding| &finding.profile);
        for profile in of_entries.chain(of_findings).flatten() {
            self.nextest_config.require_profile(profile)?;
        }
        Ok(registry)
    }
}

fn cargo(workspace: &Workspace) -> Command {
    let mut command = process::command(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(&workspace.root).stdin(Stdio::null());
    command
}

fn nextest(workspace: &Workspace, subcommand: &str) -> Command {
    let mut command = cargo(workspace);
    command.args(["nextest", subcommand]);
    command
}

fn require_nextest(workspace: &Workspace) -> Result<()> {
    let version = nextest(workspace, "--version").output();
    if version.is_ok_and(|output| output.status.success()) {
        return Ok(());
    }
    Err(Error::Usage(
        "cargo-nextest is not installed. Install it with: cargo install cargo-nextest --locked"
            .into(),
    ))
}

/// Runs `command`, and keeps what it prints in `path`.
fn save_output(command: &mut Command, path: &Path) -> Result<()> {
    let status = process::run(command.stdout(File::create(path).at(path)?))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(NextestExitCode::BUILD_FAILED) => Err(Error::Build("the build failed".into())),
        Some(NextestExitCode::TEST_LIST_CREATION_FAILED) => Err(Error::Build(
            "a test binary failed to list its tests".into(),
        )),
        _ => Err(Error::Usage("nextest refused, for the reason above".into())),
    }
}

fn list(command: &mut Command, dir: &Path) -> Result<TestListSummary> {
    let path = dir.join("tests.json");
    save_output(command.args(["--message-format", "json"]), &path)?;
    files::read_json(&path)
}

fn list_binaries(command: &mut Command, path: &Path) -> Result<BinaryListSummary> {
    command.args(["--list-type", "binaries-only", "--message-format", "json"]);
    save_output(command, path)?;
    files::read_json(path)
}

/// Leaves the two metadata files where an archive has them.
fn compile(workspace: &Workspace, metadata_dir: &Path) -> Result<BinaryListSummary> {
    fs::create_dir_all(metadata_dir).at(metadata_dir)?;
    let binaries = list_binaries(
        nextest(workspace, "list").args(&workspace.config.cargo_args),
        &metadata_dir.join("binaries-metadata.json"),
    )?;
    let mut metadata = cargo(workspace);
    metadata.args(["metadata", "--format-version=1", "--all-features"]);
    // Unfiltered, Cargo would download the crates of every other platform.
    if let Some(platforms) = &binaries.rust_build_meta.platforms {
        metadata.args(["--filter-platform", &platforms.host.platform.triple]);
    }
    save_output(&mut metadata, &metadata_dir.join("cargo-metadata.json"))?;
    Ok(binaries)
}

fn unpack(workspace: &Workspace, archive: &Path, dir: &Path) -> Result<BinaryListSummary> {
    File::open(archive).at(archive)?;
    let mut list = nextest(workspace, "list");
    list.arg("--archive-file")
        .arg(archive)
        .arg("--extract-to")
        .arg(dir);
    list.arg("--workspace-remap").arg(&workspace.root);
    list_binaries(&mut list, &dir.join("binaries.json"))
}

fn find_subject(binaries: &BinaryListSummary, name: &str) -> Result<PathBuf> {
    let meta = &binaries.rust_build_meta;
    let mut built = meta.non_test_binaries.values().flatten();
    let found = built.find(|b| b.name == name && b.kind == RustNonTestBinaryKind::BIN_EXE);
    let found = found.ok_or_else(|| {
        Error::Incomplete(format!(
            "no evidence at all: the test build has no binary `{name}`. Cargo builds it only for \
             integration tests in its own package"
        ))
    })?;
    let path = meta.target_directory.join(&found.path);
    fs::canonicalize(&path).at(&path)
}

fn selected(listing: &TestListSummary) -> BTreeSet<TestId> {
    let tests = listing.rust_suites.iter().flat_map(|(binary, suite)| {
        let cases = suite.test_cases.iter();
        let matching = cases.filter(|(_, case)| case.filter_match.is_match());
        matching.map(move |(name, _)| format!("{binary} {name}"))
    });
    tests.collect()
}
