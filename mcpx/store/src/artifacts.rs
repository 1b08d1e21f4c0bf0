//! Artifacts. All daemons share them, so a link outlives a change of config.

use jiff::Timestamp;
use mcpx_api::{Artifact, artifact_uri, spell_time};
use mcpx_wire::Rule;
use rusqlite::{OptionalExtension, Row, Transaction, TransactionBehavior, params};

use crate::waiting::{now_ms, time};
use crate::{Error, Store};

/// Refuses an artifact that `artifacts.quota` has no room for.
pub const QUOTA: Rule = Rule("artifacts.within-quota");

/// What an artifact counts for besides its bytes, so that the quota also bounds empty ones.
const ROW_BYTES: u64 = 256;
const COLUMNS: &str = "id, name, mime_type, size, created_at, expires_ms, session, token";
const IS_CURRENT: &str = "(expires_ms IS NULL OR expires_ms > ?1)";
/// `only` keeps a query to one token's artifacts.
const IS_SHOWN: &str = "(?2 IS NULL OR token = ?2)";

/// The quota leaves only this many bytes.
pub struct Full(pub u64);

impl Store {
    pub async fn save_artifact(
        &self,
        artifact: Artifact,
        bytes: Vec<u8>,
        expires: Option<Timestamp>,
        quota: u64,
    ) -> Result<Result<(), Full>, Error> {
        let save = move |connection: &rusqlite::Connection| {
            crate::space::reserve(connection, bytes.len())?;
            // Immediate, so that two daemons cannot both take the last of the quota.
            let turn = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let used =
                format!("SELECT coalesce(sum(size + ?2), 0) FROM artifacts WHERE {IS_CURRENT}");
            let used: u64 =
                turn.query_row(&used, params![now_ms(), ROW_BYTES], |row| row.get(0))?;
            if QUOTA.refuses(used + artifact.size > quota) {
                return Ok(Err(Full(quota.saturating_sub(used))));
            }
            turn.execute(
                &format!(
                    "INSERT INTO artifacts ({COLUMNS}, bytes) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                ),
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
        };
        self.ask(|database| database.with(save)).await
    }

    /// Newest first.
    pub async fn artifacts(&self, only: Option<String>) -> Result<Vec<Artifact>, Error> {
        let query = format!(
            "SELECT {COLUMNS} FROM artifacts WHERE {IS_CURRENT} AND {IS_SHOWN} ORDER BY rowid DESC"
        );
        self.ask(move |database| {
            database.with(|connection| {
                connection
                    .prepare(&query)?
                    .query_map(params![now_ms(), only], artifact)?
                    .collect()
            })
        })
        .await
    }

    /// The one with this id, or else the newest of this name. No token's hides the owner's.
    pub async fn artifact(
        &self,
        key: &str,
        only: Option<String>,
    ) -> Result<Option<(Artifact, Vec<u8>)>, Error> {
        let key = key.to_owned();
        let query = format!(
            "SELECT * FROM artifacts WHERE rowid = (SELECT rowid FROM artifacts
             WHERE {IS_CURRENT} AND {IS_SHOWN} AND (id = ?3 OR name = ?3)
             ORDER BY id = ?3 DESC, token IS NULL DESC, rowid DESC)"
        );
        let whole = |row: &Row<'_>| Ok((artifact(row)?, row.get("bytes")?));
        self.ask(move |database| {
            database.with(|it| {
                it.query_row(&query, params![now_ms(), only, key], whole)
                    .optional()
            })
        })
        .await
    }

    pub async fn delete_artifact(
        &self,
        id: &str,
        only: Option<String>,
    ) -> Result<Option<Artifact>, Error> {
        let id = id.to_owned();
        let query = format!(
            "DELETE FROM artifacts WHERE {IS_CURRENT} AND {IS_SHOWN} AND id = ?3 RETURNING {COLUMNS}"
        );
        self.ask(move |database| {
            database.with(|it| {
                let deleted = it.query_row(&query, params![now_ms(), only, id], artifact);
                crate::space::shrink_if_sparse(it);
                deleted.optional()
            })
        })
        .await
    }
}

fn artifact(row: &Row<'_>) -> rusqlite::Result<Artifact> {
    let (id, expires): (String, _) = (row.get("id")?, time(row, "expires_ms")?);
    Ok(Artifact {
        uri: artifact_uri(&id),
        id,
        name: row.get("name")?,
        mime_type: row.get("mime_type")?,
        size: row.get("size")?,
        created_at: row.get("created_at")?,
        expires_at: expires.map(spell_time),
        session: row.get("session")?,
        token: row.get("token")?,
    })
}
