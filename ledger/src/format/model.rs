//! What a recorded ledger holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Confinement, Location, Outcome, Partition, Proof, Registry};

/// nextest's binary id and test name, joined by a space.
pub type TestId = String;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    /// The name of the main subject, or else of the workspace's directory.
    pub project: Option<String>,
    /// When its last shard was recorded, in RFC 3339 and UTC, so that text order is time order.
    pub date: Option<String>,
    pub revision: Option<String>,
    /// Cargo's options on the run's command line.
    pub cargo_flags: Vec<String>,
    /// Whether `run --changed` wrote it.
    pub is_of_changes: bool,
    /// In a ledger of a few tests, the entries that most tests reached in the whole run before it.
    pub broad: Option<BTreeSet<String>>,
    /// The partitions of the entries that `prove --partition` has proved.
    pub proof_shards: BTreeSet<String>,
    /// The nextest profile.
    pub profile: String,
    /// The weakest confinement of any hollow run. `None` if there was none.
    pub confinement: Option<Confinement>,
    pub registry: Registry,
    /// Every test of the profile, whichever shard runs it.
    pub tests: BTreeSet<TestId>,
    /// Where each test is written, if that was found.
    pub sources: BTreeMap<TestId, TestSource>,
    /// The shards that were merged into this ledger, each with its share of the tests.
    pub shards: BTreeMap<Shard, BTreeSet<TestId>>,
    pub results: BTreeMap<TestId, TestResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestSource {
    pub location: Location,
    /// Of the test's file, and of the data files that it names.
    pub digest: String,
}

impl Ledger {
    /// Whether every test has a verdict, and every share of the proof is here.
    pub fn is_whole(&self) -> bool {
        let mut shares = self
            .proof_shards
            .iter()
            .flat_map(|it| it.parse::<Partition>());
        let has_all_shares = shares.all(|it| it.total <= self.proof_shards.len() as u64);
        has_all_shares
            && !self.is_of_changes
            && self
                .tests
                .iter()
                .all(|test| self.results.contains_key(test))
    }

    pub fn location_of(&self, test: &str) -> Option<&Location> {
        self.sources.get(test).map(|source| &source.location)
    }

    pub fn gap_tests<'a>(&'a self, finding: &'a str) -> impl Iterator<Item = &'a TestId> {
        let results = self.results.iter();
        results.filter_map(move |(test, result)| result.gaps.contains(finding).then_some(test))
    }
}

/// Which tests one run was asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.partition.as_deref().unwrap_or("all"))
    }
}

/// An entry, or one facet of it: the thing that is exercised, hollowed and judged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Target {
    pub entry: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facet: Option<String>,
}

impl Target {
    pub fn new(entry: impl Into<String>, facet: Option<&str>) -> Self {
        Self {
            entry: entry.into(),
            facet: facet.map(str::to_owned),
        }
    }

    /// Whether `other` is this target, or a facet of it.
    pub fn covers(&self, other: &Self) -> bool {
        self.entry == other.entry && (self.facet.is_none() || self.facet == other.facet)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.facet {
            Some(facet) => write!(f, "{} [{facet}]", self.entry),
            None => f.write_str(&self.entry),
        }
    }
}

/// All that is known of one test.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestResult {
    /// Absent only in a file that lost lines.
    pub verdict: Option<Verdict>,
    pub millis: u64,
    /// What it gives credit to.
    pub evidence: BTreeSet<Target>,
    /// What it touched without giving credit, and why.
    pub misses: BTreeSet<(Target, Miss)>,
    pub claims: BTreeSet<Claim>,
    /// The findings that it is a gap test of.
    pub gaps: BTreeSet<String>,
    /// What it did with a target hollowed.
    pub proofs: BTreeMap<Target, Proof>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    /// Passed on a retry.
    Flaky,
    Failed,
}

/// Why a record gives no credit. The greater one says more about an unreached entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Miss {
    /// A source gave the setting a value.
    Set,
    /// The setting was read, and held its default.
    Default,
    Refused,
    GapTest,
    Swept,
    FailingTest,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    pub entry: String,
    /// `file:line:column` of the call.
    pub site: String,
}

impl TestResult {
    pub fn passed(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Passed | Verdict::Flaky))
    }

    /// What the test did with `target` hollowed. Another shard may have found the test flaky, which
    /// withdraws each of its proofs.
    pub fn proof_of(&self, target: &Target) -> Option<&Proof> {
        let proof = self.proofs.get(target)?;
        let flaky = self.proofs.values().find(|it| it.outcome == Outcome::Flaky);
        flaky.filter(|_| proof.outcome.is_noticed()).or(Some(proof))
    }

    /// A flaky test may fail for reasons of its own, so it proves nothing.
    pub fn can_prove(&self) -> bool {
        self.verdict == Some(Verdict::Passed)
    }
}
