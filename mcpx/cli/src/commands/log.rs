//! `log`: shows, follows, queries and adds to the log.

use std::thread;
use std::time::Duration;

use mcpx_api::{LogQuery, Record, SqlQuery, ops};
use mcpx_wire::{Object, to_json};
use serde_json::{Value, json};

use super::App;
use crate::arguments;
use crate::error::{Error, Result};
use crate::output::{self, table};
use crate::tree::{Log, LogAction, LogFilters};

const FOLLOW_PAUSE: Duration = Duration::from_millis(100);

impl App {
    /// Runs `log`. `session` is the flag's alone, as the variable is in every shell of an agent.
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
            until: filters.until,
            text: filters.text,
            chain: filters.chain,
            ..LogQuery::default()
        };
        let mut log = self.send::<ops::QueryLog>(&query)?;
        if !filters.follow {
            if log.truncated {
                output::note(only_latest(log.records.len(), "record"));
            }
            return self.list(&log.records, "No records.", cells);
        }
        while !output::has_lost_reader() {
            let records = std::mem::take(&mut log.records);
            if records.is_empty() {
                thread::sleep(FOLLOW_PAUSE);
            } else if self.is_json {
                records.iter().try_for_each(output::print_json)?;
            } else {
                output::print(table(records.iter().map(cells)))?;
            }
            query.after = Some(log.cursor);
            // It waits for the next daemon, since to start one would undo `mcpx stop`.
            let client = self.context.try_open()?;
            match client.map(|client| client.send::<ops::QueryLog>(&query)) {
                Some(Ok(next)) => log = next,
                Some(Err(error @ Error::Daemon { .. })) => return Err(error),
                Some(Err(_)) | None => {}
            }
        }
        Ok(())
    }

    fn query_log(&self, query: String) -> Result {
        let found = self.send::<ops::QueryLogSql>(&SqlQuery { query })?;
        if found.truncated {
            let shown = output::count(found.rows.len(), "row");
            output::warn(format!("cut short at {shown}; see --limit"));
        }
        if self.is_json {
            let object = |row: &Vec<Value>| {
                let cells = found.columns.iter().zip(row);
                cells.fold(Object::new(), |object, (name, cell)| {
                    object.with(name, cell)
                })
            };
            return output::print_json(&found.rows.iter().map(object).collect::<Vec<_>>());
        }
        let as_text = |cell: &Value| match cell {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            number => number.to_string(),
        };
        let clean = |cell: &String| output::inert(cell).replace(['\t', '\n'], " ");
        let mut text = output::join(found.columns.iter().map(clean), "\t") + "\n";
        for row in &found.rows {
            text += &output::join(row.iter().map(|cell| clean(&as_text(cell))), "\t");
            text.push('\n');
        }
        output::print(text)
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
        let record = serde_json::from_str(to_json(&given.unwrap_or_default()).get());
        let record = record.map_err(|error| Error::usage(format!("bad record: {error}")))?;
        let added = self.send::<ops::AddRecord>(&record)?;
        self.show(&added, |added| added.trace.clone())
    }
}

/// The note for a list that was cut off at its limit.
pub(super) fn only_latest(shown: usize, noun: &str) -> String {
    let shown = output::count(shown, noun);
    format!("mcpx: there are more than the latest {shown} shown; --limit raises the limit")
}

/// `NS.NAME`, or whichever of the two there is.
pub(super) fn subject(server: &Option<String>, name: &Option<String>) -> String {
    output::join(server.iter().chain(name).cloned(), ".")
}

fn cells(record: &Record) -> [String; 7] {
    let verdict = if record.ok { "ok" } else { "failed" };
    let outcome = match record.duration_ms {
        Some(duration) => format!("{verdict} in {duration:.1} ms"),
        None if matches!(&*record.kind, "warning" | "stderr") => String::new(),
        None => verdict.to_owned(),
    };
    let project = record
        .project
        .as_deref()
        .and_then(|path| path.rsplit('/').next());
    let host = record.host.as_ref().map(|host| format!("({host})"));
    let details = record.arguments.iter().chain(&record.message).cloned();
    [
        output::local_time(&record.time),
        record.trace.clone(),
        output::join(project.map(str::to_owned).into_iter().chain(host), " "),
        record.kind.clone(),
        subject(&record.server, &record.name),
        outcome,
        output::join(details, "  "),
    ]
}
