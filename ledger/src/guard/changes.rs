//! What changed between two ledgers: in states, and in the sentences that claims are held to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Assessment, Entry, State};
use crate::format::{Sentence, Target};

/// What deserves a reviewer's eye comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Lost,
    Reworded,
    /// The sentence touches more entries, so that more failures earn its claim.
    Widened,
    Inapplicable,
    /// Its `holds` is another.
    Holds,
    Added,
    Removed,
    Gained,
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub kind: ChangeKind,
    pub target: Target,
    pub detail: String,
}

pub fn changes(old: &Assessment<'_>, new: &Assessment<'_>) -> BTreeSet<Change> {
    let states = |assessment: &Assessment<'_>| -> BTreeMap<Target, State> {
        assessment
            .parts()
            .map(|it| (it.target.clone(), it.state))
            .collect()
    };
    let (then, now) = (states(old), states(new));
    let of_states = then.keys().chain(now.keys()).filter_map(|target| {
        let (kind, detail) = match (then.get(target), now.get(target)) {
            (None, now) => (ChangeKind::Added, now?.to_string()),
            (Some(then), None) => (ChangeKind::Removed, format!("was {then}")),
            (Some(then), Some(now)) => (direction(*then, *now)?, format!("{then} -> {now}")),
        };
        let target = target.clone();
        Some(Change {
            kind,
            target,
            detail,
        })
    });
    let of_sentences = new.entries.iter().flat_map(|entry| {
        let declared = old.registry.entries.get(entry.id);
        sentence_changes(declared.and_then(|it| it.sentence.as_ref()), entry)
    });
    of_states.chain(of_sentences).collect()
}

/// A run that did not try an entry says nothing about whether it got better or worse.
fn direction(then: State, now: State) -> Option<ChangeKind> {
    let (then, now) = (then.standing()?, now.standing()?);
    let kind = if now > then {
        ChangeKind::Gained
    } else {
        ChangeKind::Lost
    };
    (then != now).then_some(kind)
}

fn sentence_changes(then: Option<&Sentence>, entry: &Entry<'_>) -> Vec<Change> {
    let Some(now) = &entry.declared.sentence else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if let Some(reason) = &now.inapplicable
        && then.is_none_or(|then| then.inapplicable != now.inapplicable)
    {
        found.push((ChangeKind::Inapplicable, reason.clone()));
    }
    if let Some(then) = then {
        if !then.text.split_whitespace().eq(now.text.split_whitespace()) {
            found.push((
                ChangeKind::Reworded,
                format!("\"{}\" -> \"{}\"", then.text, now.text),
            ));
        }
        let added = Vec::from_iter(now.touches.difference(&then.touches).map(String::as_str));
        if !added.is_empty() {
            found.push((
                ChangeKind::Widened,
                format!("now touches {}", added.join(", ")),
            ));
        }
        if then.holds != now.holds {
            let [then, now] =
                [then, now].map(|it| it.holds.map_or("in full".into(), |it| it.to_string()));
            found.push((ChangeKind::Holds, format!("{then} -> {now}")));
        }
    }
    let target = Target::new(entry.id, None);
    let change = |(kind, detail)| Change {
        kind,
        target: target.clone(),
        detail,
    };
    found.into_iter().map(change).collect()
}
