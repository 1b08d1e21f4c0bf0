//! The line of source that an error points at.

use std::collections::BTreeMap;

use super::plan::Plan;
use crate::protocol::Place;

/// The characters that are shown on each side of the column, since a script may be one line.
const CONTEXT_CHARS: usize = 80;

/// The first of these places that is in the script or a file that it imported. A phase is never
/// quoted, since it may come from a config that the caller may not see.
pub(super) fn excerpt(
    places: &[Place],
    plan: &Plan,
    imported: &BTreeMap<String, String>,
) -> Option<String> {
    let script = plan.units().swap_remove(0);
    let files = imported.iter().chain(plan.sent.iter().flatten());
    let sources = [(&script.label, &script.source)].into_iter().chain(files);
    let path = |file: &str| plan.directory.join(file);
    places.iter().find_map(|place| {
        let mut sources = sources.clone();
        let (_, source) = sources.find(|(file, _)| path(file) == path(&place.file))?;
        quote(source, place)
    })
}

/// The numbered line, and under it a mark at the column.
fn quote(source: &str, place: &Place) -> Option<String> {
    let line = source.lines().nth(place.line.checked_sub(1)? as usize)?;
    let column = place.column.saturating_sub(1) as usize;
    let skipped = column.saturating_sub(CONTEXT_CHARS);
    let shown = line.chars().skip(skipped).take(2 * CONTEXT_CHARS);
    let shown: String = shown
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    let (number, indent) = (place.line.to_string(), column - skipped);
    let margin = number.len();
    Some(format!(
        "  {number} | {shown}\n  {:margin$} | {:indent$}^",
        "", ""
    ))
}
