//! Why a target has its state, and what to do about it.

use std::fmt;

use crate::format::{Miss, Notice, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NeverTouched,
    Missed(Miss),
    NeverClaimed,
    ClaimTouchesNothing,
    ClaimCannotBeTried,
    OnTrust,
    OnlyFlaky,
    NeverHollowed,
    NotTried,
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
            Self::ClaimTouchesNothing => "no test that claims it reaches what it touches",
            Self::ClaimCannotBeTried => "what it touches is never hollowed",
            Self::OnTrust => "reached, on trust",
            Self::OnlyFlaky => "the tests that might notice it are flaky",
            Self::NeverHollowed => "reached, and never hollowed",
            Self::NotTried => "reached, and not yet hollowed",
            Self::Tried(Outcome::Passed) => {
                "every test that reaches it passes with it switched off"
            }
            Self::Tried(Outcome::NeverFired) => "the switch never fired",
            Self::Tried(Outcome::Unhollowable) => {
                "the switch never fired: the program needs a value"
            }
            Self::Tried(Outcome::Crashed) => "switched off, it makes the subject panic",
            Self::Tried(Outcome::FailedInSetUp) => "switched off, it fails a test only in set-up",
            Self::Tried(Outcome::Unstable) => {
                "switched off, it fails a test only once out of twice"
            }
            Self::Tried(Outcome::FailsAnyway) => "its test fails on a re-run, hollowed or not",
            Self::Tried(Outcome::Noticed(how)) => match how {
                Notice::Failure => "a test fails with it switched off",
                Notice::Timeout => "a test runs out of time with it switched off (timeout)",
            },
        })
    }
}

impl Reason {
    pub fn advice(self) -> &'static str {
        match self {
            Self::NeverTouched | Self::OnTrust => {
                "Write an end-to-end test that uses it, or remove it. A test that clears its \
                 environment must pass on NEXTEST_* and COVERAGE_LEDGER_*."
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
            Self::ClaimCannotBeTried => "Add an entry to its `touches`.",
            Self::OnlyFlaky | Self::Tried(Outcome::Unstable) => "Make its test deterministic.",
            Self::Tried(Outcome::Unhollowable) => "Give the flag a default, or exempt it.",
            Self::Tried(Outcome::Crashed) => {
                "Any test notices a crash: make it look like success when it is switched off."
            }
            Self::NotTried => "Prove it.",
            Self::Tried(Outcome::Passed) => {
                "Make a test assert what it changes or, if it changes nothing, remove it."
            }
            Self::Tried(Outcome::NeverFired) => {
                "A test that clears its environment must pass on NEXTEST_* and COVERAGE_LEDGER_*."
            }
            Self::Tried(Outcome::FailedInSetUp) => {
                "Write a test that uses it outside set-up and asserts what it does."
            }
            Self::Tried(Outcome::FailsAnyway) => "Make that test pass when it runs again, alone.",
            Self::NeverHollowed | Self::Tried(Outcome::Noticed(_)) => "",
        }
    }
}
