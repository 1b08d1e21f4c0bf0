//! The changes between two ledgers, for a terminal or a pull request.

use std::collections::BTreeSet;

use super::escape::{markdown, markdown_code, terminal};
use crate::guard::{Assessment, Change};

/// GitHub refuses a comment of over 65,536 characters.
const MOST_BYTES: usize = 60_000;

pub fn diff_as_text(changes: &BTreeSet<Change>) -> String {
    let line =
        |Change {
             kind,
             target,
             detail,
         }: &Change| terminal(&format!("{kind:7} {target} ({detail})")) + "\n";
    changes.iter().map(line).collect()
}

pub fn diff_as_markdown(
    changes: &BTreeSet<Change>,
    old: &Assessment<'_>,
    new: &Assessment<'_>,
) -> String {
    let [then, now] = [old, new].map(Assessment::score);
    let mut out = format!(
        "## Coverage ledger\n\n**{} of {} entries are proven ({}%)**, against {} of {} ({}%) before.\n\n",
        now.proven,
        now.total,
        now.percent(),
        then.proven,
        then.total,
        then.percent(),
    );
    if changes.is_empty() {
        return out + "No entry has changed.\n";
    }
    let changes = Vec::from_iter(changes);
    let counts = changes
        .chunk_by(|a, b| a.kind == b.kind)
        .map(|it| format!("{} {}", it.len(), it[0].kind));
    out += &format!("Changes: {}.\n\n", Vec::from_iter(counts).join(", "));
    out += "| Change | Entry | How | Declared at |\n|---|---|---|---|\n";
    for (
        index,
        Change {
            kind,
            target,
            detail,
        },
    ) in changes.iter().enumerate()
    {
        let declared = new.registry.entries.get(&target.entry);
        let place = declared
            .and_then(|it| it.location.as_ref())
            .map(|it| markdown_code(&it.to_string()));
        let (target, detail) = (markdown_code(&target.to_string()), markdown(detail));
        let row = format!(
            "| {kind} | {target} | {detail} | {} |\n",
            place.unwrap_or_default()
        );
        if out.len() + row.len() > MOST_BYTES {
            return out + &format!("\n{} more changes are left out.\n", changes.len() - index);
        }
        out += &row;
    }
    out
}
