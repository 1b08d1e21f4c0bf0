//! Keeps the log within its age and size.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;

use crate::database::Database;
use crate::{Store, log};

/// To measure the log reads all of it, so that waits until it has grown by this part of its limit.
const MEASURED_EVERY: u64 = 16;
/// The part of its limit that a log which is too large is cut down to.
const PRUNED_TO: f64 = 0.85;

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub max_age: Option<Duration>,
    pub max_bytes: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Pruning {
    retention: Retention,
    unmeasured_bytes: u64,
}

impl Store {
    /// Prunes the log in its turn, and keeps it to this size from then on.
    pub fn retain(&self, retention: Retention) {
        self.tell(move |database| {
            let earlier = std::mem::replace(&mut database.pruning.retention, retention);
            if database.path.exists() {
                database.prune(earlier != retention);
            }
        });
    }
}

impl Database {
    pub(crate) fn prune_after_growth(&mut self, bytes: usize) {
        let pruning = &mut self.pruning;
        pruning.unmeasured_bytes += bytes as u64;
        let limit = pruning.retention.max_bytes;
        if limit.is_some_and(|limit| pruning.unmeasured_bytes > limit / MEASURED_EVERY) {
            self.prune(true);
        }
    }

    fn prune(&mut self, measures: bool) {
        let Retention { max_age, max_bytes } = self.pruning.retention;
        if measures {
            self.pruning.unmeasured_bytes = 0;
        }
        let pruned = self.with(|connection| {
            let by_age = max_age.map_or(Ok(0), |age| delete_older(connection, age))?;
            let limit = max_bytes.filter(|_| measures);
            let by_size = limit.map_or(Ok(0), |limit| delete_beyond(connection, limit))?;
            if by_age + by_size > 0 {
                connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
            }
            Ok(())
        });
        if let (Err(error), true) = (pruned, measures) {
            log::say(&format!("the log was not pruned: {error}"));
        }
    }
}

fn delete_older(connection: &Connection, age: Duration) -> rusqlite::Result<usize> {
    let cutoff = Timestamp::now().as_millisecond() - age.as_millis() as i64;
    // Most times there is nothing to do, and then no lock need be waited for.
    let mut any = connection.prepare_cached(
        "SELECT 1 FROM log WHERE time_ms < ?1
         UNION ALL
         SELECT 1 FROM tool_history AS gone WHERE new_definition IS NULL AND time_ms < ?1 AND id = (
             SELECT max(id) FROM tool_history
             WHERE daemon = gone.daemon AND server = gone.server AND tool = gone.tool)",
    )?;
    if !any.exists([cutoff])? {
        return Ok(0);
    }
    connection.execute(
        "DELETE FROM tool_history WHERE (daemon, server, tool) IN (
            SELECT daemon, server, tool FROM tool_history
            WHERE new_definition IS NULL AND time_ms < ?
              AND id IN (SELECT max(id) FROM tool_history GROUP BY daemon, server, tool))",
        [cutoff],
    )?;
    connection.execute("DELETE FROM log WHERE time_ms < ?", [cutoff])
}

/// The newest record always stays.
fn delete_beyond(connection: &Connection, limit: u64) -> rusqlite::Result<usize> {
    let number = |query| connection.query_row(query, [], |row| row.get::<_, u64>(0));
    if number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")? <= limit {
        return Ok(0);
    }
    let mut deleted = 0;
    loop {
        let size = number(
            "SELECT sum((SELECT pgsize FROM dbstat('main', 1) AS it WHERE it.name = own.name))
             FROM sqlite_schema AS own WHERE tbl_name = 'log'",
        )?;
        let count = number("SELECT count(*) FROM log")?;
        if size <= limit || count <= 1 {
            return Ok(deleted);
        }
        let kept = (count as f64 * PRUNED_TO * limit as f64 / size as f64) as u64;
        // Records differ in size, so a large cut is made in steps.
        let kept = kept.max(count / 2);
        deleted += connection.execute(
            "DELETE FROM log WHERE id IN (SELECT id FROM log ORDER BY id LIMIT ?)",
            [count - kept],
        )?;
    }
}
