//! The history of each tool's definition. A daemon sees only its own servers.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiff::Timestamp;
use mcpx_api::{Difference, ToolChange};
use mcpx_wire::{Object, to_json};
use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};

use crate::error::Error;
use crate::store::Store;
use crate::time::{format_ms, now_ms, since_ms};
use crate::writer::Writer;
use crate::{difference, stderr};

const MAX_CHANGES_PER_TOOL: u32 = 50;

/// The JSON of each tool of one server, by name.
type Definitions = BTreeMap<String, String>;

/// The definition that a tool had before its latest change.
#[derive(Debug)]
pub struct PreviousDefinition {
    /// The tool as its server listed it, with `inputSchema` and the rest.
    pub definition: Object,
    /// The time at which mcpx saw it change or go, in RFC 3339.
    pub changed_at: String,
    pub is_removed: bool,
    pub differences: Vec<Difference>,
}

impl Store {
    /// Queues the recording of any change in a server's tools. `tools` are all that it has listed.
    pub fn saw_tools<'a>(&self, server: &str, tools: impl Iterator<Item = (&'a str, &'a Object)>) {
        let to_text = |(name, definition): (&str, &Object)| {
            let mut definition = definition.clone();
            // Servers put things there that differ with each listing.
            definition.take("_meta");
            (name.to_owned(), to_json(&definition).get().to_owned())
        };
        let tools: Definitions = tools.map(to_text).collect();
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&tools);
        let server = server.to_owned();
        let mut digests = self.shared.tool_digests.lock().unwrap();
        if digests.insert(server.clone(), digest) != Some(digest) {
            self.spawn(move |writer| record_listing(writer, &server, tools));
        }
    }

    /// The last `limit` changes that match, oldest first.
    pub async fn history(
        &self,
        server: Option<String>,
        tool: Option<String>,
        since: Option<Timestamp>,
        limit: u32,
    ) -> Result<Vec<ToolChange>, Error> {
        let daemon = self.shared.daemon.clone();
        self.read(move |connection| {
            let mut select = connection.prepare(
                "SELECT * FROM (
                    SELECT * FROM tool_history WHERE daemon = ?1 AND (?2 IS NULL OR server = ?2)
                        AND (?3 IS NULL OR tool = ?3) AND time_ms >= ?4
                    ORDER BY id DESC LIMIT ?5
                 ) ORDER BY id",
            )?;
            let values = params![daemon, server, tool, since_ms(since), limit];
            let changes = select.query_map(values, |row| Ok(read_change(row)?.0))?;
            changes.collect()
        })
        .await
    }

    /// A tool's previous definition. `None` if it has never changed and is still there.
    pub async fn superseded(
        &self,
        server: &str,
        tool: &str,
    ) -> Result<Option<PreviousDefinition>, Error> {
        let key = [&*self.shared.daemon, server, tool].map(str::to_owned);
        self.read(move |connection| {
            let mut select = connection.prepare(
                "SELECT * FROM tool_history WHERE daemon = ? AND server = ? AND tool = ?
                 ORDER BY id DESC LIMIT 1",
            )?;
            let latest = select.query_row(key, read_change).optional()?;
            let latest = latest.and_then(|(change, old)| Some((change, old?)));
            Ok(latest.map(|(change, definition)| PreviousDefinition {
                definition,
                changed_at: change.time,
                is_removed: change.change == "removed",
                differences: change.differences,
            }))
        })
        .await
    }
}

/// Masks a listing, writes its changes, and publishes an event for each.
fn record_listing(writer: &mut Writer, server: &str, mut tools: Definitions) {
    let shared = writer.shared.clone();
    let secrets = shared.secrets.read().unwrap();
    let mask = secrets.by_server.get(server).cloned();
    drop(secrets);
    if let Some(mask) = mask {
        tools.values_mut().for_each(|json| mask.apply_to_json(json));
    }
    match writer.execute(|db, daemon| insert_changes(db, daemon, server, tools)) {
        Ok(changes) => {
            for (tool, change) in changes {
                let event = Object::new().with("server", server).with("tool", &tool);
                shared.events.push("tool", event.with("change", change));
            }
        }
        Err(error) => {
            shared.tool_digests.lock().unwrap().remove(server);
            if shared.log_failure.lock().unwrap().is_none() {
                stderr::warn(&format!("{server}: its tools were not recorded: {error}"));
            }
        }
    }
}

fn change(was_there: bool, is_there: bool) -> &'static str {
    match (was_there, is_there) {
        (false, _) => "added",
        (true, true) => "changed",
        (true, false) => "removed",
    }
}

fn parse(text: &str) -> Object {
    serde_json::from_str(text).unwrap_or_default()
}

/// A row's change, and the definition before it.
fn read_change(row: &Row<'_>) -> rusqlite::Result<(ToolChange, Option<Object>)> {
    let old: Option<String> = row.get("old_definition")?;
    let new: Option<String> = row.get("new_definition")?;
    let (old, new) = (old.as_deref().map(parse), new.as_deref().map(parse));
    let both = old.as_ref().zip(new.as_ref());
    let change = ToolChange {
        time: format_ms(row.get("time_ms")?),
        server: row.get("server")?,
        tool: row.get("tool")?,
        change: change(old.is_some(), new.is_some()).to_owned(),
        differences: both.map_or_else(Vec::new, |(old, new)| difference::between(old, new)),
    };
    Ok((change, old))
}

/// Writes a row for each tool that has changed, and gives its name and the kind of change.
fn insert_changes(
    connection: &Connection,
    daemon: &str,
    server: &str,
    tools: Definitions,
) -> rusqlite::Result<Vec<(String, &'static str)>> {
    let mut select = connection.prepare_cached(
        "SELECT tool, new_definition FROM tool_history WHERE new_definition IS NOT NULL AND id IN (
            SELECT max(id) FROM tool_history WHERE daemon = ? AND server = ? GROUP BY tool)",
    )?;
    let known = select.query_map([daemon, server], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut known: Definitions = known.collect::<rusqlite::Result<_>>()?;
    let mut changes = Vec::new();
    for (tool, new) in tools {
        let old = known.remove(&tool);
        let is_same =
            |old: &String| *old == new || difference::between(&parse(old), &parse(&new)).is_empty();
        if !old.as_ref().is_some_and(is_same) {
            changes.push((tool, old, Some(new)));
        }
    }
    changes.extend(known.into_iter().map(|(tool, old)| (tool, Some(old), None)));
    if changes.is_empty() {
        return Ok(Vec::new());
    }

    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    let mut insert = connection.prepare_cached(
        "INSERT INTO tool_history (daemon, server, tool, time_ms, old_definition, new_definition)
         VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    let mut trim = connection.prepare_cached(
        "DELETE FROM tool_history WHERE id IN (
            SELECT id FROM tool_history WHERE daemon = ? AND server = ? AND tool = ?
            ORDER BY id DESC LIMIT -1 OFFSET ?)",
    )?;
    let now = now_ms();
    let mut kinds = Vec::new();
    for (tool, old, new) in changes {
        insert.execute(params![daemon, server, tool, now, old, new])?;
        if old.is_some() {
            trim.execute(params![daemon, server, tool, MAX_CHANGES_PER_TOOL])?;
        }
        kinds.push((tool, change(old.is_some(), new.is_some())));
    }
    transaction.commit()?;
    Ok(kinds)
}
