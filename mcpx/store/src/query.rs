//! The query that finds records in the log.

use jiff::Timestamp;
use mcpx_api::{Log, LogQuery, Record};
use rusqlite::{Row, named_params};

use crate::error::Error;
use crate::store::Store;
use crate::time::{format_ms, since_ms};

const FILTERS: &str = "id > :after AND id <= :newest AND +time_ms >= :since AND +time_ms < :until
    AND (:server IS NULL OR server = :server)
    AND (:tool IS NULL OR name = :tool OR server || '.' || name = :tool)
    AND (:session IS NULL OR session = :session)
    AND (:token IS NULL OR token = :token)
    AND NOT (:failed AND ok)
    AND (:text IS NULL OR instr(lower(concat(server, '.', name, ' ', message)), lower(:text)))
    AND CASE WHEN :kind IS NULL THEN kind NOT IN ('server', 'stderr') OR :chain IS NOT NULL
        ELSE :kind = 'all' OR instr(',' || :kind || ',', ',' || kind || ',') END";

/// The filter for a trace, its ancestors and its descendants.
/// `UNION` ends the walk even if outside records name each other as parents.
const IN_CHAIN: &str = "AND trace IN (
    WITH RECURSIVE
        above(trace) AS (SELECT :chain UNION SELECT log.parent FROM log JOIN above ON log.trace = above.trace),
        below(trace) AS (SELECT :chain UNION SELECT log.trace FROM log JOIN below ON log.parent = below.trace)
    SELECT trace FROM above UNION SELECT trace FROM below)";

impl Store {
    /// The matching records, oldest first. `since`, `until` and `limit` replace those of the query,
    /// and `token` restricts it to the records of one access token.
    pub async fn records(
        &self,
        query: LogQuery,
        since: Option<Timestamp>,
        until: Option<Timestamp>,
        limit: u32,
        token: Option<String>,
    ) -> Result<Log, Error> {
        self.read(move |connection| {
            let newest = "SELECT coalesce(max(id), 0) FROM log";
            let newest: i64 = connection.query_row(newest, [], |row| row.get(0))?;
            let chain = if query.chain.is_some() { IN_CHAIN } else { "" };
            let order = if query.after.is_some() { "ASC" } else { "DESC" };
            let mut select = connection.prepare(&format!(
                "SELECT * FROM (SELECT * FROM log WHERE {FILTERS} {chain} ORDER BY id {order} LIMIT :limit)
                 ORDER BY id"
            ))?;
            // An id beyond the newest is from a log that has since been replaced.
            let after = query.after.filter(|after| *after <= newest);
            let values = named_params! {
                ":after": after.unwrap_or(0),
                ":newest": newest,
                ":since": since_ms(since),
                ":until": until.map_or(i64::MAX, Timestamp::as_millisecond),
                ":server": query.server,
                ":tool": query.tool,
                ":session": query.session,
                ":token": token,
                ":failed": query.failed,
                ":text": query.text,
                ":kind": query.kind,
                ":chain": query.chain,
                ":limit": i64::from(limit) + 1,
            };
            let records = select.query_map(values, record)?;
            let mut records = records.collect::<rusqlite::Result<Vec<_>>>()?;
            let truncated = records.len() > limit as usize;
            if truncated {
                records.remove(if query.after.is_some() { limit as usize } else { 0 });
            }
            let has_more = query.after.is_some() && truncated;
            let reached = records.last().map(|last| last.id).or(after);
            Ok(Log {
                cursor: reached.filter(|_| has_more).unwrap_or(newest),
                records,
                truncated,
            })
        })
        .await
    }
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record {
        id: row.get("id")?,
        time: format_ms(row.get("time_ms")?),
        kind: row.get("kind")?,
        server: row.get("server")?,
        name: row.get("name")?,
        ok: row.get("ok")?,
        duration_ms: row.get("duration_ms")?,
        message: row.get("message")?,
        session: row.get("session")?,
        // The column allows NULL.
        trace: row.get::<_, Option<_>>("trace")?.unwrap_or_default(),
        parent: row.get("parent")?,
        token: row.get("token")?,
        project: row.get("project")?,
        host: row.get("host")?,
        arguments: row.get("arguments")?,
    })
}
