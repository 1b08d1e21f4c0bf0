//! The one function that decides a state.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::{Part, Reason, Support};
use crate::format::{Declared, Ledger, Outcome, Registry, Target};
use crate::policy::Exemption;

/// How much the guard asks of each entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A passing test exercised it
    Reached,
    /// A test fails with it switched off
    Proven,
}

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Unreached,
    Unnoticed,
    Reached,
    Exempt,
    Finding,
    Elsewhere,
    Inapplicable,
    Claimed,
    Proven,
}

impl State {
    pub fn passes(self, level: Level) -> bool {
        match level {
            Level::Reached => self > Self::Unreached,
            Level::Proven => self > Self::Reached,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What may stand in for evidence.
pub(super) struct Excuses<'a> {
    /// `None` for bare lines, which have no profile.
    profile: Option<&'a str>,
    findings: HashMap<&'a Target, &'a str>,
    exemptions: HashMap<&'a Target, &'a str>,
}

impl<'a> Excuses<'a> {
    pub(super) fn new(
        registry: &'a Registry,
        ledger: Option<&'a Ledger>,
        exemptions: &[&'a Exemption],
    ) -> Self {
        let findings = registry.findings.values();
        Self {
            profile: ledger.map(|ledger| &*ledger.profile),
            findings: findings
                .filter_map(|finding| Some((finding.about.as_ref()?, &*finding.summary)))
                .collect(),
            exemptions: exemptions.iter().map(|e| (&e.target, &*e.reason)).collect(),
        }
    }
}

pub(super) fn decide<'a>(
    target: Target,
    declared: &'a Declared,
    support: Support<'a>,
    excuses: &Excuses<'a>,
) -> Part<'a> {
    let (measured, reason) = measure(declared, &support);
    let whole = Target::new(&target.entry, None);
    let among =
        |texts: &HashMap<&Target, &'a str>| texts.get(&target).or(texts.get(&whole)).copied();
    let sentence = declared.sentence.as_ref();
    let never_hollow = declared.never_hollow.as_deref();
    let exemption = never_hollow.filter(|_| measured == State::Reached);

    let (state, excuse) = if let Some(why) = sentence.and_then(|s| s.inapplicable.as_deref()) {
        (State::Inapplicable, Some(why))
    } else if let Some(summary) = among(&excuses.findings) {
        (State::Finding, Some(summary))
    } else if excuses.profile.is_some_and(|run| !declared.belongs_to(run)) {
        (State::Elsewhere, Some("belongs to another profile"))
    } else if measured.passes(Level::Proven) {
        (measured, None)
    } else if let Some(why) = exemption.or(among(&excuses.exemptions)) {
        (State::Exempt, Some(why))
    } else {
        (measured, None)
    };
    Part {
        target,
        state,
        measured,
        reason,
        excuse,
        support,
    }
}

fn measure(declared: &Declared, support: &Support<'_>) -> (State, Reason) {
    let is_sentence = declared.sentence.is_some();
    if support.tests.is_empty() {
        let reason = match support.misses.iter().map(|(_, why)| *why).max() {
            Some(why) => Reason::Missed(why),
            None if support.is_claimed => Reason::ClaimTouchesNothing,
            None if is_sentence => Reason::NeverClaimed,
            None => Reason::NeverTouched,
        };
        return (State::Unreached, reason);
    }
    let outcomes = || support.trials.iter().map(|trial| trial.outcome);
    match outcomes().max().flatten() {
        Some(best @ Outcome::Noticed(_)) if is_sentence => (State::Claimed, Reason::Tried(best)),
        Some(best @ Outcome::Noticed(_)) => (State::Proven, Reason::Tried(best)),
        _ if declared.never_hollow.is_some() => (State::Reached, Reason::NeverHollowed),
        _ if support.is_on_trust => (State::Reached, Reason::OnTrust),
        _ if outcomes().any(|outcome| outcome.is_none()) => (State::Reached, Reason::NotTried),
        Some(Outcome::Passed) | None if support.has_flaky_test => {
            (State::Reached, Reason::OnlyFlaky)
        }
        Some(Outcome::Passed) => (State::Unnoticed, Reason::Tried(Outcome::Passed)),
        Some(inconclusive) => (State::Reached, Reason::Tried(inconclusive)),
        None => (State::Reached, Reason::ClaimCannotBeTried),
    }
}
