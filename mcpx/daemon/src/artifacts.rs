//! Keeps and gives back artifacts, for `/v1`, `/mcp` and scripts alike.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use mcpx_api::{Artifact, ErrorCode, MAX_ARTIFACT_BYTES, artifact_id, artifact_uri, format_time};
use mcpx_config::setting;
use mcpx_config::tokens::random_token;
use mcpx_store::{QuotaExceeded, Store};
use mcpx_wire::{Json, Object, Rule, rule, to_json};
use mime::Mime;

use crate::access::Owned;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::jobs::Jobs;

/// Refuses an artifact that is too large.
pub(crate) const SIZE_LIMIT: Rule = rule!("artifacts.size-limit");

const ID_DIGITS: usize = 20;
const MAX_NAME_BYTES: usize = 255;

/// The artifacts that one caller can reach.
#[derive(Clone, Copy)]
pub(crate) struct Artifacts<'a> {
    pub(crate) context: &'a Context,
    pub(crate) store: &'a Store,
    /// The pruner of what expires.
    pub(crate) jobs: &'a Jobs,
}

impl Artifacts<'_> {
    pub(crate) async fn add(
        self,
        name: &str,
        mime_type: Option<&str>,
        bytes: Vec<u8>,
    ) -> Result<Artifact> {
        check_name(name)?;
        if SIZE_LIMIT.refuses(bytes.len() > MAX_ARTIFACT_BYTES) {
            let limit = MAX_ARTIFACT_BYTES >> 20;
            let cause = format!("`{name}` is larger than an artifact's limit of {limit} MiB");
            return Err(Failure::new(ErrorCode::TooLarge, cause));
        }
        let settings = &self.context.caller.settings;
        let (id, now) = (&random_token()[..ID_DIGITS], Timestamp::now());
        let ttl = settings.get(setting::ARTIFACTS_TTL).duration();
        let expires = ttl.and_then(|ttl| now.checked_add(ttl).ok());
        let artifact = Artifact {
            id: id.to_owned(),
            uri: artifact_uri(id),
            name: name.to_owned(),
            mime_type: media_type(name, mime_type, &bytes)?.to_string(),
            size: bytes.len() as u64,
            created_at: format_time(now),
            expires_at: expires.map(format_time),
            session: self.context.caller.session.clone(),
            token: self.context.caller.token.clone(),
        };
        let (store, quota) = (self.store, settings.get(setting::ARTIFACTS_QUOTA));
        let saved = store.save_artifact(artifact.clone(), bytes, expires, quota);
        if let Err(QuotaExceeded(left)) = saved.await? {
            let cause = format!(
                "`{name}` has {} bytes, and artifacts.quota leaves {left}; delete some artifacts, or raise it",
                artifact.size
            );
            return Err(Failure::new(ErrorCode::TooLarge, cause));
        }
        self.jobs.prune_soon();
        Ok(artifact)
    }

    /// An artifact and its bytes, by id, URI or name.
    pub(crate) async fn get(self, key: &str) -> Result<(Artifact, Vec<u8>)> {
        let only = self.context.token_filter(Owned::Artifact);
        let found = self.store.artifact(artifact_id(key).unwrap_or(key), only);
        let advice = "it may have expired, and `mcpx artifact list` shows the others";
        found.await?.ok_or_else(|| unknown(key, advice))
    }

    /// Deletes an artifact, by id or URI.
    pub(crate) async fn delete(self, key: &str) -> Result<Artifact> {
        let only = self.context.token_filter(Owned::Artifact);
        let id = artifact_id(key).unwrap_or(key);
        let deleted = self.store.delete_artifact(id, only);
        let advice = "deleting takes an id, which `mcpx artifact list` shows";
        deleted.await?.ok_or_else(|| unknown(key, advice))
    }

    /// The result of `resources/read`. It takes no name, by which a model or a script could guess
    /// its way to another project's artifact.
    pub(crate) async fn read(self, uri: &str) -> Result<Object> {
        let id = artifact_id(uri).unwrap_or(uri);
        let only = self.context.token_filter(Owned::Artifact);
        let found = self.store.artifact(id, only).await?;
        let found = found.filter(|(artifact, _)| artifact.id == id);
        let (artifact, bytes) = found.ok_or_else(|| unknown(uri, "it may have expired"))?;
        let part = Object::new().with("uri", uri);
        let part = part.with("mimeType", &artifact.mime_type);
        let text = str::from_utf8(&bytes).ok();
        let text = text.filter(|text| !text.contains('\0'));
        // Escapes may make text longer than its base64, and too long for a message.
        let fits = |json: &Json| json.get().len() <= MAX_ARTIFACT_BYTES / 3 * 4;
        let part = match text.map(to_json).filter(fits) {
            Some(text) => part.with("text", &text),
            None => part.with("blob", &BASE64_STANDARD.encode(&bytes)),
        };
        Ok(Object::new().with("contents", &[part]))
    }
}

fn unknown(key: &str, advice: &str) -> Failure {
    Failure::not_found(format!("unknown artifact `{key}`; {advice}"))
}

/// Refuses a name that is no plain file name, since a caller may save the artifact under it.
fn check_name(name: &str) -> Result<()> {
    let is_path = name.contains(['/', '\\']) || matches!(name, "" | "." | "..");
    if is_path || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(Failure::invalid(format!(
            "an artifact's name is that of a file, with no directory, of up to {MAX_NAME_BYTES} bytes"
        )));
    }
    Ok(())
}

/// The media type that a file's extension stands for.
fn guess(name: &str) -> Option<Mime> {
    const TABLE: &str = include_str!(concat!(env!("OUT_DIR"), "/media_types.txt"));
    let wanted = Path::new(name).extension()?;
    let mut rows = TABLE.lines().filter_map(|row| row.split_once(' '));
    let (_, media) = rows.find(|(extension, _)| wanted.eq_ignore_ascii_case(extension))?;
    media.parse().ok()
}

fn media_type(name: &str, given: Option<&str>, bytes: &[u8]) -> Result<Mime> {
    match (given, guess(name)) {
        (Some(given), _) => (given.parse().ok())
            .filter(|_| given.len() <= MAX_NAME_BYTES && !given.contains(char::is_control))
            .ok_or_else(|| Failure::invalid(format!("{given:.80?} is no media type"))),
        (None, Some(guessed)) => Ok(guessed),
        (None, None) if str::from_utf8(bytes).is_ok() => Ok(mime::TEXT_PLAIN),
        (None, None) => Ok(mime::APPLICATION_OCTET_STREAM),
    }
}

#[cfg(test)]
mod tests {
    use super::guess;

    #[test]
    fn only_a_known_last_extension_gives_a_media_type_in_any_case() {
        let names = ["a.png", "a.txt.PDF", "png", ".png", "a.", "a.unheard"];
        let guessed = names.map(|name| guess(name).map_or(String::new(), |it| it.to_string()));
        assert_eq!(guessed, ["image/png", "application/pdf", "", "", "", ""]);
    }
}
