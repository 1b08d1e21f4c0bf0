//! Keeps each config's part of the log within that config's own age and size.
//!
//! A daemon stores its limit of age, so that the others can apply it once it runs no more.

use std::collections::HashMap;
use std::time::Duration;

use mcpx_wire::{Rule, rule};
use rusqlite::{Connection, Result, params};

use crate::space;
use crate::time::now_ms;

/// Applies a config's limits of age and size to its own records alone.
pub(crate) const OWN_RECORDS: Rule = rule!("log.prunes-own-only");

/// The part of its limit that a log which is too large is cut down to.
const PRUNED_TO: f64 = 0.85;
const IS_OWNERS: &str = "daemon = coalesce(?1, daemon)";
/// The approximate size of a record, by which the size of the log is divided among its daemons.
const WEIGHT: &str = "150 + coalesce(octet_length(message), 0) + coalesce(octet_length(name), 0)
    + coalesce(octet_length(project), 0) + coalesce(octet_length(arguments), 0)";

type MaxAges = HashMap<String, Option<i64>>;

/// The limits of the log. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub max_age: Option<Duration>,
    pub max_bytes: Option<u64>,
}

/// Deletes the records that are too old, of any daemon, and this daemon's that do not fit.
pub(crate) fn prune(connection: &Connection, daemon: &str, limits: Retention) -> Result<()> {
    let mut deleted = 0;
    for (owner, age) in max_ages(connection, daemon, limits.max_age)? {
        let Some(age) = age else { continue };
        deleted += delete_older(connection, owner_filter(&owner), age)?;
    }
    if let Some(limit) = limits.max_bytes {
        deleted += delete_beyond(connection, owner_filter(daemon), limit)?;
    }
    if deleted > 0 {
        tracing::debug!(deleted, ?limits, "pruned the log");
        connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    }
    Ok(())
}

/// The parameter of `IS_OWNERS`.
fn owner_filter(daemon: &str) -> Option<&str> {
    OWN_RECORDS.is_enforced().then_some(daemon)
}

/// Stores this daemon's limit of age, and gives that of each daemon, in milliseconds.
fn max_ages(connection: &Connection, daemon: &str, own: Option<Duration>) -> Result<MaxAges> {
    let mut select = connection.prepare_cached("SELECT daemon, max_age_ms FROM retention")?;
    let stored = select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut all = stored.collect::<Result<HashMap<_, _>>>()?;
    let own = own.map(|age| age.as_millis() as i64);
    if all.insert(daemon.to_owned(), own) != Some(own) {
        let save = "INSERT OR REPLACE INTO retention VALUES (?, ?)";
        connection.execute(save, params![daemon, own])?;
    }
    Ok(all)
}

/// Deletes old records, and the history of the tools that were removed as long ago.
fn delete_older(connection: &Connection, owner: Option<&str>, age_ms: i64) -> Result<usize> {
    let values = params![owner, now_ms() - age_ms];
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
    let old = format!("DELETE FROM log WHERE {IS_OWNERS} AND time_ms < ?2");
    connection.execute(&old, values)
}

/// Deletes a daemon's oldest records until the rest fit. The newest always stays.
fn delete_beyond(connection: &Connection, owner: Option<&str>, limit: u64) -> Result<usize> {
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
