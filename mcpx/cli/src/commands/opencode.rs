//! `stats opencode`: sums up opencode's own database, which it only reads.

use std::env;
use std::path::{self, PathBuf};

use mcpx_config::own_variable::XDG_DATA_HOME;
use mcpx_config::{setting, xdg_directory_of};
use rusqlite::{Connection, OpenFlags, Row};
use serde::Serialize;

use super::App;
use crate::error::{Error, Result};
use crate::output::{self, summary, titled_table};
use crate::tree::Dimension;

/// The tokens and the cost of the model's messages in one group.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    name: String,
    /// The title, if the group is a session.
    title: Option<String>,
    sessions: i64,
    messages: i64,
    input_tokens: i64,
    output_tokens: i64,
    reasoning_tokens: i64,
    cache_read_tokens: i64,
    cache_write_tokens: i64,
    cost: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolUse {
    name: String,
    calls: i64,
    errors: i64,
    total_ms: f64,
    max_ms: Option<f64>,
}

// In each query, `CASE` keeps one damaged row from failing all the others.
const TOOL_USE: &str = "
    SELECT coalesce(data ->> 'tool', '-') AS name, count(*) AS calls,
           count(*) FILTER (WHERE data ->> '$.state.status' = 'error'),
           total((data ->> '$.state.time.end') - (data ->> '$.state.time.start')),
           max((data ->> '$.state.time.end') - (data ->> '$.state.time.start'))
    FROM part
    WHERE time_created >= ?1 AND CASE WHEN json_valid(data) THEN data ->> 'type' = 'tool' END
    GROUP BY 1 ORDER BY calls DESC, name LIMIT ?2";

fn usage_query(dimension: Dimension) -> String {
    let name = match dimension {
        Dimension::Models => "(m.data ->> 'providerID') || '/' || (m.data ->> 'modelID')",
        Dimension::Providers => "m.data ->> 'providerID'",
        Dimension::Agents => "coalesce(m.data ->> 'agent', m.data ->> 'mode')",
        // The project of every directory outside Git is the root.
        Dimension::Projects => "coalesce(nullif(p.worktree, '/'), s.directory)",
        Dimension::Days => "date(m.time_created / 1000, 'unixepoch', 'localtime')",
        Dimension::Sessions | Dimension::Tools => "m.session_id",
    };
    let (title, order) = match dimension {
        Dimension::Sessions => ("s.title", "10 DESC, 5 DESC, 1"),
        Dimension::Days => ("NULL", "1 DESC"),
        _ => ("NULL", "10 DESC, 5 DESC, 1"),
    };
    let projects = match dimension {
        Dimension::Projects => "LEFT JOIN project p ON p.id = s.project_id",
        _ => "",
    };
    let tokens = ["input", "output", "reasoning", "cache.read", "cache.write"]
        .map(|kind| format!("CAST(total(m.data ->> '$.tokens.{kind}') AS INTEGER)"))
        .join(", ");
    format!(
        "SELECT coalesce({name}, '-'), {title}, count(DISTINCT m.session_id), count(*),
                {tokens}, total(m.data ->> 'cost')
         FROM message m LEFT JOIN session s ON s.id = m.session_id {projects}
         WHERE m.time_created >= ?1
           AND CASE WHEN json_valid(m.data) THEN m.data ->> 'role' = 'assistant' END
         GROUP BY 1 ORDER BY {order} LIMIT ?2"
    )
}

struct Query {
    database: PathBuf,
    since: i64,
    top: u32,
}

impl Query {
    fn rows<T>(&self, sql: &str, read: fn(&Row<'_>) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        let run = || -> rusqlite::Result<Vec<T>> {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
            let connection = Connection::open_with_flags(&self.database, flags)?;
            let mut statement = connection.prepare(sql)?;
            statement.query_map((self.since, self.top), read)?.collect()
        };
        run().map_err(|error| {
            let cause = match error {
                rusqlite::Error::SqlInputError { msg, .. } => msg,
                other => other.to_string(),
            };
            let file = self.database.display();
            Error::failure(format!(
                "cannot read {file} as opencode's database: {cause}"
            ))
        })
    }
}

/// The named database, or else the one that opencode would use.
fn locate(named: Option<PathBuf>) -> Result<PathBuf> {
    let usual = || {
        let name = env::var_os("OPENCODE_DB").filter(|name| !name.is_empty());
        let folder = xdg_directory_of("opencode", XDG_DATA_HOME, ".local/share")?;
        Some(folder.join(name.unwrap_or_else(|| "opencode.db".into())))
    };
    let file = named
        .or_else(usual)
        .ok_or_else(|| Error::usage("HOME is not set; give --db"))?;
    if !file.is_file() {
        let file = file.display();
        return Err(Error::failure(format!(
            "there is no database at {file}; `opencode db path` shows the one to give as --db"
        )));
    }
    // SQLite would take a name that starts with `file:` for a URI.
    path::absolute(file).map_err(Error::cannot("find the database"))
}

impl App {
    pub(super) fn opencode_stats(
        &self,
        dimension: Dimension,
        database: Option<PathBuf>,
        since: Option<&str>,
    ) -> Result {
        let query = Query {
            since: mcpx_config::since_ms(since).map_err(Error::usage)?,
            database: locate(database)?,
            top: self.context.settings.get(setting::STATS_TOP),
        };
        if dimension == Dimension::Tools {
            let rows = query.rows(TOOL_USE, |row| {
                Ok(ToolUse {
                    name: row.get(0)?,
                    calls: row.get(1)?,
                    errors: row.get(2)?,
                    total_ms: row.get(3)?,
                    max_ms: row.get(4)?,
                })
            })?;
            return self.show_rows(["TOOL", "CALLS", "ERRORS", "TOTAL", "MAX"], &rows, |row| {
                [
                    row.name.clone(),
                    row.calls.to_string(),
                    row.errors.to_string(),
                    format!("{} ms", row.total_ms),
                    row.max_ms.map_or("-".to_owned(), |max| format!("{max} ms")),
                ]
            });
        }
        let rows = query.rows(&usage_query(dimension), |row| {
            Ok(Usage {
                name: row.get(0)?,
                title: row.get(1)?,
                sessions: row.get(2)?,
                messages: row.get(3)?,
                input_tokens: row.get(4)?,
                output_tokens: row.get(5)?,
                reasoning_tokens: row.get(6)?,
                cache_read_tokens: row.get(7)?,
                cache_write_tokens: row.get(8)?,
                cost: row.get(9)?,
            })
        })?;
        let titles = ["NAME", "MESSAGES", "INPUT", "OUTPUT", "CACHED", "COST", ""];
        self.show_rows(titles, &rows, |row| {
            [
                row.name.clone(),
                row.messages.to_string(),
                row.input_tokens.to_string(),
                row.output_tokens.to_string(),
                row.cache_read_tokens.to_string(),
                format!("${:.2}", row.cost),
                summary(row.title.as_deref().unwrap_or_default()),
            ]
        })
    }

    fn show_rows<T: Serialize, const COLUMNS: usize>(
        &self,
        titles: [&str; COLUMNS],
        rows: &[T],
        cells: impl Fn(&T) -> [String; COLUMNS],
    ) -> Result {
        if rows.is_empty() && !self.is_json {
            output::note("opencode has recorded nothing in that period.");
            return Ok(());
        }
        self.show(&rows, |rows| titled_table(titles, rows, cells))
    }
}
