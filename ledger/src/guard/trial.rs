//! One test with one target hollowed, and how much its failure is worth.

use std::fmt;

use serde::Serialize;

use crate::format::{Failure, Notice, Outcome, Proof, Target};

#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    pub test: &'a str,
    /// The target itself or, for a sentence, one that it touches.
    pub hollowed: &'a Target,
    /// Whether it serves a claim, with an entry hollowed that most tests reach.
    pub is_broad: bool,
    /// `None` until it is tried.
    pub proof: Option<&'a Proof>,
}

/// Why a test's failure says little about the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weakness {
    Timeout,
    StandIn,
    Refusal,
    Broad,
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Whether an outcome is a strong proof, and the outcome. The greater one says more.
pub type Rank = (bool, Outcome);

impl<'a> Trial<'a> {
    pub fn outcome(&self) -> Option<Outcome> {
        self.proof.map(|proof| proof.outcome)
    }

    pub fn failure(&self) -> Option<&'a Failure> {
        self.proof?.failure.as_ref()
    }

    pub fn weakness(&self) -> Option<Weakness> {
        match self.outcome()? {
            Outcome::Noticed(Notice::Timeout) => Some(Weakness::Timeout),
            Outcome::Noticed(Notice::StandIn) => Some(Weakness::StandIn),
            Outcome::Noticed(Notice::Refusal) => Some(Weakness::Refusal),
            Outcome::Noticed(Notice::Failure) if self.is_broad => Some(Weakness::Broad),
            _ => None,
        }
    }

    pub fn rank(&self) -> Option<Rank> {
        self.outcome().map(|outcome| self.rank_of(outcome))
    }

    /// The rank that this trial would have with `outcome`.
    pub fn rank_of(&self, outcome: Outcome) -> Rank {
        let is_strong = outcome == Outcome::Noticed(Notice::Failure) && !self.is_broad;
        (is_strong, outcome)
    }
}
