//! The variables that make a test's launch a replay, hollowed or not.

use crate::format::Target;
use crate::suite::{Event, Launch, PLAN_VARIABLE, Records};

/// Keeps the list within the size of an environment variable.
const MOST_ANSWERS: usize = 1000;

/// What a hollow run switches off.
pub(super) struct Switch<'a> {
    pub(super) target: &'a Target,
    /// The uses that it leaves alone, counted from 1.
    pub(super) spared: &'a [usize],
    /// For a route, what [`answers`] found in a control.
    pub(super) answers: String,
}

pub(super) fn prepare(launch: &mut Launch, plan: &str, switch: Option<Switch<'_>>) {
    // A backtrace can take longer than the test.
    launch.set("RUST_BACKTRACE", 0);
    launch.set(PLAN_VARIABLE, plan);
    launch.set("COVERAGE_LEDGER_REPLAY", 1);
    let Some(switch) = switch else { return };
    launch.set("COVERAGE_LEDGER_HOLLOW", &switch.target.entry);
    if let Some(facet) = &switch.target.facet {
        launch.set("COVERAGE_LEDGER_HOLLOW_FACET", facet);
    }
    let spared = Vec::from_iter(switch.spared.iter().map(usize::to_string));
    launch.set("COVERAGE_LEDGER_SPARE", spared.join(","));
    launch.set("COVERAGE_LEDGER_ANSWERS", switch.answers);
}

/// How a route answered in a control: a line for each request, in the order of time.
pub(super) fn answers(control: &[Records], route: &Target) -> String {
    let mut timed: Vec<(u64, &str)> = Vec::new();
    for Records { events, .. } in control {
        let mut open = std::collections::HashMap::new();
        for event in events {
            match event {
                Event::Used { entry, request, at } if entry.target() == *route => {
                    open.insert(request, *at);
                }
                Event::Answered {
                    request, answer, ..
                } => {
                    timed.extend(open.remove(request).zip(answer.as_deref()));
                }
                _ => {}
            }
        }
    }
    timed.sort_unstable();
    let lines = timed.iter().take(MOST_ANSWERS).map(|(_, line)| *line);
    Vec::from_iter(lines).join("\n")
}
