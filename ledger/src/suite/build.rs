//! The built test binaries and the subject. Once built, nextest is told to reuse them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use cargo_metadata::semver::Version;
use clap::ValueEnum;
use guppy::graph::PackageGraph;
use nextest_metadata::{
    BinaryListSummary, NextestExitCode, RustTestCaseSummary, TestCaseName, TestListSummary,
};
use tempfile::TempDir;

use super::nextest_config::NextestConfig;
use super::setup_scripts::{self, Directories, Scripts};
use super::stamps::{Stamps, stamp, verify};
use super::subject::Subject;
use crate::error::{AtPath, Error, Result};
use crate::format::{Shard, TestId};
use crate::inputs::Inputs;
use crate::instrument::Hooks;
use crate::policy::{RunIgnored, SCRATCH_PREFIX, Workspace};
use crate::{files, process};

/// The first nextest that gives a test all the variables that the hooks read.
const OLDEST_NEXTEST: Version = Version::new(0, 9, 130);
const INSTALL_NEXTEST: &str = "cargo install cargo-nextest --locked";

/// Which binaries and tests to use.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub profile: &'a str,
    pub archive: Option<&'a Path>,
    /// In place of what `cargo-args` says.
    pub run_ignored: Option<RunIgnored>,
    /// nextest's `-j`.
    pub test_threads: Option<&'a str>,
}

impl<'a> Selection<'a> {
    pub fn of(profile: &'a str, archive: Option<&'a Path>) -> Self {
        Self {
            profile,
            archive,
            run_ignored: None,
            test_threads: None,
        }
    }
}

pub struct Build<'a> {
    pub workspace: &'a Workspace,
    pub profile: String,
    pub nextest_config: NextestConfig,
    /// The main one first.
    pub subjects: Vec<Subject>,
    pub inputs: Inputs,
    /// Of the subject and the test binaries, or of the archive that holds them.
    pub stamps: Stamps,
    pub listing: TestListSummary,
    pub(super) archive: Option<PathBuf>,
    pub(super) cargo_metadata: PathBuf,
    /// Read from `cargo_metadata` when a filter first needs it.
    pub(super) graph: OnceLock<PackageGraph>,
    /// `None` for an archive, which is not built here.
    hooks: Option<Hooks>,
    test_threads: Option<String>,
    run_ignored: Option<RunIgnored>,
    scratch: TempDir,
    reuse_args: Vec<OsString>,
}

impl<'a> Build<'a> {
    /// Builds the workspace, or unpacks the archive.
    pub fn new(workspace: &'a Workspace, selection: Selection<'_>) -> Result<Self> {
        let Selection {
            profile, archive, ..
        } = selection;
        let wanted = workspace.subjects()?;
        let scratch = scratch(workspace)?;
        let dir = scratch.path();
        require_nextest(workspace)?;
        let nextest_config = NextestConfig::read(&workspace.root)?;
        let target = archive.map_or(workspace.build_dir(), |_| dir.join("target"));
        let directories = Directories {
            workspace: &workspace.root,
            target: &target,
            scratch: dir,
        };
        for scripts in [Scripts::All, Scripts::None, Scripts::Once] {
            let mut config = nextest_config.rewritten(profile, &dir.join("junit.xml"))?;
            match scripts {
                Scripts::All => {}
                Scripts::None => setup_scripts::remove(&mut config),
                Scripts::Once => setup_scripts::run_once(&mut config, &directories),
            }
            files::write_text(&config_path(dir, scripts), &config.to_string())?;
        }

        let metadata_dir = dir.join("target/nextest");
        let (binaries, hooks) = match archive {
            Some(archive) => (unpack(workspace, archive, dir)?, None),
            None => {
                let hooks = Hooks::prepare(workspace, dir)?;
                (compile(workspace, &hooks, &metadata_dir)?, Some(hooks))
            }
        };
        let subjects = wanted.into_iter().map(|it| Subject::find(&binaries, it));
        let subjects: Vec<Subject> = subjects
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        let inputs = Inputs::read(workspace, subjects.iter().map(|it| &*it.artifact))?;
        let cargo_metadata = metadata_dir.join("cargo-metadata.json");
        let mut reuse = vec![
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
        stamped.extend(subjects.iter().map(|it| it.artifact.clone()));
        if let Some(archive) = archive {
            reuse.push(("--target-dir-remap", dir.join("target")));
            reuse.push(("--workspace-remap", workspace.root.clone()));
            stamped = vec![archive.to_owned()];
        }
        let pairs = reuse
            .into_iter()
            .map(|(flag, value)| [flag.into(), value.into()]);
        let mut build = Self {
            workspace,
            profile: profile.to_owned(),
            nextest_config,
            subjects,
            inputs,
            stamps: stamped
                .into_iter()
                .map(|path| (path.clone(), stamp(&path)))
                .collect(),
            listing: TestListSummary::new(binaries.rust_build_meta),
            archive: archive.map(Path::to_owned),
            cargo_metadata,
            graph: OnceLock::new(),
            hooks,
            test_threads: selection.test_threads.map(str::to_owned),
            run_ignored: selection
                .run_ignored
                .or(workspace.config.cargo_args.run_ignored),
            scratch,
            reuse_args: pairs.flatten().collect(),
        };
        build.listing = list(
            &mut build.nextest("list", &Shard::default()),
            build.scratch(),
        )?;
        Ok(build)
    }

    /// A directory that no other run uses.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// A rebuild in mid-run would mix the evidence of two programs.
    pub fn verify_unchanged(&self) -> Result<()> {
        // Another build has taken the subject's place. Ours stays as it is unless the source changed.
        let is_replaced = |it: &Subject| stamp(&it.path) != stamp(&it.artifact);
        if let (Some(hooks), true) = (&self.hooks, self.subjects.iter().any(is_replaced)) {
            compile(self.workspace, hooks, &self.scratch().join("again"))?;
        }
        verify(&self.stamps)
    }

    /// Where [`Self::nextest`] runs leave their verdicts.
    pub fn junit(&self) -> PathBuf {
        self.scratch().join("junit.xml")
    }

    /// `cargo nextest SUBCOMMAND` on this build, for the tests of `shard`.
    pub fn nextest(&self, subcommand: &str, shard: &Shard) -> Command {
        let mut command = self.bare_nextest(subcommand, Scripts::All);
        let which = self.run_ignored.and_then(|it| it.to_possible_value());
        command.args(which.map(|it| format!("--run-ignored={}", it.get_name())));
        command.args(shard.partition.iter().map(|p| format!("--partition={p}")));
        command.args(shard.filter.iter().map(|f| format!("--filterset={f}")));
        command
    }

    /// The same, with no choice of tests.
    pub(super) fn bare_nextest(&self, subcommand: &str, scripts: Scripts) -> Command {
        let mut command = nextest(self.workspace, subcommand);
        command
            .arg("--config-file")
            .arg(config_path(self.scratch(), scripts));
        // A test that runs `cargo run` must get this build too.
        command.envs(self.hooks.iter().flat_map(|it| it.variables.clone()));
        command.envs(
            self.test_threads
                .iter()
                .map(|it| ("NEXTEST_TEST_THREADS", it)),
        );
        command.args(&self.reuse_args);
        command
    }

    pub(super) fn is_archived(&self) -> bool {
        self.hooks.is_none()
    }

    /// How many tests nextest runs at once.
    pub fn test_threads(&self) -> usize {
        (self.nextest_config).test_threads(&self.profile, self.test_threads.clone())
    }

    /// Whether the test has `#[ignore]`.
    pub fn is_ignored(&self, test: &str) -> bool {
        self.case(test).is_some_and(|case| case.ignored)
    }

    /// Whether the test is in these binaries, though the profile may leave it out.
    pub fn has_test(&self, test: &str) -> bool {
        self.case(test).is_some()
    }

    fn case(&self, test: &str) -> Option<&RustTestCaseSummary> {
        let (binary, name) = test.split_once(' ')?;
        let suite = self.listing.rust_suites.get(&binary.into())?;
        suite.test_cases.get(&TestCaseName::new(name))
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
}

/// Builds the tests, and packs them for shards.
pub fn archive(workspace: &Workspace, profile: &str, file: &Path) -> Result<()> {
    let scratch = scratch(workspace)?;
    require_nextest(workspace)?;
    let hooks = Hooks::prepare(workspace, scratch.path())?;
    let mut command = nextest(workspace, "archive");
    command
        .envs(hooks.variables.clone())
        .args(workspace.build_args()?);
    command
        .args(["--profile", profile, "--archive-file"])
        .arg(file);
    save_output(&mut command, &scratch.path().join("output")).map_err(|it| hooks.explain(it))
}

fn scratch(workspace: &Workspace) -> Result<TempDir> {
    let parent = workspace.ledger_dir();
    TempDir::with_prefix_in(SCRATCH_PREFIX, &parent).at(&parent)
}

fn config_path(scratch: &Path, scripts: Scripts) -> PathBuf {
    scratch.join(format!("nextest-{}.toml", scripts as u8))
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
    let output = nextest(workspace, "--version").output().ok();
    let output = output.filter(|output| output.status.success());
    let output = output.ok_or_else(|| {
        Error::Usage(format!(
            "cargo-nextest is not installed. Install it with: {INSTALL_NEXTEST}"
        ))
    })?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version = text
        .split_whitespace()
        .find_map(|word| Version::parse(word).ok());
    match version.filter(|version| *version < OLDEST_NEXTEST) {
        Some(version) => Err(Error::Usage(format!(
            "cargo-nextest is at {version}, and the ledger needs {OLDEST_NEXTEST} or newer. \
             Upgrade it with: {INSTALL_NEXTEST}"
        ))),
        None => Ok(()),
    }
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
fn compile(workspace: &Workspace, hooks: &Hooks, metadata_dir: &Path) -> Result<BinaryListSummary> {
    fs::create_dir_all(metadata_dir).at(metadata_dir)?;
    let mut list = nextest(workspace, "list");
    list.envs(hooks.variables.clone())
        .args(workspace.build_args()?);
    let binaries = list_binaries(&mut list, &metadata_dir.join("binaries-metadata.json"));
    let binaries = binaries.map_err(|error| hooks.explain(error))?;
    let mut metadata = cargo(workspace);
    metadata.envs(hooks.variables.clone());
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

fn selected(listing: &TestListSummary) -> BTreeSet<TestId> {
    let tests = listing.rust_suites.iter().flat_map(|(binary, suite)| {
        let cases = suite.test_cases.iter();
        let matching = cases.filter(|(_, case)| case.filter_match.is_match());
        matching.map(move |(name, _)| format!("{binary} {name}"))
    });
    tests.collect()
}
