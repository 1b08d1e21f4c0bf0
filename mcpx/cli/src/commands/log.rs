//! The commands that read and add to the log.

use std::thread;
use std::time::Duration;

use mcpx_api::{LogQuery, OutsideRecord, Record, SqlQuery, ops};
use mcpx_wire::Object;
use serde_json::{Value, json};

use super::App;
use crate::arguments;
use crate::error::{Error, Result};
use crate::output::{self, table};
use crate::tree::{Log, LogAction, LogFilters};

const FOLLOW_PAUSE: Duration = Duration::from_millis(100);

impl App {
    /// `session` is that of the flag alone: the variable is in every shell of an agent.
    pub(super) fn log(&self, Log { action, filters }: Log, session: Option<String>) -> Result {
        match action {
            None => self.show_log(filters, session),
            Some(_) if filters != LogFilters::default() => Err(Error::usage(
                "the filters of `log` do not apply to `log sql` or `log record`",
            )),
            Some(LogAction::Sql { query }) => self.query_log(query),
            Some(LogAction::Record { fields }) => self.add_record(&fields),
        }
    }

    fn show_log(&self, filters: LogFilters, session: Option<String>) -> Result {
        let mut query = LogQuery {
            server: filters.server,
            tool: filters.tool,
            session,
            kind: (!filters.kind.is_empty()).then(|| filters.kind.join(",")),
            failed: filters.failed,
            since: filters.since,
            text: filters.text,
            chain: filters.chain,
            ..LogQuery::default()
        };
        let mut log = self.ask::<ops::QueryLog>(&query)?;
        if !filters.follow {
            if log.truncated {
                output::note(only_latest(log.records.len(), "record"));
            }
            return self.format.list(&log.records, "No records.", cells);
        }
        while !output::has_lost_reader() {
            let records = std::mem::take(&mut log.records);
            if records.is_empty() {
                thread::sleep(FOLLOW_PAUSE);
            } else if self.format.is_json {
                records.iter().try_for_each(output::print_json)?;
            } else {
                output::print(table(records.iter().map(cells)))?;
            }
            query.after = Some(log.cursor);
            // It waits for the next daemon, since to start one would undo `mcpx stop`.
            match self
                .local
                .reach()?
                .map(|client| client.ask::<ops::QueryLog>(&query))
            {
                Some(Ok(next)) => log = next,
                Some(Err(refusal)) if refusal.body.is_some() => return Err(refusal),
                Some(Err(_)) | None => {}
            }
        }
        Ok(())
    }

    fn query_log(&self, query: String) -> Result {
        let found = self.ask::<ops::QueryLogSql>(&SqlQuery { query })?;
        if found.truncated {
            let shown = output::count(found.rows.len(), "row");
            output::warn(format!("cut short at {shown}; see --limit"));
        }
        if self.format.is_json {
            let object = |row: &Vec<Value>| {
                let cells = found.columns.iter().zip(row);
                cells.fold(Object::new(), |object, (name, cell)| {
                    object.with(name, cell)
                })
            };
            return output::print_json(&Vec::from_iter(found.rows.iter().map(object)));
        }
        let spell = |cell: Value| match cell {
            Value::Null => String::new(),
            Value::String(text) => text,
            number => number.to_string(),
        };
        let rows = (found.rows.into_iter()).map(|row| Vec::from_iter(row.into_iter().map(spell)));
        let lines = [found.columns].into_iter().chain(rows).map(|cells| {
            let cells = cells
                .iter()
                .map(|it| output::inert(it).replace(['\t', '\n'], " "));
            Vec::from_iter(cells).join("\t") + "\n"
        });
        output::print(lines.collect())
    }

    fn add_record(&self, fields: &[String]) -> Result {
        let given = arguments::parse(fields, || {
            let texts = [
                "name", "tool", "server", "message", "session", "trace", "parent",
            ];
            let mut types = Value::from_iter(texts.map(|key| (key, json!({ "type": "string" }))));
            types["durationMs"] = json!({ "type": "number" });
            types["ok"] = json!({ "type": "boolean" });
            Ok(json!({ "type": "object", "properties": types }))
        })?;
        let record: OutsideRecord =
            serde_json::from_str(given.as_ref().map_or("{}", |it| it.get()))
                .map_err(|error| Error::usage(format!("bad record: {error}")))?;
        let added = self.ask::<ops::AddRecord>(&record)?;
        self.format.show(&added, |added| added.trace.clone())
    }
}

pub(super) fn only_latest(shown: usize, noun: &str) -> String {
    let shown = output::count(shown, noun);
    format!("mcpx: there are more than the latest {shown} shown; --limit raises the limit")
}

/// `NS.NAME`, or whichever of the two there is.
pub(super) fn subject(server: &Option<String>, name: &Option<String>) -> String {
    Vec::from_iter(server.iter().chain(name).map(String::as_str)).join(".")
}

fn cells(record: &Record) -> [String; 6] {
    let verdict = if record.ok { "ok" } else { "failed" };
    let outcome = match record.duration_ms {
        Some(duration) => format!("{verdict} in {duration:.1} ms"),
        None if record.kind == "warning" => String::new(),
        None => verdict.to_owned(),
    };
    [
        record.time.clone(),
        record.trace.clone(),
        record.kind.clone(),
        subject(&record.server, &record.name),
        outcome,
        record.message.clone().unwrap_or_default(),
    ]
}
