//! Reads a caller's variables and directory from its request.
//!
//! The directory may be on a slow disk, so all that touches it is done here, on another thread.
//! A caller that repeats itself is spared that thread, since its environment is kept for a moment.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::HeaderValue;
use axum::http::request::Parts;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{CWD_HEADER, ENV_HEADER, ErrorCode};
use mcpx_config::{Environment, Location, Variables};
use mcpx_upstream::Caller;
use percent_encoding::percent_decode;

use crate::access;
use crate::config::{LiveConfig, Snapshot};
use crate::failure::{Failure, Result};
use crate::http::header_value;

/// How long an environment is kept, and so how late a new link or checkout may be noticed.
const KEPT_FOR: Duration = Duration::from_millis(100);
/// The size of the cache, so that callers with ever new values cannot fill the memory.
const MAX_KEPT: usize = 32;

/// The directory's header and the variables'.
type Headers = [Option<HeaderValue>; 2];

/// The environments that were read a moment ago, in the order of their keeping. Reading one anew
/// for each of a script's calls would take a large share of their time.
#[derive(Default)]
pub(crate) struct RecentEnvironments(Mutex<Vec<Entry>>);

struct Entry {
    headers: Headers,
    environment: Environment,
    /// When the reading began, so that a slow one is not taken for fresh.
    since: Instant,
}

impl RecentEnvironments {
    fn find(&self, headers: &Headers) -> Option<Environment> {
        let (mut all, now) = (self.0.lock().unwrap(), Instant::now());
        all.retain(|entry| now.duration_since(entry.since) < KEPT_FOR);
        let found = all.iter().find(|entry| entry.headers == *headers)?;
        Some(found.environment.clone())
    }

    fn keep(&self, headers: Headers, environment: Environment, since: Instant) {
        let mut all = self.0.lock().unwrap();
        all.retain(|entry| entry.headers != headers);
        if all.len() == MAX_KEPT {
            all.remove(0);
        }
        all.push(Entry {
            headers,
            environment,
            since,
        });
    }
}

/// The caller's environment, and the config as it reads there.
pub(crate) async fn read(
    config: &Arc<LiveConfig>,
    recent: &RecentEnvironments,
    head: &Parts,
) -> Result<(Environment, Snapshot)> {
    let value = |name| header_value(&head.headers, name);
    let bytes = |name| Some(value(name)?.as_bytes()).filter(|bytes| !bytes.is_empty());
    let directory = bytes(CWD_HEADER).map(directory).transpose()?;
    let bearer = access::bearer_of(head);
    let may_bring = Caller::may_bring_environment(bearer.as_ref().map(|bearer| bearer.id()));
    if !may_bring || (directory.is_none() && bytes(ENV_HEADER).is_none()) {
        return Ok((Environment::default(), config.current()));
    }
    let headers = [CWD_HEADER, ENV_HEADER].map(|name| value(name).cloned());
    if let Some(environment) = recent.find(&headers) {
        // The config is not kept, since the very next request must see an edit of its files.
        let config = config.current_for(&environment, true);
        return Ok((environment, config));
    }
    let brought = bytes(ENV_HEADER).map(variables).transpose()?;
    let (reader, since) = (config.clone(), Instant::now());
    let reading = tokio::task::spawn_blocking(move || {
        let environment = Environment {
            brought: brought.map(Arc::new),
            location: directory.map(|path| Location::of(&path).into()),
        };
        let config = reader.current_for(&environment, true);
        (environment, config)
    });
    let unavailable = |cause| Failure::new(ErrorCode::Unavailable, cause);
    let (environment, config) = reading.await.map_err(unavailable)?;
    recent.keep(headers, environment.clone(), since);
    Ok((environment, config))
}

fn directory(bytes: &[u8]) -> Result<PathBuf> {
    let path = PathBuf::from(OsString::from_vec(percent_decode(bytes).collect()));
    if !path.is_absolute() {
        let cause = format!("{CWD_HEADER}: `{}` is not absolute", path.display());
        return Err(Failure::invalid(cause));
    }
    Ok(path)
}

/// Decodes the caller's variables. The error quotes nothing, since the values may be secrets.
fn variables(bytes: &[u8]) -> Result<Variables> {
    let json = BASE64_STANDARD.decode(bytes).ok();
    let parsed = json.and_then(|json| serde_json::from_slice(&json).ok());
    let cause = || format!("{ENV_HEADER} must be a JSON object of strings, in base64");
    parsed.ok_or_else(|| Failure::invalid(cause()))
}
