//! Figures about the calls in the log. Every view is a way to group the same rows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mcpx_api::{Stats, StatsRow, View};
use rusqlite::{Row, params};

use crate::error::Error;
use crate::store::Store;
use crate::time::{format_ms, since_ms};

/// The rows that count as calls. A span around calls does not, or their time would count twice.
const CALLS: &str =
    "FROM log WHERE kind IN ('call', 'prompt', 'resource', 'outside') AND time_ms >= ?1
    AND (?2 IS NULL OR token = ?2)";
const MEASURES: &str = "ok, duration_ms, time_ms, trace";

/// A server, a name, a session and a message.
type Key = [Option<String>; 4];

#[derive(Default)]
struct Tally {
    calls: u64,
    errors: u64,
    durations: Vec<f64>,
    /// The time and the trace of the latest call.
    last: Option<(i64, Option<String>)>,
}

impl Tally {
    /// Counts a row, which begins with `MEASURES`.
    fn add(&mut self, row: &Row<'_>) -> rusqlite::Result<()> {
        self.calls += 1;
        self.errors += u64::from(!row.get::<_, bool>(0)?);
        self.durations.extend(row.get::<_, Option<f64>>(1)?);
        let time = row.get(2)?;
        if self.last.as_ref().is_none_or(|(last, _)| *last <= time) {
            self.last = Some((time, row.get(3)?));
        }
        Ok(())
    }

    fn into_row(mut self, [server, name, session, message]: Key) -> StatsRow {
        self.durations.sort_by(f64::total_cmp);
        let total = self.durations.iter().fold(0.0, |sum, next| sum + next);
        let (last_at, trace) = self.last.unzip();
        StatsRow {
            server,
            name,
            session,
            message,
            calls: self.calls,
            errors: self.errors,
            total_ms: (total * 1000.0).round() / 1000.0,
            p50_ms: percentile(&self.durations, 50),
            p95_ms: percentile(&self.durations, 95),
            p99_ms: percentile(&self.durations, 99),
            max_ms: percentile(&self.durations, 100),
            last_at: last_at.map(format_ms),
            trace: trace.flatten(),
        }
    }
}

/// A percentile by nearest rank, so it is a time that some call took.
fn percentile(sorted: &[f64], percent: usize) -> Option<f64> {
    let rank = (sorted.len() * percent).div_ceil(100);
    Some(sorted[rank.checked_sub(1)?])
}

/// The key of a row, which follows `MEASURES`.
fn key(row: &Row<'_>) -> rusqlite::Result<Key> {
    Ok([row.get(4)?, row.get(5)?, row.get(6)?, row.get(7)?])
}

impl Store {
    pub async fn stats(
        &self,
        view: View,
        since: Option<Timestamp>,
        top: u32,
        token: Option<String>,
    ) -> Result<Stats, Error> {
        let since = since_ms(since);
        self.read(move |connection| {
            let _snapshot = connection.unchecked_transaction()?;
            let columns = match view {
                View::Calls => "server, name, NULL, NULL",
                View::Errors => "server, name, NULL, message",
                View::Servers => "server, NULL, NULL, NULL",
                View::Sessions => "NULL, NULL, session, NULL",
                View::Slowest => "NULL, NULL, NULL, NULL",
            };
            let (mut totals, mut groups) = (Tally::default(), BTreeMap::<Key, Tally>::new());
            let mut select =
                connection.prepare(&format!("SELECT {MEASURES}, {columns} {CALLS}"))?;
            let mut found = select.query(params![since, token])?;
            while let Some(row) = found.next()? {
                totals.add(row)?;
                if view != View::Errors || !row.get::<_, bool>(0)? {
                    groups.entry(key(row)?).or_default().add(row)?;
                }
            }
            let rows = if view == View::Slowest {
                let mut select = connection.prepare(&format!(
                    "SELECT {MEASURES}, server, name, session, message {CALLS}
                     ORDER BY duration_ms DESC LIMIT ?3"
                ))?;
                let rows = select.query_map(params![since, token, top], single_call)?;
                rows.collect::<rusqlite::Result<_>>()?
            } else {
                let mut groups = groups.into_iter().collect::<Vec<_>>();
                groups.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.calls));
                let busiest = groups.into_iter().take(top as usize);
                busiest.map(|(key, tally)| tally.into_row(key)).collect()
            };
            let totals = totals.into_row(Key::default());
            Ok(Stats { rows, totals })
        })
        .await
    }
}

fn single_call(row: &Row<'_>) -> rusqlite::Result<StatsRow> {
    let mut tally = Tally::default();
    tally.add(row)?;
    Ok(tally.into_row(key(row)?))
}
