//! The switch that hollows one entry, or one facet of it.

use std::sync::{LazyLock, Once};
use std::{env, panic};

use super::journal;
use crate::Entry;

struct Switch {
    kind: String,
    name: String,
    facet: Option<String>,
}

static SWITCH: LazyLock<Option<Switch>> = LazyLock::new(|| {
    let id = env::var("COVERAGE_LEDGER_HOLLOW").ok()?;
    let (kind, name) = id.split_once(':')?;
    Some(Switch {
        kind: kind.to_owned(),
        name: name.to_owned(),
        facet: env::var("COVERAGE_LEDGER_HOLLOW_FACET").ok(),
    })
});

/// Whether the switch names this entry. Asking does not fire it.
pub(crate) fn is_selected(entry: Entry<'_>) -> bool {
    SWITCH.as_ref().is_some_and(|switch| {
        (switch.kind == entry.kind && switch.name == entry.name)
            && (switch.facet.is_none() || switch.facet.as_deref() == entry.facet)
    })
}

/// Fires the switch if it names this entry. The caller must then do nothing.
pub(crate) fn fire(entry: Entry<'_>) -> bool {
    let selected = is_selected(entry);
    if selected {
        journal::record("fired", entry);
        report_panics();
    }
    selected
}

/// Any test notices a crash, so a proof that rests on one is labelled.
fn report_panics() {
    static HOOK: Once = Once::new();
    if std::thread::panicking() {
        return;
    }
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            journal::mark(&[("event", "panicked")]);
            previous(info);
        }));
    });
}
