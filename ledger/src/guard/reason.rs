//! Why a target has its state, and what to do about it.

use std::fmt;

use super::Weakness;
use crate::format::{Miss, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NeverTouched,
    Missed(Miss),
    NeverClaimed,
    ClaimTouchesNothing,
    ClaimCannotBeTried,
    /// Hollowed, its test fails only before it comes to the claim.
    FailsBeforeClaim,
    OnTrust,
    OnlyFlaky,
    NeverHollowed,
    NotTried,
    /// Its exemption says `unstable = true`.
    DeclaredUnstable,
    Weak(Weakness),
    /// The most telling outcome of its hollow runs.
    Tried(Outcome),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NeverTouched => "never touched",
            Self::Missed(Miss::Set) => "set and never read",
            Self::Missed(Miss::Default) => "only read at its default",
            Self::Missed(Miss::Refused) => "only refused",
            Self::Missed(Miss::GapTest) => "only in gap tests",
            Self::Missed(Miss::Swept) => "only swept",
            Self::Missed(Miss::FailingTest) => "only in failing tests",
            Self::NeverClaimed => "no test claims it",
            Self::ClaimTouchesNothing => {
                "no test that claims it reaches what it touches, in that facet"
            }
            Self::ClaimCannotBeTried => "what it touches is never hollowed",
            Self::FailsBeforeClaim => {
                "with what it touches switched off, its test fails before the claim"
            }
            Self::OnTrust => "reached, on trust",
            Self::OnlyFlaky | Self::Tried(Outcome::Flaky) => {
                "the tests that might notice it are flaky"
            }
            Self::NeverHollowed => "reached, and never hollowed",
            Self::NotTried => "reached, and not yet hollowed",
            Self::Tried(Outcome::Passed) => {
                "every test that reaches it passes with it switched off"
            }
            Self::Tried(Outcome::NeverFired) => "the switch never fired",
            Self::Tried(Outcome::Unhollowable) => {
                "the switch never fired: the program needs a value"
            }
            Self::Tried(Outcome::Capped) => {
                "switched off, it runs into a cap on processes or memory"
            }
            Self::Tried(Outcome::Crashed) => "switched off, it makes the subject panic or crash",
            Self::Tried(Outcome::FailedInSetUp) => "switched off, it fails a test only in set-up",
            Self::Tried(Outcome::Unstable) => {
                "it is unstable: switched off, it does not fail a test the same way each time"
            }
            Self::DeclaredUnstable => "reached, and unstable when switched off",
            Self::Tried(Outcome::FailsAnyway) => {
                "its test fails in a replay, hollowed or not, as one does that needs more than its \
                 confinement gives"
            }
            Self::Tried(Outcome::Noticed(_)) => "a test fails with it switched off",
            Self::Weak(Weakness::Timeout) => {
                "a test only runs out of time with it switched off (timeout)"
            }
            Self::Weak(Weakness::StandIn) => {
                "a test fails only on a value that the ledger made up for it (stand-in)"
            }
            Self::Weak(Weakness::Refusal) => {
                "a test notices it only in a command or request that fails (refusal)"
            }
            Self::Weak(Weakness::Broad) => {
                "its test fails only with an entry switched off that most tests reach (broad)"
            }
        })
    }
}

impl Reason {
    pub fn advice(self) -> &'static str {
        match self {
            Self::NeverTouched | Self::OnTrust => {
                "Write an end-to-end test that uses it, or remove it."
            }
            Self::Missed(Miss::Set) => "Make the code that needs it read it, or remove it.",
            Self::Missed(Miss::Default) => "Write a test that changes it and asserts the effect.",
            Self::Missed(Miss::Refused) => "Write a test in which it succeeds.",
            Self::Missed(Miss::GapTest | Miss::Swept) => {
                "Such tests give no credit: write one that asserts what it does."
            }
            Self::Missed(Miss::FailingTest) => "Make its tests pass.",
            Self::NeverClaimed => "Write a test that checks the sentence and claims it.",
            Self::ClaimTouchesNothing => "Correct its `touches`, or exercise one in the test.",
            Self::FailsBeforeClaim => {
                "Name an entry under `touches` that the claim's own assertion depends on."
            }
            Self::ClaimCannotBeTried => "Add an entry to its `touches`.",
            Self::OnlyFlaky | Self::Tried(Outcome::Flaky) => "Make its test deterministic.",
            Self::Tried(Outcome::Unstable) => {
                "Make its test fail every time or, if the program is random without it, exempt it \
                 with `unstable = true`."
            }
            Self::Tried(Outcome::Unhollowable) | Self::Weak(Weakness::StandIn) => {
                "Give it a default, or exempt it."
            }
            Self::Tried(Outcome::Capped) => {
                "Write a test that fails without running away, or raise `confine.processes` or \
                 `confine.memory`."
            }
            Self::Weak(Weakness::Timeout) => {
                "Make a test fail at once when the effect is missing, in place of waiting for it."
            }
            Self::Weak(Weakness::Refusal) => {
                "Assert what it changes in a command or request that succeeds or, if it exists to \
                 refuse, list it under `refusing`."
            }
            Self::Weak(Weakness::Broad) => "Add the entry that enforces it to its `touches`.",
            Self::Tried(Outcome::Crashed) => {
                "Any test notices a crash: make it look like success when it is switched off."
            }
            Self::NotTried => "Prove it.",
            Self::Tried(Outcome::Passed) => {
                "Make a test assert what it changes or, if it changes nothing, remove it."
            }
            Self::Tried(Outcome::NeverFired) => "Make its test use it on every run.",
            Self::Tried(Outcome::FailedInSetUp) => {
                "Write a test that uses it outside set-up and asserts what it does."
            }
            Self::Tried(Outcome::FailsAnyway) => {
                "Make that test pass when it runs again, alone. If it needs the machine's network or \
                 a path outside its view, set confine = { network = \"host\", write = [\"PATH\"] }."
            }
            Self::NeverHollowed | Self::DeclaredUnstable | Self::Tried(Outcome::Noticed(_)) => "",
        }
    }
}
