//! The ops on artifacts.

use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{Artifact, Artifacts, NewArtifact, Nothing};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Answer, Verbatim};
use crate::access::Thing;
use crate::context::Context;
use crate::failure::Failure;

pub(super) async fn artifacts(context: Context, _: Nothing) -> Answer<Artifacts> {
    let only = context.keeps_to(Thing::Artifact);
    let artifacts = context.daemon.store.artifacts(only).await?;
    Ok(Artifacts { artifacts })
}

pub(super) async fn add_artifact(context: Context, new: NewArtifact) -> Answer<Artifact> {
    let bytes = match (new.text, new.base64) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(encoded)) => (BASE64_STANDARD.decode(encoded))
            .map_err(|error| Failure::invalid(format!("`base64` cannot be decoded: {error}")))?,
        _ => {
            return Err(Failure::invalid(
                "an artifact has either `text` or `base64`",
            ));
        }
    };
    context
        .keep_artifact(&new.name, new.mime_type.as_deref(), bytes)
        .await
}

pub(super) async fn artifact(context: Context, _: Nothing) -> Answer<Verbatim> {
    let (artifact, bytes) = context.artifact(&context.subject).await?;
    let name = utf8_percent_encode(&artifact.name, NON_ALPHANUMERIC);
    // A page that a script wrote must not run as a page of the daemon's.
    let headers = [
        (CONTENT_TYPE, artifact.mime_type.clone()),
        (
            CONTENT_DISPOSITION,
            format!("attachment; filename*=UTF-8''{name}"),
        ),
        (CONTENT_SECURITY_POLICY, "sandbox".to_owned()),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    Ok(Verbatim((headers, bytes).into_response()))
}

pub(super) async fn delete_artifact(context: Context, _: Nothing) -> Answer<Artifact> {
    context.delete_artifact(&context.subject).await
}
