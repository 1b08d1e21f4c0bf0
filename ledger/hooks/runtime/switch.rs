//! The switch that hollows one entry, or one facet of it.

use std::sync::LazyLock;

use crate::context::variable;
use crate::plan::PLAN;
use crate::{Entry, ending, journal};

struct Switch {
    kind: &'static str,
    name: &'static str,
    facet: Option<&'static str>,
}

/// Another program may have entries of the same names, and must go on working.
static SWITCH: LazyLock<Option<Switch>> = LazyLock::new(|| {
    let (kind, name) = variable("COVERAGE_LEDGER_HOLLOW")?.split_once(':')?;
    let facet = variable("COVERAGE_LEDGER_HOLLOW_FACET");
    PLAN.subject.map(|_| Switch { kind, name, facet })
});

static IS_REPLAY: LazyLock<bool> =
    LazyLock::new(|| variable("COVERAGE_LEDGER_REPLAY").is_some() && PLAN.subject.is_some());

/// Whether this process is a subject in a hollow run or a control.
pub(crate) fn is_replay() -> bool {
    *IS_REPLAY
}

/// Starts to watch how the process ends, if this is a replay. Each way into the runtime calls it.
pub(crate) fn start() {
    if is_replay() {
        ending::watch();
    }
}

/// Whether the switch names this entry. Asking does not fire it.
pub(crate) fn is_selected(entry: Entry<'_>) -> bool {
    SWITCH.as_ref().is_some_and(|switch| {
        (switch.kind == entry.kind && switch.name == entry.name)
            && (switch.facet.is_none() || switch.facet == entry.facet)
    })
}

/// Fires the switch if it names this entry. The caller must then do nothing.
pub fn fire(entry: Entry<'_>) -> bool {
    start();
    let selected = is_selected(entry);
    if selected {
        journal::record("fired", entry);
    }
    selected
}
