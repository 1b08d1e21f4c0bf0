//! A directory of one test's own, and the real binary run inside it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use assert_cmd::assert::{Assert, OutputAssertExt};
use predicates::str::contains;
use serde_json::Value;
use tempfile::TempDir;

pub struct Project {
    directory: TempDir,
    variables: Vec<(String, String)>,
}

fn package_dir() -> PathBuf {
    env::var("CARGO_MANIFEST_DIR").unwrap().into()
}

pub fn binary() -> PathBuf {
    env::var("CARGO_BIN_EXE_coverage-ledger").unwrap().into()
}

/// Shared by all copies of the fixtures, so that each is built once.
pub fn fixture_target_dir() -> PathBuf {
    package_dir().with_file_name("target/ledger-fixtures")
}

/// Keeps modification times, by which Cargo sees that a copy is already built.
fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for child in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let copy = to.join(child.file_name());
        if child.path().is_file() {
            fs::copy(child.path(), &copy).unwrap();
            let modified = child.metadata().unwrap().modified().unwrap();
            fs::File::open(copy)
                .unwrap()
                .set_modified(modified)
                .unwrap();
        } else if child.file_name() != "target" {
            copy_tree(&child.path(), &copy);
        }
    }
}

impl Project {
    /// Outside any workspace.
    pub fn empty() -> Self {
        Self {
            directory: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
    }

    /// Outside any workspace, with the three shards of a run of `healthy`, and `whole.jsonl`.
    pub fn with_samples() -> Self {
        let project = Self::empty();
        copy_tree(
            &package_dir().join("tests/samples/v1"),
            project.directory.path(),
        );
        project
            .run("merge 1.jsonl 2.jsonl 3.jsonl -o whole.jsonl")
            .success();
        project
    }

    pub fn fixture(name: &str) -> Self {
        let project = Self::empty();
        copy_tree(
            &package_dir().join("tests/fixtures").join(name),
            project.directory.path(),
        );
        let probe = package_dir().join("probe");
        let manifest = project.read("Cargo.toml");
        project.write(
            "Cargo.toml",
            manifest.replace("../../../probe", probe.to_str().unwrap()),
        );
        fs::copy(
            package_dir().join("../Cargo.lock"),
            project.path("Cargo.lock"),
        )
        .unwrap();
        project
    }

    /// A copy of `healthy` under another name, whose source a test may change.
    pub fn editable(name: &str) -> Self {
        let project = Self::fixture("healthy");
        project.edit("Cargo.toml", "healthy", name);
        project.edit("tests/e2e.rs", "healthy", name);
        // An earlier run of the test built an edited source under this name.
        project.write("src/main.rs", project.read("src/main.rs"));
        project
    }

    /// Turns the proof of the flag in a sample ledger into a pass, in a copy of `whole.jsonl`.
    pub fn write_with_dead_flag(&self, file: &str) {
        let proof = r#"--shout","by":"healthy::e2e shouts","outcome":"#;
        self.write(file, self.read("whole.jsonl"));
        self.edit(
            file,
            &format!(r#"{proof}"noticed","how":"failure""#),
            &format!(r#"{proof}"passed""#),
        );
    }

    /// Adds lines to the body of a ledger.
    pub fn add_records(&self, file: &str, records: impl IntoIterator<Item = Value>) {
        let lines: String = records.into_iter().map(|it| format!("{it}\n")).collect();
        self.edit(
            file,
            "{\"record\":\"end\"",
            &(lines + "{\"record\":\"end\""),
        );
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.directory.path().join(file)
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(file), contents).unwrap();
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert!(text.contains(from), "{file} does not hold {from}");
        self.write(file, text.replace(from, to));
    }

    /// Adds a line to the ledger's configuration, which ends each fixture's manifest.
    pub fn configure(&self, line: &str) {
        self.write("Cargo.toml", self.read("Cargo.toml") + line + "\n");
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars() {
            // The ledger that guards this one has set them for its own build.
            let is_of_build = name == "RUSTC_WRAPPER" || name == "CARGO_BUILD_BUILD_DIR";
            if name.starts_with("NEXTEST") || name.starts_with("COVERAGE_LEDGER_") || is_of_build {
                command.env_remove(name);
            }
        }
        command
            .args(shell_words::split(line).unwrap())
            .current_dir(self.directory.path());
        command
            .env("CARGO_TARGET_DIR", fixture_target_dir())
            .env("CARGO_NET_OFFLINE", "true");
        command
            .env("RUST_BACKTRACE", "0")
            .env("CARGO_TERM_COLOR", "never");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        self.program(binary(), line)
    }

    pub fn run(&self, line: &str) -> Assert {
        self.command(line).assert()
    }

    pub fn cargo(&self, line: &str) -> Assert {
        self.program("cargo", line).assert()
    }

    pub fn stdout(&self, line: &str) -> String {
        String::from_utf8(self.command(line).output().unwrap().stdout).unwrap()
    }

    /// Runs and proves the tests that match, and gives the report.
    pub fn run_only(&self, filter: &str) -> Report {
        self.run(&format!("run -E '{filter}'"))
            .stderr(contains("Wrote"));
        self.check("")
    }

    /// Commits these paths, in a repository that it starts if there is none.
    pub fn commit(&self, paths: &str) {
        let who = "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false";
        for line in [
            "init -q".into(),
            format!("add {paths}"),
            format!("{who} commit -qm t"),
        ] {
            self.program("git", &line).assert().success();
        }
    }

    /// Lets replays write in the directory `notes`, where a fixture's tests say what they did.
    pub fn with_notes(self) -> Self {
        fs::create_dir(self.path("notes")).unwrap();
        self.configure("confine.write = ['notes']");
        self
    }

    pub fn check(&self, arguments: &str) -> Report {
        let text = self.stdout(&format!("check --format json {arguments}"));
        Report(serde_json::from_str(&text).unwrap())
    }
}

pub struct Report(pub Value);

impl Report {
    fn entries(&self) -> impl Iterator<Item = &Value> {
        self.0["entries"].as_array().unwrap().iter()
    }

    pub fn entry(&self, id: &str) -> &Value {
        let found = self.entries().find(|entry| entry["id"] == id);
        found.unwrap_or_else(|| panic!("no {id} in {:#}", self.0))
    }

    pub fn states(&self) -> Vec<(&str, &str)> {
        let pairs = self
            .entries()
            .map(|entry| (entry["id"].as_str(), entry["state"].as_str()));
        pairs
            .map(|(id, state)| (id.unwrap(), state.unwrap()))
            .collect()
    }

    #[track_caller]
    pub fn assert(&self, id: &str, state: &str, reason: &str) {
        let entry = self.entry(id);
        assert_eq!(entry["state"], state, "{entry:#}");
        assert!(
            entry["reason"].as_str().unwrap().contains(reason),
            "{entry:#}"
        );
    }
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Whether some process holds a lock on the file. A replay's process ids mean nothing outside it.
pub fn is_locked(path: &Path) -> bool {
    fs::File::open(path).is_ok_and(|file| file.try_lock().is_err())
}
