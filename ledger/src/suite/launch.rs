//! How nextest starts a test binary, so that we can start it the same way at a tenth of the cost.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::Build;
use super::setup_scripts::Scripts;
use crate::confine::{Sandbox, Supervised};
use crate::error::{AtPath, Error, Result};
use crate::render::filterset;
use crate::{files, process};

/// How much of nextest's output an error repeats.
const LAST_LINES: usize = 20;

/// A test's command, with the directory and environment that nextest gives it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub(super) argv: Vec<String>,
    directory: PathBuf,
    pub environment: BTreeMap<String, String>,
}

/// What nextest runs in place of a test. The file is private, since the environment may hold secrets.
pub fn save_launch(path: &Path, argv: Vec<String>) -> Result<()> {
    let variables = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let launch = Launch {
        argv,
        directory: env::current_dir().at(".")?,
        environment: variables.collect(),
    };
    let file = io::BufWriter::new(File::create(path).at(path)?);
    serde_json::to_writer(file, &launch).at(path)
}

impl Launch {
    /// Asks nextest to run `test` under a tracer, which is this program. That runs its setup
    /// scripts, and not the test.
    pub(super) fn capture(build: &Build<'_>, test: &str, scripts: Scripts) -> Result<Self> {
        let new_file = || NamedTempFile::new_in(build.scratch()).at(build.scratch());
        let (saved, log) = (new_file()?, new_file()?);
        let own = process::own_exe()?;
        let [own, path] = [&*own, saved.path()].map(Path::to_string_lossy);
        let tracer = shell_words::join([&own, "save-launch", &path, "--"]);

        let mut nextest = build.bare_nextest("run", scripts);
        nextest.args(["--run-ignored=all", "--ignore-default-filter"]);
        nextest.args(["--tracer", &tracer, "--filterset", &filterset([test])]);
        // A file, since a setup script's daemon may keep a pipe open.
        let output = || log.as_file().try_clone().at(log.path());
        if process::run(nextest.stdout(output()?).stderr(output()?))?.success() {
            return files::read_json(saved.path());
        }
        let log = files::read_text(log.path()).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        let cause = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        Err(Error::Build(format!(
            "nextest could not start the test {test}:\n{cause}"
        )))
    }

    /// The launch of another test that nextest starts in the same way.
    pub fn for_test(&self, test: &str) -> Self {
        let (binary, name) = test.split_once(' ').unwrap_or_default();
        let mut launch = self.clone();
        let captured = self.environment.get("NEXTEST_TEST_NAME");
        let is_name = |pair: &[String]| pair[0] == "--exact" && Some(&pair[1]) == captured;
        if let Some(exact) = self.argv.windows(2).position(is_name) {
            name.clone_into(&mut launch.argv[exact + 1]);
        }
        let run = self.environment.get("NEXTEST_RUN_ID").cloned();
        let run = run.unwrap_or_default();
        launch.set("NEXTEST_ATTEMPT_ID", format!("{run}:{binary}${name}"));
        launch.set("NEXTEST_TEST_NAME", name);
        launch
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.environment.insert(name.to_owned(), value.to_string());
    }

    pub fn supervised(&self, sandbox: &Sandbox, limit: Duration) -> Result<Supervised> {
        let variables = self.environment.iter();
        let variables = variables.map(|(name, value)| (name.as_ref(), value.as_ref()));
        let argv = self.argv.iter().map(OsStr::new);
        let mut run = sandbox.supervise(argv, variables, Some(limit))?;
        run.command.current_dir(&self.directory);
        Ok(run)
    }
}

/// The launch of each of some tests. nextest is asked once for all that it starts alike.
pub struct Launches<'a> {
    captured: Vec<Launch>,
    by_test: BTreeMap<&'a str, usize>,
}

impl<'a> Launches<'a> {
    pub fn capture(build: &Build<'_>, tests: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let filters = build.nextest_config.launch_filters(&build.profile);
        let rules = filters
            .iter()
            .map(|filter| build.matching_tests("nextest's filter", filter));
        let rules = rules.collect::<Result<Vec<_>>>()?;
        let (mut captured, mut by_test) = (Vec::new(), BTreeMap::new());
        let mut by_class = BTreeMap::new();
        for test in tests {
            let (binary, _) = test.split_once(' ').unwrap_or_default();
            let matched = Vec::from_iter(rules.iter().map(|tests| tests.contains(test)));
            let class = (binary, build.is_ignored(test), matched);
            let index = *by_class.entry(class).or_insert(captured.len());
            if index == captured.len() {
                captured.push(Launch::capture(build, test, Scripts::Once)?);
            }
            by_test.insert(test, index);
        }
        Ok(Self { captured, by_test })
    }

    /// Panics for a test that was not captured.
    pub fn of(&self, test: &str) -> Launch {
        self.captured[self.by_test[test]].for_test(test)
    }
}
