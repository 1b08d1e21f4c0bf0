//! How each tool's definition has changed. A daemon sees only its own servers.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use mcpx_api::{Difference, ToolChange};
use mcpx_wire::{Object, to_json};
use rusqlite::{Connection, Row, Transaction, TransactionBehavior, params};

use crate::{Error, Store, difference, earliest, log, spell_ms};

const MAX_CHANGES_PER_TOOL: u32 = 50;

/// What a tool was before its latest change.
#[derive(Debug)]
pub struct Superseded {
    /// As its server listed it, with `inputSchema` and the rest.
    pub definition: Object,
    /// When mcpx saw it change or go, in RFC 3339.
    pub changed_at: String,
    pub is_removed: bool,
    pub differences: Vec<Difference>,
}

impl Store {
    /// Takes all that a server has just listed, by name, and returns at once.
    pub fn saw_tools<'a>(&self, server: &str, tools: impl Iterator<Item = (&'a str, &'a Object)>) {
        let text = |(name, definition): (&str, &Object)| {
            let mut definition = definition.clone();
            // Servers put things there that differ with each listing.
            definition.take("_meta");
            (
                name.to_owned(),
                Box::<str>::from(to_json(&definition)).into(),
            )
        };
        let mut tools: BTreeMap<String, String> = tools.map(text).collect();
        let mut hasher = DefaultHasher::new();
        tools.hash(&mut hasher);
        let (digest, server, daemon) = (hasher.finish(), server.to_owned(), self.daemon.clone());
        let mut listed = self.shared.listed.lock().unwrap();
        if listed.insert(server.clone(), digest) == Some(digest) {
            return;
        }
        self.tell(move |database| {
            let mask = database
                .shared
                .own_masks
                .lock()
                .unwrap()
                .get(&server)
                .cloned();
            if let Some(mask) = mask {
                tools
                    .values_mut()
                    .for_each(|definition| mask.apply_to_json(definition));
            }
            match database.with(|connection| note_changes(connection, &daemon, &server, tools)) {
                Ok(changes) => {
                    for (tool, change) in changes {
                        let about = Object::new().with("server", &server).with("tool", &tool);
                        (database.shared.events).push("tool", about.with("change", change));
                    }
                }
                Err(error) => {
                    database.shared.listed.lock().unwrap().remove(&server);
                    if database.shared.trouble.lock().unwrap().is_none() {
                        log::say(&format!("{server}: its tools were not recorded: {error}"));
                    }
                }
            }
        });
    }

    /// The last `limit` changes that match, oldest first.
    pub async fn history(
        &self,
        server: Option<String>,
        tool: Option<String>,
        since: Option<Timestamp>,
        limit: u32,
    ) -> Result<Vec<ToolChange>, Error> {
        let daemon = self.daemon.clone();
        self.read(move |connection| {
            let mut select = connection.prepare(
                "SELECT * FROM (
                    SELECT * FROM tool_history WHERE daemon = ?1 AND (?2 IS NULL OR server = ?2)
                        AND (?3 IS NULL OR tool = ?3) AND time_ms >= ?4
                    ORDER BY id DESC LIMIT ?5
                 ) ORDER BY id",
            )?;
            let values = params![daemon, server, tool, earliest(since), limit];
            let changes = select.query_map(values, |row| {
                let (old, new) = definitions(row)?;
                Ok(ToolChange {
                    time: spell_ms(row.get("time_ms")?),
                    server: row.get("server")?,
                    tool: row.get("tool")?,
                    change: change(old.is_some(), new.is_some()).to_owned(),
                    differences: differences(old.as_ref(), new.as_ref()),
                })
            })?;
            changes.collect()
        })
        .await
    }

    /// `None` for a tool that has only ever had one definition, and still has.
    pub async fn superseded(&self, server: &str, tool: &str) -> Result<Option<Superseded>, Error> {
        let key = [&*self.daemon, server, tool].map(str::to_owned);
        self.read(move |connection| {
            let mut select = connection.prepare(
                "SELECT * FROM tool_history WHERE daemon = ? AND server = ? AND tool = ?
                 ORDER BY id DESC LIMIT 1",
            )?;
            let mut rows = select.query(key)?;
            let Some(row) = rows.next()? else {
                return Ok(None);
            };
            let ((old, new), time) = (definitions(row)?, row.get("time_ms")?);
            Ok(old.map(|definition| Superseded {
                changed_at: spell_ms(time),
                is_removed: new.is_none(),
                differences: differences(Some(&definition), new.as_ref()),
                definition,
            }))
        })
        .await
    }
}

fn change(was_there: bool, is_there: bool) -> &'static str {
    match (was_there, is_there) {
        (false, _) => "added",
        (true, true) => "changed",
        (true, false) => "removed",
    }
}

fn open(text: &str) -> Object {
    serde_json::from_str(text).unwrap_or_default()
}

fn definitions(row: &Row<'_>) -> rusqlite::Result<(Option<Object>, Option<Object>)> {
    let read = |column| {
        row.get(column)
            .map(|text: Option<String>| text.as_deref().map(open))
    };
    Ok((read("old_definition")?, read("new_definition")?))
}

fn differences(old: Option<&Object>, new: Option<&Object>) -> Vec<Difference> {
    (old.zip(new)).map_or_else(Vec::new, |(old, new)| difference::between(old, new))
}

/// Gives each tool that has changed, and how.
fn note_changes(
    connection: &Connection,
    daemon: &str,
    server: &str,
    tools: BTreeMap<String, String>,
) -> rusqlite::Result<Vec<(String, &'static str)>> {
    let mut select = connection.prepare_cached(
        "SELECT tool, new_definition FROM tool_history WHERE new_definition IS NOT NULL AND id IN (
            SELECT max(id) FROM tool_history WHERE daemon = ? AND server = ? GROUP BY tool)",
    )?;
    let known = select.query_map([daemon, server], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let mut known: BTreeMap<String, String> = known.collect::<rusqlite::Result<_>>()?;
    let mut changes = Vec::new();
    for (tool, new) in tools {
        let old = known.remove(&tool);
        let is_same =
            |old: &String| *old == new || difference::between(&open(old), &open(&new)).is_empty();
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
    let now = Timestamp::now().as_millisecond();
    for (tool, old, new) in &changes {
        insert.execute(params![daemon, server, tool, now, old, new])?;
        if old.is_some() {
            trim.execute(params![daemon, server, tool, MAX_CHANGES_PER_TOOL])?;
        }
    }
    transaction.commit()?;
    let named = changes.into_iter();
    Ok(named
        .map(|(tool, old, new)| (tool, change(old.is_some(), new.is_some())))
        .collect())
}
