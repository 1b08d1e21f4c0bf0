//! How nextest starts a test binary, so that we can start it the same way at a tenth of the cost.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Result};
use crate::files;
use crate::format::Shard;
use crate::render::filterset;
use crate::suite::Build;

static OWN_EXE: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::current_exe().ok());

/// Must come before the build, which may replace the running file with an equivalent one.
pub fn remember_own_exe() {
    LazyLock::force(&OWN_EXE);
}

#[derive(Serialize, Deserialize)]
pub(super) struct Launch {
    argv: Vec<String>,
    directory: PathBuf,
    environment: Vec<(String, String)>,
}

/// What nextest runs in place of a test. It prints, since the environment may hold secrets.
pub fn print_launch(argv: Vec<String>) -> Result<()> {
    let variables = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let launch = Launch {
        argv,
        directory: env::current_dir().at(".")?,
        environment: variables.collect(),
    };
    files::print(&serde_json::to_string(&launch).at(Path::new("."))?)
}

impl Launch {
    /// Asks nextest to run `test` under a tracer, which is this program.
    pub(super) fn capture(build: &Build<'_>, test: &str) -> Option<Self> {
        let tracer = shell_words::join([OWN_EXE.as_ref()?.to_str()?, "print-launch", "--"]);
        let mut nextest = nextest_for(build, test);
        let output = nextest.args(["--tracer", &tracer]).output().ok()?;
        serde_json::from_slice(&output.stdout).ok()
    }

    /// The command for another test of the same binary.
    pub(super) fn command(&self, test: &str, slot: usize) -> Option<Command> {
        let (binary, name) = test.split_once(' ')?;
        let mut argv = self.argv.clone();
        let exact = argv.iter().rposition(|argument| argument == "--exact")?;
        name.clone_into(argv.get_mut(exact + 1)?);

        let mut command = crate::process::command(&argv[0]);
        command.args(&argv[1..]).current_dir(&self.directory);
        command
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null());
        let (_, run) = self
            .environment
            .iter()
            .find(|(name, _)| name == "NEXTEST_RUN_ID")?;
        command.env("NEXTEST_ATTEMPT_ID", format!("{run}:{binary}${name}"));
        command.env("NEXTEST_TEST_NAME", name);
        command.env("NEXTEST_TEST_GLOBAL_SLOT", slot.to_string());
        Some(command)
    }
}

/// Runs one test, once. Only `--retries` on the command line beats per-test overrides.
pub(super) fn nextest_for(build: &Build<'_>, test: &str) -> Command {
    let shard = Shard {
        partition: None,
        filter: Some(filterset([test])),
    };
    let mut nextest = build.nextest("run", &shard);
    nextest.args([
        "--retries=0",
        "--run-ignored=all",
        "--ignore-default-filter",
    ]);
    nextest
}
