//! The table of artifacts. All daemons share them, so a link outlives a change of config.

use jiff::Timestamp;
use mcpx_api::{Artifact, artifact_uri};
use mcpx_wire::{Rule, rule};
use rusqlite::types::Null;
use rusqlite::{OptionalExtension, Row, Transaction, TransactionBehavior, params};

use crate::error::Error;
use crate::space;
use crate::store::Store;
use crate::time::{format_ms, now_ms};

/// Refuses an artifact that `artifacts.quota` has no room for.
pub(crate) const QUOTA: Rule = rule!("artifacts.within-quota");

/// The size that an artifact counts for besides its bytes, which bounds their number too.
const ROW_BYTES: u64 = 256;
const COLUMNS: &str = "id, name, mime_type, size, created_at, expires_ms, session, token";
/// The artifacts that have not expired by `?1`, and are those of the token `?2`, if there is one.
const VISIBLE: &str =
    "WHERE (expires_ms IS NULL OR expires_ms > ?1) AND (?2 IS NULL OR token = ?2)";

/// The refusal of an artifact, with the number of bytes that the quota leaves.
pub struct QuotaExceeded(pub u64);

impl Store {
    pub async fn save_artifact(
        &self,
        artifact: Artifact,
        bytes: Vec<u8>,
        expires: Option<Timestamp>,
        quota: u64,
    ) -> Result<Result<(), QuotaExceeded>, Error> {
        self.execute(move |connection, _| {
            space::reserve(connection, bytes.len())?;
            // Immediate, so that two daemons cannot both take the last of the quota.
            let turn = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let sum = format!("SELECT coalesce(sum(size + ?3), 0) FROM artifacts {VISIBLE}");
            let used: u64 = turn.query_row(&sum, (now_ms(), Null, ROW_BYTES), |row| row.get(0))?;
            if QUOTA.refuses(used + artifact.size > quota) {
                return Ok(Err(QuotaExceeded(quota.saturating_sub(used))));
            }
            turn.execute(
                &format!("INSERT INTO artifacts ({COLUMNS}, bytes) VALUES (?,?,?,?,?,?,?,?,?)"),
                params![
                    artifact.id,
                    artifact.name,
                    artifact.mime_type,
                    artifact.size,
                    artifact.created_at,
                    expires.map(Timestamp::as_millisecond),
                    artifact.session,
                    artifact.token,
                    bytes,
                ],
            )?;
            turn.commit().map(Ok)
        })
        .await
    }

    /// All artifacts, or those of one access token, newest first.
    pub async fn artifacts(&self, token: Option<String>) -> Result<Vec<Artifact>, Error> {
        self.execute(move |connection, _| {
            let query = format!("SELECT {COLUMNS} FROM artifacts {VISIBLE} ORDER BY rowid DESC");
            let mut select = connection.prepare(&query)?;
            let rows = select.query_map(params![now_ms(), token], artifact)?;
            rows.collect()
        })
        .await
    }

    /// The artifact with this id, or else the newest of this name, with its bytes. One that the
    /// owner stored goes before any token's.
    pub async fn artifact(
        &self,
        key: &str,
        token: Option<String>,
    ) -> Result<Option<(Artifact, Vec<u8>)>, Error> {
        let values = (now_ms(), token, key.to_owned());
        let query = format!(
            "SELECT * FROM artifacts WHERE rowid = (
                SELECT rowid FROM artifacts {VISIBLE} AND (id = ?3 OR name = ?3)
                ORDER BY id = ?3 DESC, token IS NULL DESC, rowid DESC)"
        );
        let with_bytes = |row: &Row<'_>| Ok((artifact(row)?, row.get("bytes")?));
        self.execute(move |db, _| db.query_row(&query, values, with_bytes).optional())
            .await
    }

    pub async fn delete_artifact(
        &self,
        id: &str,
        token: Option<String>,
    ) -> Result<Option<Artifact>, Error> {
        let values = (now_ms(), token, id.to_owned());
        let query = format!("DELETE FROM artifacts {VISIBLE} AND id = ?3 RETURNING {COLUMNS}");
        self.execute(move |connection, _| {
            let deleted = connection.query_row(&query, values, artifact);
            space::shrink_if_sparse(connection);
            deleted.optional()
        })
        .await
    }
}

fn artifact(row: &Row<'_>) -> rusqlite::Result<Artifact> {
    let id: String = row.get("id")?;
    Ok(Artifact {
        uri: artifact_uri(&id),
        id,
        name: row.get("name")?,
        mime_type: row.get("mime_type")?,
        size: row.get("size")?,
        created_at: row.get("created_at")?,
        expires_at: row.get::<_, Option<_>>("expires_ms")?.map(format_ms),
        session: row.get("session")?,
        token: row.get("token")?,
    })
}
