//! The parts of `.config/nextest.toml` that the ledger depends on.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

use crate::error::{AtPath, Error, Result};
use crate::files;

#[derive(Clone, Debug)]
pub struct NextestConfig {
    root: PathBuf,
    table: Table,
}

impl NextestConfig {
    pub fn read(root: &Path) -> Result<Self> {
        let path = root.join(".config/nextest.toml");
        let text = if fs::exists(&path).at(&path)? {
            files::read_text(&path)?
        } else {
            String::new()
        };
        let table = text.parse::<Table>();
        Ok(Self {
            root: root.to_owned(),
            table: table.map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?,
        })
    }

    fn profiles(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.table
            .get("profile")
            .and_then(Value::as_table)
            .into_iter()
            .flatten()
    }

    pub fn require_profile(&self, profile: &str) -> Result<()> {
        let is_built_in = matches!(profile, "default" | "default-miri");
        if is_built_in || self.profiles().any(|(name, _)| name == profile) {
            return Ok(());
        }
        Err(Error::Usage(format!(
            "nextest has no profile `{profile}` here"
        )))
    }

    /// The profile, then those that it inherits from.
    fn lineage(&self, name: &str) -> impl Iterator<Item = &Value> {
        let profile = |name: &str| self.table.get("profile")?.get(name);
        let parent = move |child: &&Value| profile(child.get("inherits")?.as_str()?);
        // The bound ends a cycle, which nextest then reports.
        let chain = std::iter::successors(profile(name), parent).take(self.profiles().count());
        chain.chain(profile("default"))
    }

    /// Each profile that writes a JUnit report, with the report's path.
    pub fn junit_reports(&self) -> Vec<(String, PathBuf)> {
        let store = self
            .table
            .get("store")
            .and_then(|store| store.get("dir")?.as_str());
        let store = self.root.join(store.unwrap_or("target/nextest"));
        let report = |(name, _): (&String, _)| {
            let mut lineage = self.lineage(name);
            let path = lineage.find_map(|profile| profile.get("junit")?.get("path")?.as_str())?;
            Some((name.clone(), store.join(name).join(path)))
        };
        self.profiles().filter_map(report).collect()
    }

    /// This configuration, with the profile's JUnit report sent where no other run writes.
    pub fn with_junit(&self, profile: &str, report: &Path) -> Result<String> {
        let mut table = self.table.clone();
        self.require_profile(profile)?;
        let mut keys = ["profile", profile, "junit"].into_iter();
        let junit = keys.try_fold(&mut table, |table, key| {
            table
                .entry(key)
                .or_insert(Table::new().into())
                .as_table_mut()
        });
        if let Some(junit) = junit {
            junit.insert("path".into(), report.to_string_lossy().as_ref().into());
        }
        Ok(table.to_string())
    }

    /// A filterset of the tests that must not run beside others, if there can be any.
    pub fn solitary_tests(&self, profile: &str) -> Option<String> {
        let is_limited = |table: &&Value| {
            table.get("test-group").is_some() || table.get("threads-required").is_some()
        };
        let overrides = self
            .lineage(profile)
            .filter_map(|p| p.get("overrides")?.as_array());
        let limited = overrides
            .flatten()
            .chain(self.lineage(profile))
            .filter(is_limited);
        let filters = limited.map(|table| {
            let filter = table.get("filter").and_then(Value::as_str);
            format!("({})", filter.unwrap_or("all()"))
        });
        filters.reduce(|all, filter| all + " | " + &filter)
    }

    /// Set-up and wrapper scripts differ from test to test, so only nextest can run such a suite.
    pub fn has_scripts(&self) -> bool {
        self.table.contains_key("scripts") || self.table.contains_key("script")
    }

    /// A fixed number of threads, if the suite asks for one.
    pub fn test_threads(&self, profile: &str) -> Option<usize> {
        let from_environment = env::var("NEXTEST_TEST_THREADS").ok();
        let configured = || {
            let threads = self.lineage(profile).find_map(|p| p.get("test-threads"));
            usize::try_from(threads?.as_integer()?).ok()
        };
        from_environment
            .and_then(|threads| threads.parse().ok())
            .or_else(configured)
    }
}
