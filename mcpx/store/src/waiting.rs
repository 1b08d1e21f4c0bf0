//! Tasks and questions. A daemon sees only its own, and prunes everyone's. No answer is stored.

use jiff::Timestamp;
use mcpx_api::{Question, QuestionStatus, Task, TaskFailure, TaskStatus, spell_time};
use mcpx_wire::{Object, to_json};
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::{Error, Store, space};

const TASK_COLUMNS: &str = "id, method, server, name, status, status_message, created_at, \
    updated_at, ttl_ms, http_status, error, rpc_error, token";
const IS_CURRENT: &str = "daemon = ?1 AND (expires_ms IS NULL OR expires_ms > ?2)";

/// What a row counts for besides its content, which bounds their number too.
const ROW_BYTES: u64 = 4096;
const MAX_UNSAVED: usize = 4096;
const INSUFFICIENT_STORAGE: u16 = 507;

/// The rows of one table that are only kept to be read again.
struct Finished {
    table: &'static str,
    condition: &'static str,
    content: &'static str,
    order: &'static str,
}

const FINISHED_TASKS: Finished = Finished {
    table: "tasks",
    condition: "status IN ('completed', 'failed', 'cancelled')",
    content: "result",
    order: "updated_at",
};
const SETTLED_QUESTIONS: Finished = Finished {
    table: "questions",
    condition: "status != 'open'",
    content: "params",
    order: "created_at",
};

pub(crate) fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

fn text_of(object: &Object) -> String {
    Box::<str>::from(to_json(object)).into()
}

impl Store {
    /// The write takes its turn at once. Only a caller that needs to know awaits it. The oldest
    /// finished tasks go, until all hold no more than `max_bytes`.
    pub fn save_task(
        &self,
        task: Task,
        expires: Option<Timestamp>,
        max_bytes: u64,
    ) -> impl Future<Output = Result<(), Error>> + use<> {
        self.publish_task(&task);
        let (daemon, shared) = (self.daemon.clone(), self.shared.clone());
        self.write(move |connection| {
            let saved = insert_task(connection, &daemon, &task, expires);
            if let (Err(cause), true) = (&saved, task.status.is_final()) {
                let task = without_result(task, cause);
                let _ = space::shrink(connection);
                if insert_task(connection, &daemon, &task, expires).is_err() {
                    let mut unsaved = shared.unsaved.lock().unwrap();
                    unsaved.truncate(MAX_UNSAVED - 1);
                    unsaved.push_front(task);
                }
            }
            saved?;
            keep_within(connection, &daemon, &FINISHED_TASKS, max_bytes)
        })
    }

    pub async fn task(&self, id: &str) -> Result<Option<Task>, Error> {
        let (daemon, id) = (self.daemon.clone(), id.to_owned());
        self.ask(move |database| {
            if let Some(task) =
                (database.shared.unsaved.lock().unwrap().iter()).find(|it| it.id == id)
            {
                return Ok(Some(task.clone()));
            }
            database.with(|connection| {
                let query = format!("SELECT * FROM tasks WHERE {IS_CURRENT} AND id = ?3");
                let mut select = connection.prepare_cached(&query)?;
                select
                    .query_row(params![daemon, now_ms(), id], task)
                    .optional()
            })
        })
        .await
    }

    /// Newest first and without results, from below the task with this time of creation and id.
    /// `only` keeps to one token's.
    pub async fn tasks(
        &self,
        below: Option<(String, String)>,
        limit: usize,
        only: Option<String>,
    ) -> Result<Vec<Task>, Error> {
        let (daemon, (created_at, id)) = (self.daemon.clone(), below.unzip());
        self.ask(move |database| {
            database.with(|connection| {
                let mut select = connection.prepare_cached(&format!(
                    "SELECT {TASK_COLUMNS}, NULL AS result FROM tasks
                     WHERE {IS_CURRENT} AND (?3 IS NULL OR (created_at, id) < (?3, ?4))
                        AND (?6 IS NULL OR token = ?6)
                     ORDER BY created_at DESC, id DESC LIMIT ?5"
                ))?;
                select
                    .query_map(params![daemon, now_ms(), created_at, id, limit, only], task)?
                    .collect()
            })
        })
        .await
    }

    /// Returns at once.
    pub fn save_question(&self, question: Question, expires: Option<Timestamp>, max_bytes: u64) {
        self.publish_question(&question);
        let daemon = self.daemon.clone();
        drop(self.write(move |connection| {
            let mut save = connection.prepare_cached(
                "INSERT OR REPLACE INTO questions (id, daemon, server, method, params, status, task, created_at, token, expires_ms)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            save.execute(params![
                question.id,
                daemon,
                question.server,
                question.method,
                text_of(&question.params),
                question.status.name(),
                question.task,
                question.created_at,
                question.token,
                expires.map(Timestamp::as_millisecond),
            ])?;
            keep_within(connection, &daemon, &SETTLED_QUESTIONS, max_bytes)
        }));
    }

    pub async fn question(&self, id: &str) -> Result<Option<Question>, Error> {
        let (daemon, id) = (self.daemon.clone(), id.to_owned());
        self.ask(move |database| {
            database.with(|connection| {
                let query = format!("SELECT * FROM questions WHERE {IS_CURRENT} AND id = ?3");
                let mut select = connection.prepare_cached(&query)?;
                select
                    .query_row(params![daemon, now_ms(), id], question)
                    .optional()
            })
        })
        .await
    }

    /// Deletes what has expired, and tells when the next thing does.
    pub async fn prune(&self) -> Result<Option<Timestamp>, Error> {
        self.ask(|database| {
            if !database.path.exists() {
                return Ok(None);
            }
            database.with(|connection| {
                let now = now_ms();
                connection.execute("DELETE FROM tasks WHERE expires_ms <= ?", [now])?;
                connection.execute("DELETE FROM questions WHERE expires_ms <= ?", [now])?;
                connection.execute("DELETE FROM artifacts WHERE expires_ms <= ?", [now])?;
                space::shrink_if_sparse(connection);
                let next = "SELECT min(next) FROM (SELECT min(expires_ms) AS next FROM tasks
                            UNION ALL SELECT min(expires_ms) FROM questions
                            UNION ALL SELECT min(expires_ms) FROM artifacts)";
                connection.query_row(next, [], |row| time(row, "min(next)"))
            })
        })
        .await
    }
}

fn insert_task(
    connection: &Connection,
    daemon: &str,
    task: &Task,
    expires: Option<Timestamp>,
) -> rusqlite::Result<usize> {
    space::reserve(connection, task.result.as_ref().map_or(0, Object::size))?;
    let failure = task.failure.as_ref();
    let mut save = connection.prepare_cached(&format!(
        "INSERT OR REPLACE INTO tasks ({TASK_COLUMNS}, result, daemon, expires_ms)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    ))?;
    save.execute(params![
        task.id,
        task.method,
        task.server,
        task.name,
        task.status.name(),
        task.status_message,
        task.created_at,
        task.last_updated_at,
        task.ttl_ms,
        failure.map(|failure| failure.http_status),
        failure.map(|failure| &failure.error),
        (failure.and_then(|failure| failure.rpc_error.as_ref())).map(text_of),
        task.token,
        task.result.as_ref().map(text_of),
        daemon,
        expires.map(Timestamp::as_millisecond),
    ])
}

/// Its caller must not take the call for one that never ran, and make it again.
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

/// Deletes the oldest of a daemon's rows that are over. The newest stays, however large.
fn keep_within(
    connection: &Connection,
    daemon: &str,
    rows: &Finished,
    max_bytes: u64,
) -> rusqlite::Result<usize> {
    if max_bytes == 0 || space::file_bytes(connection)? <= max_bytes {
        return Ok(0);
    }
    let Finished {
        table,
        condition,
        content,
        order,
    } = rows;
    let mut delete = connection.prepare_cached(&format!(
        "DELETE FROM {table} WHERE rowid IN (
            SELECT own FROM (
                SELECT rowid AS own, row_number() OVER newer AS place,
                    sum({ROW_BYTES} + coalesce(octet_length({content}), 0)) OVER newer AS bytes
                FROM {table} WHERE daemon = ?1 AND {condition}
                WINDOW newer AS (ORDER BY {order} DESC, rowid DESC))
            WHERE place > 1 AND bytes > ?2)"
    ))?;
    delete.execute(params![daemon, max_bytes])
}

pub(crate) fn time(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<Timestamp>> {
    let milliseconds: Option<i64> = row.get(column)?;
    Ok(milliseconds.and_then(|time| Timestamp::from_millisecond(time).ok()))
}

fn object(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<Object>> {
    let text = row.get_ref(column)?.as_str_or_null()?;
    let parsed = text.map(serde_json::from_str).transpose();
    Ok(parsed.map_err(|error| FromSqlError::Other(error.into()))?)
}

fn status<T: Copy>(row: &Row<'_>, all: &[T], name: fn(T) -> &'static str) -> rusqlite::Result<T> {
    let text = row.get_ref("status")?.as_str()?;
    let found = all.iter().find(|status| name(**status) == text);
    Ok(*found.ok_or(FromSqlError::InvalidType)?)
}

fn task(row: &Row<'_>) -> rusqlite::Result<Task> {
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
        status: status(row, &TaskStatus::ALL, TaskStatus::name)?,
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

fn question(row: &Row<'_>) -> rusqlite::Result<Question> {
    Ok(Question {
        id: row.get("id")?,
        server: row.get("server")?,
        method: row.get("method")?,
        params: object(row, "params")?.unwrap_or_default(),
        status: status(row, &QuestionStatus::ALL, QuestionStatus::name)?,
        task: row.get("task")?,
        token: row.get("token")?,
        created_at: row.get("created_at")?,
        expires_at: time(row, "expires_ms")?.map(spell_time),
    })
}
