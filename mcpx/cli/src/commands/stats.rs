//! The command that sums up the log.

use mcpx_api::{StatsQuery, StatsRow, View, ops};

use super::App;
use super::log::subject;
use crate::error::{Error, Result};
use crate::output::{self, count, summary, table};
use crate::tree::{Stats, StatsView};

impl App {
    pub(super) fn stats(&self, Stats { view, since, db }: Stats) -> Result {
        let view = match view {
            Some(StatsView::Opencode { dimension }) => {
                return self.opencode_stats(dimension, db, since.as_deref());
            }
            _ if db.is_some() => return Err(Error::usage("--db is only for `stats opencode`")),
            None | Some(StatsView::Calls) => View::Calls,
            Some(StatsView::Errors) => View::Errors,
            Some(StatsView::Servers) => View::Servers,
            Some(StatsView::Sessions) => View::Sessions,
            Some(StatsView::Slowest) => View::Slowest,
        };
        let stats = self.ask::<ops::GetStats>(&StatsQuery {
            view,
            since,
            top: None,
        })?;
        let (rows, totals) = (&stats.rows, &stats.totals);
        if self.format.is_json {
            return output::print_json(rows);
        }
        if rows.is_empty() {
            output::note(if totals.calls == 0 {
                "No calls."
            } else {
                "No errors."
            });
            return Ok(());
        }
        let tool = |row: &StatsRow| subject(&row.server, &row.name);
        let text = match view {
            View::Calls => figures("TOOL", rows, tool),
            View::Servers => figures("SERVER", rows, |row| or_dash(&row.server)),
            View::Sessions => figures("SESSION", rows, |row| or_dash(&row.session)),
            View::Errors => headed(["TOOL", "ERRORS", "LAST", "CAUSE"], rows, |row| {
                let cause = summary(&or_dash(&row.message));
                [
                    tool(row),
                    row.errors.to_string(),
                    or_dash(&row.last_at),
                    cause,
                ]
            }),
            View::Slowest => headed(["TOOL", "TOOK", "ENDED", "TRACE", "OUTCOME"], rows, |row| {
                let outcome = if row.errors == 0 { "ok" } else { "failed" }.to_owned();
                [
                    tool(row),
                    time(row.max_ms),
                    or_dash(&row.last_at),
                    or_dash(&row.trace),
                    outcome,
                ]
            }),
        };
        let [calls, errors] = [(totals.calls, "call"), (totals.errors, "error")]
            .map(|(number, noun)| count(number as usize, noun));
        output::print(format!("{text}\n{calls} and {errors} in all"))
    }
}

fn figures(title: &str, rows: &[StatsRow], label: impl Fn(&StatsRow) -> String) -> String {
    headed(
        [title, "CALLS", "ERRORS", "P50", "P95", "P99", "MAX"],
        rows,
        |row| {
            [
                label(row),
                row.calls.to_string(),
                row.errors.to_string(),
                time(row.p50_ms),
                time(row.p95_ms),
                time(row.p99_ms),
                time(row.max_ms),
            ]
        },
    )
}

fn headed<const COLUMNS: usize>(
    titles: [&str; COLUMNS],
    rows: &[StatsRow],
    cells: impl Fn(&StatsRow) -> [String; COLUMNS],
) -> String {
    table(
        [titles.map(str::to_owned)]
            .into_iter()
            .chain(rows.iter().map(cells)),
    )
}

fn time(milliseconds: Option<f64>) -> String {
    or_dash(&milliseconds.map(|time| format!("{time:.1} ms")))
}

fn or_dash(text: &Option<String>) -> String {
    text.as_deref().unwrap_or("-").to_owned()
}
