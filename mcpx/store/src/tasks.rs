//! The tables of tasks and questions, without answers. A daemon sees only its own rows, and prunes
//! everyone's.

use jiff::Timestamp;
use mcpx_api::{Question, Task, TaskFailure, TaskStatus};
use mcpx_wire::{Object, to_json};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};
use serde_json::Value;

use crate::error::Error;
use crate::space;
use crate::store::Store;
use crate::time::{format_ms, now_ms};

const TASK_COLUMNS: &str = "id, method, server, name, status, status_message, created_at, \
    updated_at, ttl_ms, http_status, error, rpc_error, token";
const IS_CURRENT: &str = "daemon = ?1 AND (expires_ms IS NULL OR expires_ms > ?2)";

/// The size that a row counts for besides its content, which bounds their number too.
const ROW_BYTES: u64 = 4096;
const MAX_UNSAVED: usize = 4096;
const INSUFFICIENT_STORAGE: u16 = 507;

/// The queries for a daemon's rows that are only kept to be read again, with their size and time.
const FINISHED: &str = "SELECT rowid AS own, octet_length(result) AS size, updated_at AS time
    FROM tasks WHERE daemon = ?1 AND status IN ('completed', 'failed', 'cancelled')";
const SETTLED: &str = "SELECT rowid AS own, octet_length(params) AS size, created_at AS time
    FROM questions WHERE daemon = ?1 AND status != 'open'";

type Reader<T> = fn(&Row<'_>) -> Result<T>;

fn text_of(object: &Object) -> String {
    Box::<str>::from(to_json(object)).into()
}

impl Store {
    /// Queues a task for saving at once, so only a caller that needs the outcome awaits it. The
    /// oldest finished tasks are deleted, until all hold no more than `max_bytes`.
    pub fn save_task(
        &self,
        task: Task,
        expires: Option<Timestamp>,
        max_bytes: u64,
    ) -> impl Future<Output = Result<(), Error>> + use<> {
        let event = Object::new()
            .with("id", &task.id)
            .with("status", &task.status)
            .with("server", &task.server)
            .with("method", &task.method)
            .with("token", &task.token);
        self.publish("task", event);
        let shared = self.shared.clone();
        self.write(move |db, daemon| {
            let saved = insert(db, daemon, &task, expires);
            if let (Err(cause), true) = (&saved, task.status.is_final()) {
                let task = without_result(task, cause);
                let _ = space::shrink(db);
                if insert(db, daemon, &task, expires).is_err() {
                    let mut unsaved = shared.unsaved_tasks.lock().unwrap();
                    unsaved.truncate(MAX_UNSAVED - 1);
                    unsaved.push_front(task);
                }
            }
            saved?;
            keep_within(db, daemon, "tasks", FINISHED, max_bytes)
        })
    }

    pub async fn task(&self, id: &str) -> Result<Option<Task>, Error> {
        let id = id.to_owned();
        self.run(move |writer| {
            let unsaved = writer.shared.unsaved_tasks.lock().unwrap();
            if let Some(task) = unsaved.iter().find(|task| task.id == id) {
                return Ok(Some(task.clone()));
            }
            drop(unsaved);
            writer.execute(|db, daemon| find(db, "tasks", [daemon, &id], task))
        })
        .await
    }

    /// A page of tasks without their results, newest first. `below` is the time of creation and
    /// the id of the task before the page, and `token` restricts it to one access token's.
    pub async fn tasks(
        &self,
        below: Option<(String, String)>,
        limit: usize,
        token: Option<String>,
    ) -> Result<Vec<Task>, Error> {
        let (created_at, id) = below.unzip();
        self.execute(move |db, daemon| {
            let mut select = db.prepare_cached(&format!(
                "SELECT {TASK_COLUMNS}, NULL AS result FROM tasks
                 WHERE {IS_CURRENT} AND (?3 IS NULL OR (created_at, id) < (?3, ?4))
                    AND (?6 IS NULL OR token = ?6)
                 ORDER BY created_at DESC, id DESC LIMIT ?5"
            ))?;
            let values = params![daemon, now_ms(), created_at, id, limit, token];
            select.query_map(values, task)?.collect()
        })
        .await
    }

    /// Queues a question for saving, and returns at once.
    pub fn save_question(&self, question: Question, expires: Option<Timestamp>, max_bytes: u64) {
        let event = Object::new()
            .with("id", &question.id)
            .with("status", &question.status)
            .with("server", &question.server)
            .with("method", &question.method)
            .with("task", &question.task)
            .with("token", &question.token);
        self.publish("question", event);
        drop(self.write(move |db, daemon| {
            let mut save = db.prepare_cached(
                "INSERT OR REPLACE INTO questions (id, daemon, server, method, params, status, task, created_at, token, expires_ms)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            save.execute(params![
                question.id,
                daemon,
                question.server,
                question.method,
                text_of(&question.params),
                question.status.to_string(),
                question.task,
                question.created_at,
                question.token,
                expires.map(Timestamp::as_millisecond),
            ])?;
            keep_within(db, daemon, "questions", SETTLED, max_bytes)
        }));
    }

    pub async fn question(&self, id: &str) -> Result<Option<Question>, Error> {
        let id = id.to_owned();
        self.execute(move |db, daemon| find(db, "questions", [daemon, &id], question))
            .await
    }

    /// Deletes the tasks, questions and artifacts that have expired, and gives the next expiry.
    pub async fn prune(&self) -> Result<Option<Timestamp>, Error> {
        self.run(|writer| match writer.shared.path.exists() {
            true => writer.execute(|db, _| delete_expired(db)),
            false => Ok(None),
        })
        .await
    }
}

fn delete_expired(db: &Connection) -> Result<Option<Timestamp>> {
    let mut expiries = Vec::new();
    for table in ["tasks", "questions", "artifacts"] {
        let delete = format!("DELETE FROM {table} WHERE expires_ms <= ?");
        let deleted = db.execute(&delete, [now_ms()])?;
        tracing::debug!(table, deleted, "pruned the expired rows");
        let next = format!("SELECT min(expires_ms) FROM {table}");
        expiries.extend(db.query_row(&next, [], |row| row.get::<_, Option<i64>>(0))?);
    }
    space::shrink_if_sparse(db);
    let next = expiries.into_iter().min();
    Ok(next.and_then(|time| Timestamp::from_millisecond(time).ok()))
}

/// The daemon's row with this id, unless it has expired.
fn find<T>(db: &Connection, table: &str, key: [&str; 2], read: Reader<T>) -> Result<Option<T>> {
    let [daemon, id] = key;
    let query = format!("SELECT * FROM {table} WHERE {IS_CURRENT} AND id = ?3");
    let mut select = db.prepare_cached(&query)?;
    select.query_row((daemon, now_ms(), id), read).optional()
}

fn insert(db: &Connection, daemon: &str, task: &Task, expires: Option<Timestamp>) -> Result<usize> {
    space::reserve(db, task.result.as_ref().map_or(0, Object::size))?;
    let failure = task.failure.as_ref();
    let mut save = db.prepare_cached(&format!(
        "INSERT OR REPLACE INTO tasks ({TASK_COLUMNS}, result, daemon, expires_ms)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    ))?;
    save.execute(params![
        task.id,
        task.method,
        task.server,
        task.name,
        task.status.to_string(),
        task.status_message,
        task.created_at,
        task.last_updated_at,
        task.ttl_ms,
        failure.map(|failure| failure.http_status),
        failure.map(|failure| &failure.error),
        failure.and_then(|failure| failure.rpc_error.as_ref().map(text_of)),
        task.token,
        task.result.as_ref().map(text_of),
        daemon,
        expires.map(Timestamp::as_millisecond),
    ])
}

/// The task as a failure that says its result was lost, so that its caller does not call again.
fn without_result(task: Task, cause: &rusqlite::Error) -> Task {
    if task.result.is_none() {
        return task;
    }
    let error = format!("the call finished, but its result could not be stored: {cause}");
    Task {
        status: TaskStatus::Failed,
        status_message: Some(error.clone()),
        result: None,
        failure: Some(TaskFailure {
            http_status: INSUFFICIENT_STORAGE,
            error,
            rpc_error: None,
        }),
        ..task
    }
}

/// Deletes the oldest of a daemon's finished rows. The newest stays, however large.
fn keep_within(db: &Connection, daemon: &str, table: &str, rows: &str, limit: u64) -> Result<()> {
    if limit == 0 || space::file_bytes(db)? <= limit {
        return Ok(());
    }
    let mut delete = db.prepare_cached(&format!(
        "DELETE FROM {table} WHERE rowid IN (
            SELECT own FROM (
                SELECT own, row_number() OVER newer AS place,
                    sum({ROW_BYTES} + coalesce(size, 0)) OVER newer AS bytes
                FROM ({rows}) WINDOW newer AS (ORDER BY time DESC, own DESC))
            WHERE place > 1 AND bytes > ?2)"
    ))?;
    delete.execute(params![daemon, limit]).map(drop)
}

fn object(row: &Row<'_>, column: &str) -> Result<Option<Object>> {
    let text = row.get_ref(column)?.as_str_or_null()?;
    let parsed = text.map(serde_json::from_str).transpose();
    Ok(parsed.map_err(|error| FromSqlError::Other(error.into()))?)
}

fn status<T>(row: &Row<'_>, parse: fn(Value) -> serde_json::Result<T>) -> Result<T> {
    let text = row.get_ref("status")?.as_str()?;
    Ok(parse(text.into()).map_err(|_| FromSqlError::InvalidType)?)
}

fn task(row: &Row<'_>) -> Result<Task> {
    let failure = match row.get("error")? {
        Some(error) => Some(TaskFailure {
            http_status: row.get("http_status")?,
            error,
            rpc_error: object(row, "rpc_error")?,
        }),
        None => None,
    };
    Ok(Task {
        id: row.get("id")?,
        method: row.get("method")?,
        server: row.get("server")?,
        name: row.get("name")?,
        status: status(row, serde_json::from_value)?,
        status_message: row.get("status_message")?,
        created_at: row.get("created_at")?,
        last_updated_at: row.get("updated_at")?,
        ttl_ms: row.get("ttl_ms")?,
        questions: Vec::new(),
        result: object(row, "result")?,
        failure,
        token: row.get("token")?,
    })
}

fn question(row: &Row<'_>) -> Result<Question> {
    Ok(Question {
        id: row.get("id")?,
        server: row.get("server")?,
        method: row.get("method")?,
        params: object(row, "params")?.unwrap_or_default(),
        status: status(row, serde_json::from_value)?,
        task: row.get("task")?,
        token: row.get("token")?,
        created_at: row.get("created_at")?,
        expires_at: row.get::<_, Option<_>>("expires_ms")?.map(format_ms),
    })
}
