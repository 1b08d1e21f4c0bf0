//! Tells, from a replay's events, which uses of an entry were in a refusal.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::format::Target;
use crate::suite::Event;

/// For each target, in the order of time, whether each use was in a request or command that failed.
pub(super) fn uses<'a>(
    processes: impl Iterator<Item = &'a [Event]>,
) -> BTreeMap<Target, Vec<bool>> {
    let mut timed: Vec<(u64, Target, bool)> = processes.flat_map(uses_in_process).collect();
    timed.sort_unstable();
    let mut uses: BTreeMap<Target, Vec<bool>> = BTreeMap::new();
    for (_, target, is_refused) in timed {
        uses.entry(target).or_default().push(is_refused);
    }
    uses
}

/// The entry that serves a request is refused if that request is. Any other is only known to have
/// been used while some requests were open, so it is refused if none of them succeeded.
fn uses_in_process(events: &[Event]) -> Vec<(u64, Target, bool)> {
    let (mut answers, mut has_failed) = (HashMap::new(), false);
    for event in events {
        match event {
            Event::Answered { request, ok, .. } => _ = answers.insert(*request, *ok),
            Event::Exit { status } => has_failed = *status != 0,
            _ => {}
        }
    }
    let (mut uses, mut newest, mut succeeding) = (Vec::new(), 0, BTreeSet::new());
    for event in events {
        match event {
            Event::Answered { request, .. } => _ = succeeding.remove(request),
            Event::Used { entry, request, at } => {
                let (answer, serves_it) = (answers.get(request), *request > newest);
                newest = newest.max(*request);
                if serves_it && answer == Some(&true) {
                    succeeding.insert(*request);
                }
                let is_refused =
                    answer.map_or(has_failed, |ok| !ok && (serves_it || succeeding.is_empty()));
                uses.push((*at, entry.target(), is_refused));
            }
            _ => {}
        }
    }
    uses
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Event, Target, uses};

    #[test]
    fn a_failure_inside_a_request_that_succeeds_refuses_only_its_own_entry() {
        let used = |name, request| json!({"event": "used", "kind": "k", "name": name, "request": request, "at": request});
        let answered = |request, ok| json!({"event": "answered", "request": request, "ok": ok});
        let events: Vec<Event> = serde_json::from_value(json!([
            used("outer", 1),
            used("inner", 2),
            used("setting", 2),
            answered(2, false),
            answered(1, true),
            used("outer", 3),
            used("setting", 3),
            answered(3, false),
        ]))
        .unwrap();
        let uses = uses([&*events].into_iter());
        assert_eq!(uses[&Target::new("k:inner", None)], [true]);
        assert_eq!(uses[&Target::new("k:outer", None)], [false, true]);
        assert_eq!(uses[&Target::new("k:setting", None)], [false, true]);
    }
}
