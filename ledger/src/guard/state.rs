//! The one function that decides a state.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::exemptions::Valid;
use super::{Part, Reason, Support, Trial};
use crate::format::{Declared, Holds, Ledger, Outcome, Registry, Target};
use crate::policy::{Exemption, Level};

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Unreached,
    Unnoticed,
    Reached,
    Weak,
    Exempt,
    Finding,
    OptIn,
    Relayed,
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
            Level::Strong => self > Self::Weak,
        }
    }

    /// How much it says for the entry, to compare two runs. `None` where the run did not try it.
    pub(super) fn standing(self) -> Option<u8> {
        match self {
            Self::Unreached | Self::Finding => Some(0),
            Self::Unnoticed | Self::Reached | Self::Exempt => Some(1),
            Self::OptIn | Self::Relayed | Self::Weak => Some(2),
            Self::Claimed | Self::Proven => Some(3),
            Self::Elsewhere | Self::Inapplicable => None,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OptIn => f.pad("opt-in"),
            _ => f.pad(&format!("{self:?}").to_lowercase()),
        }
    }
}

/// What may stand in for evidence.
pub(super) struct Excuses<'a> {
    /// `None` for bare lines, which have no profile.
    profile: Option<&'a str>,
    findings: HashMap<&'a Target, &'a str>,
    exemptions: HashMap<Target, &'a Exemption>,
}

impl<'a> Excuses<'a> {
    pub(super) fn new(
        registry: &'a Registry,
        ledger: Option<&'a Ledger>,
        exemptions: &[Valid<'a>],
    ) -> Self {
        let findings = registry.findings.values();
        Self {
            profile: ledger.map(|ledger| &*ledger.profile),
            findings: findings
                .filter_map(|finding| Some((finding.about.as_ref()?, &*finding.summary)))
                .collect(),
            exemptions: (exemptions.iter())
                .flat_map(|it| {
                    it.targets
                        .iter()
                        .map(|target| (target.clone(), it.exemption))
                })
                .collect(),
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
    let finding = excuses
        .findings
        .get(&target)
        .or(excuses.findings.get(&whole));
    let exemption = excuses
        .exemptions
        .get(&target)
        .or(excuses.exemptions.get(&whole));
    let sentence = declared.sentence.as_ref();
    let holds = sentence.and_then(|sentence| sentence.holds);
    let never_hollow = declared.never_hollow.as_deref();
    let never_hollow = never_hollow.filter(|_| measured == State::Reached);
    // Whatever this run measured was chance, so it is reported the same way each time.
    let (measured, reason) = match exemption {
        Some(exemption) if exemption.is_unstable && measured != State::Unreached => {
            (State::Reached, Reason::DeclaredUnstable)
        }
        _ => (measured, reason),
    };

    let (state, excuse) = if let Some(why) = sentence.and_then(|s| s.inapplicable.as_deref()) {
        (State::Inapplicable, Some(why))
    } else if let Some(summary) = finding {
        (State::Finding, Some(*summary))
    } else if excuses.profile.is_some_and(|run| !declared.belongs_to(run)) {
        (State::Elsewhere, Some("belongs to another profile"))
    } else if let Some(holds) = holds.filter(|_| measured.passes(Level::Proven)) {
        match holds {
            Holds::Relayed => (
                State::Relayed,
                Some(
                    "kept in what the program writes itself; what others wrote is passed on as it is",
                ),
            ),
            Holds::OptIn => (State::OptIn, Some("kept only once it is turned on")),
        }
    } else if measured.passes(Level::Strong) {
        (measured, None)
    } else if let Some(why) = never_hollow.or(exemption.map(|it| &*it.reason)) {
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
    if let Some(weakness) = support.proof().and_then(Trial::weakness) {
        return (State::Weak, Reason::Weak(weakness));
    }
    if support.proof().is_none() && support.trials.iter().any(Trial::is_early) {
        return (State::Reached, Reason::FailsBeforeClaim);
    }
    let outcomes = || support.trials.iter().map(Trial::outcome);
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
