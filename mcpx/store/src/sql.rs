//! A user's own query of the log, which can only read, and only so much.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mcpx_api::SqlRows;
use mcpx_wire::{Rule, rule};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, Result};
use serde_json::Value;

use crate::error::Error;
use crate::store::Store;

/// Lets `log sql` do nothing but read the log.
pub(crate) const READ_ONLY: Rule = rule!("log.sql-read-only");
/// Cuts the result of `log sql` once it is too large.
pub(crate) const SIZE_LIMIT: Rule = rule!("log.sql-size-limit");

/// The size limit of one value, and of the query itself.
const MAX_VALUE_BYTES: i32 = 256 << 10;
const MAX_RESULT_BYTES: usize = 8 << 20;
const MAX_COLUMNS: i32 = 100;
/// The number of SQLite's steps between two checks of the time limit.
const STEPS_PER_CHECK: i32 = 50;

#[derive(Debug)]
pub enum SqlError {
    Refused(BadQuery),
    TooSlow,
    Store(Error),
}

/// A fault of the query itself.
#[derive(Debug, thiserror::Error)]
pub enum BadQuery {
    #[error("only a SELECT on the table `log` is allowed")]
    NotAllowed,
    #[error("it, or a value in it, is too big: the limit is {} KiB", MAX_VALUE_BYTES >> 10)]
    TooBig,
    #[error("too many columns: the limit is {MAX_COLUMNS}")]
    TooManyColumns,
    #[error(transparent)]
    Invalid(rusqlite::Error),
}

impl Store {
    /// Runs a user's query. Dropping the future stops it.
    pub async fn sql(
        &self,
        query: String,
        max_rows: u32,
        max_time: Option<Duration>,
    ) -> Result<SqlRows, SqlError> {
        let waiting = Arc::new(());
        let waiter = Arc::downgrade(&waiting);
        let outcome = self.read(move |db| {
            let began = Instant::now();
            let is_late = move || max_time.is_some_and(|limit| began.elapsed() >= limit);
            let should_stop = move || waiter.strong_count() == 0 || is_late();
            db.progress_handler(STEPS_PER_CHECK, Some(should_stop));
            db.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
            db.set_limit(Limit::SQLITE_LIMIT_SQL_LENGTH, MAX_VALUE_BYTES)?;
            db.set_limit(Limit::SQLITE_LIMIT_COLUMN, MAX_COLUMNS)?;
            let tables = tables(db)?;
            let authorizer = move |asked: AuthContext<'_>| authorize(asked, &tables);
            db.authorizer(Some(authorizer));
            run(db, &query, max_rows as usize).or_else(|error| classify(error).map(Err))
        });
        outcome.await.map_err(SqlError::Store)?
    }
}

fn tables(db: &Connection) -> Result<Vec<String>> {
    let mut select = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    let names = select.query_map([], |row| row.get(0))?;
    names.collect()
}

/// Allows only reads of the log. The file also holds other daemons' tasks and questions.
fn authorize(context: AuthContext<'_>, tables: &[String]) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Recursive | AuthAction::Function { .. } => true,
        // To count rows SQLite asks with no column, also about the query's own `WITH` tables.
        AuthAction::Read {
            table_name,
            column_name,
        } => {
            let is_table = |name: &str| name.eq_ignore_ascii_case(table_name);
            let is_stored = tables.iter().any(|name| is_table(name));
            is_table("log") || table_name == "sqlite_master" || column_name.is_empty() && !is_stored
        }
        _ => false,
    };
    if READ_ONLY.refuses(!is_allowed) {
        Authorization::Deny
    } else {
        Authorization::Allow
    }
}

fn run(db: &Connection, query: &str, limit: usize) -> Result<Result<SqlRows, SqlError>> {
    let mut statement = db.prepare(query)?;
    let names = statement.column_names();
    let columns: Vec<_> = names.into_iter().map(str::to_owned).collect();
    // `VACUUM INTO` writes a file, even from a connection that is read-only.
    if READ_ONLY.refuses(columns.is_empty()) {
        return Ok(Err(SqlError::Refused(BadQuery::NotAllowed)));
    }
    let (mut rows, mut bytes, mut truncated) = (Vec::new(), 0, false);
    let mut found = statement.query([])?;
    while let Some(row) = found.next()? {
        if rows.len() >= limit || SIZE_LIMIT.refuses(bytes >= MAX_RESULT_BYTES) {
            truncated = true;
            break;
        }
        let cells = (0..columns.len()).map(|index| row.get_ref(index).map(value));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let size = |cell: &Value| size_of::<Value>() + cell.as_str().map_or(0, str::len);
        bytes += cells.iter().map(size).sum::<usize>();
        rows.push(cells);
    }
    Ok(Ok(SqlRows {
        columns,
        rows,
        truncated,
    }))
}

fn value(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

/// Finds the query's part in an error. It gives the error back if the store is at fault.
fn classify(error: rusqlite::Error) -> Result<SqlError> {
    use ErrorCode::*;
    Ok(SqlError::Refused(match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase | SystemIoFailure | DatabaseBusy) => return Err(error),
        Some(OperationInterrupted) => return Ok(SqlError::TooSlow),
        Some(AuthorizationForStatementDenied) => BadQuery::NotAllowed,
        Some(TooBig) => BadQuery::TooBig,
        _ if error.to_string().starts_with("too many columns") => BadQuery::TooManyColumns,
        _ => BadQuery::Invalid(error),
    }))
}
