//! The ops on artifacts.

use axum::http::header;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{Artifact, Artifacts, NewArtifact, Nothing};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::path::Id;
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
            let cause = "an artifact has either `text` or `base64`";
            return Err(Failure::invalid(cause));
        }
    };
    let mime_type = new.mime_type.as_deref();
    gateway.artifacts().add(&new.name, mime_type, bytes).await
}

pub(super) async fn artifact(gateway: Gateway, Id(id): Id, _: Nothing) -> Answer<Verbatim> {
    let (artifact, bytes) = gateway.artifacts().get(&id).await?;
    let name = utf8_percent_encode(&artifact.name, NON_ALPHANUMERIC);
    let disposition = format!("attachment; filename*=UTF-8''{name}");
    // A page that a script wrote must not run as a page of the daemon's.
    let headers = [
        (header::CONTENT_TYPE, artifact.mime_type.clone()),
        (header::CONTENT_DISPOSITION, disposition),
        (header::CONTENT_SECURITY_POLICY, "sandbox".to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    Ok(Verbatim((headers, bytes).into_response()))
}

pub(super) async fn delete_artifact(gateway: Gateway, Id(id): Id, _: Nothing) -> Answer<Artifact> {
    gateway.artifacts().delete(&id).await
}
