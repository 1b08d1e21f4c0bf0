//! The switch that hollows one entry, or one facet of it.

use std::env;
use std::sync::LazyLock;

use super::{ending, journal};
use crate::Entry;

struct Switch {
    kind: String,
    name: String,
    facet: Option<String>,
}

/// Whether this process is the subject. `None` outside a replay, where nothing names the subject.
static IS_SUBJECT: LazyLock<Option<bool>> = LazyLock::new(|| {
    let subject = env::var("COVERAGE_LEDGER_SUBJECT").ok()?;
    let (fingerprint, name) = subject.split_once(' ')?;
    let own = journal::IDENTITY.as_ref();
    Some(own.is_some_and(|own| own.is_subject(fingerprint, name)))
});

/// Another program may have entries of the same names, and must go on working.
static SWITCH: LazyLock<Option<Switch>> = LazyLock::new(|| {
    let id = env::var("COVERAGE_LEDGER_HOLLOW").ok()?;
    let (kind, name) = id.split_once(':')?;
    (*IS_SUBJECT != Some(false)).then(|| Switch {
        kind: kind.to_owned(),
        name: name.to_owned(),
        facet: env::var("COVERAGE_LEDGER_HOLLOW_FACET").ok(),
    })
});

/// Whether this process is the subject in a hollow run or a control.
pub(super) fn is_replay() -> bool {
    *IS_SUBJECT == Some(true)
}

/// Starts to watch how the process ends, if this is a replay. Each way into the probe calls it.
pub(crate) fn start() {
    if is_replay() {
        ending::watch();
    }
}

/// Whether the switch names some entry of this kind.
#[cfg(feature = "clap")]
pub(crate) fn selects_kind(kind: &str) -> bool {
    SWITCH.as_ref().is_some_and(|switch| switch.kind == kind)
}

/// Whether the switch names this entry. Asking does not fire it.
pub(super) fn is_selected(entry: Entry<'_>) -> bool {
    SWITCH.as_ref().is_some_and(|switch| {
        (switch.kind == entry.kind && switch.name == entry.name)
            && (switch.facet.is_none() || switch.facet.as_deref() == entry.facet)
    })
}

/// Fires the switch if it names this entry. The caller must then do nothing.
pub(crate) fn fire(entry: Entry<'_>) -> bool {
    start();
    let selected = is_selected(entry);
    if selected {
        journal::record("fired", entry);
    }
    selected
}
