//! The parts of `.config/nextest.toml` that the ledger depends on.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use toml::{Table, Value};
use toml_edit::{DocumentMut, Item};

use crate::error::{AtPath, Error, Result};
use crate::files;

#[derive(Clone, Debug)]
pub struct NextestConfig {
    root: PathBuf,
    text: String,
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
            text,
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

    /// This configuration, with the profile's JUnit report sent where no other run writes. All else
    /// keeps its order, since setup scripts run in the order of their tables.
    pub fn rewritten(&self, profile: &str, report: &Path) -> Result<DocumentMut> {
        self.require_profile(profile)?;
        let document = self.text.parse::<DocumentMut>();
        let mut document = document.map_err(|error| Error::Usage(error.to_string()))?;
        let mut keys = ["profile", profile, "junit"].into_iter();
        let junit = keys.try_fold(document.as_item_mut(), |table, key| {
            let inline = toml_edit::value(toml_edit::InlineTable::new());
            let empty = if table.is_table() {
                toml_edit::table()
            } else {
                inline
            };
            Some(table.as_table_like_mut()?.entry(key).or_insert(empty))
        });
        if let Some(junit) = junit.and_then(Item::as_table_like_mut) {
            junit.insert("path", toml_edit::value(&*report.to_string_lossy()));
        }
        Ok(document)
    }

    /// The filtersets of the rules by which nextest starts one test otherwise than another.
    pub fn launch_filters(&self, profile: &str) -> Vec<String> {
        let rules = |key: &'static str| {
            let lists = self
                .lineage(profile)
                .filter_map(move |p| p.get(key)?.as_array());
            lists.flatten()
        };
        let changes_launch = |rule: &&Value| {
            rule.get("run-extra-args")
                .or(rule.get("test-group"))
                .is_some()
        };
        let all = rules("overrides")
            .filter(changes_launch)
            .chain(rules("scripts"));
        all.filter_map(|rule| Some(rule.get("filter")?.as_str()?.to_owned()))
            .collect()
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

    pub fn has_scripts(&self) -> bool {
        self.table.contains_key("scripts") || self.table.contains_key("script")
    }

    /// How many tests nextest runs at once. `given` is the value of `-j`.
    pub fn test_threads(&self, profile: &str, given: Option<String>) -> usize {
        let count = match given.or(env::var("NEXTEST_TEST_THREADS").ok()) {
            Some(text) => text.parse().ok(),
            None => {
                let configured = self.lineage(profile).find_map(|p| p.get("test-threads"));
                configured.and_then(Value::as_integer)
            }
        };
        threads(
            count,
            thread::available_parallelism().map_or(1, NonZero::get),
        )
    }
}

/// With no number, as for `num-cpus`, each core gets a test. A negative one leaves cores free.
fn threads(count: Option<i64>, cores: usize) -> usize {
    let count = match count {
        Some(negative @ ..0) => cores.saturating_add_signed(negative as isize),
        Some(count) => count as usize,
        None => cores,
    };
    count.max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_number_of_threads_counts_from_the_cores() {
        let counts = [None, Some(3), Some(-2), Some(-9)];
        assert_eq!(counts.map(|count| threads(count, 8)), [8, 3, 6, 1]);
    }

    #[test]
    fn the_report_is_redirected_however_the_profile_is_written() {
        for text in [
            "",
            "[profile.default.junit]\npath = 'a.xml'\nreport-name = 'b'",
            "profile.default.retries = 1",
            "profile = { default = { retries = 1 } }",
            "[[profile.default.overrides]]\nfilter = 'all()'\n[profile.ci]\nretries = 1",
        ] {
            let config = NextestConfig {
                root: PathBuf::new(),
                text: text.to_owned(),
                table: text.parse().unwrap(),
            };
            let rewritten = config.rewritten("default", "/j.xml".as_ref());
            let table: Table = rewritten.unwrap().to_string().parse().unwrap();
            let path = &table["profile"]["default"]["junit"]["path"];
            assert_eq!(path.as_str(), Some("/j.xml"));
        }
    }
}
