//! What a ledger holds about hollow runs.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Location;

/// How hollow runs were kept from doing harm, from the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Confinement {
    Namespaces,
    Landlock,
    SandboxExec,
    Unconfined,
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What one test did with one target hollowed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct Proof {
    pub outcome: Outcome,
    /// Where the hollow run failed or, for a test that is flaky or fails anyway, its control.
    pub failure: Option<Failure>,
    /// The test's claims that the hollow run failed before, and so does not earn.
    pub before: BTreeSet<String>,
}

/// Where a test failed, and what it said. A test that did not panic has only a message.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Failure {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub message: String,
    /// The statement at that line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Failure {
    pub fn location(&self) -> Option<Location> {
        let (file, line) = (self.file.clone()?, self.line?);
        Some(Location { file, line })
    }

    /// `file:line`.
    pub fn place(&self) -> Option<String> {
        self.location().map(|location| location.to_string())
    }
}

/// The place, and the first line of the message.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = self.message.lines().next().unwrap_or_default();
        match self.place() {
            Some(place) => write!(f, "{place}: {summary}"),
            None => f.write_str(summary),
        }
    }
}

/// The result of a test's hollow runs and controls. The greater one says more about the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    NeverFired,
    /// The program needs the flag, and no other value suits it.
    Unhollowable,
    /// The hollow run passed its cap on processes or memory.
    Capped,
    /// The subject panicked or died of a signal, which any test would notice.
    Crashed,
    /// It failed inside the harness's set-up or clean-up.
    FailedInSetUp,
    /// Its hollow runs disagree, though every control passed.
    Unstable,
    /// Some of its controls failed.
    Flaky,
    /// All of its controls failed.
    FailsAnyway,
    Noticed(Notice),
}

/// How a test noticed, from the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notice {
    Timeout,
    /// The program got a value that the ledger made up.
    StandIn,
    /// Only in a command or request that fails unhollowed.
    Refusal,
    Failure,
}

impl Outcome {
    pub fn is_noticed(self) -> bool {
        matches!(self, Self::Noticed(_))
    }

    /// Completes "With it hollowed, the test…".
    pub fn describe(self) -> &'static str {
        match self {
            Self::NeverFired => "never fired the switch",
            Self::Passed => "still passed",
            Self::FailedInSetUp => "failed in set-up",
            Self::Unstable => "did not fail the same way each time",
            Self::Flaky => "is flaky",
            Self::FailsAnyway => "fails unhollowed too",
            Self::Unhollowable => "could not do without it",
            Self::Capped => "ran into a cap",
            Self::Crashed => "saw the subject crash",
            Self::Noticed(Notice::Timeout) => "noticed, by timeout",
            Self::Noticed(Notice::StandIn) => "noticed a stand-in",
            Self::Noticed(Notice::Refusal) => "noticed, in a refusal",
            Self::Noticed(Notice::Failure) => "noticed",
        }
    }
}

impl Proof {
    pub fn new(outcome: Outcome, failure: Option<Failure>) -> Self {
        Self {
            outcome,
            failure,
            before: BTreeSet::new(),
        }
    }
}

impl From<Outcome> for Proof {
    fn from(outcome: Outcome) -> Self {
        Self::new(outcome, None)
    }
}

/// A proof as the file has it.
#[derive(Serialize, Deserialize)]
struct Fields {
    outcome: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    how: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    before: BTreeSet<String>,
}

/// Each outcome with its `outcome`, `how` and `why`. A narrower case adds a `why`, and no new
/// `outcome`, so that every reader of version 1 can take it.
#[rustfmt::skip]
const SPELLINGS: [(Outcome, &str, Option<&str>, Option<&str>); 13] = [
    (Outcome::Passed, "passed", None, None),
    (Outcome::NeverFired, "never-fired", None, None),
    (Outcome::Unhollowable, "unhollowable", None, None),
    (Outcome::Capped, "crashed", None, Some("cap")),
    (Outcome::Crashed, "crashed", None, None),
    (Outcome::FailedInSetUp, "failed-in-set-up", None, None),
    (Outcome::Unstable, "unstable", None, None),
    (Outcome::Flaky, "fails-anyway", None, Some("flaky")),
    (Outcome::FailsAnyway, "fails-anyway", None, None),
    (Outcome::Noticed(Notice::Timeout), "noticed", Some("timeout"), None),
    (Outcome::Noticed(Notice::StandIn), "noticed", Some("failure"), Some("stand-in")),
    (Outcome::Noticed(Notice::Refusal), "noticed", Some("failure"), Some("refusal")),
    (Outcome::Noticed(Notice::Failure), "noticed", Some("failure"), None),
];

impl From<Proof> for Fields {
    fn from(proof: Proof) -> Self {
        let row = SPELLINGS.iter().find(|row| row.0 == proof.outcome);
        let (_, outcome, how, why) = *row.expect("each outcome has a row");
        Self {
            outcome: outcome.to_owned(),
            how: how.map(str::to_owned),
            why: why.map(str::to_owned),
            failure: proof.failure,
            before: proof.before,
        }
    }
}

impl TryFrom<Fields> for Proof {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let given = (
            &*fields.outcome,
            fields.how.as_deref(),
            fields.why.as_deref(),
        );
        let row = SPELLINGS.iter().find(|row| (row.1, row.2, row.3) == given);
        Ok(Self {
            outcome: row
                .ok_or("a proof has an unknown `outcome`, `how` or `why`")?
                .0,
            failure: fields.failure,
            before: fields.before,
        })
    }
}
