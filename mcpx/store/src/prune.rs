//! Keeps each config's part of the log within that config's own age and size.
//!
//! A daemon stores its limit of age, so that the others can apply it once it runs no more.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use mcpx_wire::Rule;
use rusqlite::{Connection, params};

use crate::database::Database;
use crate::{Store, log, space};

/// Applies a config's limits of age and size to its own records alone.
pub(crate) const OWN_RECORDS: Rule = Rule("log.prunes-own-only");

/// To measure the log reads all of it, so that waits until it has grown by this part of its limit.
const MEASURED_EVERY: u64 = 16;
/// The part of its limit that a log which is too large is cut down to.
const PRUNED_TO: f64 = 0.85;
const IS_OWNERS: &str = "daemon = coalesce(?1, daemon)";
/// About the bytes of a record, by which the size of the log is divided among its daemons.
const WEIGHT: &str = "150 + coalesce(octet_length(message), 0) + coalesce(octet_length(name), 0)";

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
        let daemon = self.daemon.clone();
        let pruned = self.with(|connection| {
            let mut deleted = 0;
            for (owner, age) in ages(connection, &daemon, max_age)? {
                deleted += delete_older(connection, only(&owner), age)?;
            }
            if let Some(limit) = max_bytes.filter(|_| measures) {
                deleted += delete_beyond(connection, only(&daemon), limit)?;
            }
            if deleted > 0 {
                connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
            }
            Ok(())
        });
        if let (Err(error), true) = (pruned, measures) {
            log::say(&format!("the log was not pruned: {error}"));
        }
    }
}

/// The parameter of `IS_OWNERS`.
fn only(daemon: &str) -> Option<&str> {
    OWN_RECORDS.is_enforced().then_some(daemon)
}

/// Stores this daemon's limit of age, and gives that of each daemon which has one.
fn ages(
    connection: &Connection,
    daemon: &str,
    own: Option<Duration>,
) -> rusqlite::Result<Vec<(String, i64)>> {
    let mut select = connection.prepare_cached("SELECT daemon, max_age_ms FROM retention")?;
    let stored = select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut all = stored.collect::<rusqlite::Result<HashMap<String, Option<i64>>>>()?;
    let own = own.map(|age| age.as_millis() as i64);
    if all.insert(daemon.to_owned(), own) != Some(own) {
        connection.execute(
            "INSERT OR REPLACE INTO retention VALUES (?, ?)",
            params![daemon, own],
        )?;
    }
    Ok(all
        .into_iter()
        .filter_map(|(owner, age)| Some((owner, age?)))
        .collect())
}

fn delete_older(
    connection: &Connection,
    owner: Option<&str>,
    age_ms: i64,
) -> rusqlite::Result<usize> {
    let values = params![owner, Timestamp::now().as_millisecond() - age_ms];
    // Most times there is nothing to do, and then no lock need be waited for.
    let mut any = connection.prepare_cached(&format!(
        "SELECT 1 FROM log WHERE {IS_OWNERS} AND time_ms < ?2
         UNION ALL
         SELECT 1 FROM tool_history AS gone
         WHERE {IS_OWNERS} AND new_definition IS NULL AND time_ms < ?2 AND id = (
             SELECT max(id) FROM tool_history
             WHERE daemon = gone.daemon AND server = gone.server AND tool = gone.tool)"
    ))?;
    if !any.exists(values)? {
        return Ok(0);
    }
    let gone = format!(
        "DELETE FROM tool_history WHERE (daemon, server, tool) IN (
            SELECT daemon, server, tool FROM tool_history
            WHERE {IS_OWNERS} AND new_definition IS NULL AND time_ms < ?2
              AND id IN (SELECT max(id) FROM tool_history GROUP BY daemon, server, tool))"
    );
    connection.execute(&gone, values)?;
    connection.execute(
        &format!("DELETE FROM log WHERE {IS_OWNERS} AND time_ms < ?2"),
        values,
    )
}

/// The newest record always stays.
fn delete_beyond(
    connection: &Connection,
    owner: Option<&str>,
    limit: u64,
) -> rusqlite::Result<usize> {
    if space::file_bytes(connection)? <= limit {
        return Ok(0);
    }
    let whole = "SELECT sum((SELECT pgsize FROM dbstat('main', 1) AS it WHERE it.name = own.name))
                 FROM sqlite_schema AS own WHERE tbl_name = 'log'";
    let share = format!(
        "SELECT count(*) FILTER (WHERE {IS_OWNERS}), total({WEIGHT}) FILTER (WHERE {IS_OWNERS}) / max(total({WEIGHT}), 1) FROM log"
    );
    let mut deleted = 0;
    loop {
        let (count, share): (u64, f64) =
            connection.query_row(&share, [owner], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let size = share * connection.query_row(whole, [], |row| row.get::<_, f64>(0))?;
        if size <= limit as f64 || count <= 1 {
            return Ok(deleted);
        }
        let kept = (count as f64 * PRUNED_TO * limit as f64 / size) as u64;
        // Records differ in size, so a large cut is made in steps.
        let kept = kept.max(count / 2);
        deleted += connection.execute(
            &format!("DELETE FROM log WHERE id IN (SELECT id FROM log WHERE {IS_OWNERS} ORDER BY id LIMIT ?2)"),
            params![owner, count - kept],
        )?;
    }
}
