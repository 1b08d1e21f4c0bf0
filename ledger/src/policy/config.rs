//! The ledger's table in a manifest: `[workspace.metadata.ledger]` or `[package.metadata.ledger]`.

use std::path::PathBuf;

use bytesize::ByteSize;
use nextest_filtering::ParsedExpr;
use serde::Deserialize;

use super::{CargoArgs, Levels};

/// Each key of [`Config`].
const KEYS: [&str; 16] = [
    "cargo-args",
    "command",
    "confine",
    "exemptions",
    "findings",
    "hollow-timeout",
    "inputs",
    "kinds",
    "level",
    "never-hollow",
    "per-command",
    "refusing",
    "reporters",
    "sentences",
    "subject",
    "sweeps",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The binaries under guard, the main one first.
    pub(super) subject: Option<Names>,
    /// The types whose fields and unit variants are entries, with all that they hold.
    pub inputs: Vec<String>,
    /// The only kinds of entry that are guarded.
    pub(super) kinds: Option<Vec<String>>,
    /// Globs of the global flags that have a facet for each command.
    pub(super) per_command: Vec<String>,
    /// The exemptions file.
    pub(super) exemptions: Option<PathBuf>,
    /// The findings file.
    pub(super) findings: Option<PathBuf>,
    /// Files, or directories of files, that hold promises and requirements.
    pub(super) sentences: Vec<PathBuf>,
    /// A nextest filterset of the tests that give no credit.
    pub sweeps: Option<String>,
    /// Entries that must never be switched off, each with its reason.
    pub(super) never_hollow: Vec<NeverHollow>,
    /// Globs of the entries that exist to refuse, so that a refusal proves them.
    pub(super) refusing: Vec<String>,
    /// What the guard asks of all entries, or of each kind.
    pub level: Levels,
    /// What replays may reach, and their caps.
    pub confine: Confine,
    /// Programs other than the subject whose records give credit.
    pub reporters: Vec<String>,
    /// Options that are added to the build of the tests.
    pub cargo_args: CargoArgs,
    /// The seconds that a hollow run gets on top of a multiple of the test's normal time.
    pub hollow_timeout: Option<f64>,
    /// How advice and generated pages spell this program.
    pub command: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`subject` must be a binary's name, or a list of them"
)]
pub(super) enum Names {
    One(String),
    Several(Vec<String>),
}

impl Names {
    pub(super) fn as_slice(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NeverHollow {
    pub(super) entry: String,
    pub(super) reason: String,
}

/// What a replay may reach, and how much it may hold.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Confine {
    /// Whose network a replay has.
    pub network: Network,
    /// Paths where the writes of a replay are real.
    pub(super) write: Vec<PathBuf>,
    /// The most memory that one replay may use.
    pub memory: ByteSize,
    /// The most processes that one replay may have.
    pub processes: usize,
}

impl Default for Confine {
    fn default() -> Self {
        Self {
            network: Network::Own,
            write: Vec::new(),
            memory: ByteSize::gib(4),
            processes: 512,
        }
    }
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// A loopback of the replay's own or, where that cannot be had, no network.
    Own,
    /// That of the machine.
    Host,
}

impl Config {
    pub(super) fn parse(table: &serde_json::Value) -> Result<Self, String> {
        let config = Self::deserialize(table).map_err(|error| error.to_string())?;
        if let Some(sweeps) = &config.sweeps
            && let Err(errors) = ParsedExpr::parse(sweeps)
        {
            let cause = errors.first().map(ToString::to_string).unwrap_or_default();
            return Err(format!(
                "the `sweeps` filter `{sweeps}` does not parse: {cause}"
            ));
        }
        let mut listed = config.never_hollow.iter();
        if let Some(row) = listed.find(|row| row.reason.trim().is_empty()) {
            return Err(format!("`never-hollow` gives no reason for {}", row.entry));
        }
        if config
            .hollow_timeout
            .is_some_and(|seconds| !(0.1..=3600.0).contains(&seconds))
        {
            return Err("`hollow-timeout` must be from 0.1 to 3600 seconds".into());
        }
        if !(8..=65536).contains(&config.confine.processes) {
            return Err("`confine.processes` must be from 8 to 65536".into());
        }
        if config.confine.memory < ByteSize::mib(16) {
            return Err("`confine.memory` must be at least \"16 MiB\"".into());
        }
        Ok(config)
    }
}

/// The dotted name of a table in `manifest` that was meant for the ledger, and that it would not read.
///
/// Cargo ignores such a table, and with it a `never-hollow` that its author relies on.
pub(super) fn misnamed_table(manifest: &toml::Table) -> Option<String> {
    find_misnamed(manifest, &[])
}

fn find_misnamed(table: &toml::Table, path: &[&str]) -> Option<String> {
    table.iter().find_map(|(name, value)| {
        let (inner, path) = (value.as_table()?, [path, &[name.as_str()]].concat());
        if let ["package" | "workspace", "metadata", "ledger"] = path[..] {
            return None;
        }
        let has_key = |key: &str| inner.contains_key(key);
        let name = name.to_lowercase();
        let is_alike = name.contains("ledger") || strsim::damerau_levenshtein(&name, "ledger") <= 1;
        let is_in_metadata = matches!(path[..], [_, "metadata", _]);
        let is_ours = if is_alike {
            KEYS.into_iter().any(has_key) || (is_in_metadata && name.starts_with("coverage"))
        } else {
            has_key("never-hollow") || has_key("hollow-timeout")
        };
        is_ours
            .then(|| path.join("."))
            .or_else(|| find_misnamed(inner, &path))
    })
}

#[cfg(test)]
mod tests {
    use super::{Config, KEYS, misnamed_table};

    #[test]
    fn the_list_of_keys_is_whole() {
        let error = Config::parse(&serde_json::json!({ "?": 1 })).unwrap_err();
        let mut expected: Vec<&str> = error.split('`').skip(3).step_by(2).collect();
        expected.sort_unstable();
        assert_eq!(expected, KEYS);
    }

    #[test]
    fn a_table_that_was_meant_for_the_ledger_is_found() {
        for (name, key) in [
            ("package.metadata.coverage-ledger", ""),
            ("package.metadata.cargo_ledger", "level = 'strong'"),
            ("workspace.metadata.legder", "subject = 'a'"),
            ("workspace.metadata.Ledger", "sweeps = 'a'"),
            ("package.metdata.ledger", "subject = 'a'"),
            ("package.ledger", "subject = 'a'"),
            ("ledger", "subject = 'a'"),
            ("package.metadata.guard", "never-hollow = []"),
        ] {
            let manifest = format!("[{name}]\n{key}").parse().unwrap();
            assert_eq!(misnamed_table(&manifest).as_deref(), Some(name));
        }
    }

    #[test]
    fn the_tables_of_others_are_left_alone() {
        let manifest = "[package.metadata.ledger]\nnever-hollow = []\n\
                        [package.metadata.ledger-app]\nicon = 'a'\n\
                        [package.metadata.logger]\nlevel = 'debug'\n\
                        [package.metadata.release]\ncommand = 'a'\n\
                        [dependencies.coverage-ledger-probe]\nversion = '1'";
        assert_eq!(misnamed_table(&manifest.parse().unwrap()), None);
    }
}
