//! `history`: shows how the servers' tools have changed.

use mcpx_api::{Difference, HistoryQuery, ops};
use mcpx_wire::Json;

use super::discover::warn_failures;
use super::{App, split_target};
use crate::error::Result;
use crate::output::{self, summary};
use crate::tree::History;

impl App {
    pub(super) fn history(&self, History { target, since }: History) -> Result {
        let (server, tool) = split_target(target);
        let query = HistoryQuery {
            server,
            tool,
            since,
            limit: None,
        };
        let history = self.send::<ops::GetHistory>(&query)?;
        warn_failures(&history.failures);
        if history.truncated {
            output::note(super::log::only_latest(history.changes.len(), "change"));
        }
        self.list(&history.changes, "No changes.", |change| {
            let tool = format!("{}.{}", change.server, change.tool);
            let details = output::join(change.differences.iter().map(describe), "; ");
            [
                output::local_time(&change.time),
                change.change.clone(),
                tool,
                details,
            ]
        })
    }
}

fn describe(difference: &Difference) -> String {
    let path = &difference.path;
    let shown = |json: &Json| summary(json.get());
    match (&difference.before, &difference.after) {
        (Some(before), Some(after)) => format!("{path}: {} -> {}", shown(before), shown(after)),
        (None, _) => format!("+{path}"),
        (_, None) => format!("-{path}"),
    }
}
