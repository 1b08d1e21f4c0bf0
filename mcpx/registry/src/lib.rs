//! A client of the MCP registry's API, version 0.1.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod rank;

use std::collections::HashSet;
use std::time::Duration;

use mcpx_api::{RegistryEntry, RegistryName, RegistryQuery, RegistryServer, RegistryServers};
use mcpx_config::{Settings, setting};
use mcpx_http::{HttpError, client_for};
use mcpx_wire::value::{items, text};
use mcpx_wire::{Rule, rule};
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

/// Fails a search of the registry that goes on for too many pages.
const PAGE_LIMIT: Rule = rule!("registry.page-limit");
/// Fails a search or look-up for which the registry sends too much.
const SIZE_LIMIT: Rule = rule!("registry.size-limit");

const MAX_PAGES: usize = 100;
/// The limits on bytes and time, for all the pages of one search.
const MAX_BYTES: usize = 16 << 20;
const MAX_TIME: Duration = Duration::from_secs(120);
/// The largest page that the API allows.
const PAGE_SIZE: u32 = 100;
const API_VERSIONS: [&str; 2] = ["v0.1", "v0"];
const OFFICIAL_META: &str = "io.modelcontextprotocol.registry/official";

#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("{0}")]
    Invalid(String),
    #[error("the registry has no server {0}; `mcpx registry search` gives whole names")]
    NoSuchServer(String),
    #[error("the registry at {0} {1}")]
    Failed(String, String),
    #[error("the registry at {0} did not finish its answer in two minutes")]
    Timeout(String),
}

/// A client for one search or look-up, whose limits it keeps.
pub struct Registry {
    url: Url,
    client: Client,
    bytes_read: usize,
    deadline: Instant,
}

impl Registry {
    pub fn new(settings: &Settings) -> Result<Self, RegistryError> {
        let url = Url::parse(&settings.get(setting::REGISTRY_URL)).ok();
        let Some(url) = url.filter(|url| ["http", "https"].contains(&url.scheme())) else {
            let cause = "registry.url must be a URL that begins with http:// or https://";
            return Err(RegistryError::Invalid(cause.to_owned()));
        };
        let unusable =
            |error| RegistryError::Invalid(format!("the registry cannot be used: {error}"));
        Ok(Self {
            client: client_for(&url).map_err(unusable)?,
            url,
            bytes_read: 0,
            deadline: Instant::now() + MAX_TIME,
        })
    }

    pub async fn search(mut self, query: RegistryQuery) -> Result<RegistryServers, RegistryError> {
        let limit = query.limit.unwrap_or(PAGE_SIZE) as usize;
        if limit == 0 {
            return Err(RegistryError::Invalid("a limit starts at 1".to_owned()));
        }
        // The API looks for one piece of text, in names alone.
        let mut words = Vec::from_iter(query.q.split_whitespace());
        words.sort_by_key(|word| word.len());
        let longest = words.pop();
        let (mut servers, mut more) = self.matches(longest, &words, limit).await?;
        // It also lists by name, and `github` is in every name under `io.github`. So the best
        // matches may lie far beyond those pages, and are asked for by their place in a name.
        if let Some(word) = longest.filter(|_| more) {
            for text in [format!(".{word}/"), format!("/{word}"), format!("-{word}")] {
                let (found, _) = self.matches(Some(&text), &[], PAGE_SIZE as usize).await?;
                servers.extend(found.into_iter().filter(|row| mentions(row, &words)));
            }
        }
        let mut names = HashSet::new();
        servers.retain(|server| names.insert(server.name.clone()));
        words.extend(longest);
        rank::sort(&mut servers, &words);
        more |= servers.len() > limit;
        servers.truncate(limit);
        Ok(RegistryServers { servers, more })
    }

    /// The servers that have `text` in their names and mention `words`, from as many pages as give
    /// `wanted` of them. With them comes whether pages are left.
    async fn matches(
        &mut self,
        text: Option<&str>,
        words: &[&str],
        wanted: usize,
    ) -> Result<(Vec<RegistryServer>, bool), RegistryError> {
        let mut first = self.url(&[]);
        first
            .query_pairs_mut()
            .append_pair("version", "latest")
            .append_pair("limit", &PAGE_SIZE.to_string())
            .extend_pairs(text.map(|text| ("search", text)));

        let (mut servers, mut names) = (Vec::new(), HashSet::new());
        let (mut url, mut pages) = (first.clone(), 0);
        loop {
            let page = self.get(url).await?;
            let page =
                page.ok_or_else(|| self.failed("answered with HTTP 404; check registry.url"))?;
            // An empty list may come as `null`.
            let rows = match page.get("servers") {
                Some(Value::Array(rows)) => &rows[..],
                Some(Value::Null) => &[],
                _ => return Err(self.failed("gave no list of `servers`")),
            };
            let rows = rows.iter().filter_map(summarize);
            servers
                .extend(rows.filter(|row| mentions(row, words) && names.insert(row.name.clone())));
            let cursor = page["metadata"]["nextCursor"].as_str().unwrap_or_default();
            if cursor.is_empty() || servers.len() >= wanted {
                return Ok((servers, !cursor.is_empty()));
            }
            pages += 1;
            if PAGE_LIMIT.refuses(pages >= MAX_PAGES) {
                return Err(self.failed(format!("gave over {MAX_PAGES} pages; narrow the search")));
            }
            url = first.clone();
            url.query_pairs_mut().append_pair("cursor", cursor);
        }
    }

    pub async fn show(mut self, wanted: RegistryName) -> Result<RegistryEntry, RegistryError> {
        let version = wanted.version.as_deref().unwrap_or("latest");
        let name = &wanted.name;
        let Some(mut row) = self.get(self.url(&[name, "versions", version])).await? else {
            return Err(RegistryError::NoSuchServer(match wanted.version {
                Some(version) => format!("`{name}` at version `{version}`"),
                None => format!("`{name}`"),
            }));
        };
        let status = status(&row).to_owned();
        match row.get_mut("server").map(Value::take) {
            Some(Value::Object(server)) if server.get("name").is_some_and(Value::is_string) => {
                Ok(RegistryEntry { server, status })
            }
            _ => Err(self.failed("gave no `server` with a name")),
        }
    }

    /// The URL of a path under `servers`. `registry.url` may end in the version of the API.
    fn url(&self, under_servers: &[&str]) -> Url {
        let mut url = self.url.clone();
        let last = url.path().trim_end_matches('/').rsplit('/').next();
        let has_version = last.is_some_and(|last| API_VERSIONS.contains(&last));
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend((!has_version).then_some(API_VERSIONS[0]))
            .push("servers")
            .extend(under_servers);
        url
    }

    /// Fetches JSON, or gives `None` for a 404.
    async fn get(&mut self, url: Url) -> Result<Option<Value>, RegistryError> {
        let answer = timeout_at(self.deadline, self.download(url)).await;
        let (status, body) = answer.map_err(|_| RegistryError::Timeout(self.origin()))??;
        match (status, serde_json::from_slice::<Value>(&body)) {
            (StatusCode::NOT_FOUND, _) => Ok(None),
            (StatusCode::OK, Ok(json)) => Ok(Some(json)),
            (StatusCode::OK, Err(cause)) => Err(self.failed(format!("gave no JSON: {cause}"))),
            (_, json) => {
                let problem = json.unwrap_or_default();
                let said = problem["detail"].as_str().or(problem["error"].as_str());
                let said = said.map_or(String::new(), |detail| format!(": {detail:.300}"));
                Err(self.failed(format!("answered with HTTP {status}{said}")))
            }
        }
    }

    async fn download(&mut self, url: Url) -> Result<(StatusCode, Vec<u8>), RegistryError> {
        let origin = self.origin();
        let lost = |error| {
            let cause = format!("cannot be reached: {}", HttpError::from(error));
            RegistryError::Failed(origin.clone(), cause)
        };
        let mut response = self.client.get(url).send().await.map_err(lost)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(lost)? {
            self.bytes_read += chunk.len();
            if SIZE_LIMIT.refuses(self.bytes_read > MAX_BYTES) {
                return Err(self.failed(format!("gave over {} MiB", MAX_BYTES >> 20)));
            }
            body.extend_from_slice(&chunk);
        }
        Ok((response.status(), body))
    }

    /// The registry's origin, for messages. The rest of the URL may hold a credential.
    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    fn failed(&self, cause: impl Into<String>) -> RegistryError {
        RegistryError::Failed(self.origin(), cause.into())
    }
}

fn status(row: &Value) -> &str {
    let status = &row["_meta"][OFFICIAL_META]["status"];
    status.as_str().unwrap_or("active")
}

/// The summary of a row, or `None` for a server that is deleted, superseded or nameless.
fn summarize(row: &Value) -> Option<RegistryServer> {
    if status(row) == "deleted" || row["_meta"][OFFICIAL_META]["isLatest"] == false {
        return None;
    }
    let server = &row["server"];
    let owned = |value| text(value).to_owned();
    let kind = |package: &Value| text(&package["registryType"]).to_owned();
    let mut via: Vec<_> = items(&server["packages"]).map(kind).collect();
    via.extend(server["remotes"].get(0).map(|_| "remote".to_owned()));
    via.dedup();
    Some(RegistryServer {
        name: server["name"].as_str()?.to_owned(),
        version: owned(&server["version"]),
        description: owned(&server["description"]),
        status: status(row).to_owned(),
        via,
    })
}

fn mentions(server: &RegistryServer, words: &[&str]) -> bool {
    let text = format!("{} {}", server.name, server.description).to_lowercase();
    words.iter().all(|word| text.contains(&word.to_lowercase()))
}
