//! An HTTP API as tools, one for each operation of its OpenAPI document.

mod body;
mod catalog;
mod document;
mod error;
mod exchange;
#[cfg(test)]
mod fuzz;
mod operation;
mod request;
mod schema;
mod security;
mod source;
mod style;
mod validation;

use std::sync::Arc;

use mcpx_client::Error;
use mcpx_config::{Api, Launch, Watched};
use mcpx_secrets::Secrets;
use mcpx_wire::{Object, Rule, rule};
use reqwest::StatusCode;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use self::error::{RequestError, SpecError};
use self::operation::Operation;
use self::request::Request;
use self::security::Tokens;
use crate::tool::{failure, unknown_tool};

pub use self::catalog::Catalog;

/// Refuses an API's call with an argument that is missing, unknown or cannot be placed.
pub(super) const ARGUMENTS: Rule = rule!("api.arguments");
/// Refuses a value that would make a segment of the path empty, `.` or `..`.
pub(super) const PATH_SEGMENT: Rule = rule!("api.path-segment");
/// Refuses an API's argument that does not fit its schema.
pub(super) const SCHEMAS: Rule = rule!("api.schemas");
/// Offers only the operations that `methods`, `include` and `exclude` allow.
pub(super) const SELECTION: Rule = rule!("api.selection");
/// Refuses an API's response or spec that is too large.
pub(super) const SIZE_LIMIT: Rule = rule!("api.size-limit");
/// Keeps credentials from a spec at another origin, and a spec's references within its own.
pub(super) const SPEC_ORIGIN: Rule = rule!("api.spec-origin");

/// How long the tools of a spec at a URL are taken to hold.
const FETCHED_TTL_MS: u64 = 60_000;

pub struct HttpApi {
    config: Arc<Api>,
    secrets: Secrets,
    tokens: Tokens,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    catalog: Arc<Catalog>,
    /// The files that the spec refers to. An edit of the spec itself makes another launch.
    referred: Watched,
    was_listed: bool,
}

impl HttpApi {
    /// An API for use with no daemon.
    pub fn alone(config: Api, variables: &[(String, String)]) -> Self {
        let secrets = Secrets::of(&Launch::Api(config.clone().into()), variables);
        Self::new(config, secrets)
    }

    pub fn new(config: Api, secrets: Secrets) -> Self {
        Self {
            config: config.into(),
            secrets,
            tokens: Tokens::default(),
            loaded: Mutex::default(),
        }
    }

    /// Reads the spec, unless what was read still holds.
    pub async fn catalog(&self) -> Result<Arc<Catalog>, Error> {
        let mut loaded = self.loaded.lock().await;
        Ok(self.load(&mut loaded).await?.catalog.clone())
    }

    /// The result of `tools/list`. Nothing tells of a change at a URL, so that is asked again.
    pub(super) async fn list(&self) -> Result<Object, Error> {
        let is_fetched = self.config.spec.contains("://");
        let mut loaded = self.loaded.lock().await;
        loaded.take_if(|held| is_fetched && held.was_listed);
        let loaded = self.load(&mut loaded).await?;
        loaded.was_listed = true;
        let list = Object::new().with("tools", &loaded.catalog.tools);
        Ok(match loaded.referred.is_empty() {
            _ if is_fetched => list.with("ttlMs", &FETCHED_TTL_MS),
            true => list,
            false => list.with("ttlMs", &0),
        })
    }

    async fn load<'a>(&self, loaded: &'a mut Option<Loaded>) -> Result<&'a mut Loaded, Error> {
        loaded.take_if(|held| held.referred.has_changed());
        let held = match loaded.take() {
            Some(held) => held,
            None => self.read().await?,
        };
        Ok(loaded.insert(held))
    }

    async fn read(&self) -> Result<Loaded, Error> {
        let mut referred = Watched::default();
        // A large spec takes seconds, in which the daemon must go on answering.
        let catalog = async {
            let document = source::load(&self.config, &mut referred).await?;
            let config = self.config.clone();
            spawn_blocking(move || Catalog::of(&document, &config)).await?
        };
        let catalog = catalog.await;
        let unusable = |cause: SpecError| Error::Config(self.secrets.mask(&cause.to_string()));
        Ok(Loaded {
            catalog: catalog.map_err(unusable)?.into(),
            referred,
            was_listed: false,
        })
    }

    pub async fn call(&self, name: &str, arguments: &Object) -> Result<Object, Error> {
        let catalog = self.catalog().await?;
        let mut all = catalog.operations.iter().zip(&catalog.tools);
        let found = all.find(|(operation, _)| operation.name == name);
        let (operation, tool) = found.ok_or_else(|| unknown_tool(name))?;
        let result = self.perform(operation, tool, arguments).await;
        Ok(result.unwrap_or_else(|cause| failure(&self.secrets.mask(&cause.to_string()))))
    }

    async fn perform(
        &self,
        operation: &Operation,
        tool: &Object,
        arguments: &Object,
    ) -> Result<Object, RequestError> {
        let attempt = async || {
            let mut request = Request::of(operation, arguments, &self.config.headers)?;
            validation::check(tool, arguments)?;
            let mut kept_token = None;
            for credential in &operation.grants {
                let token = credential.apply(&mut request, &self.tokens, &self.secrets);
                kept_token = token.await?.or(kept_token);
            }
            Ok::<_, RequestError>((exchange::send(request).await?, kept_token))
        };
        let response = match attempt().await? {
            // The token may have been revoked before its time.
            (refusal, Some(token)) if refusal.status() == StatusCode::UNAUTHORIZED => {
                self.tokens.forget(&token).await;
                attempt().await?.0
            }
            (response, _) => response,
        };
        exchange::result(response, &self.secrets).await
    }
}
