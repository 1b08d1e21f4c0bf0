//! Reads what a request brings of its caller's surroundings: variables and a directory.
//!
//! The directory may be on a slow disk, so all that touches it is done here, on another thread.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;

use axum::http::request::Parts;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{CWD_HEADER, ENV_HEADER};
use mcpx_config::{Environment, Location, Variables};
use mcpx_upstream::Caller;
use percent_encoding::percent_decode;

use crate::access;
use crate::failure::Failure;
use crate::live_config::Snapshot;
use crate::server::Daemon;

/// The caller's environment, and the config as it reads there.
pub(crate) async fn read(
    daemon: &Arc<Daemon>,
    head: &Parts,
) -> Result<(Environment, Snapshot), Failure> {
    let bytes = |name| Some(head.headers.get(name)?.as_bytes()).filter(|it| !it.is_empty());
    let directory = bytes(CWD_HEADER).map(directory).transpose()?;
    let bearer = access::bearer_of(head);
    let is_heeded = Caller::may_bring_environment(bearer.as_ref().map(|it| it.id()));
    if !is_heeded || (directory.is_none() && bytes(ENV_HEADER).is_none()) {
        return Ok((Environment::default(), daemon.config.current()));
    }
    let brought = bytes(ENV_HEADER).map(variables).transpose()?;
    let daemon = daemon.clone();
    let reading = tokio::task::spawn_blocking(move || {
        let environment = Environment {
            brought: brought.map(Arc::new),
            location: directory.map(|it| Location::of(&it).into()),
        };
        let config = daemon.config.current_for(&environment, true);
        (environment, config)
    });
    (reading.await)
        .map_err(|cause| Failure::new(axum::http::StatusCode::SERVICE_UNAVAILABLE, cause))
}

fn directory(bytes: &[u8]) -> Result<PathBuf, Failure> {
    let path = PathBuf::from(OsString::from_vec(percent_decode(bytes).collect()));
    if !path.is_absolute() {
        let cause = format!("{CWD_HEADER}: `{}` is not absolute", path.display());
        return Err(Failure::invalid(cause));
    }
    Ok(path)
}

/// The error quotes nothing, since the values may be secrets.
fn variables(bytes: &[u8]) -> Result<Variables, Failure> {
    let json = BASE64_STANDARD.decode(bytes).ok();
    let parsed = json.and_then(|json| serde_json::from_slice(&json).ok());
    parsed.ok_or_else(|| {
        Failure::invalid(format!(
            "{ENV_HEADER} must be a JSON object of strings, in base64"
        ))
    })
}
