//! The command that shows how tools have changed.

use mcpx_api::{Difference, HistoryQuery, ops};
use mcpx_wire::Json;

use super::App;
use crate::error::Result;
use crate::output::{self, summary};
use crate::tree::History;

impl App {
    pub(super) fn history(&self, History { target, since }: History) -> Result {
        let (server, tool) = match target.as_deref().and_then(|it| it.split_once('.')) {
            Some((server, tool)) => (Some(server.to_owned()), Some(tool.to_owned())),
            None => (target, None),
        };
        let query = HistoryQuery {
            server,
            tool,
            since,
            limit: None,
        };
        let history = self.ask::<ops::GetHistory>(&query)?;
        for failure in &history.failures {
            output::warn(&failure.error);
        }
        if history.truncated {
            output::note(super::log::only_latest(history.changes.len(), "change"));
        }
        self.format.list(&history.changes, "No changes.", |change| {
            [
                change.time.clone(),
                change.change.clone(),
                format!("{}.{}", change.server, change.tool),
                Vec::from_iter(change.differences.iter().map(describe)).join("; "),
            ]
        })
    }
}

fn describe(
    Difference {
        path,
        before,
        after,
    }: &Difference,
) -> String {
    let shown = |json: &Json| summary(json.get());
    match (before, after) {
        (Some(before), Some(after)) => format!("{path}: {} -> {}", shown(before), shown(after)),
        (None, _) => format!("+{path}"),
        (_, None) => format!("-{path}"),
    }
}
