//! The ops on artifacts.

use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{Artifact, Artifacts, NewArtifact, Nothing};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::path::ArtifactKey;
use super::{Answer, Verbatim};
use crate::access::Owned;
use crate::failure::Failure;
use crate::gateway::Gateway;

pub(super) async fn artifacts(gateway: Gateway, _: Nothing) -> Answer<Artifacts> {
    let only = gateway.token_filter(Owned::Artifact);
    let artifacts = gateway.daemon.store.artifacts(only).await?;
    Ok(Artifacts { artifacts })
}

pub(super) async fn add_artifact(gateway: Gateway, new: NewArtifact) -> Answer<Artifact> {
    let bytes = match (new.text, new.base64) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(encoded)) => BASE64_STANDARD
            .decode(encoded)
            .map_err(|error| Failure::invalid(format!("`base64` cannot be decoded: {error}")))?,
        _ => {
            return Err(Failure::invalid(
                "an artifact has either `text` or `base64`",
            ));
        }
    };
    gateway
        .artifacts()
        .add(&new.name, new.mime_type.as_deref(), bytes)
        .await
}

pub(super) async fn artifact(
    gateway: Gateway,
    ArtifactKey(key): ArtifactKey,
    _: Nothing,
) -> Answer<Verbatim> {
    let (artifact, bytes) = gateway.artifacts().get(&key).await?;
    let name = utf8_percent_encode(&artifact.name, NON_ALPHANUMERIC);
    let disposition = format!("attachment; filename*=UTF-8''{name}");
    // A page that a script wrote must not run as a page of the daemon's.
    let headers = [
        (CONTENT_TYPE, artifact.mime_type.clone()),
        (CONTENT_DISPOSITION, disposition),
        (CONTENT_SECURITY_POLICY, "sandbox".to_owned()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    Ok(Verbatim((headers, bytes).into_response()))
}

pub(super) async fn delete_artifact(
    gateway: Gateway,
    ArtifactKey(key): ArtifactKey,
    _: Nothing,
) -> Answer<Artifact> {
    gateway.artifacts().delete(&key).await
}
