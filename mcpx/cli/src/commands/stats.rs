//! `stats`: sums up the calls in the log.

use mcpx_api::{StatsQuery, StatsRow, View, ops};

use super::App;
use super::log::subject;
use crate::error::{Error, Result};
use crate::output::{self, count, summary, titled_table};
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
        let stats = self.send::<ops::GetStats>(&StatsQuery {
            view,
            since,
            top: None,
        })?;
        let (rows, totals) = (&stats.rows, &stats.totals);
        if self.is_json {
            return output::print_json(rows);
        }
        if rows.is_empty() {
            let absent = if totals.calls == 0 { "calls" } else { "errors" };
            output::note(format!("No {absent}."));
            return Ok(());
        }
        let tool = |row: &StatsRow| subject(&row.server, &row.name);
        let text = match view {
            View::Calls => figures("TOOL", rows, tool),
            View::Servers => figures("SERVER", rows, |row| or_dash(&row.server)),
            View::Sessions => figures("SESSION", rows, |row| or_dash(&row.session)),
            View::Errors => titled_table(["TOOL", "ERRORS", "LAST", "CAUSE"], rows, |row| {
                let (errors, cause) = (row.errors.to_string(), summary(&or_dash(&row.message)));
                [tool(row), errors, last_at(row), cause]
            }),
            View::Slowest => {
                titled_table(["TOOL", "TOOK", "ENDED", "TRACE", "OUTCOME"], rows, |row| {
                    let outcome = if row.errors == 0 { "ok" } else { "failed" }.to_owned();
                    let (ended, trace) = (last_at(row), or_dash(&row.trace));
                    [tool(row), time(row.max_ms), ended, trace, outcome]
                })
            }
        };
        let [calls, errors] = [(totals.calls, "call"), (totals.errors, "error")]
            .map(|(number, noun)| count(number as usize, noun));
        output::print(format!("{text}\n{calls} and {errors} in all"))
    }
}

fn figures(title: &str, rows: &[StatsRow], label: impl Fn(&StatsRow) -> String) -> String {
    let titles = [title, "CALLS", "ERRORS", "P50", "P95", "P99", "MAX"];
    titled_table(titles, rows, |row| {
        let [p50, p95, p99, max] = [row.p50_ms, row.p95_ms, row.p99_ms, row.max_ms].map(time);
        let (calls, errors) = (row.calls.to_string(), row.errors.to_string());
        [label(row), calls, errors, p50, p95, p99, max]
    })
}

fn time(milliseconds: Option<f64>) -> String {
    or_dash(&milliseconds.map(|time| format!("{time:.1} ms")))
}

fn last_at(row: &StatsRow) -> String {
    output::local_time(&or_dash(&row.last_at))
}

fn or_dash(text: &Option<String>) -> String {
    text.as_deref().unwrap_or("-").to_owned()
}
