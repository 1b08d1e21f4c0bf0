//! One test with one target hollowed, and how much its failure is worth.

use std::fmt;

use serde::Serialize;

use crate::format::{Failure, Notice, Outcome, Proof, Target};

#[derive(Clone, Copy, Debug)]
pub struct Trial<'a> {
    pub test: &'a str,
    /// The target itself or, for a sentence, one that it touches.
    pub hollowed: &'a Target,
    /// The sentence that it serves, if any.
    pub claim: Option<&'a str>,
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

/// Whether an outcome is a strong proof, whether it is any proof, and the outcome. The greater one
/// says more.
pub type Rank = (bool, bool, Outcome);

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

    /// Whether the test failed before it came to the claim, and so not by checking the sentence.
    pub fn is_early(&self) -> bool {
        let both = self.claim.zip(self.proof);
        both.is_some_and(|(id, proof)| proof.before.contains(id))
    }

    pub fn is_proof(&self) -> bool {
        self.rank().is_some_and(|(_, is_proof, _)| is_proof)
    }

    /// Completes "With it hollowed, the test…".
    pub fn describe(&self) -> Option<&'static str> {
        Some(match self.is_early() {
            true => "failed before its claim",
            false => self.outcome()?.describe(),
        })
    }

    pub fn rank(&self) -> Option<Rank> {
        Some(self.rank_of(self.outcome()?, self.is_early()))
    }

    /// The rank that this trial would have with `outcome`.
    pub fn rank_of(&self, outcome: Outcome, is_early: bool) -> Rank {
        let is_proof = outcome.is_noticed() && !is_early;
        let is_strong = is_proof && outcome == Outcome::Noticed(Notice::Failure) && !self.is_broad;
        (is_strong, is_proof, outcome)
    }
}
